"""Checking every byte of a cache."""

from pathlib import Path

from ..errors import UserError
from ..progress import progress
from .checksums import Damage
from .documents import Manifest, Plan
from .layout import MANIFEST, PLAN, REPAIR, require_cache
from .shards import Shards


def verify(cache: Path) -> Manifest:
    """The manifest of a complete and undamaged cache. Otherwise an error lists every fault."""
    require_cache(cache)
    findings = []
    plan = manifest = None
    try:
        manifest = Manifest.read(cache / MANIFEST)
    except Damage as damage:
        unfinished = f"{cache} is unfinished: it has no {MANIFEST}"
        findings.append(damage.finding if (cache / MANIFEST).exists() else unfinished)
    try:
        plan = Plan.read(cache / PLAN)
    except Damage as damage:
        findings.append(damage.finding)

    if manifest is not None:
        if plan is not None and plan.identity() != manifest.plan:
            findings.append(f"{cache / MANIFEST} and {cache / PLAN} belong to different caches")
        counts = [shard["samples"] for shard in manifest.shards]
        findings += _check_shards(Shards(cache, manifest.plan), counts, manifest)
    elif plan is not None:
        counts = [len(plan.records_of(number)) for number in range(plan.shard_count)]
        findings += _check_shards(Shards(cache, plan.identity()), counts, None)

    if findings or manifest is None:
        advice = f"{REPAIR}: it rewrites only what is listed here."
        lines = [f"{cache} does not pass:", *(f"  {finding}" for finding in findings), advice]
        raise UserError("\n".join(lines))
    return manifest


def _check_shards(shards: Shards, counts: list[int], manifest: Manifest | None) -> list[str]:
    def check(number: int) -> list[str]:
        try:
            receipt = shards.receipt(number)
        except Damage as damage:
            return [damage.finding]
        if manifest is None:
            return [f"{bad['id']} is not stored: {bad['reason']}" for bad in receipt.skipped]
        if receipt.files != manifest.shards[number]["files"]:
            return [f"{shards.folder(number)} is not the shard that {MANIFEST} describes"]
        return []

    if len(counts) == 1:  # Threads and progress go by the shard, and are slow to import.
        return check(0)
    from concurrent.futures import ThreadPoolExecutor

    findings = []
    with ThreadPoolExecutor() as pool, progress("Verifying", sum(counts)) as advance:
        for count, found in zip(counts, pool.map(check, range(len(counts))), strict=True):
            findings += found
            advance(count)
    return findings
