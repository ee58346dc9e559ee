"""Coloured point clouds as binary PLY files."""

from pathlib import Path

import numpy as np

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
    valid = np.flatnonzero(depth > 0)
    positions = camera.rays().reshape(-1, 3).take(valid, axis=0)
    positions *= depth.take(valid)[:, None]
    vertices = np.empty(len(valid), VERTEX)
    _copy_rows(positions, vertices["position"])
    _copy_rows(rgb.reshape(-1, 3).take(valid, axis=0), vertices["colour"])
    with replacing(Path(path)) as temporary, temporary.open("wb") as file:
        file.write(HEADER.format(count=len(valid)).encode())
        vertices.tofile(file)
    return len(valid)


def _copy_rows(source: np.ndarray, target: np.ndarray) -> None:
    """NumPy is slow over a short last axis, so go down the long one."""
    for column in range(3):
        target[:, column] = source[:, column]
