"""Telling one user's `kitchen` from another's, wherever their folders lie."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from hashlib import blake2b
from io import SEEK_END, FileIO

from .entry import RGB
from .found import FoundSample
from .records import FileRecord
from .splits import SceneRule

PROBE_BYTES = 4096


def with_marked_scenes(
    records: Sequence[FileRecord], samples: Iterable[FoundSample], rule: SceneRule
) -> list[FileRecord]:
    """Each scene becomes `folder/MARK/NAME`, marked by the contents of its first colour file.

    That is the first of all `samples`, so that lists and exclusions do not change it.
    """
    firsts: dict[str, str] = {}
    for sample in samples:
        firsts.setdefault(rule.scene(sample.scene or ""), sample.files[RGB])

    @cache
    def marked(scene: str) -> str:
        return f"folder/{_mark(firsts[scene])}/{scene.rpartition('/')[2]}"

    return [replace(record, scene=marked(record.scene)) for record in records]


def _mark(path: str) -> str:
    """From the middle of the file: headers and black poles are the same in many."""
    checksum = blake2b(digest_size=4)
    with suppress(OSError), FileIO(path) as file:  # The run names a bad file.
        file.seek(file.seek(0, SEEK_END) // 2)
        checksum.update(file.read(PROBE_BYTES))
    return checksum.hexdigest()
