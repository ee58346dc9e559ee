"""Eager convolutions for the two extremes of shape at which the library's are slow."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .layout import from_pixels, to_pixels
from .seam import surround, unsurround, windows


def suits_patches(image: Tensor, layer: nn.Conv2d) -> bool:
    """Whether the patches are no larger than the weights, which oneDNN reorders in every call."""
    few = image.numel() <= layer.in_channels * layer.out_channels * layer.stride[0] ** 2
    return few and image.is_cpu and not torch.compiler.is_compiling()


def patch_conv(image: Tensor, layer: nn.Conv2d, wraps: bool) -> Tensor:
    """A convolution as one product of a table of patches and the weights."""
    (rows, columns), stride = layer.kernel_size, layer.stride[0]
    padded = surround(image, columns // 2, wraps, rows // 2)
    numbers = torch.arange(padded[:, 0].numel(), device=image.device).view_as(padded[:, 0])
    numbers = numbers.unfold(1, rows, stride).unfold(2, columns, stride)
    patches = to_pixels(padded).index_select(0, numbers.flatten()).view(*numbers.shape[:3], -1)
    return F.linear(patches, layer.weight.movedim(1, -1).flatten(1), layer.bias).movedim(-1, 1)


def thin_conv(image: Tensor, weight: Tensor, wraps: bool) -> Tensor:
    """A square convolution to one or two channels, computed in the type of `weight`.

    Libraries vectorise over outputs, so they spend as long on one as on sixteen. Here the taps
    take the place of outputs, and their shares are then shifted and added.
    """
    return _ThinConv.apply(image, weight, wraps)


class _ThinConv(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, image: Tensor, weight: Tensor, wraps: bool) -> Tensor:
        ctx.save_for_backward(image, weight)
        ctx.wraps = wraps
        (batch, _, height, width), kernel = image.shape, weight.shape[-1]
        shares = F.conv2d(image.to(weight.dtype), _taps(weight)[..., None, None])
        padded = weight.new_zeros(batch, len(weight), height + kernel - 1, width + kernel - 1)
        receivers = windows(padded, kernel)[::-1]
        for receiver, share in zip(receivers, shares.chunk(kernel**2, dim=1), strict=True):
            receiver.add_(share)
        return unsurround(padded, kernel // 2, wraps).clone()

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None]:
        image, weight = ctx.saved_tensors
        (batch, channels, height, width), kernel = image.shape, weight.shape[-1]
        # Features in bf16 get their gradient in bf16, as from any other layer.
        padded = surround(gradient.to(image.dtype), kernel // 2, ctx.wraps).transpose(0, 1)
        of_shares = torch.cat(windows(padded, kernel)[::-1]).flatten(1)
        of_pixels = of_shares.T @ _taps(weight).to(image.dtype)
        of_taps = (of_shares @ to_pixels(image)).view(kernel, kernel, -1, channels)
        return from_pixels(of_pixels, batch, height, width), of_taps.permute(2, 3, 0, 1), None


def _taps(weight: Tensor) -> Tensor:
    """A row of weights for each tap and output."""
    return weight.permute(2, 3, 0, 1).flatten(0, 2)
