"""The compiled parts of the paper's patterns."""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from ..jit import kernel

QUANTILE_BITS = 10


@kernel
def run_chain(
    depth: np.ndarray,
    pixels: np.ndarray,
    source: np.ndarray,
    starts: np.ndarray,
    targets: np.ndarray,
    sparse: np.ndarray,
) -> int:
    """e2c, sample, binarise, c2e and multiply, into zeroed `sparse`. Returns the cube's count."""
    cube_points = 0
    for pixel in pixels:
        if 0 < depth[source[pixel]] < np.inf:
            cube_points += 1
            for entry in range(starts[pixel], starts[pixel + 1]):
                target = targets[entry]
                value = depth[target]
                sparse[target] = value if 0 < value < np.inf else 0
    return cube_points


@kernel
def draw_pixels(
    seed: int, points: int, faces: int, width: int, height: int, quantiles: np.ndarray
) -> np.ndarray:
    """`points` distinct flat indices in rising order, shared evenly by faces side by side.

    Each coordinate follows the distribution on [0, 1] whose evenly spaced `quantiles` are given.
    """
    one = np.uint64(1)
    taken = np.zeros((faces * width * height + 63) // 64, np.uint64)
    state = np.uint64(seed)
    for face in range(faces):
        missing = (points + faces - 1 - face) // faces
        while missing:
            state += np.uint64(0x9E3779B97F4A7C15)
            bits = _mix(state)
            row = _coordinate(bits >> np.uint64(32), quantiles, height)
            column = _coordinate(bits & np.uint64(0xFFFFFFFF), quantiles, width)
            pixel = np.uint64((row * faces + face) * width + column)
            word, bit = pixel >> np.uint64(6), one << (pixel & np.uint64(63))
            missing -= (taken[word] & bit) == 0
            taken[word] |= bit

    pixels = np.empty(points, np.uint32)
    found = 0
    for index, bits in enumerate(taken):
        while bits:
            pixels[found] = 64 * index + np.int64(trailing_zeros(bits))
            found += 1
            bits &= bits - one
    return pixels


@kernel
def _mix(state: np.uint64) -> np.uint64:
    """SplitMix64's output function: the same stream in every version of NumPy and numba."""
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return state ^ (state >> np.uint64(31))


@kernel
def _coordinate(bits: np.uint64, quantiles: np.ndarray, length: int) -> int:
    fraction_bits = 32 - QUANTILE_BITS
    below = bits >> np.uint64(fraction_bits)
    fraction = (np.int64(bits) & ((1 << fraction_bits) - 1)) / (1 << fraction_bits)
    low, high = quantiles[below], quantiles[below + np.uint64(1)]
    return int((low + (high - low) * fraction) * length)
