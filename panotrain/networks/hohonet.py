"""HoHoNet (Sun et al., 2021): one feature vector for each column, decoded as cosines."""

import math

import torch
from torch import Tensor, nn

from panosynth.errors import UserError

from .backbone import IMAGENET, Backbone, Frames, Standardise
from .base import NetworkSpec
from .blocks import Chain, Conv, FloatConv, Normed
from .encoders import HarDNet68, ResNet
from .layout import last_in_gradient, round_up
from .precision import full_precision
from .resample import enlarge

HEADS = 8
COSINES = 64


class HeightCompression(nn.Module):
    """Turns a map into one row, `stretch` times as wide."""

    def __init__(self, inputs: int, outputs: int, height: int, stretch: int) -> None:
        super().__init__()
        self.stretch = stretch
        self.narrow = Normed(Conv(inputs, outputs))
        self.smooth = Normed(Conv(outputs, outputs))
        self.collapse = nn.Conv2d(outputs, outputs, (height, 1), groups=outputs, bias=False)

    def forward(self, image: Tensor, wraps: bool) -> Tensor:
        stretched = enlarge(self.narrow(image, wraps), 1, self.stretch, wraps)
        return self.collapse(last_in_gradient(self.smooth(stretched, wraps)))


class ColumnAttention(nn.TransformerEncoderLayer):
    """One pre-norm transformer layer over the columns of a B×C×1×W row."""

    def __init__(self, channels: int) -> None:
        super().__init__(channels, HEADS, 2 * channels, dropout=0.1, norm_first=True)

    def forward(self, row: Tensor) -> Tensor:  # type: ignore[override]
        channels, _, width = row.shape[1:]
        rates = 10_000 ** (-torch.arange(0, channels, 2, device=row.device) / channels)
        angles = torch.arange(width, device=row.device)[:, None, None] * rates
        position_code = torch.stack([angles.sin(), angles.cos()], dim=-1).flatten(2)
        columns = super().forward(row[:, :, 0].permute(2, 0, 1) + position_code)
        return columns.permute(1, 2, 0)[:, :, None]


class HoHoNet(Backbone):
    def __init__(self, spec: NetworkSpec) -> None:
        super().__init__(spec)
        self.height = round_up(spec.size[1], self.multiple)
        self.standardise = Standardise(*IMAGENET)
        self.encoder = self.make_encoder(3 if spec.colour_only else 4)
        taps = self.encoder.widths[-4:]
        rows = [max(4, width // 4) for width in taps]
        latent, outer = round_up(self.channels(1024), HEADS), self.channels(256)
        self.compressions = nn.ModuleList(
            HeightCompression(taps[n], rows[n], self.height // 4 // 2**n, 2**n) for n in range(4)
        )
        self.merge = Normed(Conv(sum(rows), latent, 1))
        self.attention = ColumnAttention(latent)
        self.widen = Normed(Conv(latent, outer, (1, 3)))
        coefficients = FloatConv(outer, min(COSINES, self.height), 1)
        if not coefficients.weight.is_meta:
            nn.init.normal_(coefficients.weight, std=0.1 / math.sqrt(2 * COSINES))
        self.head = Chain([Normed(FloatConv(outer, outer, 1, bias=True)), coefficients])
        self.offset = nn.Parameter(torch.tensor([2.5]))

    def make_encoder(self, inputs: int) -> ResNet | HarDNet68:
        raise NotImplementedError

    def check_input(self, width: int, height: int, panoramic: bool) -> None:
        if round_up(height, self.multiple) != self.height:
            raise UserError(
                f"{self.spec.name} has weights for each row, and was built for "
                f"{self.spec.size[0]}×{self.spec.size[1]}, but these frames are {width}×{height}. "
                f"Resize them to {self.spec.size[1]} rows, or train at their size."
            )

    def estimate(self, frames: Frames) -> Tensor:
        image, wraps = self.standardise(frames.rgb), frames.wraps
        if not self.spec.colour_only:
            image = torch.cat([image, frames.sparse], dim=1)
        taps = self.encoder(image, wraps)[-4:]
        rows = [compress(tap, wraps) for compress, tap in zip(self.compressions, taps, strict=True)]
        row = self.attention(last_in_gradient(self.merge(torch.cat(rows, dim=1))))
        coefficients = self.head(self.widen(enlarge(row, 1, 4, wraps), wraps))
        return self.offset + sum_cosines(coefficients, self.height)


class ResNetHoHoNet(HoHoNet):
    description = "ResNet-50, attention over columns; serves only the height it was trained at"

    def make_encoder(self, inputs: int) -> ResNet:
        return ResNet.of_50_layers(inputs, self.channels)


class HarDNetHoHoNet(HoHoNet):
    description = "HarDNet-68, attention over columns; serves only the height it was trained at"

    def make_encoder(self, inputs: int) -> HarDNet68:
        return HarDNet68(inputs, self.channels)


def sum_cosines(coefficients: Tensor, height: int) -> Tensor:
    """B×K×1×W coefficients of each column's inverse cosine transform to B×1×height×W."""
    steps = torch.arange(height, dtype=coefficients.dtype, device=coefficients.device)
    basis = torch.cos(math.pi / height * (steps[:, None] + 0.5) * steps[: coefficients.shape[1]])
    with full_precision(coefficients):
        return basis @ coefficients.transpose(1, 2)
