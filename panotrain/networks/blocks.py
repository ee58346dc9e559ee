"""Layers that the networks share. Each takes `wraps`: whether to pad around the seam."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .convolutions import patch_conv, suits_patches, thin_conv
from .precision import as_features, full_precision
from .seam import across_seam, wrap_columns

Activation = Callable[[Tensor], Tensor] | None


class Conv(nn.Conv2d):
    """A convolution that keeps the size, or divides it by the stride."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        kernel: int | tuple[int, int] = 3,
        stride: int = 1,
        bias: bool = False,
    ) -> None:
        rows, columns = (kernel, kernel) if isinstance(kernel, int) else kernel
        self.margin = (rows // 2, columns // 2)
        super().__init__(inputs, outputs, kernel, stride, self.margin, bias=bias)

    def forward(self, image: Tensor, wraps: bool = False) -> Tensor:
        rows, columns = self.margin
        stride = self.stride[1]
        if suits_patches(image, self):
            return patch_conv(image, self, wraps)
        if stride > 1 and self.kernel_size == (1, 1):
            # oneDNN's strided 1×1 kernel corrupts memory on narrow channels-last maps (torch 2.13).
            return F.conv2d(F.avg_pool2d(image, 1, stride), self.weight, self.bias)
        if not (wraps and columns):
            return super().forward(image)

        def convolve(part: Tensor, bias: Tensor | None, widened: bool) -> Tensor:
            return F.conv2d(part, self.weight, bias, stride, (rows, 0 if widened else columns))

        return across_seam(convolve, image, self, columns, stride)


class FloatConv(Conv):
    """Stays float32 under autocast: for the layers that read or write metres."""

    def forward(self, image: Tensor, wraps: bool = False) -> Tensor:
        thin = self.out_channels <= 2 and self.kernel_size == (3, 3) and self.stride == (1, 1)
        with full_precision(image):
            if not thin or torch.compiler.is_compiling():
                return super().forward(image.to(self.weight.dtype), wraps)
            output = thin_conv(image, self.weight, wraps)
            return output if self.bias is None else output + self.bias[:, None, None]


class UpConv(nn.ConvTranspose2d):
    """A transposed convolution of kernel 3 or 5 that doubles the size."""

    def __init__(self, inputs: int, outputs: int, kernel: int = 3) -> None:
        super().__init__(inputs, outputs, kernel, 2, kernel // 2, output_padding=1, bias=False)

    def forward(self, image: Tensor, wraps: bool = False) -> Tensor:  # type: ignore[override]
        if not wraps:
            return super().forward(image)
        margin = self.kernel_size[0] // 2

        def convolve(part: Tensor, bias: Tensor | None, widened: bool) -> Tensor:
            # The extra padding crops the two columns that each borrowed column adds.
            padding = margin, margin + 2 * widened
            return F.conv_transpose2d(part, self.weight, bias, 2, padding, output_padding=1)

        return across_seam(convolve, image, self, margin=1)


class Normed(nn.Module):
    """A convolution, batch norm and an activation."""

    def __init__(self, conv: Conv | UpConv, activation: Activation = F.relu_) -> None:
        super().__init__()
        self.conv = conv
        self.norm = nn.BatchNorm2d(conv.out_channels)
        self.activation = activation

    def forward(self, image: Tensor, wraps: bool = False) -> Tensor:
        image = self.norm(self.conv(image, wraps))
        return self.activation(image) if self.activation else image


class Stem(Normed):
    """A first layer: reads float32, and hands on features in autocast's type."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        kernel: int,
        stride: int = 1,
        activation: Activation = F.relu_,
    ) -> None:
        super().__init__(FloatConv(inputs, outputs, kernel, stride), activation)

    def forward(self, image: Tensor, wraps: bool = False) -> Tensor:
        return as_features(super().forward(image, wraps))


class Chain(nn.ModuleList):
    """Layers in turn, each told whether to wrap."""

    def forward(self, image: Tensor, wraps: bool = False) -> Tensor:
        for layer in self:
            image = layer(image, wraps)
        return image


class Residual(nn.Module):
    """`body` plus a shortcut. In training, each sample skips `body` with probability `drop`."""

    def __init__(
        self,
        body: Sequence[Normed],
        stride: int = 1,
        activation: Activation = F.relu_,
        drop: float = 0.0,
    ) -> None:
        super().__init__()
        inputs, outputs = body[0].conv.in_channels, body[-1].conv.out_channels
        self.body = Chain(body)
        projects = stride != 1 or inputs != outputs
        self.shortcut = Normed(Conv(inputs, outputs, 1, stride), None) if projects else None
        self.activation = activation
        self.drop = drop

    def forward(self, image: Tensor, wraps: bool = False) -> Tensor:
        change = self.body(image, wraps)
        if self.drop and self.training:
            change = change * F.dropout(change.new_ones(len(change), 1, 1, 1), self.drop)
        total = change.add_(self.shortcut(image) if self.shortcut else image)
        return self.activation(total) if self.activation else total


def basic_block(
    inputs: int, outputs: int, stride: int = 1, activation: Activation = F.relu_, drop: float = 0.0
) -> Residual:
    body = [Normed(Conv(inputs, outputs, 3, stride)), Normed(Conv(outputs, outputs), None)]
    return Residual(body, stride, activation, drop)


def stage(inputs: int, outputs: int, stride: int = 2, drop: float = 0.0) -> Chain:
    """Two basic blocks, of which the first changes the size and width."""
    return Chain(
        [basic_block(inputs, outputs, stride, drop=drop), basic_block(outputs, outputs, drop=drop)]
    )


def max_pool(image: Tensor, stride: int, wraps: bool) -> Tensor:
    """The largest value of each 3×3 window."""
    if wraps:
        return F.max_pool2d(wrap_columns(image, 1), 3, stride, (1, 0))
    return F.max_pool2d(image, 3, stride, 1)
