"""Interpolation that needs no training, continuous across a panorama's seam.

Each baseline takes H×W float32 depth with at least one positive pixel, 0 elsewhere, and returns a
new, dense map. Distances are measured in pixels.
"""

from collections.abc import Callable

import numpy as np

from .delaunay import triangulate
from .raster import fill_from_nearest, hole_borders, paint_triangles

Baseline = Callable[[np.ndarray, bool], np.ndarray]


def nearest(sparse: np.ndarray, wraps: bool) -> np.ndarray:
    """Each pixel takes the value of the closest measurement."""
    dense = sparse.copy()
    fill_from_nearest(sparse, dense, sparse.shape[1] // 2 if wraps else 0)
    return dense


def linear(sparse: np.ndarray, wraps: bool) -> np.ndarray:
    """Linear over the measurements' Delaunay triangles, and `nearest` outside them."""
    height, width = sparse.shape
    rows, columns = np.nonzero(hole_borders(sparse))
    if not len(rows):
        return sparse.copy()
    # Repeat only a margin beyond the seam, and widen it until it holds all that could matter.
    # The outermost rows, where triangles are long and thin, are repeated whole.
    margin = -(-width // 16) if wraps else 0
    rim = 1 + height // 32
    top, bottom = rows[0] + rim, rows[-1] - rim
    outermost = wraps & ((rows < top) | (rows > bottom))
    while True:
        left, right = outermost | (columns >= width - margin), outermost | (columns < margin)
        x = np.concatenate([columns, columns[left] - width, columns[right] + width])
        y = np.concatenate([rows, rows[left], rows[right]])
        dense = sparse.copy()
        reach = paint_triangles(triangulate(x, y), x, y, sparse, dense, top, bottom)
        if reach <= margin or margin in (0, width):
            break
        margin = min(4 * margin, width)
    fill_from_nearest(sparse, dense, width // 2 if wraps else 0)
    return dense


BASELINES: dict[str, Baseline] = {"nearest": nearest, "linear": linear}
