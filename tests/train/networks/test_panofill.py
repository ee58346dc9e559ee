"""The bundled model. What every network must do is in test_contract.py."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch
from torch.utils.flop_counter import FlopCounterMode

import panotrain
from panosynth import Camera, sparsify
from panosynth.errors import UserError
from panosynth.images import read_colour, read_depth
from panosynth.rooms import render
from panotrain.camera_batch import camera_batch
from panotrain.networks import NetworkSpec, build_network
from panotrain.networks.panofill import tiles
from panotrain.networks.panofill.frames import Frames
from panotrain.training.recipe import load_recipe
from panotrain.weights import read_weights
from tests import commands
from tests.train.networks.specimens import problem

PANORAMA = Camera.equirectangular(512, 256)
SMALL = Camera.equirectangular(256, 128)
PINHOLE = Camera.pinhole(301, 227, 260, 260, 150, 113)
PATTERNS = ["grid", "uniform", "gaussian", "uniform:points=500", "lidar", "holes", "lowres"]
PATTERNS += ["scanning+noise", "holes+lidar+noise"]


@pytest.fixture(scope="module")
def model():
    return panotrain.load("panofill", "cpu")


@pytest.fixture(scope="module")
def rooms():
    return [render(seed, PANORAMA) for seed in range(3)]


def scan(camera, pattern="scanning", seed=0):
    frame = render(seed, camera)
    return frame.rgb, sparsify(frame.depth, pattern, seed, camera=camera), frame.depth


def errors(dense, truth):
    error = (dense - truth)[truth > 0]
    return np.array([np.abs(error).mean(), np.sqrt(np.square(error).mean())])


def share_of_linear(model, scans, camera=None):
    """MAE and RMSE over `linear`'s."""
    ours, linear = (
        sum(errors(each.complete(rgb, sparse, camera), truth) for rgb, sparse, truth in scans)
        for each in (model, panotrain.load("linear"))
    )
    return ours / linear


def test_it_is_small(model):
    with FlopCounterMode(display=False) as counter, torch.no_grad():
        model.network(*problem(PANORAMA, count=1)[:3])
    assert 1e9 < counter.get_total_flops() <= 9e9
    assert read_weights("panofill").path.stat().st_size < 8e6


def test_it_was_trained_on_rooms_alone():
    scenes = read_weights("panofill").provenance["scenes"]
    assert scenes and all(scene.startswith("rooms/") for scene in scenes)


def test_colour_alone_is_refused():
    with pytest.raises(UserError, match="colour alone"):
        build_network(NetworkSpec(name="panofill", colour_only=True))


@pytest.mark.parametrize("pattern", ["scanning", *PATTERNS])
def test_it_beats_linear_on_unseen_rooms(model, rooms, pattern):
    scans = [(room.rgb, sparsify(room.depth, pattern, 0), room.depth) for room in rooms]
    assert share_of_linear(model, scans).max() < (0.85 if pattern == "scanning" else 1)


@pytest.mark.parametrize(
    "pattern", ["uniform:points=500", "lidar:beams=64,fov=40,tilt=-8", "holes"]
)
def test_it_beats_linear_on_pinhole_frames(model, pattern):
    scans = [scan(PINHOLE, pattern, seed) for seed in range(4)]
    assert share_of_linear(model, scans, PINHOLE).max() < 1


def test_colour_places_an_edge_between_the_measurements(model):
    for edge in (122, 126):
        near = np.broadcast_to(np.arange(256) < edge, (128, 256))
        truth, sparse = np.where(near, 2.0, 4.0), np.zeros(near.shape)
        sparse[::2, ::8] = truth[::2, ::8]
        rgb = np.where(near[..., None], [200, 170, 120], [50, 60, 90]).astype(np.uint8)
        dense = model.complete(rgb, sparse)[48:80]
        assert dense[:, 120 : edge - 1].max() < 2.3 and dense[:, edge + 1 : 128].min() > 3.7


@pytest.mark.parametrize("camera", [SMALL, PINHOLE], ids=str)
@pytest.mark.parametrize("scale", [1e-3, 3.7, 1000])
def test_the_unit_of_depth_does_not_matter(model, camera, scale):
    rgb, sparse, _ = scan(camera, "holes+uniform")
    scaled = model.complete(rgb, sparse * np.float32(scale), camera)
    np.testing.assert_allclose(scaled / scale, model.complete(rgb, sparse, camera), rtol=1e-4)


def test_turning_a_panorama_turns_the_answer(model):
    rgb, sparse, _ = scan(SMALL, "holes+uniform:points=800")
    turned = model.complete(np.roll(rgb, 80, 1), np.roll(sparse, 80, 1))
    np.testing.assert_allclose(np.roll(turned, -80, 1), model.complete(rgb, sparse), rtol=1e-3)


@pytest.mark.parametrize("width", [250, 256])
def test_measurements_reach_across_the_seam(model, width):
    sparse = np.zeros((width // 2, width))
    sparse[:, 20], sparse[:, -3] = 4, 2
    dense = model.complete(np.full((*sparse.shape, 3), 128, np.uint8), sparse)
    assert np.median(dense[:, 0]) < 2.8
    assert np.median(np.abs(dense[:, 0] - dense[:, -1])) < 0.2


@pytest.mark.parametrize("seed", range(8))
def test_wild_input_gives_finite_positive_depth(model, seed):
    random = np.random.default_rng(seed)
    width, height = random.integers(1, 120, 2).tolist()
    sparse = 10 ** random.uniform(-4, 4, (1, 1, height, width))
    sparse *= random.random(sparse.shape) < [0, 0.002, 0.1, 1][seed % 4]
    camera = camera_batch([Camera.pinhole(width, height, 30, 30, 0, 0)])
    rgb = torch.tensor(random.integers(0, 2, (1, 3, height, width))).float()
    with torch.no_grad():
        dense = model.network(rgb, torch.tensor(sparse).float(), camera)
    assert dense.shape == sparse.shape and dense.isfinite().all() and (dense > 0).all()


def test_denoising_brings_measurements_nearer_the_truth(model):
    rgb, noisy, truth = scan(PANORAMA, "noise")
    assert (
        errors(model.complete(rgb, noisy, denoise=True), truth)[0] < 0.7 * errors(noisy, truth)[0]
    )


@pytest.mark.parametrize("camera", [PANORAMA, PINHOLE], ids=str)
def test_tiles_agree_with_the_whole_frame(model, camera, monkeypatch):
    rgb, sparse, truth = scan(camera)
    whole = model.complete(rgb, sparse, camera)
    monkeypatch.setattr(tiles, "WHOLE_PIXELS", 0)
    monkeypatch.setattr(tiles, "TILE", 128)
    tiled = model.complete(rgb, sparse, camera)
    assert not np.array_equal(tiled, whole)
    assert errors(tiled, truth) == pytest.approx(errors(whole, truth), rel=0.1)


@pytest.mark.parametrize("camera", [SMALL, PINHOLE], ids=str)
def test_an_export_runs_like_tiles_as_one_batch(model, camera, monkeypatch):
    monkeypatch.setattr(tiles, "WHOLE_PIXELS", 0)
    monkeypatch.setattr(tiles, "TILE", 80)
    inputs, batches = problem(camera)[:3], []
    with torch.no_grad():
        in_turn = model.network(*inputs)
        monkeypatch.setattr(torch.compiler, "is_exporting", lambda: True)
        with model.network.body.register_forward_pre_hook(lambda _, x: batches.append(len(x[0]))):
            together = model.network(*inputs)
    assert max(batches) > len(together)
    torch.testing.assert_close(together, in_turn, rtol=1e-4, atol=0)


def test_a_huge_frame_with_one_point_reaches_the_network_in_seeded_tiles():
    shapes = []

    def complete(frames):
        shapes.append(frames.sparse.shape[-2:])
        return frames.sparse.max().expand_as(frames.sparse)

    sparse = torch.zeros(1, 1, 1500, 3000)
    sparse[..., 701, 2999] = 3
    frames = Frames(sparse.expand(-1, 3, -1, -1), sparse, sparse, wraps=True)
    dense = tiles.complete_any_size(complete, frames, 16)
    assert dense.shape == sparse.shape and (dense == 3).all()
    assert max(height * width for height, width in shapes) < 600_000


def test_its_recipe_trains(tmp_path):
    commands.panosynth("generate", "rooms", "-o", tmp_path / "rooms", "--count=6", "--size=64x32")
    options = ["--recipe=panofill", "--finetune-epochs=2", "--set=scan_faults.crop=32"]
    options += ["--set=augment.crop=[32, 32]", "--set=runtime.tensorboard=false"]
    commands.panotrain("fit", tmp_path / "rooms", "-o", tmp_path / "run", *options)
    trained, bundled = read_weights(tmp_path / "run"), read_weights("panofill")
    assert trained.spec.name == load_recipe("panofill").model
    assert {key: value.shape for key, value in trained.state.items()} == {
        key: value.shape for key, value in bundled.state.items()
    }


def scores_on_real_scans(samples, cache: Path, pattern):
    commands.panosynth("generate", "3d60", samples / "3d60", "-o", cache, "--pattern", pattern)
    return [
        json.loads(commands.panotrain("evaluate", name, cache, "--split=all", "--json").stdout)
        for name in ("panofill", "linear")
    ]


def test_it_meets_its_target_on_real_scans(samples, tmp_path):
    ours, _ = scores_on_real_scans(samples, tmp_path / "cache", "scanning")
    assert ours["samples"] == 6 and ours["mae_mm"] <= 31 and ours["rmse_mm"] <= 138


@pytest.mark.slow
@pytest.mark.parametrize("pattern", PATTERNS)
def test_it_beats_linear_on_real_scans(samples, tmp_path, pattern):
    ours, linear = scores_on_real_scans(samples, tmp_path / "cache", pattern)
    assert ours["mae_mm"] < linear["mae_mm"] and ours["rmse_mm"] < linear["rmse_mm"]


@pytest.mark.slow
def test_it_predicts_withheld_lidar_points_better_than_linear(model, samples):
    rgb = read_colour(samples / "realsee3d/panoImage_real.jpg")
    lidar = read_depth(samples / "realsee3d/depth_image.png", 500)
    withheld = np.random.default_rng(0).random(lidar.shape) < 0.1
    assert share_of_linear(model, [(rgb, lidar * ~withheld, lidar * withheld)]).max() < 1
