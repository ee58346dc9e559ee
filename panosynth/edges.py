"""Where depth jumps."""

import numpy as np

JUMP = np.float32(1.08)
"""The ratio of neighbouring depths that makes an edge."""


def jumps_across(depth: np.ndarray) -> np.ndarray:
    """H×W booleans, true where depth jumps between a valid pixel and the valid one to its right."""
    near = np.minimum(depth[:, :-1], depth[:, 1:])
    far = np.maximum(depth[:, :-1], depth[:, 1:])
    jumps = np.zeros(depth.shape, bool)
    jumps[:, :-1] = (far > JUMP * near) & (near > 0)
    return jumps


def depth_edges(depth: np.ndarray) -> np.ndarray:
    return jumps_across(depth) | jumps_across(depth.T).T
