"""M3PT's four patterns: on the cube for panoramas, on the image plane for pinhole frames."""

from functools import cache, lru_cache
from math import sqrt
from types import ModuleType
from typing import ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from ..cameras import Camera
from ..errors import UserError
from .projection import face_side, footprints, projection
from .step import Step, keep_pixels, valid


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
        return face_side(camera.height, self.face_size)

    def geometry(self, camera: Camera) -> tuple[int, int, int, str]:
        """All that the lookup tables depend on."""
        return camera.width, camera.height, self.face(camera), self.footprint

    def cube_pattern(self, camera: Camera, seed: int) -> np.ndarray:
        face = self.face(camera)
        return self.pixels(6, face, face, seed)

    def chain(self, depth: np.ndarray, camera: Camera, seed: int) -> np.ndarray:
        raise NotImplementedError

    def apply(self, depth: np.ndarray, camera: Camera, seed: int) -> np.ndarray:
        if camera.panoramic:
            return self.chain(depth, camera, seed)
        return keep_pixels(depth, self.plane_pixels(depth, seed))

    def plane_pixels(self, depth: np.ndarray, seed: int) -> np.ndarray:
        return self.pixels(1, depth.shape[1], depth.shape[0], seed)

    def cube_points(self, depth: np.ndarray, camera: Camera, seed: int) -> int | None:
        if not camera.panoramic:
            return None
        return int(np.count_nonzero(valid(depth.take(self.cube_sources(camera, seed)))))

    def cube_sources(self, camera: Camera, seed: int) -> np.ndarray:
        """The panorama pixel that each cube point reads."""
        return projection(*self.geometry(camera)).sources.take(self.cube_pattern(camera, seed))

    def stages(self, depth: np.ndarray, camera: Camera, seed: int) -> dict[str, np.ndarray]:
        if not camera.panoramic:
            return {}
        tables = projection(*self.geometry(camera))
        cube = depth.take(tables.sources).reshape(self.face(camera), -1)
        sampled = keep_pixels(cube, self.cube_pattern(camera, seed))
        binary = np.zeros(depth.shape, bool)
        binary.put(tables.pairs(np.flatnonzero(sampled))[0], True)
        return {"cube": cube, "sampled cube": sampled, "binary panorama": binary}


class Lattice(CubeStep):
    """Evenly spaced rows and columns, from row and column 0."""

    random = False
    aspect: ClassVar[int]
    """The spacing of columns over that of rows."""

    def pixels(self, faces: int, width: int, height: int, seed: int) -> np.ndarray:
        row_step = max(1, sqrt(1 / (self.density * self.aspect)))
        rows = _every(row_step, height)
        columns = _every(1 / (self.density * row_step), width)
        across = (width * np.arange(faces)[:, None] + columns).ravel()
        return (faces * width * rows[:, None] + across).ravel().astype(np.uint32)

    def cube_sources(self, camera: Camera, seed: int) -> np.ndarray:
        return _lattice_sources(self, camera)

    def chain(self, depth: np.ndarray, camera: Camera, seed: int) -> np.ndarray:
        sparse = np.zeros(depth.shape, np.float32)  # Unlike numba, NumPy asks for huge pages.
        _kernels().fixed_chain(depth, *_lattice_pairs(self, *depth.shape), sparse)
        return sparse


class Scanning(Lattice):
    aspect = 4


class Grid(Lattice):
    aspect = 1


class Scatter(CubeStep):
    """Distinct random pixels."""

    centred: ClassVar[bool]
    """Whether they gather around each face's centre."""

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
        count = self.count(faces, width * height)
        return _kernels().draw_pixels(seed, count, faces, width, height, self.centred)

    def chain(self, depth: np.ndarray, camera: Camera, seed: int) -> np.ndarray:
        tables = footprints(*self.geometry(camera))
        sparse = np.empty_like(depth)
        _kernels().drawn_chain(depth, self.cube_pattern(camera, seed), *tables, sparse)
        return sparse


class Uniform(Scatter):
    centred = False

    def plane_pixels(self, depth: np.ndarray, seed: int) -> np.ndarray:
        """A count is drawn among the valid pixels, as in the NYUv2 protocol."""
        if self.points is None:
            return super().plane_pixels(depth, seed)
        candidates = np.flatnonzero(valid(depth))
        count = min(self.points, len(candidates))
        return candidates[_kernels().draw_pixels(seed, count, 1, len(candidates), 1, False)]


class Gaussian(Scatter):
    centred = True


def _every(step: float, length: int) -> np.ndarray:
    # The margin keeps a step that is whole but for rounding on its pixels.
    positions = (np.arange(0, length, step) + 1e-6).astype(np.int64)
    return positions[positions < length]


@cache
def _kernels() -> ModuleType:
    """Naming a pattern should not import numba, as `prefetch` does."""
    from . import kernels

    return kernels


@lru_cache(maxsize=8)
def _lattice_pairs(step: Lattice, height: int, width: int) -> tuple[np.ndarray, np.ndarray]:
    camera = Camera.equirectangular(width, height)
    return projection(*step.geometry(camera)).pairs(step.cube_pattern(camera, seed=0))


@lru_cache(maxsize=8)
def _lattice_sources(step: Lattice, camera: Camera) -> np.ndarray:
    """In order, and of the type that `take` needs."""
    return np.sort(CubeStep.cube_sources(step, camera, seed=0)).astype(np.intp)
