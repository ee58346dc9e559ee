"""Convolving across the seam where a panorama's left and right edges meet.

In eager mode, autograd answers every slice with a full-size tensor of zeros, which makes the
obvious circular padding cost as much as a narrow convolution. The functions here touch only the
edge columns instead. Compilers and exporters get the obvious form, which they can fuse.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F


def wrap_columns(image: Tensor, count: int) -> Tensor:
    """Extend the last axis by `count` columns on each side, taken from the other side."""
    if count > image.shape[-1]:
        width = image.shape[-1]
        return image[..., torch.arange(-count, width + count, device=image.device) % width]
    if torch.compiler.is_compiling():
        return _wrapped(image, count)
    return _WrapColumns.apply(image, count)


def surround(image: Tensor, count: int, wraps: bool) -> Tensor:
    """Pad all four sides with zeros, or the left and right with each other if `wraps`."""
    if wraps:
        return F.pad(wrap_columns(image, count), (0, 0, count, count))
    return F.pad(image, (count,) * 4)


def across_seam(
    convolve: Callable[[Tensor, Tensor | None], Tensor],
    image: Tensor,
    bias: Tensor | None,
    reach: int,
) -> Tensor:
    """Make the zero-padded `convolve(image, bias)` circular, without copying `image`.

    Convolution is linear, so all it misses is what the outer `reach` columns would spill over
    the seam. `reach` and the width must be multiples of the stride.
    """
    image, edges = _TakeEdges.apply(image, reach)
    return _AddSpill.apply(convolve(image, bias), convolve(edges, None))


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
