"""What each stage shows the network, and what it asks for."""

from typing import NamedTuple, Protocol

import numpy as np
import torch
from torch import Tensor

from panosynth.errors import UserError

from ..camera_batch import CameraBatch
from .recipe import Mask


class Batch(NamedTuple):
    """Frames as they travel to the device."""

    rgb: Tensor
    """B×H×W×3 uint8."""
    sparse: Tensor
    """B×H×W metres."""
    rays: Tensor
    """B×H×W×3, or 1×H×W×3 when all are alike."""
    truth: Tensor
    """What the objective's `truth` gave for each frame."""
    wraps: bool


class Problem(NamedTuple):
    """The arguments of `Network.training_step`. Pixels where `target` is 0 carry no loss."""

    rgb: Tensor
    sparse: Tensor
    camera: CameraBatch
    target: Tensor

    def rows(self, start: int, stop: int) -> "Problem":
        rays, wraps = self.camera
        camera = CameraBatch(rays if len(rays) == 1 else rays[start:stop], wraps)
        return Problem(
            self.rgb[start:stop], self.sparse[start:stop], camera, self.target[start:stop]
        )

    def unsupervised(self) -> "Problem":
        """One frame without loss, for a rank that has no work but must keep step with the rest."""
        frame = self.rows(0, 1)
        return frame._replace(target=torch.zeros_like(frame.target))


class Objective(Protocol):
    reads_dense: bool

    def truth(
        self, sparse: np.ndarray, depth: np.ndarray | None, rng: np.random.Generator
    ) -> np.ndarray:
        """On the host, for one H×W frame: what `pose` will need beside the inputs."""

    def pose(self, batch: Batch) -> Problem:
        """On the device, for a whole batch."""


class Completion:
    """Fine-tuning: from colour and sparse depth, predict dense depth."""

    reads_dense = True

    def truth(
        self, sparse: np.ndarray, depth: np.ndarray | None, rng: np.random.Generator
    ) -> np.ndarray:
        assert depth is not None
        return depth

    def pose(self, batch: Batch) -> Problem:
        return Problem(*_inputs(batch), batch.truth[:, None])


class MaskedCompletion:
    """Pre-training: hide patches of the input, and predict the sparse points that were in them."""

    reads_dense = False

    def __init__(self, mask: Mask) -> None:
        self.mask = mask

    def truth(
        self, sparse: np.ndarray, depth: np.ndarray | None, rng: np.random.Generator
    ) -> np.ndarray:
        """2×rows×columns: the patches that are hidden in colour, and those hidden in depth."""
        mode, patch, ratio = self.mask.mode, self.mask.patch, self.mask.ratio
        height, width = sparse.shape
        grid = (-(-height // patch), -(-width // patch))
        patches = grid[0] * grid[1]
        count = round(ratio * patches)
        if not 0 < count < patches:
            raise UserError(
                f"A mask of ratio {ratio:g} hides {count} of the {patches} patches of {patch}×"
                f"{patch} in a {width}×{height} frame. Lower mask.patch, or change mask.ratio."
            )
        first = rng.permutation(patches) < count
        second = rng.permutation(patches) < count if mode == "independent" else first
        return np.stack([first & (mode != "depth"), second & (mode != "colour")]).reshape(2, *grid)

    def pose(self, batch: Batch) -> Problem:
        rgb, sparse, camera = _inputs(batch)
        height, width = sparse.shape[2:]
        hidden = batch.truth.repeat_interleave(self.mask.patch, 3)[..., :width]
        hidden = hidden.repeat_interleave(self.mask.patch, 2)[:, :, :height]
        in_colour, in_depth = hidden.split(1, 1)
        target = sparse * (in_colour if self.mask.mode == "colour" else in_depth)
        return Problem(rgb.masked_fill_(in_colour, 0), sparse * ~in_depth, camera, target)


def _inputs(batch: Batch) -> tuple[Tensor, Tensor, CameraBatch]:
    """The permuted axes leave the images channels-last."""
    camera = CameraBatch(batch.rays.permute(0, 3, 1, 2), batch.wraps)
    return batch.rgb.permute(0, 3, 1, 2) / 255, batch.sparse[:, None], camera
