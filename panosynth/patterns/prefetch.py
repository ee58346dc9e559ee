"""The processor's prefetch instruction, which numba lacks."""

from typing import Any

import numba
from llvmlite import ir
from numba import extending
from numba.core import cgutils

intrinsic: Any = extending.intrinsic  # Its stubs describe the builder, not the call in a kernel.


@intrinsic
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    """In a kernel, `prefetch(array, index)` starts loading an element that is needed soon."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [address.type, *[cgutils.int32_t] * 3])
        hint = builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
        for_reading, keep_close, is_data = map(cgutils.int32_t, (0, 3, 1))
        builder.call(hint, [address, for_reading, keep_close, is_data])

    return numba.void(array, index), emit
