"""Stored depth values to metres."""

from pathlib import Path

import numpy as np

from ..errors import UserError
from ..jit import kernel
from .encoding import Encoding

BEYOND_RANGE = 1e4
"""Metres from which a value is a renderer's code for nothing, such as 1e10."""
LARGEST_16_BIT, LARGEST_HALF = 65535, 65504
"""Codes for nothing in any unit, which outlive a copy into a wider type."""
UNIT_ADVICE = "Give the units in a metre with --depth-scale: 1000 for millimetres, 1 for metres."


def to_metres(stored: np.ndarray, encoding: Encoding, path: Path) -> np.ndarray:
    """H×W float32, with 0 for NaN, infinity, negatives, hole codes and saturated integers."""
    integer = stored.dtype.kind in "iu"
    if integer and encoding.scale is None:
        raise UserError(f"{path} holds integers, and their unit is never guessed. {UNIT_ADVICE}")
    kind = np.float32 if stored.dtype.kind == "f" and stored.itemsize == 2 else stored.dtype.type
    stored = np.ascontiguousarray(stored, kind)
    if places := encoding.rotate_bits:
        if stored.dtype != np.uint16:
            raise UserError(
                f"{path} is not 16-bit, so its bits cannot be rotated. Use the original."
            )
        stored = (stored >> places) | (stored << (16 - places))
    scale = encoding.scale or 1
    metres = np.empty(stored.shape, np.float32)
    saturated = np.iinfo(stored.dtype).max if integer else LARGEST_HALF
    units, hole, largest = np.array([scale, encoding.hole or 0, saturated], np.float32)
    _convert(stored.ravel(), units, hole, largest, metres.ravel())
    median = _median(metres)
    if median is None and len(beyond := np.unique(stored[np.isfinite(stored) & (stored > 0)])) > 2:
        median = float(np.median(beyond)) / scale  # Too many values to be hole codes.
    low, high = encoding.plausible
    if median is not None and not low <= median <= high:
        raise UserError(
            f"{path} has an implausible median depth of {median:.3g} m at {scale:g} units in a "
            f"metre; {low:g} to {high:g} m is accepted. {UNIT_ADVICE}"
        )
    return metres


def _median(metres: np.ndarray) -> float | None:
    """Of a few hundred pixels where those are enough, since only its magnitude matters."""
    for step in (257, 1):
        probe = metres.ravel()[::step]
        valid = probe[probe > 0]
        if valid.size >= 16:
            break
    return float(np.partition(valid, valid.size // 2)[valid.size // 2]) if valid.size else None


@kernel
def _convert(
    stored: np.ndarray, scale: float, hole: float, saturated: float, metres: np.ndarray
) -> None:
    for i in range(stored.size):
        value = np.float32(stored[i])
        depth = value / scale
        known = (value != hole) & (value != saturated) & (value != LARGEST_16_BIT)
        valid = known & (depth > 0) & (depth < BEYOND_RANGE)
        metres[i] = depth if valid else np.float32(0)
