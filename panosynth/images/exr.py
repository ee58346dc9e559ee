"""The depth channel of an OpenEXR file."""

import os
from pathlib import Path

import numpy as np
import OpenEXR

from ..errors import UserError
from .limits import check_size
from .muting import muted


def read_sizes(path: Path) -> list[tuple[int, int]]:
    """Of each part of the file."""
    sizes = []
    for part in OpenEXR.File(os.fsencode(path), header_only=True).parts:
        (left, top), (right, bottom) = (map(int, corner) for corner in part.header["dataWindow"])
        sizes.append((right - left + 1, bottom - top + 1))
        check_size(path, *sizes[-1])
    return sizes


def read_planes(path: Path) -> list[np.ndarray]:
    """The H×W channels that may be depth: those that are named so, or else all but alpha."""
    planes = _channels(path)
    opaque = [name for name in planes if name.rpartition(".")[2] != "A"] or list(planes)
    named = [name for name in opaque if "depth" in name.lower()]
    # Beside X and Y, Z is a coordinate or a normal.
    z = [
        name
        for name in opaque
        if name.rpartition(".")[2] in ("Z", "z")
        and not {name[:-1] + x for x in "Xx"} & planes.keys()
    ]
    chosen = named or z or opaque
    if len(chosen) > 3:
        raise UserError(
            f"{path} has the channels {', '.join(planes)}. Name the depth channel Z or depth."
        )
    return [planes[name] for name in chosen]


def _channels(path: Path) -> dict[str, np.ndarray]:
    count = len(read_sizes(path))
    with muted():  # OpenEXR raises nothing for a damaged part: it prints, and leaves the part out.
        parts = OpenEXR.File(os.fsencode(path), separate_channels=True).parts
    if len(parts) < count:
        raise ValueError("its pixels are corrupt or cut short")
    return {
        f"{part.name()}.{name}" if count > 1 else name: channel.pixels
        for part in parts
        for name, channel in part.channels.items()
    }
