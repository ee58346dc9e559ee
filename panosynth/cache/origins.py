"""Telling whether a sample's source files have changed, wherever they have been copied to."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from .checksums import file_check, json_checksum


class Origin(NamedTuple):
    source: str
    """A checksum of the files' contents."""
    stamp: str
    """A checksum of their sizes and times: while it holds, the contents need not be read."""


def _stamp(path: Path) -> tuple[int, int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


@lru_cache(maxsize=64)
def _checksum(path: Path, stamp: tuple[int, int, int]) -> str:
    """Remembered, because many samples can share one calibration file or archive."""
    return file_check(path)["xxh3"]


def origin_of(files: Sequence[Path]) -> Origin:
    stamps = [_stamp(path) for path in files]
    return Origin(json_checksum(list(map(_checksum, files, stamps))), json_checksum(stamps))


def is_unchanged(files: Sequence[Path], origin: Origin) -> bool:
    if json_checksum([_stamp(path) for path in files]) == origin.stamp:
        return True
    return origin_of(files).source == origin.source
