"""Masked pre-training shows, hides and scores what the method says."""

import numpy as np
import pytest
import torch

from panosynth.cache import Cache
from panosynth.errors import UserError
from panotrain.networks import NetworkSpec, build_network
from panotrain.training.objectives import Batch, MaskedCompletion
from panotrain.training.recipe import Mask
from tests.caches import cache_of
from tests.train.training.toys import Toy, fit_toy, flat, numbered_frames, without_dense

MODES = ["shared", "independent", "colour", "depth"]


def pose(rgb, sparse, seed=0, mode="shared", patch=16, ratio=0.75):
    objective = MaskedCompletion(Mask(mode=mode, patch=patch, ratio=ratio))
    rng = np.random.default_rng(seed)
    truth = np.stack([objective.truth(frame.numpy(), None, rng) for frame in sparse])
    return objective.pose(Batch(rgb, sparse, torch.ones(rgb[:1].shape), torch.tensor(truth), True))


def hidden(width=128, height=64, **settings):
    """Which pixels of two full frames are blanked in colour, blanked in depth, and scored."""
    rgb = torch.full((2, height, width, 3), 255, dtype=torch.uint8)
    problem = pose(rgb, torch.ones(2, height, width), **settings)
    assert (problem.rgb == problem.rgb[:, :1]).all()
    return problem.rgb[:, 0] == 0, problem.sparse[:, 0] == 0, problem.target[:, 0] > 0


def random_inputs(seed):
    rng = torch.Generator().manual_seed(seed)
    rgb = torch.randint(256, (2, 32, 64, 3), dtype=torch.uint8, generator=rng)
    depth = 1 + torch.rand(2, 32, 64, generator=rng)
    return rgb, depth * (torch.rand(2, 32, 64, generator=rng) < 0.2)


def test_the_papers_mask_is_shared_and_hides_384_of_512_patches():
    colour, depth, scored = hidden(512, 256)
    assert colour.equal(depth) and colour.equal(scored)
    patches = colour.view(2, 16, 16, 32, 16).sum((2, 4))
    assert patches.unique().tolist() == [0, 256]
    assert (patches > 0).sum((1, 2)).tolist() == [384, 384]
    assert not colour[0].equal(colour[1])


@pytest.mark.parametrize("seed", range(12))
def test_any_patch_and_ratio_hide_exactly_their_count(seed):
    rng = np.random.default_rng(seed)
    width, height, patch = (int(rng.integers(*span)) for span in ((40, 90), (30, 50), (1, 14)))
    ratio = rng.uniform(0.1, 0.9)
    colour, _, _ = hidden(width, height, seed=seed, patch=patch, ratio=ratio)
    corners = colour[0, ::patch, ::patch]
    assert corners.sum() == round(ratio * corners.numel())
    rows, columns = np.mgrid[:height, :width] // patch
    assert colour[0].equal(corners[rows, columns])


@pytest.mark.parametrize(
    ("mode", "shares"), [("colour", (0.75, 0)), ("depth", (0, 0.75)), ("independent", (0.75, 0.75))]
)
def test_supervision_lies_under_the_depth_mask_or_else_the_colour_mask(mode, shares):
    colour, depth, scored = hidden(mode=mode)
    assert (colour.float().mean().item(), depth.float().mean().item()) == shares
    assert not colour.equal(depth)
    assert scored.equal(colour if mode == "colour" else depth)


@pytest.mark.parametrize("mode", MODES)
def test_hidden_pixels_cannot_influence_the_prediction(mode):
    settings = {"mode": mode, "patch": 8}
    colour, depth, _ = hidden(64, 32, **settings)
    (rgb, sparse), (other_rgb, other_sparse) = random_inputs(0), random_inputs(1)
    network = build_network(NetworkSpec(name="guidenet-small", width=0.0625, size=(64, 32)))

    def predict(rgb, sparse):
        return network(*pose(rgb, sparse, **settings)[:3])

    altered = predict(other_rgb.where(colour[..., None], rgb), other_sparse.where(depth, sparse))
    assert altered.equal(predict(rgb, sparse))
    assert not altered.equal(predict(other_rgb, other_sparse))


def test_only_hidden_sparse_points_get_loss():
    rgb, sparse = random_inputs(0)
    prediction = torch.full((2, 1, 32, 64), 5.0, requires_grad=True)
    network = build_network(NetworkSpec(name="guidenet-small", width=0.0625, size=(64, 32)))
    network.summed_loss(prediction, pose(rgb, sparse, patch=8).target).backward()
    assert (prediction.grad[:, 0] != 0).equal(hidden(64, 32, patch=8)[1] & (sparse > 0))


def test_pre_training_never_reads_dense_depth(cache, run, monkeypatch):
    def forbidden(*_):
        raise AssertionError("dense depth was read")

    monkeypatch.setattr(Cache, "read_depth", forbidden)
    toy = fit_toy(cache, run, changes={"finetune.epochs": 0, "augment.flip": True})
    assert toy.trained and toy.validated
    with pytest.raises(AssertionError, match="dense depth was read"):
        fit_toy(cache, run.with_name("control"), changes={"pretrain.epochs": 0})


def test_raw_captures_can_be_pre_trained_on_but_not_fine_tuned(tmp_path, run):
    raw = cache_of(tmp_path / "raw", without_dense(numbered_frames(5))).path
    with pytest.raises(UserError, match=r"needs dense depth.*--finetune-epochs 0"):
        fit_toy(raw, run)
    with pytest.raises(UserError, match=r"needs dense depth.*panotrain predict"):
        fit_toy(raw, run, changes={"pretrain.epochs": 0})
    assert len(flat(fit_toy(raw, run, changes={"finetune.epochs": 0}).trained)) == 10


def test_training_masks_change_each_epoch_and_validation_masks_do_not(cache, run):
    toy = fit_toy(cache, run, changes={"finetune.epochs": 0})
    assert len(set(flat(toy.trained))) == 22
    assert toy.validated[0] == toy.validated[1]


def test_a_mask_that_would_hide_everything_is_refused_before_training(cache, run):
    toy = Toy()
    with pytest.raises(UserError, match="hides 1 of the 1 patches"):
        fit_toy(cache, run, toy, {"mask.patch": 32})
    assert not toy.trained
