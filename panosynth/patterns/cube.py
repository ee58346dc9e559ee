"""M3PT's four patterns: on the cube for panoramas, on the image plane for pinhole frames."""

from functools import cache, lru_cache
from math import sqrt
from statistics import NormalDist
from typing import ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from ..cameras import Camera
from ..errors import UserError
from .projection import Projection, projection, select
from .step import Sampled, Step, keep_pixels, valid


class CubeStep(Step):
    density: float = Field(1 / 16, gt=0, le=1)
    """The share of each face's pixels to keep."""
    face_size: int | None = Field(None, ge=2, le=4096)
    """Half the panorama's height unless given."""
    footprint: Literal["spread", "point"] = "spread"
    """Every pixel that c2e maps a cube point to, or only the one that e2c read for it."""

    def pixels(self, faces: int, width: int, height: int, seed: int) -> np.ndarray:
        """The chosen flat indices into `faces` images that lie side by side."""
        raise NotImplementedError

    def face(self, camera: Camera) -> int:
        return self.face_size or camera.height // 2

    def tables(self, camera: Camera) -> Projection:
        return projection(camera.width, camera.height, self.face(camera), self.footprint)

    def plan(self, camera: Camera, seed: int) -> tuple[np.ndarray, Projection]:
        """The pattern's pixels, and the tables that they index."""
        face = self.face(camera)
        tables = self.tables(camera)
        return self.pixels(6, face, face, seed), tables

    def apply(self, depth: np.ndarray, camera: Camera, seed: int) -> Sampled:
        if not camera.panoramic:
            return Sampled(keep_pixels(depth, self.plane_pixels(depth, seed)))
        from .kernels import run_chain

        pixels, tables = self.plan(camera, seed)
        sparse = np.zeros(depth.shape, np.float32)
        return Sampled(sparse, run_chain(depth.ravel(), pixels, *tables, sparse.ravel()))

    def plane_pixels(self, depth: np.ndarray, seed: int) -> np.ndarray:
        return self.pixels(1, depth.shape[1], depth.shape[0], seed)

    def cube_pixels(self, camera: Camera) -> int | None:
        return 6 * self.face(camera) ** 2 if camera.panoramic else None

    def stages(self, depth: np.ndarray, camera: Camera, seed: int) -> dict[str, np.ndarray]:
        if not camera.panoramic:
            return {}
        face, tables = self.face(camera), self.tables(camera)
        cube = depth.ravel()[tables.source].reshape(face, 6 * face)
        sampled = keep_pixels(cube, self.pixels(6, face, face, seed))
        binary = np.zeros(depth.shape, bool)
        binary.ravel()[select(tables, np.flatnonzero(sampled)).targets] = True
        return {"cube": cube, "sampled cube": sampled, "binary panorama": binary}


class Lattice(CubeStep):
    """Evenly spaced rows and columns, from row and column 0."""

    aspect: ClassVar[int]
    """The spacing of columns over that of rows."""

    def pixels(self, faces: int, width: int, height: int, seed: int) -> np.ndarray:
        row_step = max(1, sqrt(1 / (self.density * self.aspect)))
        rows = _every(row_step, height)
        columns = _every(1 / (self.density * row_step), width)
        across = (width * np.arange(faces)[:, None] + columns).ravel()
        return (faces * width * rows[:, None] + across).ravel().astype(np.uint32)

    def plan(self, camera: Camera, seed: int) -> tuple[np.ndarray, Projection]:
        return _packed_plan(self, camera)


class Scanning(Lattice):
    aspect = 4


class Grid(Lattice):
    aspect = 1


class Scatter(CubeStep):
    """Distinct random pixels."""

    sigma: ClassVar[float | None]
    """The spread around each face's centre, in faces; None for no preference."""

    points: int | None = Field(None, ge=1)
    """The count over all faces, in place of a density."""

    @model_validator(mode="after")
    def _one_amount(self) -> Self:
        if self.points is not None and "density" in self.model_fields_set:
            raise ValueError("give points or density, not both")
        return self

    def count(self, faces: int, face_pixels: int) -> int:
        count = self.points or faces * max(1, round(self.density * face_pixels))
        if count > faces * face_pixels:
            raise UserError(
                f"Cannot draw {count} distinct points from {faces * face_pixels} pixels. "
                "Ask for fewer points or a larger size."
            )
        return count

    def pixels(self, faces: int, width: int, height: int, seed: int) -> np.ndarray:
        from .kernels import draw_pixels

        count = self.count(faces, width * height)
        return draw_pixels(seed, count, faces, width, height, _quantiles(self.sigma))


class Uniform(Scatter):
    sigma = None

    def plane_pixels(self, depth: np.ndarray, seed: int) -> np.ndarray:
        """A count is drawn among the valid pixels, as in the NYUv2 protocol."""
        if self.points is None:
            return super().plane_pixels(depth, seed)
        from .kernels import draw_pixels

        candidates = np.flatnonzero(valid(depth))
        count = min(self.points, len(candidates))
        return candidates[draw_pixels(seed, count, 1, len(candidates), 1, _quantiles(None))]


class Gaussian(Scatter):
    sigma = 1 / 4


def _every(step: float, length: int) -> np.ndarray:
    # The margin keeps a step that is whole but for rounding on its pixels.
    positions = (np.arange(0, length, step) + 1e-6).astype(np.int64)
    return positions[positions < length]


@lru_cache(maxsize=8)
def _packed_plan(step: Lattice, camera: Camera) -> tuple[np.ndarray, Projection]:
    pixels, tables = CubeStep.plan(step, camera, seed=0)
    return np.arange(len(pixels), dtype=np.uint32), select(tables, pixels)


@cache
def _quantiles(sigma: float | None) -> np.ndarray:
    from .kernels import QUANTILE_BITS

    levels = np.linspace(0, 1, 2**QUANTILE_BITS + 1)
    if sigma is None:
        return levels
    normal = NormalDist(0.5, sigma)
    inside = normal.cdf(0) + levels * (normal.cdf(1) - normal.cdf(0))
    return np.array([normal.inv_cdf(level) for level in inside]).clip(0, 1)
