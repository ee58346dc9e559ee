"""The cameras of a batch, as networks see them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch

from panosynth.cameras import Camera


class CameraBatch(NamedTuple):
    rays: torch.Tensor
    """B×3×H×W, or 1×3×H×W when all are alike, float32: `rays * depth` are the 3D points."""
    wraps: bool
    """Whether the left and right edges meet, as in a whole panorama."""

    def to(self, device: torch.device | str) -> "CameraBatch":
        return CameraBatch(self.rays.to(device, non_blocking=True), self.wraps)


def camera_batch(cameras: Sequence[Camera]) -> CameraBatch:
    distinct = cameras[:1] if len(set(cameras)) == 1 else cameras
    rays = torch.from_numpy(np.stack([camera.rays() for camera in distinct]))
    return CameraBatch(rays.permute(0, 3, 1, 2), cameras[0].panoramic)
