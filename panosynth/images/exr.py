"""The depth channel of an OpenEXR file."""

import os
from pathlib import Path

import numpy as np
import OpenEXR

from ..errors import UserError
from .limits import check_size


def read_size(path: Path) -> tuple[int, int]:
    sizes = []
    for part in OpenEXR.File(os.fsencode(path), header_only=True).parts:
        (left, top), (right, bottom) = (map(int, corner) for corner in part.header["dataWindow"])
        sizes.append((right - left + 1, bottom - top + 1))
        check_size(path, *sizes[-1])
    return sizes[0]


def read_planes(path: Path) -> list[np.ndarray]:
    """The H×W channels that may be depth: those that are named so, or else all but alpha."""
    read_size(path)
    parts = OpenEXR.File(os.fsencode(path), separate_channels=True).parts
    planes = {name: channel.pixels for part in parts for name, channel in part.channels.items()}
    if not planes:
        raise ValueError("its pixels are corrupt or cut short")
    opaque = [name for name in planes if name.rpartition(".")[2] != "A"] or list(planes)
    named = [name for name in opaque if "depth" in name.lower()]
    if not named and "X" not in planes:  # Beside X and Y, Z is a coordinate or a normal.
        named = [name for name in opaque if name.upper() == "Z"]
    chosen = named or opaque
    if len(chosen) > 3:
        raise UserError(
            f"{path} has the channels {', '.join(planes)}. Name the depth channel Z or depth."
        )
    return [planes[name] for name in chosen]
