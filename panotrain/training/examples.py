"""From one sample of a cache to the frames that it adds to a batch."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from panosynth.cameras import Camera
from panosynth.seeding import derive_seed, generator
from panosynth.source import MEASURED

from .corpus import Item
from .objectives import Objective
from .recipe import Augment, Recipe, ScanFaults

LUMA = np.array([0.299, 0.587, 0.114])


class Example(NamedTuple):
    """One row of a `Batch`."""

    rgb: np.ndarray
    sparse: np.ndarray
    rays: np.ndarray
    truth: np.ndarray
    wraps: bool


@dataclass(frozen=True)
class Examples:
    """All that is random here is a function of (seed, stage, epoch, sample id)."""

    recipe: Recipe
    stage: str
    objective: Objective

    def for_training(self, item: Item, epoch: int) -> list[Example]:
        key = (self.recipe.seed, self.stage, epoch, item.id)
        if self.recipe.scan_faults and self.objective.reads_dense:
            return self._scan_crops(item, self.recipe.scan_faults, generator(*key))
        return [self._example(item, key, self.recipe.augment, derive_seed(*key))]

    def for_validation(self, item: Item) -> Example:
        """The whole frame, unaltered, with the same pattern and mask in every epoch."""
        key = (self.recipe.seed, "validation", item.id)
        return self._example(item, key, Augment(), item.feed.cache.seed)

    def _example(self, item: Item, key: tuple, augment: Augment, pattern_seed: int) -> Example:
        cache, rng = item.feed.cache, generator(*key)
        pattern = _draw_pattern(item, rng)
        fresh = self.recipe.augment.fresh_patterns and pattern != MEASURED
        view = View.draw(cache.camera(item.at), augment, rng)
        depth = None
        if self.objective.reads_dense or fresh:
            depth = view.turn(cache.read_depth(item.at))
        if fresh and depth is not None:
            from panosynth.patterns import parse_pattern

            # After turning, so that a regular pattern also falls on new places.
            sparse = parse_pattern(pattern).apply(depth, view.camera, pattern_seed, item.id).depth
        else:
            sparse = view.turn(cache.read_sparse(item.at, pattern))
        rgb = view.turn(cache.read_rgb(item.at))[view.window]
        if augment.jitter:
            rgb = jitter(rgb, augment.jitter, rng)
        sparse = _capped(sparse[view.window], cache.max_depth)
        depth = None if depth is None else _capped(depth[view.window], cache.max_depth)
        truth = self.objective.truth(sparse, depth, generator(*key, "mask"))
        rays = view.camera.rays()[view.window] if augment.crop else view.camera.rays()
        return Example(rgb, sparse, rays, truth, view.camera.panoramic and not augment.crop)

    def _scan_crops(
        self, item: Item, faults: ScanFaults, rng: np.random.Generator
    ) -> list[Example]:
        from .scan_faults import scan_crops

        cache = item.feed.cache
        rgb, depth = cache.read_rgb(item.at), _capped(cache.read_depth(item.at), cache.max_depth)
        crops = scan_crops(rgb, depth, cache.camera(item.at), faults, rng)
        rows = zip(crops.rgb, crops.sparse, crops.rays, crops.depth, strict=True)
        return [Example(*row, wraps=False) for row in rows]


class View(NamedTuple):
    """A flip, then a turn about the vertical, then a crop. Pixels move; none is blended."""

    camera: Camera
    """Before the crop."""
    flip: bool
    columns: int
    window: tuple[slice, slice]

    @classmethod
    def draw(cls, camera: Camera, augment: Augment, rng: np.random.Generator) -> "View":
        flip = augment.flip and bool(rng.integers(2))
        columns = int(rng.integers(camera.width)) if augment.yaw and camera.panoramic else 0
        width, height = augment.crop or (camera.width, camera.height)
        top, left = rng.integers(camera.height - height + 1), rng.integers(camera.width - width + 1)
        window = (slice(top, top + height), slice(left, left + width))
        return cls(camera.flipped() if flip else camera, flip, columns, window)

    def turn(self, image: np.ndarray) -> np.ndarray:
        if self.flip:
            import cv2

            image = cv2.flip(image, 1)
        return np.roll(image, self.columns, 1) if self.columns else image


def jitter(rgb: np.ndarray, strength: float, rng: np.random.Generator) -> np.ndarray:
    """Change brightness, contrast and saturation, as one affine map of each pixel."""
    import cv2

    brightness, contrast, saturation = rng.uniform(1 - strength, 1 + strength, 3)
    mixing = brightness * contrast * (saturation * np.eye(3) + (1 - saturation) * LUMA)
    # About mid-grey: the image's own mean would carry news of the pixels that a mask hides.
    offset = np.full((3, 1), 127.5 * (1 - contrast))
    return cv2.transform(rgb, np.hstack([mixing, offset]))


def _draw_pattern(item: Item, rng: np.random.Generator) -> str:
    choices = item.feed.patterns
    bounds = np.cumsum([choice.weight for choice in choices])
    return choices[np.searchsorted(bounds, rng.random() * bounds[-1])].name


def _capped(depth: np.ndarray, cap: float | None) -> np.ndarray:
    return depth if cap is None else depth * (depth <= cap)
