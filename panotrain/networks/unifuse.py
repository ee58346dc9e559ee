"""UniFuse (Jiang et al., 2021): a cube encoder's features are fused into a panorama's decoder."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from panosynth.errors import UserError

from .backbone import IMAGENET, Backbone, Frames, Standardise
from .base import NetworkSpec
from .blocks import Chain, Conv, FloatConv, Normed
from .cube import colour_to_cube, depth_to_cube, from_cube
from .encoders import ResNet
from .layout import from_pixels, round_up, to_pixels
from .resample import double, rays_at

DECODER_WIDTHS = (16, 32, 64, 128, 256)
"""Of what the decoder hands on from 1/2 to 1/32."""


class Fusion(nn.Module):
    """CEE: mends the cube features' face borders, then weighs channels by squeeze-excitation."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        both, squeezed = 2 * channels, max(4, channels // 8)
        self.mend = Chain([Normed(Conv(both, channels, 1)), Normed(Conv(channels, channels), None)])
        self.excite = nn.Sequential(
            nn.Linear(both, squeezed, bias=False),
            nn.ReLU(),
            nn.Linear(squeezed, both, bias=False),
            nn.Sigmoid(),
        )
        self.merge = Conv(both, channels, 1)

    def forward(self, panorama: Tensor, cube: Tensor, wraps: bool) -> Tensor:
        mended = self.mend(torch.cat([panorama, cube], dim=1), wraps).add_(cube)
        batch, channels, height, width = panorama.shape
        halves = [to_pixels(part).view(batch, -1, channels) for part in (panorama, mended)]
        means = torch.cat([half.sum(1) for half in halves], dim=1) / (height * width)
        # Scaling each image's merging weights is the same as scaling its map, and far less work.
        first, second = (self.excite(means)[..., None] * self.merge.weight.flatten(1).T).chunk(2, 1)
        merged = F.relu_(torch.bmm(halves[0], first).add_(torch.bmm(halves[1], second)))
        return from_pixels(merged.flatten(0, 1), batch, height, width)


class DecoderConv(Conv):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs, bias=True)

    def forward(self, image: Tensor, wraps: bool = False) -> Tensor:
        return F.elu_(super().forward(image, wraps))


class UniFuse(Backbone):
    description = "ResNet-18 encoders on the panorama and its cube, fused; panoramas only"

    def __init__(self, spec: NetworkSpec) -> None:
        super().__init__(spec)
        inputs = 3 if spec.colour_only else 4
        self.standardise = Standardise(*IMAGENET)
        self.panorama_encoder = ResNet.of_18_layers(inputs, self.channels)
        self.cube_encoder = ResNet.of_18_layers(inputs, self.channels)
        fused = self.panorama_encoder.widths
        widths = [self.channels(count) for count in DECODER_WIDTHS]
        self.fusions = nn.ModuleList(Fusion(width) for width in fused)
        self.deepest = DecoderConv(fused[-1], widths[-1])
        self.decoder = nn.ModuleList(
            Chain([DecoderConv(coarse + skip, coarse), DecoderConv(coarse, fine)])
            for fine, coarse, skip in zip(widths, widths[1:], fused, strict=False)
        )
        self.head = Chain([DecoderConv(widths[0], widths[0]), FloatConv(widths[0], 1, bias=True)])

    def check_input(self, width: int, height: int, panoramic: bool) -> None:
        if not panoramic:
            raise UserError(
                f"{self.spec.name} projects whole panoramas onto a cube, but these are "
                f"{width}×{height} pinhole frames. Choose another network: see `panotrain models`."
            )

    def estimate(self, frames: Frames) -> Tensor:
        wraps, side = frames.wraps, round_up(frames.height, 2 * self.multiple) // 2
        panorama = self.standardise(frames.rgb)
        cube = colour_to_cube(frames.crop(panorama), side)
        if not self.spec.colour_only:
            panorama = torch.cat([panorama, frames.sparse], dim=1)
            cube = torch.cat([cube, depth_to_cube(frames.crop(frames.sparse), side)], dim=1)
        levels = self.panorama_encoder(panorama, wraps), self.cube_encoder(cube, False)
        fused = [
            fusion(level, from_cube(faces, rays_at(frames.rays, level)), wraps)
            for fusion, level, faces in zip(self.fusions, *levels, strict=True)
        ]
        features = self.deepest(fused.pop(), wraps)
        for layers in reversed(self.decoder):
            features = layers(torch.cat([double(features), fused.pop()], dim=1), wraps)
        logits = self.head(double(features), wraps)
        cap = self.spec.max_depth
        return F.softplus(logits) if cap is None else cap * logits.sigmoid()

    def pixel_loss(self, prediction: Tensor, target: Tensor) -> Tensor:
        """BerHu: absolute up to a fifth of the batch's largest error, and quadratic beyond."""
        error = torch.where(target > 0, prediction - target, 0).abs()
        knee = (0.2 * error.detach().amax()).clamp(min=1e-6)
        return torch.where(error <= knee, error, (error.square() + knee.square()) / (2 * knee))
