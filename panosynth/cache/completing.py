"""The end of a run: marking a cache complete, or clearing away one that holds nothing."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

from ..files import TEMPORARY_PREFIX, write_whole
from .checksums import json_checksum
from .documents import Manifest, Plan, Receipt, Samples
from .drafts import discard, drafts_in
from .layout import MANIFEST, PLAN, SHARDS
from .shards import Shards


def manifest_of(plan: Plan, receipts: Sequence[Receipt]) -> Manifest:
    samples: dict[str, list[Any]] = {column: [] for column in receipts[0].samples}
    for receipt in receipts:
        for column, values in receipt.samples.items():
            samples[column] += cast(list[Any], values)
    meaning = [plan.settings[key] for key in ("size", "panoramic", "max_depth", "patterns")]
    contents = [checksum for receipt in receipts for checksum in receipt.contents]
    return Manifest(
        fingerprint=json_checksum([meaning, contents]),
        plan=receipts[0].plan,
        settings=plan.settings,
        libraries=plan.libraries,
        skipped=[bad for receipt in receipts for bad in receipt.skipped],
        shards=[{"samples": len(receipt.contents), "files": receipt.files} for receipt in receipts],
        samples=cast(Samples, samples),
    )


def mark_complete(shards: Shards, manifest: Manifest) -> None:
    """Runs that end together all write the same manifest, so it does not matter which is last."""
    cache = shards.cache
    shards.confirm_plan()
    while Manifest.read_if_intact(cache / MANIFEST) != manifest:
        with suppress(FileNotFoundError):  # Another run has cleared our temporary file away.
            write_whole(cache / MANIFEST, manifest.text())
    for leftover in cache.glob(f"{TEMPORARY_PREFIX}*.json"):
        leftover.unlink(missing_ok=True)
    for draft in drafts_in(cache).get(SHARDS, []):
        discard(draft, cache / SHARDS)


def clear_if_empty(shards: Shards) -> None:
    """A run that stored nothing must not bind the corrected command to its settings."""
    cache = shards.cache
    if (cache / MANIFEST).exists():
        return
    for path in (cache / SHARDS).iterdir():
        if path.name == Path(PLAN).name:
            continue
        receipt = shards.receipt_if_intact(int(path.name), None) if path.name.isdecimal() else None
        if receipt is None or receipt.contents:
            return
    discard(cache / SHARDS, cache / SHARDS)
