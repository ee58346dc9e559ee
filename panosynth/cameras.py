"""Cameras, and the one place where pixels become rays.

Axes are OpenCV's, and right-handed: x right, y down, z forward. The centre of a panorama looks
along z. Pinhole intrinsics put the centre of the top-left pixel at (0, 0).
"""

import math
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal, NamedTuple, Self

import numpy as np

from .errors import UserError


class Intrinsics(NamedTuple):
    fx: float
    fy: float
    cx: float
    cy: float


@dataclass(frozen=True)
class Camera:
    """Equirectangular without intrinsics (depth is distance along the ray), else pinhole (z)."""

    width: int
    height: int
    intrinsics: Intrinsics | None = None

    @classmethod
    def equirectangular(cls, width: int, height: int) -> Self:
        if width != 2 * height:
            raise UserError(
                f"A panorama is twice as wide as it is high, but this is {width}×{height}. "
                "For a pinhole frame, give its intrinsics (--intrinsics, or camera= in Python)."
            )
        return cls(width, height)

    @classmethod
    def pinhole(cls, width: int, height: int, fx: float, fy: float, cx: float, cy: float) -> Self:
        if not (all(map(math.isfinite, (fx, fy, cx, cy))) and fx > 0 and fy > 0):
            raise UserError(
                f"Intrinsics fx={fx}, fy={fy}, cx={cx}, cy={cy} are not a camera. "
                "Give finite values in pixels, with positive focal lengths."
            )
        return cls(width, height, Intrinsics(float(fx), float(fy), float(cx), float(cy)))

    @property
    def panoramic(self) -> bool:
        return self.intrinsics is None

    @property
    def kind(self) -> Literal["equirectangular", "pinhole"]:
        return "equirectangular" if self.panoramic else "pinhole"

    def rays(self) -> np.ndarray:
        """H×W×3 float32, read-only, scaled so that `rays * depth` is each pixel's 3D point."""
        return _rays(self)

    def points(self, depth: np.ndarray) -> np.ndarray:
        """H×W depth in metres to H×W×3 points, with the camera at the origin."""
        return self.rays() * depth[..., None]

    def pixels(self, points: np.ndarray) -> np.ndarray:
        """The flat indices of the pixels that see N×3 `points`, without those out of view."""
        x, y, z = points.T
        if self.intrinsics is None:
            across = np.arctan2(x, z) / (2 * np.pi) + 0.5
            down = np.arctan2(y, np.hypot(x, z)) / np.pi + 0.5
            columns = np.floor(across * self.width) % self.width
            rows = np.minimum(np.floor(down * self.height), self.height - 1)
        else:
            fx, fy, cx, cy = self.intrinsics
            ahead = z > 0
            columns = np.floor(x[ahead] / z[ahead] * fx + cx + 0.5)
            rows = np.floor(y[ahead] / z[ahead] * fy + cy + 0.5)
        seen = (columns >= 0) & (columns < self.width) & (rows >= 0) & (rows < self.height)
        return rows[seen].astype(np.int64) * self.width + columns[seen].astype(np.int64)

    def latitudes(self) -> np.ndarray:
        """A panorama's H row centres in radians, from nearly +π/2 (up) to nearly -π/2."""
        return (0.5 - (np.arange(self.height) + 0.5) / self.height) * np.pi

    def longitudes(self) -> np.ndarray:
        """A panorama's W column centres in radians, from nearly -π (left) to nearly +π."""
        return ((np.arange(self.width) + 0.5) / self.width - 0.5) * 2 * np.pi

    def resized(self, width: int, height: int) -> Self:
        if self.intrinsics is None:
            return self.equirectangular(width, height)
        fx, fy, cx, cy = self.intrinsics
        across, down = width / self.width, height / self.height
        return self.pinhole(
            width,
            height,
            fx * across,
            fy * down,
            (cx + 0.5) * across - 0.5,
            (cy + 0.5) * down - 0.5,
        )

    def cropped(self, left: int, top: int, width: int, height: int) -> Self:
        if self.intrinsics is None:
            raise UserError("A panorama cannot be cropped. Resize it instead.")
        fx, fy, cx, cy = self.intrinsics
        return self.pinhole(width, height, fx, fy, cx - left, cy - top)

    def flipped(self) -> Self:
        """The camera of the image mirrored left to right."""
        if self.intrinsics is None:
            return self
        mirrored = self.intrinsics._replace(cx=self.width - 1 - self.intrinsics.cx)
        return replace(self, intrinsics=mirrored)


def directions(latitude: np.ndarray, longitude: np.ndarray) -> np.ndarray:
    """Unit float32 vectors along a new last axis, for angles in radians that broadcast."""
    vectors = np.empty((*np.broadcast(latitude, longitude).shape, 3), np.float32)
    vectors[..., 0] = np.cos(latitude) * np.sin(longitude)
    vectors[..., 1] = -np.sin(latitude)
    vectors[..., 2] = np.cos(latitude) * np.cos(longitude)
    return vectors


@lru_cache(maxsize=4)
def _rays(camera: Camera) -> np.ndarray:
    if camera.intrinsics is None:
        rays = directions(camera.latitudes()[:, None], camera.longitudes())
    else:
        fx, fy, cx, cy = camera.intrinsics
        rays = np.ones((camera.height, camera.width, 3), np.float32)
        rays[..., 0] = (np.arange(camera.width) - cx) / fx
        rays[..., 1] = (np.arange(camera.height)[:, None] - cy) / fy
    rays.flags.writeable = False
    return rays
