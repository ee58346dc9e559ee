"""GuideNet (Tang et al., 2020): colour features generate the filters of a depth encoder."""

import math
from itertools import pairwise
from typing import ClassVar

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .backbone import Backbone, Frames, Standardise
from .base import NetworkSpec
from .blocks import Conv, FloatConv, Normed, UpConv, basic_block, stage
from .pixel_filter import pixel_filter
from .precision import as_features

WIDTHS = (32, 64, 128, 256, 256, 256)
MOST_DEVIATIONS = 10.0
"""A frame's normalised features cannot pass √N in root mean square in a batch of N, such as 92."""
COLOUR_MEAN = [level / 255 for level in (91.0, 96.2, 94.3)]
COLOUR_DEVIATION = [level / 255 for level in (79.2, 80.5, 82.1)]


class GuidedModule(nn.Module):
    """Filters depth features for each pixel and channel, then mixes channels for each image."""

    def __init__(self, channels: int, kernel: int) -> None:
        super().__init__()
        self.spatial_hidden = Conv(2 * channels, channels, bias=True)
        self.spatial_filters = Conv(channels, 9 * channels, kernel, bias=True)
        self.channel_hidden = Conv(2 * channels, channels, bias=True)
        self.channel_matrix = nn.Linear(channels, channels**2)
        self.spatial_norm = nn.BatchNorm2d(channels)
        self.channel_norm = nn.BatchNorm2d(channels)
        self.finish = Normed(Conv(channels, channels))

    def forward(self, depth: Tensor, guidance: Tensor, wraps: bool) -> Tensor:
        batch, channels, height, width = depth.shape
        both = torch.cat([depth, guidance], dim=1)
        filters = self.spatial_filters(F.relu_(self.spatial_hidden(both, wraps)), wraps)
        summary = F.adaptive_avg_pool2d(F.relu_(self.channel_hidden(both, wraps)), 1).flatten(1)
        matrices = self.channel_matrix(summary)

        depth = F.relu_(self.spatial_norm(pixel_filter(depth, filters, wraps)))
        pixels = depth.permute(0, 2, 3, 1).reshape(batch, height * width, channels)
        mixed = torch.bmm(pixels, matrices.view(batch, channels, channels))
        mixed = mixed.view(batch, height, width, channels).permute(0, 3, 1, 2)
        mixed = mixed if self.training else _as_in_a_batch(mixed, self.channel_norm)
        return self.finish(F.relu_(self.channel_norm(mixed)), wraps)


def _as_in_a_batch(features: Tensor, norm: nn.BatchNorm2d) -> Tensor:
    """Shrink the frames that lie further from the stored statistics than training could see.

    A guided module is cubic in its input, so four raise a frame's excess to the 81st power. In
    training, such a frame widens its batch's statistics, which stops that. Stored ones do not.
    """
    assert norm.running_mean is not None and norm.running_var is not None
    mean = norm.running_mean[:, None, None]
    squares = (features - mean).square().mean((2, 3)) / (norm.running_var + norm.eps)
    excess = (squares.mean(1) / MOST_DEVIATIONS**2).clamp(min=1).sqrt()[:, None, None, None]
    return (features / excess + (mean - mean / excess)).to(features.dtype)


class GuideNet(Backbone):
    description = "Colour generates per-pixel filters for depth; M3PT's main backbone"
    generator_kernel: ClassVar[int] = 3

    def __init__(self, spec: NetworkSpec) -> None:
        super().__init__(spec)
        widths = [self.channels(count) for count in WIDTHS]
        steps = list(pairwise(widths))
        self.standardise = Standardise(COLOUR_MEAN, COLOUR_DEVIATION)
        self.colour_stem = Normed(Conv(3, widths[0], 5))
        self.colour_down = nn.ModuleList(stage(fine, coarse) for fine, coarse in steps)
        self.colour_up = nn.ModuleList(Normed(UpConv(coarse, fine)) for fine, coarse in steps[1:])
        # With no depth to read, this branch would carry only zeros, so it reads colour instead.
        self.depth_stem = FloatConv(3 if spec.colour_only else 1, widths[0], 5, bias=True)
        self.depth_down = nn.ModuleList(stage(fine, coarse) for fine, coarse in steps)
        self.guides = nn.ModuleList(GuidedModule(c, self.generator_kernel) for c in widths[1:-1])
        self.depth_up = nn.ModuleList(Normed(UpConv(coarse, fine)) for fine, coarse in steps)
        self.refine = basic_block(widths[0], widths[0], activation=None)
        self.head = FloatConv(widths[0], 1, bias=True)
        self.apply(_initialise)

    def estimate(self, frames: Frames) -> Tensor:
        rgb, wraps = self.standardise(frames.rgb), frames.wraps
        guidance = self._guidance(rgb, wraps)
        depth = self.depth_stem(rgb if self.spec.colour_only else frames.sparse, wraps)
        skips = [F.relu_(as_features(depth))]
        for level, guide in enumerate(self.guides):
            skips.append(guide(self.depth_down[level](skips[-1], wraps), guidance[level], wraps))
        features = self.depth_down[-1](skips[-1], wraps) + guidance[-1]
        for up in reversed(self.depth_up):
            features = up(features, wraps) + skips.pop()
        return self.head(self.refine(features, wraps), wraps)

    def _guidance(self, rgb: Tensor, wraps: bool) -> list[Tensor]:
        """The colour decoder's sums at 1/2 to 1/16, then the encoder's map at 1/32."""
        features, maps = self.colour_stem(rgb, wraps), []
        for down in self.colour_down:
            features = down(features, wraps)
            maps.append(features)
        for level in reversed(range(len(self.colour_up))):
            maps[level] = maps[level] + self.colour_up[level](maps[level + 1], wraps)
        return maps

    def pixel_loss(self, prediction: Tensor, target: Tensor) -> Tensor:
        return (prediction - target).square()


class SmallGuideNet(GuideNet):
    description = "GuideNet whose filters come from 1×1 convolutions"
    generator_kernel = 1


def _initialise(module: nn.Module) -> None:
    if isinstance(module, Conv | nn.Linear) and not module.weight.is_meta:
        deviation = math.sqrt(2.6 / module.weight[0].numel())
        # A normal cut at two deviations, by its inverse CDF: `trunc_normal_` takes seconds here.
        inside = math.erf(2 / math.sqrt(2))
        module.weight.data.uniform_(-inside, inside).erfinv_().mul_(deviation * math.sqrt(2))
        if module.bias is not None:
            nn.init.zeros_(module.bias)
