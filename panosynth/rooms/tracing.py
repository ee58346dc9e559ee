"""The nearest solid along every ray of a picture.

All rays start at the origin, so a tile of pixels lies in a narrow pyramid, and only the few solids
that reach into it are tested. Blocks of tiles are culled first in the same way.
"""

import math

import numpy as np

from ..jit import kernel
from .solids import BOX, cube_span, hit_within, times
from .vectors import Vector, cross, dot, moved, pixel, scaled, unit, vector

TILE = 8
BLOCK = 4 * TILE

Pyramid = tuple[Vector, Vector, Vector, Vector]
"""The outward normals of its sides."""


@kernel
def _pyramid(rays: np.ndarray, top: int, left: int, size: int) -> Pyramid:
    bottom, right = min(top + size, rays.shape[0]), min(left + size, rays.shape[1])
    middle = (top + bottom) // 2
    axis = unit(pixel(rays, middle, (left + right) // 2))
    down = unit(cross(axis, moved(pixel(rays, middle, left), (1e-6, 2e-6, 3e-6), 1.0)))
    across = cross(axis, down)
    low_x = high_x = low_y = high_y = 0.0
    for row in range(top, bottom):
        for column in range(left, right):
            ray = pixel(rays, row, column)
            if not dot(ray, axis) > 0.05:
                # Too wide for a pyramid: these sides exclude nothing.
                nothing = 0.0, 0.0, 0.0
                return nothing, nothing, nothing, nothing
            ray = scaled(ray, 1 / dot(ray, axis))
            x, y = dot(ray, across), dot(ray, down)
            low_x, high_x = (x if x < low_x else low_x), (x if x > high_x else high_x)
            low_y, high_y = (y if y < low_y else low_y), (y if y > high_y else high_y)
    return (
        moved(across, axis, -high_x),
        moved(scaled(across, -1.0), axis, low_x),
        moved(down, axis, -high_y),
        moved(scaled(down, -1.0), axis, low_y),
    )


@kernel
def _reaches(solid: np.void, pyramid: Pyramid) -> bool:
    """False only if the solid's bounding box lies wholly outside one side."""
    for side in pyramid:
        x, y, z = times(solid["axes"], side)
        extent = dot((abs(x), abs(y), abs(z)), vector(solid["half"]))
        if dot(side, vector(solid["centre"])) > extent + 1e-9:
            return False
    return True


@kernel
def _meet(solid: np.void, index: int, tile: np.ndarray, owners: np.ndarray, count: int) -> float:
    """Let one solid claim the rays that it is nearest on, and return the tile's greatest depth.

    The rows of `tile` are the rays' x, y and z, their depth so far, and two of scratch.
    """
    eye, to_unit = vector(solid["eye"]), solid["to_unit"]
    for k in range(TILE * TILE):  # free of branches, so that it becomes SIMD
        tile[4, k], tile[5, k] = cube_span(
            eye, times(to_unit, (tile[0, k], tile[1, k], tile[2, k]))
        )
    deepest = 0.0
    for k in range(count):
        t = tile[4, k]
        if t < tile[3, k] and solid["shape"] != BOX:
            step = times(to_unit, (tile[0, k], tile[1, k], tile[2, k]))
            t = hit_within(solid, step, t, tile[5, k])
        if t < tile[3, k]:
            tile[3, k], owners[k] = t, index
        deepest = tile[3, k] if tile[3, k] > deepest else deepest
    return deepest


@kernel
def _trace_block(
    solids: np.ndarray,
    candidates: np.ndarray,
    rays: np.ndarray,
    corner: tuple[int, int],
    depth: np.ndarray,
    owner: np.ndarray,
) -> None:
    height, width = depth.shape
    tile, owners = np.ones((6, TILE * TILE)), np.empty(TILE * TILE, np.int32)
    for top in range(corner[0], min(corner[0] + BLOCK, height), TILE):
        for left in range(corner[1], min(corner[1] + BLOCK, width), TILE):
            rows, columns = (
                range(top, min(top + TILE, height)),
                range(left, min(left + TILE, width)),
            )
            count, longest = 0, 0.0
            for row in rows:
                for column in columns:
                    ray = pixel(rays, row, column)
                    tile[0, count], tile[1, count], tile[2, count] = ray
                    tile[3, count], owners[count] = math.inf, -1
                    longest = dot(ray, ray) if dot(ray, ray) > longest else longest
                    count += 1
            pyramid, farthest = _pyramid(rays, top, left, TILE), math.inf
            for index in candidates:
                if solids[index]["distance"] > farthest:
                    break
                if _reaches(solids[index], pyramid):
                    farthest = _meet(solids[index], index, tile, owners, count) * math.sqrt(longest)
            count = 0
            for row in rows:
                for column in columns:
                    depth[row, column], owner[row, column] = tile[3, count], owners[count]
                    count += 1


@kernel
def _trace(solids: np.ndarray, rays: np.ndarray, depth: np.ndarray, owner: np.ndarray) -> None:
    candidates = np.empty(len(solids), np.int64)
    for top in range(0, rays.shape[0], BLOCK):
        for left in range(0, rays.shape[1], BLOCK):
            pyramid, count = _pyramid(rays, top, left, BLOCK), 0
            for index in range(len(solids)):
                if _reaches(solids[index], pyramid):
                    candidates[count] = index
                    count += 1
            _trace_block(solids, candidates[:count], rays, (top, left), depth, owner)


def trace(solids: np.ndarray, rays: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """H×W depth, in multiples of the H×W×3 rays, and the index of the solid at each pixel.

    The solids come from `seen_from`. A ray that meets nothing gets infinity and -1.
    """
    depth, owner = np.empty(rays.shape[:2], np.float32), np.empty(rays.shape[:2], np.int32)
    _trace(solids, rays, depth, owner)
    return depth, owner
