"""Where depth jumps."""

from typing import Any

import numpy as np

from .jit import kernel

JUMP = np.float32(1.08)
"""The ratio of neighbouring depths that makes an edge."""


def jumps(first: Any, second: Any, ratio: np.float32) -> Any:
    """Whether two depths are valid and more than `ratio` apart. Arrays are compared by element."""
    return ((first > ratio * second) | (second > ratio * first)) & (first > 0) & (second > 0)


is_jump = kernel(jumps)
"""The same, for kernels."""


def jumps_across(depth: np.ndarray) -> np.ndarray:
    """H×W booleans, true where depth jumps between a valid pixel and the valid one to its right."""
    across = np.zeros(depth.shape, bool)
    across[:, :-1] = jumps(depth[:, :-1], depth[:, 1:], JUMP)
    return across


def depth_edges(depth: np.ndarray) -> np.ndarray:
    return jumps_across(depth) | jumps_across(depth.T).T
