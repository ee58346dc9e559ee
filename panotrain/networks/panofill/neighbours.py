"""Each pixel's nearest measurement up-left, up-right, down-left and down-right.

This is batched tensor arithmetic of fixed shape, so that it runs on the training device after
masking, and exports to ONNX. Tensors with four channels hold the quadrants in that order.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from ..seam import wrap_columns

_STEPS = (32, 16, 8, 4, 2, 1)
REACH = sum(_STEPS)
"""How many pixels away, along each axis, a measurement can be and still count as a neighbour."""

# A search key is (across + down) * _BASE + across: the least is the nearest, and says where it is.
_BASE = REACH + 1
_NOTHING = float(2 * _BASE * _BASE)


class Offsets(NamedTuple):
    """B×4×H×W distances in pixels, without sign. A measured pixel is its own four neighbours."""

    across: Tensor
    down: Tensor
    missing: Tensor
    """1 where a quadrant is empty. The distances are then 0."""

    def gaps(self) -> Tensor:
        """City-block distances, beyond every neighbour's where a quadrant is empty."""
        return (self.across + self.down).add_(self.missing, alpha=2 * _BASE)

    def linear_weights(self) -> Tensor:
        """Weights under which the neighbours average to the pixel's own position, if they can.

        They pair the neighbours by column or by row, mostly whichever gives the nearer ones more.
        """
        across, down = (
            (offset + 1e-3).add_(self.missing, alpha=1e5).unflatten(1, (2, 2))
            for offset in (self.across, self.down)
        )
        spread = (self.across + self.down).square_().add_(1).add_(self.missing, alpha=1e4)
        total = torch.zeros_like(spread)
        for first, second, axis in ((down, across, 1), (across, down, 2)):
            within = _inverse_shares(first, axis)
            between = _inverse_shares((within * second).sum(axis, keepdim=True), 3 - axis)
            weights = within.mul_(between).flatten(1, 2)
            total.addcmul_(weights, (weights * spread).sum(1, keepdim=True).pow_(-2))
        return total.div_(total.sum(1, keepdim=True))


def find_neighbours(unmeasured: Tensor, wraps: bool) -> Offsets:
    """Search a B×1×H×W map of 0 and 1, by a distance transform in steps that halve."""
    keys = unmeasured * _NOTHING
    keys = wrap_columns(keys, REACH) if wraps else F.pad(keys, (REACH, REACH), value=_NOTHING)
    keys = _least_on_each_side(keys, -1, _BASE + 1)
    keys = _least_on_each_side(F.pad(keys, (0, 0, REACH, REACH), value=_NOTHING), -2, _BASE)
    missing = (keys / _NOTHING).floor_()
    distance = (keys.sub_(missing, alpha=_NOTHING) / _BASE).floor_()
    across = keys.sub_(distance, alpha=_BASE)
    return Offsets(across, distance.sub_(across), missing)


class Places:
    """The pixels `times` as far away as the neighbours. They stop at the image's edges."""

    def __init__(self, offsets: Offsets, wraps: bool, times: int = 1) -> None:
        height, width = offsets.across.shape[-2:]
        row, column, quadrant = (
            torch.arange(count, device=offsets.across.device) for count in (height, width, 4)
        )
        self._rightwards = (quadrant % 2 * 2.0 - 1).view(4, 1, 1)
        self._downwards = (quadrant // 2 * 2.0 - 1).view(4, 1, 1)
        columns = (offsets.across * (self._rightwards * times)).add_(column.float())
        self._seam_crossings = (columns + 0.5).div_(width).floor_() if wraps else None
        if self._seam_crossings is not None:
            columns.sub_(self._seam_crossings, alpha=width)
        self._columns = columns.clamp_(0, width - 1).long()
        rows = (offsets.down * (self._downwards * times)).add_(row.float()[:, None])
        self._index = rows.clamp_(0, height - 1).mul_(width).long().add_(self._columns)

    def read(self, image: Tensor) -> Tensor:
        """A B×1×H×W image's values at these places."""
        values = image.flatten(2).expand(-1, 4, -1).gather(2, self._index.flatten(2))
        return values.view(self._index.shape)

    def path_costs(self, across: Tensor, down: Tensor) -> Tensor:
        """The cost of walking along the row to each place's column, and then along that.

        `across` and `down` are the B×1×H×W costs of entering a pixel from the left and from above.
        """
        across, down = across.cumsum(-1), down.cumsum(-2)
        along_row = self._rightwards * across
        costs = torch.addcmul(along_row, self._downwards, down, value=-1).gather(-1, self._columns)
        costs = costs.sub_(along_row).addcmul_(self._downwards, self.read(down))
        if self._seam_crossings is not None:
            costs.addcmul_(self._seam_crossings, along_row[..., -1:])
        return costs


def _least_on_each_side(padded: Tensor, axis: int, cost: int) -> Tensor:
    """The least key before each place and after it, stacked, at `cost` for each pixel's travel."""
    length = padded.shape[axis] - REACH
    before, after = padded.narrow(axis, 0, length), padded.narrow(axis, REACH, length)
    for step in _STEPS:
        length -= step
        before = torch.minimum(
            before.narrow(axis, step, length), before.narrow(axis, 0, length) + step * cost
        )
        after = torch.minimum(
            after.narrow(axis, 0, length), after.narrow(axis, step, length) + step * cost
        )
    return torch.cat([before, after], dim=1)


def _inverse_shares(distances: Tensor, axis: int) -> Tensor:
    nearness = distances.reciprocal()
    return nearness.div_(nearness.sum(axis, keepdim=True))
