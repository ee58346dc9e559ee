"""The page of a cache."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from pathlib import Path

import numpy as np

from ..measures.bins import BANDS, DEPTH_EDGES, band_rows
from .entries import Entry
from .page import Chart, Overview, counted, in_turns, spread, step_line, write_page
from .samples import DENSE, depth_maps
from .summary import Summary, in_bytes, summary_tables

SUSPECTS_LISTED = 1000


def write_cache_page(path: Path, summary: Summary, first: int | None = None) -> int:
    """Write the page, opening on sample `first` if it is given, and count the samples on it."""
    cache, facts = summary.cache, summary.json()
    reasons = defaultdict(list)
    for suspect in summary.suspects:
        reasons[suspect.index].append(suspect.reason)

    def ranked_entry(index: int) -> tuple[int, Entry]:
        group = 0 if index == first else 1 if index in reasons else 2
        return group * len(cache) + index, Entry(
            cache.ids[index],
            cache.scenes[index],
            cache.splits[index],
            cache.camera(index),
            cache.read_rgb(index),
            depth_maps(cache, index),
            reasons.get(index, ()),
        )

    median = facts["depth"]["metres"].get("p50")
    about, settings, splits, depth, patterns, suspects = summary_tables(facts, SUSPECTS_LISTED)
    overview = Overview(
        " · ".join(dict.fromkeys([cache.path.resolve().name, cache.dataset])),
        {
            **counted(len(cache), "sample"),
            **counted(facts["scenes"], "scene"),
            facts["camera"]: "{}×{}".format(*cache.size),
            "median depth": f"{median:,.2f} m" if median else "none",
            "valid depth": f"{facts['depth']['valid_fraction']:.1%}",
            f"on disk, {cache.format}": in_bytes(cache.bytes),
            "suspicious": f"{len(reasons):,}",
        },
        [_depth_chart(summary), _density_chart(summary), _coverage_chart(summary)],
        [suspects, splits, patterns, depth, about, settings],
        len(cache),
        order="the suspicious first" if reasons else "none of them suspicious",
        selection="suspicious ones of every kind first, then a spread over all splits and scenes",
    )
    asked = [] if first is None else [first]
    chosen = in_turns(asked, _suspicious(summary), _ordinary(cache.splits, cache.scenes))
    return write_page(path, overview, map(ranked_entry, chosen))


def _suspicious(summary: Summary) -> list[int]:
    return in_turns(*_grouped((suspect.kind, suspect.index) for suspect in summary.suspects))


def _ordinary(splits: Sequence[str], scenes: Sequence[str]) -> list[int]:
    """Every sample, with the splits taking turns, and within each split its scenes."""
    queues = []
    for members in _grouped(zip(splits, range(len(splits)), strict=True)):
        by_scene = _grouped((scenes[index], index) for index in spread(members))
        turns = [(turn, index) for scene in by_scene for turn, index in enumerate(scene)]
        queues.append([index for _, index in sorted(turns, key=lambda pair: pair[0])])
    return in_turns(*queues)


def _grouped(pairs: Iterable[tuple[Hashable, int]]) -> list[list[int]]:
    groups = defaultdict(list)
    for key, index in pairs:
        groups[key].append(index)
    return list(groups.values())


def _depth_chart(summary: Summary) -> Chart:
    """Each split's depth, over the range that holds more than strays."""
    measures = summary.measures
    histograms = measures.arrays["depth_histogram"]
    shares = {}
    for split in dict.fromkeys(summary.cache.splits):
        counts = histograms[measures.splits == split].sum(axis=0)
        if counts.any():
            # The bins of an octave are equal in metres, so unequal on a logarithmic axis.
            widths = np.diff(np.log(DEPTH_EDGES))
            shares[split] = 100 * counts / counts.sum() * widths.mean() / widths
    series = {}
    if shares:
        seen = np.flatnonzero(np.max(list(shares.values()), axis=0) > 0.001)
        start, stop = seen[0], seen[-1] + 1
        edges = DEPTH_EDGES[start : stop + 1]
        series = {split: step_line(edges, share[start:stop]) for split, share in shares.items()}
    return Chart("Depth", "metres", "% of pixels", series, x_scale="log")


def _density_chart(summary: Summary) -> Chart:
    """As percentiles: a fixed pattern would be one spike in a histogram."""
    measures, shares = summary.measures, np.linspace(0, 100, 201)
    densities = np.percentile(100 * measures.points / measures.pixels, shares, axis=0).T
    series = {name: (shares, line) for name, line in zip(measures.patterns, densities, strict=True)}
    return Chart("Density", "samples, from sparsest to densest, %", "% of pixels", series)


def _coverage_chart(summary: Summary) -> Chart:
    cache, arrays = summary.cache, summary.measures.arrays
    width, height = cache.size
    rows = band_rows(height)
    used = rows > 0
    if cache.panoramic:
        title, label, position = "latitude", "degrees", np.degrees(cache.camera(0).latitudes())
    else:
        title, label, position = "row", "row, from the top", np.arange(height)
    centres = np.bincount(np.repeat(np.arange(BANDS), rows), position, BANDS)[used] / rows[used]
    counts = dict(zip(cache.patterns, arrays["points_by_band"].mean(axis=0), strict=True))
    if cache.has_depth.any():
        counts[DENSE] = arrays["valid_by_band"][cache.has_depth].mean(axis=0)
    series = {
        name: (centres, 100 * count[used] / (rows[used] * width)) for name, count in counts.items()
    }
    return Chart(f"Coverage by {title}", label, "% of pixels", series, y_scale="root")
