"""A filter of its own for each pixel, as shifted multiply-adds in place of a custom CUDA op."""

from itertools import product
from typing import Any

import torch
from torch import Tensor

from .seam import surround


def pixel_filter(
    image: Tensor, filters: Tensor, wraps: bool, kernel: int = 3, dilation: int = 1
) -> Tensor:
    """Filter a B×C×H×W image with another k×k filter for each pixel and channel.

    `filters` is B×k²C×H×W: all channels of the top-left tap, then the other taps row by row.
    """
    padded = surround(image, kernel // 2 * dilation, wraps)
    if not torch.compiler.is_compiling():
        return _PixelFilter.apply(padded, filters, kernel, dilation)
    # Nine slices fuse into one kernel. Larger filters would swell the graph by a node for each tap.
    if kernel > 3:
        taps = filters.unflatten(1, (kernel, kernel, -1))
        return (_all_windows(padded, filters, dilation) * taps).sum(dim=(1, 2))
    first, *others = (window * tap for window, tap in _pairs(padded, filters, kernel, dilation))
    return sum(others, first)


def _pairs(
    padded: Tensor, filters: Tensor, kernel: int, dilation: int
) -> list[tuple[Tensor, Tensor]]:
    """Each tap's shifted view of the image, and its weights."""
    height, width = filters.shape[-2:]
    corners = product(range(0, kernel * dilation, dilation), repeat=2)
    windows = [padded[..., y : y + height, x : x + width] for y, x in corners]
    return list(zip(windows, filters.chunk(kernel**2, dim=1), strict=True))


def _all_windows(padded: Tensor, filters: Tensor, dilation: int) -> Tensor:
    """The same shifts as one B×k×k×C×H×W view."""
    height, width = filters.shape[-2:]
    return padded.unfold(2, height, dilation).unfold(3, width, dilation).permute(0, 2, 3, 1, 4, 5)


class _PixelFilter(torch.autograd.Function):
    """Accumulates in place, where autograd would allocate a full tensor for every slice."""

    @staticmethod
    def forward(ctx: Any, padded: Tensor, filters: Tensor, kernel: int, dilation: int) -> Tensor:
        ctx.save_for_backward(padded, filters)
        ctx.kernel, ctx.dilation = kernel, dilation
        first, *others = _pairs(padded, filters, kernel, dilation)
        total = torch.mul(*first)
        for window, tap in others:
            total.addcmul_(window, tap)
        return total

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None, None]:
        padded, filters = ctx.saved_tensors
        of_padded, of_filters = torch.zeros_like(padded), torch.empty_like(filters)
        for of_window, tap in _pairs(of_padded, filters, ctx.kernel, ctx.dilation):
            of_window.addcmul_(gradient, tap)
        # All taps in one call, so that the largest tensor of the step is written in order.
        of_taps = of_filters.unflatten(1, (ctx.kernel, ctx.kernel, -1))
        torch.mul(gradient[:, None, None], _all_windows(padded, filters, ctx.dilation), out=of_taps)
        return of_padded, of_filters, None, None
