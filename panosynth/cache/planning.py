"""Claiming a folder for a cache, or joining the cache that is there if it is the same one."""

import json
import re
import shutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from importlib import metadata
from pathlib import Path
from typing import Any

from ..errors import UserError, differences
from ..files import write_whole
from ..source import Record
from .arrays import image_arrays
from .documents import Manifest, Plan, Receipt
from .drafts import draft_of, flush, rename_if_free
from .layout import MANIFEST, PLAN, RECEIPT, SHARDS
from .origins import Origin, is_unchanged
from .shards import Shards

LIBRARIES = (
    "panosynth",
    "numpy",
    "numba",
    "py360convert",
    "opencv-python-headless",
    "OpenEXR",
    "h5py",
    "isal",
)
SHARD_BYTES = 256 * 2**20
SHOWN_DIFFERENCES = 10


def default_shard_size(count: int, size: Sequence[int]) -> int:
    """Enough shards for many workers and parts, without depending on how many there are."""
    fitting = SHARD_BYTES // sum(array.chunk_bytes for array in image_arrays(size, []))
    return max(1, min(max(16, -(-count // 64)), fitting, 1024))


def claim(
    cache: Path, settings: Mapping[str, Any], records: Sequence[Record], shard_size: int | None
) -> Plan:
    """The plan that `cache` follows. Raises `UserError`, changing nothing, if it is another."""
    if cache.exists() and not cache.is_dir():
        raise UserError(f"{cache} is a file, and a cache is a folder. Give another name to -o.")
    saved = Plan.read_if_intact(cache / PLAN)
    manifest = Manifest.read_if_intact(cache / MANIFEST)
    if shard_size is None and (earlier := saved or manifest):
        shard_size = earlier.settings["shard_size"]
    shard_size = shard_size or default_shard_size(len(records), settings["size"])
    asked = Plan(
        json.loads(json.dumps({**settings, "shard_size": shard_size})),
        {},
        [[record.id, record.scene, record.split] for record in records],
    )
    plan = saved or _start(cache, replace(asked, libraries=_library_versions()), manifest)
    _require_same_settings(cache, plan.settings, asked.settings)
    _refuse(cache, "from other sources", _source_changes(cache, plan, records, manifest))
    return plan


def _library_versions() -> dict[str, str]:
    versions = {}
    for name in LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            versions[name] = metadata.version(name)
    return versions


def _start(cache: Path, plan: Plan, manifest: Manifest | None) -> Plan:
    """Write the plan of a new cache, or of one that has lost it. Another run's may win."""
    cache.mkdir(parents=True, exist_ok=True)
    present = sorted(
        path.name for path in cache.iterdir() if path.name[0] != "." and path.name != "lost+found"
    )
    if rival := Plan.read_if_intact(cache / PLAN):
        return rival
    if present:
        _require_same_cache(cache, plan, manifest, present[0])
        write_whole(cache / PLAN, plan.text())
        return plan
    draft = draft_of(cache / SHARDS)
    try:
        draft.mkdir()
        (draft / Path(PLAN).name).write_text(plan.text())
        flush(draft)
        rename_if_free(draft, cache / SHARDS)
    except FileNotFoundError:
        pass  # A run that has finished the whole cache has cleared our draft away.
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    return Plan.read(cache / PLAN)


def _require_same_cache(cache: Path, plan: Plan, manifest: Manifest | None, example: str) -> None:
    receipts = map(Receipt.read_if_intact, cache.glob(f"{SHARDS}/*/{RECEIPT}"))
    witness = manifest or next(filter(None, receipts), None)
    if witness is None:
        raise UserError(
            f"{cache} is not a cache and is not empty: it holds {example}. "
            "Give a new or empty folder to -o."
        )
    if manifest is not None:
        _require_same_settings(cache, manifest.settings, plan.settings)
    if witness.plan != plan.identity():
        _refuse(cache, "with other settings or sources", [f"  {PLAN}, which says how, is lost"])


def _require_same_settings(cache: Path, saved: dict[str, Any], asked: dict[str, Any]) -> None:
    if saved["patterns"] != asked["patterns"]:  # Their names say it more briefly.
        asked = asked | {"pattern_settings": saved["pattern_settings"]}
    _refuse(cache, "with other settings", differences(saved, asked))


def _source_changes(
    cache: Path, plan: Plan, records: Sequence[Record], manifest: Manifest | None
) -> list[str]:
    shards = Shards(cache, plan.identity())
    origins: dict[str, Origin] = {}
    reported: set[str] = set()
    if manifest is not None and manifest.plan == shards.plan:
        sources = zip(manifest.samples["id"], manifest.samples["source"], strict=True)
        origins = {sample_id: Origin(source, "") for sample_id, source in sources}
        reported = {bad["id"] for bad in manifest.skipped}
    for number in range(plan.shard_count):
        if receipt := shards.receipt_if_intact(number, check=None):
            found = map(Origin, receipt.samples["source"], receipt.stamps)
            origins.update(zip(receipt.samples["id"], found, strict=True))
            reported.update(bad["id"] for bad in receipt.skipped)

    planned = {sample_id: (scene, split) for sample_id, scene, split in plan.records}
    lines = []
    for record in records:
        was, now = planned.pop(record.id, None), (record.scene, record.split)
        if was is None:
            lines.append(f"  {record.id}: is new")
        elif was != now and _unmarked(*was) != _unmarked(*now):
            lines.append(f"  {record.id}: scene and split were {was}, now {now}")
        elif record.id in origins and not is_unchanged(record.files, origins[record.id]):
            lines.append(f"  {record.id}: {' or '.join(map(str, record.files))} has changed")
    # Deleting a file that was reported bad is no change: its sample stays skipped.
    return lines + [f"  {sample_id}: is gone" for sample_id in planned if sample_id not in reported]


def _unmarked(scene: str, split: str) -> tuple[str, str]:
    """A `folder` scene is marked by a file's checksum, which changes if that file is repaired."""
    return re.sub(r"^folder/[^/]*/", "folder/", scene), split


def _refuse(cache: Path, how: str, lines: list[str]) -> None:
    if not lines:
        return
    if len(lines) > SHOWN_DIFFERENCES:
        lines = [*lines[:SHOWN_DIFFERENCES], f"  and {len(lines) - SHOWN_DIFFERENCES:,} more"]
    advice = "It is untouched. Give another folder to -o, or delete this one to start again."
    raise UserError("\n".join([f"{cache} holds a cache made {how}:", *lines, advice]))
