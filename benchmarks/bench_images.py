"""Single images and cameras, on one core, with the files in the page cache.

The inputs are rendered rooms with sensor-like noise. OpenCV reads and writes through its own
codecs. Its files are written as ours are, whole or not at all: to another name, with `fsync`, then
renamed. It stands for the floor in resizing, though its nearest pixel is not always the one under
the centre. The floor of a camera's rays and points is NumPy's one product of that size.
"""

import os
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from panosynth.cameras import Camera, _rays
from panosynth.images import read_colour, read_depth, write_colour, write_depth
from panosynth.resize import resize_colour, resize_dense, resize_sparse
from panosynth.rooms import render

from .harness import Row, seconds

Call = Callable[[], object]
Case = tuple[str, Call, str, Call]
"""What we do and how, then what it stands beside and how."""


def scan(width: int, height: int) -> tuple[np.ndarray, np.ndarray]:
    room = render(1, Camera.equirectangular(1024, 512))
    noise = np.random.default_rng(0).integers(0, 3, (height, width, 3), np.uint8)
    rgb = cv2.add(cv2.resize(room.rgb, (width, height)), noise)
    return rgb, cv2.resize(room.depth, (width, height))


def write_safely(path: Path, pixels: np.ndarray) -> None:
    temporary = path.with_stem("temporary")
    with temporary.open("wb") as file:
        file.write(cv2.imencode(path.suffix, pixels)[1])
        file.flush()
        os.fsync(file.fileno())
    temporary.replace(path)


def files(scratch: Path, rgb: np.ndarray, depth: np.ndarray) -> Iterator[Case]:
    colour, distance, out = scratch / "rgb.png", scratch / "depth.png", scratch / "out.png"
    Image.fromarray(rgb).save(colour, compress_level=3)
    Image.fromarray((depth * 1000).astype(np.uint16)).save(distance, compress_level=3)
    yield "`read_colour`", partial(read_colour, colour), "OpenCV", partial(cv2.imread, colour)
    yield (
        "`read_depth`",
        partial(read_depth, distance, 1000),
        "OpenCV",
        lambda: cv2.imread(distance, cv2.IMREAD_UNCHANGED).astype(np.float32) / 1000,
    )
    yield (
        "`write_colour`",
        partial(write_colour, out, rgb),
        "OpenCV",
        partial(write_safely, out, rgb),
    )
    yield (
        "`write_depth`",
        partial(write_depth, out, depth, 1000),
        "OpenCV",
        lambda: write_safely(out, (depth * 1000).astype(np.uint16)),
    )


def resizes(rgb: np.ndarray, depth: np.ndarray) -> Iterator[Case]:
    height, width = depth.shape
    sparse = np.where(np.random.default_rng(0).random(depth.shape) < 1 / 16, depth, 0)
    for share, eighths in (("a quarter", 2), ("three eighths", 3)):
        size = width * eighths // 8, height * eighths // 8
        for resize, image, mode in (
            (resize_colour, rgb, cv2.INTER_AREA),
            (resize_dense, depth, cv2.INTER_NEAREST_EXACT),
        ):
            peer = partial(cv2.resize, image, size, interpolation=mode)
            yield f"`{resize.__name__}` to {share}", partial(resize, image, size), "OpenCV", peer

    def move_points() -> None:
        rows, columns = np.nonzero(sparse > 0)
        moved = np.zeros((height // 4, width // 4), np.float32)
        moved[rows // 4, columns // 4] = sparse[rows, columns]

    ours = partial(resize_sparse, sparse, (width // 4, height // 4))
    yield "`resize_sparse` to a quarter", ours, "NumPy, keeping any point", move_points


def cameras(depth: np.ndarray) -> Iterator[Case]:
    height, width = depth.shape
    camera = Camera.equirectangular(width, height)
    product = partial(np.multiply, np.array(camera.rays()), depth[..., None])
    yield "`Camera.points`", partial(camera.points, depth), "one product", product
    yield (
        "`Camera.pinhole` and its first `rays`",
        lambda: _rays.__wrapped__(Camera.pinhole(width, height, width, width, 0, 0)),
        "one product",
        product,
    )


def run(scratch: Path) -> Iterator[Row]:
    cv2.setNumThreads(1)
    for width, height, repeats in ((64, 32, 101), (4096, 2048, 3)):
        rgb, depth = scan(width, height)
        for what, ours, against, theirs in (
            *files(scratch, rgb, depth),
            *resizes(rgb, depth),
            *cameras(depth),
        ):
            our_time, their_time = seconds(ours, theirs, repeats=repeats)
            # Large files are all codec, where OpenCV is a peer. Elsewhere it is the floor.
            target = 2 if width > 64 and what.startswith(("`read", "`write")) else 0.5
            yield Row(f"{what}, {width}×{height}", our_time, against, their_time, faster_by=target)
