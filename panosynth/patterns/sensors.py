"""Patterns that imitate real sensors."""

from functools import lru_cache
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from ..blocks import row_blocks
from ..cameras import Camera, directions
from ..edges import is_jump
from ..jit import kernel
from .step import Step, keep_pixels, valid

LOST_JUMP = np.float32(1.1)
"""The ratio of neighbouring depths from which `holes` sees an edge."""


class Lidar(Step):
    """A spinning LiDAR at the camera. Angles are in degrees."""

    random = False

    beams: int = Field(32, ge=1, le=1024)
    fov: float = Field(90, gt=0, le=180)
    """From the lowest beam to the highest."""
    tilt: float = Field(0, ge=-90, le=90)
    """The elevation of the middle of the beams."""
    step: float = Field(1, ge=0.02, le=180)
    """Between two returns of one beam."""

    @model_validator(mode="after")
    def _within_the_poles(self) -> Self:
        if abs(self.tilt) + self.fov / 2 > 90:
            raise ValueError("beams would pass a pole; lower fov or tilt")
        return self

    def apply(self, depth: np.ndarray, camera: Camera, seed: int) -> np.ndarray:
        return keep_pixels(depth, _returns(self, camera))


@lru_cache(maxsize=16)
def _returns(lidar: Lidar, camera: Camera) -> np.ndarray:
    spacing = lidar.fov / max(lidar.beams - 1, 1)
    elevations = lidar.tilt + spacing * (np.arange(lidar.beams) - (lidar.beams - 1) / 2)
    azimuths = np.arange(-180 + lidar.step / 2, 180, lidar.step)
    beams = [
        camera.pixels(directions(elevation, np.radians(azimuths)))
        for elevation in np.radians(elevations)
    ]
    return np.unique(np.concatenate(beams))


class Holes(Step):
    """What a tripod scanner misses."""

    order = 0

    poles: float = Field(25, ge=0, lt=90)
    """Degrees lost around each pole of a panorama."""
    range: float = Field(10, gt=0)
    """Metres beyond which nothing returns."""
    glossy: float = Field(0.02, ge=0, lt=1)
    """The share of the image lost in patches."""
    edges: float = Field(0.5, ge=0, le=1)
    """The mean share of depth edges lost."""

    def apply(self, depth: np.ndarray, camera: Camera, seed: int) -> np.ndarray:
        random = np.random.default_rng(seed)
        glossy = _patches(random, camera, self.glossy, cells=12)
        ragged = _patches(random, camera, self.edges, cells=32)
        framed = np.zeros((camera.height + 2, camera.width + 2), np.float32)
        np.copyto(framed[1:-1, 1:-1], depth, where=valid(depth))
        if camera.panoramic:
            framed[:, 0], framed[:, -1] = framed[:, -2], framed[:, 1]
            glossy[np.abs(np.degrees(camera.latitudes())) > 90 - self.poles] = True
        kept = np.empty_like(depth)
        _drop_holes(framed, np.float32(self.range), glossy, ragged, kept)
        return kept


@kernel
def _drop_holes(
    framed: np.ndarray, reach: np.float32, lost: np.ndarray, ragged: np.ndarray, kept: np.ndarray
) -> None:
    """Depth has a frame of one pixel. Where it is `ragged`, both sides of each edge are lost."""
    for y in range(kept.shape[0]):
        above, row, below = framed[y], framed[y + 1], framed[y + 2]
        for x in range(kept.shape[1]):
            depth, on_edge = row[x + 1], False
            for neighbour in (row[x], row[x + 2], above[x + 1], below[x + 1]):
                on_edge |= is_jump(depth, neighbour, LOST_JUMP)
            returns = (depth <= reach) & ~(lost[y, x] | (on_edge & ragged[y, x]))
            kept[y, x] = depth if returns else np.float32(0)


def _patches(random: np.random.Generator, camera: Camera, share: float, cells: int) -> np.ndarray:
    """Ragged blobs, about `cells` to the image's height, that cover `share` of it."""
    import cv2

    if share in (0, 1):
        return np.full((camera.height, camera.width), bool(share))
    columns = max(1, round(cells * camera.width / camera.height))
    size, frame = (3 * columns, 3 * cells), (camera.width, camera.height)
    coarse = cv2.resize(random.standard_normal((cells, columns), np.float32), size)
    field = cv2.resize(coarse + 0.3 * random.standard_normal(size[::-1], np.float32), frame)
    stride = max(1, camera.height // (2 * cells))
    sample = field[::stride, ::stride].ravel()
    rank = int(share * len(sample))
    return field < np.partition(sample, rank)[rank]


class Lowres(Step):
    """A coarser sensor: the middle pixel of each square, for super-resolution."""

    random = False

    factor: int = Field(4, ge=2, le=256)

    def apply(self, depth: np.ndarray, camera: Camera, seed: int) -> np.ndarray:
        middles = (slice(self.factor // 2, None, self.factor),) * 2
        sparse = np.zeros(depth.shape, np.float32)
        sparse[middles] = np.where(valid(depth[middles]), depth[middles], 0)
        return sparse


class Noise(Step):
    """Errors with a deviation of `sigma * depth ** power` metres, for denoising."""

    order = 2

    sigma: float = Field(0.01, gt=0, le=1)
    power: float = Field(1, ge=0, le=2)

    def apply(self, depth: np.ndarray, camera: Camera, seed: int) -> np.ndarray:
        random, noisy = np.random.default_rng(seed), np.zeros(depth.shape, np.float32)
        for rows in row_blocks(depth.shape):
            points = valid(depth[rows])
            values = depth[rows][points]
            errors = random.standard_normal(len(values), np.float32)
            errors *= self.sigma * values**self.power
            # A point must not vanish, or turn up behind the sensor.
            noisy[rows][points] = np.maximum(values + errors, values / 10)
        return noisy
