"""GuideNet's per-pixel filter, as nine shifted multiply-adds in place of a custom CUDA op."""

from typing import Any

import torch
from torch import Tensor

from .seam import surround


def guided_filter(features: Tensor, filters: Tensor, wraps: bool) -> Tensor:
    """Filter B×C×H×W features with a 3×3 filter of their own for each pixel and channel.

    `filters` is B×9C×H×W: all channels of the top-left tap, then the other taps row by row.
    """
    if torch.compiler.is_compiling():
        pairs = zip(_windows(surround(features, 1, wraps)), filters.chunk(9, dim=1), strict=True)
        first, *others = (window * tap for window, tap in pairs)
        return sum(others, first)
    return _GuidedFilter.apply(surround(features, 1, wraps), filters)


def _windows(padded: Tensor) -> list[Tensor]:
    height, width = padded.shape[-2] - 2, padded.shape[-1] - 2
    return [padded[..., y : y + height, x : x + width] for y in range(3) for x in range(3)]


class _GuidedFilter(torch.autograd.Function):
    """Accumulates in place, where autograd would allocate a full tensor for every slice."""

    @staticmethod
    def forward(ctx: Any, padded: Tensor, filters: Tensor) -> Tensor:
        ctx.save_for_backward(padded, filters)
        windows, taps = _windows(padded), filters.chunk(9, dim=1)
        total = windows[0] * taps[0]
        for window, tap in zip(windows[1:], taps[1:], strict=True):
            total.addcmul_(window, tap)
        return total

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor]:
        padded, filters = ctx.saved_tensors
        of_padded, of_filters = torch.zeros_like(padded), torch.empty_like(filters)
        for of_window, tap in zip(_windows(of_padded), filters.chunk(9, dim=1), strict=True):
            of_window.addcmul_(gradient, tap)
        # All taps in one call, so that the largest tensor of the step is written in order.
        windows = padded.unfold(2, 3, 1).unfold(3, 3, 1).permute(0, 4, 5, 1, 2, 3)
        torch.mul(gradient[:, None, None], windows, out=of_filters.unflatten(1, (3, 3, -1)))
        return of_padded, of_filters
