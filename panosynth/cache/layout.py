"""Where a cache's files lie."""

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
    if not ((path / MANIFEST).exists() or (path / PLAN).exists()):
        cause = f"is not a cache: it has no {MANIFEST}" if path.exists() else "does not exist"
        raise UserError(f"{path} {cause}. Give the folder that `panosynth generate -o` wrote.")
