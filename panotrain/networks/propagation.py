"""Spatial propagation: pixels repeatedly take a weighted mean of their neighbours' depths."""

import torch
from torch import Tensor

from .resample import pixel_grid, sample
from .seam import surround


def arriving_weights(affinities: Tensor, kernel: int, wraps: bool) -> tuple[Tensor, Tensor]:
    """Turn what each pixel sends to its neighbours into what each pixel receives from them.

    `affinities` is B×(k²−1)×H×W; channel n goes to the pixel for which the sender is the n-th
    neighbour, counting row by row. Returns the B×k²×H×W weights of each pixel's window, with 0 at
    its centre, and the B×1×H×W weight of the pixel's starting value.
    """
    height, width = affinities.shape[-2:]
    sent = affinities / (affinities.abs().sum(dim=1, keepdim=True) + 1e-6)
    own = 1 - sent.sum(dim=1, keepdim=True)
    before, after = sent.chunk(2, dim=1)
    padded = surround(torch.cat([before, torch.zeros_like(own), after], dim=1), kernel // 2, wraps)
    rows = padded.unflatten(1, (kernel, kernel)).unbind(1)
    columns = torch.stack([row[..., y : y + height, :] for y, row in enumerate(rows)], 1).unbind(2)
    arriving = torch.stack([column[..., x : x + width] for x, column in enumerate(columns)], dim=2)
    return arriving.flatten(1, 2), own


def offset_mean(image: Tensor, offsets: Tensor, logits: Tensor, wraps: bool) -> Tensor:
    """The mean of each pixel of a B×1×H×W image and N neighbours that it chose.

    `offsets` is B×2N×H×W, in pixels: N to the right, then N downwards. `logits` is B×(1+N)×H×W,
    the pixel's own first; their softmax gives the weights.
    """
    columns, rows = pixel_grid(image)
    right, down = offsets.chunk(2, dim=1)
    neighbours = sample(image, (columns + right).flatten(1, 2), (rows + down).flatten(1, 2), wraps)
    values = torch.cat([image, neighbours.reshape(right.shape)], dim=1)
    return (logits.softmax(dim=1) * values).sum(dim=1, keepdim=True)
