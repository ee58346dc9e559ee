"""Three-vectors as tuples, which compiled code keeps in registers."""

import math

import numpy as np

from ..jit import kernel

Vector = tuple[float, float, float]


@kernel
def vector(values: np.ndarray) -> Vector:
    return np.float64(values[0]), np.float64(values[1]), np.float64(values[2])


@kernel
def pixel(image: np.ndarray, row: int, column: int) -> Vector:
    return (
        np.float64(image[row, column, 0]),
        np.float64(image[row, column, 1]),
        np.float64(image[row, column, 2]),
    )


@kernel
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@kernel
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@kernel
def scaled(a: Vector, factor: float) -> Vector:
    return a[0] * factor, a[1] * factor, a[2] * factor


@kernel
def moved(a: Vector, direction: Vector, amount: float) -> Vector:
    return a[0] + direction[0] * amount, a[1] + direction[1] * amount, a[2] + direction[2] * amount


@kernel
def unit(a: Vector) -> Vector:
    return scaled(a, 1 / math.sqrt(dot(a, a)))
