"""Giving samples their scenes and splits by an entry's rule."""

import fnmatch
import re
from functools import cache

from .entry import Entry
from .found import folded

TRAIN = "train"
SPELLINGS = {
    TRAIN: (TRAIN, "training"),
    "val": ("val", "valid", "validation"),
    "test": ("test", "testing"),
}
SPLIT_OF_WORD = {word: split for split, words in SPELLINGS.items() for word in words}


def split_named(word: str) -> str | None:
    """The usual split that a folder's name or a list's cell stands for, if any."""
    return SPLIT_OF_WORD.get(word.lower())


def split_name(word: str) -> str:
    return split_named(word) or word


class SceneRule:
    def __init__(self, entry: Entry) -> None:
        # A held-out scene has one spelling, even in a copy whose folders have changed case.
        held_out = {scene: scene for scenes in entry.splits.values() for scene in scenes}
        self._aliases = {folded(alias): scene for alias, scene in (held_out | entry.scenes).items()}
        # A pattern may leave out the dataset's name at the start of a scene.
        self._splits = {
            split_name(split): re.compile(
                f"(?:.*?/)?(?:{'|'.join(map(fnmatch.translate, scenes))})", re.IGNORECASE
            )
            for split, scenes in entry.splits.items()
            if scenes
        }
        self.scene, self.split = cache(self._scene), cache(self._split)

    def _scene(self, scene: str) -> str:
        """The name that every dataset gives this place."""
        dataset, _, place = scene.partition("/")
        return f"{dataset}/{self._aliases.get(folded(place), place)}"

    def _split(self, scene: str) -> str:
        return next((split for split, rule in self._splits.items() if rule.match(scene)), TRAIN)
