"""Panoramas to cube faces and back, on tensors. Each sample's six faces are six batch items.

The faces come in the order front, right, back, left, up, down, and their outermost samples lie
on the cube's edges.
"""

import math

import torch
from torch import Tensor

from .layout import last_in_gradient
from .resample import sample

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
    return _as_batch(sample(panorama, *_positions(panorama, side), wraps=True))


def depth_to_cube(panorama: Tensor, side: int) -> Tensor:
    """The same by nearest pixel, so that no depth is blended with a missing one."""
    height, width = panorama.shape[-2:]
    # Cube edges fall exactly between pixels; the nudge breaks those ties alike on every device.
    columns, rows = ((place[0] + 0.502).floor().long() for place in _positions(panorama, side))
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
    columns, rows = (
        (part.gather(0, face) / distance + 1)[0] * (side - 1) / 2 for part in (right, down)
    )
    stacked = last_in_gradient(faces).unflatten(0, (-1, 6)).transpose(1, 2).flatten(2, 3)
    panorama = sample(stacked, columns, rows + face[0] * side)
    return panorama.to(faces.dtype, memory_format=torch.channels_last)


def _positions(panorama: Tensor, side: int) -> tuple[Tensor, Tensor]:
    """The panorama's column and row for each face pixel, with faces stacked: 1×(6·side)×side."""
    height, width = panorama.shape[-2:]
    ramp = torch.linspace(-1, 1, side, dtype=panorama.dtype, device=panorama.device)
    down, right = torch.meshgrid(ramp, ramp, indexing="ij")
    parts: dict[str, list[Tensor]] = {"x": [], "y": [], "z": []}
    for axes in FACES:
        for axis, amount in zip(axes, (torch.ones_like(down), right, down), strict=True):
            parts[axis[1]].append(amount if axis[0] == "+" else -amount)
    x, y, z = (torch.cat(part)[None] for part in parts.values())
    longitude, dip = torch.atan2(x, z), torch.atan2(y, (x * x + z * z).sqrt())
    return (longitude / math.tau + 0.5) * width - 0.5, (dip / math.pi + 0.5) * height - 0.5


def _as_batch(stacked: Tensor) -> Tensor:
    return stacked.unflatten(2, (6, -1)).transpose(1, 2).flatten(0, 1)
