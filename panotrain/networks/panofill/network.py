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
from ..blocks import Conv
from ..precision import full_precision
from .choice import ANSWERS, CLUES, choose, clues
from .fill import Fill, fill
from .frames import Frames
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
        frames = _frames(rgb, sparse, camera)
        # bf16 would round the clues differently in another unit of depth, and change the choices.
        with nullcontext() if self.training else full_precision(sparse):
            return complete_any_size(lambda part: self._complete(part)[0], frames, STRIDE)

    def pixel_loss(self, prediction: Tensor, target: Tensor) -> Tensor:
        """Absolute plus squared error, for both MAE and RMSE. Past 3 m it grows only linearly."""
        error = (prediction - target).abs()
        return error * (1 + error.clamp_max(3))

    def training_step(
        self, rgb: Tensor, sparse: Tensor, camera: CameraBatch, target: Tensor
    ) -> tuple[Tensor, Tensor]:
        prediction, first = self._complete(_frames(rgb, sparse, camera))
        height, width = target.shape[-2:]
        gaps = first.gaps[..., :height, :width].clamp_max(32).mean(1, keepdim=True)
        # Guesses far from any measurement would otherwise drown what can be learnt near them.
        costs = self.pixel_loss(prediction, target) * (6 / gaps.clamp_min(6))
        return torch.where(target > 0, costs, 0).sum(), prediction

    def _complete(self, frames: Frames) -> tuple[Tensor, Fill]:
        height, width = frames.sparse.shape[-2:]
        with torch.no_grad():
            with full_precision(frames.sparse):
                frames = _padded(frames)
                first = fill(frames)
            planes = clues(frames, first)
        answers = self._answer(planes, frames.wraps)
        with full_precision(answers):
            return choose(answers.float(), first)[..., :height, :width], first

    def _answer(self, planes: Tensor, wraps: bool) -> Tensor:
        """Stem and head are matrix products, which go to and from channels-last at no cost."""
        batch, _, height, width = planes.shape
        features = torch.bmm(planes.flatten(2).mT, self.stem.weight.T.expand(batch, -1, -1))
        features = features.view(batch, height, width, -1).permute(0, 3, 1, 2)
        features = self.body(features, wraps).relu_().permute(1, 0, 2, 3).flatten(1)
        # Unlike `bmm`, `mm` hands the gradient back channels-last, as the body needs it.
        return (self.head.weight @ features).view(-1, batch, height, width).transpose(0, 1)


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


def _frames(rgb: Tensor, sparse: Tensor, camera: CameraBatch) -> Frames:
    return Frames(rgb, sparse, camera.rays[:, 1:2], camera.wraps)


def _padded(frames: Frames) -> Frames:
    """Planar, and extended down and to the right to multiples of `STRIDE`."""
    below, right = (-side % STRIDE for side in frames.sparse.shape[-2:])

    def pad(image: Tensor, mode: str) -> Tensor:
        return (F.pad(image, (0, right, 0, below), mode) if below or right else image).contiguous()

    rgb, tilts = pad(frames.rgb, "replicate"), pad(frames.tilts, "replicate")
    return Frames(rgb, pad(frames.sparse, "constant"), tilts, frames.wraps and not right)
