import numpy as np
import pytest
import torch

import panotrain
from panosynth import Camera, UserError, sparsify
from panotrain.camera_batch import camera_batch
from panotrain.networks import wrap_module
from panotrain.weights import save_weights
from tests.caches import random_frames
from tests.train.models import tiny_network, tiny_weights

FRAME = random_frames(1)[0]
RGB, SPARSE = FRAME.rgb, sparsify(FRAME.depth, "scanning", 0)


class Constant(torch.nn.Module):
    def __init__(self, value=0.0):
        super().__init__()
        self.value = torch.nn.Parameter(torch.tensor(value))

    def forward(self, rgb, sparse, camera):
        return self.value.expand_as(sparse)


def constant_model(folder, value):
    save_weights(folder / "constant", wrap_module(Constant(value)), {})
    return panotrain.load(folder / "constant", "cpu", module=Constant())


@pytest.fixture(scope="module", params=["linear", "nearest", "guidenet-small", "panofill"])
def model(request, tmp_path_factory):
    if request.param in ("linear", "nearest"):
        return panotrain.load(request.param)
    return panotrain.load(tiny_weights(tmp_path_factory.mktemp("w") / "w", name=request.param))


def test_output_is_dense_and_keeps_measurements_beyond_any_cap(model):
    sparse = SPARSE * 30
    dense = model.complete(RGB, sparse)
    assert (dense.dtype, dense.shape) == (np.float32, sparse.shape)
    assert np.isfinite(dense).all()
    assert dense.min() > 0
    assert np.array_equal(dense[sparse > 0], sparse[sparse > 0])


@pytest.mark.parametrize("code", [np.nan, np.inf, -np.inf, -1, 65504, 65535, 1e10, 1e300])
def test_every_hole_code_means_missing(model, code):
    coded = np.where(SPARSE > 0, SPARSE.astype(np.float64), code)
    coded.flags.writeable = False
    assert np.array_equal(model.complete(RGB, coded), model.complete(RGB, SPARSE))


@pytest.mark.parametrize("name", ["linear", "panofill"])
def test_a_street_in_millimetres_loses_no_measurement(name):
    complete = panotrain.load(name).complete
    street = SPARSE * (80 / SPARSE.max())
    np.testing.assert_allclose(complete(RGB, street * 1000) / 1000, complete(RGB, street), 1e-4)


def test_memory_layout_does_not_matter(model):
    rgb = RGB[..., ::-1].copy()[..., ::-1]
    masked = np.ma.masked_array(np.asfortranarray(np.where(SPARSE > 0, SPARSE, 7)), SPARSE == 0)
    assert np.array_equal(model.complete(rgb, masked), model.complete(RGB, SPARSE))


def test_it_is_the_networks_own_answer(tmp_path):
    model = panotrain.load(tiny_weights(tmp_path / "w"), "cpu", precision="float32")
    rgb = torch.from_numpy(RGB).permute(2, 0, 1)[None] / 255
    raw = tiny_network()(rgb, torch.from_numpy(SPARSE)[None, None], camera_batch([FRAME.camera]))
    expected = raw[0, 0].detach().clamp_min(SPARSE[SPARSE > 0].min() / 1000)
    assert expected.std() > 0.01
    np.testing.assert_allclose(model.complete(RGB, SPARSE, denoise=True), expected, atol=1e-3)


def test_denoising_replaces_measurements(tmp_path):
    assert (constant_model(tmp_path, 7.0).complete(RGB, SPARSE, denoise=True) == 7).all()


def test_negative_output_is_raised_and_non_finite_output_refused(tmp_path):
    assert constant_model(tmp_path, -1.0).complete(RGB, SPARSE).min() > 0
    for value in (np.nan, np.inf):
        with pytest.raises(UserError, match="not finite"):
            constant_model(tmp_path, value).complete(RGB, SPARSE)


def test_pinhole_frames_do_not_wrap():
    sparse = np.zeros((32, 64), np.float32)
    sparse[:, 1], sparse[:, 40] = 1, 2
    complete = panotrain.load("nearest").complete
    assert complete(RGB, sparse)[0, -1] == 1
    assert complete(RGB, sparse, Camera.pinhole(64, 32, 50, 50, 32, 16))[0, -1] == 2


def test_a_huge_frame_is_refused_before_it_fills_the_memory(tmp_path):
    sparse = np.zeros((2100, 4200), np.float32)
    sparse[0, 0] = 1
    with pytest.raises(UserError, match="up to 4096×2048"):
        panotrain.load(tiny_weights(tmp_path / "w")).complete(
            np.zeros((2100, 4200, 3), np.uint8), sparse
        )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((RGB / 255, SPARSE), "uint8"),
        ((RGB.transpose(2, 0, 1), SPARSE), "H×W×3"),
        ((RGB, (SPARSE * 1000).astype(np.uint16)), "units per metre"),
        ((RGB, SPARSE[None]), "H×W float"),
        ((RGB, None), "H×W float"),
        ((RGB[::2, ::2], SPARSE), "Resize the colour"),
        ((RGB[:, :40], SPARSE[:, :40]), "intrinsics"),
        ((RGB, SPARSE, Camera.equirectangular(128, 64)), "resized"),
        ((RGB, SPARSE, (50, 50, 32, 16)), "panosynth.Camera"),
        ((RGB, np.where(SPARSE > 0, np.nan, SPARSE)), "no measurement"),
    ],
)
def test_bad_arrays_are_explained(arguments, message):
    with pytest.raises(UserError, match=message):
        panotrain.load("linear").complete(*arguments)


@pytest.mark.cuda
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_a_gpu_agrees_with_the_cpu(tmp_path):
    path = tiny_weights(tmp_path / "w")
    on_cpu, on_gpu = (
        panotrain.load(path, device, precision="float32").complete(RGB, SPARSE)
        for device in ("cpu", "cuda")
    )
    np.testing.assert_allclose(on_gpu, on_cpu, atol=0.01 * on_cpu.max())
