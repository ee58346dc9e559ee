import pytest
import torch
from torch.nn import functional as F

from panosynth.cameras import Camera
from panotrain.networks.blocks import Conv, FloatConv, UpConv, basic_block, max_pool
from panotrain.networks.layout import as_planes
from panotrain.networks.resample import between, blend, enlarge, halve_sparse, rays_at, sample
from panotrain.networks.seam import wrap_columns
from tests.train.networks.specimens import PINHOLE, problem, shaken, tiny


def middle_of_three(layer, image):
    """Wrapping, the obvious way: lay three copies side by side."""
    return layer(image.repeat(1, 1, 1, 3), False).chunk(3, dim=3)[1]


@pytest.fixture(autouse=True)
def mend_small_maps(monkeypatch):
    monkeypatch.setattr("panotrain.networks.seam.MOST_COPIED", 0)


def assert_same_with_gradients(found, expected, leaves):
    torch.testing.assert_close(found, expected)
    push = torch.randn_like(found)
    torch.testing.assert_close(
        torch.autograd.grad(found, leaves, push), torch.autograd.grad(expected, leaves, push)
    )


def assert_wraps(layer, width, weights=()):
    image = torch.randn(2, 3, 6, width, dtype=torch.float64, requires_grad=True)
    assert_same_with_gradients(layer(image, True), middle_of_three(layer, image), (image, *weights))


def assert_convolves(layer, height, width, wraps):
    image = torch.randn(2, 3, height, width, dtype=torch.float64, requires_grad=True)
    rows, columns = layer.padding
    padded = F.pad(image, (columns, columns, 0, 0), "circular" if wraps else "constant")
    expected = F.conv2d(padded, layer.weight, layer.bias, layer.stride, (rows, 0))
    assert_same_with_gradients(layer(image, wraps), expected, (image, *layer.parameters()))


@pytest.mark.parametrize("wraps", [False, True])
@pytest.mark.parametrize("kernel", [1, 3, 5, (1, 3)])
@pytest.mark.parametrize("stride", [1, 2])
def test_convolution_of_fewer_pixels_than_outputs(wraps, kernel, stride):
    assert_convolves(Conv(3, 32, kernel, stride, bias=True).double(), 3, 4, wraps)


@pytest.mark.parametrize("wraps", [False, True])
@pytest.mark.parametrize("outputs", [1, 2])
@pytest.mark.parametrize("width", [1, 7])
def test_convolution_to_depth(wraps, outputs, width):
    assert_convolves(FloatConv(3, outputs, bias=outputs == 1).double(), 5, width, wraps)


@pytest.mark.parametrize("wraps", [False, True])
def test_convolution_to_depth_keeps_its_stride(wraps):
    assert_convolves(FloatConv(3, 1, stride=2).double(), 6, 8, wraps)


def test_convolution_to_depth_loses_nothing_to_bf16():
    layer, features = FloatConv(8, 1, bias=True), torch.randn(2, 8, 5, 7).bfloat16()
    with torch.autocast("cpu", torch.bfloat16):
        found = layer(features)
    expected = F.conv2d(features.float(), layer.weight, layer.bias, padding=1)
    torch.testing.assert_close(found, expected)


@pytest.mark.parametrize("width", [4, 40], ids=["padded", "mended"])
@pytest.mark.parametrize("kernel", [1, 3, 5, 7, (1, 3)])
@pytest.mark.parametrize("stride", [1, 2])
def test_convolution_wraps(width, kernel, stride):
    layer = Conv(3, 4, kernel, stride, bias=True).double()
    assert_wraps(layer, width, layer.parameters())


@pytest.mark.parametrize("width", [2, 40], ids=["padded", "mended"])
@pytest.mark.parametrize("kernel", [3, 5])
def test_transposed_convolution_wraps(width, kernel):
    layer = UpConv(3, 4, kernel).double()
    assert_wraps(layer, width, layer.parameters())


def test_pooling_and_enlarging_wrap():
    assert_wraps(lambda image, wraps: max_pool(image, 2, wraps), 8)
    assert_wraps(lambda image, wraps: enlarge(image, 1, 4, wraps), 8)
    assert_wraps(lambda image, wraps: enlarge(image, 2, 2, wraps), 8)


def test_strided_shortcut_is_a_strided_convolution():
    layer, image = Conv(3, 4, 1, 2), torch.randn(1, 3, 7, 8)
    torch.testing.assert_close(layer(image), F.conv2d(image, layer.weight, stride=2))


def test_wrapping_further_than_the_width():
    assert wrap_columns(torch.tensor([1, 2]), 3).tolist() == [2, 1, 2, 1, 2, 1, 2, 1]


@pytest.mark.parametrize("name", ["guidenet", "guidenet-small"])
def test_turning_a_panorama_turns_the_prediction(name):
    camera = Camera(128, 64)
    network, (rgb, sparse, camera, _) = shaken(tiny(name, camera)), problem(camera)

    def change(camera):
        turned = network(rgb.roll(32, 3), sparse.roll(32, 3), camera)
        return (turned - network(rgb, sparse, camera).roll(32, 3)).abs().max()

    assert change(camera) < 5e-3 and change(camera._replace(wraps=False)) > 0.5


@pytest.mark.parametrize("name", ["unifuse", "hohonet-resnet", "hohonet-hardnet", "penet", "tpvd"])
def test_every_convolution_on_the_panorama_is_told_to_wrap(name):
    network, unwrapped = tiny(name), []
    for key, layer in network.named_modules():
        if isinstance(layer, Conv | UpConv) and layer.kernel_size[1] > 1:
            layer.register_forward_pre_hook(
                lambda _, given, key=key: None if any(given[1:]) else unwrapped.append(key)
            )
    network(*problem()[:3])
    seamless = ("cube_encoder.", "side.", "heads.2", "expand.2")
    assert [key for key in unwrapped if not any(part in key for part in seamless)] == []


@pytest.mark.parametrize("camera", [Camera(70, 35), PINHOLE], ids=str)
def test_padding_invents_no_depth_and_crops_back(camera):
    rgb, sparse, batch_camera, _ = problem(camera)
    frames = tiny("guidenet").frames(rgb, sparse, batch_camera)
    assert frames.rgb.shape[2:] == frames.rays.shape[2:] == (64, 96)
    assert torch.equal(frames.crop(frames.rgb), rgb)
    assert torch.equal(frames.crop(frames.pad(sparse)), sparse)
    if camera.panoramic:
        assert torch.equal(frames.sparse[:, :, :35], sparse.repeat(1, 1, 1, 3)[..., 57:153])
    else:
        assert torch.equal(frames.sparse, frames.pad(sparse))


def test_stochastic_depth_skips_whole_samples_only_in_training():
    torch.manual_seed(0)
    block, image = basic_block(4, 4, drop=0.25), torch.rand(400, 4, 2, 2)
    assert 70 < (block(image) == image).flatten(1).all(1).sum() < 130
    assert not (block.eval()(image) == image).flatten(1).all(1).any()


def test_halving_keeps_the_nearest_measurement():
    sparse = torch.tensor([[[[0.0, 4, 0, 0, 900, 0], [3, 0, 0, 0, 0, 0]]]])
    assert halve_sparse(sparse).tolist() == [[[[3, 0, 900]]]]


@pytest.mark.parametrize("camera", [Camera(256, 128), Camera.pinhole(64, 48, 50, 60, 30, 20)])
def test_coarse_rays_are_those_of_the_resized_camera(camera):
    small = camera.resized(camera.width // 8, camera.height // 8)
    rays, expected = (torch.tensor(c.rays()).permute(2, 0, 1)[None] for c in (camera, small))
    torch.testing.assert_close(rays_at(rays, expected), expected, atol=1e-3, rtol=0)


def test_sampling_wraps_or_stops_at_the_edge():
    image = torch.tensor([[[[1.0, 2, 4], [10, 20, 40]]]])
    positions = torch.tensor([[[[-0.5, 2.5, 4, 1, 0.5]], [[0, 0, 0, 7, 0.5]]]])
    assert sample(image, positions).flatten().tolist() == pytest.approx([1, 4, 4, 20, 8.25])
    assert sample(image, positions, True).flatten().tolist() == pytest.approx(
        [2.5, 2.5, 2, 20, 8.25]
    )


def test_blending_two_pixels_is_sampling_along_a_row():
    row = torch.randn(1, 3, 1, 5).double().requires_grad_()
    columns = torch.linspace(-1.7, 6.2, 12).double().view(1, 3, 4).requires_grad_()
    expected = sample(row, torch.stack([columns, torch.zeros_like(columns)], dim=1))
    assert_same_with_gradients(blend(row, *between(columns, 5)), expected, (row, columns))


def test_planes_change_only_the_layout_and_type():
    features = torch.randn(2, 3, 4, 5).to(memory_format=torch.channels_last).requires_grad_()
    planes = as_planes(features, torch.float64)
    assert planes.stride(3) == 1
    assert_same_with_gradients(planes, features.double(), [features])
