"""What the papers' networks have in common: scaled widths, padding and input normalisation."""

from collections.abc import Sequence
from typing import ClassVar, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..camera_batch import CameraBatch
from .base import Network
from .layout import round_up
from .seam import wrap_columns

IMAGENET = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
"""The mean and deviation of colour in 0–1."""


class Frames(NamedTuple):
    """A batch, padded on the sides and below to a size that the network can divide."""

    rgb: Tensor
    sparse: Tensor
    rays: Tensor
    wraps: bool
    left: int
    width: int
    height: int

    def crop(self, image: Tensor) -> Tensor:
        """Take the padding off again."""
        return image[..., : self.height, self.left : self.left + self.width]

    def pad(self, depth: Tensor) -> Tensor:
        """Pad a map of the original size with missing pixels."""
        height, width = self.sparse.shape[-2:]
        return F.pad(depth, (self.left, width - self.width - self.left, 0, height - self.height))


class Backbone(Network):
    """Subclasses write `estimate`, and see only sizes that are multiples of `multiple`."""

    multiple: ClassVar[int] = 32

    def estimate(self, frames: Frames) -> Tensor:
        """B×1×H×W float32 metres, at the padded size."""
        raise NotImplementedError

    def forward(self, rgb: Tensor, sparse: Tensor, camera: CameraBatch) -> Tensor:
        frames = self.frames(rgb, sparse, camera)
        return frames.crop(self.estimate(frames))

    def channels(self, count: int) -> int:
        """A reference channel count at this network's width."""
        return max(4, round(count * self.spec.width))

    def frames(self, rgb: Tensor, sparse: Tensor, camera: CameraBatch) -> Frames:
        if self.spec.colour_only:
            sparse = torch.zeros_like(sparse)
        rays, (height, width) = camera.rays, rgb.shape[-2:]
        below = round_up(height, self.multiple) - height
        # Batch norm needs two values, even from one sample at the coarsest level.
        extra = max(round_up(width, self.multiple), 2 * self.multiple) - width
        left, right = extra // 2, extra - extra // 2

        def pad(image: Tensor, mode: str) -> Tensor:
            if camera.wraps and extra:
                return F.pad(
                    wrap_columns(image, right)[..., right - left :], (0, 0, 0, below), mode
                )
            return F.pad(image, (left, right, 0, below), mode)

        if below or extra:
            rgb, rays = pad(rgb, "replicate"), pad(rays, "replicate")
            sparse = pad(sparse, "constant")
        return Frames(rgb, sparse, rays, camera.wraps, left, width, height)


class Standardise(nn.Module):
    """Colour in 0–1 to zero mean and unit deviation."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, mean: Sequence[float], deviation: Sequence[float]) -> None:
        super().__init__()
        self.register_buffer("mean", torch.tensor(mean).view(3, 1, 1))
        self.register_buffer("deviation", torch.tensor(deviation).view(3, 1, 1))

    def forward(self, rgb: Tensor) -> Tensor:
        return (rgb - self.mean) / self.deviation
