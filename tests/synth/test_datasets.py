"""The contract that every entry of datasets.yaml meets, and each dataset's own protocol."""

import json
import pickle
import re
import shutil
from types import SimpleNamespace

import numpy as np
import pytest

from panosynth import UserError, open_cache
from panosynth.datasets import SourceOptions, find_source
from panosynth.datasets.catalogue import ROOMS, dataset_names, load_entry
from tests.commands import panosynth
from tests.synth import dataset_trees as trees

NAMES = [name for name in dataset_names() if name != ROOMS]


def find(dataset, root, **options):
    return find_source(str(dataset), root, SourceOptions(**options))


def identities(source):
    return [(record.id, record.scene, record.split) for record in source.records]


@pytest.fixture(scope="module", params=NAMES)
def built(request, tmp_path_factory):
    entry = load_entry(request.param)[1]
    size = (64, 48) if entry.camera == "pinhole" or entry.intrinsics else (64, 32)
    _, depth = trees.scan(*size)
    # Smooth enough to survive JPEG, and unlike itself when mirrored or with channels swapped.
    rows, columns = np.indices(depth.shape)
    rgb = np.dstack([3 * columns, 4 * rows, np.full_like(rows, 200)]).astype(np.uint8)
    # The words in these folders' names break loaders that substitute across the whole path.
    root = tmp_path_factory.mktemp("emission_depth_rgb") / "données 深度"
    tree = trees.BUILDERS[request.param](root, rgb, depth)
    options = {"size": size, "no_crop": True, **tree.options}
    source = find(request.param, root, **options)
    return SimpleNamespace(
        name=request.param,
        root=root,
        tree=tree,
        rgb=rgb,
        depth=depth,
        options=options,
        source=source,
    )


def test_scenes_and_splits_follow_the_rule(built):
    found = {(re.sub(r"^folder/\w+", "folder/*", r.scene), r.split) for r in built.source.records}
    assert found == set(built.tree.scenes.items())
    assert not any("unpaired" in note for note in built.source.notes)
    assert json.loads(json.dumps(built.source.settings)) == built.source.settings


def test_frames_hold_the_written_colour_and_metres(built):
    load, records = pickle.loads(pickle.dumps((built.source.load, built.source.records)))
    for frame in map(load, records):
        assert frame.camera.panoramic == built.source.panoramic
        error = np.abs(frame.rgb.astype(int) - built.rgb).max()
        assert frame.rgb.dtype == np.uint8 and error <= (8 if built.tree.lossy else 0)
        maps = [each for each in (frame.depth, frame.measured) if each is not None]
        assert maps
        for metres in maps:
            np.testing.assert_array_equal(metres, built.depth, strict=True)


def test_records_do_not_depend_on_mount_or_litter(built, tmp_path):
    copy = shutil.copytree(built.root, tmp_path / "renamed")
    for file in [path for path in copy.rglob("*") if path.is_file()]:
        file.with_name(f"._{file.name}").write_bytes(b"litter")
        trees.place(copy / "__MACOSX" / file.relative_to(copy)).touch()
        file.rename(file.with_suffix(file.suffix.upper()))
    (copy / "loop").symlink_to(tmp_path)
    assert identities(find(built.name, copy, **built.options)) == identities(built.source)


def test_root_may_be_higher_or_lower(built):
    higher = find(built.name, built.root.parent, **built.options)
    assert [r.files for r in higher.records] == [r.files for r in built.source.records]
    lower = find(built.name, built.root / built.tree.lower, **built.options)
    assert set(identities(lower)) <= set(identities(built.source))


@pytest.mark.parametrize("form", ["ids", "another machine's paths"])
def test_a_list_picks_exactly_its_sample(built, tmp_path, form):
    for record in built.source.records:
        paths = (f"D:/My Data/{path.relative_to(built.root).as_posix()}" for path in record.files)
        row = record.id if form == "ids" else " ".join(paths).replace("/", "\\")
        (tmp_path / "list.txt").write_text(row, "utf-8")
        source = find(
            built.name, built.root, splits={"mine": tmp_path / "list.txt"}, **built.options
        )
        assert [r.id for r in source.records if r.split == "mine"] == [record.id]


def test_generate_stores_the_default_patterns(built, tmp_path):
    scale = [f"--depth-scale={value}" for value in built.tree.options.values()]
    size = "--size={}x{}".format(*built.source.size)
    arguments = (built.name, built.root, "-o", tmp_path / "cache", "--workers=1", "--no-crop")
    result = panosynth("generate", *arguments, size, *scale)
    assert "Samples found" in result.stderr
    cache = open_cache(tmp_path / "cache")
    assert list(cache.ids) == [record.id for record in built.source.records]
    for sample in cache:
        kept = sample.sparse > 0
        assert kept.any() and (sample.sparse[kept] == built.depth[kept]).all()


def test_the_listing_shows_every_dataset():
    text = panosynth("datasets").stdout
    assert all(f"{name}: " in text for name in dataset_names())
    assert "train 5,636, val 744, test 1,527" in text and "https://" in text
    assert "depth.npy" in panosynth("datasets", "matterport3d-stitched").stdout
    assert [each["name"] for each in json.loads(panosynth("datasets", "--json").stdout)][
        1:
    ] == NAMES


def test_kitti_keeps_the_bottom_rows_and_each_camera_s_intrinsics(tmp_path):
    rgb, depth = trees.scan(1242, 375)
    for camera in (2, 3):
        trees.kitti_drive(tmp_path, "train", "0001", "raw/2011_09_26", rgb, depth, camera)
    source = find("kitti", tmp_path)
    left, right = map(source.load, source.records)
    assert left.camera.intrinsics == (720, 720, 610 - 13, 173 - 23)
    assert right.camera.intrinsics.fx == 710
    np.testing.assert_array_equal(left.rgb, rgb[23:, 13:-13])
    np.testing.assert_array_equal(left.measured, depth[23:, 13:-13])
    (tmp_path / "raw/2011_09_26/calib_cam_to_cam.txt").unlink()
    with pytest.raises(UserError, match="no intrinsics file"):
        find("kitti", tmp_path)


def test_nyuv2_is_halved_and_cropped_with_its_intrinsics(tmp_path):
    rgb, depth = trees.scan(640, 480)
    trees.nyuv2(tmp_path, rgb, depth)
    source = find("nyuv2", tmp_path)
    frame = source.load(source.records[0])
    assert source.default_patterns == ("uniform:points=500",)
    np.testing.assert_array_equal(frame.depth, depth[1::2, 1::2][6:-6, 8:-8])
    halved = rgb.reshape(240, 2, 320, 2, 3).mean((1, 3))
    assert np.abs(frame.rgb - halved[6:-6, 8:-8]).max() <= 0.5
    # Halving moves a pixel centre by a quarter of a pixel.
    expected = (518.858 / 2, 519.470 / 2, 325.582 / 2 - 8.25, 253.736 / 2 - 6.25)
    assert frame.camera.intrinsics == pytest.approx(expected)


def test_tofdc_enlarges_the_phone_s_map_by_nearest_neighbour(tmp_path):
    _, phone = trees.scan(16, 12)
    trees.tofdc(tmp_path, *trees.scan(64, 48), phone)
    source = find("tofdc", tmp_path, size="64x48")
    measured = source.load(source.records[0]).measured
    np.testing.assert_array_equal(measured, phone.repeat(4, 0).repeat(4, 1))


def test_sunrgbd_rotates_bits_rather_than_shifting_them(tmp_path):
    rgb, _ = trees.scan(64, 48)
    trees.sunrgbd(tmp_path, rgb, np.full((48, 64), 9.5, np.float32))
    source = find("sunrgbd", tmp_path)
    assert (source.load(source.records[0]).depth == 9.5).all()


def test_3d60_s_buildings_are_matterport3d_s_in_the_same_splits():
    rendered, original = load_entry("3d60")[1], load_entry("matterport3d")[1]
    buildings = {name for mesh, name in rendered.scenes.items() if len(mesh) == 32}
    assert len(buildings) == 90
    assert buildings > {*original.splits["val"], *original.splits["test"]}


def test_gibson_holds_out_tiny_medium_and_fullplus():
    assert len(set(load_entry("gibson")[1].splits["test"])) == 35 + 97 + 49


def test_a_building_in_lower_case_is_the_same_scene(tmp_path):
    trees.pano3d(tmp_path / "2t7wuujeko7", *trees.scan(8, 4))
    (record,) = find("matterport3d", tmp_path).records
    assert (record.scene, record.split) == ("matterport3d/2t7WUuJeko7", "test")


def test_two_copies_of_a_dataset_are_refused(tmp_path):
    for part in ("M3D_low", "M3D_high"):
        trees.pano3d(tmp_path / part / "17DRP5sb8fy", *trees.scan(8, 4))
    with pytest.raises(UserError, match=r"M3D_high.* and .*M3D_low.* one copy"):
        find("matterport3d", tmp_path)


def test_unpaired_files_are_named(tmp_path):
    trees.matterport3d(tmp_path, *trees.scan(8, 4))
    next(tmp_path.glob("*/2az*/*depth*")).unlink()
    next(tmp_path.glob("*/2t7*/*emission*")).unlink()
    counts, unpaired = find("matterport3d", tmp_path).notes
    assert "train 1 of 5,636, val 0 of 744" in counts
    assert "2azQ1b91cZZ/0_spherical_1_emission" in unpaired
    assert "2t7WUuJeko7/0_spherical_1_depth" in unpaired


def test_a_raw_matterport_download_is_explained(tmp_path):
    raw = [f"undistorted_depth_images/{trees.UUID}_d0_0.png"]
    trees.touch(tmp_path / "17DRP5sb8fy", raw)
    with pytest.raises(UserError, match="holds no panoramic depth"):
        find("matterport3d-stitched", tmp_path)


def test_count_takes_an_even_spread(tmp_path):
    trees.structured3d(tmp_path, *trees.scan(8, 4))
    source = find("structured3d", tmp_path, count=3)
    assert [record.split for record in source.records] == ["train", "val", "test"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["3d6o", "."], "Did you mean '3d60'"),
        (["3d60"], "Give their folder"),
        (["3d60", "nowhere"], "nowhere"),
        (["rooms"], "--count"),
        (["rooms", "--count=1", "--depth-scale=5"], "takes no --depth-scale"),
        (["rooms", "--count=1", "--size=big"], "such as 512x256"),
        (["rooms", "--count=1", "--size=200000x100000"], "past the limit"),
        (["rooms", "--count=1", "--split=test"], "test=test.txt"),
    ],
)
def test_mistaken_commands_name_the_cause(tmp_path, arguments, cause):
    assert cause in panosynth("generate", *arguments, "-o", tmp_path / "c", fails=True).stderr


OWN = """
lab:
  layouts:
    - rgb: "{split}/{scene}/{frame}.png"
      depth: "{split}/{scene}/{frame}_range.png"
  encoding: {scale: 200, hole: 7}
  max_depth: 30
"""


def test_a_user_s_own_yaml_needs_no_python(tmp_path):
    rgb, depth = trees.scan(16, 8)
    trees.picture(tmp_path / "Validation/hall/1.png", rgb)
    trees.depth_png(tmp_path / "Validation/hall/1_range.png", depth, 200, hole=7)
    (tmp_path / "lab.yaml").write_bytes(OWN.replace("\n", "\r\n").encode("utf-8-sig"))
    source = find(tmp_path / "lab.yaml", tmp_path)
    assert identities(source) == [("Validation/hall/1", "lab/hall", "val")]
    assert (source.size, source.max_depth) == ((16, 8), 30)
    np.testing.assert_array_equal(source.load(source.records[0]).depth, depth)


def test_a_user_s_yaml_may_extend_an_entry_and_keeps_its_scenes(tmp_path):
    tree = trees.structured3d(tmp_path, *trees.scan(8, 4))
    (tmp_path / "warm.yaml").write_text("extends: structured3d\nfields: {light: warm}")
    records = find(tmp_path / "warm.yaml", tmp_path).records
    assert {record.files[0].name for record in records} == {"rgb_warmlight.png"}
    assert {record.scene: record.split for record in records} == tree.scenes


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("max_depth", "maxdepth", "maxdepth: unknown key"),
        ("{frame}_range", "{view}_range", "uses the field view"),
        ("{frame}.png", "{frame}.(png", "not a valid template"),
        ("  encoding", "\tencoding", "line 6"),
        ("lab:", "other: {}\nlab:", "lab.yaml:NAME"),
    ],
)
def test_mistakes_in_a_user_s_yaml_are_named(tmp_path, old, new, cause):
    (tmp_path / "lab.yaml").write_text(OWN.replace(old, new))
    with pytest.raises(UserError, match=cause):
        find(tmp_path / "lab.yaml", tmp_path)
