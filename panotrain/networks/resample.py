"""Reading maps at other positions and sizes. Positions are in pixels, from the first centre."""

import torch
from torch import Tensor
from torch.nn import functional as F

from .layout import from_pixels, last_in_gradient, to_pixels
from .pixel_filter import sum_of_products
from .precision import full_precision
from .seam import wrap_columns


def sample(image: Tensor, positions: Tensor, wraps: bool = False) -> Tensor:
    """Bilinear values of B×C×H×W at B×2×h×w positions: columns, then rows.

    Positions beyond an edge read the edge, or the other side if `wraps`.
    """
    height, width = image.shape[-2:]
    if wraps:
        image = wrap_columns(image, 1)
    # grid_sample counts from the middle, in halves of the image.
    middle = _pair(positions, (width - 1) / 2, (height - 1) / 2)
    scale = _pair(positions, 2 / image.shape[-1], 2 / height)
    grid = (positions * scale).sub_(middle * scale)
    with torch.no_grad():
        if wraps:
            turn = 2 * width / image.shape[-1]
            grid[:, 0].sub_((grid[:, 0] / turn).round_(), alpha=turn)
        # A diverged step must end in a non-finite loss, not in a read out of bounds.
        grid.nan_to_num_()
    grid = grid.permute(0, 2, 3, 1).expand(len(image), -1, -1, -1)
    with full_precision(image):
        return F.grid_sample(image, grid, padding_mode="border", align_corners=False)


def _pair(like: Tensor, first: float, second: float) -> Tensor:
    """2×1×1, made on the device: a copy from the host would wait for it."""
    return torch.stack([like.new_full((1, 1), first), like.new_full((1, 1), second)])


def blend(image: Tensor, pixels: Tensor, weights: Tensor) -> Tensor:
    """Weighted sums of K pixels of B×C×H×W, as B×C×h×w in the weights' type.

    `pixels` and `weights` are K×B×h×w, and `pixels` counts through the whole batch. Copying all of
    a pixel's channels at once is several times faster than `sample`, above all backwards.
    """
    taken = to_pixels(image).to(weights.dtype).index_select(0, pixels.flatten())
    pairs = zip(taken.chunk(len(weights)), weights.flatten(1)[..., None], strict=True)
    return from_pixels(sum_of_products(pairs), *pixels.shape[1:])


def between(places: Tensor, size: int) -> tuple[Tensor, Tensor]:
    """The two pixels around each place on an axis, and their weights, along a new first axis."""
    places = places.clamp(0, size - 1)
    # Clamped as integers, so that even NaN gives a valid index.
    before = places.long().clamp(0, size - 1)
    past = places - before
    return torch.stack([before, (before + 1).clamp(max=size - 1)]), torch.stack([1 - past, past])


def enlarge(image: Tensor, down: int, across: int, wraps: bool) -> Tensor:
    """Bilinear upsampling by whole factors, with pixel centres aligned."""
    if down == across == 1:
        return image
    if wraps:
        wider = enlarge(wrap_columns(image, 1), down, across, False)
        return last_in_gradient(wider)[..., across:-across]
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


def sparse_pyramid(sparse: Tensor, levels: int) -> list[Tensor]:
    """Sparse depth at full scale, half scale and so on."""
    pyramid = [sparse]
    while len(pyramid) < levels:
        pyramid.append(halve_sparse(pyramid[-1]))
    return pyramid


def pixel_grid(image: Tensor) -> tuple[Tensor, Tensor]:
    """Every pixel's column (W) and row (H×1)."""
    height, width = image.shape[-2:]
    columns = torch.arange(width, dtype=image.dtype, device=image.device)
    return columns, torch.arange(height, dtype=image.dtype, device=image.device)[:, None]
