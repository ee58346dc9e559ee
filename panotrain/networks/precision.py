"""Keeping depth in float32 under autocast, where bf16 steps by 3 cm at 5 m."""

from contextlib import AbstractContextManager, nullcontext

import torch
from torch import Tensor


def _autocasts(tensor: Tensor) -> bool:
    return not tensor.is_meta and torch.is_autocast_enabled(tensor.device.type)


def full_precision(tensor: Tensor) -> AbstractContextManager:
    """Switch autocast off on this tensor's device."""
    return (
        torch.autocast(tensor.device.type, enabled=False) if _autocasts(tensor) else nullcontext()
    )


def as_features(tensor: Tensor) -> Tensor:
    """Cast to autocast's type, so that sums and concatenations do not fall back to float32."""
    return tensor.to(torch.get_autocast_dtype(tensor.device.type)) if _autocasts(tensor) else tensor
