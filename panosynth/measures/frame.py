"""The few numbers that a cache stores about each sample, so that `inspect` reads no images.

Names, shapes and meanings are part of the cache format. P is the number of patterns.

| Name | Shape | Holds |
|---|---|---|
| depth_histogram | DEPTH_BINS | valid pixels by depth |
| depth_range | 2 | the nearest and farthest metres, or zeros |
| depth_digest | | equal for equal depth maps |
| valid_by_band | BANDS | valid pixels by band of rows |
| points_by_band | P×BANDS | each pattern's points by band of rows |
| cube_points | P | each pattern's points on the cube, or -1 |
| brightness_histogram | BRIGHTNESS_BINS | of an even sample of pixels |
| thumbnail | 8×16×3 | mean colours |
| edge_match, edge_shift | 2, 3 | see `alignment.Alignment` |

A sample without dense depth is described by its measured depth.
"""

from collections.abc import Mapping

import numpy as np

from ..jit import kernel
from ..patterns import Sampled
from ..source import Frame
from .alignment import align
from .bins import (
    BANDS,
    BRIGHTNESS_BINS,
    DEPTH_BIN_SHIFT,
    DEPTH_BINS,
    FIRST_DEPTH_BIN,
    THUMBNAIL_SHAPE,
)

SAMPLES_ACROSS_CELL = 8


def measure(frame: Frame, sampled: Mapping[str, Sampled]) -> dict[str, np.ndarray]:
    """`sampled` holds every sparse map that is stored, in the order of the cache's patterns."""
    rgb = np.ascontiguousarray(frame.rgb)
    depth = np.ascontiguousarray(frame.measured if frame.depth is None else frame.depth, np.float32)
    histogram, extremes, digest = _depth_measures(depth.view(np.uint32))
    brightness, thumbnail = _colour_measures(rgb)
    alignment = align(rgb, depth, frame.camera.panoramic)
    points = [_count_by_band(sparse.depth) for sparse in sampled.values()]
    on_cube = [-1 if each.cube_points is None else each.cube_points for each in sampled.values()]
    return {
        "depth_histogram": histogram,
        "depth_range": extremes.view(np.float32),
        "depth_digest": np.array(digest, np.uint64),
        "valid_by_band": _count_by_band(depth),
        "points_by_band": np.array(points, np.uint32).reshape(-1, BANDS),
        "cube_points": np.array(on_cube, np.int32),
        "brightness_histogram": brightness,
        "thumbnail": thumbnail,
        "edge_match": np.array(alignment.match, np.float32),
        "edge_shift": np.array(alignment.shift, np.int32),
    }


@kernel
def _count_by_band(depth: np.ndarray) -> np.ndarray:
    counts = np.zeros(BANDS, np.uint32)
    for y in range(len(depth)):
        row, count = depth[y], np.uint32(0)
        for x in range(len(row)):
            count = np.uint32(count + (row[x] > 0))
        counts[y * BANDS // len(depth)] += count
    return counts


@kernel
def _depth_measures(bits: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.uint64]:
    """Works on the floats' bits, which sort as positive floats do."""
    # Neighbours share a bin; separate tallies spare each increment the wait for the last.
    tallies = np.zeros((4, 1 << (32 - DEPTH_BIN_SHIFT)), np.uint32)
    below_nearest, farthest, digest = np.uint32(0xFFFFFFFF), np.uint32(0), np.uint64(0)
    for y in range(len(bits)):
        row, row_digest = bits[y], np.uint32(0)
        for x in range(len(row)):
            below_nearest = min(below_nearest, np.uint32(row[x] - 1))  # a hole wraps to the top
            farthest = max(farthest, row[x])
            mixed = np.uint32(row[x] ^ (row[x] >> 15))
            row_digest = np.uint32(row_digest + mixed * np.uint32(2 * x + 1))
        digest = digest * np.uint64(0x9E3779B97F4A7C15) + np.uint64(row_digest)
        for x in range(len(row)):
            tallies[x & 3, row[x] >> DEPTH_BIN_SHIFT] += 1
    histogram = np.zeros(DEPTH_BINS, np.uint32)
    for found in range(1, (farthest >> DEPTH_BIN_SHIFT) + 1):
        count = tallies[0, found] + tallies[1, found] + tallies[2, found] + tallies[3, found]
        histogram[min(max(found - FIRST_DEPTH_BIN, 0), DEPTH_BINS - 1)] += count
    return histogram, np.array([np.uint32(below_nearest + 1), farthest], np.uint32), digest


@kernel
def _colour_measures(rgb: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    height, width, _ = rgb.shape
    rows = THUMBNAIL_SHAPE[0] * SAMPLES_ACROSS_CELL
    columns = THUMBNAIL_SHAPE[1] * SAMPLES_ACROSS_CELL
    brightness = np.zeros(BRIGHTNESS_BINS, np.uint16)
    sums = np.zeros(THUMBNAIL_SHAPE, np.uint32)
    for row in range(rows):
        y = (2 * row + 1) * height // (2 * rows)
        for column in range(columns):
            x, total = (2 * column + 1) * width // (2 * columns), 0
            for channel in range(3):
                value = rgb[y, x, channel]
                sums[row // SAMPLES_ACROSS_CELL, column // SAMPLES_ACROSS_CELL, channel] += value
                total += value
            brightness[total * BRIGHTNESS_BINS // (3 * 256)] += 1
    return brightness, (sums // SAMPLES_ACROSS_CELL**2).astype(np.uint8)
