"""Convolving across the seam where a panorama's left and right edges meet.

In eager mode, autograd answers every slice with a full-size tensor of zeros, which makes the
obvious circular padding cost as much as a narrow convolution. The functions here make one copy, or
touch only the edge columns. Compilers and exporters get the obvious form, which they can fuse.
"""

from collections.abc import Callable
from itertools import product
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .layout import round_up

MOST_COPIED = 2**21
"""A CPU widens a map of up to this many values within its cache, at next to no cost."""


def wrap_columns(image: Tensor, count: int) -> Tensor:
    """Extend the last axis by `count` columns on each side, taken from the other side."""
    if count > image.shape[-1]:
        width = image.shape[-1]
        return image[..., torch.arange(-count, width + count, device=image.device) % width]
    if torch.compiler.is_compiling():
        return _wrapped(image, count)
    return _WrapColumns.apply(image, count)


def surround(image: Tensor, count: int, wraps: bool, rows: int | None = None) -> Tensor:
    """Pad all four sides with zeros, or the left and right with each other if `wraps`.

    `rows` is the count above and below, where that differs.
    """
    rows = count if rows is None else rows
    if wraps and count:
        return F.pad(wrap_columns(image, count), (0, 0, rows, rows))
    return F.pad(image, (count, count, rows, rows))


def unsurround(padded: Tensor, count: int, wraps: bool) -> Tensor:
    """A view of the inside. If `wraps`, each side's margin is first added to the other side."""
    rows = padded[..., count:-count, :]
    inside = rows[..., count:-count]
    if wraps:
        inside[..., -count:].add_(rows[..., :count])
        inside[..., :count].add_(rows[..., -count:])
    return inside


def windows(padded: Tensor, kernel: int) -> list[Tensor]:
    """The view of a padded image that each tap of a k×k filter reads, row by row."""
    height, width = (size - kernel + 1 for size in padded.shape[-2:])
    corners = product(range(kernel), repeat=2)
    return [padded[..., y : y + height, x : x + width] for y, x in corners]


def across_seam(
    convolve: Callable[[Tensor, Tensor | None, bool], Tensor],
    image: Tensor,
    layer: nn.Conv2d | nn.ConvTranspose2d,
    margin: int,
    stride: int = 1,
) -> Tensor:
    """A circular convolution that reads `margin` columns beyond each edge.

    `convolve(image, bias, widened)` pads with zeros, unless the image is `widened` by its margins.
    That takes a copy, which large images are spared: convolution is linear, so all that zero
    padding misses is what the outer columns would spill over the seam. Their width must be a
    multiple of the stride.
    """
    small = image.is_cpu and image.numel() <= MOST_COPIED
    if small or image.shape[-1] <= max(layer.out_channels, 32) or torch.compiler.is_compiling():
        return convolve(wrap_columns(image, margin), layer.bias, True)
    image, edges = _TakeEdges.apply(image, round_up(margin, stride))
    return _AddSpill.apply(convolve(image, layer.bias, False), convolve(edges, None, False))


def _wrapped(image: Tensor, count: int) -> Tensor:
    return torch.cat([image[..., -count:], image, image[..., :count]], dim=-1)


def _apart(before: Tensor, after: Tensor) -> Tensor:
    """A batch of twice the size and width: `before` then zeros, and zeros then `after`."""
    count = before.shape[-1]
    both = torch.cat([F.pad(before, (0, count)), F.pad(after, (count, 0))])
    return both.contiguous(memory_format=torch.channels_last)


def _halves(strips: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Undo `_apart`: `before`, the place of its zeros, the place of the other zeros, `after`."""
    first, second = strips.chunk(2)
    count = strips.shape[-1] // 2
    return first[..., :count], first[..., count:], second[..., :count], second[..., count:]


class _WrapColumns(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, image: Tensor, count: int) -> Tensor:
        ctx.count = count
        return _wrapped(image, count)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        count = ctx.count
        inner = gradient[..., count:-count].clone()
        inner[..., -count:].add_(gradient[..., :count])
        inner[..., :count].add_(gradient[..., -count:])
        return inner, None


class _TakeEdges(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, image: Tensor, reach: int) -> tuple[Tensor, Tensor]:
        return image, _apart(image[..., -reach:], image[..., :reach])

    @staticmethod
    def backward(ctx: Any, gradient: Tensor, of_edges: Tensor) -> tuple[Tensor, None]:
        right, _, _, left = _halves(of_edges)
        # In place is safe: this gradient is fresh from the one convolution that read the image.
        gradient[..., -right.shape[-1] :].add_(right)
        gradient[..., : left.shape[-1]].add_(left)
        return gradient, None


class _AddSpill(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, output: Tensor, spill: Tensor) -> Tensor:
        _, onto_left, onto_right, _ = _halves(spill)
        ctx.count = count = onto_left.shape[-1]
        output[..., :count].add_(onto_left)
        output[..., -count:].add_(onto_right)
        ctx.mark_dirty(output)
        return output

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor]:
        strips = _apart(gradient[..., -ctx.count :], gradient[..., : ctx.count])
        return gradient, strips.roll(len(gradient), dims=0)
