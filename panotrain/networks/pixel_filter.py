"""A filter of its own for each pixel, as shifted multiply-adds in place of a custom CUDA op."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

from .seam import surround, windows


def pixel_filter(image: Tensor, filters: Tensor, wraps: bool) -> Tensor:
    """Filter a B×C×H×W image with another 3×3 filter for each pixel and channel.

    `filters` is B×9C×H×W: all channels of the top-left tap, then the other taps row by row.
    """
    padded = surround(image, 1, wraps)
    if not torch.compiler.is_compiling():
        return _PixelFilter.apply(padded, filters)
    first, *others = (window * tap for window, tap in _pairs(padded, filters))
    return sum(others, first)


def sum_of_products(pairs: Iterable[tuple[Tensor, Tensor]]) -> Tensor:
    """Summed in place, with no tensor for each product."""
    first, *others = pairs
    total = torch.mul(*first)
    for pair in others:
        total.addcmul_(*pair)
    return total


def _pairs(padded: Tensor, filters: Tensor) -> list[tuple[Tensor, Tensor]]:
    return list(zip(windows(padded, 3), filters.chunk(9, dim=1), strict=True))


class _PixelFilter(torch.autograd.Function):
    """Accumulates in place, where autograd would allocate a full tensor for every slice."""

    @staticmethod
    def forward(ctx: Any, padded: Tensor, filters: Tensor) -> Tensor:
        ctx.save_for_backward(padded, filters)
        return sum_of_products(_pairs(padded, filters))

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor]:
        padded, filters = ctx.saved_tensors
        of_padded, of_filters = torch.zeros_like(padded), torch.empty_like(filters)
        for of_window, tap in _pairs(of_padded, filters):
            of_window.addcmul_(gradient, tap)
        # All taps in one call, so that the largest tensor of the step is written in order.
        height, width = filters.shape[-2:]
        shifts = padded.unfold(2, height, 1).unfold(3, width, 1).permute(0, 2, 3, 1, 4, 5)
        torch.mul(gradient[:, None, None], shifts, out=of_filters.unflatten(1, (3, 3, -1)))
        return of_padded, of_filters
