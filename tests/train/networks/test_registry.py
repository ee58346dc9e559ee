import json

import pytest
import torch
from torch import nn

import panotrain
from benchmarks.bench_networks import forward_flops
from panosynth.errors import UserError
from panotrain.networks import NETWORKS, NetworkSpec, build_network, count_parameters, wrap_module
from tests import commands
from tests.caches import cache_of, random_frames
from tests.train.networks.specimens import PINHOLE, problem, toy_recipe

PUBLISHED = {
    "guidenet": (73_536_385, 181.9),
    "guidenet-small": (62_624_641, 119.1),
    "unifuse": (30_269_553, 31.5),
    "hohonet-resnet": (49_453_185, 43.7),
    "hohonet-hardnet": (30_799_389, 31.3),
    "enet": (131_762_888, 128.2),
    "penet": (131_908_376, 147.5),
}
"""Parameters and GFLOPs of the authors' code at 512×256."""


class Plain(nn.Module):
    def __init__(self, outputs=1):
        super().__init__()
        self.layer = nn.Conv2d(4, outputs, 3, padding=1)

    def forward(self, rgb, sparse, camera):
        return self.layer(torch.cat([rgb, sparse], dim=1))


def test_models_lists_exact_parameter_counts():
    rows = json.loads(commands.panotrain("models", "--json").stdout)
    counts = {row["name"]: row["parameters"] for row in rows}
    assert list(counts) == list(NETWORKS) and all(row["description"] for row in rows)
    assert all(counts[name] == parameters for name, (parameters, _) in PUBLISHED.items())
    assert "73,536,385" in commands.panotrain("models").stdout


@pytest.mark.parametrize(
    ("name", "parameters"),
    [("unifuse", 30_263_281), ("hohonet-resnet", 49_450_049), ("hohonet-hardnet", 30_799_101)],
)
def test_on_colour_alone_the_estimators_are_the_published_ones(name, parameters):
    assert count_parameters(NetworkSpec(name=name, colour_only=True)) == parameters


@pytest.mark.slow
@pytest.mark.parametrize("name", PUBLISHED)
def test_arithmetic_is_the_published_amount(name):
    assert forward_flops(name) / 1e9 == pytest.approx(PUBLISHED[name][1], rel=0.003)


def test_unknown_name():
    with pytest.raises(UserError, match="Did you mean 'guidenet'"):
        build_network(NetworkSpec(name="GuideNet"))


def test_a_camera_that_cannot_be_served_is_refused_before_training(tmp_path):
    cache = cache_of(tmp_path / "cache", random_frames(2, camera=PINHOLE)).path
    result = commands.panotrain(
        "fit", cache, "-o", tmp_path / "run", "--model", "unifuse", fails=True
    )
    assert "pinhole" in result.stderr and not (tmp_path / "run").exists()


def test_own_module_trains_through_both_stages_and_loads_again(tmp_path):
    cache, module = cache_of(tmp_path / "cache", random_frames(3)), Plain()
    before = module.layer.weight.clone()
    weights = panotrain.fit(
        cache.path, tmp_path / "run", overrides=toy_recipe(1, 1), network=module
    )
    assert not torch.equal(module.layer.weight, before)
    fresh = Plain()
    panotrain.load(weights, "cpu", module=fresh)
    assert torch.equal(fresh.layer.weight, module.layer.weight)
    with pytest.raises(UserError, match="module="):
        panotrain.load(weights)


def test_own_loss():
    batch = problem()
    loss, prediction = wrap_module(Plain(), nn.MSELoss(reduction="none")).training_step(*batch)
    torch.testing.assert_close(loss, (prediction - batch.target).square().sum())


def test_shapes_that_would_broadcast_are_refused():
    with pytest.raises(UserError, match=r"returned \(2, 3, 32, 64\)"):
        wrap_module(Plain(outputs=3)).training_step(*problem())
    with pytest.raises(UserError, match="one cost for each pixel"):
        wrap_module(Plain(), nn.MSELoss()).training_step(*problem())
