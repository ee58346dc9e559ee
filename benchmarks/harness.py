"""Timing, and the row in which every benchmark reports."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from statistics import median


@dataclass(frozen=True)
class Row:
    """Our figure beside a peer's, a floor's or a limit, from the same run."""

    what: str
    ours: float
    against: str
    theirs: float
    unit: str = "s"
    faster_by: float | None = None
    """The target for `theirs / ours`: at least this."""
    within: float | None = None
    """The target for `ours / theirs`: at most this."""


def seconds(*calls: Callable[[], object], repeats: int = 5, warm: bool = True) -> list[float]:
    """The median time of each call. They take turns, so that drift affects all alike."""
    times: list[list[float]] = [[] for _ in calls]
    for _ in range(repeats + warm):
        for call, taken in zip(calls, times, strict=True):
            started = time.perf_counter()
            call()
            taken.append(time.perf_counter() - started)
    return [median(taken[warm:]) for taken in times]
