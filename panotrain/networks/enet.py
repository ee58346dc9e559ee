"""ENet (Hu et al., 2021): a colour-led and a depth-led hourglass, blended by confidence."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..camera_batch import CameraBatch
from .backbone import Backbone, Frames
from .base import NetworkSpec
from .blocks import Conv, FloatConv, Normed, Stem, UpConv
from .precision import as_features
from .resample import rays_at, sparse_pyramid

WIDTHS = (32, 64, 128, 256, 512, 1024)
BRANCH_WEIGHTS = (0.2, 0.2, 0.05, 0.05)
"""The share of each branch's own loss in the first epochs."""


class GeometricBlock(nn.Module):
    """A basic block whose convolutions also see each pixel's 3D point."""

    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.first = Normed(Conv(inputs + 3, outputs, 3, stride))
        self.second = Normed(Conv(outputs + 3, outputs), None)
        self.shortcut = Normed(Conv(inputs + 3, outputs, 1, stride), None) if stride > 1 else None

    def forward(self, image: Tensor, points_in: Tensor, points_out: Tensor, wraps: bool) -> Tensor:
        placed = torch.cat([image, points_in], dim=1)
        change = self.second(torch.cat([self.first(placed, wraps), points_out], dim=1), wraps)
        return F.relu_(change.add_(self.shortcut(placed) if self.shortcut else image))


class GeometricStage(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.halve = GeometricBlock(inputs, outputs, stride=2)
        self.keep = GeometricBlock(outputs, outputs, stride=1)

    def forward(self, image: Tensor, fine: Tensor, coarse: Tensor, wraps: bool) -> Tensor:
        return self.keep(self.halve(image, fine, coarse, wraps), coarse, coarse, wraps)


class Hourglass(nn.Module):
    """The layers of one branch; `ENet.branches` wires them. Lists run from fine to coarse."""

    def __init__(self, inputs: int, widths: Sequence[int], guided: bool) -> None:
        super().__init__()
        self.stem = Stem(inputs, widths[0], 5)
        self.down = nn.ModuleList(
            GeometricStage(2 * fine if guided and level else fine, coarse)
            for level, (fine, coarse) in enumerate(pairwise(widths))
        )
        self.up = nn.ModuleList(
            Normed(UpConv(coarse, fine, 5)) for fine, coarse in pairwise(widths)
        )
        self.head = Normed(FloatConv(widths[0], 2))


class Branches(NamedTuple):
    depths: tuple[Tensor, Tensor]
    """The colour branch's, then the depth branch's."""
    blend: Tensor
    colour_sums: list[Tensor]
    """The colour decoder's maps after their skips, from fine to coarse."""
    depth_ups: list[Tensor]
    """The depth decoder's maps before their skips, from fine to coarse."""


class ENet(Backbone):
    description = "Colour-led and depth-led hourglasses whose convolutions see 3D points"

    def __init__(self, spec: NetworkSpec) -> None:
        super().__init__(spec)
        self.widths = [self.channels(count) for count in WIDTHS]
        self.colour = Hourglass(4, self.widths, guided=False)
        self.depth = Hourglass(2, self.widths, guided=True)
        self.branch_weight = BRANCH_WEIGHTS[0]

    def estimate(self, frames: Frames) -> Tensor:
        return self.finish(self.branches(frames), frames)

    def finish(self, branches: Branches, frames: Frames) -> Tensor:
        return branches.blend

    def branches(self, frames: Frames) -> Branches:
        wraps, points = frames.wraps, point_pyramid(frames.sparse, frames.rays, len(WIDTHS))

        sums = [self.colour.stem(torch.cat([frames.rgb * 255, frames.sparse], dim=1), wraps)]
        for level, down in enumerate(self.colour.down):
            sums.append(down(sums[level], points[level], points[level + 1], wraps))
        for level in reversed(range(len(self.colour.up))):
            sums[level] = sums[level] + self.colour.up[level](sums[level + 1], wraps)
        first, first_confidence = self.colour.head(sums[0], wraps).chunk(2, dim=1)

        skips = [self.depth.stem(torch.cat([frames.sparse, first], dim=1), wraps)]
        for level, down in enumerate(self.depth.down):
            features = torch.cat([sums[level], skips[level]], dim=1) if level else skips[0]
            skips.append(down(features, points[level], points[level + 1], wraps))
        ups = [self.depth.up[-1](skips[-1] + sums[-1], wraps)]
        for level in reversed(range(len(self.depth.up) - 1)):
            ups.insert(0, self.depth.up[level](ups[0] + skips[level + 1], wraps))
        second, second_confidence = self.depth.head(ups[0], wraps).chunk(2, dim=1)

        # A softmax over two confidences is the sigmoid of their difference.
        share = torch.sigmoid(first_confidence - second_confidence)
        return Branches((first, second), share * first + (1 - share) * second, sums, ups)

    def pixel_loss(self, prediction: Tensor, target: Tensor) -> Tensor:
        return (prediction - target).square()

    def training_step(
        self, rgb: Tensor, sparse: Tensor, camera: CameraBatch, target: Tensor
    ) -> tuple[Tensor, Tensor]:
        frames = self.frames(rgb, sparse, camera)
        branches = self.branches(frames)
        prediction = frames.crop(self.finish(branches, frames))
        loss = (1 - 2 * self.branch_weight) * self.summed_loss(prediction, target)
        for depth in branches.depths:
            loss = loss + self.branch_weight * self.summed_loss(frames.crop(depth), target)
        return loss, prediction

    def begin_epoch(self, epoch: int, epochs: int) -> dict[str, float]:
        self.branch_weight = BRANCH_WEIGHTS[epoch] if epoch < len(BRANCH_WEIGHTS) else 0.0
        return {}


def point_pyramid(sparse: Tensor, rays: Tensor, levels: int) -> list[Tensor]:
    """The 3D point of the nearest measurement in each cell, or zeros, from fine to coarse."""
    points = (as_features(depth * rays_at(rays, depth)) for depth in sparse_pyramid(sparse, levels))
    # Concatenation keeps the channels-last layout only when every part has it.
    return [level.contiguous(memory_format=torch.channels_last) for level in points]
