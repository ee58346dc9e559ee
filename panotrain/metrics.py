"""The papers' depth metrics, computed image by image."""

import math

import torch
from torch import Tensor

METRICS = (
    "mre",
    "mae_mm",
    "rmse_mm",
    "rmse_log10",
    "rmse_log",
    "delta1",
    "delta2",
    "delta3",
    "imae",
    "irmse",
)
"""`imae` and `irmse` are in 1/km. The deltas are shares of pixels, the only ones to maximise."""

MIN_DEPTH = 1e-3
"""Metres. What a network's output of zero or less is raised to."""


def per_image(prediction: Tensor, target: Tensor, weight: Tensor | None = None) -> Tensor:
    """B×len(METRICS) scores of B×1×H×W or B×H×W metres, over pixels where `target` is positive.

    `weight` broadcasts to `target` and makes each mean a weighted one. An image with nothing to
    score gets a row of NaN. Nothing here waits for the device.
    """
    valid = target > 0
    share = (valid.float() if weight is None else valid * weight).flatten(1)
    truth = torch.where(valid, target.float(), 1).flatten(1)
    guess = torch.where(valid, prediction.float(), 1).flatten(1)
    guess = torch.where(guess <= 0, MIN_DEPTH, guess)
    total = share.sum(1)

    def mean(values: Tensor) -> Tensor:
        return (values * share).sum(1) / total

    error = (guess - truth).abs_()
    relative = error / truth
    inverse = relative / guess
    ratio = torch.maximum(guess, truth) / torch.minimum(guess, truth)
    rmse_log = mean(ratio.log().square_()).sqrt()
    columns = (
        mean(relative),
        mean(error) * 1000,
        mean(error.square()).sqrt() * 1000,
        rmse_log / math.log(10),
        rmse_log,
        *(mean(ratio < 1.25**power) for power in (1, 2, 3)),
        mean(inverse) * 1000,
        mean(inverse.square()).sqrt() * 1000,
    )
    return torch.stack(columns, 1)
