"""Running a sweep: each run is trained, then scored, and repeating it does only what is missing."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from panosynth.cache.layout import MANIFEST
from panosynth.errors import UserError, unknown_name

from ..devices import choose_device
from ..distributed import join
from ..evaluation import Protocol, open_for_scoring
from ..networks import NETWORKS
from ..training import fit
from ..training.corpus import Corpus
from ..training.interruption import Interrupted, listening
from .scoring import score_run
from .sweep_file import Run


def locate_caches(
    runs: Sequence[Run], every: Sequence[Run], folder: Path, given: Mapping[str, Path]
) -> dict[str, Path]:
    """Where the caches of `runs`, out of `every`, are."""
    known = dict.fromkeys(name for run in every for name in run.caches)
    for name in given.keys() - known:
        raise unknown_name("cache name", name, known)
    if folder.name in known and (folder / MANIFEST).exists():
        folder = folder.parent  # It is one of the caches.
    paths = {name: given.get(name, folder / name) for run in runs for name in run.caches}
    if missing := [f"{name} (at {path})" for name, path in paths.items() if not path.exists()]:
        raise UserError(
            f"The sweep needs these caches: {', '.join(missing)}. Make each with "
            "`panosynth generate`, and say where it is with --cache NAME=PATH or --caches FOLDER."
        )
    return paths


def _check(runs: Sequence[Run], caches: Mapping[str, Path]) -> None:
    """Show a fault now, not when its run's turn comes days later."""
    kinds = {(r.recipe.model, r.recipe.patterns, r.train, r.pretrain_on, r.tests): r for r in runs}
    for run in kinds.values():
        try:
            if run.recipe.model not in NETWORKS:
                raise unknown_name("network", run.recipe.model, NETWORKS)
            Corpus(*_training_caches(run, caches), run.recipe)
            for test in run.tests:
                open_for_scoring(caches[test.cache], Protocol(test.split, test.pattern), ())
        except UserError as error:
            raise UserError(f"The run {run.name} cannot start: {error}") from None


def _training_caches(run: Run, caches: Mapping[str, Path]) -> tuple[list[Path], list[Path]]:
    return [caches[name] for name in run.train], [caches[name] for name in run.pretrain_on]


def run_sweep(runs: Sequence[Run], caches: Mapping[str, Path], output: Path) -> None:
    """A run that fails does not stop the others. They are all listed at the end."""
    _check(runs, caches)
    failures = []
    with listening() as listener:
        for number, run in enumerate(runs, 1):
            world = join(choose_device(run.recipe.runtime.device))
            if world.any(listener.heard)[0]:
                raise Interrupted(f"Stopped before the run {run.name}.")
            world.say(f"Run {number} of {len(runs)}: {run.name}")
            try:
                _train_and_score(run, caches, output / run.name)
            except UserError as error:
                world.say(f"{run.name} failed: {error}")
                failures.append(f"  {run.name}: {error}")
    if failures:
        raise UserError("\n".join([f"{len(failures)} of {len(runs)} runs failed:", *failures]))


def _train_and_score(run: Run, caches: Mapping[str, Path], folder: Path) -> None:
    train, extra = _training_caches(run, caches)
    fit(train, folder, run.recipe, pretrain_on=extra)
    tests = [test.model_copy(update={"cache": str(caches[test.cache])}) for test in run.tests]
    score_run(folder, tests, run.recipe.runtime.device)
