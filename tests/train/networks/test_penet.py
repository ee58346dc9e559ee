from itertools import product

import numpy as np
import pytest
import torch
from scipy.special import expit, softmax

from panotrain.networks.enet import point_pyramid
from panotrain.networks.penet import PropagationPass
from panotrain.networks.propagation import spread
from tests.train.networks.specimens import PANORAMA, PINHOLE, problem, shaken, tiny


def slow_pass(start, heads, sparse, dilation, wraps):
    """One pixel at a time. `heads` holds 8 + 24 + 48 affinities, 3 mixing weights and the gate."""
    height, width = start.shape
    heads = heads.repeat(dilation, 1).repeat(dilation, 2)
    measured = np.zeros_like(sparse)
    for y, x in product(range(height), range(width)):
        cell = sparse[y - y % dilation :, x - x % dilation :][:dilation, :dilation]
        measured[y, x] = min(cell[cell > 0], default=0)
    gate, results = expit(heads[83]) * (measured > 0), []
    for reach, affinities in zip((1, 2, 3), np.split(heads[:80], [8, 32]), strict=True):
        weights = affinities / (np.abs(affinities).sum(0) + 1e-6)
        offsets = [pair for pair in product(range(-reach, reach + 1), repeat=2) if any(pair)]
        depth = start
        for _ in range(6):
            new = (1 - weights.sum(0)) * start
            for y, x, (n, (down, right)) in product(
                range(height), range(width), enumerate(offsets)
            ):
                row, column = y + dilation * down, x + dilation * right
                if 0 <= row < height and (wraps or 0 <= column < width):
                    new[y, x] += weights[n, row, column % width] * depth[row, column % width]
            depth = gate * measured + (1 - gate) * new
        results.append(depth)
    return (softmax(heads[80:83], axis=0) * results).sum(0)


@pytest.mark.parametrize("wraps", [False, True])
@pytest.mark.parametrize("dilation", [1, 2])
def test_propagation_matches_loops(dilation, wraps):
    torch.manual_seed(0)
    layer = PropagationPass(3, dilated=dilation == 2).double()
    start, sparse = 1 + 4 * torch.rand(2, 2, 1, 8, 10).double()
    sparse = sparse * (torch.rand(sparse.shape) < 0.2)
    features = torch.randn(2, 3, 8 // dilation, 10 // dilation).double()
    with torch.no_grad():
        found, heads = layer(start, features, sparse, wraps), layer.heads(features, wraps)
    expected = slow_pass(
        start[1, 0].numpy(), heads[1].numpy(), sparse[1, 0].numpy(), dilation, wraps
    )
    np.testing.assert_allclose(found[1, 0], expected, atol=1e-9)


@pytest.mark.parametrize("wraps", [False, True])
@pytest.mark.parametrize(("kernel", "channels", "steps"), [(3, 1, 1), (3, 1, 3), (7, 4, 2)])
def test_spreading_in_place_matches_autograd(kernel, channels, steps, wraps, monkeypatch):
    counts = channels, channels, 1, kernel**2 - 1
    inputs = [torch.randn(2, count, 5, 8).double().requires_grad_() for count in counts]

    def with_gradients():
        result = spread(*inputs, steps, wraps)
        return result, torch.autograd.grad(result.square().sum(), inputs, materialize_grads=True)

    in_place = with_gradients()
    monkeypatch.setattr(torch.compiler, "is_compiling", lambda: True)
    torch.testing.assert_close(in_place, with_gradients())


@pytest.mark.parametrize("camera", [PANORAMA, PINHOLE], ids=str)
def test_points_come_from_the_camera(camera):
    _, sparse, batch_camera, _ = problem(camera)
    [points] = point_pyramid(sparse, batch_camera.rays, levels=1)
    np.testing.assert_allclose(points[1].permute(1, 2, 0), camera.points(sparse[1, 0].numpy()))


@pytest.mark.parametrize(("epoch", "share"), [(0, 0.2), (1, 0.2), (2, 0.05), (3, 0.05), (4, 0)])
def test_branches_lose_their_share_of_the_loss(epoch, share):
    network, batch = tiny("enet"), problem()
    network.begin_epoch(epoch, 100)
    (first, second), blend, *_ = network.branches(network.frames(*batch[:3]))
    errors = [(depth - batch.target).square().sum().item() for depth in (first, second, blend)]
    expected = np.dot([share, share, 1 - 2 * share], errors)
    assert network.training_step(*batch)[0].item() == pytest.approx(expected, rel=1e-5)


def test_three_phases():
    network, batch = shaken(tiny("penet")), problem()

    def enter(epoch, epochs=100):
        factors = network.train().begin_epoch(epoch, epochs)
        statistics = network.depth.stem.norm.running_mean.clone()
        blend = network.branches(network.frames(*batch[:3])).blend
        propagates = not torch.equal(network(*batch[:3]), blend)
        return factors, propagates, torch.equal(statistics, network.depth.stem.norm.running_mean)

    assert enter(0) == enter(49) == ({"passes": 0}, False, False)
    assert enter(50) == enter(59) == ({"colour": 0, "depth": 0}, True, True)
    assert enter(60) == enter(99) == ({"colour": 0.1, "depth": 0.1}, True, False)
    assert enter(0, epochs=1) == enter(0, epochs=2) == enter(1, epochs=2) == ({}, True, False)
