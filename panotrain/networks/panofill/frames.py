"""What PanoFill reads of a batch."""

from typing import NamedTuple

from torch import Tensor


class Frames(NamedTuple):
    rgb: Tensor
    """B×3×H×W, in 0–1."""
    sparse: Tensor
    """B×1×H×W, 0 where missing."""
    tilts: Tensor
    """B×1×H×W or 1×1×H×W: the vertical part of each pixel's ray."""
    wraps: bool
