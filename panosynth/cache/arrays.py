"""The arrays of a shard. docs/cache.md describes the same for readers without this package."""

import re
from collections.abc import Sequence
from math import prod
from typing import NamedTuple

import numpy as np

RGB, DEPTH, FIRST_SPARSE = range(3)
"""Positions in `image_arrays`, and so in each row of a shard's index."""


class ImageArray(NamedTuple):
    """An array with one image a sample. `shape` is one image's, which is one chunk."""

    name: str
    shape: tuple[int, ...]
    dtype: np.dtype
    deflated: bool

    @property
    def chunk_bytes(self) -> int:
        return prod(self.shape) * self.dtype.itemsize


def image_arrays(size: Sequence[int], patterns: Sequence[str]) -> list[ImageArray]:
    """Only sparse maps are deflated: the others would shrink little and read ten times slower."""
    width, height = size
    metres = np.dtype("<f4")
    # Zarr makes a folder of each name, and not every file system allows a colon.
    names = [re.sub(r"[^\w,=+.-]", "_", pattern) for pattern in patterns]
    return [
        ImageArray("rgb", (height, width, 3), np.dtype("u1"), deflated=False),
        ImageArray("depth", (height, width), metres, deflated=False),
        *(ImageArray(f"sparse/{name}", (height, width), metres, deflated=True) for name in names),
    ]


def index_dtype(arrays: int) -> np.dtype:
    """A sample's row of the index: its intrinsics, and each chunk's offset, length and checksum."""
    return np.dtype([("intrinsics", "<f8", 4), ("chunks", "<u8", (arrays, 3))])
