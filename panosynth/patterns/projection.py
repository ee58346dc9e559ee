"""py360convert's nearest-mode projections, as lookup tables of flat indices.

The cube is in the `horizon` layout: front, right, back, left, up and down, side by side.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..errors import UserError


def face_side(height: int, face_size: int | None) -> int:
    """The pixels along a face's side, for a panorama of this height."""
    return face_size or height // 2


class Projection(NamedTuple):
    sources: np.ndarray
    """For each cube pixel, the panorama pixel that e2c reads."""
    owners: np.ndarray | None
    """For each panorama pixel, the cube pixel that c2e reads. None for the `point` footprint."""

    def pairs(self, pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The panorama pixels that cube `pixels` stand for, in order, and the source of each."""
        if self.owners is None:
            targets = np.unique(self.sources[pixels])
            return targets, targets
        chosen = np.zeros(len(self.sources), bool)
        chosen[pixels] = True
        targets = np.flatnonzero(chosen[self.owners]).astype(np.uint32)
        return targets, self.sources[self.owners[targets]]


class Footprints(NamedTuple):
    """c2e inverted. Few footprints differ in shape, so the shapes stay in the processor's cache."""

    entries: np.ndarray
    """For each cube pixel, its source in the low 32 bits and its shape's number in the high."""
    starts: np.ndarray
    offsets: np.ndarray
    """Shape s covers source + `offsets[starts[s]:starts[s + 1]]`, modulo 2³²."""


@lru_cache(maxsize=4)
def projection(width: int, height: int, face: int, footprint: str) -> Projection:
    import py360convert  # It imports SciPy, which only a new size has to pay for.

    if width % 8:
        raise UserError(
            f"The cube patterns need a panorama whose width is a multiple of 8, not {width}. "
            "Resize it, for example to 512×256."
        )
    # float64 is the one type that OpenCV remaps and that holds every index exactly.
    panorama = np.arange(width * height, dtype=np.float64).reshape(height, width)
    sources = py360convert.e2c(panorama, face, "nearest", "horizon").astype(np.uint32).ravel()
    if footprint == "point":
        return Projection(sources, None)
    cube = np.arange(6 * face * face, dtype=np.float64).reshape(face, 6 * face)
    owners = py360convert.c2e(cube, height, width, "nearest", "horizon")
    return Projection(sources, owners.astype(np.uint32).ravel())


@lru_cache(maxsize=4)
def footprints(width: int, height: int, face: int, footprint: str) -> Footprints:
    from .kernels import SHORTEST_FOOTPRINT, hash_footprints

    sources, owners = projection(width, height, face, footprint)
    numbers: np.ndarray
    if owners is None:
        numbers, shapes = np.zeros(len(sources), np.uint64), [np.zeros(1, np.uint32)]
    else:
        hashes = hash_footprints(sources, owners)
        _, examples, numbers = np.unique(hashes, return_index=True, return_inverse=True)
        targets, their_sources = Projection(sources, owners).pairs(examples)
        their_shapes = numbers[owners[targets]]
        offsets = (targets - their_sources)[np.argsort(their_shapes)]
        lengths = np.bincount(their_shapes, minlength=len(examples))
        shapes = np.split(offsets, np.cumsum(lengths)[:-1])
    padded = [
        np.resize(shape, max(len(shape), SHORTEST_FOOTPRINT) if len(shape) else 0)
        for shape in shapes
    ]
    return Footprints(
        sources | (numbers.astype(np.uint64) << np.uint64(32)),
        np.cumsum([0, *map(len, padded)], dtype=np.uint32),
        np.concatenate(padded),
    )
