import os
from pathlib import Path

import cv2
import numpy as np
import pytest
from plyfile import PlyData

from panosynth import Camera, sparsify
from panosynth.datasets import SourceOptions
from panosynth.images import read_depth, write_colour, write_depth
from panosynth.images.reading import read_stored_depth
from panotrain import load
from panotrain.completion import Completer
from panotrain.prediction import Predictor
from panotrain.prediction_plan import Wanted, plan_jobs
from tests.caches import random_frames
from tests.commands import panotrain
from tests.train.models import tiny_weights

FRAME = random_frames(1)[0]
SPARSE = sparsify(FRAME.depth, "scanning", 0)
MILLIMETRES = np.rint(SPARSE * 1000).astype(np.uint16)
EXPECTED = load("linear").complete(FRAME.rgb, SPARSE)


@pytest.fixture(autouse=True)
def pair(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_colour("colour.png", FRAME.rgb)
    cv2.imwrite("depth.png", MILLIMETRES)


def predict(*arguments, fails=False):
    return panotrain("predict", "--model", "linear", *arguments, fails=fails)


def stored(path):
    return read_stored_depth(Path(path))


def test_the_bundled_model_needs_no_unit():
    printed = panotrain("predict", "colour.png", "depth.png", "-o", "out").stdout
    assert printed.split() == ["out/depth_completed.png", "out/depth_preview.png"]
    dense = stored("out/depth_completed.png")
    assert dense.dtype.type == np.uint16
    assert np.array_equal(dense[SPARSE > 0], MILLIMETRES[SPARSE > 0])
    assert np.median(np.abs(dense / 1000 - FRAME.depth)) < 0.1
    assert cv2.imread("out/depth_preview.png").std() > 10


@pytest.mark.parametrize(
    ("name", "kind", "scale"),
    [
        ("a.png", np.uint16, 4000),
        ("a.tif", np.uint16, 256),
        ("a.tif", np.int32, 1000),
        ("a.tif", np.float64, 1),
        ("a.npy", np.int32, 1e6),
        ("a.npy", np.float64, 1),
        ("a.tiff", np.float32, 1),
        ("a.exr", np.float32, 1),
        ("a.pfm", np.float32, 1),
    ],
)
def test_depth_comes_back_in_its_format_type_and_unit(name, kind, scale):
    given = (SPARSE.astype(np.float64) * scale * (1 + 1e-9)).astype(kind)
    {".npy": np.save, ".exr": write_depth}.get(Path(name).suffix, cv2.imwrite)(name, given)
    dense = stored(predict("colour.png", name, "-o", "out", "--no-preview").stdout.strip())
    assert dense.dtype.type == kind
    assert np.array_equal(dense[given > 0], given[given > 0])
    np.testing.assert_allclose(
        dense / scale, EXPECTED, atol=1e-5 if scale == 1 else 2e-5 + 2 / scale
    )


def test_floats_keep_the_unit_that_depth_scale_names():
    np.save("mm.npy", SPARSE * 1000)
    predict("colour.png", "mm.npy", "-o", "dense.npy", "--depth-scale", 1000)
    np.testing.assert_allclose(np.load("dense.npy"), EXPECTED * 1000, rtol=1e-5)


def test_the_unit_is_asked_for_only_when_metres_matter():
    weights = tiny_weights(Path("w"))
    for options in (["--ply"], ["--html"], ["--model", weights], ["-o", "a.exr"]):
        result = predict("colour.png", "depth.png", "-o", "out", *options, fails=True)
        assert "--depth-scale" in result.stderr
    assert not Path("out").exists()

    predict("colour.png", "depth.png", "-o", "a.exr", "--depth-scale", 1000, "--ply", "--html")
    np.testing.assert_allclose(read_depth("a.exr"), EXPECTED, atol=1e-3)
    points = PlyData.read("a_points.ply")["vertex"]
    distances = np.linalg.norm([points[axis] for axis in "xyz"], axis=0)
    np.testing.assert_allclose(distances, EXPECTED.ravel(), atol=1e-3)
    assert "Completed by linear" in Path("a_view.html").read_text()


def test_sixteen_bits_never_wrap(capsys):
    far_and_near = np.tile(np.float32([70, 1e-4]), (32, 32))
    model = Completer("extremes", lambda *_: far_and_near)
    plan = plan_jobs(Path("colour.png"), Path("depth.png"), Path("a.png"), Wanted())
    list(Predictor(model, SourceOptions(depth_scale=1000), denoise=True).run(plan))
    assert np.array_equal(stored("a.png"), np.tile([65534, 1], (32, 32)))
    assert "1024 pixels lie beyond" in capsys.readouterr().err


def test_sun_rgbds_rotated_bits_still_decode():
    cv2.imwrite("sun.png", MILLIMETRES << 3)
    predict("colour.png", "sun.png", "-o", "a.png")
    rotated_back = stored("a.png") >> 3 | stored("a.png") << 13
    np.testing.assert_allclose(rotated_back, EXPECTED * 1000, atol=1.1)


def test_a_panorama_may_be_one_column_off():
    cv2.imwrite("odd.png", np.pad(MILLIMETRES, ((0, 0), (0, 1))))
    write_colour("odd.jpg", cv2.resize(FRAME.rgb, (65, 32)))
    panotrain("predict", "odd.jpg", "odd.png", "-o", "a.png", "--depth-scale", 1000, "--html")
    assert stored("a.png").shape == (32, 65)
    assert stored("a.png").all()


def test_one_measurement_is_enough():
    cv2.imwrite("one.png", np.pad(np.uint16([[3000]]), ((9, 22), (9, 54))))
    predict("colour.png", "one.png", "-o", "a.png")
    assert (stored("a.png") == 3000).all()


def test_colour_may_be_larger_and_intrinsics_are_in_its_pixels():
    write_colour("large.jpg", cv2.resize(FRAME.rgb[:, :48], (192, 128)))
    cv2.imwrite("small.png", MILLIMETRES[:, :48].copy())
    files = ["large.jpg", "small.png", "--depth-scale", 1000]
    assert "--intrinsics" in predict(*files, "-o", "a.png", fails=True).stderr
    of_depth = predict(*files, "-o", "a.png", "--intrinsics", "40,40,23.5,15.5")
    of_colour = predict(*files, "-o", "a.png", "--intrinsics", "160,160,95.5,63.5", "--ply")
    assert "Check the intrinsics" in of_depth.stderr and "Check" not in of_colour.stderr
    expected = Camera.pinhole(48, 32, 40, 40, 23.5, 15.5).points(stored("a.png") / 1000)
    points = PlyData.read("a_points.ply")["vertex"]
    np.testing.assert_allclose(points["x"], expected[..., 0].ravel(), atol=1e-3)

    predict(*files, "-o", "b.png", "--intrinsics", "160,160,95.5,63.5", "--size", "192x128")
    assert np.array_equal(
        stored("b.png")[2::4, 2::4][SPARSE[:, :48] > 0], stored("a.png")[SPARSE[:, :48] > 0]
    )


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_no_input_is_overwritten(link):
    before = Path("depth.png").read_bytes()
    Path("out").mkdir()
    link(Path("depth.png").absolute(), "out/depth_completed.png")
    Path("alias").symlink_to(".")
    for output in ("out", "depth.png", "alias/colour.png", "new/../depth.png"):
        result = predict("colour.png", "depth.png", "-o", output, fails=True)
        assert "would replace the input" in result.stderr
    assert Path("depth.png").read_bytes() == before


def test_the_inputs_folder_can_take_the_output_again():
    Path("colour.png").rename("panoImage_real.png")
    first, second = predict(".", "-o", "."), predict(".", "-o", ".")
    assert first.stdout == second.stdout
    assert first.stdout.split() == ["panoImage_real_completed.png", "panoImage_real_preview.png"]
    assert not second.stderr


@pytest.mark.parametrize("inputs", [["scans"], ["scans/rgb", "scans/depth"]])
def test_a_folder_carries_on_past_bad_files(inputs):
    for name, depth in {
        "a": MILLIMETRES,
        "b": None,
        "c": MILLIMETRES * 0,
        "d": MILLIMETRES,
    }.items():
        write_colour(f"scans/rgb/{name}.jpg", FRAME.rgb)
        Path("scans/depth").mkdir(exist_ok=True)
        content = b"damaged" if depth is None else cv2.imencode(".png", depth)[1].tobytes()
        Path(f"scans/depth/{name}.png").write_bytes(content)
    write_colour("scans/rgb/alone.jpg", FRAME.rgb)
    for _ in range(2):  # The second time, the first's output lies among the inputs.
        result = predict(*inputs, "-o", "scans/out", fails=True)
        for text in (
            "2 of 4 pairs",
            "b.png",
            "c.png: The sparse depth holds no",
            "1 with no partner",
        ):
            assert text in result.stderr
        assert sorted(Path().glob("scans/out/**/*_completed.png")) == [
            Path(f"scans/out/{name}_completed.png") for name in "ad"
        ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["colour.png", "-o", "out"], "a colour file and a depth file"),
        (["colour.png", "absent.png", "-o", "out"], "does not exist"),
        (["colour.png", "colour.png", "-o", "out"], "8-bit"),
        (["colour.png", "depth.png", "-o", "out.jpg"], "Give -o a folder"),
        (["colour.png", "depth.png", "-o", "out.ply"], "--ply"),
    ],
)
def test_mistakes_are_explained(arguments, message):
    assert message in predict(*arguments, fails=True).stderr


@pytest.mark.parametrize("colour", ["a/1.png", "a/1.jpg"])
@pytest.mark.parametrize("whole_folders", [False, True])
def test_swapped_arguments_are_named(colour, whole_folders):
    write_colour(colour, FRAME.rgb)
    write_depth("b/1.png", SPARSE, 1000)
    arguments = ("b", "a") if whole_folders else ("b/1.png", colour)
    assert "Give the colour first" in predict(*arguments, "-o", "out", fails=True).stderr
