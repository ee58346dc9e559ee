"""The bins of the histograms that a cache stores. They are part of the cache format."""

import numpy as np

BANDS = 32
"""Row `y` of `H` lies in band `y * BANDS // H`."""
BRIGHTNESS_BINS = 64
THUMBNAIL_SHAPE = (8, 16, 3)

# A depth's bin is the exponent and first four mantissa bits of its float32: 16 bins to an octave,
# from 2^-8 m to 2^16 m, so that depth in the wrong unit still lands in a bin of its own.
DEPTH_BINS = 24 * 16
DEPTH_BIN_SHIFT = 19
FIRST_DEPTH_BIN = (127 - 8) * 16
DEPTH_EDGES = (
    ((FIRST_DEPTH_BIN + np.arange(DEPTH_BINS + 1)) << DEPTH_BIN_SHIFT)
    .astype(np.uint32)
    .view(np.float32)
    .astype(np.float64)
)


def band_rows(height: int) -> np.ndarray:
    """How many rows of an image lie in each band."""
    return np.bincount(np.arange(height) * BANDS // height, minlength=BANDS)


def depth_percentile(histograms: np.ndarray, percent: float) -> np.ndarray:
    """Metres for each row of N×DEPTH_BINS counts, interpolated within a bin; NaN if it is empty."""
    running = np.cumsum(histograms, axis=1, dtype=np.int64)
    wanted = running[:, -1] * (percent / 100)
    found = (running >= wanted[:, None]).argmax(axis=1)
    rows = np.arange(len(running))
    with np.errstate(invalid="ignore"):
        beyond = (running[rows, found] - wanted) / histograms[rows, found]
    return DEPTH_EDGES[found + 1] - beyond * np.diff(DEPTH_EDGES)[found]
