"""The loop against the same training written out plainly, and its guards."""

import copy
import json
import math

import numpy as np
import pytest
import torch
from torch import nn
from torch.optim import lr_scheduler

from panosynth.cache import open_cache
from panosynth.errors import UserError
from panotrain import devices
from panotrain.networks.base import Network, NetworkSpec
from panotrain.training.optimiser import FusedAdam, Updater
from panotrain.training.recipe import load_recipe
from panotrain.training.schedules import learning_rate
from panotrain.weights import read_weights
from tests.caches import cache_of
from tests.train.training.toys import (
    Toy,
    fit_toy,
    flat,
    history,
    numbered_frames,
    same_weights,
    toy_cache,
)

FINETUNE = {"pretrain.epochs": 0}


@pytest.mark.parametrize(
    ("name", "plain"), [("adamw", torch.optim.AdamW), ("adam", torch.optim.Adam)]
)
def test_fine_tuning_equals_a_plain_loop(tmp_path, run, name, plain):
    cache = open_cache(toy_cache(tmp_path / "capped", val=0, max_depth=4.0))
    optimiser = {"name": name, "weight_decay": 0.3, "clip": 0.2}
    stage = {"learning_rate": 0.01, "milestones": [1], "average": 0.2}
    toy = fit_toy(
        cache.path, run, Toy(plain=True), FINETUNE | {"optimiser": optimiser, "finetune": stage}
    )

    twin = Toy(plain=True)
    average = copy.deepcopy(twin.state_dict())
    optimiser = plain(twin.parameters(), weight_decay=0.3)
    for step, call in enumerate(toy.trained):
        samples = [cache[number - 1] for number, _ in call]
        rgb, sparse, depth = (
            torch.tensor(np.stack([getattr(sample, part) for sample in samples]))
            for part in ("rgb", "sparse", "depth")
        )
        sparse[sparse > 4] = 0
        prediction = twin(rgb.permute(0, 3, 1, 2) / 255, sparse[:, None], None)[:, 0]
        optimiser.zero_grad()
        (prediction - depth)[(depth > 0) & (depth <= 4)].abs().mean().backward()
        nn.utils.clip_grad_norm_(twin.parameters(), 0.2)
        optimiser.param_groups[0]["lr"] = 0.01 if step < 3 else 0.005
        optimiser.step()
        decay = min(0.2, step / (step + 10))
        average = {k: decay * average[k] + (1 - decay) * v for k, v in twin.state_dict().items()}
    torch.testing.assert_close(toy.state_dict(), average)


def test_fine_tuning_starts_from_every_last_weight_of_pre_training(cache, run):
    states = []

    def note(toy):
        if toy.training:
            states.append(copy.deepcopy(toy.state_dict()))

    fit_toy(cache, run, Toy(on_call=note))
    pretrained = read_weights(run / "pretrained.safetensors").state
    assert all(value.equal(pretrained[f"module.{key}"]) for key, value in states[6].items())
    assert not states[6]["head.weight"].equal(states[5]["head.weight"])


@pytest.mark.parametrize(
    ("recipe", "stage", "reference"),
    [
        ("m3pt", "pretrain", lambda each: lr_scheduler.CosineAnnealingLR(each, 20, 1e-5)),
        ("m3pt", "finetune", lambda each: lr_scheduler.MultiStepLR(each, [50, 100, 150], 0.5)),
    ],
)
def test_the_papers_schedules_are_torchs(recipe, stage, reference):
    optimiser = torch.optim.SGD([torch.zeros(1)], 1e-3)
    scheduler, settings = reference(optimiser), getattr(load_recipe(recipe), stage)
    for epoch in range(settings.epochs):
        for step in (7 * epoch, 7 * epoch + 6):
            assert learning_rate(settings, step, 7) == pytest.approx(scheduler.get_last_lr()[0])
        optimiser.step()
        scheduler.step()


def test_tpvds_rate_halves_every_ten_epochs_after_thirty():
    stage = load_recipe("tpvd").finetune
    rates = [learning_rate(stage, epoch, 1) for epoch in range(stage.epochs)]
    assert rates == [5e-4] * 30 + [2.5e-4] * 10 + [1.25e-4] * 10


@pytest.mark.parametrize(
    ("schedule", "falling"),
    [("linear", [1, 0.75, 0.5, 0.25]), ("cosine", [1, 0.853553, 0.5, 0.146447])],
)
def test_a_warm_up_then_one_fall_by_batch(schedule, falling):
    values = {"epochs": 2, "learning_rate": 1, "warmup": 0.5, "schedule": schedule}
    stage = load_recipe(overrides={"finetune": values}).finetune
    rates = [learning_rate(stage, step, 4) for step in range(8)]
    assert rates == pytest.approx([0.2, 0.4, 0.6, 0.8, *falling], abs=1e-6)


@pytest.mark.parametrize("name", ["adamw", "muon"])
@pytest.mark.parametrize("fault", ["loss", "gradient"])
def test_a_bad_step_reaches_neither_weights_nor_moments_nor_statistics(name, fault):
    toy, inputs = Toy(), (torch.rand(2, 3, 8, 8), torch.rand(2, 1, 8, 8), None)
    updater = Updater(toy, load_recipe(overrides={"optimiser.name": name}).optimiser)

    def step(sound=True, spoil=1.0):
        toy.zero_grad()
        (toy(*inputs).mean() * spoil).backward()
        updated = updater.step(torch.tensor(sound), 0.1, {})
        return bool(updated), copy.deepcopy(toy.state_dict() | updater.state())

    _, before = step()
    updated, after = step(sound=False) if fault == "loss" else step(spoil=math.inf)
    assert not updated
    torch.testing.assert_close(after, before, rtol=0, atol=0)
    updated, later = step()
    assert updated
    assert not any(later[key].equal(before[key]) for key in ("head.weight", "body.1.running_mean"))


def test_a_run_outlives_a_non_finite_loss_and_counts_it(cache, run):
    toy = Toy(on_call=lambda toy: math.nan if toy.training and len(toy.trained) == 8 else 1)
    fit_toy(cache, run, toy)
    assert [row["non_finite_steps"] for row in history(run)] == [0, 0, 1, 0]
    assert all(math.isfinite(row["loss"] + row["val_rmse_mm"]) for row in history(run))
    assert all(tensor.isfinite().all() for tensor in read_weights(run).state.values())


def test_an_epoch_of_non_finite_losses_is_an_error(cache, run):
    with pytest.raises(UserError, match="epoch 1 of pre-training was infinite or NaN"):
        fit_toy(cache, run, Toy(on_call=lambda _: math.inf))
    assert not list(run.glob("*.safetensors"))


def test_an_empty_batch_changes_nothing_but_an_empty_epoch_is_an_error(tmp_path, run):
    frames = numbered_frames(3)
    for frame in frames[1:]:
        frame.depth[:] += 20
    changes = FINETUNE | {"batch_size": 1}
    some = fit_toy(cache_of(tmp_path / "some", frames).path, run, Toy(plain=True), changes)
    one = cache_of(tmp_path / "one", frames[:1]).path
    assert some.head.weight.equal(
        fit_toy(one, tmp_path / "a", Toy(plain=True), changes).head.weight
    )
    with pytest.raises(UserError, match="Not one pixel"):
        fit_toy(cache_of(tmp_path / "none", frames[1:]).path, tmp_path / "b", changes=changes)


@pytest.mark.parametrize("metric", ["rmse_mm", "delta1"])
def test_weights_are_chosen_on_validation_and_test_data_is_never_seen(cache, run, metric):
    offsets, states = [9, math.nan, 0, 2], []

    class Erratic(Toy):
        def forward(self, *inputs):
            if self.training:
                return super().forward(*inputs)
            states.append(self.head.weight.clone())
            return super().forward(*inputs) + offsets[len(states) - 1]

    changes = FINETUNE | {"finetune.epochs": 4, "validation.metric": metric}
    toy = fit_toy(cache, run, Erratic(), changes)
    assert toy.head.weight.equal(states[2])
    assert history(run)[1]["val_rmse_mm"] is None
    assert json.loads((run / "run.json").read_text())["result"]["epoch"] == 3
    assert {number for number, _ in flat(toy.trained)} == set(range(1, 12))
    assert {number for number, _ in flat(toy.validated)} == {12, 13, 14}


@pytest.mark.parametrize(("rate", "kept"), [(10, True), (1e-3, False)])
def test_a_finished_model_is_kept_unless_fine_tuning_beats_it(cache, run, tmp_path, rate, kept):
    first, poor = tmp_path / "first", Toy(plain=True)
    poor.head.bias.data += 2
    fit_toy(cache, first, poor, FINETUNE | {"finetune.epochs": 1})
    changes = FINETUNE | {"finetune.learning_rate": rate}
    fit_toy(cache, run, Toy(plain=True), changes, init=first)
    assert same_weights(run, first) == kept
    assert (json.loads((run / "run.json").read_text())["result"]["epoch"] == 0) == kept
    assert [row["epoch"] for row in history(run)] == [1, 2]


def test_a_compiler_that_does_not_work_is_explained_before_training(cache, run, monkeypatch):
    def broken(_):
        raise RuntimeError("Python.h: No such file\nmuch more")

    monkeypatch.setattr(torch, "compile", lambda *_, **__: broken)
    with pytest.raises(UserError, match=r"\(Python.h: No such file\).*runtime.compile=false"):
        fit_toy(cache, run, changes={"runtime.compile": True})


def test_validation_can_be_rarer_and_smaller(cache, run):
    changes = {"finetune.epochs": 5, "validation": {"every": 2, "limit": 2}}
    fit_toy(cache, run, changes=FINETUNE | changes)
    assert [row.get("val_samples") for row in history(run)] == [None, 2, None, 2, 2]


def test_a_network_sets_the_rate_of_its_children_in_each_phase(cache, run):
    class Phased(Network):
        def __init__(self):
            super().__init__(NetworkSpec(name="phased"))
            self.first, self.second = nn.Conv2d(1, 1, 1), nn.Conv2d(1, 1, 1)
            self.noted = []

        def forward(self, rgb, sparse, camera):
            return self.first(sparse) + self.second(sparse)

        def begin_epoch(self, epoch, epochs):
            self.noted.append([self.first.bias.item(), self.second.bias.item()])
            return [{"second": 0}, {"first": 0.1}, {}][epoch]

    changes = {"finetune.epochs": 3, "batch_size": 11, "optimiser.weight_decay": 0}
    moved = np.diff(fit_toy(cache, run, Phased(), FINETUNE | changes).noted, axis=0)
    np.testing.assert_allclose(moved, [[1e-3, 0], [1e-4, 1e-3]], atol=1e-5)


def test_a_batch_that_does_not_fit_is_cut_into_passes(cache, tmp_path, monkeypatch, capsys):
    def largest_pass(name, memory):
        monkeypatch.setattr(devices, "available_memory", lambda: memory)
        changes = {"batch_size": 11, "runtime.micro_batch": "auto"}
        toy = fit_toy(cache, tmp_path / name, Toy(plain=True), changes)
        return max(map(len, toy.trained[2:])), toy.head.weight

    (whole, expected), (cut, weight) = largest_pass("big", 2**30), largest_pass("small", 300_000)
    assert whole == 11 and 1 < cut < 6
    torch.testing.assert_close(weight, expected)
    assert "passes" in capsys.readouterr().err


def test_channels_last_filters_get_plain_adam_s_update_and_keep_their_shape():
    torch.manual_seed(0)
    plain = nn.Sequential(nn.Conv2d(2, 4, (3, 5)), nn.Conv2d(4, 6, 3).requires_grad_(False))
    ours = devices.place(copy.deepcopy(plain), torch.device("cpu"))
    optimisers = torch.optim.Adam(plain.parameters(), lr=0.1), FusedAdam(ours.parameters(), lr=0.1)
    for image in torch.randn(3, 1, 2, 9, 9):
        for network, optimiser in zip((plain, ours), optimisers, strict=True):
            optimiser.zero_grad()
            network(image).square().sum().backward()
            optimiser.step()
    torch.testing.assert_close(ours.state_dict(), plain.state_dict())
    torch.testing.assert_close(*(optimiser.state_dict()["state"] for optimiser in optimisers))
    assert ours[0].weight.is_contiguous(memory_format=torch.channels_last)
