"""Where a cache's files lie."""

import os
from pathlib import Path

from ..errors import UserError

DEFAULT_FORMAT = "hdf5"

MANIFEST = "manifest.json"
SHARDS = "shards"
PLAN = f"{SHARDS}/plan.json"
RECEIPT = "shard.json"
INDEX = "index.npy"
STATISTICS = "statistics.npz"

REPAIR = "Run the `panosynth generate` command that made the cache again"


def shard_name(number: int) -> str:
    return f"{number:05d}"


def shard_folder(cache: Path, number: int) -> Path:
    return cache / SHARDS / shard_name(number)


def require_cache(path: Path) -> None:
    """Refuse a path that holds neither a finished nor an unfinished cache."""
    if (path / MANIFEST).exists() or (path / PLAN).exists():
        return
    cause, advice = "does not exist", "Give the folder that `panosynth generate -o` wrote"
    if path.exists():
        cause = f"is not a cache: it has no {MANIFEST}"
        nearby = [*path.parents[:3], *sorted(path.glob("*/"))]
        if caches := [each for each in nearby if os.access(each / PLAN, os.R_OK)]:
            advice += f", such as {caches[0]}"
    raise UserError(f"{path} {cause}. {advice}.")
