"""Writing colour and depth. Each file appears whole or not at all."""

from pathlib import Path

import cv2
import numpy as np

from ..blocks import row_blocks
from ..errors import UserError
from ..files import replacing, write_whole
from . import png
from .suffixes import COLOUR_SUFFIXES, DEPTH_SUFFIXES

LARGEST_STORED = 65534
"""65535 reads as missing."""
TIFF_TYPES = ("u2", "i2", "i4", "f8", *(["u4"] if hasattr(cv2, "CV_32U") else []))
"""Besides float32. OpenCV 4 has no uint32."""


def write_colour(path: Path | str, rgb: np.ndarray) -> None:
    """Write H×W×3 RGB uint8 in the format that the suffix names."""
    path = _checked(path, COLOUR_SUFFIXES)
    if rgb.dtype not in (np.uint8, np.uint16) or rgb.shape[2:] not in ((3,), (4,)) or not rgb.size:
        raise UserError(f"Cannot write {rgb.dtype} {rgb.shape} to {path}. Give H×W×3 uint8.")
    _write_picture(path, rgb[..., :3])


def write_depth(path: Path | str, metres: np.ndarray, scale: float | None = None) -> None:
    """Write H×W depth: PNG in 16 bits at `scale` units in a metre, the rest in float32 metres."""
    path = _checked(path, DEPTH_SUFFIXES)
    metres = np.asarray(metres, np.float32)
    if metres.shape[2:] == (1,):
        metres = metres[..., 0]
    if metres.ndim != 2 or not metres.size:
        raise UserError(f"Cannot write an array of shape {metres.shape} to {path}. Give H×W depth.")
    is_png = path.suffix.lower() == ".png"
    write_stored_depth(path, _quantised(path, metres, scale) if is_png else metres)


def write_stored_depth(path: Path | str, stored: np.ndarray) -> None:
    """Write H×W values as they are. A type that the format lacks becomes float32."""
    path = _checked(path, DEPTH_SUFFIXES)
    stored = np.ascontiguousarray(stored, stored.dtype.type)
    match path.suffix.lower():
        case ".npy":
            with replacing(path) as temporary, temporary.open("wb") as file:
                np.save(file, stored)
        case ".exr":
            import OpenEXR

            header = {"compression": OpenEXR.ZIP_COMPRESSION, "type": OpenEXR.scanlineimage}
            with replacing(path) as temporary:
                temporary.touch()  # OpenEXR does not say why it cannot create a file.
                OpenEXR.File(header, {"Y": stored.astype(np.float32)}).write(str(temporary))
        case ".png" if stored.dtype != np.uint16:
            raise UserError(f"{path} cannot hold {stored.dtype} depth. Write .npy or .tif instead.")
        case ".png" | ".tif" | ".tiff" if stored.dtype in TIFF_TYPES:
            _write_picture(path, stored)
        case _:
            _write_picture(path, stored.astype(np.float32))


def _checked(path: Path | str, suffixes: tuple[str, ...]) -> Path:
    if Path(path).suffix.lower() not in suffixes:
        raise UserError(f"Cannot write {path}. End its name with one of {', '.join(suffixes)}.")
    return Path(path)


def _quantised(path: Path, metres: np.ndarray, scale: float | None) -> np.ndarray:
    if scale is None:
        raise UserError(
            f"{path} would hold integers. Give their units in a metre with --depth-scale, "
            "or write .exr, .npy, .tif or .pfm, which hold metres."
        )
    stored = np.empty(metres.shape, np.uint16)
    for rows in row_blocks(metres.shape):
        block = metres[rows]
        units = np.rint(block * np.float32(scale))
        np.maximum(units, 1, out=units)
        units[~((block > 0) & (block < np.inf))] = 0
        if units.max() > LARGEST_STORED:
            raise UserError(
                f"Depth reaches {metres[metres < np.inf].max():.1f} m, but at {scale:g} units in a "
                f"metre {path} can hold only {LARGEST_STORED / scale:.1f} m. "
                "Write .exr, .npy, .tif or .pfm instead."
            )
        stored[rows] = units
    return stored


def _write_picture(path: Path, pixels: np.ndarray) -> None:
    """H×W, or H×W×3 RGB."""
    suffix = path.suffix.lower()
    if suffix == ".png":
        write_whole(path, png.encode(pixels))
        return
    in_order = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR) if pixels.ndim == 3 else pixels
    encoded, data = cv2.imencode(suffix, in_order)
    if not encoded:
        raise UserError(f"The format of {path} cannot hold this image. Use another suffix.")
    write_whole(path, data.tobytes())
