"""Whole commands in fresh processes, on rooms at 512×256 with the paper's four patterns. The large
cache has 10,000 samples: 250 rooms, whose shards are linked 40 times under new ids, so its files
are in the operating system's cache. The 4096×2048 sample has the `lidar` pattern. The floors are
opening the cache and reading a sample, one histogram, and OpenCV's encoding of the same picture.
The PLY peer is plyfile, given the same job from the same arrays.
"""

import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from panosynth import Sample, open_cache
from panosynth.cache.documents import Manifest
from panosynth.cache.layout import MANIFEST, shard_folder
from panosynth.cameras import Camera
from panosynth.generate import generate
from panosynth.measures.frame import measure
from panosynth.patterns import Sampled
from panosynth.report.ply import write_ply
from panosynth.report.predictions import Prediction, Scored, write_predictions_page
from panosynth.rooms import render, rooms_source

from .harness import Row, seconds
from .ply_peer import write_cloud

PATTERNS = ("scanning", "grid", "uniform", "gaussian")
ROOMS, COPIES = 250, 40
SHARD_SIZE = 50
LARGE_COMMANDS = {
    "inspect": None,
    "inspect --html": "page.html",
    "inspect --png": "sheet.png",
}
"""Each with the file that it writes."""
TINY_COMMANDS = LARGE_COMMANDS | {"export -o FILE.ply": "room.ply", "export -o FOLDER": "room"}
READ_SAMPLE = "import sys, panosynth; sample = panosynth.open_cache(sys.argv[1])[0]"
PLY_SCRIPT = """
from benchmarks.ply_peer import write_cloud
write_cloud(f"{sys.argv[2]}/peer.ply", sample.rgb, sample.depth, sample.camera)
"""
IMAGES_SCRIPT = """
import cv2
cv2.imwrite(f"{sys.argv[2]}/rgb.png", sample.rgb[..., ::-1])
for name in ("depth", "sparse"):
    cv2.imwrite(f"{sys.argv[2]}/{name}.png", (getattr(sample, name) * 1000).astype("uint16"))
"""


def run(scratch: Path) -> Iterator[Row]:
    tiny, large = scratch / "tiny", scratch / "large"
    generate(rooms_source(3), tiny, PATTERNS)
    generate(rooms_source(ROOMS), large, PATTERNS, shard_size=SHARD_SIZE)
    multiply(large, COPIES)
    yield from on_many(scratch, large)
    shutil.rmtree(large)
    yield from on_few(scratch, tiny, "3 samples", TINY_COMMANDS)
    generate(rooms_source(1, (4096, 2048)), large, ["lidar"])
    yield from on_few(scratch, large, "one 4096×2048 sample", LARGE_COMMANDS)
    yield from exporting(scratch, large)
    yield from functions(scratch, open_cache(tiny)[0])


def multiply(path: Path, copies: int) -> None:
    manifest = Manifest.read(path / MANIFEST)
    count = len(manifest.shards)
    for number in range(count, count * copies):
        original = shard_folder(path, number % count)
        shutil.copytree(original, shard_folder(path, number), copy_function=os.link)
    samples = {name: column * copies for name, column in manifest.samples.items()}
    samples["id"] = [f"sample-{index}" for index in range(len(samples["id"]))]
    multiplied = replace(manifest, shards=manifest.shards * copies, samples=samples)
    (path / MANIFEST).write_text(multiplied.text())


def python(code: str, *arguments: object) -> Callable[[], object]:
    words = [sys.executable, "-c", code, *map(str, arguments)]
    return partial(subprocess.run, words, check=True, capture_output=True)


panosynth = partial(python, "from panosynth_cli.synth import main; main()")


def on_many(scratch: Path, large: Path) -> Iterator[Row]:
    page = scratch / "page.html"
    (text,) = seconds(panosynth("inspect", large), repeats=3)
    yield Row("`panosynth inspect`, 10,000 samples", text, "the limit", 2, within=1)
    (html,) = seconds(panosynth("inspect", large, "--html", page), repeats=1, warm=False)
    yield Row("`panosynth inspect --html`, 10,000 samples", html, "the limit", 15, within=1)
    yield Row("the size of that page", page.stat().st_size / 1e6, "the limit", 25, "MB", within=1)


def on_few(scratch: Path, cache: Path, size: str, commands: dict[str, str | None]) -> Iterator[Row]:
    calls = [
        panosynth(*command.split()[:2], *([scratch / file] if file else []), cache)
        for command, file in commands.items()
    ]
    opening = python(READ_SAMPLE, cache)
    floor, *times = seconds(opening, *calls, repeats=3)
    for command, taken in zip(commands, times, strict=True):
        yield Row(f"`panosynth {command}`, {size}", taken, "opening the cache", floor, within=2)


def exporting(scratch: Path, cache: Path) -> Iterator[Row]:
    for output, library, script in (
        ("FILE.ply", "plyfile", PLY_SCRIPT),
        ("FOLDER", "OpenCV", IMAGES_SCRIPT),
    ):
        ours, peer = seconds(
            panosynth("export", cache, "-o", scratch / output),
            python(f"{READ_SAMPLE}\n{script}", cache, scratch),
            repeats=2,
        )
        what = f"`panosynth export -o {output}`, one 4096×2048 sample"
        yield Row(what, ours, f"our reader, then {library}", peer, within=2)


def functions(scratch: Path, sample: Sample) -> Iterator[Row]:
    for width in (512, 2048):
        frame = render(0, Camera.equirectangular(width, width // 2))
        size, arrays = f"{width}×{width // 2}", (frame.rgb, frame.depth, frame.camera)
        ours, floor = seconds(
            partial(measure, frame, {"all": Sampled(frame.depth, None)}),
            partial(np.histogram, frame.depth, 384),
            repeats=21,
        )
        yield Row(
            f"every measure of a sample, {size}", ours, "one `numpy.histogram`", floor, within=2
        )
        ours, peer = seconds(
            partial(write_ply, scratch / "ours.ply", *arrays),
            partial(with_plyfile, scratch / "peer.ply", *arrays),
        )
        yield Row(f"`write_ply`, {size}", ours, "plyfile", peer, faster_by=2)

    picture = cv2.imdecode(np.frombuffer(sample._repr_png_(), np.uint8), cv2.IMREAD_COLOR)
    ours, floor = seconds(sample._repr_png_, partial(cv2.imencode, ".png", picture))
    yield Row("a `Sample` in a notebook", ours, "encoding its PNG", floor, within=2)

    shown = Prediction(sample.camera, sample.rgb, sample.sparse, sample.depth, sample.depth * 1.01)
    write = partial(
        write_predictions_page,
        scratch / "predictions.html",
        title="model",
        facts={},
        scores={"model": {"rmse_mm": 20}},
        results=[Scored(str(index), "", "test", {"rmse_mm": index}) for index in range(10_000)],
        load=lambda _: shown,
    )
    (ours,) = seconds(write, repeats=1, warm=False)
    yield Row("the page of 10,000 predictions", ours, "the limit", 15, within=1)


def with_plyfile(path: Path, rgb: np.ndarray, depth: np.ndarray, camera: Camera) -> None:
    with path.open("wb") as file:
        write_cloud(file, rgb, depth, camera)
        file.flush()
        os.fsync(file.fileno())
