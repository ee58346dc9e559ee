"""One training step (forward, loss, backward, AdamW) on 512×256 and 256×128 panoramas, on the GPU
if there is one, with the precision and memory layout that `fit` uses there. Each figure is a median
after two warm-up steps, in which the heap grows to its working size, and with the device
synchronised before the clock is read.

The baseline is the same GuideNet as people run it without its custom op: float32, eager, zero
padding, and guided convolution by `unfold`. On the CPU, only its second step is timed. On a GPU,
ours is compiled for this comparison, as in `fit`; the rows for each network are eager everywhere.
GFLOPs are for one forward pass of one image.

A floor is the sum of two times, from rates measured in the same run. One is three times the
forward pass's arithmetic (the pass itself, then gradients of inputs and of weights), at the rate of
a wide 3×3 convolution. The other is AdamW's 28 bytes for each parameter (it reads the gradient, and
reads and writes the weight and two moments), at the rate of an in-place pass over 512 MB. The floor
allows nothing for batch norm, resampling, propagation or moving activations, so a network with many
narrow full-size layers lies further above it. Nor does it allow for casting the weights to bf16 and
their gradients back, which counts at the small size.
"""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from itertools import product
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.utils.flop_counter import FlopCounterMode

from panosynth.cameras import Camera
from panotrain import devices
from panotrain.camera_batch import CameraBatch, camera_batch
from panotrain.networks import NETWORKS, Network, NetworkSpec, build_network
from panotrain.networks.guidenet import GuidedModule
from panotrain.training.optimiser import FusedAdam

from .harness import Row, seconds

PAPER_SIZE, TINY_SIZE = Camera(512, 256), Camera(256, 128)
PAPER_BATCH = 92
OPTIMISER_BYTES = 28

adamw = partial(FusedAdam, weight_decay=0.01, decoupled_weight_decay=True)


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


def build(name: str, size: Camera = PAPER_SIZE) -> Network:
    return build_network(NetworkSpec(name=name, size=(size.width, size.height)))


def forward_flops(name: str, size: Camera = PAPER_SIZE) -> int:
    """In convolutions and matrix products, two for each multiply-add."""
    with torch.device("meta"):
        network = build(name, size)
        image = torch.empty(1, 3, size.height, size.width)
        with FlopCounterMode(display=False) as counter:
            network(image, image[:, :1], CameraBatch(image, wraps=False))
    return counter.get_total_flops()


def timed(
    call: Callable[[], object], device: torch.device, repeats: int = 3, warm_ups: int = 2
) -> float:
    """A GPU is quick, and tunes its kernels at first, so it gets more of both kinds of call."""
    if device.type == "cuda":
        warm_ups, repeats = 3, max(repeats, 10)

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
    width, height = network.spec.size
    rgb = torch.rand(batch, height, width, 3, device=device).permute(0, 3, 1, 2)
    target = 1 + 4 * torch.rand(batch, 1, height, width, device=device)
    sparse = target * (torch.rand_like(target) < 0.07)
    camera = camera_batch([Camera.equirectangular(width, height)]).to(device)
    precision: AbstractContextManager
    if plain:
        rgb, camera, precision = rgb.contiguous(), camera._replace(wraps=False), nullcontext()
        network.to(device)
    else:
        precision = devices.autocast(device)
        devices.place(network, device)
    optimiser = (torch.optim.AdamW if plain else adamw)(network.parameters(), lr=1e-4)
    loss_of = torch.compile(network.training_step) if compiled else network.training_step

    def step() -> None:
        with precision:
            loss, _ = loss_of(rgb, sparse, camera, target)
        (loss / target.numel()).backward()
        optimiser.step()
        optimiser.zero_grad()

    return step


def baseline() -> Network:
    network = build("guidenet")
    network.guides = nn.ModuleList(map(UnfoldGuide, network.guides))
    return network


def arithmetic_rate(device: torch.device, batch: int) -> float:
    """Floating-point operations a second."""
    layer = devices.place(nn.Conv2d(256, 256, 3, padding=1, bias=False), device)
    image = torch.rand(batch, 64, 128, 256, device=device).permute(0, 3, 1, 2)
    with torch.no_grad(), devices.autocast(device):
        image = layer(image)
        taken = timed(lambda: layer(image), device, repeats=7)
    return 2 * 9 * 256 * image.numel() / taken


def memory_rate(device: torch.device) -> float:
    """Bytes read and written in a second."""
    values = torch.ones(2**27, device=device)
    return 2 * values.nbytes / timed(values.neg_, device, repeats=5)


def step_time(name: str, device: torch.device, batch: int, compiled: bool = False) -> float:
    return timed(stepper(build(name), device, batch, compiled=compiled), device)


def against_baseline(device: torch.device, batch: int) -> Row:
    on_gpu = device.type == "cuda"
    # The baseline goes first, under the allocator settings that a process starts with.
    theirs = timed(stepper(baseline(), device, batch, plain=True), device, repeats=1, warm_ups=1)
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
    bytes_a_second = memory_rate(device)
    for size, name in product((PAPER_SIZE, TINY_SIZE), NETWORKS):
        network, flops = build(name, size), forward_flops(name, size)
        parameters = sum(weight.numel() for weight in network.parameters())
        timed_already = (name, size) == ("guidenet", PAPER_SIZE) and not on_gpu
        taken = guidenet.ours if timed_already else timed(stepper(network, device, batch), device)
        # Measured again for each row, because a shared machine's speed drifts.
        arithmetic = 3 * batch * flops / arithmetic_rate(device, batch)
        floor = arithmetic + OPTIMISER_BYTES * parameters / bytes_a_second
        what = (
            f"`{name}` at {size.width}×{size.height}: {parameters:,} parameters, "
            f"{flops / 1e9:.1f} GFLOPs; step at batch {batch}"
        )
        yield Row(what, taken, "floor", floor, within=2)
