"""Samples that look wrong, found from a cache's stored measures alone."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import permutations

import numpy as np

from ..measures.bins import depth_percentile

EMPTY_BELOW = 0.05
"""The share of valid pixels under which dense depth is empty, whatever the rest are like."""
EMPTY_BELOW_TYPICAL = 0.2
SPARSE_BELOW_TYPICAL = 0.1
MEDIAN_DEVIATIONS = 4
MEDIAN_FACTORS = (2.8, 10)
"""A median within the first factor of the rest's is never far, and one beyond the second always."""
BLANK_SHARE = 0.97
"""Colour is blank when this share of it lies in two neighbouring bins of brightness."""
SHIFT_MATCH = 12
SHIFT_GAIN = 1.6
"""Colour is shifted when edges match at least that well elsewhere, and this much better there."""
TWIN_LEVELS = 2
TWIN_SHARE_OF_CONTRAST = 0.1
"""Thumbnails are twins when they differ by less than both, as root mean squares."""
FEW_PAIRS = 200_000
"""Comparing this many pairs of thumbnails is quicker than importing SciPy's tree."""

Finding = tuple[np.integer, str]


@dataclass(frozen=True)
class Suspect:
    index: int
    kind: str
    reason: str


@dataclass(frozen=True)
class Measures:
    """What `measures.frame.measure` stored, with one row a sample, and what the rows are."""

    arrays: Mapping[str, np.ndarray]
    ids: Sequence[str]
    splits: np.ndarray
    has_depth: np.ndarray
    patterns: Sequence[str]
    pixels: int

    @property
    def valid(self) -> np.ndarray:
        """Each sample's share of valid pixels."""
        return self.arrays["valid_by_band"].sum(axis=1) / self.pixels

    @property
    def points(self) -> np.ndarray:
        """Samples × patterns."""
        return self.arrays["points_by_band"].sum(axis=2)

    @property
    def medians(self) -> np.ndarray:
        return depth_percentile(self.arrays["depth_histogram"], 50)


def find_suspects(measures: Measures) -> list[Suspect]:
    """In the cache's order. A sample appears once for each kind of fault that it shows."""
    empty, blank = dict(_empty_depth(measures)), dict(_blank_colour(measures))
    findings = {
        "empty_depth": empty,
        "empty_sparse": {i: why for i, why in _empty_sparse(measures) if i not in empty},
        "far_median": {i: why for i, why in _far_medians(measures) if i not in empty},
        "blank_colour": blank,
        "shifted_colour": {i: why for i, why in _shifted_colour(measures) if i not in blank},
        "duplicate": dict([*_same_colour(measures, blank), *_same_depth(measures, empty)]),
    }
    suspects = [
        Suspect(int(index), kind, reason)
        for kind, found in findings.items()
        for index, reason in found.items()
    ]
    return sorted(suspects, key=lambda suspect: suspect.index)


def _empty_depth(measures: Measures) -> Iterator[Finding]:
    valid = measures.valid
    for dense in np.unique(measures.has_depth):
        peers = measures.has_depth == dense
        typical = np.median(valid[peers])
        least = max(EMPTY_BELOW_TYPICAL * typical, EMPTY_BELOW if dense else 0)
        for index in np.flatnonzero(peers & (valid <= least)):
            yield index, f"nearly empty depth: {valid[index]:.1%} valid, typically {typical:.1%}"


def _empty_sparse(measures: Measures) -> Iterator[Finding]:
    points = measures.points
    typical = np.median(points, axis=0)
    for index, pattern in np.argwhere(points <= SPARSE_BELOW_TYPICAL * typical):
        counts = f"{points[index, pattern]:,} points, typically {typical[pattern]:,.0f}"
        yield index, f"nearly empty {measures.patterns[pattern]}: {counts}"


def _far_medians(measures: Measures) -> Iterator[Finding]:
    medians = measures.medians
    if np.isnan(medians).all():
        return
    typical = np.nanmedian(medians)
    distance = np.abs(np.log(medians / typical))
    deviation = 1.4826 * np.nanmedian(distance)  # the standard deviation, unmoved by outliers
    limit = np.clip(MEDIAN_DEVIATIONS * deviation, *np.log(MEDIAN_FACTORS))
    for index in np.flatnonzero(distance > limit):
        yield index, f"median depth {medians[index]:,.3f} m, typically {typical:,.3f} m"


def _blank_colour(measures: Measures) -> Iterator[Finding]:
    counts = measures.arrays["brightness_histogram"]
    share = (counts[:, :-1] + counts[:, 1:]).max(axis=1) / counts.sum(axis=1)
    for index in np.flatnonzero(share >= BLANK_SHARE):
        yield index, f"blank colour: {share[index]:.0%} of it is one shade"


def _shifted_colour(measures: Measures) -> Iterator[Finding]:
    in_place, best = measures.arrays["edge_match"].T
    for index in np.flatnonzero((best >= SHIFT_MATCH) & (best >= SHIFT_GAIN * in_place)):
        right, down, mirrored = measures.arrays["edge_shift"][index]
        moves = ["mirrored"] * mirrored
        if right:
            moves.append(f"shifted {abs(right)} px {'right' if right > 0 else 'left'}")
        if down:
            moves.append(f"shifted {abs(down)} px {'down' if down > 0 else 'up'}")
        yield index, f"colour {' and '.join(moves)} against depth"


def _same_depth(measures: Measures, empty: Iterable[np.integer]) -> Iterator[Finding]:
    """Exact copies come last, so that theirs is the reason that stands."""
    arrays = measures.arrays
    # Turning or mirroring a map moves its values, and changes none of them.
    unmoved = np.hstack([arrays["depth_histogram"], arrays["depth_range"].view(np.uint32)])
    for what, rows in (("depth, turned or mirrored,", unmoved), ("depth", arrays["depth_digest"])):
        keys = [row.tobytes() for row in rows]
        for these, those in _split_pairs(measures, empty):
            known = {keys[index]: index for index in those}
            for index in these:
                if keys[index] in known:
                    yield index, _twin(measures, what, known[keys[index]])


def _same_colour(measures: Measures, blank: Iterable[np.integer]) -> Iterator[Finding]:
    """Compares thumbnails, so that a copy that was compressed again is still found."""
    thumbnails = measures.arrays["thumbnail"]
    count = len(thumbnails)
    # A tree finds neighbours in few dimensions only: the mean brightness of 2×4 blocks.
    blocks = thumbnails.reshape(count, 2, -1, 4, thumbnails[0, 0].size // 4)
    outlines = blocks.mean(axis=(2, 4)).reshape(count, -1)
    for these, those in _split_pairs(measures, blank):
        close, nearest = _nearest(outlines[these], outlines[those], 2 * TWIN_LEVELS)
        for index, twin in zip(these[close], those[nearest[close]], strict=True):
            own = thumbnails[index].astype(float)
            limit = min(TWIN_LEVELS, TWIN_SHARE_OF_CONTRAST * own.mean(axis=2).std())
            if np.sqrt(np.mean((own - thumbnails[twin]) ** 2)) <= limit:
                yield index, _twin(measures, "colour", twin)


def _nearest(points: np.ndarray, others: np.ndarray, reach: float) -> tuple[np.ndarray, np.ndarray]:
    """Whether each point has one of `others` within `reach` on every axis, and the nearest."""
    if len(points) * len(others) <= FEW_PAIRS:
        distances = np.abs(points.T[:, :, None] - others.T[:, None]).max(axis=0)
        return distances.min(axis=1) < reach, distances.argmin(axis=1)
    from scipy.spatial import KDTree

    distance, nearest = KDTree(others).query(points, p=np.inf, distance_upper_bound=reach)
    return np.isfinite(distance), nearest


def _split_pairs(
    measures: Measures, left_out: Iterable[np.integer]
) -> Iterator[tuple[np.ndarray, ...]]:
    """The samples of each two splits, both ways round."""
    usable = ~np.isin(np.arange(len(measures.ids)), list(left_out))
    names = np.unique(measures.splits[usable])
    return permutations([np.flatnonzero(usable & (measures.splits == name)) for name in names], 2)


def _twin(measures: Measures, what: str, twin: int) -> str:
    return f"duplicate: the same {what} as {measures.ids[twin]} in {measures.splits[twin]}"
