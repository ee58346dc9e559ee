"""Scoring a model on a cache, with `linear` beside it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args

import numpy as np
import torch

from panosynth.cache import Cache, open_cache
from panosynth.cache.reader import ALL_SPLITS
from panosynth.cameras import Camera
from panosynth.errors import UserError, unknown_name
from panosynth.progress import progress
from panosynth.read_ahead import read_ahead

from .completion import Completer, load
from .devices import choose_device
from .distributed import World, join
from .metrics import METRICS, per_image

REFERENCE = "linear"
Pixels = Literal["valid", "unseen"]
Weighting = Literal["pixel", "solid angle"]


@dataclass(frozen=True)
class Protocol:
    """What is scored, and how."""

    split: str | None = "test"
    """None, like "all", is every split, as for `open_cache`."""
    pattern: str | None = None
    """None is one that the model was trained on, if the cache has it, else the cache's first."""
    max_depth: float | None = None
    """The cap in metres. None is the dataset's own, and infinity is no cap."""
    pixels: Pixels = "valid"
    """All that have ground truth, or only those of them that the input did not give."""
    weighting: Weighting = "pixel"
    denoise: bool = False

    def __post_init__(self) -> None:
        if self.max_depth is not None and not self.max_depth > 0:
            raise UserError(f"The cap is {self.max_depth}. Give positive metres, or inf for none.")
        for field, known in (("pixels", Pixels), ("weighting", Weighting)):
            if (value := getattr(self, field)) not in get_args(known):
                raise unknown_name(field, value, get_args(known))


class Case(NamedTuple):
    """One sample, with its input and truth capped."""

    camera: Camera
    rgb: np.ndarray
    sparse: np.ndarray
    truth: np.ndarray


def open_for_scoring(path: str | Path, protocol: Protocol, trained_on: Sequence[str]) -> Cache:
    """The protocol's split and pattern. `trained_on` are the patterns that the model knows."""
    split, whole = protocol.split, open_cache(path, pattern=protocol.pattern)
    if split not in (None, ALL_SPLITS, *whole.splits):
        raise UserError(
            f"{path} has no split {split!r}, only {', '.join(dict.fromkeys(whole.splits))}. "
            f"Give --split with one of those, or with {ALL_SPLITS}."
        )
    known = [name for name in trained_on if name in whole.patterns]
    keeps_pattern = protocol.pattern or not known or whole.pattern in known
    return open_cache(path, split, whole.pattern if keeps_pattern else known[0])


class Scorer:
    """One model on one cache. Making it checks that the two can be scored together."""

    def __init__(self, model: Completer, path: str | Path, protocol: Protocol) -> None:
        self.cache = open_for_scoring(path, protocol, model.trained_patterns)
        if not self.cache.has_depth.any():
            raise UserError(
                f"{path} has no ground truth in the split {protocol.split!r}, so there is nothing "
                "to score. Choose another --split, or use `panotrain predict` on its files."
            )
        self.model, self.protocol = model, protocol
        self.cap = protocol.max_depth or self.cache.max_depth or np.inf
        self.baseline = load(REFERENCE)
        # Putting measurements back would hand a colour-only network what it is meant to lack.
        self.colour_only = model.network is not None and model.network.spec.colour_only
        self.denoise = protocol.denoise or self.colour_only
        if model.network is not None:
            model.network.check_input(*self.cache.size, self.cache.panoramic)

    def case(self, index: int) -> Case:
        sample = self.cache[index]
        assert sample.depth is not None
        sparse, truth = (depth * (depth <= self.cap) for depth in (sample.sparse, sample.depth))
        return Case(sample.camera, sample.rgb, sparse, truth)

    def predict(self, case: Case) -> np.ndarray:
        return self.model.complete(case.rgb, case.sparse, case.camera, self.denoise)

    def run(self, world: World) -> "Evaluation":
        """Each sample is scored by one rank, and every rank gets all scores."""
        mine = world.share(np.flatnonzero(self.cache.has_depth).tolist())
        rows = {}
        title = f"Scoring {self.model.name}"
        prepared = read_ahead(self._prepare, mine, torch.get_num_threads())
        with progress(title, len(mine), quiet=not world.first) as advance:
            for index, ready in zip(mine, prepared, strict=True):
                if ready is not None:
                    rows[index] = self._score(*ready)
                advance(1)
        rows = {index: row for part in world.gather(rows) for index, row in part.items()}
        if not rows:
            raise UserError(
                f"No sample of {self.cache.path} has both a measurement and a pixel to score. "
                "Check the cap, and the depth's unit with `panosynth inspect`."
            )
        indices = sorted(rows)
        scores = np.array([rows[index] for index in indices], np.float64)
        return Evaluation(self, indices, scores[:, 0], scores[:, 1])

    def _prepare(self, index: int) -> tuple[Case, np.ndarray, np.ndarray] | None:
        """What threads can do ahead: the case, its pixels to score and the reference's answer."""
        case = self.case(index)
        target = case.truth * (case.sparse == 0) if self.protocol.pixels == "unseen" else case.truth
        if not (case.sparse.any() and target.any()):
            return None
        return case, target, self.baseline.complete(case.rgb, case.sparse, case.camera)

    def _score(self, case: Case, target: np.ndarray, reference: np.ndarray) -> np.ndarray:
        """Two rows of metrics: the model's, then the reference's."""
        is_reference = self.model.network is None and self.model.name == REFERENCE
        answers = [reference] if is_reference else [self.predict(case), reference]
        by_angle = self.protocol.weighting == "solid angle"
        weight = torch.from_numpy(solid_angles(case.camera)) if by_angle else None
        truth = torch.from_numpy(target)[None]
        rows = [per_image(torch.from_numpy(dense)[None], truth, weight) for dense in answers]
        return torch.cat([rows[0], rows[-1]]).numpy()


@dataclass(frozen=True)
class Evaluation:
    scorer: Scorer
    indices: list[int]
    """The samples that could be scored, by their position in the scorer's cache."""
    scores: np.ndarray
    """len(indices)×len(METRICS)."""
    reference: np.ndarray
    """The same for `linear`."""

    def summary(self) -> dict[str, Any]:
        """The means, and everything that decides them, as JSON values."""
        scorer, cache = self.scorer, self.scorer.cache
        return {
            "model": scorer.model.name,
            "cache": str(cache.path),
            "dataset": cache.dataset,
            "size": list(cache.size),
            "split": scorer.protocol.split,
            "pattern": cache.pattern,
            "max_depth": None if scorer.cap == np.inf else scorer.cap,
            "averaging": "per image",
            "pixels": scorer.protocol.pixels,
            "weighting": scorer.protocol.weighting,
            "denoise": scorer.denoise,
            "samples": len(self.indices),
            "skipped": len(cache) - len(self.indices),
            "seen_in_training": len(self._seen()),
            **named(self.scores.mean(0)),
            REFERENCE: named(self.reference.mean(0)),
            "warnings": list(self._warnings()),
        }

    def _seen(self) -> list[str]:
        """The scene of each scored sample whose scene the model was trained on."""
        scenes, trained = self.scorer.cache.scenes, self.scorer.model.trained_scenes
        return [scenes[index] for index in self.indices if scenes[index] in trained]

    def _warnings(self) -> Iterator[str]:
        model, cache = self.scorer.model, self.scorer.cache
        if mismatch := model.mismatch(cache.size, cache.panoramic):
            yield mismatch
        if seen := self._seen():
            yield (
                f"{len(seen)} of the {len(self.indices)} scored samples are from scenes in the "
                f"model's training data, such as {seen[0]!r}, so these scores flatter it."
            )
        if skipped := len(cache) - len(self.indices):
            yield f"Skipped {skipped} samples that have no measurement or no pixel to score."
        if self.scorer.colour_only:
            yield f"{model.name} uses colour alone, so measured pixels were not put back."


def named(row: np.ndarray) -> dict[str, float]:
    return dict(zip(METRICS, row.tolist(), strict=True))


def solid_angles(camera: Camera) -> np.ndarray:
    """How much of the sphere each pixel covers, up to a factor: float32, broadcastable to H×W."""
    if camera.panoramic:
        return np.cos(camera.latitudes(), dtype=np.float32)[:, None]
    return np.linalg.norm(camera.rays(), axis=2) ** -3


def evaluate(model: Completer | str | Path, cache: str | Path, **protocol: Any) -> dict[str, Any]:
    """What `panotrain evaluate --json` prints. The keywords are `Protocol`'s fields."""
    completer = model if isinstance(model, Completer) else load(model)
    return Scorer(completer, cache, Protocol(**protocol)).run(join(choose_device())).summary()
