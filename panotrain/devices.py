"""Which device to compute on, in what precision, and how much memory it offers."""

import ctypes
import re
from typing import TypeVar, get_args

import torch
from torch import nn

from panosynth.errors import UserError, unknown_name
from panosynth.machine import available_memory

from .distributed import launch
from .networks.custom import CustomNetwork
from .precisions import Precision

Module = TypeVar("Module", bound=nn.Module)
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, M_MMAP_MAX = -1, -3, -4


def choose_device(name: str | torch.device | None = None) -> torch.device:
    """`cpu`, `cuda` or `cuda:N`. None or `auto` is this rank's GPU, or else the CPU."""
    text = str(name or "auto").lower()
    if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", text):
        raise UserError(f"Unknown device {name!r}. Choose from: auto, cpu, cuda, cuda:N.")
    if text == "cpu" or (text == "auto" and not torch.cuda.is_available()):
        return torch.device("cpu")
    count = torch.cuda.device_count()
    # A launcher may show each rank all of the node's GPUs, or only its own.
    index = int(text[5:]) if ":" in text else launch().local_rank % max(count, 1)
    if index >= count:
        raise UserError(
            f"Device {text!r} is not available: PyTorch {torch.__version__} sees {count} GPUs. "
            "Choose the device cpu, or check the driver and CUDA_VISIBLE_DEVICES."
        )
    return torch.device("cuda", index)


def has_bf16(device: torch.device) -> bool:
    """Whether the hardware computes in bf16 itself. Emulating it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    return torch.cpu._is_avx512_bf16_supported()


def uses_bf16(device: torch.device, precision: str) -> bool:
    if precision not in get_args(Precision):
        raise unknown_name("precision", precision, get_args(Precision))
    return has_bf16(device) if precision == "auto" else precision == "bf16"


def autocast(device: torch.device, precision: str = "auto") -> torch.autocast:
    """The context for a forward pass."""
    return torch.autocast(device.type, torch.bfloat16, enabled=uses_bf16(device, precision))


def place(module: Module, device: torch.device) -> Module:
    """Move `module` to `device`, with its 2D filters channels-last."""
    module.to(device)
    if isinstance(module, CustomNetwork):
        # A user's code may count on the default layout, as `Tensor.view` does.
        return module
    # Module.to(memory_format=...) would fail on the filters of 3D convolutions.
    for parameter in module.parameters():
        if parameter.dim() == 4:
            parameter.data = parameter.data.to(memory_format=torch.channels_last)
    return module


def keep_freed_memory(bounded: bool = False) -> None:
    """Stop glibc from returning large tensors to the kernel, only to fault them in again.

    If `bounded`, the largest tensors still go back, and the heap keeps at most 256 MB spare.
    """
    mallopt = getattr(ctypes.CDLL(None), "mallopt", None)
    if mallopt and bounded:
        mallopt(M_MMAP_THRESHOLD, 32 << 20)
        mallopt(M_TRIM_THRESHOLD, 256 << 20)
    elif mallopt:
        mallopt(M_MMAP_MAX, 0)
        mallopt(M_TRIM_THRESHOLD, 2**31 - 1)


def tune_for_training(device: torch.device) -> None:
    """Process-wide settings that pay when the same step runs many times."""
    if device.type == "cuda":
        torch.backends.cudnn.benchmark = True
    else:
        keep_freed_memory()


def usable_memory(device: torch.device, ranks_on_node: int = 1) -> int:
    """The bytes that one rank may plan to fill."""
    if device.type == "cuda":
        return int(0.9 * (torch.cuda.mem_get_info(device)[0] + torch.cuda.memory_reserved(device)))
    # A share of the total, because what is free now would differ when a run resumes.
    return available_memory() // 2 // ranks_on_node
