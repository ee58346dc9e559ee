from itertools import product

import pytest
import scipy.stats
import torch
from torch.nn import functional as F

from panosynth.cameras import Camera
from panotrain.networks.guidenet import GuidedModule
from panotrain.networks.pixel_filter import pixel_filter
from panotrain.training.gradients import PEAK_OVER_SAVED
from tests.train.networks.specimens import losses_of_training, problem, settled, tiny


def slow_filter(features, filters, wraps):
    _, channels, height, width = features.shape
    result = torch.zeros_like(features)
    for row, column, tap in product(range(height), range(width), range(9)):
        y, x = row + tap // 3 - 1, column + tap % 3 - 1
        if 0 <= y < height and (wraps or 0 <= x < width):
            weights = filters[:, tap * channels : (tap + 1) * channels, row, column]
            result[:, :, row, column] += weights * features[:, :, y, x % width]
    return result


@pytest.mark.parametrize("wraps", [False, True])
@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last], ids=str)
def test_guided_filter_matches_loops_in_value_and_gradient(wraps, layout):
    inputs = [
        torch.randn(2, channels, 4, 5).double().to(memory_format=layout).requires_grad_()
        for channels in (3, 27)
    ]
    found, expected = pixel_filter(*inputs, wraps), slow_filter(*inputs, wraps)
    torch.testing.assert_close(found, expected)
    push = torch.randn_like(found)
    torch.testing.assert_close(
        torch.autograd.grad(found, inputs, push), torch.autograd.grad(expected, inputs, push)
    )


def test_guided_module_matches_its_description_in_value_and_gradient():
    module = GuidedModule(4, kernel=3).double()
    depth, guidance = (torch.randn(2, 4, 3, 5).double().requires_grad_() for _ in range(2))
    both = torch.cat([depth, guidance], dim=1)
    filters = module.spatial_filters(module.spatial_hidden(both).relu())
    matrices = module.channel_matrix(module.channel_hidden(both).relu().mean((2, 3)))
    filtered = module.spatial_norm(slow_filter(depth, filters, wraps=False)).relu()
    mixed = [
        F.conv2d(image, matrix.view(4, 4).T[..., None, None])
        for image, matrix in zip(filtered, matrices, strict=True)
    ]
    expected = module.finish(module.channel_norm(torch.stack(mixed)).relu())
    found = module(depth, guidance, wraps=False)
    torch.testing.assert_close(found, expected)
    push, leaves = torch.randn_like(found), (depth, guidance, *module.parameters())
    torch.testing.assert_close(
        torch.autograd.grad(found, leaves, push), torch.autograd.grad(expected, leaves, push)
    )


def test_filters_start_from_a_cut_normal():
    layer = tiny("guidenet").guides[-1].spatial_filters
    scaled = layer.weight.detach().flatten() / (2.6 / (9 * layer.in_channels)) ** 0.5
    assert scipy.stats.kstest(scaled.numpy(), scipy.stats.truncnorm(-2, 2).cdf).statistic < 0.015
    assert not layer.bias.any()


def test_statistics_that_do_not_fit_cannot_overflow():
    rgb, sparse, camera, _ = problem()
    assert tiny("guidenet", width=1 / 4).eval()(rgb, 20 * sparse, camera).isfinite().all()


def test_a_frame_unlike_its_training_stays_in_proportion_and_alone():
    rgb, sparse, camera, _ = batch = problem()
    network = settled(tiny("guidenet", width=1 / 8), batch)
    usual = network(rgb, sparse, camera)
    found = network(rgb, sparse * torch.tensor([1, 3]).view(2, 1, 1, 1), camera)
    assert torch.equal(found[0], usual[0])
    assert found[1].std() < 10 * usual[1].std()


def test_frames_like_those_of_training_are_left_as_they_are(monkeypatch):
    batch = problem()
    network = settled(tiny("guidenet"), batch)
    guarded = network(*batch[:3])
    monkeypatch.setattr("panotrain.networks.guidenet.MOST_DEVIATIONS", float("inf"))
    assert torch.equal(network(*batch[:3]), guarded)


def test_overfits_a_few_samples():
    batch = problem(count=3)
    losses = losses_of_training(tiny("guidenet", width=1 / 8), batch, steps=100, rate=1e-2)
    assert losses[-1] < 0.05 * batch.target.var()


@pytest.mark.slow
def test_the_papers_batch_should_fit_80_gb(monkeypatch):
    """Counts what is saved for the backward pass at full width, on a sixteenth of the pixels."""
    network, storages = tiny("guidenet", width=1), {}
    # Only a CPU copies small maps.
    monkeypatch.setattr("panotrain.networks.seam.MOST_COPIED", 0)
    monkeypatch.setattr("panotrain.networks.blocks.suits_patches", lambda *_: False)

    def count(tensor):
        storages[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage().nbytes()
        return tensor

    def saved_bytes(samples):
        storages.clear()
        hooks = torch.autograd.graph.saved_tensors_hooks(count, lambda tensor: tensor)
        with hooks, torch.autocast("cpu", torch.bfloat16):
            network.training_step(*problem(Camera(128, 64), samples))
        return sum(storages.values())

    # The difference leaves out the weights. Small frames overstate the seam's share.
    activations = 92 * 16 * (saved_bytes(2) - saved_bytes(1))
    assert 20e9 < activations * PEAK_OVER_SAVED < 72e9
