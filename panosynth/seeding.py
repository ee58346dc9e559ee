"""Random and even choices, as a function of names and numbers, never of process state."""

from collections.abc import Sequence
from hashlib import blake2b
from typing import TypeVar

import numpy as np

Item = TypeVar("Item")


def derive_seed(*key: int | str) -> int:
    """A 63-bit seed that is the same for the same key on every machine."""
    text = "\0".join(map(str, key)).encode(errors="surrogateescape")
    return int.from_bytes(blake2b(text, digest_size=8).digest()) >> 1


def generator(*key: int | str) -> np.random.Generator:
    return np.random.default_rng(derive_seed(*key))


def evenly(items: Sequence[Item], count: int | None) -> list[Item]:
    """At most `count` items, evenly spaced, since neighbours in a dataset share a scene."""
    count = min(len(items), count or len(items))
    return [items[step * len(items) // count] for step in range(count)]
