"""From the solid at each pixel to a photograph."""

import math

import numpy as np

from ..jit import kernel
from .lighting import Lights, lamplight, ramp, sunlight
from .solids import hit, main_axis, normal_at, times
from .textures import GRIME, texel
from .vectors import Vector, dot, moved, pixel, scaled

_SUBPIXELS = ((-0.15, -0.45), (-0.45, 0.15), (0.15, 0.45), (0.45, -0.15))


@kernel
def surfaces(
    solids: np.ndarray, rays: np.ndarray, depth: np.ndarray, owner: np.ndarray
) -> np.ndarray:
    """6×H×W: each pixel's point, then its normal."""
    surface = np.empty((6, depth.shape[0], depth.shape[1]), np.float32)
    for row in range(depth.shape[0]):
        for column in range(depth.shape[1]):
            point = scaled(pixel(rays, row, column), np.float64(depth[row, column]))
            normal = normal_at(solids[owner[row, column]], point)
            for axis in range(3):
                surface[axis, row, column] = point[axis]
                surface[3 + axis, row, column] = normal[axis]
    return surface


@kernel
def _texture_position(solid: np.void, point: Vector, normal: Vector) -> tuple[float, float]:
    # Not measured from the solid's centre, so that a pattern runs on across the pieces of a wall.
    x, y, z = times(solid["axes"], point)
    axis = main_axis(times(solid["axes"], normal))
    return (y if axis == 0 else x), (y if axis == 2 else z)


@kernel
def shade(
    solids: np.ndarray,
    materials: np.ndarray,
    bank: np.ndarray,
    lights: Lights,
    shadows: np.ndarray,
    owner: np.ndarray,
    surface: np.ndarray,
    occluded: np.ndarray,
    pixel_angle: float,
) -> np.ndarray:
    """H×W×3 linear radiance."""
    radiance = np.empty((owner.shape[0], owner.shape[1], 3), np.float32)
    for row in range(owner.shape[0]):
        for column in range(owner.shape[1]):
            solid = solids[owner[row, column]]
            material = materials[solid["material"]]
            point, normal = _planes(surface, 0, row, column), _planes(surface, 3, row, column)
            squared = dot(point, point)
            distance = math.sqrt(squared)
            sight = scaled(point, 1 / distance)
            facing = ramp(-dot(normal, sight))
            footprint = distance * pixel_angle / (0.25 + 0.75 * facing)

            u, v = _texture_position(solid, point, normal)
            repeats, gloss = material["repeats"], material["gloss"]
            second, third = texel(
                bank, material["texture"], u * repeats, v * repeats, footprint * repeats
            )

            grime, _ = texel(bank, GRIME, u * 0.41 + v * 0.13, v * 0.37, footprint * 0.4)
            reflectance = 1 + lights.grime * (grime - 0.5)

            light = lights.ambient * solid["ambient"] * (1 + dot(normal, lights.sky))
            flash = lights.flash / (1 + lights.flash_falloff * squared)
            light += flash * (0.1 + 0.9 * facing)
            light *= 1 - 0.85 * ramp(2 * lights.corners * occluded[row, column])
            light += 2 * material["glow"]
            if lights.sun > 0:
                light += sunlight(lights, point, normal, footprint)
            lamp, highlight = lamplight(lights, shadows, point, normal, sight, gloss)
            highlight += 0.3 * flash * gloss * facing**16

            colours = material["colours"]
            for channel in range(3):
                colour = colours[0, channel] * (1 - second - third)
                colour += colours[1, channel] * second + colours[2, channel] * third
                colour *= reflectance
                lit = light + lamp * lights.lamp_tint[channel]
                radiance[row, column, channel] = colour * colour * lit + 0.4 * highlight
    return radiance


@kernel
def _planes(surface: np.ndarray, first: int, row: int, column: int) -> Vector:
    return (
        np.float64(surface[first, row, column]),
        np.float64(surface[first + 1, row, column]),
        np.float64(surface[first + 2, row, column]),
    )


@kernel
def smooth_edges(
    solids: np.ndarray, rays: np.ndarray, owner: np.ndarray, rgb: np.ndarray, wrap: bool
) -> np.ndarray:
    """Anti-alias: where solids meet, more rays decide how much of each neighbour a pixel gets."""
    height, width = owner.shape
    smoothed = rgb.copy()
    for row in range(height):
        for column in range(width):
            up, down = max(row - 1, 0), min(row + 1, height - 1)
            left = column - 1 if column > 0 else width - 1 if wrap else 0
            right = column + 1 if column < width - 1 else 0 if wrap else column
            own = owner[row, column]
            same_in_column = own == owner[up, column] and own == owner[down, column]
            if same_in_column and own == owner[row, left] and own == owner[row, right]:
                continue
            centre, total = pixel(rays, row, column), pixel(rgb, row, column)
            for dy, dx in _SUBPIXELS:
                other_row, other_column = (up if dy < 0 else down), (left if dx < 0 else right)
                colour = pixel(rgb, row, column)
                if own != owner[other_row, column] or own != owner[row, other_column]:
                    ray = scaled(centre, 1 - abs(dy) - abs(dx))
                    ray = moved(ray, pixel(rays, other_row, column), abs(dy))
                    ray = moved(ray, pixel(rays, row, other_column), abs(dx))
                    nearest = hit(solids[own], ray)
                    for r, c in (other_row, column), (row, other_column):
                        t = math.inf if owner[r, c] == own else hit(solids[owner[r, c]], ray)
                        if t < nearest:
                            nearest, colour = t, pixel(rgb, r, c)
                total = moved(total, colour, 1.0)
            for channel in range(3):
                smoothed[row, column, channel] = total[channel] / (len(_SUBPIXELS) + 1) + 0.5
    return smoothed


@kernel
def develop(radiance: np.ndarray, gains: Vector, curve: np.ndarray) -> np.ndarray:
    """H×W×3 uint8: radiance times each channel's gain is an index into the tone curve."""
    rgb = np.empty(radiance.shape, np.uint8)
    for row in range(radiance.shape[0]):
        for column in range(radiance.shape[1]):
            for channel in range(3):
                level = int(radiance[row, column, channel] * gains[channel])
                rgb[row, column, channel] = curve[min(max(level, 0), len(curve) - 1)]
    return rgb
