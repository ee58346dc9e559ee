"""`fit` on procedural rooms, on the GPU if there is one. Its time for a sample comes from its own
metrics.jsonl: the median epoch after the first, with reading, masking, the guard against
non-finite steps and the writing of the previous epoch's checkpoint all included. The floor is the
bare step of the same network (forward, loss, backward, fused AdamW) on a batch that is already on
the device. On an H100, the paper's recipe is also run, at its batch of 92.

The loader rows read shuffled batches, and touch every page of each. Without workers, ordinary
collation costs one more copy and is close to the floor.
"""

import json
import subprocess
import sys
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from statistics import median
from typing import Any

import torch
from torch.utils.data import DataLoader

from panosynth.cache import open_cache
from panosynth.generate import generate
from panosynth.rooms import rooms_source
from panotrain import CacheDataset, devices, fit
from panotrain.camera_batch import camera_batch
from panotrain.networks import NetworkSpec, build_network
from panotrain.training.checkpoint import CheckpointWriter, Position
from panotrain.training.recipe import Recipe, load_recipe

from .bench_networks import adamw, timed
from .harness import Row, seconds

EPOCHS = {"pretrain.epochs": 3, "finetune.epochs": 3, "runtime.tensorboard": False}


def rooms(path: Path, samples: int, size: tuple[int, int]) -> Path:
    generate(rooms_source(samples, size), path)
    return path


def epoch_figures(cache: Path, run: Path, recipe: Recipe) -> dict[str, tuple[float, float]]:
    """For each stage, the seconds that a sample takes and the percentage spent waiting for it."""
    fit(cache, run, recipe)
    rows = [json.loads(line) for line in (run / "metrics.jsonl").read_text().splitlines()]
    figures = {}
    for stage, title in (("pretrain", "pre-training"), ("finetune", "fine-tuning")):
        warm = [row for row in rows if row["stage"] == stage][1:]
        rate, wait = (
            median(row[key] for row in warm) for key in ("samples_per_second", "data_wait")
        )
        figures[title] = 1 / rate, 100 * wait
    return figures


def bare_step(path: Path, recipe: Recipe, device: torch.device) -> float:
    """Seconds for each sample."""
    dataset = CacheDataset(path)
    batch = next(iter(DataLoader(dataset, recipe.batch_size)))
    rgb = batch["rgb"].to(device).permute(0, 3, 1, 2) / 255
    sparse, depth = (batch[name].to(device)[:, None] for name in ("sparse", "depth"))
    camera = camera_batch([dataset.cache.camera(0)]).to(device)
    spec = NetworkSpec(name=recipe.model, width=recipe.width, size=dataset.cache.size)
    network = devices.place(build_network(spec), device)
    optimiser = adamw(network.parameters())

    def step() -> None:
        with devices.autocast(device, recipe.runtime.precision):
            loss, _ = network.training_step(rgb, sparse, camera, depth)
        (loss / depth.numel()).backward()
        optimiser.step()
        optimiser.zero_grad()

    return timed(step, device, repeats=11) / recipe.batch_size


def against_bare_step(cache: Path, run: Path, recipe: Recipe) -> Iterator[Row]:
    figures = epoch_figures(cache, run, recipe)
    floor = bare_step(cache, recipe, devices.choose_device())
    width, height = open_cache(cache).size
    what = (
        f"`{recipe.model}` of width {recipe.width:g}, {width}×{height}, batch {recipe.batch_size}"
    )
    for stage, (taken, wait) in figures.items():
        yield Row(f"{what}: a sample of {stage}", taken, "the bare step", floor, within=1.15)
        yield Row(f"{what}: waiting for data in {stage}", wait, "a limit", 3, "%", within=1)


def papers_recipe(scratch: Path) -> Iterator[Row]:
    cache = rooms(scratch / "paper", 4600, (512, 256))
    recipe = load_recipe("m3pt", EPOCHS | {"runtime.compile": True, "runtime.micro_batch": 92})
    torch.cuda.reset_peak_memory_stats()
    what = f"`m3pt` on {torch.cuda.get_device_name()}"
    for stage, (taken, wait) in epoch_figures(cache, scratch / "paper-run", recipe).items():
        yield Row(f"{what}: a sample of {stage}", taken, "400 samples/s", 1 / 400, faster_by=1)
        yield Row(f"{what}: waiting for data in {stage}", wait, "a limit", 3, "%", within=1)
    peak = torch.cuda.max_memory_allocated() / 1e9
    yield Row(f"{what}: memory for 92 in one pass", peak, "an H100", 80, "GB", within=1)


def checkpoint_pause(scratch: Path) -> Row:
    weights = build_network(NetworkSpec(name="guidenet")).to(devices.choose_device()).state_dict()
    state = {part: {k: v.clone() for k, v in weights.items()} for part in ("weights", "m", "v")}
    writer, pauses = CheckpointWriter(scratch / "checkpoint.safetensors"), []
    for _ in range(3):
        pauses += seconds(lambda: writer.start(Position(), state), repeats=1, warm=False)
        writer.finish()
    (plain,) = seconds(lambda: torch.save(state, scratch / "plain.pt"), repeats=3, warm=False)
    what = "pause for a checkpoint of `guidenet`"
    return Row(what, median(pauses), "`torch.save`", plain, faster_by=2)


def from_a_shell(scratch: Path) -> Iterator[Row]:
    cache, numbers = rooms(scratch / "tiny", 10, (64, 32)), count()
    fitting = [Path(sys.executable).with_name("panotrain"), "fit", cache, "--recipe", "demo"]
    fitting += ["--pretrain-epochs", "1", "--finetune-epochs", "1", "-o"]

    def launch(*command: str | Path) -> None:
        subprocess.run(command, check=True, capture_output=True, cwd=scratch)

    new, finished, floor = seconds(
        lambda: launch(*fitting, f"tiny-{next(numbers)}"),
        lambda: launch(*fitting, "tiny-0"),
        lambda: launch(sys.executable, "-c", "import torch; torch.optim.AdamW([torch.ones(1)])"),
        repeats=3,
    )
    against = "importing torch and making an optimiser"
    yield Row("`panotrain fit` from a shell, two steps at 64×32", new, against, floor, within=2)
    yield Row("the same, when the run is finished", finished, against, floor, within=2)


class SampleBySample(CacheDataset):
    """Gets torch's ordinary collation."""

    def __getitem__(self, index: int) -> dict[str, Any]:
        return super().__getitem__(index)


def loaders(cache: Path, samples: int, batch_size: int) -> Iterator[Row]:
    order = torch.randint(len(CacheDataset(cache)), (samples,)).tolist()

    def read(dataset: CacheDataset, workers: int) -> None:
        for batch in DataLoader(dataset, batch_size, sampler=order, num_workers=workers):
            for name in ("rgb", "depth", "sparse"):
                batch[name].view(torch.uint8).numpy().ravel()[::4096].max()

    ours, plain = CacheDataset(cache), SampleBySample(cache)
    width, height = ours.cache.size
    for workers, target in ((0, 0.5), (2, 2)):
        times = seconds(
            lambda n=workers: read(ours, n), lambda n=workers: read(plain, n), repeats=2
        )
        what = f"`CacheDataset`, a {width}×{height} sample, batch {batch_size}, {workers} workers"
        each, plain_each = (taken / samples for taken in times)
        yield Row(what, each, "ordinary collation", plain_each, faster_by=target)


def run(scratch: Path) -> Iterator[Row]:
    small, large = (
        rooms(scratch / "small", 100, (128, 64)),
        rooms(scratch / "large", 20, (512, 256)),
    )
    # First, because `fit` changes how the process allocates memory.
    yield from loaders(large, samples=960, batch_size=16)
    yield from loaders(rooms(scratch / "huge", 1, (4096, 2048)), samples=32, batch_size=2)
    yield from from_a_shell(scratch)
    yield from against_bare_step(small, scratch / "small-run", load_recipe("demo", EPOCHS))
    narrow = load_recipe("m3pt", EPOCHS | {"width": 0.125, "batch_size": 2})
    yield from against_bare_step(large, scratch / "large-run", narrow)
    yield checkpoint_pause(scratch)
    if torch.cuda.is_available() and "H100" in torch.cuda.get_device_name():
        yield from papers_recipe(scratch)
