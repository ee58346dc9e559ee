"""Reading colour and depth as people have them."""

from pathlib import Path

import cv2
import numpy as np

from ..config import validate
from ..errors import UserError
from .decoding import decode, decode_pixels
from .encoding import Encoding
from .units import to_metres

SHAPE_TOLERANCE = 0.02
"""Aspect ratios this close differ by rounding, not by a crop or a turn."""


def read_colour(path: Path | str, at_least: tuple[int, int] | None = None) -> np.ndarray:
    """H×W×3 RGB uint8 from grey, RGB or RGBA in 8 or 16 bits.

    With `at_least`, a width and height, a large JPEG may come back smaller, and sooner.
    """
    pixels = decode_pixels(Path(path), "rgb", at_least)
    if pixels.dtype.kind != "u" or pixels.itemsize > 2:
        raise UserError(f"{path} holds {pixels.dtype.name} values. Save colour in 8 or 16 bits.")
    if pixels.itemsize == 2:
        pixels = (pixels >> 8).astype(np.uint8)
    if pixels.shape[2] < 3:
        return cv2.cvtColor(pixels[..., 0], cv2.COLOR_GRAY2RGB)
    if pixels.shape[2] == 4:
        return cv2.cvtColor(pixels, cv2.COLOR_RGBA2RGB)
    if pixels.flags.c_contiguous:
        return pixels
    return cv2.merge(list(np.moveaxis(pixels, 2, 0)))


def read_depth(path: Path | str, scale: float | None = None) -> np.ndarray:
    """H×W float32 metres, 0 where missing. `scale` is the file's units in a metre."""
    path, encoding = Path(path), validate(Encoding, {"scale": scale}, "the depth options")
    return to_metres(read_stored_depth(path), encoding, path)


def read_stored_depth(path: Path) -> np.ndarray:
    """H×W in the file's own type and unit, so that it can be shrunk before it is converted."""
    planes = decode(path, "depth")
    if len(planes) in (2, 4) and path.suffix.lower() != ".exr":
        planes.pop()  # Alpha.
    # Channels that mean different things differ nearly everywhere, so a few rows show it.
    rows = slice(None, None, 1 + len(planes[0]) // 8)
    # Game engines put depth in the red channel and leave the others at zero.
    first, *others = [plane for plane in planes if np.count_nonzero(plane[rows])] or planes
    if first.dtype.kind not in "iuf":
        raise UserError(f"{path} holds {first.dtype} values. Save depth as integers or floats.")
    if first.itemsize == 1:
        raise UserError(
            f"{path} is 8-bit, so it is a picture of depth rather than a measurement. "
            "Export depth as a 16-bit PNG, or as TIFF, EXR, NPY or PFM."
        )
    if any(other[rows].tobytes() != first[rows].tobytes() for other in others):
        raise UserError(
            f"{path} has {len(planes)} channels that differ, so it is not a depth map. "
            "Save depth alone, in one channel."
        )
    return first


def same_shape(size: tuple[int, ...], other: tuple[int, ...]) -> bool:
    """Whether two sizes have one aspect ratio."""
    return abs(size[0] * other[1] / (size[1] * other[0]) - 1) <= SHAPE_TOLERANCE


def check_same_shape(
    colour_path: Path, rgb: np.ndarray, depth_path: Path, depth: np.ndarray
) -> None:
    """Colour and depth may differ in size, but must show the same view."""
    if not same_shape(rgb.shape, depth.shape):
        raise UserError(
            f"{depth_path} is {depth.shape[1]}×{depth.shape[0]}, but {colour_path} is "
            f"{rgb.shape[1]}×{rgb.shape[0]}: another shape, so they cannot line up. "
            "Crop or turn one to match the other; EXIF orientation is ignored."
        )
