"""Depth as colour, the same in sheets and on pages."""

from collections.abc import Iterable
from math import sqrt
from typing import NamedTuple

import cv2
import numpy as np

from ..cameras import Camera
from ..edges import depth_edges
from ..resize import resize_colour, resize_dense

MISSING = (8, 9, 12)
EDGE = (255, 32, 160)
# Turbo without its ends, which are too dark to tell from missing depth.
_TURBO_LEVELS = np.linspace(28, 238, 256).astype(np.uint8)[:, None]
DEPTH_COLOURS = cv2.applyColorMap(_TURBO_LEVELS, cv2.COLORMAP_TURBO)[:, 0, ::-1]
ERROR_COLOURS = np.stack(
    [
        np.interp(np.arange(256), np.linspace(0, 255, 5), channel)
        for channel in zip(
            (190, 240, 255),
            (40, 130, 245),
            (46, 49, 56),
            (235, 80, 45),
            (255, 235, 150),
            strict=True,
        )
    ],
    axis=1,
).astype(np.uint8)
"""From too near, in blue, through grey to too far, in red."""

MOST_PIXELS = 1024 * 512
"""Larger images are shown shrunk."""
DOT_COVERAGE = 0.25
"""Sparse points are enlarged until they cover about this share of the picture."""


class Scale(NamedTuple):
    """The metres at the two ends of a colour bar."""

    low: float
    high: float


def depth_scale(maps: Iterable[np.ndarray]) -> Scale:
    """One scale for all of `maps`, which a few stray points do not stretch."""
    ends = []
    for depth in maps:
        values = depth[depth > 0]
        if len(values):
            ends.append(np.percentile(values[:: len(values) // 5000 + 1], [0.5, 99]))
    if not ends:
        return Scale(0, 1)
    low, high = float(np.min(ends)), float(np.max(ends))
    return Scale(low, max(high, 1.05 * low))


def dot_size(depth: np.ndarray) -> int:
    """The side in pixels at which a map's points can be seen; 1 for a dense map."""
    wanted = sqrt(DOT_COVERAGE * depth.size / max(int(np.count_nonzero(depth)), 1))
    return max(1, min(round(wanted), depth.shape[1] // 128))


def paint_depth(depth: np.ndarray, scale: Scale) -> np.ndarray:
    """H×W metres to H×W×3 uint8."""
    side = dot_size(depth)
    if side > 1:
        depth = np.where(depth > 0, depth, cv2.dilate(depth, np.ones((side, side), np.uint8)))
    return paint(depth, depth > 0, scale, DEPTH_COLOURS)


def paint(values: np.ndarray, valid: np.ndarray, scale: Scale, colours: np.ndarray) -> np.ndarray:
    position = np.clip((values - scale.low) * (255 / (scale.high - scale.low)), 0, 255)
    index = np.where(valid, position + 0.5, len(colours)).astype(np.intp)
    return np.vstack([colours, MISSING]).astype(np.uint8).take(index, axis=0)


def paint_edges(rgb: np.ndarray, depth: np.ndarray) -> np.ndarray:
    picture = rgb.copy()
    picture[depth_edges(depth)] = EDGE
    return picture


def shown_size(width: int, height: int, most_pixels: int = MOST_PIXELS) -> tuple[int, int]:
    if width * height <= most_pixels:
        return width, height
    shrunk = max(1, round(height * sqrt(most_pixels / (width * height))))
    return max(1, round(width * shrunk / height)), shrunk


def shown_camera(camera: Camera) -> Camera:
    return camera.resized(*shown_size(camera.width, camera.height))


def shrunk(image: np.ndarray, most_pixels: int = MOST_PIXELS) -> np.ndarray:
    """Colour, a mask or depth at the size at which it is shown, without losing sparse points."""
    height, width = image.shape[:2]
    size = shown_size(width, height, most_pixels)
    if size == (width, height):
        return image
    if image.ndim == 3:
        return resize_colour(image, size)
    valid = image > 0
    if image.dtype != bool and np.count_nonzero(valid) > image.size / 2:
        return resize_dense(image, size)
    # To the eye any point of a pixel will do, and `resize_sparse` would have to start numba.
    rows, columns = np.divmod(np.flatnonzero(valid), width)
    moved = np.zeros(size[::-1], image.dtype)
    moved[rows * size[1] // height, columns * size[0] // width] = image[rows, columns]
    return moved
