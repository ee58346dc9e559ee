"""py360convert's nearest-mode projections, as lookup tables."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..errors import UserError


class Projection(NamedTuple):
    """Flat indices. The cube is in the `horizon` layout: front, right, back, left, up, down."""

    source: np.ndarray
    """For each cube pixel, the panorama pixel that e2c reads."""
    starts: np.ndarray
    targets: np.ndarray
    """`targets[starts[c]:starts[c + 1]]` are the panorama pixels that cube pixel c stands for."""


@lru_cache(maxsize=4)
def projection(width: int, height: int, face: int, footprint: str) -> Projection:
    import py360convert  # It imports SciPy, which only a new size has to pay for.

    if width % 8:
        raise UserError(
            f"The cube patterns need a panorama whose width is a multiple of 8, not {width}. "
            "Resize it, for example to 512×256."
        )
    cube_pixels = 6 * face * face
    # float64 is the one type that OpenCV remaps and that holds every index exactly.
    panorama_indices = np.arange(width * height, dtype=np.float64).reshape(height, width)
    source = py360convert.e2c(panorama_indices, face, "nearest", "horizon")
    source = source.astype(np.uint32).ravel()
    if footprint == "point":
        return Projection(source, np.arange(cube_pixels + 1, dtype=np.uint32), source)

    cube_indices = np.arange(cube_pixels, dtype=np.float64).reshape(face, 6 * face)
    owners = py360convert.c2e(cube_indices, height, width, "nearest", "horizon")
    owners = owners.astype(np.uint32).ravel()
    starts = np.zeros(cube_pixels + 1, np.uint32)
    np.cumsum(np.bincount(owners, minlength=cube_pixels), out=starts[1:])
    return Projection(source, starts, np.argsort(owners, kind="stable").astype(np.uint32))


def select(tables: Projection, pixels: np.ndarray) -> Projection:
    """The tables of the cube pixels `pixels` alone, packed so that they are read in order."""
    first = tables.starts[pixels].astype(np.int64)
    counts = tables.starts[pixels + 1] - first
    starts = np.concatenate([[0], np.cumsum(counts)])
    entries = np.repeat(first - starts[:-1], counts) + np.arange(starts[-1])
    return Projection(tables.source[pixels], starts.astype(np.uint32), tables.targets[entries])
