"""The one way in which kernels are compiled."""

from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

import numba

Function = TypeVar("Function", bound=Callable)


def kernel(function: Function) -> Function:
    """Compile a serial kernel: numba's thread pools do not survive a fork."""
    compiled = numba.njit(nogil=True, error_model="numpy")(function)
    # A read-only install with no writable home has nowhere to cache, and compiles on every run.
    with suppress(RuntimeError):
        compiled.enable_caching()
    return compiled
