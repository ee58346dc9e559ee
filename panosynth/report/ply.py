"""Coloured point clouds as binary PLY files."""

from pathlib import Path

import numpy as np

from ..cameras import Camera
from ..files import replacing

VERTEX = np.dtype([("position", "<f4", 3), ("colour", "u1", 3)])
BLOCK = 16384
"""Pixels converted at a time: few enough to stay in the processor's cache."""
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
    rays, colours, metres = camera.rays().reshape(-1, 3), rgb.reshape(-1, 3), depth.ravel()
    valid = metres > 0
    count = int(np.count_nonzero(valid))
    with replacing(Path(path)) as temporary, temporary.open("wb") as file:
        file.write(HEADER.format(count=count).encode())
        for start in range(0, len(metres), BLOCK):
            block = slice(start, start + BLOCK)
            vertices = _vertices(rays[block], colours[block], metres[block])
            file.write((vertices if valid[block].all() else vertices.compress(valid[block])).data)
    return count


def _vertices(rays: np.ndarray, colours: np.ndarray, metres: np.ndarray) -> np.ndarray:
    vertices = np.empty(len(metres), VERTEX)
    for axis in range(3):  # NumPy is slow over a short last axis
        vertices["position"][:, axis] = rays[:, axis] * metres
        vertices["colour"][:, axis] = colours[:, axis]
    return vertices
