"""The self-contained HTML page that shows a cache or a model's predictions."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from importlib.resources import files
from itertools import islice, zip_longest
from pathlib import Path
from string import Template
from typing import Any, Literal, TypeVar

import numpy as np

from ..files import write_whole
from .entries import Entry, pack
from .painting import DEPTH_COLOURS, EDGE, ERROR_COLOURS
from .tables import Table

MOST_BYTES = 24_000_000
MOST_SAMPLES = 150
SCRIPTS = ("dom", "unpack", "charts", "maps", "scenes", "viewer", "gallery", "main")

Item = TypeVar("Item")


@dataclass(frozen=True)
class Chart:
    title: str
    x_label: str
    y_label: str
    series: Mapping[str, tuple[np.ndarray, np.ndarray]]
    """Each line's x and y values."""
    x_scale: Literal["linear", "log"] = "linear"
    y_scale: Literal["linear", "root"] = "linear"
    """A square-root scale shows a few percent and a hundred percent together."""


@dataclass(frozen=True)
class Overview:
    title: str
    figures: Mapping[str, str]
    """Headline values by label."""
    charts: Sequence[Chart]
    tables: Sequence[Table]
    total: int
    """How many samples there are, shown or not."""
    order: str
    """How the gallery is ordered when it shows every sample."""
    selection: str
    """How its samples were chosen when it does not."""
    leading: Sequence[Table] = ()
    """Tables that stand with the charts, above the gallery."""


def write_page(path: Path, overview: Overview, entries: Iterable[tuple[int, Entry]]) -> int:
    """Write the page, and count the samples on it.

    `entries` come most important first, each with its rank in the gallery, and are read only until
    the page is full.
    """
    template = Template(_asset("page.html"))
    parts = {
        "style": _asset("page.css"),
        "licence": _asset("three.LICENSE"),
        "library": _asset("three.min.js"),
        "script": "\n".join(_asset(f"{name}.js") for name in SCRIPTS),
        "overview": _json(_pack_overview(overview)),
    }
    room = MOST_BYTES - sum(map(len, parts.values()))
    ranked: list[tuple[int, str]] = []
    for rank, entry in islice(entries, MOST_SAMPLES):
        packed = _json(pack(entry))
        room -= len(packed)
        if room < 0 and ranked:
            break
        ranked.append((rank, packed))
    samples = ",\n".join(packed for _, packed in sorted(ranked))
    write_whole(path, template.substitute(parts, samples=f"[{samples}]"))
    return len(ranked)


def counted(count: int, noun: str) -> dict[str, str]:
    """A headline figure."""
    return {noun if count == 1 else f"{noun}s": f"{count:,}"}


def in_turns(*queues: Iterable[Item]) -> list[Item]:
    """The first of each queue, then the second of each, and so on, without repeats."""
    rounds = zip_longest(*queues)
    return list(dict.fromkeys(item for turn in rounds for item in turn if item is not None))


def spread(items: Sequence[Item]) -> list[Item]:
    """`items` reordered so that any first few are spread evenly over them."""
    golden = np.arange(len(items)) * ((5**0.5 - 1) / 2) % 1
    return [items[position] for position in golden.argsort().argsort()]


def histogram_line(values: np.ndarray, bins: int = 40) -> tuple[np.ndarray, np.ndarray]:
    """The outline of a histogram of the finite `values`."""
    counts, edges = np.histogram(values[np.isfinite(values)], min(bins, len(values) + 4))
    return step_line(edges, counts)


def step_line(edges: np.ndarray, heights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return np.repeat(edges, 2), np.concatenate([[0], np.repeat(heights, 2), [0]])


def _pack_overview(overview: Overview) -> dict[str, Any]:
    colours = {"depth": DEPTH_COLOURS, "error": ERROR_COLOURS, "edge": EDGE}
    return asdict(overview) | {"colours": colours}


def _json(value: Any) -> str:
    """With no "<" left, no name can end the script element that holds it."""
    text = json.dumps(value, separators=(",", ":"), allow_nan=False, default=np.ndarray.tolist)
    return text.replace("<", "\\u003c")


def _asset(name: str) -> str:
    return (files(__package__) / "assets" / name).read_text(encoding="utf-8")
