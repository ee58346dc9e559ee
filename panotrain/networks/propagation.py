"""Spatial propagation: pixels repeatedly take a weighted mean of their neighbours' depths."""

import math
from typing import Any

import torch
from torch import Tensor

from .pixel_filter import sum_of_products
from .resample import pixel_grid, sample
from .seam import surround, unsurround, windows


def spread(
    first: Tensor, base: Tensor, gain: Tensor, weights: Tensor, steps: int, wraps: bool
) -> Tensor:
    """What each pixel of B×C×H×W receives from its neighbours in the last of some steps.

    Pixels send `first`, and later `base + gain * received`. `weights` is B×(k²−1)×H×W: a pixel
    sends its value times channel n to the pixel whose n-th neighbour it is, counting row by row.
    """
    if not torch.compiler.is_compiling():
        return _Spread.apply(first, base, gain, weights, steps, wraps)
    (height, width), kernel = weights.shape[-2:], _kernel(weights)
    before, after = weights.chunk(2, dim=1)
    square = torch.cat([before, torch.zeros_like(weights[:, :1]), after], dim=1)

    def send(image: Tensor) -> Tensor:
        # Rows, then columns: 2k slices keep the graph small, where k² would swell it.
        sent = surround(square[:, :, None] * image[:, None], kernel // 2, wraps)
        rows = enumerate(sent.split(kernel, dim=1))
        sent = torch.stack([row.narrow(3, n, height) for n, row in rows]).sum(0)
        columns = enumerate(sent.unbind(1))
        return torch.stack([part.narrow(3, n, width) for n, part in columns]).sum(0)

    received = send(first)
    for _ in range(steps - 1):
        received = send(base + gain * received)
    return received


def _kernel(weights: Tensor) -> int:
    return math.isqrt(weights.shape[1] + 1)


def _receivers(padded: Tensor, kernel: int) -> list[Tensor]:
    """For each plane of weights, a view of the pixels that it sends to."""
    views = windows(padded, kernel)[::-1]
    del views[len(views) // 2]
    return views


class _Spread(torch.autograd.Function):
    """Adds onto shifted views in place, so that the weights are never shifted or copied."""

    @staticmethod
    def forward(
        ctx: Any, sent: Tensor, base: Tensor, gain: Tensor, weights: Tensor, steps: int, wraps: bool
    ) -> Tensor:
        kernel, planes = _kernel(weights), weights.split(1, dim=1)
        # What was sent and received, in turns.
        margin, history = kernel // 2, []
        for _ in range(steps):
            padded = surround(torch.zeros_like(sent), margin, wraps=False)
            for receiver, plane in zip(_receivers(padded, kernel), planes, strict=True):
                receiver.addcmul_(plane, sent)
            received = unsurround(padded, margin, wraps)
            history += [sent, received]
            sent = torch.addcmul(base, gain, received)
        ctx.save_for_backward(gain, weights, *history[:-1])
        ctx.wraps = wraps
        return received.clone()

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        gain, weights, *history = ctx.saved_tensors
        kernel, planes = _kernel(weights), weights.split(1, dim=1)
        of_base, of_gain = torch.zeros_like(gradient), torch.zeros_like(gradient)
        steps = []
        while history:
            of_receivers = _receivers(surround(gradient, kernel // 2, ctx.wraps), kernel)
            of_sent = sum_of_products(zip(of_receivers, planes, strict=True))
            steps.append((history.pop(), *of_receivers))
            if history:
                of_base += of_sent
                of_gain.addcmul_(of_sent, history.pop())
                gradient = of_sent * gain
        # Plane by plane, each gradient is summed over the steps while it is still in the cache.
        of_weights = torch.empty_like(weights)
        sent, *by_plane = zip(*steps, strict=True)
        for of_plane, of_receiver in zip(of_weights.split(1, dim=1), by_plane, strict=True):
            total = sum_of_products(zip(of_receiver, sent, strict=True))
            of_plane.copy_(total.sum_to_size(of_plane.shape))
        return of_sent, of_base, of_gain, of_weights, None, None


def offset_mean(image: Tensor, offsets: Tensor, logits: Tensor, wraps: bool) -> Tensor:
    """The mean of each pixel of a B×1×H×W image and N neighbours that it chose.

    `offsets` is B×2N×H×W, in pixels: N to the right, then N downwards. `logits` is B×(1+N)×H×W,
    the pixel's own first; their softmax gives the weights.
    """
    here = torch.stack(torch.broadcast_tensors(*pixel_grid(image)))[:, None]
    positions = (offsets.unflatten(1, (2, -1)) + here).flatten(3)
    neighbours = sample(image, positions, wraps).view(len(image), -1, *image.shape[2:])
    values = torch.cat([image, neighbours], dim=1)
    return (logits.softmax(dim=1) * values).sum(dim=1, keepdim=True)
