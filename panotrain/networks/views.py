"""Front, top and side views of a depth map's points, in spherical coordinates.

A pixel's row, column and range already are spherical coordinates. Range is cut into log-spaced
bins, so cells grow with distance. The top view is bin × column, and the side view row × bin.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .layout import from_pixels, to_pixels
from .precision import as_features
from .resample import between, blend, pixel_grid
from .seam import wrap_columns

Grid = tuple[int, int, int]
"""The number of rows, bins and columns."""
NEAREST_RANGE = 0.1
MOST_CELLS = (32, 32, 64)
"""Of the spherical grid."""


class Cloud(NamedTuple):
    """One point for each pixel."""

    place: Tensor
    """B×1×H×W: each point's position along the range axis, in 0–1."""
    bins: int
    present: Tensor | None
    """B×1×H×W: where there is a point. None is everywhere."""

    @classmethod
    def of(
        cls, ranges: Tensor, farthest: float, bins: int, present: Tensor | None = None
    ) -> "Cloud":
        """Points beyond either end of the axis fall in its first or last bin."""
        inside = ranges.clamp(NEAREST_RANGE, farthest)
        place = (inside / NEAREST_RANGE).log() / math.log(farthest / NEAREST_RANGE)
        return cls(place, bins, present)

    def coordinates(self) -> tuple[Tensor, Tensor]:
        """Each pixel centre's row and column in 0–1, as B×1×H×W."""
        columns, rows = pixel_grid(self.place)
        down, across = (rows + 0.5) / len(rows), (columns + 0.5) / len(columns)
        return down.expand_as(self.place), across.expand_as(self.place)

    def cells(self, grid: Grid, bin_of: Tensor | None = None) -> Tensor:
        """B×H×W: each point's index, through the whole batch, in a grid of cells.

        `bin_of` stands in for the bins that the points fall in, and may have more axes in front.
        """
        (rows, bins, columns), (batch, _, height, width) = grid, self.place.shape
        row = torch.arange(batch * height, device=self.place.device) * rows // height
        column = torch.arange(width, device=self.place.device) * columns // width
        if bin_of is None:
            # Clamped as integers, so that even NaN gives a valid index.
            bin_of = (self.place[:, 0] * bins).long().clamp_(0, bins - 1)
        first = row.view(batch, height, 1) * (bins * columns) + column
        return first.add(bin_of, alpha=columns)

    def average(self, values: Tensor, grid: Grid) -> tuple[Tensor, Tensor]:
        """The mean of B×C×H×W `values` in each cell of a grid, and its occupancy as 0 or 1."""
        cells, batch = self.cells(grid).view(-1, 1), len(self.place)

        def total(image: Tensor) -> Tensor:
            pixels = to_pixels(image if self.present is None else image * self.present)
            empty = self.place.new_zeros(batch * math.prod(grid), pixels.shape[1])
            return from_pixels(
                empty.scatter_add_(0, cells.expand_as(pixels), pixels.to(empty.dtype)), batch, *grid
            )

        counts = total(torch.ones_like(self.place))
        return total(values) / counts.clamp(min=1), counts.clamp(max=1)

    @property
    def top_grid(self) -> Grid:
        return 1, self.bins, self.place.shape[-1]

    @property
    def side_grid(self) -> Grid:
        return self.place.shape[-2], self.bins, 1

    def to_top(self, values: Tensor) -> tuple[Tensor, Tensor]:
        """Means and occupancy, as B×C×bins×W."""
        means, occupied = self.average(values, self.top_grid)
        return means.squeeze(2), occupied.squeeze(2)

    def to_side(self, values: Tensor) -> tuple[Tensor, Tensor]:
        """Means and occupancy, as B×C×H×bins."""
        means, occupied = self.average(values, self.side_grid)
        return means.squeeze(4), occupied.squeeze(4)

    def project(self) -> tuple[tuple[Tensor, Tensor], tuple[Tensor, Tensor]]:
        """The top view of the points' mean row and the side view of their mean column."""
        rows, columns = self.coordinates()
        return self.to_top(rows), self.to_side(columns)

    def read(self, top: Tensor, side: Tensor) -> tuple[Tensor, Tensor]:
        """Both views at each point, as B×C×H×W, interpolated along the range axis."""
        bins, weights = between(self.place.squeeze(1) * self.bins - 0.5, self.bins)
        in_top, in_side = self.cells(self.top_grid, bins), self.cells(self.side_grid, bins)
        return blend(top, in_top, weights), blend(side, in_side, weights)


class SphericalConv(nn.Module):
    """Distance-aware spherical convolution: points to cells, 3×3×3 over occupied ones, and back."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        # Flat, because a module with a 5-D parameter cannot be moved to channels-last.
        self.weight = nn.Parameter(torch.empty(channels, channels, 27))
        nn.init.kaiming_uniform_(self.weight, nonlinearity="relu")

    def forward(self, features: Tensor, cloud: Cloud, wraps: bool) -> Tensor:
        batch, _, height, width = features.shape
        rows, bins, columns = map(min, MOST_CELLS, (height, cloud.bins, width))
        means, occupied = cloud.average(features, (rows, bins, columns))
        # The weights are stored by row, column and bin.
        kernel = self.weight.unflatten(2, (3, 3, 3)).transpose(3, 4)
        neighbours = 27 * F.avg_pool3d(F.pad(_widened(occupied, wraps), (0, 0, 1, 1, 1, 1)), 3, 1)
        # Left without a bias, the ONNX exporter makes up one of the wrong shape.
        no_bias = kernel.new_zeros(len(kernel))
        sums = F.conv3d(_widened(as_features(means), wraps), kernel, no_bias, padding=(1, 1, 0))
        mixed = to_pixels(sums) / to_pixels(neighbours).clamp(min=1)
        gathered = mixed.index_select(0, cloud.cells((rows, bins, columns)).flatten())
        return from_pixels(gathered.to(features.dtype), batch, height, width)


def _widened(grid: Tensor, wraps: bool) -> Tensor:
    return wrap_columns(grid, 1) if wraps else F.pad(grid, (1, 1))
