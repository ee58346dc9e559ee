"""What every registered network must do."""

import json
import math
import subprocess
import sys

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from torch import nn

import panotrain
from panosynth.cameras import Camera
from panotrain.camera_batch import camera_batch
from panotrain.networks import NETWORKS
from panotrain.training.objectives import Batch, MaskedCompletion, Problem
from panotrain.training.recipe import Mask
from panotrain.weights import read_weights, save_weights
from tests import commands
from tests.caches import cache_of, random_frames
from tests.train.networks.specimens import (
    PANORAMA,
    PINHOLE,
    WIDTH,
    losses_of_training,
    problem,
    serves,
    settled,
    shaken,
    tiny,
    toy_recipe,
)

each_network = pytest.mark.parametrize("name", NETWORKS)


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    path = tmp_path_factory.mktemp("networks") / "cache"
    return cache_of(path, random_frames(4), splits=["train"] * 3 + ["val"]).path


def assert_finite_step(network, batch, resting=()):
    """Every weight gets a finite gradient, but for those of the `resting` children."""
    loss, prediction = network.training_step(*batch)
    assert prediction.shape == batch.target.shape
    assert prediction.dtype == loss.dtype == torch.float32
    assert loss.shape == () and loss.isfinite() and prediction.isfinite().all()
    network.zero_grad()
    loss.backward()
    for key, parameter in network.named_parameters():
        if key.partition(".")[0] in resting:
            assert parameter.grad is None, key
        else:
            assert parameter.grad is not None and parameter.grad.isfinite().all(), key
    return loss


def logged_losses(run):
    lines = map(json.loads, (run / "metrics.jsonl").read_text().splitlines())
    return [(line["stage"], line["loss"]) for line in lines]


@each_network
@pytest.mark.parametrize("camera", [Camera(70, 35), Camera(16, 8), PINHOLE], ids=str)
def test_one_frame_of_an_awkward_size_trains(name, camera):
    network = tiny(name, camera)
    if not serves(network, camera):
        assert (name, camera) == ("unifuse", PINHOLE)
        return
    assert_finite_step(network, problem(camera, count=1))


@each_network
def test_every_weight_matters(name):
    network = shaken(tiny(name, width=1 / 8))
    assert_finite_step(network, problem())
    idle = [key for key, weight in network.named_parameters() if not weight.grad.any()]
    # A bias just before a batch norm has no effect, so its gradient may be exactly zero.
    assert set(idle) <= {"head.0.conv.bias"}


@each_network
def test_empty_input_and_empty_targets_are_harmless(name):
    network, batch = tiny(name), problem()
    nothing = torch.zeros_like(batch.target)
    assert_finite_step(network, batch._replace(sparse=nothing))
    assert assert_finite_step(network, batch._replace(target=nothing)) == 0
    assert not any(weight.grad.any() for weight in network.parameters())


@each_network
@pytest.mark.parametrize("cap", [85.0, None])
def test_outdoor_depth_under_a_camera_for_each_frame(name, cap):
    cameras = [PINHOLE, Camera.pinhole(76, 57, 50, 50, 30, 20)]
    if not serves(tiny(name, PINHOLE), PINHOLE):
        cameras = [PANORAMA]
    rgb, sparse, _, target = problem(cameras[0])
    batch = Problem(rgb, 17 * sparse, camera_batch(cameras), 17 * target)
    assert_finite_step(tiny(name, cameras[0], max_depth=cap), batch)


@each_network
def test_bf16_stays_close_and_keeps_depth_in_float32(name):
    network, batch = shaken(tiny(name, Camera(128, 64))), problem(Camera(128, 64))
    with torch.autocast("cpu", torch.bfloat16):
        torch.manual_seed(0)
        loss = assert_finite_step(network, batch)
        coarse = network.eval()(*batch[:3])
    torch.manual_seed(0)
    assert loss.item() == pytest.approx(network.train().training_step(*batch)[0].item(), rel=0.05)
    assert coarse.dtype == torch.float32 and coarse.isfinite().all()
    assert (coarse != coarse.bfloat16()).float().mean() > 0.4


@each_network
def test_frames_of_a_batch_do_not_mix(name):
    rgb, sparse, camera, _ = batch = problem()
    network = settled(tiny(name), batch)
    if name != "panofill":
        # The size of a batch picks the kernels, and norms of so few values magnify their rounding.
        network, rgb, sparse = network.double(), rgb.double(), sparse.double()
        camera = camera._replace(rays=camera.rays.double())
    alone = network(rgb[1:], sparse[1:], camera)
    torch.testing.assert_close(network(rgb, sparse, camera)[1:], alone, rtol=1e-3, atol=1e-3)


@each_network
def test_hidden_pixels_have_no_influence(name):
    network, (rgb, sparse, camera, _) = shaken(tiny(name)), problem()
    objective = MaskedCompletion(Mask(mode="shared", patch=8, ratio=0.5))
    patches = torch.from_numpy(objective.truth(sparse[0, 0], None, np.random.default_rng(0)))
    hidden = patches[0].repeat_interleave(8, 0).repeat_interleave(8, 1)

    def predict(changed):
        colour = torch.where(changed, 1 - rgb, rgb).clamp(0, 1).permute(0, 2, 3, 1) * 255
        depth = torch.where(changed, 2 * sparse, sparse)[:, 0]
        rays, masks = camera.rays.permute(0, 2, 3, 1), patches.expand(2, -1, -1, -1)
        torch.manual_seed(0)
        posed = objective.pose(Batch(colour.byte(), depth, rays, masks, wraps=True))
        return network.training_step(*posed)[1]

    original = predict(torch.zeros_like(hidden))
    assert torch.equal(predict(hidden), original)
    assert not torch.equal(predict(~hidden), original)


@pytest.mark.parametrize("name", [name for name in NETWORKS if name != "panofill"])
def test_colour_alone_learns_and_ignores_depth(name):
    network, batch = tiny(name, colour_only=True), problem()
    losses = losses_of_training(network, batch, steps=5)
    assert losses[-1] < losses[0]
    rgb, sparse, camera, _ = batch
    prediction = network.eval()(rgb, sparse, camera)
    assert torch.equal(network(rgb, 2 * sparse.flip(3), camera), prediction)
    assert not torch.equal(network(rgb.flip(3), sparse, camera), prediction)


@each_network
def test_loss_falls(name):
    losses = losses_of_training(tiny(name), problem(), steps=20)
    assert losses[-1] < 0.8 * losses[0]


@each_network
def test_saved_weights_rebuild_the_network(name, tmp_path):
    network, batch = shaken(tiny(name)), problem()
    network(*batch[:3])
    save_weights(tmp_path / "model.safetensors", network, {})
    loaded = (
        read_weights(tmp_path / "model.safetensors").network().to(memory_format=torch.channels_last)
    )
    torch.testing.assert_close(loaded.eval()(*batch[:3]), network.eval()(*batch[:3]))


@each_network
def test_every_phase_reaches_exactly_the_parts_that_it_trains(name):
    network, batch = tiny(name), problem()
    for epoch in range(3):
        factors = network.train().begin_epoch(epoch, 3)
        assert set(factors) <= dict(network.named_children()).keys()
        assert_finite_step(network, batch, [part for part, factor in factors.items() if not factor])


@each_network
def test_batch_norms_can_be_synchronised(name):
    network, batch = tiny(name).eval(), problem()
    expected = network(*batch[:3])
    converted = nn.SyncBatchNorm.convert_sync_batchnorm(network)
    assert not any(isinstance(layer, nn.BatchNorm2d) for layer in converted.modules())
    assert torch.equal(converted(*batch[:3]), expected)


@each_network
def test_both_stages_train(name, cache, tmp_path):
    overrides = {**toy_recipe(pretrain=1, finetune=1), "model": name, "width": WIDTH}
    final = read_weights(panotrain.fit(cache, tmp_path, overrides=overrides)).network()
    stages, losses = zip(*logged_losses(tmp_path), strict=True)
    assert stages == ("pretrain", "finetune") and all(0 < loss < math.inf for loss in losses)
    pretrained = read_weights(tmp_path / "pretrained.safetensors").network()
    assert pretrained.spec == final.spec
    assert not all(map(torch.equal, pretrained.parameters(), final.parameters()))


@pytest.mark.slow
def test_two_ranks_stay_in_step(cache, tmp_path, request):
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--nproc-per-node=2"]
    script = ["-m", "tests.train.networks.on_two_ranks", cache, tmp_path]
    subprocess.run([*torchrun, *script], cwd=request.config.rootpath, check=True, timeout=900)
    for name in NETWORKS:
        first, second = (load_file(tmp_path / f"{name}-{rank}.safetensors") for rank in (0, 1))
        assert first and all(torch.equal(first[key], second[key]) for key in first), name
        assert len(logged_losses(tmp_path / name)) == 4


@pytest.mark.slow
@each_network
def test_compiles_as_one_graph_that_agrees_with_eager(name):
    """One graph also means that no value is read back from the device."""
    camera = Camera(140, 70)
    batch = problem(camera, count=1)
    network = settled(tiny(name, camera), batch)
    torch.compiler.reset()
    compiled = torch.compile(network.training_step, fullgraph=True, backend="eager")
    torch.testing.assert_close(
        compiled(*batch), network.training_step(*batch), rtol=1e-3, atol=1e-3
    )


@pytest.mark.slow
@pytest.mark.parametrize("name", ["unifuse", "penet", "tpvd"])
def test_resampling_and_propagation_export_to_onnx(name, tmp_path, monkeypatch):
    """The command keeps the file only if onnxruntime agrees with torch."""
    pytest.importorskip("onnxscript")
    # The same operations in a smaller graph, which exports much sooner.
    monkeypatch.setattr("panotrain.networks.penet.STEPS", 1)
    monkeypatch.setattr("panotrain.networks.penet.KERNELS", (3,))
    monkeypatch.setattr("panotrain.networks.enet.WIDTHS", (32, 64, 128))
    monkeypatch.setattr("panotrain.networks.tpvd_layers.STEPS", 1)
    monkeypatch.setattr("panotrain.networks.tpvd.FRONT_WIDTHS", (32, 64))
    camera = Camera(64, 32)
    save_weights(tmp_path / "model.safetensors", settled(tiny(name, camera), problem(camera)), {})
    commands.panotrain("export", tmp_path / "model.safetensors", "-o", tmp_path / "model.onnx")
    assert (tmp_path / "model.onnx").stat().st_size


@pytest.mark.cuda
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@each_network
def test_cuda_agrees_with_the_cpu_and_never_waits(name):
    batch = problem(Camera(128, 64))
    network = settled(tiny(name, Camera(128, 64)), batch)
    expected = network(*batch[:3])
    batch = Problem(*(part.to("cuda") for part in batch))
    found = network.cuda()(*batch[:3]).cpu()
    assert (found - expected).abs().mean() < 0.01 * expected.abs().mean()
    torch.cuda.set_sync_debug_mode("error")
    try:
        with torch.autocast("cuda", torch.bfloat16):
            loss, _ = network.train().training_step(*batch)
        loss.backward()
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert all(weight.grad.isfinite().all() for weight in network.parameters())
