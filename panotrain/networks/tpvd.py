"""A network after TPVD (Yan et al., 2024): front, top and side views, fused through 3D.

No reference code or sizes are public. docs/networks.md lists the choices made here.
"""

import math
from functools import partial

import torch
from torch import Tensor, nn

from ..camera_batch import CameraBatch
from .backbone import IMAGENET, Backbone, Frames, Standardise
from .base import NetworkSpec
from .blocks import FloatConv
from .resample import enlarge, rays_at, sparse_pyramid
from .tpvd_layers import Fusion, GeometricPropagation, Hourglass, Views, seams, zeroed
from .views import NEAREST_RANGE, Cloud

FRONT_WIDTHS = (32, 64, 128, 256)
POINT_WIDTH = 16
BINS = 64
UNCAPPED_RANGE = 100.0
PINHOLE_REACH = 1.5
"""A pinhole's cap is on z, and its corners lie about this much farther along their rays."""
TOP_WEIGHT, SIDE_WEIGHT = 0.6, 0.2


class TPVD(Backbone):
    description = "After TPVD: three views fused in spherical space, then geometric propagation"
    multiple = 8

    def __init__(self, spec: NetworkSpec) -> None:
        super().__init__(spec)
        cap = max(spec.max_depth or UNCAPPED_RANGE, 2 * NEAREST_RANGE)
        self.farthest = cap if spec.panoramic else cap * PINHOLE_REACH
        front = [self.channels(count) for count in FRONT_WIDTHS]
        others = [self.channels(count // 2) for count in FRONT_WIDTHS]
        levels = list(zip(front, others, others, strict=True))
        self.standardise = Standardise(*IMAGENET)
        self.front = Hourglass(4, front)
        self.top = Hourglass(2, others)
        self.side = Hourglass(2, others)
        self.corrections = nn.ModuleList(zeroed(FloatConv(width, 1, bias=True)) for width in front)
        self.fusions = nn.ModuleList(
            Fusion(widths, self.channels(POINT_WIDTH)) for widths in levels
        )
        self.heads = nn.ModuleList(zeroed(FloatConv(width, 1, bias=True)) for width in levels[0])
        self.propagation = GeometricPropagation(levels[0], self.channels(POINT_WIDTH))

    def estimate(self, frames: Frames) -> Tensor:
        return self.views(frames).front

    def lift(self, depth: Tensor, rays: Tensor, present: Tensor | None = None) -> Cloud:
        """The points of a depth map at any of the four scales; coarser ones have fewer bins."""
        ranges = depth * torch.linalg.vector_norm(rays_at(rays, depth), dim=1, keepdim=True)
        return Cloud.of(ranges, self.farthest, BINS * depth.shape[-1] // rays.shape[-1], present)

    def views(self, frames: Frames) -> Views:
        """Depth in the front view; the points' mean row in the top, and mean column in the side."""
        features, depth = self._decode(frames)
        front, top, side = (
            head(view, seam)
            for head, view, seam in zip(self.heads, features, seams(frames.wraps), strict=True)
        )
        start = Views(depth + front, 0.5 + top, 0.5 + side)
        lift = partial(self.lift, rays=frames.rays)
        return self.propagation(start, features, frames.sparse, lift, frames.wraps)

    def _decode(self, frames: Frames) -> tuple[Views, Tensor]:
        """Full-scale features, and the depth by which they were lifted, refined level by level."""
        rgb, sparse, rays, wraps = frames[:4]
        hourglasses = self.front, self.top, self.side
        projected = self.lift(sparse, rays, sparse > 0).project()
        inputs = [
            torch.cat(parts, dim=1) for parts in [(self.standardise(rgb), sparse), *projected]
        ]
        skips = [
            hourglass.encode(image, seam)
            for hourglass, image, seam in zip(hourglasses, inputs, seams(wraps), strict=True)
        ]
        measured = sparse_pyramid(sparse, len(FRONT_WIDTHS))

        features = Views(*(maps.pop() for maps in skips))
        depth = fill_holes(measured[-1], math.sqrt(NEAREST_RANGE * self.farthest))
        for level in reversed(range(len(FRONT_WIDTHS))):
            if level < len(FRONT_WIDTHS) - 1:
                parts = zip(hourglasses, features, skips, seams(wraps), strict=True)
                features = Views(
                    *(net.decode(level, view, maps[level], seam) for net, view, maps, seam in parts)
                )
                depth = enlarge(depth, 2, 2, wraps)
            depth = torch.where(measured[level] > 0, measured[level], depth)
            depth = depth + self.corrections[level](features.front, wraps)
            points = depth * rays_at(rays, depth)
            features = self.fusions[level](features, self.lift(depth, rays), points, wraps)
        return features, depth

    def pixel_loss(self, prediction: Tensor, target: Tensor) -> Tensor:
        error = prediction - target
        return error.abs() + error.square()

    def training_step(
        self, rgb: Tensor, sparse: Tensor, camera: CameraBatch, target: Tensor
    ) -> tuple[Tensor, Tensor]:
        frames = self.frames(rgb, sparse, camera)
        front, top, side = self.views(frames)
        prediction, padded = frames.crop(front), frames.pad(target)
        loss = self.summed_loss(prediction, target)
        # A view's mean counts once for each supervised pixel of its image, as the front's does.
        pixels = (target > 0).sum(dim=(1, 2, 3))
        truths = self.lift(padded, frames.rays, padded > 0).project()
        parts = zip((TOP_WEIGHT, SIDE_WEIGHT), (top, side), truths, strict=True)
        for weight, view, (truth, occupied) in parts:
            sums = (self.pixel_loss(view, truth) * occupied).sum(dim=(1, 2, 3))
            loss = loss + weight * (pixels * sums / occupied.sum(dim=(1, 2, 3)).clamp(min=1)).sum()
        return loss, prediction


def fill_holes(sparse: Tensor, default: float) -> Tensor:
    """Give missing pixels the mean of their image's points, or `default` if it has none."""
    present = sparse > 0
    count = present.sum(dim=(2, 3), keepdim=True)
    mean = sparse.sum(dim=(2, 3), keepdim=True) / count.clamp(min=1)
    return torch.where(present, sparse, torch.where(count > 0, mean, default))
