"""The baselines' passes over pixels. `sparse` and `dense` are H×W, with 0 for missing."""

import math

import numpy as np

from panosynth.jit import kernel

from .delaunay import turn


def hole_borders(sparse: np.ndarray) -> np.ndarray:
    """The measured pixels that can be corners of a triangle over a missing one.

    Such a triangle's circle holds no measurement, and holds a neighbour of each of its corners.
    """
    measured = sparse > 0
    padded = np.pad(measured, 1)
    across = padded[:, :-2] & padded[:, 1:-1] & padded[:, 2:]
    return measured & ~(across[:-2] & across[1:-1] & across[2:])


@kernel
def paint_triangles(
    triangles: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    sparse: np.ndarray,
    dense: np.ndarray,
    top: int,
    bottom: int,
) -> float:
    """Interpolate into the missing pixels of `dense`. `x` may run past the sides, and wraps.

    Returns how far past the sides a further point, in the rows from `top` to `bottom`, could lie
    and still change a painted triangle.
    """
    width = sparse.shape[1]
    reach = 0.0
    for index in range(len(triangles)):
        a, b, c = triangles[index, 0], triangles[index, 1], triangles[index, 2]
        if max(a, b, c) >= len(x):
            continue
        ax, ay, bx, by, cx, cy = x[a], y[a], x[b], y[b], x[c], y[c]
        area = turn(ax, ay, bx, by, cx, cy)
        at_a, at_b, at_c = sparse[ay, ax % width], sparse[by, bx % width], sparse[cy, cx % width]
        painted = False
        for row in range(min(ay, by, cy), max(ay, by, cy) + 1):
            first, last = _clip_span(0, width - 1, row, ax, ay, bx, by)
            first, last = _clip_span(first, last, row, bx, by, cx, cy)
            first, last = _clip_span(first, last, row, cx, cy, ax, ay)
            for column in range(first, last + 1):
                if dense[row, column] == 0:
                    of_a = turn(bx, by, cx, cy, column, row)
                    of_b = turn(cx, cy, ax, ay, column, row)
                    dense[row, column] = (
                        of_a * at_a + of_b * at_b + (area - of_a - of_b) * at_c
                    ) / area
                    painted = True
        if painted:
            middle, half = _circle_extent(bx - ax, by - ay, cx - ax, cy - ay, top - ay, bottom - ay)
            if half > 0:
                reach = max(reach, half - ax - middle, ax + middle + half - (width - 1))
    return reach


@kernel
def _clip_span(first: int, last: int, row: int, ax: int, ay: int, bx: int, by: int) -> tuple:
    """The columns from `first` to `last` that lie on the inner side of the edge ab."""
    if ay == by:
        return first, last
    crossing = ax + (bx - ax) * (row - ay) / (by - ay)
    if by > ay:
        return first, min(last, math.floor(crossing))
    return max(first, math.ceil(crossing)), last


@kernel
def _circle_extent(bx: int, by: int, cx: int, cy: int, top: int, bottom: int) -> tuple:
    """Middle and half-width, between two rows, of the circle through the origin, b and c."""
    b_squared, c_squared = bx * bx + by * by, cx * cx + cy * cy
    divisor = 2 * (bx * cy - by * cx)
    centre_x = (cy * b_squared - by * c_squared) / divisor
    centre_y = (bx * c_squared - cx * b_squared) / divisor
    widest_row = min(max(centre_y, top), bottom)
    return centre_x, math.sqrt(max(centre_x**2 + widest_row * (2 * centre_y - widest_row), 0.0))


@kernel
def fill_from_nearest(sparse: np.ndarray, dense: np.ndarray, margin: int) -> None:
    """Give each missing pixel of `dense` its closest measurement, looking `margin` past the seam.

    An exact distance transform: in each row, the lower envelope of one parabola for each column.
    """
    height, width = sparse.shape
    absent = 4 * (height + width)
    below = np.empty((height, width), np.int32)
    closest = np.full(width, absent, np.int32)
    for row in range(height - 1, -1, -1):
        for column in range(width):
            closest[column] = row if sparse[row, column] > 0 else closest[column]
            below[row, column] = closest[column]

    above = np.full(width, -absent, np.int32)
    wrapped = np.arange(-margin, width + margin) % width
    positions = np.empty_like(wrapped)
    sources = np.empty_like(positions)
    lifts = np.empty_like(positions)
    starts = np.empty(len(positions))
    for row in range(height):
        missing = 0
        for column in range(width):
            above[column] = row if sparse[row, column] > 0 else above[column]
            missing += dense[row, column] == 0
        if not missing:
            continue
        count = 0
        for position in range(-margin, width + margin):
            column = wrapped[margin + position]
            up, down = above[column], below[row, column]
            source = up if row - up <= down - row else down
            if not 0 <= source < height:
                continue
            lift = (source - row) ** 2 + position**2
            start = -np.inf
            while count:
                start = (lift - lifts[count - 1]) / (2 * (position - positions[count - 1]))
                if start > starts[count - 1]:
                    break
                count -= 1
            positions[count], sources[count] = position, source
            lifts[count], starts[count] = lift, start
            count += 1
        current = 0
        for column in range(width):
            while current + 1 < count and starts[current + 1] < column:
                current += 1
            if dense[row, column] == 0:
                dense[row, column] = sparse[sources[current], wrapped[margin + positions[current]]]
