"""Scoring a finished run, and keeping the result in its folder."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from ..completion import load
from ..devices import choose_device
from ..distributed import join
from ..evaluation import Protocol, Scorer, open_for_scoring
from ..run_files import SCORES_FILE, write_document
from .records import Summary, read_run, test_of
from .sweep_file import Test


def score_run(
    folder: Path, tests: Sequence[Test], device: str | None = None, aside: bool = False
) -> list[Summary]:
    """The scores on each test, whose `cache` is a path. Only new ones are computed.

    Those taken `aside` are kept too, but do not become part of the run's own results.
    """
    world = join(choose_device(device))
    run = world.on_first(lambda: read_run(folder))
    model = cache(lambda: load(folder, device))
    kept = {test_of(summary): summary for summary in world.on_first(run.scores)}
    results = []
    for test in tests:
        opened = open_for_scoring(test.cache, Protocol(test.split, test.pattern), run.patterns)
        key = opened.fingerprint, test.split, opened.pattern
        summary = kept.get(key)
        if summary is None:
            scorer = Scorer(model(), test.cache, Protocol(test.split, opened.pattern))
            summary = scorer.run(world).summary() | {"fingerprint": opened.fingerprint}
        if key not in kept or (summary.get("aside") and not aside):
            kept[key] = summary | {"aside": aside}
            # Someone else's run can still be compared, only without keeping its scores.
            with suppress(PermissionError):
                if world.first:
                    write_document(folder / SCORES_FILE, {"scores": [*kept.values()]})
        results.append(kept[key])
    return results
