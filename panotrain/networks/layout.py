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


def as_planes(features: Tensor, dtype: torch.dtype) -> Tensor:
    """Channels-last features with each channel in one piece."""
    return last_in_gradient(features).contiguous().to(dtype)


class _LastInGradient(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, features: Tensor) -> Tensor:
        return features

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Tensor:
        return gradient.contiguous(memory_format=torch.channels_last)
