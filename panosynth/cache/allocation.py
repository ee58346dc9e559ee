"""Sparing each sample the page faults of fresh memory, which take longer than reading it."""

from functools import cache

import numpy as np


@cache
def reuse_freed_memory() -> None:
    """Once glibc has freed a block this large, it keeps up to twice as much (see mallopt(3))."""
    np.empty(30 * 2**20, np.uint8)
