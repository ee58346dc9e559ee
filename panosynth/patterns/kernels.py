"""The chain D = c2e(e2c(GT) at the pattern > 0) · GT, and the random draws, compiled.

Indices are unsigned, which spares numba a test for negative ones at every access.
"""

import numpy as np
from numpy import uint32, uint64

from ..jit import kernel
from .prefetch import prefetch

SHORTEST_FOOTPRINT = 4
"""Footprints that are not empty repeat their offsets up to this length, to spare branches."""
QUANTILE_BITS = 10
_HALF = uint64(32)
_GOLDEN = uint64(0x9E3779B97F4A7C15)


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
    last = len(pixels) - 1
    # The last place takes the marks of holes and empty footprints, in place of a branch.
    binary = np.zeros(len(bits) + 1, np.uint8)
    for index, pixel in enumerate(pixels):
        prefetch(entries, pixels[uint64(min(index + 96, last))])
        prefetch(bits, uint32(entries[pixels[uint64(min(index + 40, last))]]))
        entry = entries[pixel]
        source, shape = uint32(entry), entry >> _HALF
        first, end = uint64(starts[shape]), uint64(starts[shape + uint64(1)])
        counts = _is_depth(bits[source]) & (end > first)
        for place in range(SHORTEST_FOOTPRINT):
            target = uint32(source + offsets[first + uint64(place)])
            binary[target if counts else uint32(len(bits))] = 1
        if counts & (end - first > SHORTEST_FOOTPRINT):
            for rest in range(first + uint64(SHORTEST_FOOTPRINT), end):
                binary[uint32(source + offsets[rest])] = 1

    kept = sparse.ravel().view(uint32)
    for index in range(len(bits)):
        kept[index] = bits[index] * uint32((binary[index] != 0) & _is_depth(bits[index]))


@kernel
def hash_footprints(sources: np.ndarray, owners: np.ndarray) -> np.ndarray:
    """For each cube pixel, a 64-bit hash of the offsets from its source to what it owns."""
    hashes = np.zeros(len(sources), uint64)
    for target, owner in enumerate(owners):
        hashes[owner] += _mix(_GOLDEN + uint64(target - np.int64(sources[owner])))
    return hashes


@kernel
def draw_pixels(
    seed: int, points: int, faces: int, width: int, height: int, quantiles: np.ndarray | None
) -> np.ndarray:
    """`points` distinct flat indices, shared evenly by faces that lie side by side.

    Each coordinate is uniform, or follows evenly spaced `quantiles` of a distribution on [0, 2³²].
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
                row = _coordinate(random >> _HALF, quantiles, height)
                column = _coordinate(uint64(uint32(random)), quantiles, width)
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
def _coordinate(random: uint64, quantiles: np.ndarray | None, length: int) -> uint64:
    if quantiles is not None:
        shift = uint64(32 - QUANTILE_BITS)
        below = random >> shift
        low, high = quantiles[below], quantiles[below + uint64(1)]
        random = low + (((high - low) * (random - (below << shift))) >> shift)
    return (random * uint64(length)) >> _HALF
