"""Split and exclusion lists, in the forms that circulate."""

import json

import pytest

from panosynth import UserError, open_cache
from panosynth.datasets import SourceOptions, find_source
from panosynth.datasets.list_files import read_rows
from tests.commands import panosynth
from tests.synth import dataset_trees as trees

BUILDINGS = ("17DRP5sb8fy", "1LXtFkjw3qL")
COLOUR, DEPTH = "1_spherical_1_emission_center_0.png", "1_spherical_1_depth_center_0.exr"
ROW = f"17DRP5sb8fy/{COLOUR}", f"17DRP5sb8fy/{DEPTH}"
STANFORD = f"camera_{trees.UUID}_office_1_frame_equirectangular_domain"


@pytest.fixture
def root(tmp_path):
    names = [name.replace("1", view, 1) for name in (COLOUR, DEPTH) for view in "01"]
    trees.touch(tmp_path / "data", [f"{place}/{name}" for place in BUILDINGS for name in names])
    return tmp_path / "data"


def with_list(root, text, dataset="matterport3d", name="list.txt", split="test", **options):
    path = root.parent / name
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return find_source(dataset, root, SourceOptions(splits={split: path}, **options))


def ids(source, split="test"):
    return [record.id for record in source.records if record.split == split]


@pytest.mark.parametrize(
    "text",
    [
        " ".join(ROW),
        "\t".join(ROW) + "\t\r\n\r\n",
        "\ufeffrgb,depth\r\n" + ",".join(ROW) + "\r\n,\r\n",
        'Test views 2024\n"rgb";"depth"\n"{}";"{}"'.format(*ROW),
        f"# 1LXtFkjw3qL\n  ./{ROW[0]}   ./{ROW[1]} 256.0\n",
        f"/{ROW[0]} /{ROW[1]} /labels/1.png",
        f"D:\\My Data, old\\M3D_low\\{ROW[0]}".replace("/", "\\"),
        ROW[0].upper(),
        ROW[1],
        ROW[0].removesuffix(".png"),
        f"7,{ROW[0]}",
        "17DRP5sb8fy/1",
        "17DRP5sb8fy 1",
        f"file,split\n{ROW[0]},Test\n1LXtFkjw3qL/{COLOUR},train\n",
        f"n,split,file\n1,test,{ROW[0]}\n2,train,1LXtFkjw3qL/{COLOUR}\n",
        f"file;split\n{ROW[0]};test\n1LXtFkjw3qL/{COLOUR};spare\n",
        f"{ROW[0]} test 1\n1LXtFkjw3qL/{COLOUR} train 2\n",
        f"{ROW[0]}\n{ROW[0]}\nZMojNkEp431/{COLOUR}",
    ],
)
def test_text_forms_name_one_sample(root, text):
    source = with_list(root, text)
    assert ids(source) == ["17DRP5sb8fy/1"]
    assert len(ids(source, "train")) == 3


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("list.YAML", f"17DRP5sb8fy:\r\n  - {COLOUR}\r\n1LXtFkjw3qL:\r\n"),
        ("list.yml", f"test: [{ROW[0]}]\ntrain: [1LXtFkjw3qL]"),
        ("list.json", json.dumps({"val": [], "test": [{"filename": ROW[0]}]}, indent="\t")),
    ],
)
def test_structured_forms_name_one_sample(root, name, text):
    assert ids(with_list(root, text, name=name)) == ["17DRP5sb8fy/1"]


def test_a_building_s_id_names_all_its_views(root):
    source = with_list(root, "building\n1LXtFkjw3qL\nZMojNkEp431\n")
    assert ids(source) == ["1LXtFkjw3qL/0", "1LXtFkjw3qL/1"]
    assert source.notes[1].endswith("1 rows are not on disk:\n  ZMojNkEp431")


def test_a_listed_split_holds_nothing_else(root):
    source = with_list(root, ROW[0], split="Train")
    assert [(record.id, record.split) for record in source.records] == [("17DRP5sb8fy/1", "train")]


def test_a_scene_in_training_and_test_is_named(root):
    assert "matterport3d/17DRP5sb8fy (test, train)" in with_list(root, ROW[0]).notes[-1]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (COLOUR, "fits both"),
        ("", "is empty"),
        ("id,train,test\n17DRP5sb8fy,1,0", "a column for each split"),
        ("17DRP5sb8fy,train\n1LXtFkjw3qL,val", "but not test"),
        ("id,split\n17DRP5sb8fy,train\n1LXtFkjw3qL,eval", "but not test"),
        ("area_1/rgb/a.png", "names no sample"),
        (ROW[0].encode("utf-16"), "UTF-8"),
        (ROW[0].encode("utf-16-le"), "UTF-8"),
    ],
)
def test_a_list_that_cannot_be_followed_is_refused(root, text, cause):
    with pytest.raises(UserError, match=cause):
        with_list(root, text)


def test_a_sample_in_two_splits_is_refused(root, tmp_path):
    (tmp_path / "a.txt").write_text(ROW[0])
    (tmp_path / "b.txt").write_text("17DRP5sb8fy")
    options = SourceOptions(splits={"test": tmp_path / "a.txt", "train": tmp_path / "b.txt"})
    with pytest.raises(UserError, match="17DRP5sb8fy/1 is listed for test"):
        find_source("matterport3d", root, options)


def test_rows_of_two_ids_name_a_view_and_not_its_whole_area(tmp_path):
    trees.stanford2d3d(tmp_path / "data", *trees.scan(8, 4))
    text = f"area_1 {STANFORD}\narea_3 camera_0_hall_1_frame_equirectangular_domain"
    source = with_list(tmp_path / "data", text, "stanford2d3d")
    assert ids(source) == [f"camera_{trees.UUID}_office_1"]


def test_half_an_area_can_be_listed(tmp_path):
    trees.stanford2d3d(tmp_path / "data", *trees.scan(8, 4))
    source = with_list(tmp_path / "data", "Area_5b", "stanford2d3d")
    assert ids(source) == [f"camera_{trees.UUID}_office_5b"]


def test_stray_numbers_do_not_pass_for_numeric_ids(tmp_path):
    root, options = tmp_path / "data", {"dataset": "folder", "size": "8x4"}
    trees.touch(root, [f"{n}{suffix}" for n in "123" for suffix in (".jpg", ".npy")])
    assert ids(with_list(root, "Fold 1\n2,3.jpg\n1,4.jpg", **options)) == ["3"]
    with pytest.raises(UserError, match="fits both 2 and 3"):
        with_list(root, "2,3", **options)


def test_an_id_that_starts_like_a_comment_can_be_listed(tmp_path):
    trees.touch(tmp_path / "data", ["#3 a.jpg", "#3 a.npy", "4.jpg", "4.npy"])
    assert ids(with_list(tmp_path / "data", "#4\n#3 a", "folder", size="8x4")) == ["#3 a"]


def test_a_scene_and_a_room_name_its_panorama(tmp_path):
    trees.structured3d(tmp_path / "data", *trees.scan(8, 4))
    source = with_list(tmp_path / "data", "scene_02999 485142", "structured3d")
    assert ids(source) == ["scene_02999/485142/full/raw"]


def test_a_flat_copy_gets_its_areas_from_the_lists(tmp_path):
    root = tmp_path / "flat"
    trees.stanford_view(root, root, "office_1", *trees.scan(8, 4))
    with pytest.raises(UserError, match="does not say which scene"):
        find_source("stanford2d3d", root)
    source = with_list(root, f"area_5b/rgb_/{STANFORD}_rgb.png", "stanford2d3d")
    assert source.records[0].scene == "stanford2d3d/area_5"
    assert "are unknown" in with_list(root, f"{STANFORD}_rgb.png", "stanford2d3d").notes[1]


def test_3d60_lists_lose_suncg_and_turned_copies(tmp_path):
    trees.three_d60(tmp_path / "data", *trees.scan(8, 4))
    view = "/Matteport3D/0_7812e14df5e746388ff6cfe8b043950a1_color_0_Left_Down"
    text = f"{view}_0.0.png\n{view}_90.0.png\n.\\SunCG\\{trees.UUID}1_color_0_Left_Down_0.0.png"
    source = with_list(tmp_path / "data", text, "3d60")
    assert len(ids(source)) == 1 and "2 rows are not part" in source.notes[1]


def test_excluded_samples_are_left_out_and_recorded(root, tmp_path):
    (tmp_path / "bad.txt").write_text("id\r\n17DRP5sb8fy/0\r\n1LXtFkjw3qL\r\n")
    source = find_source("matterport3d", root, SourceOptions(exclude=tmp_path / "bad.txt"))
    assert ids(source, "train") == ["17DRP5sb8fy/1"]
    assert source.settings["excluded"] == ["17DRP5sb8fy/0", "1LXtFkjw3qL/0", "1LXtFkjw3qL/1"]


def test_generate_leaves_out_listed_rooms(tmp_path):
    (tmp_path / "bad.txt").write_text("room-000001\n")
    options = ("--count=3", "--size=32x16", "--workers=1", "--exclude", tmp_path / "bad.txt")
    panosynth("generate", "rooms", "-o", tmp_path / "cache", *options)
    assert list(open_cache(tmp_path / "cache").ids) == ["room-000000", "room-000002"]


def test_a_full_stop_does_not_hide_a_rows_split(tmp_path):
    (tmp_path / "all.csv").write_text("file,split\na.png,val.\nb.png,train\nc.png,val\n")
    assert read_rows(tmp_path / "all.csv", "val", ()) == ["a.png,val.", "c.png,val"]
