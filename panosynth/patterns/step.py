"""One step of a pattern."""

from typing import ClassVar

import numpy as np

from ..cameras import Camera
from ..config import Settings


class Step(Settings):
    """Its fields are the settings that users write after the colon."""

    order: ClassVar[int] = 1
    """Steps run as in a sensor: surfaces fail to return (0), are sampled (1), get noise (2)."""
    random: ClassVar[bool] = True
    """Whether the seed matters."""

    def apply(self, depth: np.ndarray, camera: Camera, seed: int) -> np.ndarray:
        """A new map from C-ordered H×W float32 `depth`, where only `valid` values count."""
        raise NotImplementedError

    def cube_points(self, depth: np.ndarray, camera: Camera, seed: int) -> int | None:
        """How many of the cube pixels that it samples have depth, if it samples a cube."""
        return None

    def stages(self, depth: np.ndarray, camera: Camera, seed: int) -> dict[str, np.ndarray]:
        """Labelled pictures of what lies between this step's input and output."""
        return {}


def valid(depth: np.ndarray) -> np.ndarray:
    return (depth > 0) & (depth < np.inf)


def keep_pixels(depth: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    """`depth` at the flat indices `pixels`, and 0 elsewhere."""
    values = depth.ravel()[pixels]
    sparse = np.zeros(depth.size, np.float32)
    sparse[pixels] = np.where(valid(values), values, 0)
    return sparse.reshape(depth.shape)
