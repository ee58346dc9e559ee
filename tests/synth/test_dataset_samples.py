"""Real files and the official lists."""

import re
from collections import Counter, defaultdict

import cv2
import numpy as np
import OpenEXR
import pytest
import yaml

from panosynth import Camera, images, open_cache
from panosynth.datasets import SourceOptions, find_source
from panosynth.datasets.catalogue import load_entry
from panosynth.datasets.splits import SceneRule
from tests.commands import panosynth
from tests.synth.dataset_trees import touch

ANY_PINHOLE = {"intrinsics": "500,500,320,240"}
# Dataset, folder, options, samples, and stored units in a metre.
PAIRS = [
    ("3d60", "3d60", {}, 6, 1),
    ("kitti", "kitti", {"size": "1242x375"}, 4, 256),
    ("sunrgbd", "sunrgbd/img_0063", {"size": "561x427"}, 1, 8000),
    ("sunrgbd", "sunrgbd/2014-12-18_11-31-54_260595134347", {"size": "730x530"}, 1, 8000),
    ("folder", "pano3d", {}, 1, 1),
    ("folder", "structured3d", {"depth_scale": 1000}, 2, 1000),
    ("folder", "realsee3d", {"depth_scale": 500}, 1, 500),
    ("folder", "nyu", {"depth_scale": 1000, **ANY_PINHOLE}, 1, 1000),
    ("folder", "phone_tof", {"depth_scale": 1000, **ANY_PINHOLE}, 1, 1000),
    ("folder", "kitti_cropped", {"depth_scale": 256, **ANY_PINHOLE}, 1, 256),
]
PANORAMAS = {
    "3d60": None,
    "pano3d": None,
    "structured3d": 1000,
    "realsee3d": 500,
    "stanford2d3d_depth_only": 512,
    "matterport3d_stitched_depth_only": 4000,
}


def plain_metres(path, scale):
    if path.suffix == ".exr":
        stored = OpenEXR.File(str(path)).channels()["RGB"].pixels[..., 0]
    else:
        stored = cv2.imread(str(path), cv2.IMREAD_UNCHANGED).astype(np.float32)
    return np.where((stored == 1e10) | (stored == 65535), 0, stored / np.float32(scale))


@pytest.mark.parametrize(("dataset", "folder", "options", "count", "scale"), PAIRS)
def test_real_pairs_are_read_to_their_metres(samples, dataset, folder, options, count, scale):
    source = find_source(dataset, samples / folder, SourceOptions(no_crop=True, **options))
    assert len(source.records) == count
    for record in source.records:
        frame, files = source.load(record), record.by_role
        np.testing.assert_array_equal(frame.rgb, cv2.imread(str(files["rgb"]))[..., ::-1])
        np.testing.assert_array_equal(frame.depth, plain_metres(files["depth"], scale))
        if "sparse" in files:
            points = plain_metres(files["sparse"], scale)
            np.testing.assert_array_equal(frame.measured[frame.measured > 0], points[points > 0])


@pytest.mark.parametrize(("folder", "scale"), PANORAMAS.items())
def test_floors_are_level(samples, folder, scale):
    paths = [path for path in (samples / folder).rglob("*.*") if "depth" in path.name.lower()]
    assert paths
    for path in paths:
        depth = images.read_depth(path, scale)
        np.testing.assert_array_equal(depth, plain_metres(path, scale or 1))
        camera = Camera.equirectangular(*depth.shape[::-1])
        steep = (camera.latitudes() < np.radians(-35))[:, None] & (depth > 0)
        points = camera.points(depth)[steep]
        # The floor is the lowest crowded height. Planar depth taken for distance would bend it.
        drop = np.quantile(points[:, 1], 0.9)
        floor = points[np.abs(points[:, 1] - drop) < 0.06]
        plane, *_ = np.linalg.lstsq(np.c_[floor[:, ::2], np.ones(len(floor))], floor[:, 1])
        assert 0.9 < drop < 2, path
        assert len(floor) > 0.25 * len(points), path
        assert np.degrees(np.hypot(*plane[:2])) < 2, path


@pytest.mark.parametrize("storage", ["hdf5", "zarr"])
def test_3d60_comes_back_from_a_cache_bit_for_bit(samples, tmp_path, storage):
    patterns = [f"--pattern={name}" for name in ("scanning", "uniform", "gaussian", "grid")]
    panosynth("generate", "3d60", samples / "3d60", "-o", tmp_path, "--format", storage, *patterns)
    cache = open_cache(tmp_path, split="test")
    assert len(cache) == 6 and len(cache.patterns) == 4
    for sample in cache:
        stem = sample.id.removesuffix("_Left_Down")
        colour, depth = sorted(samples.glob(f"3d60/**/{stem}_*"))
        np.testing.assert_array_equal(sample.rgb, cv2.imread(str(colour))[..., ::-1])
        np.testing.assert_array_equal(sample.depth, plain_metres(depth, 1))


def test_kitti_s_crop_has_the_benchmark_s_own_intrinsics(samples):
    source = find_source("kitti", samples / "kitti")
    matrix = np.loadtxt(next(samples.glob("kitti/test*/intrinsics/*")))
    assert source.load(source.records[0]).camera.intrinsics == pytest.approx(matrix[[0, 4, 2, 5]])


def listed_files(path):
    """Every colour and depth file of a list, read in the plainest way."""
    if path.suffix == ".yaml":
        listed = yaml.load(path.read_text(), yaml.CSafeLoader)
        colours = [f"{scene}/{name}" for scene, names in listed.items() for name in names]
        return colours + [name.replace("emission", "depth")[:-3] + "exr" for name in colours]
    names = re.split(r"[\s,]+", path.read_text().replace("\\", "/").strip())
    return [name.removeprefix("D:/") for name in names if not re.search("normal|Right|Up", name)]


@pytest.mark.parametrize(
    ("dataset", "lists", "counts"),
    [
        ("matterport3d", "pano3d/M3D_v1_{}.yaml", {"train": 5636, "val": 744, "test": 1527}),
        ("3d60", "3d60/3dv19/{}.txt", {"val": 906, "test": 1831}),
        ("3d60", "3d60/v1/3D60_{}.txt", {"val": 833}),
        ("matterport3d-stitched", "unifuse/matterport3d_{}.txt", {"val": 957, "test": 2014}),
        ("gibson", "pano3d/GV2_tiny_v1.yaml", {"test": 2740}),
        ("tofdc", "tofdc/TOFDSR_Test.txt", {"test": 560}),
    ],
)
def test_official_lists_give_the_papers_counts(samples, tmp_path, dataset, lists, counts):
    splits = {split: samples / "splits" / lists.format(split) for split in counts}
    for path in splits.values():
        names = listed_files(path)
        touch(tmp_path, names)
    by_rule = find_source(dataset, tmp_path).records
    # A download holds more than the lists name.
    touch(tmp_path, [re.sub(r"/(\d[^/]*)$", r"/9999\1", name) for name in names])
    source = find_source(dataset, tmp_path, SourceOptions(splits=splits))
    assert Counter(record.split for record in source.records) == counts
    assert list(source.records) == list(by_rule)
    assert not any("not on disk" in note for note in source.notes)


def test_stanford_s_rule_and_lists_give_the_papers_counts(samples, tmp_path):
    splits = {
        split: samples / f"splits/unifuse/stanford2d3d_{split}.txt"
        for split in ("train", "val", "test")
    }
    for path in splits.values():
        touch(tmp_path, listed_files(path))

    def counts(**splits):
        source = find_source("stanford2d3d", tmp_path, SourceOptions(splits=splits))
        return Counter(record.split for record in source.records)

    assert counts() == {"train": 1040, "test": 373}
    assert counts(train=[splits["train"], splits["val"]], test=splits["test"]) == counts()
    assert counts(**splits) == {"train": 1000, "val": 40, "test": 373}


def test_building_lists_agree_with_the_rule(samples, tmp_path):
    lists = {path.stem[7:]: path for path in samples.glob("splits/matterport3d/scenes_*.txt")}
    for path in lists.values():
        names = ["view_rgb.png", "view_depth.exr"]
        touch(tmp_path, [f"{place}/{name}" for place in path.read_text().split() for name in names])
    source = find_source("matterport3d-stitched", tmp_path, SourceOptions(splits=lists))
    assert Counter(record.split for record in source.records) == {
        "train": 61,
        "val": 11,
        "test": 18,
    }
    assert source.records == find_source("matterport3d-stitched", tmp_path).records


@pytest.mark.parametrize("split", ["val", "test"])
def test_3d60_s_meshes_are_tied_to_the_right_buildings(samples, split):
    """Both datasets have a view at each scan position, so their numbers run about as high."""
    rule, views = SceneRule(load_entry("3d60")[1]), defaultdict(int)
    text = (samples / f"splits/3d60/3dv19/{split}.txt").read_text()
    for view, mesh in re.findall(r"Matterport3D\\(\d+)_(\w{32})1_color_0_Left", text):
        building = rule.scene(f"matterport3d/{mesh}").partition("/")[2]
        views[building] = max(views[building], int(view) + 1)
    rows = (samples / f"splits/unifuse/matterport3d_{split}.txt").read_text().splitlines()
    positions = Counter(row.partition("/")[0] for row in rows)
    assert views.keys() == positions.keys()
    assert all(0 <= positions[building] - views[building] <= 2 for building in views)
    meshes = (samples / f"splits/3d60/derived_{split}_building_hashes.txt").read_text().split()
    assert {rule.split(rule.scene(f"matterport3d/{mesh}")) for mesh in meshes} == {split}
