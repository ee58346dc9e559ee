"""The chain D = c2e(e2c(GT) at the pattern > 0) · GT, and the random draws, compiled.

Indices are unsigned, which spares numba a test for negative ones at every access.
"""

from statistics import NormalDist

import numpy as np
from numpy import uint32, uint64

from ..jit import kernel
from .prefetch import prefetch

SHORTEST_FOOTPRINT = 4
"""Footprints that are not empty repeat their offsets up to this length, to spare branches."""
SIGMA = 1 / 4
"""The spread of centred pixels, in faces."""
QUANTILE_BITS = 10
_HALF = uint64(32)
_GOLDEN = uint64(0x9E3779B97F4A7C15)


def _quantiles() -> np.ndarray:
    """Evenly spaced, of a normal on [0, 2³²]: each in the low half, below the gap to the next."""
    normal = NormalDist(0.5, SIGMA)
    levels = np.linspace(normal.cdf(0), normal.cdf(1), 2**QUANTILE_BITS + 1)
    positions = np.array([normal.inv_cdf(level) for level in levels])
    quantiles = np.round(positions * 2**32).astype(uint64)
    return quantiles[:-1] | (np.diff(quantiles) << _HALF)


# As an argument it might overlap the output, which would keep LLVM from vectorising the draws.
_QUANTILES = _quantiles()


@kernel
def _is_depth(bits: uint32) -> np.bool_:
    """Whether a float32 is positive and finite, in one comparison."""
    return uint32(bits - uint32(1)) < uint32(0x7F7FFFFF)


@kernel
def fixed_chain(
    depth: np.ndarray, targets: np.ndarray, sources: np.ndarray, sparse: np.ndarray
) -> None:
    """The chain for a fixed pattern, from its `Projection.pairs`, into zeroed `sparse`."""
    bits = depth.ravel().view(uint32)
    kept = sparse.ravel().view(uint32)
    for index, target in enumerate(targets):
        ahead = targets[uint64(min(index + 96, len(targets) - 1))]
        prefetch(bits, ahead)
        prefetch(kept, ahead)
        value = bits[target]
        kept[target] = value * uint32(_is_depth(value) & _is_depth(bits[sources[uint64(index)]]))


@kernel
def drawn_chain(
    depth: np.ndarray,
    pixels: np.ndarray,
    entries: np.ndarray,
    starts: np.ndarray,
    offsets: np.ndarray,
    sparse: np.ndarray,
) -> None:
    """The chain for any cube `pixels`, from the `Footprints` of all, into `sparse`."""
    bits = depth.ravel().view(uint32)
    points = _cube_points(bits, pixels, entries, starts)
    binary = np.zeros(len(bits), np.uint8)
    for entry in points:
        source, shape = uint32(entry), entry >> _HALF
        first, end = uint64(starts[shape]), uint64(starts[shape + uint64(1)])
        for place in range(SHORTEST_FOOTPRINT):
            binary[uint32(source + offsets[first + uint64(place)])] = 1
        for rest in range(first + uint64(SHORTEST_FOOTPRINT), end):
            binary[uint32(source + offsets[rest])] = 1

    kept = sparse.ravel().view(uint32)
    for index in range(len(bits)):
        kept[index] = bits[index] * uint32((binary[index] != 0) & _is_depth(bits[index]))


@kernel
def _cube_points(
    bits: np.ndarray, pixels: np.ndarray, entries: np.ndarray, starts: np.ndarray
) -> np.ndarray:
    """The entries of the cube `pixels` that have depth and a footprint.

    This loop has no branch to mispredict, so that it waits for many reads at once.
    """
    points, found, last = np.empty(len(pixels), uint64), uint64(0), len(pixels) - 1
    for index, pixel in enumerate(pixels):
        prefetch(entries, pixels[uint64(min(index + 96, last))])
        prefetch(bits, uint32(entries[pixels[uint64(min(index + 40, last))]]))
        points[found] = entry = entries[pixel]
        source, shape = uint32(entry), entry >> _HALF
        found += uint64(_is_depth(bits[source]) & (starts[shape + uint64(1)] > starts[shape]))
    return points[:found]


@kernel
def hash_footprints(sources: np.ndarray, owners: np.ndarray) -> np.ndarray:
    """For each cube pixel, a 64-bit hash of the offsets from its source to what it owns."""
    hashes = np.zeros(len(sources), uint64)
    for target, owner in enumerate(owners):
        hashes[owner] += _mix(_GOLDEN + uint64(target - np.int64(sources[owner])))
    return hashes


@kernel
def draw_pixels(
    seed: int, points: int, faces: int, width: int, height: int, centred: bool
) -> np.ndarray:
    """`points` distinct flat indices, shared evenly by faces that lie side by side.

    Each coordinate is uniform, or if `centred` normal around the face's centre.
    """
    taken = np.zeros(faces * width * height // 64 + 1, uint64)
    pixels = np.empty(points, uint32)
    state, found, wanted = uint64(seed), uint64(0), uint64(0)
    for face in range(faces):
        wanted += uint64((points + faces - 1 - face) // faces)
        while found < wanted:
            # Drawing is kept apart from rejecting repeats, so that it vectorises.
            drawn = pixels[found:wanted]
            for index in range(len(drawn)):
                state += _GOLDEN
                random = _mix(state)
                row = _coordinate(random >> _HALF, centred, height)
                column = _coordinate(uint64(uint32(random)), centred, width)
                drawn[index] = row * uint64(faces * width) + uint64(face * width) + column
            for pixel in drawn:
                word, bit = uint64(pixel) >> uint64(6), uint64(1) << uint64(pixel & uint32(63))
                pixels[found] = pixel
                found += uint64((taken[word] & bit) == 0)
                taken[word] |= bit
    return pixels


@kernel
def _mix(state: uint64) -> uint64:
    """SplitMix64's output function: the same stream in every version of NumPy and numba."""
    state = (state ^ (state >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> uint64(27))) * uint64(0x94D049BB133111EB)
    return state ^ (state >> uint64(31))


@kernel
def _coordinate(random: uint64, centred: bool, length: int) -> uint64:
    if centred:
        shift = uint64(32 - QUANTILE_BITS)
        below = random >> shift
        low, gap = uint64(uint32(_QUANTILES[below])), _QUANTILES[below] >> _HALF
        random = low + ((gap * (random - (below << shift))) >> shift)
    return (random * uint64(length)) >> _HALF
