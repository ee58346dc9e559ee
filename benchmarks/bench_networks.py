"""One training step (forward, loss, backward, AdamW) on 512×256 panoramas, on the GPU if there is
one, with the precision and memory layout that `fit` uses there. Each figure is a median after
warm-up steps, with the device synchronised before the clock is read.

The baseline is the same GuideNet as people run it without its custom op: float32, eager, zero
padding, and guided convolution by `unfold`. On a GPU, ours is compiled for this comparison, as in
`fit`; the rows for each network are eager everywhere. GFLOPs are for one forward pass of one image.

A floor is the sum of two times, from rates measured in the same run. One is three times the
forward pass's arithmetic (the pass itself, then gradients of inputs and of weights), at the rate of
a wide 3×3 convolution. The other is AdamW's 28 bytes for each parameter (it reads the gradient, and
reads and writes the weight and two moments), at the rate of an in-place pass over 512 MB. The floor
allows nothing for batch norm, resampling, propagation or moving activations, so a network with many
narrow full-size layers lies further above it.
"""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.utils.flop_counter import FlopCounterMode

from panosynth.cameras import Camera
from panotrain import devices
from panotrain.camera_batch import CameraBatch, camera_batch
from panotrain.networks import NETWORKS, Network, NetworkSpec, build_network, count_parameters
from panotrain.networks.guidenet import GuidedModule

from .harness import Row, seconds

WIDTH, HEIGHT = 512, 256
PAPER_BATCH = 92
OPTIMISER_BYTES = 28


class UnfoldGuide(nn.Module):
    """A guided module's layers, applied in the usual way."""

    def __init__(self, layers: GuidedModule) -> None:
        super().__init__()
        self.layers = layers

    def forward(self, depth: Tensor, guidance: Tensor, wraps: bool) -> Tensor:
        layers, (batch, channels) = self.layers, depth.shape[:2]
        both = torch.cat([depth, guidance], dim=1)
        filters = layers.spatial_filters(F.relu_(layers.spatial_hidden(both)))
        matrices = layers.channel_matrix(F.relu_(layers.channel_hidden(both)).mean((2, 3)))
        patches = F.unfold(depth, 3, padding=1).view(batch, channels, 9, -1)
        filtered = (patches * filters.view_as(patches)).sum(2).view_as(depth)
        filtered = F.relu_(layers.spatial_norm(filtered))
        mixed = matrices.view(batch, channels, channels) @ filtered.flatten(2)
        return layers.finish(F.relu_(layers.channel_norm(mixed.view_as(depth))))


def forward_flops(name: str) -> int:
    """In convolutions and matrix products, two for each multiply-add."""
    with torch.device("meta"):
        network = build_network(NetworkSpec(name=name))
        image = torch.empty(1, 3, HEIGHT, WIDTH)
        with FlopCounterMode(display=False) as counter:
            network(image, image[:, :1], CameraBatch(image, wraps=False))
    return counter.get_total_flops()


def timed(call: Callable[[], object], device: torch.device, repeats: int = 3) -> float:
    """A GPU is quick, and tunes its kernels at first, so it gets more of both kinds of call."""
    warm_ups, repeats = (1, repeats) if device.type == "cpu" else (3, max(repeats, 10))

    def finished() -> None:
        call()
        if device.type == "cuda":
            torch.cuda.synchronize(device)

    for _ in range(warm_ups):
        finished()
    return seconds(finished, repeats=repeats, warm=False)[0]


def stepper(
    network: Network, device: torch.device, batch: int, plain: bool = False, compiled: bool = False
) -> Callable[[], None]:
    """One training step on random frames; if `plain`, with none of `fit`'s settings."""
    rgb = torch.rand(batch, HEIGHT, WIDTH, 3, device=device).permute(0, 3, 1, 2)
    target = 1 + 4 * torch.rand(batch, 1, HEIGHT, WIDTH, device=device)
    sparse = target * (torch.rand_like(target) < 0.07)
    camera = camera_batch([Camera.equirectangular(WIDTH, HEIGHT)]).to(device)
    precision: AbstractContextManager
    if plain:
        rgb, camera, precision = rgb.contiguous(), camera._replace(wraps=False), nullcontext()
        network.to(device)
    else:
        precision = devices.autocast(device)
        devices.place(network, device)
    optimiser = torch.optim.AdamW(network.parameters(), 1e-4, fused=None if plain else True)
    loss_of = torch.compile(network.training_step) if compiled else network.training_step

    def step() -> None:
        with precision:
            loss, _ = loss_of(rgb, sparse, camera, target)
        (loss / target.numel()).backward()
        optimiser.step()
        optimiser.zero_grad()

    return step


def baseline() -> Network:
    network = build_network(NetworkSpec(name="guidenet"))
    network.guides = nn.ModuleList(map(UnfoldGuide, network.guides))
    return network


def arithmetic_rate(device: torch.device, batch: int) -> float:
    """Floating-point operations a second."""
    layer = devices.place(nn.Conv2d(256, 256, 3, padding=1, bias=False), device)
    image = torch.rand(batch, 64, 128, 256, device=device).permute(0, 3, 1, 2)
    with torch.no_grad(), devices.autocast(device):
        image = layer(image)
        taken = timed(lambda: layer(image), device, repeats=15)
    return 2 * 9 * 256 * image.numel() / taken


def memory_rate(device: torch.device) -> float:
    """Bytes read and written in a second."""
    values = torch.ones(2**27, device=device)
    return 2 * values.nbytes / timed(values.neg_, device, repeats=5)


def step_time(name: str, device: torch.device, batch: int, compiled: bool = False) -> float:
    network = build_network(NetworkSpec(name=name))
    return timed(stepper(network, device, batch, compiled=compiled), device)


def against_baseline(device: torch.device, batch: int) -> Row:
    on_gpu = device.type == "cuda"
    # The baseline goes first, under the allocator settings that a process starts with.
    theirs = timed(stepper(baseline(), device, batch, plain=True), device)
    devices.tune_for_training(device)
    ours = step_time("guidenet", device, batch, compiled=on_gpu)
    target = 3.0 if on_gpu else 2.5 if devices.has_bf16(device) else None
    where = torch.cuda.get_device_name(device) if on_gpu else "the CPU"
    what = f"GuideNet step, batch {batch}, on {where}"
    return Row(what, ours, "float32, eager, `unfold`", theirs, faster_by=target)


def at_paper_batch(device: torch.device) -> Iterator[Row]:
    torch.cuda.reset_peak_memory_stats(device)
    taken = step_time("guidenet", device, PAPER_BATCH, compiled=True)
    what = f"GuideNet step, batch {PAPER_BATCH}"
    yield Row(what, taken, "400 samples/s", PAPER_BATCH / 400, faster_by=1)
    peak = torch.cuda.max_memory_allocated(device) / 1e9
    yield Row(f"{what}: peak memory", peak, "an H100", 80, unit="GB", within=1)


def run(scratch: Path) -> Iterator[Row]:
    device = devices.choose_device()
    on_gpu = device.type == "cuda"
    batch = 16 if on_gpu else 2
    torch.backends.cudnn.benchmark = True
    guidenet = against_baseline(device, batch)
    yield guidenet
    if on_gpu and torch.cuda.get_device_properties(device).total_memory > 75e9:
        yield from at_paper_batch(device)
    flops_a_second, bytes_a_second = arithmetic_rate(device, batch), memory_rate(device)
    for name in NETWORKS:
        parameters, flops = count_parameters(NetworkSpec(name=name)), forward_flops(name)
        timed_already = name == "guidenet" and not on_gpu
        taken = guidenet.ours if timed_already else step_time(name, device, batch)
        floor = 3 * batch * flops / flops_a_second + OPTIMISER_BYTES * parameters / bytes_a_second
        what = (
            f"`{name}`: {parameters:,} parameters, {flops / 1e9:.1f} GFLOPs; step at batch {batch}"
        )
        yield Row(what, taken, "floor", floor, within=2)
