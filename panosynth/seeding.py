"""Randomness as a function of names and numbers, never of process state."""

from hashlib import blake2b

import numpy as np


def derive_seed(*key: int | str) -> int:
    """A 63-bit seed that is the same for the same key on every machine."""
    text = "\0".join(map(str, key)).encode(errors="surrogateescape")
    return int.from_bytes(blake2b(text, digest_size=8).digest()) >> 1


def generator(*key: int | str) -> np.random.Generator:
    return np.random.default_rng(derive_seed(*key))
