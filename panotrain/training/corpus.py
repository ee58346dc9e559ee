"""Which samples of which caches a run trains and validates on."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from panosynth.cache import Cache, open_cache
from panosynth.errors import UserError
from panosynth.seeding import evenly
from panosynth.source import MEASURED

from .recipe import PatternChoice, Recipe

LEAST_SHARE_LEFT = 0.1
"""Of a train split, by its own validation scenes. Less means that the two were not drawn apart."""


@dataclass(frozen=True, eq=False)
class Feed:
    """A cache, as one run uses it."""

    cache: Cache
    patterns: tuple[PatternChoice, ...]
    finetunes: bool
    """Otherwise it serves pre-training alone."""

    def scenes(self, *, but: tuple[str, ...]) -> set[str]:
        pairs = zip(self.cache.scenes, self.cache.splits, strict=True)
        return {scene for scene, split in pairs if split not in but}

    def items(self, split: str) -> list["Item"]:
        return [Item(self, at) for at, name in enumerate(self.cache.splits) if name == split]


class Item(NamedTuple):
    feed: Feed
    at: int

    @property
    def id(self) -> str:
        return self.feed.cache.ids[self.at]

    @property
    def scene(self) -> str:
        return self.feed.cache.scenes[self.at]

    @property
    def has_depth(self) -> bool:
        return bool(self.feed.cache.has_depth[self.at])


class Pool(NamedTuple):
    train: list[Item]
    val: list[Item]


class Corpus:
    """Pre-training uses every cache. Fine-tuning and validation use the fine-tuning caches."""

    def __init__(self, caches: Sequence[Path], pretrain_on: Sequence[Path], recipe: Recipe) -> None:
        if not caches:
            raise UserError("Give at least one cache. `panosynth generate` makes them.")
        if pretrain_on and not recipe.pretrain.epochs:
            raise UserError("--pretrain-on needs pre-training. Give --pretrain-epochs above 0.")
        self.notes: list[str] = []
        self.feeds = _open_feeds(caches, pretrain_on, recipe)
        _check_frames(self.feeds, recipe)
        train, val = self._training_items(recipe.validation.shares_scenes), self._validation_items()
        self.pools: dict[str, Pool] = {}
        """Of the stages that have epochs, in order."""
        limit = recipe.validation.limit
        if recipe.pretrain.epochs:
            pool = Pool(train, val)
            if recipe.augment.fresh_patterns:
                pool = self._with_depth(pool, "Sampling fresh patterns", "turn that off")
            self.pools["pretrain"] = Pool(pool.train, evenly(pool.val, limit))
        if recipe.finetune.epochs:
            pool = Pool([item for item in train if item.feed.finetunes], val)
            instead = "complete the files as they are with `panotrain predict`"
            if recipe.pretrain.epochs:
                instead = "pre-train alone: --finetune-epochs 0"
            pool = self._with_depth(pool, "Fine-tuning", instead)
            self.pools["finetune"] = Pool(pool.train, evenly(pool.val, limit))
            if not pool.val:
                self.notes.append("There is no validation data, so the last weights will be kept.")

    @property
    def max_depth(self) -> float | None:
        caps = [feed.cache.max_depth or 0 for feed in self.feeds]
        return max(caps) if all(caps) else None

    def trained_scenes(self) -> set[str]:
        return {item.scene for pool in self.pools.values() for item in pool.train}

    def describe(self) -> list[dict[str, Any]]:
        """For each cache: what it is, and how many samples each stage takes from it."""
        return [
            {
                "path": str(feed.cache.path),
                "fingerprint": feed.cache.fingerprint,
                "dataset": feed.cache.dataset,
                "size": list(feed.cache.size),
                "panoramic": feed.cache.panoramic,
                "max_depth": feed.cache.max_depth,
                "patterns": [choice.name for choice in feed.patterns],
                "finetune": feed.finetunes,
                "samples": {
                    stage: {
                        split: sum(item.feed is feed for item in items)
                        for split, items in pool._asdict().items()
                    }
                    for stage, pool in self.pools.items()
                },
            }
            for feed in self.feeds
        ]

    def _training_items(self, shares_scenes: bool) -> list[Item]:
        needed = [feed for feed in self.feeds if feed.finetunes]
        held_out = set().union(*(self._held_out(feed, shares_scenes) for feed in needed))
        train = []
        for feed in self.feeds:
            reason = "their scenes are held out for validation or test"
            train += self._without(feed.items("train"), held_out, "training", reason)
        if not any(item.feed.finetunes for item in train):
            found = Counter(split for feed in needed for split in feed.cache.splits)
            cause = (
                "every training scene is also held out for validation or test"
                if found["train"]
                else f"there is no train split, only {', '.join(found)}"
            )
            raise UserError(
                f"Nothing to train on in {_paths(needed)}: {cause}. "
                "Generate a cache whose train split has scenes of its own (--split train=LIST)."
            )
        return train

    def _held_out(self, feed: Feed, shares_scenes: bool) -> set[str]:
        """Some published lists draw validation frames from the training scenes on purpose."""
        tested = feed.scenes(but=("train", "val"))
        validated = feed.scenes(but=("train",)) - tested
        train = feed.items("train")
        shared = [item.scene for item in train if item.scene in validated]
        if shared and shares_scenes:
            self.notes.append(
                f"{feed.cache.path} trains and validates on the same scenes, "
                "so validation scores will flatter the network."
            )
            return tested | validated.difference(shared)
        if len(train) - len(shared) < LEAST_SHARE_LEFT * len(train):
            raise UserError(
                f"{len(shared)} of the {len(train)} training samples of {feed.cache.path} show "
                f"scenes that it also validates on, such as {shared[0]}. Generate it with a val "
                "split of other scenes, or with none. To follow a published list that overlaps "
                "on purpose, add --set validation.shares_scenes=true."
            )
        return tested | validated

    def _validation_items(self) -> list[Item]:
        """Weights are chosen on these, so none may show a scene that another cache tests on."""
        feeds = [feed for feed in self.feeds if feed.finetunes]
        val = []
        for feed in feeds:
            tested = set().union(*(f.scenes(but=("train", "val")) for f in feeds if f is not feed))
            reason = "another cache holds their scenes for test"
            val += self._without(feed.items("val"), tested, "validation", reason)
        return val

    def _without(self, items: list[Item], scenes: set[str], use: str, reason: str) -> list[Item]:
        kept = [item for item in items if item.scene not in scenes]
        if len(kept) < len(items):
            names = sorted({item.scene for item in items} & scenes)
            shown = ", ".join(names[:5]) + (f" and {len(names) - 5} more" if names[5:] else "")
            self.notes.append(
                f"Left {len(items) - len(kept)} of {len(items)} samples of "
                f"{items[0].feed.cache.path} out of {use}: {reason} ({shown})."
            )
        return kept

    def _with_depth(self, pool: Pool, purpose: str, remedy: str) -> Pool:
        kept = Pool(*([item for item in items if item.has_depth] for items in pool))
        if not kept.train:
            feeds = list(dict.fromkeys(item.feed for item in pool.train))
            raise UserError(
                f"{purpose} needs dense depth, and no training sample of {_paths(feeds)} has any. "
                f"Use a cache with ground truth, or {remedy}."
            )
        if missing := len(pool.train) - len(kept.train):
            self.notes.append(f"{purpose} leaves out {missing} samples that have no dense depth.")
        return kept


def _open_feeds(caches: Sequence[Path], pretrain_on: Sequence[Path], recipe: Recipe) -> list[Feed]:
    """A cache that is named twice, under any path, counts once."""
    feeds: dict[str, Feed] = {}
    for position, path in enumerate([*caches, *pretrain_on]):
        cache = open_cache(path)
        choices = recipe.patterns or (PatternChoice(name=cache.pattern),)
        patterns = tuple(
            choice.model_copy(update={"name": _pattern_name(cache, choice.name, recipe)})
            for choice in choices
        )
        feeds.setdefault(cache.fingerprint, Feed(cache, patterns, position < len(caches)))
    return list(feeds.values())


def _pattern_name(cache: Cache, text: str, recipe: Recipe) -> str:
    try:
        return cache.find_pattern(text)
    except UserError:
        if not recipe.augment.fresh_patterns or text == MEASURED:
            raise
    from panosynth.patterns import parse_pattern

    return parse_pattern(text).name


def _check_frames(feeds: list[Feed], recipe: Recipe) -> None:
    kinds = {}
    for feed in feeds:
        (width, height), crop = feed.cache.size, recipe.augment.crop
        if crop and (crop[0] > width or crop[1] > height):
            raise UserError(
                f"A crop of {crop[0]}×{crop[1]} does not fit the {width}×{height} frames of "
                f"{feed.cache.path}. Set augment.crop to a smaller [width, height]."
            )
        kinds[f"{width}×{height} {feed.cache.camera(0).kind}"] = feed.cache.path
    if len(kinds) > 1 and not recipe.augment.crop:
        found = " and ".join(f"{path} is {kind}" for kind, path in kinds.items())
        raise UserError(
            f"Frames in one batch must be alike, but {found}. Generate the caches with one "
            "--size and kind of camera, or train on crops: --set 'augment.crop=[WIDTH, HEIGHT]'."
        )


def _paths(feeds: Sequence[Feed]) -> str:
    return ", ".join(str(feed.cache.path) for feed in feeds)
