"""What a run's folder says about it, read without loading torch."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from panosynth.errors import UserError

from ..run_files import RECORD_FILE, SCORES_FILE, reading_document
from ..training.recipe import Recipe, load_recipe

Summary = dict[str, Any]
"""What `evaluate --json` prints for one cache, that cache's `fingerprint`, and `aside`."""


class CacheUse(NamedTuple):
    path: str
    fingerprint: str
    dataset: str
    size: list[int]
    max_depth: float | None
    patterns: list[str]
    finetune: bool
    """Otherwise it served pre-training alone."""
    samples: Mapping[str, Mapping[str, int]]
    """By stage, then split."""


@dataclass(frozen=True)
class RunRecord:
    folder: Path
    recipe: Recipe
    caches: list[CacheUse]
    init: str | None
    """The hash of the weights that it started from."""
    architecture: str
    """Tells users' own modules apart."""
    finished: bool

    @property
    def patterns(self) -> list[str]:
        return self.caches[0].patterns

    def scores(self) -> list[Summary]:
        path = self.folder / SCORES_FILE
        if not path.exists():
            return []
        with reading_document(path, "Delete it, to score the run anew.") as document:
            return list(document["scores"])


def method(recipe: Recipe, patterns: Sequence[str]) -> dict[str, Any]:
    """The settings that shape a result, the seed aside. `patterns` are the full names used."""
    unused = {"seed", "runtime", "patterns"}
    if not recipe.pretrain.epochs:
        unused |= {"pretrain", "mask"}
    weights = [choice.weight for choice in recipe.patterns] or [1.0]
    mixture = list(zip(patterns, weights, strict=True))
    return recipe.model_dump(mode="json", exclude=unused) | {"patterns": mixture}


def test_of(summary: Summary) -> tuple[str, str, str]:
    """Equal for scores on the same samples and inputs."""
    return summary["fingerprint"], summary["split"], summary["pattern"]


def read_run(folder: Path) -> RunRecord:
    advice = "Give folders that `panotrain fit` wrote."
    with reading_document(folder / RECORD_FILE, advice) as record:
        caches = [CacheUse(*(use[key] for key in CacheUse._fields)) for use in record["caches"]]
        recipe = load_recipe(overrides=dict(record["recipe"]))
        return RunRecord(
            folder, recipe, caches, record["init"], record["architecture"], "result" in record
        )


def find_runs(paths: Sequence[Path]) -> list[RunRecord]:
    """Each path is a run, or a folder of runs, which are put in natural order."""
    folders: dict[Path, Path] = {}
    for path in paths:
        found = list(path.glob(RECORD_FILE)) or list(path.glob(f"*/{RECORD_FILE}"))
        if not found:
            raise UserError(
                f"{path} holds no run. Give the -o folder of `panotrain fit` or `sweep`."
            )
        for folder in sorted((file.parent for file in found), key=_natural):
            folders.setdefault(folder.resolve(), folder)
    return [read_run(folder) for folder in folders.values()]


def _natural(folder: Path) -> list[str | float]:
    pieces = re.split(r"(\d+(?:\.\d+)?)", folder.name)
    return [float(piece) if position % 2 else piece for position, piece in enumerate(pieces)]
