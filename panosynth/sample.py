"""One sample of a cache."""

from dataclasses import dataclass, field

import numpy as np

from .cameras import Camera


@dataclass(frozen=True, eq=False)
class Sample:
    id: str
    scene: str
    split: str
    camera: Camera
    rgb: np.ndarray = field(repr=False)
    """H×W×3 uint8."""
    depth: np.ndarray | None = field(repr=False)
    """H×W float32 metres, 0 where missing; None for a capture without ground truth."""
    sparse: np.ndarray = field(repr=False)
    """H×W float32 metres, 0 where missing."""
