"""The convex solids that everything is built from, and where rays from the origin meet them.

Each shape fills the cube from -1 to 1 in its own unit space, which a solid stretches and turns.
"""

import math

import numpy as np

from ..jit import kernel
from ..seeding import generator
from .vectors import Vector, dot, moved, scaled, unit, vector

BOX, BALL, CYLINDER, CUSHION, LUMP = range(5)
"""A cushion is x⁶ + y⁶ + z⁶ ≤ 1. A lump is the cube with facets cut off, like a coarse mesh."""

SOLID = np.dtype(
    [
        ("shape", np.int32),
        ("material", np.int32),
        ("centre", np.float64, 3),
        ("axes", np.float64, (3, 3)),  # orthonormal rows
        ("half", np.float64, 3),  # half the size along each axis
        ("taper", np.float64),  # a cylinder's top radius over its bottom one, at most 1
        ("ambient", np.float64),  # how brightly its room is lit
        # The rest follows from the above: see `seen_from`.
        ("to_unit", np.float64, (3, 3)),
        ("eye", np.float64, 3),  # the origin in unit space
        ("distance", np.float64),  # from the origin to the bounding box
    ]
)


def _facets() -> np.ndarray:
    """Rows f with f·p ≤ 1 inside a lump."""
    random = generator("lump")
    corners = np.indices((2, 2, 2)).reshape(3, -1).T * 2.0 - 1
    normals = np.vstack([corners, np.eye(3), -np.eye(3)]) + random.uniform(-0.5, 0.5, (14, 3))
    normals /= np.linalg.norm(normals, axis=1, keepdims=True) * random.uniform(0.75, 1, (14, 1))
    return np.vstack([normals, np.eye(3), -np.eye(3)])


FACETS = _facets()


def seen_from(solids: np.ndarray, position: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """The solids in the frame of a viewer with these axes (rows), nearest first."""
    offset = solids["centre"] - position
    local = np.einsum("nij,nj->ni", solids["axes"], -offset)
    distance = np.linalg.norm(np.maximum(np.abs(local) - solids["half"], 0), axis=1)
    seen = solids.copy()
    seen["centre"] = offset @ axes.T
    seen["axes"] = solids["axes"] @ axes.T
    seen["to_unit"] = seen["axes"] / solids["half"][:, :, None]
    seen["eye"] = local / solids["half"]
    seen["distance"] = distance
    return seen.take(np.argsort(distance, kind="stable"))


@kernel
def times(matrix: np.ndarray, v: Vector) -> Vector:
    return (
        matrix[0, 0] * v[0] + matrix[0, 1] * v[1] + matrix[0, 2] * v[2],
        matrix[1, 0] * v[0] + matrix[1, 1] * v[1] + matrix[1, 2] * v[2],
        matrix[2, 0] * v[0] + matrix[2, 1] * v[1] + matrix[2, 2] * v[2],
    )


@kernel
def _slab(eye: float, step: float, enter: float, leave: float) -> tuple[float, float]:
    inverse = 1 / step
    a, b = (-1 - eye) * inverse, (1 - eye) * inverse
    # Written without min and max, whose care for NaN is slow.
    near = a if a < b else b
    far = b if a < b else a
    return (near if near > enter else enter), (far if far < leave else leave)


@kernel
def cube_span(eye: Vector, step: Vector) -> tuple[float, float]:
    """Where a ray enters and leaves the unit cube. On a miss it enters at infinity."""
    enter, leave = _slab(eye[0], step[0], 0.0, math.inf)
    enter, leave = _slab(eye[1], step[1], enter, leave)
    enter, leave = _slab(eye[2], step[2], enter, leave)
    return (enter if enter <= leave else math.inf), leave


@kernel
def _into_quadric(a: float, b: float, c: float) -> float:
    """The first t ≥ 0 with at² + 2bt + c ≤ 0."""
    if c <= 0:
        return 0.0
    discriminant = b * b - a * c
    if discriminant < 0 or math.sqrt(discriminant) <= b:
        return math.inf
    return c / (math.sqrt(discriminant) - b)


@kernel
def _into_cushion(start: Vector, step: Vector) -> float:
    # The function is convex along the ray, so Newton's method never steps past the surface.
    t = 0.0
    for _ in range(40):
        p = moved(start, step, t)
        fifth = p[0] ** 5, p[1] ** 5, p[2] ** 5
        excess, slope = dot(fifth, p) - 1, 6 * dot(fifth, step)
        if excess < 1e-8:
            return t
        if slope >= 0:
            break
        t -= excess / slope
    return math.inf


@kernel
def _into_lump(start: Vector, step: Vector) -> float:
    enter, leave = 0.0, math.inf
    for i in range(len(FACETS)):
        facet = FACETS[i, 0], FACETS[i, 1], FACETS[i, 2]
        slope = dot(facet, step)
        t = (1 - dot(facet, start)) / slope
        enter = t if slope < 0 and t > enter else enter
        leave = t if slope >= 0 and t < leave else leave
    return enter if enter <= leave else math.inf


@kernel
def _radius(taper: float, z: float) -> float:
    return 1 + (taper - 1) * (z + 1) / 2


@kernel
def hit_within(solid: np.void, step: Vector, enter: float, leave: float) -> float:
    """Where a ray meets the solid, or infinity, given its finite `cube_span`."""
    p = moved(vector(solid["eye"]), step, enter)
    if solid["shape"] == BOX:
        further = 0.0
    elif solid["shape"] == BALL:
        further = _into_quadric(dot(step, step), dot(p, step), dot(p, p) - 1)
    elif solid["shape"] == CYLINDER:
        radius, growth = _radius(solid["taper"], p[2]), (solid["taper"] - 1) / 2 * step[2]
        further = _into_quadric(
            step[0] ** 2 + step[1] ** 2 - growth**2,
            p[0] * step[0] + p[1] * step[1] - radius * growth,
            p[0] ** 2 + p[1] ** 2 - radius**2,
        )
    elif solid["shape"] == CUSHION:
        further = _into_cushion(p, step)
    else:
        further = _into_lump(p, step)
    return enter + further if enter + further <= leave else math.inf


@kernel
def hit(solid: np.void, ray: Vector) -> float:
    """The multiple of `ray` at which it meets the solid, or infinity."""
    step = times(solid["to_unit"], ray)
    enter, leave = cube_span(vector(solid["eye"]), step)
    if enter == math.inf or solid["shape"] == BOX:
        return enter
    return hit_within(solid, step, enter, leave)


@kernel
def main_axis(v: Vector) -> int:
    if abs(v[0]) >= abs(v[1]) and abs(v[0]) >= abs(v[2]):
        return 0
    return 1 if abs(v[1]) >= abs(v[2]) else 2


@kernel
def _gradient(solid: np.void, p: Vector) -> Vector:
    if solid["shape"] == BOX:
        axis = main_axis(p)
        return p[0] * (axis == 0), p[1] * (axis == 1), p[2] * (axis == 2)
    if solid["shape"] == BALL:
        return p
    if solid["shape"] == CYLINDER:
        if abs(p[2]) > 1 - 1e-4:
            return 0.0, 0.0, p[2]
        return p[0], p[1], _radius(solid["taper"], p[2]) * (1 - solid["taper"]) / 2
    if solid["shape"] == CUSHION:
        return p[0] ** 5, p[1] ** 5, p[2] ** 5
    outermost, reach = p, -math.inf
    for i in range(len(FACETS)):
        facet = FACETS[i, 0], FACETS[i, 1], FACETS[i, 2]
        if dot(facet, p) > reach:
            outermost, reach = facet, dot(facet, p)
    # Shading a lump as rounder than it is hides its facets, as the photograph on a mesh does.
    return moved(outermost, p, 1.5)


@kernel
def normal_at(solid: np.void, point: Vector) -> Vector:
    """The outward unit normal for shading a point on the solid's surface."""
    m = solid["to_unit"]
    gradient = _gradient(solid, moved(vector(solid["eye"]), times(m, point), 1.0))
    normal = scaled((m[0, 0], m[0, 1], m[0, 2]), gradient[0])
    normal = moved(normal, (m[1, 0], m[1, 1], m[1, 2]), gradient[1])
    return unit(moved(normal, (m[2, 0], m[2, 1], m[2, 2]), gradient[2]))
