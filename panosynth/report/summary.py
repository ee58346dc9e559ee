"""What `inspect` says about a cache, from its manifest and stored measures."""

from collections import Counter
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ..cache import Cache
from ..measures.bins import depth_percentile
from ..patterns.projection import face_side
from .suspects import Measures, Suspect, find_suspects
from .tables import Table, facts_table

PERCENTILES = (1, 5, 25, 50, 75, 95, 99)
SUSPECTS_IN_TEXT = 20
AMONG_FACTS = ("dataset", "size", "panoramic", "format")
"""Settings that the first table already gives."""


@dataclass(frozen=True)
class Summary:
    cache: Cache
    measures: Measures
    suspects: list[Suspect]

    @classmethod
    def of(cls, cache: Cache) -> Self:
        width, height = cache.size
        measures = Measures(
            cache.statistics(),
            cache.ids,
            np.array(cache.splits),
            cache.has_depth,
            cache.patterns,
            width * height,
        )
        return cls(cache, measures, find_suspects(measures))

    @property
    def suspicious_ids(self) -> list[str]:
        return list(dict.fromkeys(self.cache.ids[suspect.index] for suspect in self.suspects))

    @property
    def described(self) -> np.ndarray:
        """The samples that the depth figures cover: those with ground truth, if any has it."""
        return self.cache.has_depth == self.cache.has_depth.any()

    def json(self) -> dict[str, Any]:
        cache = self.cache
        return {
            "path": str(cache.path),
            "dataset": cache.dataset,
            "format": cache.format,
            "camera": cache.camera(0).kind,
            "size": list(cache.size),
            "samples": len(cache),
            "scenes": len(set(cache.scenes)),
            "skipped": len(cache.skipped),
            "bytes": cache.bytes,
            "fingerprint": cache.fingerprint,
            "splits": self._splits(),
            "depth": self._depth(),
            "patterns": self._patterns(),
            "settings": cache.settings,
            "suspicious": [
                {
                    "id": cache.ids[suspect.index],
                    "split": cache.splits[suspect.index],
                    "kind": suspect.kind,
                    "reason": suspect.reason,
                }
                for suspect in self.suspects
            ],
        }

    def text(self) -> str:
        tables = summary_tables(self.json(), SUSPECTS_IN_TEXT)
        return "\n\n".join(table.text() for table in tables)

    def _splits(self) -> dict[str, dict[str, int]]:
        cache = self.cache
        scenes = Counter(split for split, _ in set(zip(cache.splits, cache.scenes, strict=True)))
        return {
            split: {
                "samples": count,
                "scenes": scenes[split],
                "with_dense_depth": int(cache.has_depth[self.measures.splits == split].sum()),
            }
            for split, count in Counter(cache.splits).items()
        }

    def _depth(self) -> dict[str, Any]:
        arrays, rows = self.measures.arrays, self.described
        total = arrays["depth_histogram"][rows].sum(axis=0, keepdims=True)
        extremes = arrays["depth_range"][rows]
        extremes = extremes[extremes > 0]
        metres = {}
        if len(extremes):
            low, high = extremes.min(), extremes.max()
            inner = {
                f"p{p}": np.clip(depth_percentile(total, p)[0], low, high) for p in PERCENTILES
            }
            metres = {"min": low, **inner, "max": high}
        return {
            "source": "dense" if self.cache.has_depth.any() else "measured",
            "valid_fraction": float(self.measures.valid[rows].mean()),
            "cap_m": self.cache.max_depth,
            "metres": {name: float(f"{value:.6g}") for name, value in metres.items()},
        }

    def _patterns(self) -> dict[str, dict[str, float | None]]:
        patterns = {}
        means = self.measures.points.mean(axis=0).tolist()
        on_cube = self.measures.arrays["cube_points"].T
        for name, points, counts in zip(self.cache.patterns, means, on_cube, strict=True):
            cube_points = cube_density = None
            if (counts >= 0).any():
                cube_points = float(counts[counts >= 0].mean())
                cube_density = cube_points / self._cube_pixels(name)
            patterns[name] = {
                "cube_points": cube_points,
                "cube_density": cube_density,
                "points": points,
                "density": points / self.measures.pixels,
            }
        return patterns

    def _cube_pixels(self, pattern: str) -> int:
        """Of the last of the pattern's steps that samples a cube."""
        steps = self.cache.settings["pattern_settings"][pattern].values()
        sizes = [step["face_size"] for step in steps if "face_size" in step]
        return 6 * face_side(self.cache.size[1], sizes[-1]) ** 2


def summary_tables(summary: dict[str, Any], most_suspects: int) -> list[Table]:
    """`Summary.json()` for people."""
    width, height = summary["size"]
    facts = {
        "path": summary["path"],
        "dataset": summary["dataset"],
        "samples": f"{summary['samples']:,}, {summary['camera']}, {width}×{height}",
        "storage": f"{summary['format']}, {in_bytes(summary['bytes'])}",
        "fingerprint": summary["fingerprint"],
    }
    if summary["skipped"]:
        facts["skipped"] = f"{summary['skipped']:,} unreadable, listed in the manifest"
    splits = [
        [name, *(f"{count:,}" for count in counts.values())]
        for name, counts in summary["splits"].items()
    ]
    settings = {key: value for key, value in summary["settings"].items() if key not in AMONG_FACTS}
    return [
        facts_table("Cache", facts),
        facts_table("Settings", settings),
        Table("Splits", ["split", "samples", "scenes", "with dense depth"], splits, numeric=True),
        _depth_table(summary["depth"]),
        _pattern_table(summary),
        _suspect_table(summary["suspicious"], most_suspects),
    ]


def in_bytes(count: int) -> str:
    power = min((len(str(count)) - 1) // 3, 4)
    return f"{count / 1000**power:.1f} {('B', 'kB', 'MB', 'GB', 'TB')[power]}"


def _depth_table(depth: dict[str, Any]) -> Table:
    cap = f", capped at {depth['cap_m']:g} m in training" if depth["cap_m"] else ""
    title = (
        f"{depth['source'].capitalize()} depth in metres ({depth['valid_fraction']:.1%} valid{cap})"
    )
    values = [f"{metres:,.2f}" for metres in depth["metres"].values()]
    return Table(title, list(depth["metres"]), [values] if values else [], numeric=True)


def _pattern_table(summary: dict[str, Any]) -> Table:
    image = "panorama" if summary["camera"] == "equirectangular" else "image"
    on_cube = any(each["cube_points"] is not None for each in summary["patterns"].values())
    places = {"cube_": "cube", "": image} if on_cube else {"": image}

    def cell(pattern: dict[str, Any], prefix: str) -> str:
        points, density = pattern[f"{prefix}points"], pattern[f"{prefix}density"]
        return "-" if points is None else f"{points:,.0f} ({density:.2%})"

    rows = [
        [name, *(cell(pattern, prefix) for prefix in places)]
        for name, pattern in summary["patterns"].items()
    ]
    head = ["pattern", *(f"on the {place}" for place in places.values())]
    return Table("Mean points a sample", head, rows, numeric=True)


def _suspect_table(suspects: list[dict[str, str]], most: int) -> Table:
    if not suspects:
        return Table("No suspicious samples", (), [], wide=True)
    title = f"Suspicious samples: {len({suspect['id'] for suspect in suspects}):,}"
    if len(suspects) > most:
        title += f" (showing {most:,} of {len(suspects):,} findings; --json has them all)"
        # A fault that is everywhere must not hide a rare one.
        frequency = Counter(suspect["kind"] for suspect in suspects)
        suspects = sorted(suspects, key=lambda suspect: frequency[suspect["kind"]])[:most]
    rows = [[suspect["id"], suspect["split"], suspect["reason"]] for suspect in suspects]
    return Table(title, ["id", "split", "why"], rows, wide=True)
