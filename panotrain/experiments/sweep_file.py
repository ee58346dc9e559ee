"""Sweep files, and the runs that they expand to."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, model_validator

from panosynth.config import Settings, read_yaml, validate
from panosynth.errors import UserError, unknown_name

from ..presets import Presets
from ..training.recipe import BASE, RECIPES, Recipe, load_recipe

SWEEPS = Presets("sweep", Path(__file__).with_name("sweeps"))
MAX_RUNS = 10_000
Listed = BeforeValidator(lambda value: value if isinstance(value, list) else [value])


class Test(Settings):
    """Where a run is scored. Plain text stands for the cache's name."""

    cache: str
    split: str = "test"
    pattern: str | None = None
    """By default, the one that the run was trained on if the cache has it, else its first."""

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        return {"cache": value} if isinstance(value, str) else value


class Variant(Settings):
    """Caches are named here, and the command says where each name is."""

    set: dict[str, Any] = Field(default_factory=dict)
    train: Annotated[tuple[str, ...], Listed] = ()
    pretrain_on: Annotated[tuple[str, ...], Listed] = ()
    test: Annotated[tuple[Test, ...], Listed] = ()
    """By default, each cache of `train`."""


class SweepFile(Variant):
    """Its own `set`, `train`, `pretrain_on` and `test` are what each run starts from."""

    description: str = ""
    recipe: str = BASE
    runs: dict[str | int | float, Variant | None] = Field(default_factory=dict)
    grid: dict[str, Annotated[list[Any], Listed, Field(min_length=1)]] = Field(default_factory=dict)
    """Each run is repeated for every combination. The key `train` varies the cache."""


@dataclass(frozen=True)
class Run:
    number: int
    """From 1."""
    name: str
    """Also the name of its folder."""
    recipe: Recipe
    train: tuple[str, ...]
    pretrain_on: tuple[str, ...]
    tests: tuple[Test, ...]

    @property
    def caches(self) -> list[str]:
        return list(dict.fromkeys([*self.train, *self.pretrain_on, *(t.cache for t in self.tests)]))


def read_sweep(sweep: str | Path) -> tuple[Path, SweepFile]:
    """A built-in sweep or a file."""
    path = SWEEPS.locate(sweep)
    return path, validate(SweepFile, read_yaml(path), path)


def expand_sweep(sweep: str | Path, overrides: Mapping[str, Any] | None = None) -> list[Run]:
    """Every run, with its validated recipe. `overrides` win over the file."""
    path, file = read_sweep(sweep)
    variants = file.runs or {"": None}
    if (count := len(variants) * math.prod(map(len, file.grid.values()))) > MAX_RUNS:
        raise UserError(f"{path} has {count:,} runs, and the limit is {MAX_RUNS:,}. Split it up.")
    base = load_recipe(RECIPES.locate(file.recipe, path.parent))
    runs: dict[str, Run] = {}
    for (label, own), values in product(variants.items(), product(*file.grid.values())):
        own, chosen = own or Variant(), dict(zip(file.grid, values, strict=True))
        name = _folder_name(str(label), chosen)
        if name.lower() in runs:
            raise UserError(f"{path} has two runs named {name}. Rename one, or remove a repeat.")
        given = {key: value for key, value in own if key in own.model_fields_set}
        if "train" in chosen:
            given["train"] = validate(Variant, {"train": chosen.pop("train")}, path).train
        variant = file.model_copy(update=given)
        if not variant.train:
            raise UserError(f"{path} names no cache for the run {name}. Add `train: NAME`.")
        recipe = base
        try:
            for changes in (file.set, own.set, chosen, overrides or {}):
                recipe = load_recipe(recipe, changes) if changes else recipe
        except UserError as error:
            raise UserError(f"{path}, run {name}: {error}") from None
        tests = variant.test or tuple(Test(cache=cache) for cache in variant.train)
        extra = tuple(cache for cache in variant.pretrain_on if cache not in variant.train)
        extra = extra if recipe.pretrain.epochs else ()
        runs[name.lower()] = Run(len(runs) + 1, name, recipe, variant.train, extra, tests)
    return list(runs.values())


def choose_runs(runs: Sequence[Run], wanted: Sequence[str]) -> list[Run]:
    """Those named or numbered in `wanted`, or all if it is empty."""
    known = {run.name: run for run in runs}
    numbered = {str(run.number): run for run in runs}
    for name in wanted:
        if name.isdigit() and name not in known | numbered:
            raise UserError(f"There is no run {name}. Give a number from 1 to {len(runs)}.")
        if name not in known | numbered:
            raise unknown_name("run", name, known)
    chosen = ((known | numbered)[name] for name in wanted)
    return list({run.number: run for run in chosen}.values()) or list(runs)


def _folder_name(label: str, chosen: Mapping[str, Any]) -> str:
    """Such as `shared-patch16-seed0`. It can neither leave the sweep's folder nor hide in it."""
    parts = [
        value if isinstance(value, str) else f"{key.rpartition('.')[2]}{value}"
        for key, value in chosen.items()
    ]
    return re.sub(r"[^\w.+]+", "-", "-".join([label, *parts])).strip("-.") or "run"
