"""The common kinds of PNG, through libdeflate and ISA-L: zlib is most of libpng's time."""

import struct
from typing import NamedTuple

import deflate
import numpy as np
from isal import isal_zlib

from ..jit import kernel

SIGNATURE = b"\x89PNG\r\n\x1a\n"
HEADER = ">IIBBxxB"
GREY, RGB, ALPHA = 0, 2, 4
CHANNELS = {GREY: 1, RGB: 3, GREY + ALPHA: 2, RGB + ALPHA: 4}
"""By colour type. Type 3 has a palette."""
NONE, SUB, UP, AVERAGE, PAETH = range(5)
Pair = tuple[np.int64, np.int64]


class Header(NamedTuple):
    width: int
    height: int
    bits: int
    colour_type: int
    interlaced: int

    @property
    def common(self) -> bool:
        return self.bits in (8, 16) and self.colour_type in CHANNELS and not self.interlaced


def read_header(data: bytes) -> Header:
    *fields, checksum = struct.unpack_from(f"{HEADER}I", data, 16)
    if deflate.crc32(data[12:29]) != checksum:
        raise ValueError("its header fails its checksum")
    return Header(*fields)


def decode(data: bytes, header: Header) -> np.ndarray:
    """H×W×C, uint8 or big-endian uint16. The zlib stream's own checksum covers every pixel."""
    channels, sample_bytes = CHANNELS[header.colour_type], header.bits // 8
    row_bytes = header.width * channels * sample_bytes
    length = header.height * (row_bytes + 1)
    try:
        inflated = deflate.zlib_decompress(_stream(data), length)
    except deflate.DeflateError:
        raise ValueError("its pixels are corrupt") from None
    if len(inflated) < length:
        raise ValueError("it is cut short")
    filtered = np.frombuffer(inflated, np.uint8).reshape(header.height, row_bytes + 1)
    if filtered[:, 0].max() > PAETH:
        raise ValueError("a row has an unknown filter")
    rows = np.empty((header.height, row_bytes), np.uint8)
    _unfilter(filtered, channels * sample_bytes, rows)
    return rows.view(f">u{sample_bytes}").reshape(header.height, header.width, channels)


def encode(pixels: np.ndarray) -> bytes:
    """H×W grey or H×W×3 RGB, uint8 or uint16."""
    height, width = pixels.shape[:2]
    rows = np.ascontiguousarray(pixels, f">u{pixels.itemsize}").reshape(height, -1).view(np.uint8)
    filtered = np.empty((height, rows.shape[1] + 1), np.uint8)
    filtered[:, 0], filtered[0, 1:] = UP, rows[0]
    np.subtract(rows[1:], rows[:-1], out=filtered[1:, 1:])
    colour_type = GREY if pixels.ndim == 2 else RGB
    chunks = {
        b"IHDR": struct.pack(HEADER, width, height, 8 * pixels.itemsize, colour_type, False),
        b"IDAT": isal_zlib.compress(filtered.data, 1),
        b"IEND": b"",
    }
    pieces = [SIGNATURE]
    for kind, content in chunks.items():
        checksum = deflate.crc32(content, deflate.crc32(kind))
        pieces += [len(content).to_bytes(4), kind, content, checksum.to_bytes(4)]
    return b"".join(pieces)


def _stream(data: bytes) -> bytes:
    view, start = memoryview(data), len(SIGNATURE)
    pieces: list[memoryview] = []
    while start + 8 <= len(data):
        length, kind = struct.unpack_from(">I4s", data, start)
        if kind == b"IEND":
            return b"".join(pieces)
        if kind == b"IDAT":
            pieces.append(view[start + 8 : start + 8 + length])
        start += length + 12
    raise ValueError("it is cut short")


@kernel
def _unfilter(filtered: np.ndarray, pixel_bytes: int, rows: np.ndarray) -> None:
    above = np.zeros(rows.shape[1], np.uint8)
    for y in range(rows.shape[0]):
        kind, source, row = filtered[y, 0], filtered[y, 1:], rows[y]
        if kind == NONE:
            for i in range(row.size):
                row[i] = source[i]
        elif kind == UP:
            for i in range(row.size):
                row[i] = source[i] + above[i]
        elif kind == SUB:
            _add_left(source, row, pixel_bytes)
        else:
            _add_guess(kind, source, above, row, pixel_bytes)
        above = row


@kernel
def _add_left(source: np.ndarray, row: np.ndarray, pixel_bytes: int) -> None:
    for lane in range(pixel_bytes):
        total = 0
        # Unsigned indices spare numba's test for negative ones.
        for i in range(np.uint64(lane), np.uint64(row.size), np.uint64(pixel_bytes)):
            total += int(source[i])
            row[i] = total


@kernel
def _add_guess(
    kind: int, source: np.ndarray, above: np.ndarray, row: np.ndarray, pixel_bytes: int
) -> None:
    """Each byte waits for the one to its left. Three such lanes run at once, in registers."""
    for lane in range(0, pixel_bytes, 3):
        second, third = min(lane + 1, pixel_bytes - 1), min(lane + 2, pixel_bytes - 1)
        one = two = three = np.int64(0), np.int64(0)
        for start in range(0, row.size, pixel_bytes):
            one = _restore(kind, source, above, row, np.uint64(start + lane), one)
            two = _restore(kind, source, above, row, np.uint64(start + second), two)
            if third > second:
                three = _restore(kind, source, above, row, np.uint64(start + third), three)


@kernel
def _restore(
    kind: int, source: np.ndarray, above: np.ndarray, row: np.ndarray, i: np.uint64, before: Pair
) -> Pair:
    """Write byte `i`, and return it with the byte above it: what the lane's next byte needs."""
    (left, corner), up = before, np.int64(above[i])
    if kind == PAETH:
        # The neighbour nearest to left + up - corner, in a form that needs no branch.
        low, high, threshold = min(left, up), max(left, up), 3 * corner - up - left
        guess = low if high <= threshold else corner
        guess = high if threshold <= low else guess
    else:
        guess = (left + up) >> 1
    row[i] = value = (source[i] + guess) & 255
    return value, up
