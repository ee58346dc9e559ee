"""Training crops that look scanned, made from clean renders.

A render's colour edges lie exactly on its depth edges. A network that learns to rely on that
fails on real scans, whose meshes are ragged and whose photographs fit them only roughly.
"""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from panosynth.cameras import Camera
from panosynth.errors import UserError
from panosynth.patterns import parse_pattern

from .recipe import ScanFaults

_JUMP = 0.06
"""Depths that differ by more than this share belong to different surfaces."""
_EDGE_CELL = 4


class Crops(NamedTuple):
    """K square crops of one frame."""

    rgb: np.ndarray
    """K×h×w×3 uint8."""
    sparse: np.ndarray
    depth: np.ndarray
    rays: np.ndarray
    """K×h×w×3."""


def scan_crops(
    rgb: np.ndarray,
    depth: np.ndarray,
    camera: Camera,
    settings: ScanFaults,
    rng: np.random.Generator,
) -> Crops:
    """Crops of a frame, mostly at depth edges, each with its own faults and a fresh pattern."""
    side = settings.crop
    if side > min(depth.shape):
        raise UserError(
            f"Crops of {side} pixels do not fit in a {camera.width}×{camera.height} frame. "
            "Lower scan_faults.crop, or generate a larger cache."
        )
    if rng.random() < 0.5:
        rgb, depth, camera = rgb[:, ::-1], depth[:, ::-1], camera.flipped()
    yaw = int(rng.integers(camera.width)) if camera.panoramic else 0
    rgb, depth = np.roll(rgb, yaw, axis=1), np.roll(depth, yaw, axis=1)

    weights = np.array(list(settings.patterns.values()))
    names = rng.choice(list(settings.patterns), settings.crops, p=weights / weights.sum())
    crops = []
    for name, window in zip(names, _windows(depth, settings, rng), strict=True):
        crop = _Crop(_as_float(rgb[window]), depth[window].copy(), rgb, rng)
        crop.spoil()
        pattern = parse_pattern(str(name))
        strays = "noise" in pattern.settings and rng.random() < 0.3
        # Patterns are defined on whole frames.
        frame = depth.copy()
        frame[window] = crop.seen_with_parallax() if strays else crop.depth
        sparse = pattern.sample(frame, camera, int(rng.integers(2**31)), "")[window]
        # Without one measurement the scale is unknown, so there is nothing to learn.
        truth = crop.depth * sparse.any()
        colour = cv2.convertScaleAbs(np.maximum(crop.colour, 0), alpha=255)
        crops.append((colour, sparse, truth, camera.rays()[window]))
    return Crops(*map(np.stack, zip(*crops, strict=True)))


def _as_float(rgb: np.ndarray) -> np.ndarray:
    return rgb * np.float32(1 / 255)


def _windows(
    depth: np.ndarray, settings: ScanFaults, rng: np.random.Generator
) -> list[tuple[slice, slice]]:
    """Where to crop: around bends and jumps in depth, which is where the error is."""
    coarse = np.ascontiguousarray(depth[::_EDGE_CELL, ::_EDGE_CELL])
    bends = np.abs(cv2.Laplacian(coarse, cv2.CV_32F)).clip(max=1) + 1e-9
    bends[cv2.erode(coarse, np.ones((3, 3))) == 0] = 1e-9
    chances = np.cumsum(bends, dtype=np.float64)
    side, windows = settings.crop, []
    for _ in range(settings.crops):
        if rng.random() < settings.at_edges:
            cell = np.searchsorted(chances, rng.random() * chances[-1])
        else:
            cell = rng.integers(bends.size)
        centre = _EDGE_CELL * np.array(np.unravel_index(cell, bends.shape))
        corner = centre - rng.integers(side // 4, side - side // 4, 2)
        top, left = corner.clip(0, np.array(depth.shape) - side)
        windows.append((slice(top, top + side), slice(left, left + side)))
    return windows


@dataclass
class _Crop:
    colour: np.ndarray
    """h×w×3 float32, in 0–1."""
    depth: np.ndarray
    frame: np.ndarray
    """The whole colour image, to borrow textures from."""
    rng: np.random.Generator

    def spoil(self) -> None:
        # Some crops keep clean geometry, because renders and good sensors have it.
        scanned = self.rng.random() < 0.85
        for fault, chance in (
            (self._overlay_texture, 0.4),
            (self._paint_decoys, 0.25),
            (self._add_fragments, 0.25),
            (self._roughen_edges, 0.7 * scanned),
            (self._fatten_foreground, 0.3 * scanned),
            (self._misalign_colour, 0.75 * scanned),
            (self._dent_surfaces, 0.7 * scanned),
            (self._punch_holes, 0.15 * scanned),
            (self._stain, 0.6),
            (self._develop, 1),
        ):
            if self.rng.random() < chance:
                fault()

    def seen_with_parallax(self) -> np.ndarray:
        """Depth from a sensor beside the camera: background shows through the rims of things."""
        behind = self._displaced(
            self.depth, np.full((*self.depth.shape, 2), self.rng.normal(0, 3, 2), np.float32)
        )
        shows = (behind > (1 + _JUMP) * self.depth) & (self.rng.random(behind.shape) < 0.4)
        return np.where(shows & (self.depth > 0), behind, self.depth)

    def _noise(self, grain: float, channels: int = 1) -> np.ndarray:
        """A smooth field with a deviation of about 1, which changes every `grain` pixels."""
        side = len(self.depth)
        cells = int(side / grain) + 2
        coarse = self.rng.standard_normal((cells, cells, channels), np.float32)
        return cv2.resize(coarse, (side, side), interpolation=cv2.INTER_CUBIC)

    def _blobs(self, threshold: float) -> np.ndarray:
        grain = self.rng.uniform(8, 32)
        ragged = self._noise(grain / 4) * self.rng.uniform(0, 0.5)
        return self._noise(grain) + ragged > threshold

    def _borrowed_colour(self) -> np.ndarray:
        side = len(self.depth)
        top, left = self.rng.integers(np.array(self.frame.shape[:2]) - side + 1)
        patch = self.frame[top : top + side, left : left + side]
        turned = np.rot90(patch, 2 * int(self.rng.integers(2)))
        return _as_float(np.ascontiguousarray(turned))

    def _paint(self, region: np.ndarray) -> None:
        paint = self._borrowed_colour() * self.rng.uniform(0.4, 1.4)
        cover = cv2.GaussianBlur(region.astype(np.float32), (3, 3), 0.5)
        self.colour = cv2.blendLinear(paint, self.colour, cover, 1 - cover)

    def _displaced(self, image: np.ndarray, shifts: np.ndarray) -> np.ndarray:
        interpolation = cv2.INTER_NEAREST if image.ndim == 2 else cv2.INTER_CUBIC
        relative = interpolation | cv2.WARP_RELATIVE_MAP
        return cv2.remap(image, shifts, None, relative, borderMode=cv2.BORDER_REPLICATE)

    def _take_jumps(self, moved: np.ndarray, where: np.ndarray | bool = True) -> None:
        """Move the edges between surfaces to where `moved` has them, and leave surfaces flat."""
        jumps = np.abs(moved - self.depth) > _JUMP * self.depth
        np.copyto(self.depth, moved, where=jumps & where)

    def _overlay_texture(self) -> None:
        texture = self._borrowed_colour() + 0.1
        self.colour *= 1 + self.rng.uniform(0.1, 0.6) * (texture / texture.mean() - 1).clip(max=1)

    def _paint_decoys(self) -> None:
        """Shapes like the fragments that have no depth of their own."""
        self._paint(self._blobs(self.rng.uniform(0.9, 1.6)))

    def _add_fragments(self) -> None:
        """Floating scraps of mesh, as plants and lamps leave."""
        known = self.depth[self.depth > 0]
        if not known.size:
            return
        distance = float(self.rng.choice(known)) * self.rng.uniform(0.55, 0.95)
        surface = distance * np.exp(self._noise(16) * self.rng.uniform(0.01, 0.07))
        region = self._blobs(self.rng.uniform(1.0, 1.7)) & (surface < self.depth)
        np.copyto(self.depth, surface, where=region)
        self._paint(region)

    def _roughen_edges(self) -> None:
        shifts = self._noise(self.rng.uniform(3, 12), 2) * self.rng.uniform(0.2, 0.9)
        self._take_jumps(self._displaced(self.depth, shifts))
        self.colour = self._displaced(self.colour, shifts)

    def _fatten_foreground(self) -> None:
        """Meshes overshoot thin things, and the overshoot takes the background's colour."""
        grown = cv2.erode(self.depth, cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3)))
        self._take_jumps(grown, self._blobs(self.rng.uniform(0, 1)))

    def _misalign_colour(self) -> None:
        shifts = self._noise(self.rng.uniform(12, 64), 2) * self.rng.exponential(0.45)
        self.colour = self._displaced(self.colour, shifts)

    def _dent_surfaces(self) -> None:
        """Meshes round off corners, and are never quite flat."""
        rounded = cv2.GaussianBlur(self.depth, (5, 5), self.rng.uniform(0.4, 1.2))
        np.copyto(self.depth, rounded, where=np.abs(rounded - self.depth) < 0.01 * self.depth)
        self.depth *= 1 + self._noise(self.rng.uniform(5, 24)) * self.rng.uniform(0, 0.003)

    def _punch_holes(self) -> None:
        holes = self._blobs(self.rng.uniform(1.6, 2.2))
        self.depth[holes] = 0
        if self.rng.random() < 0.5:
            self.colour[holes] = 0

    def _stain(self) -> None:
        grain = self.rng.uniform(2, 24)
        self.colour *= np.exp(self._noise(grain) * self.rng.uniform(0, 0.12))[..., None]

    def _develop(self) -> None:
        """Another camera: colour balance, exposure, contrast, focus and grain."""
        rng = self.rng
        saturation = rng.uniform(0.3, 1.4)
        mixing = saturation * np.eye(3)[rng.permutation(3)] + (1 - saturation) / 3
        gains = np.exp(rng.normal(0, 0.25) + rng.normal(0, 0.06, (3, 1)))
        colour = cv2.transform(self.colour, mixing * gains).clip(1e-4, 1)
        colour **= np.float32(np.exp(rng.normal(0, 0.25)))
        blurred = cv2.GaussianBlur(colour, (5, 5), rng.uniform(0.5, 1.1))
        softness = rng.uniform(-0.3, 1)  # Below zero, this sharpens.
        colour = cv2.addWeighted(blurred, softness, colour, 1 - softness, 0)
        grain = rng.standard_normal(self.depth.shape, np.float32) * rng.exponential(0.005)
        self.colour = colour + grain[..., None]
