"""Panoramas to cube faces and back, on tensors. Each sample's six faces are six batch items.

The faces come in the order front, right, back, left, up, down, and their outermost samples lie
on the cube's edges.
"""

import math

import torch
from torch import Tensor

from .resample import between, blend, sample

FACES = (
    ("+z", "+x", "+y"),
    ("+x", "-z", "+y"),
    ("-z", "-x", "+y"),
    ("-x", "+z", "+y"),
    ("-y", "+x", "+z"),
    ("+y", "+x", "-z"),
)
"""The camera axes that point forward, right and down on each face."""


def colour_to_cube(panorama: Tensor, side: int) -> Tensor:
    """B×C×H×W to 6B×C×side×side, bilinearly."""
    return _as_batch(sample(panorama, _positions(panorama, side), wraps=True))


def depth_to_cube(panorama: Tensor, side: int) -> Tensor:
    """The same by nearest pixel, so that no depth is blended with a missing one."""
    height, width = panorama.shape[-2:]
    # Cube edges fall exactly between pixels; the nudge breaks those ties alike on every device.
    columns, rows = (_positions(panorama, side)[0] + 0.502).floor().long()
    pixels = rows.clamp(0, height - 1) * width + columns % width
    return _as_batch(panorama.flatten(2)[..., pixels])


def from_cube(faces: Tensor, rays: Tensor) -> Tensor:
    """6B×C×side×side faces, read bilinearly along 1×3×H×W or B×3×H×W rays: B×C×H×W."""
    side = faces.shape[-1]
    along = {}
    for name, part in zip("xyz", rays.unbind(1), strict=True):
        along["+" + name], along["-" + name] = part, -part
    forward, right, down = (
        torch.stack([along[axis] for axis in axes]) for axes in zip(*FACES, strict=True)
    )
    distance, face = forward.max(dim=0, keepdim=True)
    (columns, across), (rows, along_rows) = (
        between((part.gather(0, face)[0] / distance[0] + 1) * (side - 1) / 2, side)
        for part in (right, down)
    )
    face = face + torch.arange(0, len(faces), 6, device=faces.device)[:, None, None]
    pixels = ((face * side + rows)[:, None] * side + columns).flatten(0, 1)
    weights = (along_rows[:, None] * across).flatten(0, 1)
    if faces.is_cpu:
        # A CPU sums wide bf16 gradients in float32 of its own accord, where a GPU would not.
        weights = weights.to(faces.dtype)
    return blend(faces, pixels, weights.expand_as(pixels)).to(faces.dtype)


def _positions(panorama: Tensor, side: int) -> Tensor:
    """The panorama's column and row for each face pixel, faces stacked: 1×2×(6·side)×side."""
    height, width = panorama.shape[-2:]
    ramp = torch.linspace(-1, 1, side, dtype=panorama.dtype, device=panorama.device)
    down, right = torch.meshgrid(ramp, ramp, indexing="ij")
    parts: dict[str, list[Tensor]] = {"x": [], "y": [], "z": []}
    for axes in FACES:
        for axis, amount in zip(axes, (torch.ones_like(down), right, down), strict=True):
            parts[axis[1]].append(amount if axis[0] == "+" else -amount)
    x, y, z = (torch.cat(part) for part in parts.values())
    longitude, dip = torch.atan2(x, z), torch.atan2(y, (x * x + z * z).sqrt())
    places = [(longitude / math.tau + 0.5) * width, (dip / math.pi + 0.5) * height]
    return torch.stack(places)[None] - 0.5


def _as_batch(stacked: Tensor) -> Tensor:
    return stacked.unflatten(2, (6, -1)).transpose(1, 2).flatten(0, 1)
