"""Interpolating sparse depth without weights: the guesses that PanoFill chooses among.

All of it is batched tensor arithmetic of fixed shape, so that it runs on the training device
after masking, and exports to ONNX. Depth enters only through ratios, so its unit has no effect.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from .seam import wrap_columns

STEPS = (32, 16, 8, 4, 2, 1)
REACH = sum(STEPS)
"""How many pixels away, along each axis, a measurement can be and still count as a neighbour."""
CELL = 8
"""The side in pixels of the cells from which the smooth fill is made."""

# A search key is (across + down) * _BASE + across: the least is the nearest, and says where it is.
_BASE = REACH + 1
_NOTHING = float(2 * _BASE * _BASE)
_BLUR_WIDTHS = (1.0, 3.0, 9.0, 27.0)


class Neighbours:
    """Each pixel's nearest measurement up-left, up-right, down-left and down-right.

    The attributes are B×4×H×W. A measured pixel is its own four neighbours. Where a quadrant is
    empty, `found` is 0 and the neighbour is the pixel itself.
    """

    def __init__(self, measured: Tensor, wraps: bool) -> None:
        keys = _search(measured, wraps)
        self.found = (_NOTHING - keys).clamp_max_(1).clamp_min_(0)
        keys = keys * self.found
        self.distance = (keys / _BASE).floor_()
        self.across = keys.sub_(self.distance, alpha=_BASE)
        self.down = self.distance - self.across
        self.wraps = wraps

        height, width = measured.shape[-2:]
        quadrant = torch.arange(4, device=keys.device).view(4, 1, 1)
        self._rightwards, self._downwards = quadrant % 2 * 2.0 - 1, quadrant // 2 * 2.0 - 1
        self._row = torch.arange(height, device=keys.device).view(-1, 1).float()
        self._column = torch.arange(width, device=keys.device).float()
        self._columns, self._turns = self._columns_at(1)
        self._index = self._flat_index(1, self._columns)

    def gaps(self) -> Tensor:
        """`distance`, but beyond every neighbour's where a quadrant is empty."""
        return torch.add(self.distance, 1 - self.found, alpha=2 * _BASE)

    def read(self, image: Tensor) -> Tensor:
        """A B×1×H×W image's values at the neighbours."""
        return _gather(image, self._index)

    def read_beyond(self, image: Tensor) -> Tensor:
        """Its values twice as far away: at the pixel's mirror images in its neighbours."""
        return _gather(image, self._flat_index(2, self._columns_at(2)[0]))

    def path_costs(self, across: Tensor, down: Tensor) -> Tensor:
        """The cost of walking along the row to each neighbour's column, and then along that.

        `across` and `down` are the B×1×H×W costs of entering a pixel from the left and from above.
        """
        across, down = across.cumsum(-1), down.cumsum(-2)
        corner = (self._rightwards * across - self._downwards * down).gather(-1, self._columns)
        start = across if self._turns is None else across - self._turns * across[..., -1:]
        return corner - self._rightwards * start + self._downwards * self.read(down)

    def linear_weights(self) -> Tensor:
        """Weights under which the neighbours average to the pixel's own position, if they can.

        They pair the neighbours by column or by row, mostly whichever gives the nearer ones more.
        """
        missing = 1 - self.found
        across, down = (
            (offset + 1e-3).add_(missing, alpha=1e5).unflatten(1, (2, 2))
            for offset in (self.across, self.down)
        )
        spread = self.distance.square().add_(1).add_(missing, alpha=1e4)
        total = torch.zeros_like(spread)
        for first, second, axis in ((down, across, 1), (across, down, 2)):
            within = _inverse_shares(first, axis)
            between = _inverse_shares((within * second).sum(axis, keepdim=True), 3 - axis)
            weights = (within * between).flatten(1, 2)
            total.addcmul_(weights, (weights * spread).sum(1, keepdim=True).pow(-2))
        return total / total.sum(1, keepdim=True)

    def _columns_at(self, times: int) -> tuple[Tensor, Tensor | None]:
        """The columns `times` as far away as the neighbours, and the signed seam crossings."""
        width = self._column.shape[0]
        columns = torch.addcmul(self._column, self.across, self._rightwards * times)
        if not self.wraps:
            return columns.clamp_(0, width - 1).long(), None
        turns = (columns + 0.5).div_(width).floor_()
        return columns.sub_(turns, alpha=width).long(), turns

    def _flat_index(self, times: int, columns: Tensor) -> Tensor:
        height, width = columns.shape[-2:]
        rows = torch.addcmul(self._row, self.down, self._downwards * times).clamp_(0, height - 1)
        return torch.add(columns, rows.long(), alpha=width)


class Fill(NamedTuple):
    """A first dense map, and other guesses as logarithms of their ratio to it."""

    depth: Tensor
    """B×1×H×W: linear in inverse depth between the neighbours, as a plane is."""
    neighbours: Neighbours
    weights: Tensor
    """B×4×H×W: each neighbour's share of `depth`."""
    levels: Tensor
    """B×4×H×W: each neighbour's own depth."""
    slopes: Tensor
    """B×4×H×W: what to add to `levels` to continue each neighbour's surface as far as the pixel."""
    distant: Tensor
    """B×2×H×W, for large holes: a smooth fill, and a level floor or ceiling."""


def fill(sparse: Tensor, rays: Tensor, wraps: bool) -> Fill:
    """Fill B×1×H×W depth, whose sides are multiples of `CELL`. An empty map becomes 1."""
    measured = (sparse > 0).float()
    smooth, level = _distant_fills(sparse, measured, rays, wraps).split(1, dim=1)
    neighbours = Neighbours(measured, wraps)
    weights = neighbours.linear_weights()
    # An empty quadrant reads the pixel itself, and so finds the smooth fill.
    inverses = neighbours.read(1 / torch.where(sparse > 0, sparse, smooth))
    inverse = (weights * inverses).sum(1, keepdim=True)
    continued = (2 - neighbours.read_beyond(inverse).div_(inverses)).clamp_(0.5, 1.5)
    return Fill(
        depth=1 / inverse,
        neighbours=neighbours,
        weights=weights,
        levels=(inverse / inverses).log_(),
        slopes=continued.log_().neg_().mul_(neighbours.found),
        distant=torch.cat([smooth, level], dim=1).mul_(inverse).log_().clamp_(-2, 2),
    )


def _search(measured: Tensor, wraps: bool) -> Tensor:
    """The least key in each quadrant, by a distance transform in steps that halve."""
    keys = (1 - measured) * _NOTHING
    keys = wrap_columns(keys, REACH) if wraps else F.pad(keys, (REACH, REACH), value=_NOTHING)
    keys = _least_on_each_side(keys, -1, _BASE + 1)
    return _least_on_each_side(F.pad(keys, (0, 0, REACH, REACH), value=_NOTHING), -2, _BASE)


def _least_on_each_side(padded: Tensor, axis: int, cost: int) -> Tensor:
    """The least key before each place and after it, stacked, at `cost` for each pixel's travel."""
    length = padded.shape[axis] - REACH
    before, after = padded.narrow(axis, 0, length), padded.narrow(axis, REACH, length)
    for step in STEPS:
        length -= step
        before = torch.minimum(
            before.narrow(axis, step, length), before.narrow(axis, 0, length) + step * cost
        )
        after = torch.minimum(
            after.narrow(axis, 0, length), after.narrow(axis, step, length) + step * cost
        )
    return torch.cat([before, after], dim=1)


def _gather(image: Tensor, index: Tensor) -> Tensor:
    return image.flatten(2).expand(-1, 4, -1).gather(2, index.flatten(2)).view(index.shape)


def _inverse_shares(distances: Tensor, axis: int) -> Tensor:
    nearness = 1 / distances
    return nearness / nearness.sum(axis, keepdim=True)


def _distant_fills(sparse: Tensor, measured: Tensor, rays: Tensor, wraps: bool) -> Tensor:
    """Depth from a broad average of nearby depths, and from one of nearby heights."""
    count = measured.sum((2, 3), keepdim=True)
    unit = torch.where(count > 0, sparse.sum((2, 3), keepdim=True) / count.clamp_min(1), 1)
    steepness = rays[:, 1:2].abs().clamp_min(0.1).log()
    logs = torch.where(sparse > 0, sparse / unit, 1).log()
    cells = F.avg_pool2d(torch.cat([measured, logs, logs + steepness * measured], dim=1), CELL)
    rows, columns = cells.shape[-2:]
    blurred = _blurs(rows, False, cells) @ cells.unsqueeze(2) @ _blurs(columns, wraps, cells)
    sums = blurred.sum(2)
    means = sums[:, 1:] / sums[:, :1].clamp_min(1e-30)
    if wraps:
        means = wrap_columns(means, 1)
    means = F.interpolate(means, scale_factor=CELL, mode="bilinear")
    smooth, height = (means[..., CELL:-CELL] if wraps else means).split(1, dim=1)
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
