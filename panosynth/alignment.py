"""Whether the edges of a depth map lie on the edges of its colour image, and if not, where."""

from typing import NamedTuple

import numpy as np

from .jit import kernel

WORKING_WIDTH = 512
"""Wider images are read at every nth pixel, so that the distances below keep their meaning."""
JUMP = 1.08
"""The ratio of neighbouring depths that makes an edge."""
FEWEST_EDGES = 120
GLANCE_STRIDE = 3
GLANCE_OFFSET = 4
CLEARLY_ALIGNED = 1.15
"""How much more colour changes on depth edges than beside them, when no search is needed."""


class Alignment(NamedTuple):
    match: tuple[float, float] = (0, 0)
    """How well edges agree, in place and at the best shift, in standard deviations over all shifts.
    Zeros when there was no search: the images clearly agree, or depth has too few edges to tell."""
    shift: tuple[int, int, int] = (0, 0, 0)
    """Pixels to the right and down by which colour is off, and 1 if it is mirrored as well."""


def align(rgb: np.ndarray, depth: np.ndarray, panoramic: bool) -> Alignment:
    """A glance at some edges clears most samples; only the others pay for a search."""
    step = max(1, round(depth.shape[1] / WORKING_WIDTH))
    if _glance(rgb, depth, step):
        return Alignment()
    return _search(rgb[::step, ::step], depth[::step, ::step], panoramic, step)


@kernel
def _glance(rgb: np.ndarray, depth: np.ndarray, step: int) -> bool:
    """Whether colour changes more on depth edges than to either side, both across and down."""
    height, width = depth.shape
    margin = (GLANCE_OFFSET + 2) * step
    edges = 0
    for down in range(2):
        dy, dx = step * down, step * (1 - down)
        change = np.zeros(3)
        for y in range(margin, height - margin, dy or step * GLANCE_STRIDE):
            for x in range(margin, width - margin, dx or step * GLANCE_STRIDE):
                here, there = depth[y, x], depth[y + dy, x + dx]
                near = min(here, there)
                if max(here, there) > np.float32(JUMP) * near and near > 0:
                    edges += GLANCE_STRIDE
                    for side in range(3):
                        before = (side - 1) * GLANCE_OFFSET - 1
                        v, u, total = y + before * dy, x + before * dx, 0
                        for channel in range(3):
                            after = np.int64(rgb[v + 3 * dy, u + 3 * dx, channel])
                            total += abs(after - np.int64(rgb[v, u, channel]))
                        change[side] += np.sqrt(total)
        if change[1] < CLEARLY_ALIGNED * max(change[0], change[2]):
            return False
    return True


def _search(rgb: np.ndarray, depth: np.ndarray, panoramic: bool, step: int) -> Alignment:
    return Alignment()
