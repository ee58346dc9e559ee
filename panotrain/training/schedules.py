"""The learning rate as a function of progress, so that there is no scheduler to save."""

import math

from .recipe import Stage


def learning_rate(stage: Stage, step: int, steps_per_epoch: int) -> float:
    """The rate of the stage's `step`th update, counted from 0."""
    epoch, steps = step // steps_per_epoch, stage.epochs * steps_per_epoch
    warm_steps = int(stage.warmup * steps)
    warmth = min(1, (step + 1) / (warm_steps + 1))
    if stage.schedule == "steps":
        falls = sum(epoch >= milestone for milestone in stage.milestones)
        return warmth * stage.learning_rate * stage.gamma**falls
    if stage.schedule == "cyclic":
        fallen = epoch / (stage.half_cycle or stage.epochs)
    else:
        fallen = max(0, step - warm_steps) / (steps - warm_steps)
    left = 1 - fallen if stage.schedule == "linear" else (1 + math.cos(math.pi * fallen)) / 2
    return warmth * (stage.final_rate + (stage.learning_rate - stage.final_rate) * left)
