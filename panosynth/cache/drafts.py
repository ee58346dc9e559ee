"""Folders that appear whole or not at all.

Renaming a folder fails if one with contents has the name already. That is the only agreement
between runs that share a cache: the first to finish a shard keeps it, and nobody takes a lock.
"""

import errno
import os
import shutil
from contextlib import suppress
from pathlib import Path

from ..files import TEMPORARY_PREFIX, unique_token


def draft_of(target: Path) -> Path:
    """A new name beside `target`, under which to prepare it."""
    return target.with_name(f"{TEMPORARY_PREFIX}{target.name}-{unique_token()}")


def drafts_in(folder: Path) -> dict[str, list[Path]]:
    """The drafts of living and dead runs, by the name that they are for."""
    drafts: dict[str, list[Path]] = {}
    for path in folder.glob(f"{TEMPORARY_PREFIX}*"):
        target = path.name.removeprefix(TEMPORARY_PREFIX).partition("-")[0]
        drafts.setdefault(target, []).append(path)
    return drafts


def flush(draft: Path) -> None:
    """Get a draft onto the disk, so that it survives a power cut once it has its name."""
    for path in draft.rglob("*"):
        if path.is_file():
            with path.open("rb+") as file:
                os.fsync(file.fileno())
                if hasattr(os, "posix_fadvise"):
                    # The next shard reuses this memory, rather than evicting others' files.
                    os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def rename_if_free(draft: Path, target: Path) -> bool:
    try:
        draft.rename(target)
    except OSError as error:
        if error.errno not in (errno.ENOTEMPTY, errno.EEXIST):
            raise
        return False
    return True


def discard(folder: Path, target: Path) -> None:
    """Remove `target` or a draft of it, renaming it first so that nobody finds half of it."""
    doomed = draft_of(target)
    with suppress(FileNotFoundError):
        folder.rename(doomed)
        shutil.rmtree(doomed, ignore_errors=True)
