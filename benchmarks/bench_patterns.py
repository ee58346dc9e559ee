"""`sparsify` on one core. The paper's patterns stand beside the same chain written on py360convert
in nearest mode, with its samplers cached, fixed masks built beforehand and random masks drawn by
NumPy. The sensor patterns stand beside a plain NumPy version with the same effect."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import py360convert

from panosynth import sparsify

from .harness import Row, seconds

STRIDES = {"scanning": (2, 8), "grid": (4, 4)}


def cube_mask(name, face, random):
    mask = np.zeros((6, face * face), bool)
    count = face * face // 16
    for pixels in mask:
        if name in STRIDES:
            rows, columns = STRIDES[name]
            pixels.reshape(face, face)[::rows, ::columns] = True
        elif name == "uniform":
            pixels[random.choice(face * face, count, replace=False)] = True
        else:
            while missing := count - np.count_nonzero(pixels):
                drawn = np.floor(random.normal(face / 2, face / 4, (2, missing))).astype(int)
                rows, columns = drawn[:, ((drawn >= 0) & (drawn < face)).all(axis=0)]
                pixels[rows * face + columns] = True
    return np.hstack(mask.reshape(6, face, face))


def chain(depth, name, random, mask=None):
    face = len(depth) // 2
    mask = cube_mask(name, face, random) if mask is None else mask
    cube = py360convert.e2c(depth, face, mode="nearest", cube_format="horizon")
    binary = (cube * mask > 0).astype(np.float32)
    return py360convert.c2e(binary, *depth.shape, mode="nearest", cube_format="horizon") * depth


def masked(depth, mask):
    return np.where(mask & np.isfinite(depth), depth, 0)


def noisy(depth, random):
    return depth + 0.01 * depth * random.standard_normal(depth.shape, np.float32)


def holed(depth, random):
    def blobs(rows):
        return cv2.resize(random.standard_normal((rows, 2 * rows)), depth.shape[::-1])

    edges = np.hypot(*np.gradient(depth)) > 0.05 * depth
    kept = (depth <= 10) & (blobs(24) > -1.5) & ~(edges & (blobs(64) > 0))
    kept[: len(depth) // 7] = kept[-len(depth) // 7 :] = False
    return depth * kept


def run(scratch: Path) -> Iterator[Row]:
    cv2.setNumThreads(1)
    random = np.random.default_rng(0)
    for height in (128, 256, 512, 1024, 2048):
        depth = random.uniform(1, 8, (height, 2 * height)).astype(np.float32)
        depth[height // 3 : height // 2, : height // 4] = 0
        peers = {}
        for name in ("scanning", "grid", "uniform", "gaussian"):
            mask = cube_mask(name, height // 2, random) if name in STRIDES else None
            target = (20 if name in STRIDES else 10) if 256 <= height <= 1024 else 2
            peers[name] = ("py360convert chain", partial(chain, depth, name, random, mask), target)
        if height in (128, 2048):
            for name in ("lidar", "lowres"):
                mask = sparsify(depth, name) > 0
                peers[name] = ("NumPy, ready-made mask", partial(masked, depth, mask), 0.5)
            peers["holes"] = ("NumPy", partial(holed, depth, random), 0.5)
            peers["noise"] = ("NumPy", partial(noisy, depth, random), 0.5)
        for name, (against, peer, target) in peers.items():
            # Each side runs on its own, as in a loop over a dataset.
            repeats = 5 + 8192 // height
            [ours] = seconds(partial(sparsify, depth, name), repeats=4 * repeats)
            [theirs] = seconds(peer, repeats=repeats)
            yield Row(f"`{name}`, {2 * height}×{height}", ours, against, theirs, faster_by=target)
    cv2.setNumThreads(-1)
