"""Baselines, `complete`, `evaluate`, `predict`, `export`, `sweep` and `compare`, on rooms.

The peer is what people write themselves: scipy's `griddata`, wrapped by an eighth of the width,
with metrics in numpy and files through OpenCV. Where a network does the work, the floor is that
work alone; `complete`'s forward pass is timed inside the same call. `export`'s floor is torch's
exporter, unoptimised, once for each size at which panofill runs its U-Net (three at 2048×1024),
and two completions for the check. Commands run in this process, except in the rows that say "from
a shell", whose floor is a script that imports the libraries and parses the files.
"""

import io
import logging
import shutil
import subprocess
import sys
import time
import warnings
from collections.abc import Iterator
from contextlib import redirect_stderr, redirect_stdout
from functools import partial
from itertools import count
from pathlib import Path
from statistics import median

import cv2
import numpy as np
import torch
from scipy.interpolate import griddata
from scipy.ndimage import distance_transform_edt

import panotrain
from panosynth import Camera, open_cache, sparsify
from panosynth.generate import generate
from panosynth.rooms import render, rooms_source
from panosynth_cli.train import main
from panotrain.baselines import linear, nearest
from panotrain.camera_batch import camera_batch
from panotrain.completion import Completer
from panotrain.completion_network import as_batch
from panotrain.devices import place
from panotrain.experiments.sweep_file import SWEEPS
from panotrain.metrics import per_image
from panotrain.networks import NetworkSpec, build_network
from panotrain.weights import save_weights

from .harness import Row, seconds

SAMPLES = 20
CPU = torch.device("cpu")
MAIN = "from panosynth_cli.train import main; main()"
PARSE = """
import json, pathlib, sys, click, pydantic, yaml
class Settings(pydantic.BaseModel): name: str
for path in pathlib.Path(sys.argv[1]).glob(sys.argv[2]):
    (json.loads if path.suffix == ".json" else yaml.safe_load)(path.read_text())
"""


def _command(*arguments: object) -> None:
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
        main(list(map(str, arguments)), standalone_mode=False)


def _evaluate(model: str, cache: Path) -> None:
    _command("evaluate", model, cache, "--split", "all", "--device", "cpu")


def _from_shell(code: str, *arguments: object) -> None:
    command = [sys.executable, "-c", code, *map(str, arguments)]
    subprocess.run(command, check=True, capture_output=True)


def _scipy_nearest(sparse: np.ndarray) -> np.ndarray:
    margin = sparse.shape[1] // 8
    wide = np.pad(sparse, ((0, 0), (margin, margin)), "wrap")
    found = distance_transform_edt(wide == 0, return_distances=False, return_indices=True)
    return wide[tuple(found[:, :, margin:-margin])]


def _scipy_linear(sparse: np.ndarray) -> np.ndarray:
    """Pixels outside the triangles keep NaN, which spares the peer our second pass."""
    margin = sparse.shape[1] // 8
    wide = np.pad(sparse, ((0, 0), (margin, margin)), "wrap")
    dense, missing = sparse.copy(), sparse == 0
    dense[missing] = griddata(np.argwhere(wide) - (0, margin), wide[wide > 0], np.argwhere(missing))
    return dense


def _numpy_metrics(dense: np.ndarray, truth: np.ndarray) -> list[float]:
    dense, truth = dense[truth > 0], truth[truth > 0]
    error, inverse = np.abs(dense - truth), np.abs(1 / dense - 1 / truth)
    ratio = np.maximum(dense / truth, truth / dense)
    squared = (error, inverse, np.log(ratio), np.log10(ratio))
    plain = (error / truth, error, inverse, *(ratio < 1.25**power for power in (1, 2, 3)))
    return [np.mean(part) for part in plain] + [np.sqrt(np.mean(part**2)) for part in squared]


def _room(height: int, pattern: str = "scanning") -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    frame = render(0, Camera.equirectangular(2 * height, height))
    return frame.rgb, sparsify(frame.depth, pattern, 0), frame.depth


def _baselines() -> Iterator[Row]:
    cases = [(32, "scanning"), (256, "scanning"), (256, "uniform"), (256, "holes")]
    for height, pattern in [*cases, (1024, "scanning")]:
        sparse = _room(height, pattern)[1]
        slow = height > 256 or pattern == "holes"
        (ours,) = seconds(partial(linear, sparse, True))
        (theirs,) = seconds(partial(_scipy_linear, sparse), repeats=1 if slow else 5, warm=not slow)
        yield Row(
            f"`linear`, {pattern}, {2 * height}×{height}", ours, "griddata", theirs, faster_by=2
        )
    small, huge = _room(256)[1], np.tile(sparse, (4, 4))
    ours, theirs = seconds(partial(nearest, small, True), partial(_scipy_nearest, small))
    yield Row("`nearest`, 512×256", ours, "distance_transform_edt", theirs, faster_by=2)
    ours, theirs = seconds(partial(linear, huge, True), partial(linear, sparse, True), repeats=1)
    yield Row("`linear`, 8192×4096", ours, "16 at 2048×1024", 16 * theirs, within=1.5)


def _complete(model: Completer, rgb: np.ndarray, sparse: np.ndarray, repeats: int) -> Row:
    ticks: list[float] = []

    def tick(*_: object) -> None:
        ticks.append(time.perf_counter())

    with model.network.register_forward_pre_hook(tick), model.network.register_forward_hook(tick):
        (ours,) = seconds(partial(model.complete, rgb, sparse), repeats=repeats, warm=repeats > 1)
    floor = median(np.diff(ticks)[::2][-repeats:])
    what = f"`complete` with panofill, {rgb.shape[1]}×{rgb.shape[0]}"
    return Row(what, ours, "its forward pass", floor, within=1.1)


def _metrics(sparse: np.ndarray, truth: np.ndarray, repeats: int) -> Row:
    dense = nearest(sparse, True)
    ours = partial(per_image, torch.from_numpy(dense)[None], torch.from_numpy(truth)[None])
    ours, theirs = seconds(ours, partial(_numpy_metrics, dense, truth), repeats=repeats)
    what = f"ten metrics, {truth.shape[1]}×{truth.shape[0]}"
    return Row(what, ours, "numpy", theirs, faster_by=2)


def _arrays(model: Completer) -> Iterator[Row]:
    for height, repeats in ((256, 15), (1024, 2)):
        rgb, sparse, truth = _room(height)
        yield _complete(model, rgb, sparse, repeats)
        yield _metrics(sparse, truth, repeats)


def _loading(scratch: Path) -> Iterator[Row]:
    def plainly(spec: NetworkSpec) -> None:
        network = build_network(spec)
        network.load_state_dict(torch.load(scratch / "plain.pt"))
        place(network.eval(), CPU)

    for name, repeats in (("panofill", 21), ("guidenet", 3)):
        network = build_network(NetworkSpec(name=name))
        save_weights(path := scratch / "model.safetensors", network, {})
        torch.save(network.state_dict(), scratch / "plain.pt")
        calls = partial(panotrain.load, path, CPU), partial(plainly, network.spec)
        ours, theirs = seconds(*calls, repeats=repeats)
        against = "building it, and `torch.load`"
        yield Row(f"`panotrain.load`, `{name}`", ours, against, theirs, within=2)


def _write_pair(folder: Path, name: object, rgb: np.ndarray, sparse: np.ndarray) -> list[Path]:
    paths = [folder / f"{name}_rgb.jpg", folder / f"{name}_depth.png"]
    cv2.imwrite(str(paths[0]), rgb[..., ::-1])
    cv2.imwrite(str(paths[1]), (sparse * 1000).astype(np.uint16))
    return paths


def _one_frame(model: Completer, scratch: Path, height: int, repeats: int) -> Iterator[Row]:
    size, path = f"{2 * height}×{height}", scratch / f"frame{height}"
    generate(rooms_source(1, (2 * height, height)), path)
    sample = open_cache(path)[0]
    yield (completion := _complete(model, sample.rgb, sample.sparse, repeats))
    pair = _write_pair(scratch, height, sample.rgb, sample.sparse)
    dense = (sample.depth * 1000).astype(np.uint16)

    def files() -> None:
        for each in pair:
            cv2.imread(str(each), cv2.IMREAD_UNCHANGED)
        cv2.imwrite(str(scratch / "dense.png"), dense)

    loading, evaluated, baseline, predicted, filing = seconds(
        partial(panotrain.load, "panofill", CPU),
        partial(_evaluate, "panofill", path),
        partial(_evaluate, "linear", path),
        partial(_command, "predict", *pair, "-o", scratch / "out", "--device", "cpu"),
        files,
        repeats=repeats,
        warm=repeats > 1,
    )
    floor, against = loading + completion.theirs, "loading, the forward pass, and"
    what = f"`evaluate panofill`, one sample of {size}"
    yield Row(what, evaluated, f"{against} linear", floor + baseline, within=2)
    what = f"`predict` with panofill, one pair of {size}"
    yield Row(what, predicted, f"{against} OpenCV's files", floor + filing, within=2)


def _many_frames(model: Completer, scratch: Path) -> Iterator[Row]:
    generate(rooms_source(SAMPLES), scratch / "cache")
    cache = open_cache(scratch / "cache")
    baseline, network, script, floor = seconds(
        partial(_evaluate, "linear", cache.path),
        partial(_evaluate, "panofill", cache.path),
        lambda: [_numpy_metrics(_scipy_linear(sample.sparse), sample.depth) for sample in cache],
        lambda: [model.complete(sample.rgb, sample.sparse) for sample in cache],
        repeats=1,
        warm=False,
    )
    yield Row(f"`evaluate linear`, {SAMPLES} samples", baseline, "script", script, faster_by=2)
    what = f"`evaluate panofill`, {SAMPLES} samples"
    yield Row(what, network, "its completions, and linear", floor + baseline, within=1.3)
    scoring = partial(panotrain.evaluate, model, cache.path, split="all")
    (ours,) = seconds(scoring, repeats=1, warm=False)
    what = f"`panotrain.evaluate` with panofill, {SAMPLES} samples"
    yield Row(what, ours, "its completions", floor, within=1.3)

    scans = scratch / "scans"
    scans.mkdir()
    pairs = [_write_pair(scans, at, each.rgb, each.sparse) for at, each in enumerate(cache)]

    def convert() -> None:
        for path in scans.glob("*.png"):
            dense = _scipy_linear(cv2.imread(str(path), cv2.IMREAD_UNCHANGED).astype(np.float32))
            cv2.imwrite(str(scratch / path.name), np.nan_to_num(dense).astype(np.uint16))

    predict = partial(_command, "predict", scans, "-o", scratch / "out", "--device", "cpu")
    calls = partial(predict, "--no-preview"), predict, convert
    bare, previewed, script = seconds(*calls, repeats=1, warm=False)
    what = f"`predict` with panofill, {SAMPLES} pairs"
    yield Row(f"{what}, no previews", bare, "griddata script", script, faster_by=2)
    yield Row(what, previewed, "griddata script, no previews", script, faster_by=2)
    ours, floor = seconds(
        partial(_from_shell, MAIN, "predict", *pairs[0], "-o", scratch / "out"),
        partial(_from_shell, "import torch, numba, cv2"),
        repeats=1,
    )
    yield Row("`predict`, from a shell", ours, "importing torch, numba, cv2", floor, within=2)


def _experiments(scratch: Path) -> Iterator[Row]:
    generate(rooms_source(20, (64, 32)), scratch / "rooms")
    settings = ["width=0.06", "pretrain.epochs=2", "finetune.epochs=2", "batch_size=8"]
    settings += ["runtime.tensorboard=false", "runtime.device=cpu"]
    options = [f"--set={setting}" for setting in settings]
    folders = (scratch / f"runs{number}" for number in count())
    sweep = partial(_command, "sweep", "rooms", "--caches", scratch, "--run", 1, *options, "-o")

    def by_hand() -> None:
        _command("fit", scratch / "rooms", "-o", folder := next(folders), *options)
        _command("evaluate", folder, scratch / "rooms", "--device", "cpu")

    ours, theirs = seconds(lambda: sweep(next(folders)), by_hand, repeats=1)
    yield Row("`sweep`, one tiny run", ours, "fit, then evaluate", theirs, within=1.2)
    for number in range(100):
        weights = shutil.ignore_patterns("*.safetensors")
        shutil.copytree(scratch / "runs0/m3pt-seed0", scratch / f"many/{number}", ignore=weights)
    for what, arguments, files in (
        ("`compare`, 100 runs", ("compare", scratch / "many"), (scratch / "many", "*/*.json")),
        ("`sweep --list`, 54 runs", ("sweep", "backbones", "--list"), (SWEEPS.folder, "back*")),
    ):
        calls = partial(_from_shell, MAIN, *arguments), partial(_from_shell, PARSE, *files)
        ours, floor = seconds(*calls, repeats=3)
        yield Row(f"{what}, from a shell", ours, "a script that parses the files", floor, within=2)


def _export(model: Completer, scratch: Path) -> Iterator[Row]:
    def trace(network: torch.nn.Module, *example: object) -> None:
        with torch.no_grad(), warnings.catch_warnings(action="ignore"):
            torch.onnx.export(
                network, example, scratch / "bare.onnx", optimize=False, verbose=False
            )

    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    trace(torch.nn.ReLU().eval(), torch.ones(1))  # The exporter sets itself up at its first call.
    inputs = *as_batch(*_room(32)[:2], CPU), camera_batch([Camera(64, 32)])
    (traced,) = seconds(partial(trace, model.network, *inputs), repeats=1, warm=False)
    for height, sizes in ((32, 1), (1024, 3)):
        size = f"{2 * height}x{height}"
        ours, completion = seconds(
            partial(_command, "export", "panofill", "-o", scratch / "model.onnx", "--size", size),
            partial(model.complete, *_room(height)[:2]),
            repeats=1,
            warm=False,
        )
        what = f"`panotrain export panofill`, {2 * height}×{height}, with its check"
        floor = sizes * traced + 2 * completion
        yield Row(what, ours, "torch's exporter, and two completions", floor, within=2)


def run(scratch: Path) -> Iterator[Row]:
    yield from _baselines()
    yield from _loading(scratch)
    model = panotrain.load("panofill", CPU)
    yield from _arrays(model)
    yield from _one_frame(model, scratch, 32, repeats=9)
    yield from _many_frames(model, scratch)
    yield from _one_frame(model, scratch, 2048, repeats=1)
    yield from _experiments(scratch)
    yield from _export(model, scratch)
