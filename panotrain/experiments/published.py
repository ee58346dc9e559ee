"""The paper's figures, for runs that repeat its protocol."""

from functools import cache
from pathlib import Path
from typing import Any

from panosynth.config import read_yaml

from .records import CacheUse, RunRecord, Summary, method
from .sweep_file import Run, expand_sweep


def published_figures(run: RunRecord, summary: Summary) -> dict[str, dict[str, float]]:
    """Figures by the tables that print them. The tables do not always agree with each other."""
    if run.init or not (_tested_as_published(summary) and all(map(_used_as_published, run.caches))):
        return {}
    found: list[tuple[list[str], dict[str, float]]] = []
    for table in paper()["tables"]:
        for name, dataset, *values in table["rows"]:
            if dataset == summary["dataset"] and _repeats(
                run, summary, _runs(table["sweep"])[name]
            ):
                figures = dict(zip(table["metrics"], values, strict=True))
                for sources, known in found:
                    if all(known.get(metric, value) == value for metric, value in figures.items()):
                        sources.append(table["source"])
                        known.update(figures)
                        break
                else:
                    found.append(([table["source"]], figures))
    return {", ".join(sources): figures for sources, figures in found}


@cache
def paper() -> dict[str, Any]:
    return read_yaml(Path(__file__).with_name("published.yaml"))


@cache
def _runs(sweep: str) -> dict[str, Run]:
    return {run.name: run for run in expand_sweep(sweep)}


def _counts(dataset: str, size: list[int], max_depth: float | None) -> dict[str, int]:
    """The paper's sample counts, if it used such frames."""
    published = paper()
    alike = (size, max_depth) == (published["size"], published["max_depth"])
    return published["counts"].get(dataset, {}) if alike else {}


def _tested_as_published(summary: Summary) -> bool:
    counts = _counts(summary["dataset"], summary["size"], summary["max_depth"])
    return summary["split"] == "test" and summary["samples"] == counts.get("test")


def _used_as_published(use: CacheUse) -> bool:
    counts = _counts(use.dataset, use.size, use.max_depth)
    allowed = (counts.get("train"), None if use.finetune else counts.get("pretrain_only"))
    return max(stage["train"] for stage in use.samples.values()) in allowed


def _repeats(run: RunRecord, summary: Summary, original: Run) -> bool:
    patterns = [choice.name for choice in original.recipe.patterns]
    data = [(name, True) for name in original.train]
    data += [(name, False) for name in original.pretrain_on]
    return (
        [summary["pattern"]] == patterns
        and all(use.patterns == patterns for use in run.caches)
        and sorted((use.dataset, use.finetune) for use in run.caches) == sorted(data)
        and method(run.recipe, patterns) == method(original.recipe, patterns)
    )
