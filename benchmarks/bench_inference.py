"""Baselines, `complete`, `evaluate`, `predict`, `export`, `sweep` and `compare`, on rooms.

The peer is what people write themselves: scipy's `griddata`, wrapped by an eighth of the width,
with metrics in numpy and files through OpenCV. Where a network does the work, the floor is that
work alone. Commands run in this process, except in the rows that say "from a shell".
"""

import io
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import redirect_stderr, redirect_stdout
from functools import partial
from itertools import count
from pathlib import Path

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
from panotrain.completion_network import as_batch
from panotrain.devices import autocast
from panotrain.metrics import per_image

from .harness import Row, seconds

SAMPLES = 20
CPU = torch.device("cpu")


def _command(*arguments: object) -> None:
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
        main(list(map(str, arguments)), standalone_mode=False)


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
            f"linear, {pattern}, {2 * height}×{height}", ours, "griddata", theirs, faster_by=2
        )
    small, huge = _room(256)[1], np.tile(sparse, (4, 4))
    ours, theirs = seconds(partial(nearest, small, True), partial(_scipy_nearest, small))
    yield Row("nearest, 512×256", ours, "distance_transform_edt", theirs, faster_by=2)
    ours, theirs = seconds(partial(linear, huge, True), partial(linear, sparse, True), repeats=1)
    yield Row("linear, 8192×4096", ours, "16 at 2048×1024", 16 * theirs, within=1.5)


def _arrays() -> Iterator[Row]:
    model = panotrain.load("panofill", CPU)
    for height in (32, 1024, 256):
        rgb, sparse, truth = _room(height)
        inputs = *as_batch(rgb, sparse, CPU), camera_batch([Camera(2 * height, height)])

        def forward(inputs: tuple = inputs) -> None:
            with torch.inference_mode(), autocast(CPU):
                model.network(*inputs)

        repeats = 1 if height > 256 else 15
        ours, floor = seconds(partial(model.complete, rgb, sparse), forward, repeats=repeats)
        what = f"complete with panofill, {2 * height}×{height}"
        yield Row(what, ours, "its forward pass", floor, within=1.1)
    dense = model.complete(rgb, sparse)
    pair = torch.from_numpy(dense)[None], torch.from_numpy(truth)[None]
    ours, theirs = seconds(partial(per_image, *pair), partial(_numpy_metrics, dense, truth))
    yield Row("ten metrics, 512×256", ours, "numpy", theirs)


def _evaluate_and_predict(scratch: Path) -> Iterator[Row]:
    generate(rooms_source(SAMPLES), scratch / "cache")
    cache, model = open_cache(scratch / "cache"), panotrain.load("panofill", CPU)
    evaluate = partial(_command, "evaluate", "--split", "all", "--device", "cpu")
    baseline, network, script, floor = seconds(
        partial(evaluate, "linear", cache.path),
        partial(evaluate, "panofill", cache.path),
        lambda: [_numpy_metrics(_scipy_linear(sample.sparse), sample.depth) for sample in cache],
        lambda: [model.complete(sample.rgb, sample.sparse) for sample in cache],
        repeats=1,
    )
    yield Row(f"evaluate linear, {SAMPLES} samples", baseline, "script", script, faster_by=2)
    what = f"evaluate panofill, {SAMPLES} samples"
    yield Row(what, network, "its completions, and linear", floor + baseline, within=1.3)

    scans = scratch / "scans"
    scans.mkdir()
    for number, sample in enumerate(cache):
        cv2.imwrite(str(scans / f"{number}_rgb.jpg"), sample.rgb[..., ::-1])
        cv2.imwrite(str(scans / f"{number}_depth.png"), (sample.sparse * 1000).astype(np.uint16))

    def convert() -> None:
        for path in scans.glob("*.png"):
            dense = _scipy_linear(cv2.imread(str(path), cv2.IMREAD_UNCHANGED).astype(np.float32))
            cv2.imwrite(str(scratch / path.name), np.nan_to_num(dense).astype(np.uint16))

    predict = partial(_command, "predict", scans, "-o", scratch / "out", "--device", "cpu")
    bare, previewed, script = seconds(partial(predict, "--no-preview"), predict, convert, repeats=1)
    what = f"predict with panofill, {SAMPLES} pairs"
    yield Row(f"{what}, no previews", bare, "griddata script", script, faster_by=2)
    yield Row(what, previewed, "griddata script, no previews", script)
    pair = scans / "0_rgb.jpg", scans / "0_depth.png", "-o", scratch / "out"
    ours, floor = seconds(
        partial(_from_shell, "from panosynth_cli.train import main; main()", "predict", *pair),
        partial(_from_shell, "import torch, numba, cv2"),
        repeats=1,
    )
    yield Row("predict one pair from a shell", ours, "importing torch, numba, cv2", floor, within=2)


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
    yield Row("sweep, one tiny run", ours, "fit, then evaluate", theirs, within=1.2)
    for number in range(100):
        weights = shutil.ignore_patterns("*.safetensors")
        shutil.copytree(scratch / "runs0/m3pt-seed0", scratch / f"many/{number}", ignore=weights)
    table, listing = seconds(
        partial(_command, "compare", scratch / "many"),
        partial(_command, "sweep", "backbones", "--list"),
    )
    yield Row("compare 100 runs", table, "budget", 0.5, within=1)
    yield Row("list a sweep of 54 runs", listing, "budget", 0.1, within=1)


def _export(scratch: Path) -> Iterator[Row]:
    export = partial(_command, "export", "panofill", "-o", scratch / "model.onnx")
    (taken,) = seconds(export, repeats=1, warm=False)
    yield Row("export panofill, 512×256, with its check", taken, "budget", 60, within=1)


def run(scratch: Path) -> Iterator[Row]:
    yield from _baselines()
    yield from _arrays()
    yield from _evaluate_and_predict(scratch)
    yield from _experiments(scratch)
    yield from _export(scratch)
