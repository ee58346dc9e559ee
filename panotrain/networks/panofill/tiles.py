"""Running a completion network on frames of any size, in bounded memory."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional as F

from ...camera_batch import CameraBatch
from ..seam import surround

Complete = Callable[[Tensor, Tensor, CameraBatch], Tensor]

NATIVE_PIXELS = 640 * 320
"""Larger frames have holes wider than the network sees, so they are first completed smaller."""
WHOLE_PIXELS = 1024 * 512
"""Larger frames are cut into tiles."""
TILE = 512
HALO = 32
"""The context around each tile. After seeding, every pixel has a point nearer than this."""
_SEED_SPACING = 4
_SEED_CLEARANCE = 3
"""Seeds keep this many spacings away from measurements."""


def complete_any_size(
    complete: Complete, rgb: Tensor, sparse: Tensor, camera: CameraBatch, stride: int
) -> Tensor:
    """Coarse to fine: the result at half size seeds the wide holes, and tiles do the rest.

    `complete` takes any size, but closes the seam only of widths that are multiples of `stride`.
    """
    height, width = sparse.shape[-2:]
    if height * width > NATIVE_PIXELS:
        coarse = complete_any_size(complete, *_halved(rgb, sparse, camera), stride)
        sparse = _seeded(sparse, coarse, camera.wraps)
    if height * width <= WHOLE_PIXELS and not (camera.wraps and width % stride):
        return complete(rgb, sparse, camera)
    bands = []
    for rows in _spans(height):
        tiles = [_tile(complete, rgb, sparse, camera, rows, columns) for columns in _spans(width)]
        bands.append(torch.cat(tiles, dim=-1))
    return torch.cat(bands, dim=-2)


def _spans(length: int) -> list[slice]:
    """Equal parts of at most `TILE`."""
    count = -(-length // TILE)
    return [slice(length * part // count, length * (part + 1) // count) for part in range(count)]


def _tile(
    complete: Complete,
    rgb: Tensor,
    sparse: Tensor,
    camera: CameraBatch,
    rows: slice,
    columns: slice,
) -> Tensor:
    width = sparse.shape[-1]
    top, left, right = max(rows.start - HALO, 0), columns.start - HALO, columns.stop + HALO
    if not camera.wraps:
        left, right = max(left, 0), min(right, width)
    around = torch.arange(left, right, device=sparse.device) % width
    rgb, sparse, rays = (
        image[..., top : rows.stop + HALO, around] for image in (rgb, sparse, camera.rays)
    )
    depth = complete(rgb, sparse, CameraBatch(rays, wraps=False))
    return depth[
        ..., rows.start - top : rows.stop - top, columns.start - left : columns.stop - left
    ]


def _halved(rgb: Tensor, sparse: Tensor, camera: CameraBatch) -> tuple[Tensor, Tensor, CameraBatch]:
    """Depth is never blended: each 2×2 block keeps one of its measurements."""
    rgb, rays = (F.avg_pool2d(image, 2, ceil_mode=True) for image in (rgb, camera.rays))
    return rgb, F.max_pool2d(sparse, 2, ceil_mode=True), CameraBatch(rays, camera.wraps)


def _seeded(sparse: Tensor, coarse: Tensor, wraps: bool) -> Tensor:
    """Add a grid of points from the half-size `coarse`, wherever no measurement is near."""
    cells = F.max_pool2d(sparse, _SEED_SPACING, ceil_mode=True)
    nearby = F.max_pool2d(surround(cells, _SEED_CLEARANCE, wraps), 2 * _SEED_CLEARANCE + 1, 1)
    seeds = coarse[..., :: _SEED_SPACING // 2, :: _SEED_SPACING // 2]
    seeded = sparse.clone()
    seeded[..., ::_SEED_SPACING, ::_SEED_SPACING] += torch.where(nearby > 0, 0, seeds)
    return seeded
