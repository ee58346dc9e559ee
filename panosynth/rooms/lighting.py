"""How much light reaches each pixel: lamps, shadows, sun patches and the dimness of corners."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..jit import kernel
from .building import View
from .dice import Dice
from .solids import seen_from
from .tracing import trace
from .vectors import Vector, cross, dot, moved, scaled, unit


class Lights(NamedTuple):
    """In the camera's frame."""

    up: Vector
    ambient: float
    sky: Vector
    """Ambient light is stronger from this direction, by its length."""
    flash: float
    """A lamp at the camera, as in 3D60."""
    flash_falloff: float
    lamp: float
    lamp_position: Vector
    lamp_tint: Vector
    sun: float
    sun_direction: Vector
    sun_patch: Vector
    """A point on the middle of the beam."""
    corners: float
    """How much ambient occlusion darkens."""
    grime: float
    """How unevenly all surfaces reflect."""


def _as_vector(values: np.ndarray) -> Vector:
    x, y, z = values.tolist()
    return x, y, z


def choose_lights(dice: Dice, view: View) -> Lights:
    def sideways(amount: float) -> np.ndarray:
        return np.array([dice.within(amount), 0, dice.within(amount)])

    flash, warmth = dice.chance(0.45), dice.between(-0.15, 0.3)
    sun = view.up + sideways(1.5)
    return Lights(
        up=_as_vector(view.up),
        ambient=dice.scale(0.02, 0.3) if flash else dice.scale(0.15, 0.8),
        sky=_as_vector(view.up * dice.between(-0.1, 0.35) + sideways(0.3)),
        flash=dice.between(0.8, 2) * flash,
        flash_falloff=dice.scale(0.08, 0.8),
        lamp=dice.scale(0.03, 0.5) if flash else dice.scale(0.15, 1.5),
        lamp_position=_as_vector(view.lamp),
        lamp_tint=(1 + warmth, 1.0, 1 - warmth),
        sun=dice.scale(0.4, 2.5) * dice.chance(0.3),
        sun_direction=_as_vector(sun / np.linalg.norm(sun)),
        sun_patch=_as_vector(sideways(2) - 1.4 * view.up),
        corners=dice.between(0.3, 1.7),
        grime=dice.scale(0.05, 0.5),
    )


@lru_cache(maxsize=2)
def _octahedral_rays(side: int) -> np.ndarray:
    """Unit rays over the whole sphere, in a square that is indexed without trigonometry."""
    v, u = (np.indices((side, side)) + 0.5) * 2 / side - 1
    z = 1 - np.abs(u) - np.abs(v)
    x = np.where(z < 0, np.copysign(1 - np.abs(v), u), u)
    y = np.where(z < 0, np.copysign(1 - np.abs(u), v), v)
    rays = np.stack([x, y, z], axis=-1)
    rays = (rays / np.linalg.norm(rays, axis=-1, keepdims=True)).astype(np.float32)
    rays.flags.writeable = False
    return rays


def shadow_map(view: View, side: int) -> np.ndarray:
    """The distance from the lamp to the nearest solid in each direction."""
    solids = seen_from(view.solids, view.lamp, np.eye(3))
    beyond_fitting = solids[np.searchsorted(solids["distance"], 0.3) :]
    return trace(beyond_fitting, _octahedral_rays(side))[0]


@kernel
def unshadowed(shadows: np.ndarray, from_lamp: Vector, distance: float, normal: Vector) -> float:
    """The share of the lamp that a point sees."""
    side = len(shadows)
    # Lifting the point by about a texel keeps a surface from shadowing itself.
    x, y, z = lifted = moved(from_lamp, normal, distance * 6 / side)
    distance = math.sqrt(dot(lifted, lifted))
    inverse = 1 / (abs(x) + abs(y) + abs(z))
    u, v = x * inverse, y * inverse
    if z < 0:
        u, v = math.copysign(1 - abs(v), u), math.copysign(1 - abs(u), v)
    u, v = (u + 1) * side / 2 - 0.5, (v + 1) * side / 2 - 0.5
    column, row = min(max(int(u), 0), side - 2), min(max(int(v), 0), side - 2)
    u, v = ramp(u - column), ramp(v - row)
    above = (shadows[row, column] > distance) * (1 - u) + (shadows[row, column + 1] > distance) * u
    below = (shadows[row + 1, column] > distance) * (1 - u)
    below += (shadows[row + 1, column + 1] > distance) * u
    return above * (1 - v) + below * v


@kernel
def ramp(x: float) -> float:
    return 0.0 if x < 0 else 1.0 if x > 1 else x


@kernel
def sunlight(lights: Lights, point: Vector, normal: Vector, footprint: float) -> float:
    """A beam as through a window of four panes."""
    across = unit(cross(lights.sun_direction, lights.up))
    offset = moved(point, lights.sun_patch, -1.0)
    u, v = abs(dot(offset, across)), abs(dot(offset, cross(across, lights.sun_direction)))
    inside = 0.27 - max(abs(u - 0.3), abs(v - 0.3))
    facing = ramp(dot(normal, lights.sun_direction))
    return lights.sun * facing * ramp(0.5 + inside / (footprint + 0.015))


@kernel
def lamplight(
    lights: Lights, shadows: np.ndarray, point: Vector, normal: Vector, sight: Vector, gloss: float
) -> tuple[float, float]:
    """The lamp's diffuse light and its highlight."""
    from_lamp = moved(point, lights.lamp_position, -1.0)
    squared = dot(from_lamp, from_lamp)
    distance = math.sqrt(squared)
    beam = scaled(from_lamp, 1 / distance)
    facing = -dot(normal, beam)
    if facing <= 0:
        return 0.0, 0.0
    power = lights.lamp * unshadowed(shadows, from_lamp, distance, normal) / (0.6 + 0.1 * squared)
    mirrored = ramp(-dot(moved(beam, normal, 2 * facing), sight))
    return power * facing, power * gloss * mirrored**16


@kernel
def occlusion(surface: np.ndarray, offsets: np.ndarray, wrap: bool) -> np.ndarray:
    """H×W: how much nearby geometry rises above each point's tangent plane, from 0 to 1.

    `surface` is 6×H×W points and normals. Far neighbours count for nothing, so that depth edges
    get no halo, which a network would learn to read.
    """
    _, height, width = surface.shape
    total = np.zeros((height, width), np.float32)
    tiny, bias, one = np.float32(1e-6), np.float32(0.1), np.float32(1)
    share, falloff, zero = np.float32(1 / len(offsets)), np.float32(5), np.float32(0)
    for row in range(height):
        for k in range(len(offsets)):
            other, shift = min(max(row + offsets[k, 0], 0), height - 1), offsets[k, 1]
            for lap in range(-1 if wrap else 0, 2 if wrap else 1):
                moved_by = shift + lap * width
                # Unsigned indices spare the check for negative ones, which would prevent SIMD.
                for column in range(max(0, -moved_by), min(width, width - moved_by)):
                    here, there = np.uint64(column), np.uint64(column + moved_by)
                    x = surface[0, other, there] - surface[0, row, here]
                    y = surface[1, other, there] - surface[1, row, here]
                    z = surface[2, other, there] - surface[2, row, here]
                    squared = x * x + y * y + z * z + tiny
                    rise = x * surface[3, row, here] + y * surface[4, row, here]
                    rise = (rise + z * surface[5, row, here]) / np.sqrt(squared) - bias
                    rise = rise if rise > zero else zero
                    total[row, here] += share * rise / (one + falloff * squared)
    return total
