"""A user's own captures."""

from itertools import product

import numpy as np
import pytest

from panosynth import UserError
from panosynth.datasets import SourceOptions, find_source
from panosynth.datasets.folder import pair_folder, pair_folders
from panosynth.datasets.intrinsics import parse_intrinsics
from tests.commands import panosynth
from tests.synth import dataset_trees as trees


def first_frame(root, **options):
    source = find_source("folder", root, SourceOptions(**options))
    return source.load(source.records[0])


@pytest.mark.parametrize(
    ("sample_id", "rgb", "depth", "sparse"),
    [
        ("1", "rgb/1.jpg", "depth/1.png", "sparse/1.npy"),
        ("a/1", "Images/a/1.JPG", "Ground Truth/a/1.TIFF", "velodyne_raw/a/1.png"),
        ("a/img_1", "a/color/img_1.png", "a/depth_maps/img_1.pfm", None),
        ("frame000001", "frame000001.jpg", "depth000001.png", None),
        ("1", "panoramas/1.png", "depth/1.png", None),
        ("1", "rgb/rgb_1.png", "depth/rgb_1.png", "lidar/depth_1.png"),
        ("küche_1", "küche_1_rgb.png", "küche_1_gt_depth.exr", "küche_1_sparse_depth.png"),
        ("20257", "RGB20257.png", "Depth20257.png", None),
        ("1", "1.jpg", "1.png", None),
        ("1", "1.png", "1.exr", None),
        ("v.1", "v.1.png", None, "v.1-sparse.png"),
        ("4", "4/rgb.png", "4/gt_depth.png", "4/prior_depth.png"),
        ("a/panoImage_real", "a/panoImage_real.jpg", "a/depth_image.png", None),
        ("room", "lidar_room_rgb.png", "lidar_room_depth.png", None),
        ("lidar_room/1", "lidar_room/1_rgb.png", "lidar_room/1_depth.png", None),
        ("hall/1", "hall_color/1.jpg", "hall_depth/1.png", "hall_sparse/1.png"),
        ("1", "JPEGImages/1.jpg", "depth_mm/1.png", "sparsedepth/1.png"),
        ("1", "rgb/1.png", "gt/1.png", "depth/1.png"),
        ("1", "1_rgb.png", "1_ground_truth.png", "1_depth_raw.png"),
        ("IMG_1", "IMG_1.jpg", "IMG_1.png", None),
        ("1", "images/1.jpg", "depths/1.jpg.npy", None),
        ("10", "rgb/10.png", "depth/0010.png", None),
        ("pano_1", "pano_1.jpg", "pano_1_range.png", None),
        ("range/1", "range/1_rgb.png", "range/1_depth.png", None),
        ("1", "color/1.jpg", "aligned_depth_to_color/1.png", None),
    ],
)
def test_files_are_paired_by_their_words(tmp_path, sample_id, rgb, depth, sparse):
    files = {"rgb": rgb, "depth": depth, "sparse": sparse}
    files = {role: (tmp_path / name).as_posix() for role, name in files.items() if name}
    trees.touch(tmp_path, [*files.values(), "README.txt", "Thumbs.db"])
    found = pair_folder(tmp_path)
    assert [(sample.id, sample.files) for sample in found.samples] == [(sample_id, files)]
    assert not found.unpaired


def test_different_frames_are_never_paired(tmp_path):
    names = ["1_rgb.png", "2_depth.png", "a/x_rgb.png", "a/y_rgb.png", "a/depth.png"]
    names += ["b/mask.png", "b/depth.png", "rgb/1.05.png", "depth/1.5.png", "depth/105.png"]
    trees.touch(tmp_path, names)
    found = pair_folder(tmp_path)
    assert not found.samples and len(found.unpaired) == len(names)


def test_rival_files_are_refused(tmp_path):
    trees.touch(tmp_path, ["1_rgb.png", "1_depth.png", "1_depth.npy"])
    with pytest.raises(UserError, match="both the depth file"):
        pair_folder(tmp_path)


@pytest.mark.parametrize("path", ["{}_{}/1.png", "{}_set/{}/1.png", "{1}/{0}/1.png"])
def test_folders_name_the_splits_and_a_list_overrules_them(tmp_path, path):
    root, text = tmp_path / "data", tmp_path / "list.txt"
    trees.touch(root, [path.format(*each) for each in product(("Test", "train"), ("rgb", "depth"))])
    text.write_text("/elsewhere/" + path.format("train", "rgb"))
    for lists, expected in (({}, ["test", "train"]), ({"val": text}, ["test", "val"])):
        source = find_source("folder", root, SourceOptions(size="8x4", splits=lists))
        assert [record.split for record in source.records] == expected


def test_a_wrong_unit_is_refused_before_the_run(tmp_path):
    trees.folder(tmp_path, *trees.scan(8, 4))
    with pytest.raises(UserError, match="implausible"):
        find_source("folder", tmp_path, SourceOptions(depth_scale=1))


def test_two_folders_are_paired_whatever_their_names(tmp_path):
    trees.touch(tmp_path, ["left/a/1.png", "left/2.jpg", "scan/a/1_depth.png", "scan/3.npy"])
    found = pair_folders(tmp_path / "left", tmp_path / "scan")
    assert [(sample.id, set(sample.files)) for sample in found.samples] == [
        ("a/1", {"rgb", "sparse"})
    ]
    assert len(found.unpaired) == 2


def test_scenes_go_by_content_and_not_by_the_root_s_name(tmp_path):
    def scenes(root, seed):
        trees.folder(tmp_path / root, *trees.scan(8, 4, seed))
        source = find_source("folder", tmp_path / root, SourceOptions(depth_scale=1000))
        return {record.scene for record in source.records}

    mine = scenes("mine/data", 0)
    assert len(mine) == 2 and not mine & scenes("yours/data", 1)
    assert scenes("copy/renamed", 0) == mine


def test_a_renamed_copy_with_its_first_file_repaired_resumes(tmp_path):
    trees.folder(root := tmp_path / "data", *trees.scan(16, 8))
    whole = (root / "test/hall/rgb/1.png").read_bytes()
    (root / "test/hall/rgb/1.png").write_bytes(whole[:50])
    options = ("-o", tmp_path / "out", "--depth-scale=1000", "--workers=1", "--shard-size=1")
    assert "1.png is damaged" in panosynth("generate", "folder", root, *options, fails=True).stderr
    root = root.rename(tmp_path / "renamed")
    (root / "test/hall/rgb/1.png").write_bytes(whole)
    assert "is complete" in panosynth("generate", "folder", root, *options).stdout


def test_ignored_files_are_neither_paired_nor_named(tmp_path):
    trees.touch(tmp_path, ["pano_a.jpg", "depth.png", "pano_a_preview.png"])
    found = pair_folder(tmp_path, ignores=lambda name: "preview" in name)
    assert len(found.samples) == 1 and not found.unpaired


def test_colour_and_depth_may_differ_in_size_and_unit(tmp_path):
    _, depth = trees.scan(16, 12)
    trees.picture(tmp_path / "1_rgb.png", trees.scan(64, 48)[0])
    trees.exr(tmp_path / "1_depth.exr", Z=depth)
    trees.depth_png(tmp_path / "1_sparse.png", depth, 1000)
    frame = first_frame(tmp_path, depth_scale=1000, intrinsics="80,80,31.5,23.5")
    assert frame.rgb.shape == (12, 16, 3) and frame.camera.intrinsics == (20, 20, 7.5, 5.5)
    np.testing.assert_array_equal(frame.depth, depth)
    np.testing.assert_array_equal(frame.measured, depth)


def test_raw_captures_have_measured_depth_only(tmp_path):
    trees.folder(tmp_path, *trees.scan(8, 4))
    frame = first_frame(tmp_path, depth_scale=1000, depth_is_sparse=True)
    assert frame.depth is None and frame.measured.any()
    trees.depth_png(tmp_path / "test/hall/gt/1.png", trees.scan(8, 4)[1], 1000)
    frame = first_frame(tmp_path, depth_scale=1000, depth_is_sparse=True)
    assert frame.depth.any() and frame.measured.any()


def test_each_frame_may_bring_its_intrinsics(tmp_path):
    rgb, depth = trees.scan(16, 12)
    trees.picture(tmp_path / "rgb/1.png", rgb)
    trees.exr(tmp_path / "depth/1.exr", Z=depth)
    trees.place(tmp_path / "intrinsics/1.txt").write_text("10 11 8 6")
    assert first_frame(tmp_path).camera.intrinsics == (10, 11, 8, 6)


@pytest.mark.parametrize(
    ("colour_size", "options", "cause"),
    [
        ((16, 8), [], "--depth-scale"),
        ((16, 8), ["--depth-scale=1"], "implausible median"),
        ((16, 8), ["--depth-scale=1000000"], "implausible median"),
        ((16, 12), ["--depth-scale=1000"], "2:1"),
        ((16, 12), ["--depth-scale=1000", "--size=16x8"], "2:1"),
        ((16, 8), ["--depth-scale=1000", "--size=16x12"], "twice as wide"),
        ((8, 16), ["--depth-scale=1000", "--intrinsics=9,9,4,8"], "cannot line up"),
    ],
)
def test_generate_refuses_with_the_cause(tmp_path, colour_size, options, cause):
    trees.picture(tmp_path / "in/1_rgb.png", trees.scan(*colour_size)[0])
    trees.depth_png(tmp_path / "in/1_depth.png", trees.scan(16, 8)[1], 1000)
    arguments = ("folder", tmp_path / "in", "-o", tmp_path / "out", "--workers=1", *options)
    assert cause in panosynth("generate", *arguments, fails=True).stderr


@pytest.mark.parametrize(
    "text",
    [
        "500,510,320,240",
        "500; 510; 320; 240",
        "[[5e2, 0, 320], [0, 510, 240], [0, 0, 1]]",
        "500 0 320 0  0 510 240 0  0 0 1 0  0 0 0 1",
    ],
)
def test_intrinsics_are_typed_or_stored(tmp_path, text):
    (tmp_path / "K.txt").write_text(f"# camera 1\n{text}\n")
    assert parse_intrinsics(text) == parse_intrinsics(tmp_path / "K.txt") == (500, 510, 320, 240)


@pytest.mark.parametrize(
    "text", ["500,320,240", "0,0,320,240", "500 0 0 0 510 0 320 240 1", "K.txt", "1,2,3,4e"]
)
def test_wrong_intrinsics_are_refused(text):
    with pytest.raises(UserError, match="intrinsics"):
        parse_intrinsics(text)


def test_a_cache_among_the_files_is_not_one_of_them(tmp_path):
    trees.folder(tmp_path, *trees.scan(16, 8))
    command = ("generate", "folder", tmp_path, "-o", tmp_path / "cache", "--workers=1")
    panosynth(*command, "--depth-scale=1000")
    again = panosynth(*command, "--depth-scale=MM")
    assert "is complete" in again.stdout and "partner" not in again.stderr


@pytest.mark.parametrize(("rows", "sparse", "warned"), [(1, 0, 1), (1, 1, 0), (6, 0, 0)])
def test_nearly_empty_ground_truth_is_pointed_out(tmp_path, rows, sparse, warned):
    rgb, depth = trees.scan(16, 8)
    depth[rows:] = 0
    trees.picture(tmp_path / "1_rgb.png", rgb)
    trees.exr(tmp_path / "1_depth.exr", Z=depth)
    notes = find_source("folder", tmp_path, SourceOptions(depth_is_sparse=sparse)).notes
    assert sum("--depth-is-sparse" in note for note in notes) == warned


def test_the_advice_for_other_names_works(tmp_path):
    trees.touch(tmp_path, ["1.jpg", "1_d.png"])
    with pytest.raises(UserError, match="layouts:") as refusal:
        find_source("folder", tmp_path)
    advice = str(refusal.value)
    (tmp_path / "mine.yaml").write_text(advice[advice.index("layouts:") :])
    source = find_source(str(tmp_path / "mine.yaml"), tmp_path, SourceOptions(size="8x4"))
    assert [path.name for path in source.records[0].files] == ["1.jpg", "1_d.png"]


@pytest.mark.parametrize(
    ("names", "hint"),
    [
        (["area_1_no_xyz.tar"], "Unpack"),
        (["a/image/1.jpg", "a/depth/1.png"], r"under \S+\nColour is sought"),
        (
            ["0_area_31_color_0_Left_Down_0.0.png", "0_area_31_depth_0_Left_Down_0.0.exr"],
            "in the dataset 3d60. Try",
        ),
    ],
)
def test_a_folder_without_samples_is_explained(tmp_path, names, hint):
    trees.touch(tmp_path, names)
    with pytest.raises(UserError, match=hint):
        find_source("stanford2d3d", tmp_path)


@pytest.mark.parametrize(
    "text",
    [
        '{"width": 640, "cx": 320, "cy": 240, "fx": 5e2, "fy": 510.0}',
        "camera:\n  Fx: 500\n  Cx: 320\n  Fy: 510\n  Cy: 240\n",
        "fx;fy;cx;cy\n500;510;320;240\n",
        '"width","cx","fx","cy","fy"\r\n"640","320","500","240","510"\r\n',
        '{"fx":"500","fy":"510","cx":"320","cy":"240"}',
    ],
)
def test_stored_intrinsics_may_be_labelled(tmp_path, text):
    (tmp_path / "camera").write_text(text)
    assert parse_intrinsics(tmp_path / "camera") == (500, 510, 320, 240)
    (tmp_path / "two cameras").write_text(text * 2)
    with pytest.raises(UserError, match="intrinsics"):
        parse_intrinsics(tmp_path / "two cameras")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("fx = 1,529.5\nfy = 510\ncx = 320\ncy = 240", "'1,529.5' for fx"),
        ("fx: 500\nfy: 510,5\ncx: 320\ncy: 240", "'510,5' for fy"),
        ("fx: 500\nfy: 510\ncx: 640/2\ncy: 240", "'640/2' for cx"),
        ("fx:\nfy: 510\ncx: 320\ncy: 240", "'' for fx"),
        ('{"fx": 500, "fy": 510, "ppx": 320, "ppy": 240}', "no values named cx"),
        ("fx;fy;cx;cy\n500,5;510;320;240", "intrinsics"),
    ],
)
def test_a_labelled_value_is_not_read_in_part(tmp_path, text, cause):
    (tmp_path / "camera").write_text(text)
    with pytest.raises(UserError, match=cause):
        parse_intrinsics(tmp_path / "camera")


@pytest.mark.parametrize(
    ("intrinsics", "doubted"),
    [("52,52,31,25", 0), ("26,26,16,12", 1), ("0.8,1.1,0.5,0.5", 1), ("52,32,52,24", 1)],
)
def test_intrinsics_that_do_not_suit_the_frames_are_pointed_out(tmp_path, intrinsics, doubted):
    rgb, depth = trees.scan(64, 48)
    trees.picture(tmp_path / "1_rgb.png", rgb)
    trees.exr(tmp_path / "1_depth.exr", Z=depth)
    (tmp_path / "1_intrinsics.txt").write_text(intrinsics)
    for given in (intrinsics, None):
        notes = find_source("folder", tmp_path, SourceOptions(intrinsics=given)).notes
        assert sum("far from the middle" in note for note in notes) == doubted


def test_a_plausible_but_wrong_unit_shows_in_metres(tmp_path):
    trees.picture(tmp_path / "1_rgb.png", trees.scan(16, 8)[0])
    trees.depth_png(tmp_path / "1_depth.png", np.full((8, 16), 2.5), 1000)
    notes = find_source("folder", tmp_path, SourceOptions(depth_scale=100)).notes
    assert any("1_depth.png is 25 m" in note for note in notes)


def test_two_folders_pair_whatever_the_padding(tmp_path):
    trees.touch(tmp_path, ["a/7.jpg", "a/8.jpg", "a/9.jpg", "b/0007.png", "b/008_range.png"])
    found = pair_folders(tmp_path / "a", tmp_path / "b")
    pairs = {sample.id: sample.files["sparse"].rpartition("/")[2] for sample in found.samples}
    assert pairs == {"7": "0007.png", "8": "008_range.png"}
    assert found.unpaired == [str(tmp_path / "a/9.jpg")]


def test_a_count_that_empties_a_split_says_so(tmp_path):
    for frame in range(10):
        trees.picture(tmp_path / f"{frame}_rgb.png", trees.scan(16, 8)[0])
        trees.exr(tmp_path / f"{frame}_depth.exr", Z=trees.scan(16, 8)[1])
    notes = find_source("folder", tmp_path, SourceOptions(count=2, shares={"val": 0.1})).notes
    assert any("none for val" in note for note in notes)
