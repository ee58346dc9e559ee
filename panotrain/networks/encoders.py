"""Image encoders. Each returns its maps from fine to coarse, and lists their `widths`."""

from collections.abc import Callable, Sequence
from typing import Self

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .blocks import Chain, Conv, Normed, Residual, Stem, max_pool, stage

Channels = Callable[[int], int]
"""Scales a reference channel count."""


class ResNet(nn.Module):
    """Maps at 1/2 (the stem) to 1/32."""

    def __init__(self, inputs: int, widths: Sequence[int], stages: Sequence[Chain]) -> None:
        super().__init__()
        self.widths = widths
        self.stem = Stem(inputs, widths[0], 7, stride=2)
        self.stages = nn.ModuleList(stages)

    @classmethod
    def of_18_layers(cls, inputs: int, channels: Channels) -> Self:
        widths = [channels(count) for count in (64, 64, 128, 256, 512)]
        stages = [stage(widths[n], widths[n + 1], stride=2 if n else 1) for n in range(4)]
        return cls(inputs, widths, stages)

    @classmethod
    def of_50_layers(cls, inputs: int, channels: Channels) -> Self:
        widths = [channels(count) for count in (64, 256, 512, 1024, 2048)]
        stages = []
        for n, blocks in enumerate((3, 4, 6, 3)):
            inner, outputs = channels(64 * 2**n), widths[n + 1]
            first = _bottleneck(widths[n], inner, outputs, stride=2 if n else 1)
            others = [_bottleneck(outputs, inner, outputs) for _ in range(blocks - 1)]
            stages.append(Chain([first, *others]))
        return cls(inputs, widths, stages)

    def forward(self, image: Tensor, wraps: bool) -> list[Tensor]:
        maps = [self.stem(image, wraps)]
        features = max_pool(maps[0], 2, wraps)
        for blocks in self.stages:
            features = blocks(features, wraps)
            maps.append(features)
        return maps


def _bottleneck(inputs: int, inner: int, outputs: int, stride: int = 1) -> Residual:
    body = [
        Normed(Conv(inputs, inner, 1)),
        Normed(Conv(inner, inner, 3, stride)),
        Normed(Conv(inner, outputs, 1), None),
    ]
    return Residual(body, stride)


class HarmonicBlock(nn.Module):
    """Layer n reads layer n − p for each power of two, p, that divides n. Layer 0 is the input."""

    def __init__(self, inputs: int, growth: Sequence[int], outputs: int) -> None:
        """`growth[j]` is the width of the layers whose largest such power is 2**j."""
        super().__init__()
        powers = [2**j for j in range(len(growth))]
        last = powers[-1]
        self.sources = [[n - p for p in powers if n % p == 0] for n in range(1, last + 1)]
        self.emitted = [*range(1, last, 2), last]
        widths = [inputs, *(growth[len(sources) - 1] for sources in self.sources)]
        self.layers = nn.ModuleList(
            Normed(Conv(sum(widths[n] for n in sources), width), F.relu6)
            for sources, width in zip(self.sources, widths[1:], strict=True)
        )
        self.transition = Normed(Conv(sum(widths[n] for n in self.emitted), outputs, 1), F.relu6)

    def forward(self, image: Tensor, wraps: bool) -> Tensor:
        maps = [image]
        for layer, sources in zip(self.layers, self.sources, strict=True):
            maps.append(layer(torch.cat([maps[n] for n in sources], dim=1), wraps))
        return self.transition(torch.cat([maps[n] for n in self.emitted], dim=1))


HARDNET_STAGES = (
    [((14, 24, 40, 68), 128)],
    [((16, 28, 46, 78, 134), 256), ((20, 34, 58, 98, 168), 320)],
    [((40, 68, 116, 196, 334), 640)],
    [((160, 272, 462), 1024)],
)
"""The growth and output width of each block, by scale."""


class HarDNet68(nn.Module):
    """Maps at 1/4 to 1/32."""

    def __init__(self, inputs: int, channels: Channels) -> None:
        super().__init__()
        width = channels(64)
        self.stem = Chain(
            [Stem(inputs, channels(32), 3, 2, F.relu6), Normed(Conv(channels(32), width), F.relu6)]
        )
        self.stages = nn.ModuleList()
        self.widths: list[int] = []
        for plans in HARDNET_STAGES:
            blocks = Chain()
            for growth, outputs in plans:
                blocks.append(
                    HarmonicBlock(width, [channels(g) for g in growth], channels(outputs))
                )
                width = channels(outputs)
            self.stages.append(blocks)
            self.widths.append(width)

    def forward(self, image: Tensor, wraps: bool) -> list[Tensor]:
        maps: list[Tensor] = []
        for blocks in self.stages:
            pooled = (
                F.max_pool2d(maps[-1], 2) if maps else max_pool(self.stem(image, wraps), 2, wraps)
            )
            maps.append(blocks(pooled, wraps))
        return maps
