"""Memory layout. Convolutions want channels last; work on single channels wants whole planes."""

from typing import Any

import torch
from torch import Tensor


def last_in_gradient(features: Tensor) -> Tensor:
    """`features` as they are, but their gradient comes back dense and channels-last.

    Autograd hands on whatever layout a slice, a mean or a product of planes left it with. On
    those, the CPU's batch norm is over ten times slower.
    """
    return features if torch.compiler.is_compiling() else _LastInGradient.apply(features)


def to_pixels(image: Tensor) -> Tensor:
    """B×C×H×W as a table with a row for each pixel: a view, if the channels are last."""
    return image.movedim(1, -1).flatten(0, -2)


def from_pixels(pixels: Tensor, batch: int, *size: int) -> Tensor:
    """Undo `to_pixels`."""
    return pixels.unflatten(0, (batch, *size)).movedim(-1, 1)


def as_planes(features: Tensor, dtype: torch.dtype) -> Tensor:
    """Channels-last features with each channel's rows in one piece.

    Turning row by row stays within the cache, and takes a third of the time of whole planes.
    """
    if torch.compiler.is_compiling():
        return features.contiguous().to(dtype)
    return _AsPlanes.apply(features, dtype)


def round_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple


def _rows(image: Tensor, dtype: torch.dtype) -> Tensor:
    rows = image.transpose(1, 2).to(dtype, memory_format=torch.contiguous_format, copy=True)
    return rows.transpose(1, 2)


class _AsPlanes(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, features: Tensor, dtype: torch.dtype) -> Tensor:
        ctx.dtype = features.dtype
        return _rows(features, dtype)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return _rows(gradient, ctx.dtype).contiguous(memory_format=torch.channels_last), None


class _LastInGradient(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, features: Tensor) -> Tensor:
        return features

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Tensor:
        return gradient.contiguous(memory_format=torch.channels_last)
