"""Procedural rooms: the mean time a sample over fixed seeds, on one core, once compiled.

A sample includes building its scene. There is no peer, so the whole is held to a budget, and to
growing no faster than its pixels. The tracer is timed against the same intersection code run on
every solid for every ray, which is what its culling saves.
"""

import math
from collections.abc import Callable, Iterator
from pathlib import Path

import numba
import numpy as np

from panosynth.cameras import Camera
from panosynth.rooms import render, rooms_source
from panosynth.rooms.building import build_view
from panosynth.rooms.solids import hit
from panosynth.rooms.tracing import trace
from panosynth.rooms.vectors import pixel

from .harness import Row, seconds

SEEDS = 16
BUDGETS = {
    Camera.equirectangular(64, 32): 0.010,
    Camera.equirectangular(512, 256): 0.030,
    Camera.pinhole(304, 228, 260, 260, 151.5, 113.5): 0.030,
}


@numba.njit
def _trace_without_culling(solids: np.ndarray, rays: np.ndarray) -> np.ndarray:
    depth = np.full(rays.shape[:2], math.inf)
    for row, column in np.ndindex(depth.shape):
        ray = pixel(rays, row, column)
        for index in range(len(solids)):
            depth[row, column] = min(depth[row, column], hit(solids[index], ray))
    return depth


def _renders(camera: Camera, count: int) -> Callable[[], object]:
    return lambda: [render(seed, camera) for seed in range(count)]


def run(scratch: Path) -> Iterator[Row]:
    for camera, budget in BUDGETS.items():
        (taken,) = seconds(_renders(camera, SEEDS), repeats=3)
        what = f"render a room, {camera.kind} {camera.width}×{camera.height}"
        yield Row(what, taken / SEEDS, "budget", budget, within=1)

    usual = Camera.equirectangular(512, 256)
    large, small = seconds(_renders(usual.resized(2048, 1024), 2), _renders(usual, 2), repeats=3)
    yield Row("render a room, 2048×1024", large / 2, "16 at 512×256", small * 8, within=1)

    solids, rays = build_view(0, panoramic=True).solids, usual.rays()
    culled, plain = seconds(
        lambda: trace(solids, rays), lambda: _trace_without_culling(solids, rays), repeats=1
    )
    yield Row("trace depth, 512×256", culled, "every solid for every ray", plain, faster_by=20)

    (listing,) = seconds(lambda: rooms_source(10_000), repeats=3)
    yield Row("list 10,000 rooms", listing, "budget", 0.1, within=1)
