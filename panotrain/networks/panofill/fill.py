"""Interpolating sparse depth without weights: the guesses that PanoFill chooses among."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from ..seam import wrap_columns
from .frames import Frames
from .neighbours import Places, find_neighbours

_CELL = 8
"""The side in pixels of the cells from which the distant fills are made."""
_BLUR_WIDTHS = (1.0, 3.0, 9.0, 27.0)


class Fill(NamedTuple):
    """A first dense map, and other guesses as logarithms of their ratio to it, free of any unit."""

    depth: Tensor
    """B×1×H×W: linear in inverse depth between the four neighbours, as a plane is."""
    weights: Tensor
    """B×4×H×W: each neighbour's share of `depth`."""
    levels: Tensor
    """B×4×H×W: each neighbour's own depth."""
    slopes: Tensor
    """B×4×H×W: what to add to `levels` to continue each neighbour's surface as far as the pixel."""
    distant: Tensor
    """B×2×H×W, for large holes: a smooth fill, and a level floor or ceiling."""
    gaps: Tensor
    """B×4×H×W: the pixels to each neighbour."""
    emptiness: Tensor
    """B×1×H×W: the share of quadrants without a neighbour."""
    neighbours: Places
    wraps: bool


def fill(frames: Frames) -> Fill:
    """Fill depth whose sides are multiples of 8. An empty map becomes 1."""
    _, sparse, tilts, wraps = frames
    unmeasured = 1 - sparse.sign()
    distant = _distant_fills(sparse, unmeasured, tilts, wraps)
    offsets = find_neighbours(unmeasured, wraps)
    weights = offsets.linear_weights()
    neighbours = Places(offsets, wraps)
    # An empty quadrant reads the pixel itself, and so finds the smooth fill.
    inverses = neighbours.read(torch.addcmul(sparse, unmeasured, distant[:, :1]).reciprocal_())
    inverse = (weights * inverses).sum(1, keepdim=True)
    # A surface goes on from a neighbour to the pixel as it came from the pixel's mirror image.
    beyond = Places(offsets, wraps, times=2).read(inverse).div_(inverses)
    slopes = beyond.neg_().add_(2).clamp_(0.5, 1.5).log_().mul_(offsets.missing - 1)
    return Fill(
        depth=inverse.reciprocal(),
        weights=weights,
        levels=(inverse / inverses).log_(),
        slopes=slopes,
        distant=distant.mul_(inverse).log_().clamp_(-2, 2),
        gaps=offsets.gaps(),
        emptiness=offsets.missing.mean(1, keepdim=True),
        neighbours=neighbours,
        wraps=wraps,
    )


def _distant_fills(sparse: Tensor, unmeasured: Tensor, tilts: Tensor, wraps: bool) -> Tensor:
    """Depth from a broad average of nearby depths, and from one of nearby heights."""
    measured = 1 - unmeasured
    count = measured.sum((2, 3), keepdim=True)
    unit = torch.where(count > 0, sparse.sum((2, 3), keepdim=True) / count.clamp_min(1), 1)
    steepness = tilts.abs().clamp_min_(0.1).log_()
    logs = (sparse / unit).add_(unmeasured).log_()
    cells = F.avg_pool2d(torch.cat([measured, logs, logs + steepness * measured], dim=1), _CELL)
    rows, columns = cells.shape[-2:]
    blurred = _blurs(rows, False, cells) @ cells.unsqueeze(2) @ _blurs(columns, wraps, cells)
    sums = blurred.sum(2)
    means = sums[:, 1:] / sums[:, :1].clamp_min(1e-30)
    if wraps:
        means = wrap_columns(means, 1)
    means = F.interpolate(means, scale_factor=_CELL, mode="bilinear")
    smooth, height = (means[..., _CELL:-_CELL] if wraps else means).split(1, dim=1)
    return torch.cat([smooth, height - steepness], dim=1).exp_().mul_(unit)


def _blurs(length: int, wraps: bool, like: Tensor) -> Tensor:
    """Gaussian blurs along one axis, as matrices. Wider ones are fainter, and none reaches 0."""
    places = torch.arange(length, device=like.device).float()
    gaps = (places[:, None] - places).abs()
    if wraps:
        gaps = torch.minimum(gaps, length - gaps)
    return torch.stack(
        [(-0.5 * (gaps / width) ** 2).clamp_min(-20).exp() / width**2 for width in _BLUR_WIDTHS]
    )
