"""Patterns, and the text that names them: `holes+lidar:beams=64,fov=45+noise`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np

from ..cameras import Camera
from ..config import validate
from ..errors import UserError, unknown_name
from ..seeding import derive_seed
from ..source import DEFAULT_PATTERN
from .cube import Gaussian, Grid, Scanning, Uniform
from .sensors import Holes, Lidar, Lowres, Noise
from .step import Step

STEPS: dict[str, type[Step]] = {
    "scanning": Scanning,
    "grid": Grid,
    "uniform": Uniform,
    "gaussian": Gaussian,
    "lidar": Lidar,
    "holes": Holes,
    "lowres": Lowres,
    "noise": Noise,
}


class Sampled(NamedTuple):
    depth: np.ndarray
    """H×W float32 metres, 0 where missing."""
    cube_points: int | None = None
    """How many cube pixels had depth, for a pattern that went through the cube."""


@dataclass(frozen=True)
class Pattern:
    steps: tuple[tuple[str, Step], ...]

    @cached_property
    def name(self) -> str:
        """The shortest text that parses to this pattern."""
        parts = []
        for kind, step in self.steps:
            changed = step.model_dump(exclude_defaults=True)
            settings = ",".join(
                f"{key}={value}".removesuffix(".0") for key, value in changed.items()
            )
            parts.append(f"{kind}:{settings}" if settings else kind)
        return "+".join(parts)

    @property
    def settings(self) -> dict[str, Any]:
        """Every setting of every step, defaults included."""
        return {kind: step.model_dump() for kind, step in self.steps}

    def sample(self, depth: np.ndarray, camera: Camera, seed: int, sample_id: str) -> np.ndarray:
        """Sample H×W `depth`. The result depends on nothing but the arguments."""
        depth = _checked(depth, camera)
        for _, step, step_seed in self._seeded(seed, sample_id):
            depth = step.apply(depth, camera, step_seed)
        return depth

    def apply(self, depth: np.ndarray, camera: Camera, seed: int, sample_id: str) -> Sampled:
        """`sample`, with the count on the cube."""
        depth, cube_points = _checked(depth, camera), None
        for _, step, step_seed in self._seeded(seed, sample_id):
            if (counted := step.cube_points(depth, camera, step_seed)) is not None:
                cube_points = counted
            depth = step.apply(depth, camera, step_seed)
        return Sampled(depth, cube_points)

    def stages(
        self, depth: np.ndarray, camera: Camera, seed: int, sample_id: str
    ) -> dict[str, np.ndarray]:
        """Labelled maps from ground truth to sparse depth: metres, or booleans for a mask."""
        depth = _checked(depth, camera)
        stages = {"ground truth": depth}
        for kind, step, step_seed in self._seeded(seed, sample_id):
            stages |= step.stages(depth, camera, step_seed)
            depth = step.apply(depth, camera, step_seed)
            stages["sparse depth" if step is self.steps[-1][1] else f"after {kind}"] = depth
        return stages

    def _seeded(self, seed: int, sample_id: str) -> Iterator[tuple[str, Step, int]]:
        """Each step has its own seed, so adding noise to a pattern does not move its points."""
        for kind, step in self.steps:
            yield kind, step, derive_seed(seed, sample_id, kind) if step.random else 0


def _checked(depth: np.ndarray, camera: Camera) -> np.ndarray:
    if depth.shape != (camera.height, camera.width):
        raise UserError(
            f"Depth has shape {depth.shape}, but the camera is {camera.width}×{camera.height}. "
            "Give the camera of this very frame."
        )
    return np.ascontiguousarray(depth, np.float32)


_panorama = lru_cache(maxsize=8)(Camera.equirectangular)


@lru_cache(maxsize=256)
def parse_pattern(
    text: str,
    density: float | None = None,
    face_size: int | None = None,
    footprint: str | None = None,
) -> Pattern:
    """The other arguments set the paper's patterns, unless `text` gives its own values."""
    shared = {"density": density, "face_size": face_size, "footprint": footprint}
    steps: dict[str, Step] = {}
    for part in re.split(r"\+(?!\d)", text.lower()):
        kind, _, written = (piece.strip() for piece in part.partition(":"))
        if kind not in STEPS:
            raise unknown_name("pattern", kind, STEPS)
        if kind in steps:
            raise UserError(f"The pattern {text!r} has {kind} twice. Give each step once.")
        fields = STEPS[kind].model_fields
        values = _settings(written, kind)
        for key, value in shared.items():
            if value is not None and key in fields and (key != "density" or "points" not in values):
                values.setdefault(key, value)
        steps[kind] = validate(STEPS[kind], values, f"the pattern {text!r}")
    return Pattern(tuple(sorted(steps.items(), key=lambda item: item[1].order)))


def _settings(written: str, kind: str) -> dict[str, Any]:
    values = {}
    for setting in filter(str.strip, written.split(",")):
        key, equals, value = (piece.strip() for piece in setting.partition("="))
        key = key.replace("-", "_")
        if not equals or key in values:
            raise UserError(
                f"Cannot read {setting!r} in the {kind} pattern. "
                "Write each setting once, as in lidar:beams=64,fov=26.8"
            )
        if key not in STEPS[kind].model_fields:
            raise unknown_name(f"{kind} setting", key, STEPS[kind].model_fields)
        values[key] = value
    return values


def sparsify(
    depth: np.ndarray,
    pattern: str = DEFAULT_PATTERN,
    seed: int = 0,
    *,
    camera: Camera | None = None,
    sample_id: str = "",
    density: float | None = None,
    face_size: int | None = None,
    footprint: str | None = None,
) -> np.ndarray:
    """H×W dense depth to H×W float32 sparse depth. Zero, negatives, NaN and infinity are holes.

    Without `camera`, the map is a panorama. With a cache's seed and a sample's id, the result is
    the one in that cache.
    """
    depth = np.asarray(depth)
    if depth.ndim != 2 or depth.size == 0 or depth.dtype.kind not in "fiu":
        raise UserError(
            f"Depth must be an H×W array of numbers, not {depth.dtype} of shape {depth.shape}. "
            "Pass one channel of one frame."
        )
    camera = camera or _panorama(depth.shape[1], depth.shape[0])
    parsed = parse_pattern(pattern, density, face_size, footprint)
    return parsed.sample(depth, camera, seed, sample_id)
