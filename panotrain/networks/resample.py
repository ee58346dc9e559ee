"""Reading maps at other positions and sizes. Positions are in pixels, from the first centre."""

import torch
from torch import Tensor
from torch.nn import functional as F

from .precision import full_precision
from .seam import wrap_columns


def sample(image: Tensor, columns: Tensor, rows: Tensor, wraps: bool = False) -> Tensor:
    """Bilinear values of B×C×H×W at B×h×w positions, in the positions' type.

    Positions beyond an edge read the edge, or the other side if `wraps`.
    """
    if wraps:
        columns = columns.remainder(image.shape[-1]) + 1
        image = wrap_columns(image, 1)
    height, width = image.shape[-2:]
    axes = [
        place * (2 / size) + (1 / size - 1) for place, size in [(columns, width), (rows, height)]
    ]
    grid = torch.stack(axes, dim=1)
    # A diverged step must end in a non-finite loss, not in a read out of bounds.
    with torch.no_grad():
        grid.nan_to_num_()
    grid = grid.permute(0, 2, 3, 1).expand(len(image), -1, -1, -1)
    with full_precision(image):
        return F.grid_sample(image.to(grid.dtype), grid, padding_mode="border", align_corners=False)


def enlarge(image: Tensor, down: int, across: int, wraps: bool) -> Tensor:
    """Bilinear upsampling by whole factors, with pixel centres aligned."""
    if down == across == 1:
        return image
    if wraps:
        return enlarge(wrap_columns(image, 1), down, across, False)[..., across:-across]
    return F.interpolate(image, scale_factor=(down, across), mode="bilinear")


def double(image: Tensor) -> Tensor:
    """Repeat each pixel 2×2 times."""
    return F.interpolate(image, scale_factor=2.0, mode="nearest")


def rays_at(rays: Tensor, level: Tensor) -> Tensor:
    """The rays through the pixel centres of a coarser map, `level`."""
    if level.shape[-2:] == rays.shape[-2:]:
        return rays
    return F.interpolate(rays, size=level.shape[-2:], mode="bilinear")


def halve_sparse(sparse: Tensor) -> Tensor:
    """The nearest valid depth of each 2×2 cell, or 0."""
    far = torch.finfo(sparse.dtype).max
    nearest = -F.max_pool2d(torch.where(sparse > 0, -sparse, -far), 2)
    return torch.where(nearest < far, nearest, 0)


def pixel_grid(image: Tensor) -> tuple[Tensor, Tensor]:
    """Every pixel's column (W) and row (H×1)."""
    height, width = image.shape[-2:]
    columns = torch.arange(width, dtype=image.dtype, device=image.device)
    return columns, torch.arange(height, dtype=image.dtype, device=image.device)[:, None]
