"""A point cloud through plyfile. A timed process imports this, so it loads nothing else."""

from typing import BinaryIO

import numpy as np
from plyfile import PlyData, PlyElement

from panosynth.cameras import Camera


def write_cloud(to: str | BinaryIO, rgb: np.ndarray, depth: np.ndarray, camera: Camera) -> None:
    valid = depth > 0
    columns = [*camera.points(depth)[valid].T, *rgb[valid].T]
    vertices = np.rec.fromarrays(columns, names="x,y,z,red,green,blue")
    PlyData([PlyElement.describe(vertices, "vertex")]).write(to)
