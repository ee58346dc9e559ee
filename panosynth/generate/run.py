"""Turning a source into a cache, or doing whatever an earlier run left undone."""

import errno
import shutil
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from ..cache.checksums import Damage, check_size
from ..cache.completing import clear_if_empty, manifest_of, mark_complete
from ..cache.documents import Manifest, Plan, Skipped
from ..cache.drafts import discard, draft_of, drafts_in
from ..cache.formats import FORMATS
from ..cache.layout import DEFAULT_FORMAT, MANIFEST, SHARDS
from ..cache.planning import claim
from ..cache.shards import Shards
from ..errors import UserError, unknown_name
from ..patterns import Pattern, parse_pattern
from ..progress import progress
from ..source import MEASURED, Record, Source
from .budget import Budget
from .shard import Outcome, Patterns, ShardMaker, Task, rehearse
from .workers import in_processes

OUT_OF_SPACE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class Part(NamedTuple):
    """Share `number` of `total`. Part 0 is part `total`, so counting from 0 or 1 covers all."""

    number: int
    total: int

    @classmethod
    def parse(cls, text: str) -> "Part":
        number, _, total = (piece.strip() for piece in text.partition("/"))
        if not (number.isdecimal() and total.isdecimal() and int(number) <= int(total) > 0):
            raise UserError(f"--part {text} is not I/N with I from 1 to N. Give one such as 2/8.")
        return cls(int(number), int(total))

    def shards(self, count: int) -> range:
        return range((self.number - 1) % self.total, count, self.total)


WHOLE = Part(1, 1)


@dataclass(frozen=True)
class Summary:
    shards: int
    written: int
    """Shards that this run wrote."""
    missing: int
    """Shards that other parts have yet to write."""
    skipped: list[Skipped]
    manifest: Manifest | None
    """Present once the cache is complete."""


def generate(
    source: Source,
    output: str | Path,
    patterns: Sequence[Pattern | str] = (),
    format: str = DEFAULT_FORMAT,
    seed: int = 0,
    workers: int | None = None,
    shard_size: int | None = None,
    skip_bad: bool = False,
    part: Part = WHOLE,
) -> Summary:
    """Write `source` into the folder `output`, with its default patterns unless given others."""
    cache = Path(output).expanduser()
    named = _named(patterns or source.default_patterns)
    _check_records(source)
    if not (cache / MANIFEST).exists():  # A complete cache seldom has a sample to make.
        rehearse(named, source.size, source.panoramic)
    plan = claim(cache, _settings(source, named, format, seed), source.records, shard_size)
    shards = Shards(cache, plan.identity())
    maker = ShardMaker(shards, plan.settings, source.load, named)
    budget = Budget.choose(workers, source.size)
    try:
        tasks = _tasks(shards, plan, source.records, part, budget)
        written = _make_shards(maker, tasks, budget.workers)
        return _conclude(shards, plan, source.records, part, skip_bad, written)
    except BaseException:
        if part.total == 1:
            with suppress(OSError):
                clear_if_empty(shards)
        raise


def parse_patterns(texts: Sequence[str], **shared: Any) -> list[Pattern | str]:
    """`shared` holds `parse_pattern`'s options. One that no pattern takes is an error."""
    patterns = _named(texts, **shared)
    steps = [step for each in patterns.values() if each for step in each.settings.values()]
    for option, value in shared.items():
        if value is not None and not any(option in step for step in steps):
            raise UserError(
                f"--{option.replace('_', '-')} has no effect on {', '.join(texts)}. "
                "Leave it out, or add a --pattern that takes it, such as scanning."
            )
    return [pattern or name for name, pattern in patterns.items()]


def _named(patterns: Sequence[Pattern | str], **shared: Any) -> Patterns:
    named: Patterns = {}
    for pattern in patterns:
        if isinstance(pattern, str) and pattern.strip().lower() == MEASURED:
            named[MEASURED] = None
        else:
            parsed = parse_pattern(pattern, **shared) if isinstance(pattern, str) else pattern
            named[parsed.name] = parsed
    return named


def _check_records(source: Source) -> None:
    if not source.records:
        raise UserError(f"Found no samples of {source.name}. Check the folder and the lists.")
    sample_id, count = Counter(record.id for record in source.records).most_common(1)[0]
    if count > 1:
        raise UserError(f"{count} samples have the id {sample_id!r}. Rename all but one's files.")


def _settings(source: Source, patterns: Patterns, format: str, seed: int) -> dict[str, Any]:
    if format not in FORMATS:
        raise unknown_name("format", format, FORMATS)
    return {
        "dataset": source.name,
        "size": source.size,
        "panoramic": source.panoramic,
        "max_depth": source.max_depth,
        "format": format,
        "seed": seed,
        "patterns": list(patterns),
        "pattern_settings": {name: p.settings for name, p in patterns.items() if p is not None},
        "source": source.settings,
    }


def _tasks(
    shards: Shards, plan: Plan, records: Sequence[Record], part: Part, budget: Budget
) -> list[Task]:
    by_id = {record.id: record for record in records}
    numbers = part.shards(plan.shard_count)
    tasks = []
    for position, number in enumerate(numbers):
        ids = [sample_id for sample_id, _, _ in plan.records_of(number)]
        present = [by_id[sample_id] for sample_id in ids if sample_id in by_id]
        gone = [sample_id for sample_id in ids if sample_id not in by_id]
        threads = budget.threads(position, len(numbers))
        tasks.append(Task(number, draft_of(shards.folder(number)), present, gone, threads))
    return tasks


def _make_shards(maker: ShardMaker, tasks: list[Task], workers: int) -> int:
    shards = maker.shards
    leftovers = drafts_in(shards.cache / SHARDS)
    total, written = sum(len(task.records) for task in tasks), 0
    publishing: list[Future[None]] = []
    try:
        with (
            # Waiting for the disk happens here, while the workers go on to their next shards.
            ThreadPoolExecutor(workers) as publisher,
            progress("Generating", total) as advance,
            closing(in_processes(maker, tasks, workers)) as messages,
        ):
            for message in messages:
                if isinstance(message, Outcome):
                    written += message.receipt is not None
                    publishing.append(publisher.submit(_publish, shards, message, leftovers))
                elif message:
                    advance(message)
                while publishing and publishing[0].done():
                    publishing.pop(0).result()
        for future in publishing:
            future.result()
    except OSError as error:
        if error.errno not in OUT_OF_SPACE:
            raise
        # What killed runs left behind may be what stands in the way.
        for task in tasks:
            with suppress(OSError):
                _discard_leftovers(shards.folder(task.number), leftovers)
        raise UserError(
            f"Cannot write to {shards.cache}: {error.strerror}. Finished shards are kept: "
            "free some space, then run the same command again."
        ) from None
    finally:
        for task in tasks:
            shutil.rmtree(task.draft, ignore_errors=True)
    return written


def _publish(shards: Shards, outcome: Outcome, leftovers: dict[str, list[Path]]) -> None:
    number = outcome.task.number
    if outcome.receipt is not None:
        with shards.unless_overtaken(number):
            shards.publish(outcome.task.draft, outcome.receipt)
    # Only now are other drafts of this shard useless, whether their runs are dead or alive.
    _discard_leftovers(shards.folder(number), leftovers)


def _discard_leftovers(target: Path, leftovers: dict[str, list[Path]]) -> None:
    for draft in leftovers.get(target.name, []):
        discard(draft, target)


def _conclude(
    shards: Shards, plan: Plan, records: Sequence[Record], part: Part, skip_bad: bool, written: int
) -> Summary:
    scenes = {record.id: record.scene for record in records}
    found = (shards.receipt_if_intact(number, check_size) for number in range(plan.shard_count))
    receipts = [receipt for receipt in found if receipt and receipt.agrees_with(scenes)]
    missing = plan.shard_count - len(receipts)
    share = part.shards(plan.shard_count)
    answerable = [receipt for receipt in receipts if not missing or receipt.number in share]
    bad = [sample for receipt in answerable for sample in receipt.skipped]
    if len(bad) == len(plan.records):
        raise _bad_files(bad, "No sample could be stored. Correct the cause and run again.")
    if bad and not skip_bad:
        raise _bad_files(
            bad,
            "The rest is stored. Repair these and run the same command again, "
            "or add --skip-bad to complete the cache without them.",
        )
    if lost := set(share) - {receipt.number for receipt in receipts}:
        raise Damage(shards.folder(min(lost)), "was removed or changed during this run")
    if missing:
        return Summary(plan.shard_count, written, missing, bad, None)
    manifest = manifest_of(plan, receipts)
    mark_complete(shards, manifest)
    return Summary(plan.shard_count, written, 0, bad, manifest)


def _bad_files(bad: list[Skipped], advice: str) -> UserError:
    lines = [f"  {sample['id']}: {sample['reason']}" for sample in bad]
    count = "1 sample" if len(bad) == 1 else f"{len(bad):,} samples"
    return UserError("\n".join([f"{count} could not be read:", *lines, advice]))
