"""Files to arrays of the values that they store."""

import io
import re
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import cv2
import numpy as np

from ..errors import UserError
from . import png
from .limits import check_size

JPEG_SIGNATURE = b"\xff\xd8"
JPEG_REDUCTIONS = {
    8: cv2.IMREAD_REDUCED_COLOR_8,
    4: cv2.IMREAD_REDUCED_COLOR_4,
    2: cv2.IMREAD_REDUCED_COLOR_2,
    1: cv2.IMREAD_COLOR,
}
TIFF_SIGNATURES = (b"II", b"MM")
BIG_ENDIAN_BIGTIFF = b"MM\0+"
TIFF_WIDTH, TIFF_HEIGHT, TIFF_ORIENTATION = 256, 257, 274
TIFF_INTEGER_BYTES = {3: 2, 4: 4, 16: 8}
"""By a tag's type."""
UNTURNED = {2: (0, -1), 3: (2, 1), 4: (2, -1), 5: (3, -1), 6: (1, 1), 7: (1, -1), 8: (3, 1)}
"""By orientation tag: the quarter turns to the left and the column step that undo it."""
PFM_HEADER = re.compile(rb"P([Ff])\s+(\d+)\s+(\d+)\s+(-?)\S+ *\r?\n")
HDF5_SUFFIXES = (".h5", ".hdf5")
DECODER_ERRORS = (
    OSError,
    ValueError,
    RuntimeError,
    SyntaxError,
    LookupError,
    EOFError,
    struct.error,
    cv2.error,
)


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Turn whatever a decoder raises into an error that names the file."""
    try:
        yield
    except UserError:
        raise
    except DECODER_ERRORS as error:
        if isinstance(error, OSError) and error.strerror:
            raise UserError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
        raise UserError(f"{path} is damaged: {error}. Copy or download it again.") from None


def read_size(path: Path, key: str) -> tuple[int, int]:
    """Width and height, from the header where the format has one."""
    with naming(path):
        if path.suffix.lower() in (".npy", ".dpt", *HDF5_SUFFIXES):
            height, width, _ = decode_pixels(path, key).shape
            return width, height
        with path.open("rb") as file:
            if path.suffix.lower() == ".exr":
                from . import exr

                return exr.read_sizes(path)[0]
            width, height, _ = _read_header(file)
        check_size(path, width, height)
        return width, height


def decode(path: Path, key: str) -> list[np.ndarray]:
    """Each channel as an H×W view. `key` names the array in an HDF5 file."""
    if path.suffix.lower() == ".exr":
        from . import exr

        with naming(path):
            path.open("rb").close()  # OpenEXR does not say why it cannot open a file.
            return exr.read_planes(path)
    return list(decode_pixels(path, key).transpose(2, 0, 1))


def decode_pixels(path: Path, key: str, at_least: tuple[int, int] | None = None) -> np.ndarray:
    """H×W×C in RGBA order, never turned by an EXIF tag, since depth files have none.

    A JPEG is decoded at a half, a quarter or an eighth of its size if that leaves `at_least`.
    """
    with naming(path):
        suffix = path.suffix.lower()
        if suffix == ".npy":
            return _as_pixels(path, np.lib.format.open_memmap(path, "r"))
        if suffix == ".dpt":
            _, width, height = np.fromfile(path, "<i4", 3).tolist()
            return _as_pixels(path, np.memmap(path, "<f4", "r", 12, (height, width)))
        if suffix in HDF5_SUFFIXES:
            import h5py

            with h5py.File(path, locking=False) as file:
                if key not in file:
                    raise UserError(f"{path} has no array named {key!r}. Store the image as that.")
                return _as_pixels(path, file[key])
        return _decode_picture(path, path.read_bytes(), at_least)


def _as_pixels(path: Path, stored: Any) -> np.ndarray:
    """An array that is still on disk, with its channels first, last or absent."""
    shape = stored.shape
    if len(shape) not in (2, 3) or (len(shape) == 3 and min(shape[0], shape[2]) > 4):
        raise UserError(f"{path} holds an array of shape {shape}. Save one H×W image in each file.")
    channels_first = len(shape) == 3 and shape[2] > 4
    height, width = shape[1:] if channels_first else shape[:2]
    check_size(path, width, height)
    array = np.array(stored)
    return np.moveaxis(array, 0, 2) if channels_first else np.atleast_3d(array)


def _decode_picture(path: Path, data: bytes, at_least: tuple[int, int] | None) -> np.ndarray:
    width, height, orientation = _read_header(io.BytesIO(data))
    check_size(path, width, height)
    if data.startswith(png.SIGNATURE) and (header := png.read_header(data)).common:
        return png.decode(data, header)
    if pfm := PFM_HEADER.match(data):
        # Only the sign of the header's scale counts. OpenCV would divide by its size.
        shape = height, width, 3 if pfm[1] == b"F" else 1
        stored = np.frombuffer(data, "<f4" if pfm[4] else ">f4", np.prod(shape), pfm.end())
        return stored.reshape(shape)[::-1]
    flags = cv2.IMREAD_UNCHANGED
    if data.startswith(JPEG_SIGNATURE):
        least_width, least_height = at_least or (width, height)
        spare = min(width // least_width, height // least_height) or 1
        factor = next(n for n in JPEG_REDUCTIONS if n <= spare and width % n == height % n == 0)
        flags = JPEG_REDUCTIONS[factor] | cv2.IMREAD_IGNORE_ORIENTATION
    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    if pixels is None:
        raise ValueError("its pixels are corrupt, cut short or in a rare compression")
    if data.startswith(TIFF_SIGNATURES):  # OpenCV turns a TIFF by its tag under every flag.
        turns, step = UNTURNED.get(orientation, (0, 1))
        pixels = np.ascontiguousarray(np.rot90(pixels, turns)[:, ::step])
    if pixels.ndim == 2:
        return pixels[..., None]
    if pixels.dtype not in (np.uint8, np.uint16, np.float32):
        return pixels[..., 2::-1]
    return cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB)


def _read_header(file: BinaryIO) -> tuple[int, int, int]:
    """Width, height and orientation tag; by content, not suffix.

    OpenCV cannot read a header alone, and Pillow refuses that of a survey scanner's panorama.
    """
    start = file.read(64)
    if start.startswith(png.SIGNATURE):
        return *png.read_header(start)[:2], 1
    if pfm := PFM_HEADER.match(start):
        return int(pfm[2]), int(pfm[3]), 1
    if not start.startswith((JPEG_SIGNATURE, *TIFF_SIGNATURES, b"RIFF", b"BM")):
        raise ValueError(
            "it is not a PNG, JPEG, TIFF, WebP, BMP or PFM" if start else "it is empty"
        )
    if start.startswith(BIG_ENDIAN_BIGTIFF):  # imagesize knows only the little-endian form.
        return _read_bigtiff_header(file, int.from_bytes(start[8:16]))

    import imagesize

    header = imagesize.get_info(file, dpi=False, colors=False, exif_rotation=False, channels=False)
    if header.width < 0:
        raise ValueError("its header gives no size")
    return header.width, header.height, header.rotation


def _read_bigtiff_header(file: BinaryIO, tags_at: int) -> tuple[int, int, int]:
    file.seek(min(tags_at, file.seek(0, io.SEEK_END)))
    tags = {}
    for _ in range(int.from_bytes(file.read(8))):
        tag, kind, value = struct.unpack(">HH8x8s", file.read(20))
        tags[tag] = int.from_bytes(value[: TIFF_INTEGER_BYTES.get(kind, 0)])
    if not {TIFF_WIDTH, TIFF_HEIGHT} <= tags.keys():
        raise ValueError("its header gives no size")
    return tags[TIFF_WIDTH], tags[TIFF_HEIGHT], tags.get(TIFF_ORIENTATION, 1)
