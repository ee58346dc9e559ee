"""What a run tells about itself: a line for each epoch, metrics.jsonl and TensorBoard."""

import json
from typing import Any

import numpy as np
from torch import Tensor

from panosynth.files import write_whole
from panosynth.progress import say

from .learner import Course
from .objectives import Problem
from .recipe import Recipe
from .run_folder import RunFolder
from .validation import PREFIX, score_text

MOST_PICTURES = 10
"""Of each stage, evenly spaced and including its last epoch."""


class Journal:
    def __init__(self, folder: RunFolder, recipe: Recipe, history: list[dict[str, Any]]) -> None:
        """Whatever a killed run logged beyond `history` is dropped, since it will be done again."""
        self.folder, self.recipe, self.epochs = folder, recipe, len(history)
        write_whole(folder.metrics, "".join(json.dumps(row) + "\n" for row in history))
        self.board = None
        if recipe.runtime.tensorboard:
            from torch.utils.tensorboard import SummaryWriter

            self.board = SummaryWriter(str(folder.tensorboard), purge_step=self.epochs + 1)

    def record(
        self, course: Course, row: dict[str, Any], shown: tuple[Problem, Tensor] | None
    ) -> None:
        self.epochs += 1
        with self.folder.metrics.open("a") as file:
            file.write(json.dumps(row) + "\n")
        say(self._line(course, row))
        if self.board is None:
            return
        for name, value in row.items():
            if name not in ("stage", "epoch") and value is not None:
                self.board.add_scalar(f"{course.name}/{name}", value, self.epochs)
        spacing = -(-course.settings.epochs // MOST_PICTURES // self.recipe.validation.every)
        left = course.settings.epochs - row["epoch"]
        if shown and left // self.recipe.validation.every % spacing == 0:
            picture = _picture(*shown)
            self.board.add_image(f"{course.name}/sample", picture, self.epochs, dataformats="HWC")
        self.board.flush()

    def close(self) -> None:
        if self.board is not None:
            self.board.close()

    def _line(self, course: Course, row: dict[str, Any]) -> str:
        parts = [f"loss {row['loss']:.4g}"]
        if row.get(f"{PREFIX}samples"):
            parts.append(score_text(row, self.recipe.validation.metric))
        if row["non_finite_steps"]:
            parts.append(f"{row['non_finite_steps']} non-finite steps skipped")
        return f"{course.title} epoch {row['epoch']}/{course.settings.epochs}: {', '.join(parts)}"


def _picture(problem: Problem, prediction: Tensor) -> np.ndarray:
    from panosynth.report.sheets import sheet

    rgb = (problem.rgb[0].permute(1, 2, 0) * 255).round().byte().contiguous().cpu().numpy()
    error = (prediction - problem.target).abs() * (problem.target > 0)
    sparse, target, predicted, wrong = (
        depth[0, 0].nan_to_num(0, 0, 0).cpu().numpy()
        for depth in (problem.sparse, problem.target, prediction.clamp(min=0), error)
    )
    panels = {"colour input": rgb, "sparse input": sparse, "target": target}
    return sheet(panels | {"prediction": predicted, "error": wrong})
