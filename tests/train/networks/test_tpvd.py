import json
import math
from collections import defaultdict
from itertools import product

import numpy as np
import pytest
import torch
from scipy.ndimage import map_coordinates

from panotrain.camera_batch import camera_batch
from panotrain.networks import views
from panotrain.networks.propagation import offset_mean
from panotrain.networks.tpvd_layers import Fusion, Views
from panotrain.networks.views import Cloud, SphericalConv
from tests.commands import panosynth, panotrain
from tests.train.networks.specimens import PANORAMA, PINHOLE, losses_of_training, problem, tiny


def range_bin(distance, bins, farthest=10):
    edges = np.geomspace(0.1, farthest, bins + 1)[1:-1]
    return int(np.searchsorted(edges, float(distance), side="right"))


@pytest.mark.parametrize(("camera", "farthest"), [(PANORAMA, 10), (PINHOLE, 15)], ids=str)
def test_three_view_projection_matches_loops(camera, farthest):
    sparse = problem(camera).sparse.double()
    sparse[1, 0, 0, :2] = torch.tensor([0.01, 500])
    cloud = tiny("tpvd", camera).lift(sparse, camera_batch([camera]).rays.double(), sparse > 0)
    ranges = np.linalg.norm(camera.points(sparse[1, 0].numpy()), axis=2)
    top, side = defaultdict(list), defaultdict(list)
    for row, column in np.argwhere(ranges):
        place = range_bin(ranges[row, column], 64, farthest)
        top[place, column].append((row + 0.5) / camera.height)
        side[row, place].append((column + 0.5) / camera.width)
    shapes = (64, camera.width), (camera.height, 64)
    for (means, occupied), cells, shape in zip(cloud.project(), (top, side), shapes, strict=True):
        expected = np.zeros(shape)
        for cell, values in cells.items():
            expected[cell] = np.mean(values)
        np.testing.assert_allclose(means[1, 0], expected, atol=1e-9)
        np.testing.assert_array_equal(occupied[1, 0], expected > 0)


def test_points_read_both_views_at_their_range():
    cloud = Cloud.of(0.05 + 12 * torch.rand(1, 1, 4, 6), farthest=10, bins=8)
    top, side = torch.rand(1, 1, 8, 6), torch.rand(1, 1, 4, 8)
    from_top, from_side = cloud.read(top, side)
    centres = (np.arange(8) + 0.5) / 8
    for row, column in product(range(4), range(6)):
        place = cloud.place[0, 0, row, column]
        expected = [
            np.interp(place, centres, line) for line in (top[0, 0, :, column], side[0, 0, row])
        ]
        found = [view[0, 0, row, column] for view in (from_top, from_side)]
        np.testing.assert_allclose(found, expected, atol=1e-5)


@pytest.mark.parametrize("wraps", [False, True])
def test_spherical_convolution_matches_loops(wraps, monkeypatch):
    monkeypatch.setattr(views, "MOST_CELLS", (3, 4, 5))
    torch.manual_seed(0)
    layer, features = SphericalConv(2), torch.randn(2, 2, 6, 10)
    ranges = 0.1 * 100 ** torch.rand(2, 1, 6, 10)
    found = layer(features, Cloud.of(ranges, farthest=10, bins=8), wraps).detach()
    cell_of, members = {}, defaultdict(list)
    for y, x in product(range(6), range(10)):
        cell_of[y, x] = y // 2, x // 2, range_bin(ranges[1, 0, y, x], 4)
        members[cell_of[y, x]].append(features[1, :, y, x].numpy())
    for (y, x), cell in cell_of.items():
        terms = []
        for tap, step in enumerate(product((-1, 0, 1), repeat=3)):
            row, column, place = np.add(cell, step)
            if values := members.get((row, column % 5 if wraps else column, place)):
                terms.append(layer.weight[:, :, tap].detach().numpy() @ np.mean(values, axis=0))
        np.testing.assert_allclose(found[1, :, y, x], np.mean(terms, axis=0), atol=1e-5)


@torch.no_grad()
def test_neighbourhood_layer_matches_loops():
    fusion, cloud = Fusion((5, 3, 3), channels=4), Cloud.of(10 * torch.rand(1, 1, 4, 5), 10, bins=8)
    maps = Views(torch.randn(1, 5, 4, 5), torch.randn(1, 3, 8, 5), torch.randn(1, 3, 4, 8))
    front, top, side = (reduce(view) for reduce, view in zip(fusion.reduce, maps, strict=True))
    features, points = torch.cat([front, *cloud.read(top, side)], dim=1), torch.randn(1, 3, 4, 5)
    found = fusion.neighbourhood(fusion.lift(maps, cloud), points, wraps=True)
    weights = torch.cat([fusion.of_features.weight, fusion.of_position.weight], dim=1)[:, :, 0, 0]
    for y, x in product(range(4), range(5)):
        responses = []
        for row, column in product(range(max(y - 1, 0), min(y + 2, 4)), (x - 1, x, (x + 1) % 5)):
            relative = points[0, :, row, column] - points[0, :, y, x]
            inputs = torch.cat([features[0, :, row, column], relative])
            responses.append((weights @ inputs + fusion.of_features.bias).relu())
        torch.testing.assert_close(found[0, :, y, x], torch.stack(responses).amax(0))


@pytest.mark.parametrize("wraps", [False, True])
def test_propagation_step_matches_loops(wraps):
    image, offsets, logits = (torch.randn(2, channels, 5, 7) for channels in (1, 6, 4))
    found, weights = offset_mean(image, offsets, logits, wraps), logits[1].softmax(0)
    canvas, left = (np.tile(image[1, 0].numpy(), 3), 7) if wraps else (image[1, 0].numpy(), 0)
    for y, x in product(range(5), range(7)):
        places = [y + offsets[1, 3:, y, x].numpy(), left + x + offsets[1, :3, y, x].numpy()]
        neighbours = map_coordinates(canvas, places, order=1, mode="nearest")
        others = weights[1:, y, x].numpy()
        expected = (1 - others.sum()) * image[1, 0, y, x].item() + others @ neighbours
        assert found[1, 0, y, x].item() == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("camera", [PANORAMA, PINHOLE], ids=str)
def test_top_and_side_views_affect_the_output(camera):
    network, batch = tiny("tpvd", camera), problem(camera)
    losses_of_training(network, batch, steps=5, rate=1e-2)
    original = network.eval()(*batch[:3])
    assert torch.equal(network(*batch[:3]), original)
    for view in network.top, network.side:
        with view.down[0].register_forward_pre_hook(lambda _, given: (0 * given[0], given[1])):
            assert (network(*batch[:3]) - original).abs().max() > 1e-5


def test_loss_weighs_the_three_views():
    network, batch = tiny("tpvd").eval(), problem(count=1)
    batch = batch._replace(target=batch.target * (batch.sparse == 0))
    valid = batch.target > 0
    truths = [
        (batch.target, valid),
        *network.lift(batch.target, batch.camera.rays, valid).project(),
    ]
    means = []
    for view, (truth, mask) in zip(network.views(network.frames(*batch[:3])), truths, strict=True):
        errors = (view - truth)[mask > 0]
        means.append((errors.abs().mean() + errors.square().mean()).item())
    found = network.training_step(*batch)[0] / valid.sum()
    assert found.item() == pytest.approx(np.dot([1, 0.6, 0.2], means), rel=1e-5)


def test_divergence_gives_a_non_finite_loss_and_no_crash():
    network, batch = tiny("tpvd"), problem()
    network.corrections[-1].bias.data.fill_(math.nan)
    loss, _ = network.training_step(*batch)
    loss.backward()
    assert loss.isnan()


def test_trains_and_is_scored_on_real_kitti_frames(samples, tmp_path):
    cache, run = tmp_path / "cache", tmp_path / "run"
    panosynth("generate", "kitti", samples / "kitti", "-o", cache, "--size", "152x44")
    toy = ["--finetune-epochs", 2, "--set", "width=0.0625", "--set", "runtime.tensorboard=false"]
    panotrain("fit", cache, "-o", run, "--recipe", "tpvd", *toy)
    scores = json.loads(panotrain("evaluate", run, cache, "--split", "train", "--json").stdout)
    assert scores["samples"] == 4
    assert all(0 < scores[name] < math.inf for name in ("rmse_mm", "mae_mm", "irmse", "imae"))
    # These frames reach 80 m, and a network that ignored their LiDAR would be off by 15 m.
    assert scores["mae_mm"] < 5000
