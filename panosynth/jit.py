"""The one way in which kernels are compiled. numba is imported when the first one is called."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache, cached_property, partial, update_wrapper
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable)


def kernel(function: Function) -> Function:
    """Compile a serial kernel: numba's thread pools do not survive a fork."""
    return cast(Function, update_wrapper(_Kernel(function), function))


class _Kernel:
    def __init__(self, function: Callable) -> None:
        self._function = function

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        return self._compiled(*arguments, **options)

    @property
    def _numba_type_(self) -> Any:
        """What numba asks of an object that another kernel calls."""
        return self._compiled._numba_type_

    @cached_property
    def _compiled(self) -> Any:
        import numba

        compiled: Any = numba.njit(nogil=True, error_model="numpy")(self._function)
        # A read-only install with no writable home has nowhere to cache, and compiles on every run.
        with suppress(RuntimeError):
            compiled._cache = _quick_cache()(self._function)
        return compiled


@cache
def _quick_cache() -> type:
    from numba.core.caching import FunctionCache
    from numba.core.runtime import rtsys

    class QuickCache(FunctionCache):
        def load_overload(self, signature: Any, context: Any) -> Any:
            """numba's `refresh` imports its whole compiler and SciPy's BLAS, which takes twice as
            long as importing numba. Compiled code needs only the runtime."""
            context.refresh = partial(rtsys.initialize, context)  # numba holds its global lock.
            try:
                return super().load_overload(signature, context)
            finally:
                del context.refresh

    return QuickCache
