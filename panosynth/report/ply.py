"""Coloured point clouds as binary PLY files."""

from pathlib import Path

import numpy as np

from ..blocks import row_blocks
from ..cameras import Camera
from ..files import replacing

VERTEX = np.dtype([("position", "<f4", 3), ("colour", "u1", 3)])
HEADER = """\
ply
format binary_little_endian 1.0
comment metres, camera at the origin, x right, y down, z forward
element vertex {count}
property float x
property float y
property float z
property uchar red
property uchar green
property uchar blue
end_header
"""


def write_ply(path: Path, rgb: np.ndarray, depth: np.ndarray, camera: Camera) -> int:
    """Write one point for each valid pixel of H×W `depth`, in row order, and count them."""
    count = int(np.count_nonzero(depth > 0))
    with replacing(path) as temporary, temporary.open("wb") as file:
        file.write(HEADER.format(count=count).encode())
        for rows in row_blocks(depth.shape):
            rays, metres = camera.rays()[rows].reshape(-1, 3), depth[rows].ravel()
            vertices, valid = _vertices(rays, rgb[rows].reshape(-1, 3), metres), metres > 0
            file.write((vertices if valid.all() else vertices.compress(valid)).data)
    return count


def _vertices(rays: np.ndarray, colours: np.ndarray, metres: np.ndarray) -> np.ndarray:
    vertices = np.empty(len(metres), VERTEX)
    for axis in range(3):  # NumPy is slow over a short last axis
        vertices["position"][:, axis] = rays[:, axis] * metres
        vertices["colour"][:, axis] = colours[:, axis]
    return vertices
