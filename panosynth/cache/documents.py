"""A cache's three JSON documents: its plan, each shard's receipt, and its manifest."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any, Self, TypedDict

from .checksums import Damage, FileCheck, json_checksum, read_sealed, sealed


class Skipped(TypedDict):
    id: str
    files: list[str]
    reason: str


class Samples(TypedDict):
    """One entry in each list for each stored sample."""

    id: list[str]
    scene: list[str]
    split: list[str]
    has_depth: list[bool]
    source: list[str]
    """A checksum of the files that the sample was read from."""


class ShardEntry(TypedDict):
    samples: int
    files: dict[str, FileCheck]


@dataclass(frozen=True)
class Document:
    @classmethod
    def read(cls, path: Path) -> Self:
        values = read_sealed(path)
        try:
            document = cls(**values)
            names = [PurePosixPath(name) for name in document.named_files()]
        except (TypeError, KeyError):
            raise Damage(path, "was not written by panosynth") from None
        if any(name.is_absolute() or ".." in name.parts for name in names):
            raise Damage(path, "names a file outside the cache")
        return document

    @classmethod
    def read_if_intact(cls, path: Path) -> Self | None:
        try:
            return cls.read(path)
        except Damage:
            return None

    def named_files(self) -> set[str]:
        return set()

    def text(self) -> str:
        return sealed(vars(self))


@dataclass(frozen=True)
class Plan(Document):
    """What a folder is to hold. It is written first, and binds every later run."""

    settings: dict[str, Any]
    libraries: dict[str, str]
    records: list[list[str]]
    """Each sample's id, scene and split, in order."""

    def identity(self) -> str:
        return json_checksum([self.settings, self.records])

    @property
    def shard_count(self) -> int:
        return -(-len(self.records) // self.settings["shard_size"])

    def records_of(self, shard: int) -> list[list[str]]:
        size = self.settings["shard_size"]
        return self.records[shard * size : (shard + 1) * size]


@dataclass(frozen=True)
class Receipt(Document):
    """What one shard holds. It appears with the shard, so no list of finished work is shared."""

    plan: str
    number: int
    files: dict[str, FileCheck]
    skipped: list[Skipped]
    samples: Samples
    contents: list[str]
    """A checksum of each sample's decoded contents."""
    stamps: list[str]
    """A checksum of each sample's source files' sizes and times."""

    def named_files(self) -> set[str]:
        return set(self.files)

    @property
    def scenes(self) -> dict[str, str]:
        return dict(zip(self.samples["id"], self.samples["scene"], strict=True))

    def agrees_with(self, scenes: Mapping[str, str]) -> bool:
        """Repairing one file of a `folder` can rename a scene that other shards hold too."""
        return all(scenes.get(each, scene) == scene for each, scene in self.scenes.items())


@dataclass(frozen=True)
class Manifest(Document):
    """Everything that a reader needs. It is written last, and marks the cache complete."""

    fingerprint: str
    plan: str
    settings: dict[str, Any]
    libraries: dict[str, str]
    skipped: list[Skipped]
    shards: list[ShardEntry]
    samples: Samples

    def named_files(self) -> set[str]:
        return {name for shard in self.shards for name in shard["files"]}

    @property
    def bytes(self) -> int:
        return sum(file["bytes"] for shard in self.shards for file in shard["files"].values())

    def describe(self) -> str:
        counts = Counter(self.samples["split"])
        samples = ", ".join(f"{count:,} {split}" for split, count in counts.items())
        skipped = f", {len(self.skipped):,} skipped" if self.skipped else ""
        return f"{samples}{skipped}; {self.bytes / 1e6:,.1f} MB; fingerprint {self.fingerprint}"
