"""Front, top and side views of a depth map's points, in spherical coordinates.

A pixel's row, column and range already are spherical coordinates. Range is cut into log-spaced
bins, so cells grow with distance. The top view is bin × column, and the side view row × bin.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .resample import pixel_grid, sample
from .seam import wrap_columns

NEAREST_RANGE = 0.1
MOST_CELLS = (32, 64, 32)
"""Of the spherical grid: rows, columns and bins."""


class Cloud(NamedTuple):
    """One point for each pixel."""

    place: Tensor
    """B×1×H×W: each point's position along the range axis, in 0–1."""
    bins: int
    present: Tensor
    """B×1×H×W: 1 where there is a point, else 0."""

    @classmethod
    def of(
        cls, ranges: Tensor, farthest: float, bins: int, present: Tensor | None = None
    ) -> "Cloud":
        """Points beyond either end of the axis fall in its first or last bin."""
        inside = ranges.clamp(NEAREST_RANGE, farthest)
        place = (inside / NEAREST_RANGE).log() / math.log(farthest / NEAREST_RANGE)
        return cls(place, bins, torch.ones_like(place) if present is None else present.to(place))

    def coordinates(self) -> tuple[Tensor, Tensor]:
        """Each pixel centre's row and column in 0–1, as B×1×H×W."""
        columns, rows = pixel_grid(self.place)
        down, across = (rows + 0.5) / len(rows), (columns + 0.5) / len(columns)
        return down.expand_as(self.place), across.expand_as(self.place)

    def cells(self, rows: int, columns: int, bins: int) -> Tensor:
        """B×1×H×W: each point's flat index in a rows × columns × bins grid."""
        height, width = self.place.shape[-2:]
        row = torch.arange(height, device=self.place.device)[:, None] * rows // height
        column = torch.arange(width, device=self.place.device) * columns // width
        # Clamped as integers, so that even NaN gives a valid index.
        return (row * columns + column) * bins + (self.place * bins).long().clamp(0, bins - 1)

    def average(self, values: Tensor, grid: tuple[int, int, int]) -> tuple[Tensor, Tensor]:
        """The mean of B×C×H×W `values` in each cell of a grid, and its occupancy as 0 or 1."""
        weighted = torch.cat([values * self.present, self.present], dim=1).flatten(2)
        cells = self.cells(*grid).flatten(2).expand_as(weighted)
        empty = weighted.new_zeros(*weighted.shape[:2], math.prod(grid))
        sums, counts = empty.scatter_add(2, cells, weighted).split([values.shape[1], 1], dim=1)
        return (sums / counts.clamp(min=1)).unflatten(2, grid), counts.clamp(max=1).unflatten(
            2, grid
        )

    def to_top(self, values: Tensor) -> tuple[Tensor, Tensor]:
        """Means and occupancy, as B×C×bins×W."""
        means, occupied = self.average(values, (1, values.shape[-1], self.bins))
        return means[:, :, 0].transpose(2, 3), occupied[:, :, 0].transpose(2, 3)

    def to_side(self, values: Tensor) -> tuple[Tensor, Tensor]:
        """Means and occupancy, as B×C×H×bins."""
        means, occupied = self.average(values, (values.shape[-2], 1, self.bins))
        return means[:, :, :, 0], occupied[:, :, :, 0]

    def project(self) -> tuple[tuple[Tensor, Tensor], tuple[Tensor, Tensor]]:
        """The top view of the points' mean row and the side view of their mean column."""
        rows, columns = self.coordinates()
        return self.to_top(rows), self.to_side(columns)

    def read(self, top: Tensor, side: Tensor) -> tuple[Tensor, Tensor]:
        """Both views at each point, as B×C×H×W, interpolated along the range axis."""
        columns, rows = pixel_grid(self.place)
        bins = self.place[:, 0] * self.bins - 0.5
        return sample(top, columns.expand_as(bins), bins), sample(side, bins, rows.expand_as(bins))


class SphericalConv(nn.Module):
    """Distance-aware spherical convolution: points to cells, 3×3×3 over occupied ones, and back."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        # Flat, because a module with a 5-D parameter cannot be moved to channels-last.
        self.weight = nn.Parameter(torch.empty(channels, channels, 27))
        nn.init.kaiming_uniform_(self.weight, nonlinearity="relu")

    def forward(self, features: Tensor, cloud: Cloud, wraps: bool) -> Tensor:
        height, width = features.shape[-2:]
        rows, columns, bins = map(min, MOST_CELLS, (height, width, cloud.bins))
        means, occupied = cloud.average(features, (rows, columns, bins))
        neighbours = 27 * F.avg_pool3d(_surround(occupied, wraps), 3, stride=1)
        kernel = self.weight.unflatten(2, (3, 3, 3))
        mixed = F.conv3d(_surround(means, wraps), kernel) / neighbours.clamp(min=1)
        cells = cloud.cells(rows, columns, bins).flatten(2).expand(-1, features.shape[1], -1)
        gathered = mixed.flatten(2).gather(2, cells).unflatten(2, (height, width))
        return gathered.to(features.dtype, memory_format=torch.channels_last)


def _surround(grid: Tensor, wraps: bool) -> Tensor:
    if wraps:
        return F.pad(wrap_columns(grid.transpose(3, 4), 1).transpose(3, 4), (1, 1, 0, 0, 1, 1))
    return F.pad(grid, (1,) * 6)
