"""Scoring the validation split, each sample exactly once on any number of ranks."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from ..devices import autocast
from ..metrics import METRICS, maximised, per_image
from .interruption import Listener
from .learner import Learner
from .objectives import Problem

PREFIX = "val_"


class Scores(NamedTuple):
    figures: dict[str, float | None]
    """Means over the images that have something to score. None where that is not finite."""
    shown: tuple[Problem, Tensor] | None
    """This rank's first frame and its prediction."""


@torch.no_grad()
def validate(learner: Learner, listener: Listener) -> Scores | None:
    """None if a signal cut it short on any rank."""
    network, world, course = learner.network.eval(), learner.world, learner.course
    sums = torch.zeros(len(METRICS) + 1, dtype=torch.float64, device=learner.device)
    shown, cut_short = None, False
    for problem in course.stream.validation(course.pass_size):
        if cut_short := listener.heard:
            break
        with autocast(learner.device, learner.recipe.runtime.precision):
            prediction = network(problem.rgb, problem.sparse, problem.camera)
        scored = problem.target.flatten(1).any(1, keepdim=True)
        rows = per_image(prediction, problem.target).where(scored, 0)
        sums += torch.cat([rows, scored], 1).double().sum(0)
        shown = shown or (problem.rows(0, 1), prediction[:1])
    if any(world.any(cut_short)):
        return None
    *totals, count = world.sum(sums).tolist()
    figures: dict[str, float | None] = {f"{PREFIX}samples": int(count)}
    for name, total in zip(METRICS, totals, strict=True):
        figures[PREFIX + name] = total / count if count and math.isfinite(total) else None
    return Scores(figures, shown)


def score_text(row: dict, metric: str) -> str:
    score = row[PREFIX + metric]
    return f"validation {metric} {'is not finite' if score is None else format(score, '.5g')}"


def is_better(row: dict, best: dict | None, metric: str) -> bool:
    score = row.get(PREFIX + metric)
    if score is None or best is None:
        return score is not None
    held = best[PREFIX + metric]
    return score > held if maximised(metric) else score < held
