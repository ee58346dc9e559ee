"""The depth channel of an OpenEXR file."""

import os
import struct
from pathlib import Path

import numpy as np
import OpenEXR

from ..errors import UserError
from .limits import check_size
from .muting import muted

HEADER_START = 8
"""After the magic number and the version."""
MULTIPART = 0x1000
"""A flag in the version."""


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
    _check_length(path.read_bytes())
    with muted():  # OpenEXR raises nothing for a damaged part: it prints, and leaves the part out.
        parts = OpenEXR.File(os.fsencode(path), separate_channels=True).parts
    if len(parts) < count:
        raise ValueError("its pixels are corrupt or cut short")
    return {
        f"{part.name()}.{name}" if count > 1 else name: channel.pixels
        for part in parts
        for name, channel in part.channels.items()
    }


def _check_length(data: bytes) -> None:
    """OpenEXR would notice too, but prints a line on standard error for each missing chunk."""
    at, multipart = HEADER_START, struct.unpack_from("<I", data, 4)[0] & MULTIPART
    while data[at]:  # An attribute: its name, its type, and its value after the value's length.
        at = data.index(0, data.index(0, at) + 1) + 1
        at += 4 + struct.unpack_from("<I", data, at)[0]
        if multipart and not data[at]:
            at += 1  # Each part's header ends in a zero, and so does the run of headers.
    at, first_chunk = at + 1, len(data)
    while at < first_chunk:  # The table of the chunks' offsets lies before the chunks.
        (offset,) = struct.unpack_from("<Q", data, at)
        if offset >= len(data):
            raise ValueError("it is cut short")
        at, first_chunk = at + 8, min(first_chunk, offset)
