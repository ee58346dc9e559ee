"""Running a completion network on frames of any size, in bounded memory."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional as F

from ..seam import surround
from .frames import Frames

Complete = Callable[[Frames], Tensor]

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


def complete_any_size(complete: Complete, frames: Frames, stride: int) -> Tensor:
    """Coarse to fine: the result at half size seeds the wide holes, and tiles do the rest.

    `complete` takes any size, but closes the seam only of widths that are multiples of `stride`.
    """
    height, width = frames.sparse.shape[-2:]
    if height * width > NATIVE_PIXELS:
        coarse = complete_any_size(complete, _halved(frames), stride)
        frames = frames._replace(sparse=_seeded(frames.sparse, coarse, frames.wraps))
    if height * width <= WHOLE_PIXELS and not (frames.wraps and width % stride):
        return complete(frames)
    bands = []
    for rows in _spans(height):
        tiles = [_tile(complete, frames, rows, columns) for columns in _spans(width)]
        bands.append(torch.cat(tiles, dim=-1))
    return torch.cat(bands, dim=-2)


def _spans(length: int) -> list[slice]:
    """Equal parts of at most `TILE`."""
    count = -(-length // TILE)
    return [slice(length * part // count, length * (part + 1) // count) for part in range(count)]


def _tile(complete: Complete, frames: Frames, rows: slice, columns: slice) -> Tensor:
    width = frames.sparse.shape[-1]
    top, left, right = max(rows.start - HALO, 0), columns.start - HALO, columns.stop + HALO
    if not frames.wraps:
        left, right = max(left, 0), min(right, width)
    around = torch.arange(left, right, device=frames.sparse.device) % width
    rgb, sparse, tilts = (image[..., top : rows.stop + HALO, around] for image in frames[:3])
    depth = complete(Frames(rgb, sparse, tilts, wraps=False))
    return depth[
        ..., rows.start - top : rows.stop - top, columns.start - left : columns.stop - left
    ]


def _halved(frames: Frames) -> Frames:
    """Depth is never blended: each 2×2 block keeps one of its measurements."""
    # Plane by plane, since pooling three interleaved channels is several times slower.
    *colours, tilts = (
        F.avg_pool2d(plane.contiguous(), 2, ceil_mode=True)
        for plane in (*frames.rgb.split(1, dim=1), frames.tilts)
    )
    sparse = F.max_pool2d(frames.sparse, 2, ceil_mode=True)
    return Frames(torch.cat(colours, dim=1), sparse, tilts, frames.wraps)


def _seeded(sparse: Tensor, coarse: Tensor, wraps: bool) -> Tensor:
    """Add a grid of points from the half-size `coarse`, wherever no measurement is near."""
    cells = F.max_pool2d(sparse, _SEED_SPACING, ceil_mode=True)
    nearby = F.max_pool2d(surround(cells, _SEED_CLEARANCE, wraps), 2 * _SEED_CLEARANCE + 1, 1)
    seeds = coarse[..., :: _SEED_SPACING // 2, :: _SEED_SPACING // 2]
    seeded = sparse.clone()
    seeded[..., ::_SEED_SPACING, ::_SEED_SPACING] += torch.where(nearby > 0, 0, seeds)
    return seeded
