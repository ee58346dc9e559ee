"""What every network offers to training and inference."""

from typing import ClassVar

import torch
from pydantic import Field
from torch import Tensor, nn

from panosynth.config import Settings

from ..camera_batch import CameraBatch


class NetworkSpec(Settings):
    """Everything needed to rebuild a network. It is saved with the weights."""

    name: str
    width: float = Field(default=1.0, gt=0, le=8)
    """Multiplies every channel count."""
    colour_only: bool = False
    """Ignore sparse depth: the depth-estimation comparison."""
    size: tuple[int, int] = (512, 256)
    """Width and height of the training data."""
    panoramic: bool = True
    max_depth: float | None = 10.0
    """The training data's cap, in metres."""


class Network(nn.Module):
    """Colour, sparse depth and camera in; metres out."""

    description: ClassVar[str] = ""
    """One line for `panotrain models`."""
    scale_equivariant: ClassVar[bool] = False
    """Scaling the sparse depth scales the output alike, so depth may be in any unit."""
    any_size: ClassVar[bool] = False
    """Serves frames of any size in bounded memory, whatever size it was trained at."""

    def __init__(self, spec: NetworkSpec) -> None:
        super().__init__()
        self.spec = spec

    def forward(self, rgb: Tensor, sparse: Tensor, camera: CameraBatch) -> Tensor:
        """B×3×H×W colour in 0–1 and B×1×H×W metres, 0 where missing, to B×1×H×W float32 metres."""
        raise NotImplementedError

    def check_input(self, width: int, height: int, panoramic: bool) -> None:
        """Raise `UserError` if this network cannot serve such frames."""

    def pixel_loss(self, prediction: Tensor, target: Tensor) -> Tensor:
        """The cost of each pixel. Only those where `target` is positive are used."""
        return (prediction - target).abs()

    def summed_loss(self, prediction: Tensor, target: Tensor) -> Tensor:
        return torch.where(target > 0, self.pixel_loss(prediction, target), 0).sum()

    def training_step(
        self, rgb: Tensor, sparse: Tensor, camera: CameraBatch, target: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The loss summed over the pixels where `target` is positive, and the prediction.

        The loop divides by the global batch's count of such pixels, so that gradients do not
        depend on how the batch is cut into ranks and accumulation steps.
        """
        prediction = self(rgb, sparse, camera)
        return self.summed_loss(prediction, target), prediction

    def begin_epoch(self, epoch: int, epochs: int) -> dict[str, float]:
        """Enter this epoch's training phase; called after `train()`, also on resuming.

        Returns learning-rate factors by child module's name. Children left out have factor 1.
        """
        return {}
