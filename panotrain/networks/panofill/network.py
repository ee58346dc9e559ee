"""PanoFill's weights: a U-Net between the fill and the choice among its guesses."""

from collections.abc import Sequence
from contextlib import nullcontext
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from panosynth.errors import UserError

from ...camera_batch import CameraBatch
from ..base import Network, NetworkSpec
from ..blocks import Conv, round_up
from ..precision import full_precision
from .choice import ANSWERS, CLUES, choose, clues
from .fill import Fill, fill
from .tiles import complete_any_size


class Shape(NamedTuple):
    """One level of the U-Net: its width, and its convolutions on the way down and up."""

    channels: int
    before: int
    after: int


PIXEL_CHANNELS = 16
LEVELS = (Shape(32, 1, 1), Shape(48, 2, 2), Shape(64, 2, 2), Shape(96, 2, 0))
STRIDE = 2 ** len(LEVELS)


class PanoFill(Network):
    description = "Interpolates, then chooses among nearby surfaces by colour; comes trained"
    scale_equivariant = True
    any_size = True

    def __init__(self, spec: NetworkSpec) -> None:
        super().__init__(spec)
        if spec.colour_only:
            raise UserError(
                "panofill refines measured depth, so it cannot run on colour alone. "
                "Choose another network, or switch colour_only off."
            )

        def scaled(channels: int) -> int:
            return max(8, round(channels * spec.width))

        channels = scaled(PIXEL_CHANNELS)
        self.stem = nn.Linear(CLUES, channels, bias=False)
        self.body = Level(channels, [s._replace(channels=scaled(s.channels)) for s in LEVELS])
        self.head = nn.Linear(channels, sum(ANSWERS.values()), bias=False)
        with torch.no_grad():
            self.head.weight.mul_(0.1)  # Start as plain interpolation.

    def forward(self, rgb: Tensor, sparse: Tensor, camera: CameraBatch) -> Tensor:
        # bf16 would round the clues differently in another unit of depth, and change the choices.
        with nullcontext() if self.training else full_precision(sparse):
            return complete_any_size(
                lambda *frame: self._complete(*frame)[0], rgb, sparse, camera, STRIDE
            )

    def pixel_loss(self, prediction: Tensor, target: Tensor) -> Tensor:
        """Absolute plus squared error, for both MAE and RMSE. Past 3 m it grows only linearly."""
        error = (prediction - target).abs()
        return error * (1 + error.clamp_max(3))

    def training_step(
        self, rgb: Tensor, sparse: Tensor, camera: CameraBatch, target: Tensor
    ) -> tuple[Tensor, Tensor]:
        prediction, first = self._complete(rgb, sparse, camera)
        height, width = target.shape[-2:]
        gaps = first.gaps[..., :height, :width].clamp_max(32).mean(1, keepdim=True)
        # Guesses far from any measurement would otherwise drown what can be learnt near them.
        costs = self.pixel_loss(prediction, target) * (6 / gaps.clamp_min(6))
        return torch.where(target > 0, costs, 0).sum(), prediction

    def _complete(self, rgb: Tensor, sparse: Tensor, camera: CameraBatch) -> tuple[Tensor, Fill]:
        height, width = sparse.shape[-2:]
        wraps = camera.wraps and width % STRIDE == 0
        with torch.no_grad(), full_precision(sparse):
            rgb, rays = (_padded(image, "replicate") for image in (rgb, camera.rays))
            sparse = _padded(sparse, "constant")
            first = fill(sparse, rays, wraps)
        answers = self._answer(rgb, sparse, rays, first)
        with full_precision(sparse):
            return choose(answers.float(), first)[..., :height, :width], first

    def _answer(self, rgb: Tensor, sparse: Tensor, rays: Tensor, first: Fill) -> Tensor:
        """Stem and head are matrix products, which go to and from channels-last at no cost."""
        batch, _, height, width = sparse.shape
        with torch.no_grad(), full_precision(sparse):
            features = clues(rgb, sparse, rays, first).flatten(2).mT
        features = torch.bmm(features, self.stem.weight.T.expand(batch, -1, -1))
        features = features.view(batch, height, width, -1).permute(0, 3, 1, 2)
        features = self.body(features, first.wraps).relu_().flatten(2)
        answers = torch.bmm(self.head.weight.expand(batch, -1, -1), features)
        return answers.view(batch, -1, height, width)


class Level(nn.Module):
    """A level of the U-Net with all those below it. It has no norm, so crops and frames agree."""

    def __init__(self, outer: int, shapes: Sequence[Shape]) -> None:
        super().__init__()
        channels, before, after = shapes[0]
        self.down = nn.Conv2d(outer, channels, 2, stride=2)
        self.before = nn.ModuleList(Conv(channels, channels, bias=True) for _ in range(before))
        self.inner = Level(channels, shapes[1:]) if shapes[1:] else None
        self.after = nn.ModuleList(Conv(channels, channels, bias=True) for _ in range(after))
        self.up = nn.ConvTranspose2d(channels, outer, 2, stride=2, bias=False)

    def forward(self, image: Tensor, wraps: bool) -> Tensor:
        features = self.down(image.relu())
        for conv in self.before:
            features = conv(features.relu(), wraps).add_(features)
        if self.inner is not None:
            features = self.inner(features, wraps)
        for conv in self.after:
            features = conv(features.relu(), wraps).add_(features)
        return self.up(features.relu_()).add_(image)


def _padded(image: Tensor, mode: str) -> Tensor:
    """Planar, and extended down and to the right to multiples of `STRIDE`."""
    below, right = (round_up(side, STRIDE) - side for side in image.shape[-2:])
    return (F.pad(image, (0, right, 0, below), mode) if below or right else image).contiguous()
