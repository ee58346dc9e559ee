"""The parts of the network after TPVD: hourglasses, 2D-3D-2D fusion and geometric propagation."""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .blocks import Chain, Conv, FloatConv, Normed, Stem, UpConv, basic_block, max_pool, stage
from .layout import to_pixels
from .precision import as_features, full_precision
from .propagation import offset_mean
from .views import Cloud, SphericalConv

DEEPEST_DROP = 0.1
"""Stochastic depth rises linearly to this chance of skipping a block."""
STEPS = 6
NEIGHBOURS = 5


class Views(NamedTuple):
    """One map for each view. Only the front and top ones have a seam."""

    front: Tensor
    top: Tensor
    side: Tensor


def seams(wraps: bool) -> tuple[bool, bool, bool]:
    return wraps, wraps, False


def zeroed(conv: Conv) -> Conv:
    """Make a residual layer start as no change at all."""
    for parameter in conv.parameters():
        nn.init.zeros_(parameter)
    return conv


class RowMix(Conv):
    """A 1×1 convolution of N×C×W rows, which the library's would reorder and back."""

    bias: Tensor

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs, 1, bias=True)

    def forward(self, image: Tensor, wraps: bool = False) -> Tensor:
        weights = self.weight.flatten(1).expand(len(image), -1, -1)
        return torch.bmm(weights, image).add_(self.bias[:, None])


class Hourglass(nn.Module):
    """One view's encoder and decoder. Lists run from fine to coarse."""

    def __init__(self, inputs: int, widths: Sequence[int]) -> None:
        super().__init__()
        drops = [DEEPEST_DROP * (level + 1) / len(widths) for level in range(len(widths))]
        first = Chain([Stem(inputs, widths[0], 3), stage(widths[0], widths[0], 1, drops[0])])
        steps = list(pairwise(widths))
        others = [stage(*step, drop=drop) for step, drop in zip(steps, drops[1:], strict=True)]
        self.down = nn.ModuleList([first, *others])
        self.up = nn.ModuleList(Normed(UpConv(coarse, fine)) for fine, coarse in steps)
        self.refine = nn.ModuleList(basic_block(fine, fine) for fine, _ in steps)

    def encode(self, image: Tensor, wraps: bool) -> list[Tensor]:
        maps = []
        for down in self.down:
            image = down(image, wraps)
            maps.append(image)
        return maps

    def decode(self, level: int, coarse: Tensor, skip: Tensor, wraps: bool) -> Tensor:
        return self.refine[level](self.up[level](coarse, wraps) + skip, wraps)


class Fusion(nn.Module):
    """Lifts three views' features to points, convolves them in 3D, and adds them back."""

    def __init__(self, widths: Sequence[int], channels: int) -> None:
        super().__init__()
        self.reduce = nn.ModuleList(Conv(width, channels, 1) for width in widths)
        self.of_features = Conv(3 * channels, channels, 1, bias=True)
        self.of_position = FloatConv(3, channels, 1)
        self.mix = Normed(Conv(channels, channels, 1))
        self.spherical = SphericalConv(channels)
        self.spherical_norm = nn.BatchNorm2d(channels)
        self.expand = nn.ModuleList(zeroed(Conv(channels, width)) for width in widths)

    def forward(self, views: Views, cloud: Cloud, points: Tensor, wraps: bool) -> Views:
        features = self.mix(self.neighbourhood(self.lift(views, cloud), points, wraps))
        features = features + F.relu_(self.spherical_norm(self.spherical(features, cloud, wraps)))
        returned = features, cloud.to_top(features)[0], cloud.to_side(features)[0]
        parts = zip(views, self.expand, map(as_features, returned), seams(wraps), strict=True)
        return Views(*(expand(change, seam).add_(view) for view, expand, change, seam in parts))

    def lift(self, views: Views, cloud: Cloud) -> Tensor:
        """`of_features` of each point's reduced features from the three views.

        All of that is linear, so each view's two layers are applied as one, before it is read.
        """
        shares = self.of_features.weight.flatten(1).chunk(3, dim=1)
        with full_precision(cloud.place):
            parts = zip(shares, self.reduce.parameters(), strict=True)
            weights = [share @ reducing.flatten(1) for share, reducing in parts]
        kernels = [weight[..., None, None] for weight in weights]
        front, top, side = map(F.conv2d, views, kernels, (self.of_features.bias, None, None))
        from_top, from_side = cloud.read(top, side)
        return from_top + from_side + front

    def neighbourhood(self, features: Tensor, points: Tensor, wraps: bool) -> Tensor:
        """The largest, over 3×3 neighbours, of `features` plus a layer on relative position.

        The layer is linear before its ReLU, so the centre's term moves outside the maximum, and
        the nine neighbours need never be laid out.
        """
        position = self.of_position(points)
        return F.relu_(as_features(max_pool(features + position, 1, wraps) - position))


class PropagationHead(nn.Module):
    """For each step, the offsets and weights of one view's neighbours."""

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.conv = Conv(inputs, STEPS * (3 * NEIGHBOURS + 1), 1, bias=True)
        # Start from a ring of neighbours that turns with each step, and mostly keep the centre.
        start: list[float] = []
        for step in range(STEPS):
            angles = [(n + step / STEPS) * math.tau / NEIGHBOURS for n in range(NEIGHBOURS)]
            start += [*map(math.cos, angles), *map(math.sin, angles), 4, *[0] * NEIGHBOURS]
        self.conv.bias = nn.Parameter(torch.tensor(start))
        nn.init.uniform_(self.conv.weight, -0.015, 0.015)

    def forward(self, features: Tensor) -> list[tuple[Tensor, Tensor]]:
        """The offsets and logits of each step, as `offset_mean` takes them."""
        batch, _, height, width = features.shape
        assert self.conv.bias is not None
        # This product turns channels-last features into planes. The bias brings back float32.
        planes = self.conv.weight.flatten(1) @ to_pixels(features).T
        sizes = [2 * NEIGHBOURS, NEIGHBOURS + 1] * STEPS
        parts = [
            (part + bias[:, None]).unflatten(1, (batch, height, width)).transpose(0, 1)
            for part, bias in zip(planes.split(sizes), self.conv.bias.split(sizes), strict=True)
        ]
        return list(zip(parts[::2], parts[1::2], strict=True))


class GeometricPropagation(nn.Module):
    """Propagates within each view, and couples the views through their points after each step."""

    def __init__(self, widths: Sequence[int], channels: int) -> None:
        super().__init__()
        self.heads = nn.ModuleList(PropagationHead(width) for width in widths)
        self.gate = FloatConv(widths[0], 1, bias=True)
        self.couple = nn.Sequential(
            RowMix(5, channels), nn.ReLU(inplace=True), zeroed(RowMix(channels, 3))
        )

    def forward(
        self,
        maps: Views,
        features: Views,
        sparse: Tensor,
        lift: Callable[[Tensor], Cloud],
        wraps: bool,
    ) -> Views:
        plans = [head(view) for head, view in zip(self.heads, features, strict=True)]
        gate = self.gate(features.front, wraps).sigmoid() * (sparse > 0)
        for step in zip(*plans, strict=True):
            front, top, side = (
                offset_mean(view, offsets, logits, seam)
                for view, (offsets, logits), seam in zip(maps, step, seams(wraps), strict=True)
            )
            front = front + gate * (sparse - front)
            maps = self._coupled(Views(front, top, side), lift(front))
        return maps

    def _coupled(self, maps: Views, cloud: Cloud) -> Views:
        """Correct each view by how far the three disagree about where each point lies."""
        rows, columns = cloud.coordinates()
        top_rows, side_columns = cloud.read(maps.top, maps.side)
        evidence = [cloud.place, rows, top_rows - rows, columns, side_columns - columns]
        with full_precision(rows):
            changes = self.couple(torch.stack(evidence, dim=3).flatten(0, 2))
        front, top, side = changes.unflatten(0, rows.shape[:3]).unbind(3)
        return Views(
            maps.front + front, maps.top + cloud.to_top(top)[0], maps.side + cloud.to_side(side)[0]
        )
