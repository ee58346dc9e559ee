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
        spread = spread.view_as(across)
        pairings = []
        for first, second, axis in ((down, across, 1), (across, down, 2)):
            within = first.flip(axis).div_(_paired(first, axis))
            reaches = _weighted(within, second, axis)
            between = reaches.flip(3 - axis).div_(_paired(reaches, 3 - axis))
            trust = _weighted(between, _weighted(within, spread, axis), 3 - axis).pow_(-2)
            pairings.append((within, between.mul_(trust), trust))
        (by_column, of_columns, one), (by_row, of_rows, other) = pairings
        total = one.add_(other)
        weights = by_column.mul_(of_columns.div_(total)).addcmul_(by_row, of_rows.div_(total))
        return weights.flatten(1, 2)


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
        # Images are extended until they hold every place, which is cheaper than folding places in.
        self._wraps, self._rim = wraps, (times - 1) * REACH
        self._side = times * REACH if wraps else self._rim
        height, width = offsets.across.shape[-2:]
        row, column, quadrant = (
            torch.arange(count, device=offsets.across.device) for count in (height, width, 4)
        )
        self._rightwards = (quadrant % 2 * 2.0 - 1).view(4, 1, 1)
        self._downwards = (quadrant // 2 * 2.0 - 1).view(4, 1, 1)
        self._columns = (offsets.across * (self._rightwards * times)).add_(column + self._side)
        pitch = width + 2 * self._side
        steps = torch.addcmul(self._columns, offsets.down, self._downwards * (times * pitch))
        self._index = steps.long().add_((row[:, None] + self._rim) * pitch)

    def read(self, image: Tensor) -> Tensor:
        """A B×1×H×W image's values at these places."""
        return self._gather(self._extended(image))

    def path_costs(self, across: Tensor, down: Tensor) -> Tensor:
        """The cost of walking along the row to each neighbour's column, and then along that.

        `across` and `down` are the B×1×H×W costs of entering a pixel from the left and from above.
        """
        here = across.shape[-1]
        across, down = self._extended(across).cumsum(-1), self._extended(down).cumsum(-2)
        corners = (self._rightwards * across).addcmul_(self._downwards, down, value=-1)
        costs = corners.gather(-1, self._columns.long())
        costs.addcmul_(-self._rightwards, across.narrow(-1, self._side, here))
        return costs.addcmul_(self._downwards, self._gather(down))

    def _extended(self, image: Tensor) -> Tensor:
        side, rim = self._side, self._rim
        if self._wraps:
            image, side = wrap_columns(image, side), 0
        return F.pad(image, (side, side, rim, rim), "replicate") if rim else image

    def _gather(self, extended: Tensor) -> Tensor:
        values = extended.flatten(2).expand(-1, 4, -1).gather(2, self._index.flatten(2))
        return values.view(self._index.shape)


def _least_on_each_side(padded: Tensor, axis: int, cost: int) -> Tensor:
    """The least key before each place and after it, stacked, at `cost` for each pixel's travel."""
    length = padded.shape[axis] - 2 * REACH
    travel = torch.arange(-REACH, length + REACH, device=padded.device) * float(cost)
    travel = travel.view(-1, *[1] * (-1 - axis))
    sides = []
    for start, sign in ((0, -1), (REACH, 1)):
        # With the travel from place 0 priced in, the rest is the least of a sliding window.
        window = slice(start, start + length + REACH)
        keys = padded.narrow(axis, start, length + REACH).add(travel[window], alpha=sign)
        for step in _STEPS:
            kept = keys.shape[axis] - step
            keys = torch.minimum(keys.narrow(axis, 0, kept), keys.narrow(axis, step, kept))
        sides.append(keys.sub_(travel[REACH:-REACH], alpha=sign))
    return torch.cat(sides, dim=1)


def _paired(values: Tensor, axis: int) -> Tensor:
    """The sum along an axis of two. It is several times quicker than `sum`."""
    return torch.add(*values.split(1, axis))


def _weighted(shares: Tensor, values: Tensor, axis: int) -> Tensor:
    (first, second), (one, other) = shares.split(1, axis), values.split(1, axis)
    return (first * one).addcmul_(second, other)
