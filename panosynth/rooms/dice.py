"""Cheap random choices: a scene makes thousands, and numpy's cost a microsecond each."""

from collections.abc import Sequence
from math import tau
from random import Random
from typing import TypeVar

from .vectors import Vector

Option = TypeVar("Option")


class Dice:
    """Built on `Random.random` alone, the one method whose stream Python promises to keep."""

    def __init__(self, seed: int) -> None:
        self.roll = Random(seed).random

    def between(self, low: float, high: float) -> float:
        return low + (high - low) * self.roll()

    def scale(self, low: float, high: float) -> float:
        """Uniform in the logarithm: small values are common, and large ones occur."""
        return low * (high / low) ** self.roll()

    def within(self, limit: float) -> float:
        return limit * (2 * self.roll() - 1)

    def count(self, low: int, high: int) -> int:
        """Both ends included."""
        return low + int((high - low + 1) * self.roll())

    def chance(self, probability: float) -> bool:
        return self.roll() < probability

    def pick(self, options: Sequence[Option]) -> Option:
        return options[int(len(options) * self.roll())]

    def angle(self) -> float:
        return tau * self.roll()

    def tumble(self, tilt: float = tau / 2) -> Vector:
        """Any yaw, with pitch and roll up to `tilt`."""
        return self.angle(), self.within(tilt), self.within(tilt)
