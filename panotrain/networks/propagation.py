"""Spatial propagation: pixels repeatedly take a weighted mean of their neighbours' depths."""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from .pixel_filter import windows
from .resample import pixel_grid, sample
from .seam import surround


def spreading(weights: Tensor, dilation: int, wraps: bool) -> Callable[[Tensor], Tensor]:
    """A function from a B×1×H×W image to the sum of what each pixel's neighbours send to it.

    `weights` is B×(k²−1)×H×W. A pixel sends its value times channel n to the pixel whose n-th
    neighbour it is, counting row by row.
    """
    height, width = weights.shape[-2:]
    kernel = math.isqrt(weights.shape[1] + 1)
    if not torch.compiler.is_compiling():
        # Apart, each plane's gradient is summed over the steps while it is still in the cache.
        planes = weights.split(1, dim=1)
        return lambda image: _Spread.apply(image, kernel, dilation, wraps, *planes)
    before, after = weights.chunk(2, dim=1)
    square = torch.cat([before, torch.zeros_like(weights[:, :1]), after], dim=1)

    def spread(image: Tensor) -> Tensor:
        # Rows, then columns: 2k slices keep the graph small, where k² would swell it.
        sent = surround(square * image, kernel // 2 * dilation, wraps)
        rows = enumerate(sent.split(kernel, dim=1))
        sent = torch.stack([row.narrow(2, n * dilation, height) for n, row in rows]).sum(0)
        columns = enumerate(sent.split(1, dim=1))
        return torch.stack([part.narrow(3, n * dilation, width) for n, part in columns]).sum(0)

    return spread


def _receivers(padded: Tensor, kernel: int, dilation: int) -> list[Tensor]:
    """For each plane of weights, a view of the pixels that it sends to."""
    views = windows(padded, kernel, dilation)[::-1]
    del views[len(views) // 2]
    return views


class _Spread(torch.autograd.Function):
    """Adds onto shifted views in place, so that the weights are never shifted or copied."""

    @staticmethod
    def forward(
        ctx: Any, image: Tensor, kernel: int, dilation: int, wraps: bool, *planes: Tensor
    ) -> Tensor:
        ctx.save_for_backward(image, *planes)
        ctx.settings = kernel, dilation, wraps
        margin = kernel // 2 * dilation
        padded = surround(torch.zeros_like(image), margin, wraps=False)
        for receiver, plane in zip(_receivers(padded, kernel, dilation), planes, strict=True):
            receiver.addcmul_(plane, image)
        total = padded[..., margin:-margin, margin:-margin].clone()
        if wraps:
            total[..., -margin:].add_(padded[..., margin:-margin, :margin])
            total[..., :margin].add_(padded[..., margin:-margin, -margin:])
        return total

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        (image, *planes), (kernel, dilation, wraps) = ctx.saved_tensors, ctx.settings
        received = _receivers(surround(gradient, kernel // 2 * dilation, wraps), kernel, dilation)
        of_image = torch.zeros_like(image)
        for part, plane in zip(received, planes, strict=True):
            of_image.addcmul_(part, plane)
        return of_image, None, None, None, *(part * image for part in received)


def offset_mean(image: Tensor, offsets: Tensor, logits: Tensor, wraps: bool) -> Tensor:
    """The mean of each pixel of a B×1×H×W image and N neighbours that it chose.

    `offsets` is B×2N×H×W, in pixels: N to the right, then N downwards. `logits` is B×(1+N)×H×W,
    the pixel's own first; their softmax gives the weights.
    """
    columns, rows = pixel_grid(image)
    right, down = offsets.chunk(2, dim=1)
    neighbours = sample(image, (columns + right).flatten(1, 2), (rows + down).flatten(1, 2), wraps)
    values = torch.cat([image, neighbours.reshape(right.shape)], dim=1)
    return (logits.softmax(dim=1) * values).sum(dim=1, keepdim=True)
