"""Opening a cache and reading its samples."""

import os
import re
import weakref
from collections.abc import Iterator
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from ..cameras import Camera, Intrinsics
from ..errors import UserError, unknown_name
from ..sample import Sample
from .arrays import DEPTH, FIRST_SPARSE, RGB, image_arrays
from .checksums import Damage
from .documents import Manifest, Skipped
from .formats import FORMATS
from .layout import MANIFEST, REPAIR, require_cache, shard_folder
from .shard_reader import ShardReader, close_files

ALL_SPLITS = "all"
"""Every split, unless one has this name."""


def open_cache(
    path: str | os.PathLike[str], split: str | None = None, pattern: str | None = None
) -> "Cache":
    """The samples of one split (None: all), with one pattern's sparse maps (None: the first)."""
    folder = Path(path).expanduser().absolute()
    if not (folder / MANIFEST).exists():
        require_cache(folder)
        raise UserError(f"{folder} is unfinished. {REPAIR}: it writes only what is missing.")
    manifest = Manifest.read(folder / MANIFEST)
    try:
        return Cache(folder, manifest, split, pattern)
    except (LookupError, TypeError):
        raise Damage(folder / MANIFEST, "was not written by panosynth") from None


class Cache:
    """A sequence of samples that threads and processes can share. Every read is checked."""

    def __init__(
        self, path: Path, manifest: Manifest, split: str | None, pattern: str | None
    ) -> None:
        settings, samples = manifest.settings, manifest.samples
        self.path = path
        self.settings: dict[str, Any] = settings
        self.libraries: dict[str, str] = manifest.libraries
        self.skipped: list[Skipped] = manifest.skipped
        self.fingerprint: str = manifest.fingerprint
        """Of the whole cache's contents, whatever its format and shard size."""
        self.dataset: str = settings["dataset"]
        self.format: str = settings["format"]
        self.seed: int = settings["seed"]
        self.size: tuple[int, int] = tuple(settings["size"])
        """Width and height."""
        self.panoramic: bool = settings["panoramic"]
        self.max_depth: float | None = settings["max_depth"]
        self.patterns: list[str] = settings["patterns"]
        self.pattern = self.patterns[0] if pattern is None else self.find_pattern(pattern)
        self.shard_count = len(manifest.shards)
        self.bytes = manifest.bytes

        splits = samples["split"]
        everything = split is None or (split == ALL_SPLITS and split not in splits)
        wanted = [True] * len(splits) if everything else [name == split for name in splits]
        if not any(wanted):
            raise UserError(f"{path}: {unknown_name('split', str(split), dict.fromkeys(splits))}")
        self.ids = list(compress(samples["id"], wanted))
        self.scenes = list(compress(samples["scene"], wanted))
        self.splits = list(compress(splits, wanted))
        self._chosen = np.flatnonzero(wanted)
        self.has_depth = np.array(samples["has_depth"], bool)[self._chosen]
        self._open_shards(manifest)

    def _open_shards(self, manifest: Manifest) -> None:
        arrays, storage = image_arrays(self.size, self.patterns), FORMATS[self.format]
        self._shards = [
            ShardReader(shard_folder(self.path, number), shard["files"], storage, arrays)
            for number, shard in enumerate(manifest.shards)
            if shard["samples"]
        ]
        for shard in self._shards:
            shard.check_sizes()
        counts = np.array([shard["samples"] for shard in manifest.shards if shard["samples"]])
        ends = counts.cumsum()
        self._shard_of = np.searchsorted(ends, self._chosen, side="right")
        self._row_of = self._chosen - (ends - counts)[self._shard_of]
        # Open files would pin a deleted cache's disk space, and hide one that took its place.
        close_files()
        weakref.finalize(self, close_files)

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, i: int) -> Sample:
        return Sample(
            id=self.ids[i],
            scene=self.scenes[i],
            split=self.splits[i],
            camera=self.camera(i),
            rgb=self.read_rgb(i),
            depth=self.read_depth(i) if self.has_depth[i] else None,
            sparse=self.read_sparse(i),
        )

    def __iter__(self) -> Iterator[Sample]:
        return (self[i] for i in range(len(self)))

    def __repr__(self) -> str:
        return f"<Cache {self.path}: {len(self)} samples of {self.dataset}, {self.pattern}>"

    def index(self, sample_id: str) -> int:
        if sample_id not in self._positions:
            raise UserError(
                f"{self.path} has no sample {sample_id!r}. Give an id such as {self.ids[0]!r}."
            )
        return self._positions[sample_id]

    def find_pattern(self, text: str) -> str:
        """The stored name for `text`, which may leave out settings that tell no patterns apart."""
        if text in self.patterns:
            return text
        wanted = "".join(text.lower().split())
        matches = [name for name in self.patterns if name == wanted] or [
            name for name in self.patterns if re.sub(r":[^+]*", "", name) == wanted
        ]
        if len(matches) != 1:
            raise UserError(f"{self.path}: {unknown_name('pattern', text, self.patterns)}")
        return matches[0]

    def camera(self, i: int) -> Camera:
        if self.panoramic:
            return Camera(*self.size)
        shard, row = self._locate(i)
        return Camera(*self.size, Intrinsics(*shard.intrinsics(row)))

    def read_rgb(self, i: int, out: np.ndarray | None = None) -> np.ndarray:
        """H×W×3 uint8. Here and below, `out` is a contiguous array to read into."""
        shard, row = self._locate(i)
        return shard.read(row, RGB, out)

    def read_depth(self, i: int, out: np.ndarray | None = None) -> np.ndarray:
        """H×W float32 metres; all 0 for a sample without dense depth."""
        if self.has_depth[i]:
            shard, row = self._locate(i)
            return shard.read(row, DEPTH, out)
        if out is None:
            return np.zeros(self.size[::-1], np.float32)
        out.fill(0)
        return out

    def read_sparse(
        self, i: int, pattern: str | None = None, out: np.ndarray | None = None
    ) -> np.ndarray:
        """H×W float32 metres, for `pattern` or else the one that the cache was opened with."""
        shard, row = self._locate(i)
        position = self.patterns.index(self.find_pattern(pattern or self.pattern))
        return shard.read(row, FIRST_SPARSE + position, out)

    def statistics(self) -> dict[str, np.ndarray]:
        """What `generate` measured, with one row a sample. No image is read."""
        shards = [shard.statistics() for shard in self._shards]
        return {
            name: np.concatenate([shard[name] for shard in shards])[self._chosen]
            for name in shards[0]
        }

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {sample_id: i for i, sample_id in enumerate(self.ids)}

    def _locate(self, i: int) -> tuple[ShardReader, int]:
        return self._shards[self._shard_of[i]], self._row_of[i]
