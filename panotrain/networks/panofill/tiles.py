"""Running a completion network on frames of any size, in bounded memory."""

from collections import defaultdict
from collections.abc import Callable
from itertools import pairwise, product
from typing import NamedTuple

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


class _Span(NamedTuple):
    """A tile's extent along one axis, with its halo. Across a seam, it runs past the frame."""

    start: int
    length: int
    halo_before: int
    inner_length: int

    @property
    def kept(self) -> slice:
        return slice(self.halo_before, self.halo_before + self.inner_length)


_Tile = tuple[_Span, _Span]


def complete_any_size(complete: Complete, frames: Frames, stride: int) -> Tensor:
    """Coarse to fine: the result at half size seeds the wide holes, and tiles do the rest.

    `complete` takes any size, but closes the seam only of widths that are multiples of `stride`.
    """
    batch, _, height, width = frames.sparse.shape
    if height * width > NATIVE_PIXELS:
        coarse = complete_any_size(complete, _halved(frames), stride)
        frames = frames._replace(sparse=_seeded(frames.sparse, coarse, frames.wraps))
    if height * width <= WHOLE_PIXELS and not (frames.wraps and width % stride):
        return complete(frames)
    bands, strips = _spans(height, wraps=False), _spans(width, frames.wraps)
    tiles, done = list(product(bands, strips)), {}
    for group in _groups(tiles):
        rgb, sparse, tilts = (
            torch.cat([_cut(image, *tile).expand(batch, -1, -1, -1) for tile in group])
            for image in frames[:3]
        )
        depths = complete(Frames(rgb, sparse, tilts, wraps=False)).split(batch)
        for (rows, columns), depth in zip(group, depths, strict=True):
            done[rows, columns] = depth[..., rows.kept, columns.kept]
    return torch.cat([torch.cat([done[band, strip] for strip in strips], -1) for band in bands], -2)


def _spans(length: int, wraps: bool) -> list[_Span]:
    """Equal parts of at most `TILE`."""
    count, spans = -(-length // TILE), []
    for start, stop in pairwise(length * part // count for part in range(count + 1)):
        before, after = (HALO, HALO) if wraps else (min(HALO, start), min(HALO, length - stop))
        spans.append(_Span(start - before, before + stop - start + after, before, stop - start))
    return spans


def _groups(tiles: list[_Tile]) -> list[list[_Tile]]:
    """The tiles that run together. An exported graph holds a copy of the network for each group."""
    if not torch.compiler.is_exporting():
        return [[tile] for tile in tiles]
    by_shape = defaultdict(list)
    for rows, columns in tiles:
        by_shape[rows.length, columns.length].append((rows, columns))
    return list(by_shape.values())


def _cut(image: Tensor, rows: _Span, columns: _Span) -> Tensor:
    around = torch.arange(columns.start, columns.start + columns.length, device=image.device)
    return image[..., rows.start : rows.start + rows.length, around % image.shape[-1]]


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
