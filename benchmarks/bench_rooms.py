"""Procedural rooms: the mean time a sample over fixed seeds, on one core, once compiled.

A sample includes building its scene. There is no peer, so a tiny frame stands beside building the
scene alone, and larger ones must cost no more than their pixels in smaller frames.
The tracer is timed against the same intersection code run on every solid for every ray, which is
what its culling saves.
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
    tiny, built = seconds(
        _renders(Camera.equirectangular(64, 32), SEEDS),
        lambda: [build_view(seed, panoramic=True) for seed in range(SEEDS)],
        repeats=3,
    )
    yield Row("`render`, 64×32", tiny / SEEDS, "building its scene", built / SEEDS, within=2)

    usual = Camera.equirectangular(512, 256)
    pinhole = Camera.pinhole(512, 256, 400, 400, 255.5, 127.5)
    small, taken, flat = seconds(
        *(_renders(camera, SEEDS) for camera in (usual.resized(256, 128), usual, pinhole)),
        repeats=2,
    )
    yield Row("`render`, 512×256", taken / SEEDS, "4 at 256×128", 4 * small / SEEDS, within=1)
    yield Row("`render`, pinhole 512×256", flat / SEEDS, "a panorama", taken / SEEDS, within=2)
    large, small = seconds(_renders(usual.resized(4096, 2048), 1), _renders(usual, 1), repeats=1)
    yield Row("`render`, 4096×2048", large, "64 at 512×256", 64 * small, within=1)

    solids, rays = build_view(0, panoramic=True).solids, usual.rays()
    culled, plain = seconds(
        lambda: trace(solids, rays), lambda: _trace_without_culling(solids, rays), repeats=1
    )
    yield Row("trace depth, 512×256", culled, "every solid for every ray", plain, faster_by=20)

    many, few = seconds(lambda: rooms_source(100_000), lambda: rooms_source(1000), repeats=3)
    yield Row("list 100,000 rooms", many, "100 lists of 1,000", 100 * few, within=2)
