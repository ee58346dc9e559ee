"""One table of many runs: means over seeds, beside `linear` and the papers."""

import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import fmean, stdev
from typing import NamedTuple

from panosynth.errors import UserError, unknown_name
from panosynth.progress import say

from ..tables import Cell, as_csv, as_markdown, as_text, describe_protocol, figure
from .published import published_figures
from .records import RunRecord, Summary, find_runs, method, test_of
from .sweep_file import Test

DEFAULT_METRICS = ("mre", "mae_mm", "rmse_mm", "rmse_log10", "delta1")


class Line(NamedTuple):
    label: str
    values: dict[str, list[float]]
    """For each metric, one value a seed."""
    seeds: int | None = None


class Section(NamedTuple):
    """The lines that were scored on the same samples."""

    test: Summary
    lines: list[Line]


def compare(
    paths: Sequence[Path],
    caches: Sequence[str] = (),
    split: str | None = None,
    pattern: str | None = None,
    device: str | None = None,
) -> list[Section]:
    """The scores of runs and of folders of runs. Unless told which, their own.

    A run that has none is scored on the test split of the caches that it was fine-tuned on.
    """
    tests: dict[tuple, dict[str, list[tuple[RunRecord, Summary]]]] = {}
    asked = {key: value for key, value in {"split": split, "pattern": pattern}.items() if value}
    aside = bool(caches or asked)
    for run in _finished(paths):
        scores = [] if aside else [summary for summary in run.scores() if not summary.get("aside")]
        if not scores:
            from .scoring import score_run  # Imports torch, which kept scores do not need.

            chosen = caches or [use.path for use in run.caches if use.finetune]
            wanted = [Test(cache=path, **asked) for path in chosen]
            scores = score_run(run.folder, wanted, device, aside)
        for summary in scores:
            for warning in summary["warnings"]:
                say(f"{run.folder} on {summary['dataset']}: {warning}")
            test = test_of(summary)
            tests.setdefault(test, {}).setdefault(_experiment(run), []).append((run, summary))
    return [_section(list(groups.values())) for groups in tests.values()]


def comparison_table(
    sections: Sequence[Section], metrics: Sequence[str] = (), style: str = "text"
) -> str:
    """As `text`, `markdown` or `csv`. The spread is the standard deviation over seeds."""
    known = list(sections[0].test["linear"])
    usual = known if style == "csv" else DEFAULT_METRICS
    metrics = [_metric_named(name, known) for name in metrics or usual]
    if style == "csv":
        return _csv(sections, metrics)
    tables = []
    for test, lines in sections:
        rows = [
            [label, str(seeds or ""), *(_cell(metric, values.get(metric)) for metric in metrics)]
            for label, values, seeds in lines
        ]
        caption = (
            f"{test['dataset']} at {test['size'][0]}×{test['size'][1]}, split {test['split']}, "
            f"pattern {test['pattern']}: {test['samples']} samples, {describe_protocol(test)}"
        )
        render = as_markdown if style == "markdown" else as_text
        tables.append(render(["run", "seeds", *metrics], rows, caption))
    return "\n".join(tables)


def _metric_named(name: str, known: Sequence[str]) -> str:
    """Also as the papers spell it: RMSE is `rmse_mm`."""
    for spelling in (name.lower(), f"{name.lower()}_mm"):
        if spelling in known:
            return spelling
    raise unknown_name("metric", name, known)


def _finished(paths: Sequence[Path]) -> list[RunRecord]:
    runs = find_runs(paths)
    for run in runs:
        if not run.finished:
            say(f"{run.folder} is unfinished, and is left out.")
    if not any(run.finished for run in runs):
        raise UserError("None of these runs has finished. Repeat its command to finish one.")
    return [run for run in runs if run.finished]


def _experiment(run: RunRecord) -> str:
    """Equal for runs that differ only by their seed."""
    data = [(use.fingerprint, use.patterns, use.finetune) for use in run.caches]
    return json.dumps([method(run.recipe, run.patterns), data, run.init, run.architecture])


def _section(groups: Sequence[Sequence[tuple[RunRecord, Summary]]]) -> Section:
    test = groups[0][0][1]
    labels = [_label(run.folder.absolute().name for run, _ in group) for group in groups]
    lines = []
    for group, label in zip(groups, labels, strict=True):
        if labels.count(label) > 1:
            label = _label(str(run.folder) for run, _ in group)
        # The same seed twice, as when two sweeps share a run, is one measurement.
        by_seed = {run.recipe.seed: summary for run, summary in group}.values()
        values = {metric: [summary[metric] for summary in by_seed] for metric in test["linear"]}
        lines.append(Line(label, values, len(by_seed)))
        for source, figures in published_figures(*group[0]).items():
            lines.append(Line(f"{label}, in M3PT {source}", _single(figures)))
    return Section(test, [*lines, Line("linear", _single(test["linear"]))])


def _label(names: Iterable[str]) -> str:
    bare = (re.sub(r"[-_]?seed[-_=]?\d+", "", name) or "run" for name in names)
    return ", ".join(dict.fromkeys(bare))


def _single(figures: dict[str, float]) -> dict[str, list[float]]:
    return {metric: [value] for metric, value in figures.items()}


def _cell(metric: str, values: Sequence[float] | None) -> str:
    if not values:
        return ""
    spread = f" ± {figure(metric, stdev(values))}" if len(values) > 1 else ""
    return figure(metric, fmean(values)) + spread


def _csv(sections: Sequence[Section], metrics: Sequence[str]) -> str:
    facts = ("dataset", "cache", "split", "pattern", "samples", "max_depth", "averaging")
    header = ["run", "seeds", *facts, *(f"{m}{part}" for m in metrics for part in ("", "_std"))]
    rows = []
    for test, lines in sections:
        for line in lines:
            row: list[Cell] = [line.label, line.seeds, *(test[fact] for fact in facts)]
            for values in (line.values.get(metric, []) for metric in metrics):
                row += [fmean(values) if values else None, stdev(values) if values[1:] else None]
            rows.append(row)
    return as_csv(header, rows)
