"""Whether the edges of a depth map lie on the edges of its colour image, and if not, where."""

from typing import NamedTuple

import cv2
import numpy as np

from ..edges import JUMP, is_jump, jumps_across
from ..jit import kernel

WORKING_WIDTH = 512
"""Wider images are read at every nth pixel, so that the distances below keep their meaning."""
SLACK_PANORAMIC = 1
SLACK_PINHOLE = 4
"""Pixels by which edges may differ. Depth cameras have a second lens, and are never exact."""
FEWEST_EDGES = 120
LEAST_VALID = 0.4
GLANCE_STRIDE = 3
GLANCE_OFFSET = 4
GLANCE_EDGES = 20
CLEARLY_ALIGNED = 1.3
"""How much more colour changes on depth edges than beside them, when no search is needed."""


class Alignment(NamedTuple):
    match: tuple[float, float] = (0, 0)
    """How well edges agree, in place and at the best shift, in standard deviations over all shifts.
    Zeros when there was no search: the images clearly agree, or depth is too bare to tell."""
    shift: tuple[int, int, int] = (0, 0, 0)
    """Pixels to the right and down by which colour is off, and 1 if it is mirrored as well."""


def align(rgb: np.ndarray, depth: np.ndarray, panoramic: bool) -> Alignment:
    """A glance at some edges clears most samples; only the others pay for a search."""
    step = max(1, round(depth.shape[1] / WORKING_WIDTH))
    # LiDAR's edges are mostly its gaps and its parallax, which match colour nowhere.
    if _glance(rgb, depth, step) or np.count_nonzero(depth > 0) < LEAST_VALID * depth.size:
        return Alignment()
    return _search(
        np.ascontiguousarray(rgb[::step, ::step]), depth[::step, ::step], panoramic, step
    )


@kernel
def _glance(rgb: np.ndarray, depth: np.ndarray, step: int) -> bool:
    """Whether colour changes more on depth edges than to either side, both across and down."""
    height, width = depth.shape
    margin = (GLANCE_OFFSET + 2) * step
    for down in range(2):
        dy, dx = step * down, step * (1 - down)
        change, edges = np.zeros(3), 0
        for y in range(margin, height - margin, dy or step * GLANCE_STRIDE):
            for x in range(margin, width - margin, dx or step * GLANCE_STRIDE):
                if is_jump(depth[y, x], depth[y + dy, x + dx], JUMP):
                    edges += 1
                    for side in range(3):
                        before = (side - 1) * GLANCE_OFFSET - 1
                        v, u, total = y + before * dy, x + before * dx, np.int64(0)
                        for channel in range(3):
                            after = np.int64(rgb[v + 3 * dy, u + 3 * dx, channel])
                            total += abs(after - np.int64(rgb[v, u, channel]))
                        change[side] += np.sqrt(total)
        if edges < GLANCE_EDGES or change[1] <= CLEARLY_ALIGNED * max(change[0], change[2]):
            return False
    return True


def _search(rgb: np.ndarray, depth: np.ndarray, panoramic: bool, step: int) -> Alignment:
    """Correlate depth edges with colour edges at every shift, plain and mirrored."""
    jumps = jumps_across(depth), jumps_across(depth.T).T
    if sum(map(np.count_nonzero, jumps)) < FEWEST_EDGES:
        return Alignment()
    height = len(depth)
    shape = depth.shape if panoramic else tuple(map(cv2.getOptimalDFTSize, depth.shape))
    wanted = [_spectrum(edges, shape) for edges in jumps]
    downs = np.arange(-(height // 8), height // 8 + 1)
    matches = []
    for colour in (rgb, cv2.flip(rgb, 1)):
        across, down = (
            cv2.mulSpectrums(_spectrum(found, shape), edges, 0, conjB=True)
            for found, edges in zip(_colour_edges(colour), wanted, strict=True)
        )
        match = cv2.idft(across + down)[downs]
        matches.append((match - match.mean()) / max(match.std(), 1e-6))
    slack = SLACK_PANORAMIC if panoramic else SLACK_PINHOLE
    in_place = matches[0][np.abs(downs) <= slack].take(range(-slack, slack + 1), 1, mode="wrap")
    mirrored, row, column = np.unravel_index(np.argmax(matches), (2, *matches[0].shape))
    right = (column + shape[1] // 2) % shape[1] - shape[1] // 2
    return Alignment(
        (in_place.max(), matches[mirrored][row, column]),
        (int(-right if mirrored else right) * step, int(downs[row]) * step, int(mirrored)),
    )


def _colour_edges(rgb: np.ndarray) -> list[np.ndarray]:
    """How much more colour changes at each pixel than around it, across and down."""
    maps = []
    for dx, dy in ((1, 0), (0, 1)):
        beyond = cv2.copyMakeBorder(rgb[dy:, dx:], 0, dy, 0, dx, cv2.BORDER_REPLICATE)
        change = cv2.sqrt(cv2.cvtColor(cv2.absdiff(rgb, beyond), cv2.COLOR_RGB2GRAY).astype("f4"))
        near = cv2.GaussianBlur(change, (1 + 2 * dx, 1 + 2 * dy), 0)
        maps.append(near - cv2.blur(change, (1 + 10 * dx, 1 + 10 * dy)))
    return maps


def _spectrum(image: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    padded = np.zeros(shape, np.float32)
    padded[: image.shape[0], : image.shape[1]] = image
    return cv2.dft(padded)
