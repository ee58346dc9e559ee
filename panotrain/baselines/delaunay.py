"""Delaunay triangulation of pixel positions, by incremental insertion.

Qhull spends most of its time merging the co-circular points of which sampling patterns are made.
Positions here are whole numbers, so orientation is exact and ties need no special care.

A triangle t has the corners `corners[3t : 3t + 3]`. Its edge e runs from corner e to the next,
and `twins[e]` is the same edge in the neighbouring triangle.
"""

import numpy as np

from panosynth.jit import kernel

_FAR = 1 << 28
"""Where the enclosing triangle's corners lie: as far as exact 64-bit orientation allows."""


def triangulate(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """T×3 indices into N distinct whole-number points, each triangle with positive `turn`.

    Indices from N on are the corners of a distant triangle that encloses all points.
    """
    order = np.argsort(_insertion_keys(x - x.min(), y - y.min()))
    count = len(order)
    corners = _insert_all(
        np.append(x[order], [-_FAR, _FAR, 0]), np.append(y[order], [-_FAR, -_FAR, _FAR])
    )
    original = np.append(order, np.arange(count, count + 3)).astype(np.int32)
    return original[corners].reshape(-1, 3)


@kernel
def turn(ax: int, ay: int, bx: int, by: int, cx: int, cy: int) -> int:
    """Twice the signed area of the triangle abc."""
    return (bx - ax) * (cy - ay) - (by - ay) * (cx - ax)


@kernel
def _insertion_keys(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Rounds of growing size keep flips few; a Z curve within each round keeps walks short."""
    keys = np.empty(len(x), np.int64)
    for point in range(len(x)):
        scrambled = ((point + 1) * 2654435761 & 0xFFFFFFFF) | 1
        key = 0
        while scrambled:
            scrambled >>= 3
            key += 1
        for bit in range(19, -1, -1):
            key = key << 2 | (y[point] >> bit & 1) << 1 | x[point] >> bit & 1
        keys[point] = key
    return keys


@kernel
def _insert_all(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    count = len(x) - 3
    corners = np.empty(3 * (2 * count + 1), np.int32)
    twins = np.full(len(corners), -1, np.int32)
    corners[:3] = np.arange(count, count + 3)
    suspects = np.empty(count + 3, np.int64)
    first = 0
    for point in range(count):
        px, py = x[point], y[point]

        side = 0
        while side < 3:
            a, b = corners[first + side], corners[first + (side + 1) % 3]
            if turn(x[a], y[a], x[b], y[b], px, py) < 0:
                first, side = twins[first + side] // 3 * 3, 0
            else:
                side += 1

        # Split in three. From here on, every triangle at the point has it as its last corner.
        # A point on an edge leaves one flat triangle, which the first flip removes.
        fan = (first, 6 * point + 3, 6 * point + 6)
        ring = (corners[first], corners[first + 1], corners[first + 2])
        outer = (twins[first], twins[first + 1], twins[first + 2])
        for side in range(3):
            edge, following = fan[side], fan[(side + 1) % 3]
            corners[edge], corners[edge + 1] = ring[side], ring[(side + 1) % 3]
            corners[edge + 2] = point
            twins[edge + 1], twins[following + 2] = following + 2, edge + 1
            twins[edge] = outer[side]
            if outer[side] >= 0:
                twins[outer[side]] = edge
            suspects[side] = edge

        waiting = 3
        while waiting:
            waiting -= 1
            edge = suspects[waiting]
            twin = twins[edge]
            if twin < 0:
                continue
            other = twin // 3 * 3
            to_apex, from_apex = other + (twin + 1) % 3, other + (twin + 2) % 3
            a, b, apex = corners[edge], corners[edge + 1], corners[from_apex]
            if not _must_flip(
                x[a] - px, y[a] - py, x[apex] - px, y[apex] - py, x[b] - px, y[b] - py
            ):
                continue
            joins = (
                (edge, twins[to_apex]),
                (other, twins[from_apex]),
                (other + 1, twins[edge + 1]),
            )
            for ours, theirs in joins:
                twins[ours] = theirs
                if theirs >= 0:
                    twins[theirs] = ours
            twins[edge + 1], twins[other + 2] = other + 2, edge + 1
            corners[edge + 1] = apex
            corners[other], corners[other + 1], corners[other + 2] = apex, b, point
            suspects[waiting], suspects[waiting + 1] = edge, other
            waiting += 2
    return corners


@kernel
def _must_flip(ax: int, ay: int, bx: int, by: int, cx: int, cy: int) -> bool:
    """Whether the origin, beyond the edge ca, lies inside the circle through a, b and c."""
    ab, bc, ca = ax * by - ay * bx, bx * cy - by * cx, cx * ay - cy * ax
    # The exact convexity test keeps the mesh whole even where the circle test is rounded.
    if ab <= 0 or bc <= 0:
        return False
    lifted = float(ax * ax + ay * ay) * bc + float(cx * cx + cy * cy) * ab
    return lifted + float(bx * bx + by * by) * ca > 0
