"""The papers' depth metrics, computed image by image.

Recipes name metrics, so torch is imported only to compute them.
"""

from __future__ import annotations

import math
from functools import reduce
from typing import TYPE_CHECKING

if TYPE_CHECKING:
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
"""`imae` and `irmse` are in 1/km. The deltas are shares of pixels."""

MIN_DEPTH = 1e-3
"""Metres. What a network's output of zero or less is raised to."""

_DELTA_LIMITS = (1.25, 1.25**2, 1.25**3)
_BAND_PIXELS = 2**18
"""Larger frames are summed in bands of rows, whose intermediate maps stay in the cache."""


def maximised(metric: str) -> bool:
    """Whether more is better."""
    return metric.startswith("delta")


def per_image(prediction: Tensor, target: Tensor, weight: Tensor | None = None) -> Tensor:
    """B×len(METRICS) scores of B×1×H×W or B×H×W metres, where `target` is not 0 for missing.

    `weight` broadcasts to `target` and makes each mean a weighted one. An image with nothing to
    score gets a row of NaN. Nothing here waits for the device.
    """
    import torch

    maps = [prediction.detach().float(), target.float()]
    if weight is not None:
        maps.append(weight.expand_as(target))
    rows = max(1, _BAND_PIXELS // target.shape[-1])
    bands = zip(*(each.split(rows, dim=-2) for each in maps), strict=True)
    sums = reduce(torch.add, (_sums(*band) for band in bands))
    mre, mae, mse, imae, imse, *deltas, mse_log = sums[1:] / sums[0]
    rmse_log = mse_log.sqrt()
    in_mm, in_logs = (mae * 1000, mse.sqrt() * 1000), (rmse_log / math.log(10), rmse_log)
    return torch.stack([mre, *in_mm, *in_logs, *deltas, imae * 1000, imse.sqrt() * 1000], 1)


def _sums(prediction: Tensor, target: Tensor, weight: Tensor | None = None) -> Tensor:
    """10×B sums over the scored pixels: their count, and then the terms of each mean."""
    import torch

    def summed(values: Tensor) -> Tensor:
        return (values if weight is None else values * weight).flatten(1).sum(1)

    # Masks are floats, since work on booleans is slow. Unscored pixels are 1 in both maps.
    scored, truth = target.sign(), torch.threshold(target, 0, 1)
    guess = torch.threshold_(torch.where(target.bool(), prediction, 1), 0, MIN_DEPTH)
    # Each map is overwritten once it has been summed, so that few are in the cache at a time.
    ratio = torch.maximum(guess, truth).div_(torch.minimum(guess, truth))
    error = (guess - truth).abs_()
    relative = torch.div(error, truth, out=truth)
    sums = [summed(scored), summed(relative), summed(error), summed(error.square_())]
    inverse, spare = relative.div_(guess), error
    sums += [summed(inverse), summed(inverse.square_())]
    sums += [summed(torch.mul(scored, limit, out=spare).gt_(ratio)) for limit in _DELTA_LIMITS]
    return torch.stack([*sums, summed(ratio.log_().square_())])
