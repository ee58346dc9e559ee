import numpy as np
import onnx
import pytest

from panosynth import Camera, sparsify
from panotrain import load, onnx_export
from tests.caches import random_frames
from tests.commands import panotrain
from tests.train.models import tiny_weights


def check_against_complete(path, weights, camera):
    frame = random_frames(1, camera=camera)[0]
    sparse = sparsify(frame.depth, "uniform:points=300", 0, camera=camera)
    inputs = {
        "rgb": frame.rgb.transpose(2, 0, 1)[None] / np.float32(255),
        "sparse": np.where(sparse > 0, sparse, np.nan)[None, None],
    }
    depth = onnx_export.open_session(path).run(["depth"], inputs)[0][0, 0]
    expected = load(weights, "cpu", precision="float32").complete(frame.rgb, sparse, camera)
    np.testing.assert_allclose(depth, expected, atol=1e-3 * expected.max())
    assert np.array_equal(depth[sparse > 0], sparse[sparse > 0])


@pytest.mark.slow
def test_the_file_gives_what_complete_gives(tmp_path):
    weights = tiny_weights(tmp_path / "w", size=(128, 64))
    panotrain("export", weights, "-o", tmp_path / "model.onnx")
    check_against_complete(tmp_path / "model.onnx", weights, Camera.equirectangular(128, 64))
    assert b"site-packages" not in (tmp_path / "model.onnx").read_bytes()


@pytest.mark.slow
def test_each_constant_is_stored_once(tmp_path):
    onnx_export.export_onnx("panofill", tmp_path / "a.onnx", (64, 32))
    constants = onnx.load(tmp_path / "a.onnx").graph.initializer
    distinct = {(each.data_type, *each.dims, each.raw_data) for each in constants}
    assert len(distinct) == len(constants)


@pytest.mark.slow
def test_a_pinhole_camera_and_a_failed_check(tmp_path, monkeypatch):
    weights = tiny_weights(tmp_path / "w", name="panofill")
    options = ["--size", "50x38", "--intrinsics", "40,40,25,19"]
    panotrain("export", weights, "-o", tmp_path / "a.onnx", *options)
    check_against_complete(tmp_path / "a.onnx", weights, Camera.pinhole(50, 38, 40, 40, 25, 19))

    monkeypatch.setattr(
        onnx_export, "_write", lambda *given: (tmp_path / "a.onnx").rename(given[2])
    )
    result = panotrain(
        "export", weights, "-o", tmp_path / "b.onnx", *options, "--denoise", fails=True
    )
    assert "differ by up to" in result.stderr
    assert list(tmp_path.iterdir()) == [weights]


def test_mistakes_are_explained(tmp_path):
    weights, output = tiny_weights(tmp_path / "w", panoramic=False), tmp_path / "a.onnx"
    assert "not a network" in panotrain("export", "linear", "-o", output, fails=True).stderr
    assert "--intrinsics" in panotrain("export", weights, "-o", output, fails=True).stderr
    huge = panotrain("export", "panofill", "-o", output, "--size", "8192x4096", fails=True)
    assert "up to 4096×2048" in huge.stderr
    assert "not a .onnx" in panotrain("export", weights, "-o", weights, fails=True).stderr
