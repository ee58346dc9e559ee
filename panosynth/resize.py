"""Resizing. Colour is averaged; depth is never blended. Sizes are (width, height)."""

from functools import lru_cache

import cv2
import numpy as np

from .jit import kernel


def resize_colour(rgb: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """H×W×3 uint8, by area when shrinking and bilinearly when enlarging."""
    height, width = rgb.shape[:2]
    if (width, height) == size:
        return np.ascontiguousarray(rgb)
    shrinking = size[0] * size[1] < width * height
    return cv2.resize(rgb, size, interpolation=cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR)


def resize_dense(depth: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """H×W of any type: each new pixel takes the value under its centre."""
    height, width = depth.shape
    if (width, height) == size:
        return np.ascontiguousarray(depth)
    if width % size[0] == height % size[1] == 0:
        down, across = height // size[1], width // size[0]
        return depth[down // 2 :: down, across // 2 :: across].copy()
    # OpenCV's INTER_NEAREST_EXACT misses a centre at one pair of sizes in five.
    rows, columns = _under_centres(size[1], height), _under_centres(size[0], width)
    return depth[rows].take(columns, axis=1, mode="wrap")  # The quickest mode; nothing wraps.


def resize_sparse(sparse: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """H×W float32, 0 where missing: each point moves to the new pixel under it.

    Of the points that land on one pixel, the one nearest to its centre stays. Keeping the least
    depth instead would fatten the foreground.
    """
    sparse = np.ascontiguousarray(sparse, np.float32)
    height, width = sparse.shape
    if (width, height) == size:
        return sparse
    moved = np.zeros(size[::-1], np.float32)
    _move_points(sparse, *_landings(height, size[1]), *_landings(width, size[0]), moved)
    return moved


@lru_cache(maxsize=16)
def _under_centres(count: int, other: int) -> np.ndarray:
    """For each of `count` pixels, the one of `other` pixels that lies under its centre."""
    return (2 * np.arange(count) + 1) * other // (2 * count)


def _landings(old: int, new: int) -> tuple[np.ndarray, np.ndarray]:
    """Where each old pixel lands, and its squared distance from that pixel's centre."""
    landed = _under_centres(old, new)
    offset = ((2 * np.arange(old) + 1) * new - (2 * landed + 1) * old) / (2 * old)
    return landed, (offset**2).astype(np.float32)


@kernel
def _move_points(
    sparse: np.ndarray,
    rows: np.ndarray,
    row_offsets: np.ndarray,
    columns: np.ndarray,
    column_offsets: np.ndarray,
    moved: np.ndarray,
) -> None:
    nearest = np.full(moved.shape, np.inf, np.float32)
    for y in range(sparse.shape[0]):
        for x in range(sparse.shape[1]):
            if sparse[y, x] > 0:
                offset = row_offsets[y] + column_offsets[x]
                if offset <= nearest[rows[y], columns[x]]:
                    nearest[rows[y], columns[x]] = offset
                    moved[rows[y], columns[x]] = sparse[y, x]
