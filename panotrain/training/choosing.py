"""Which weights a run keeps: the best on validation, or else the last."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from panosynth.progress import say

from ..weights import save_weights
from .checkpoint import Position
from .learner import Learner
from .run_folder import RunFolder
from .validation import is_better


@dataclass(frozen=True)
class Chooser:
    folder: RunFolder
    provenance: Mapping[str, Any]
    position: Position

    def offer(self, learner: Learner, row: dict[str, Any]) -> None:
        """Keep the present weights if their `row` of scores is the best so far."""
        if is_better(row, self.position.best, learner.recipe.validation.metric):
            self.position.best = row
            if learner.world.first:
                with learner.average.adopted():
                    self._save(self.folder.best, learner, row)

    def keep_pretrained(self, learner: Learner) -> None:
        self._save(self.folder.pretrained, learner, self.position.history[-1])

    def settle(self, learner: Learner) -> dict[str, Any]:
        """Leave the chosen weights in the folder's `best`, and return their row."""
        last, best = self.position.history[-1], self.position.best
        if best and not self.folder.best.exists():
            say(f"{self.folder.best} was removed, so the last weights are kept instead.")
            best = None
        if best is None:
            self._save(self.folder.best, learner, last)
        elif best["epoch"]:
            say(f"Keeping the weights of epoch {best['epoch']}, the best on validation.")
        else:
            say("No epoch beat the initial weights on validation, so they are kept.")
        return best or last

    def _save(self, path: Path, learner: Learner, row: Mapping[str, Any]) -> None:
        origin = {**self.provenance, "stage": row["stage"], "epoch": row["epoch"]}
        save_weights(path, learner.network, origin)
