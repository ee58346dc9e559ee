"""A worker's task: from records to one shard's draft."""

import time
from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..cache.allocation import reuse_freed_memory
from ..cache.documents import Receipt, Skipped
from ..cache.origins import Origin, origin_of
from ..cache.shard_writer import Encoded, ShardWriter
from ..cache.shards import Shards
from ..cameras import Camera, Intrinsics
from ..errors import UserError
from ..measures.frame import measure
from ..patterns import Pattern, Sampled
from ..read_ahead import read_ahead
from ..source import MEASURED, Frame, Loader, Record

REPORT_SECONDS = 0.2
"""Each report of progress wakes the parent, which takes a core from a worker."""

Patterns = dict[str, Pattern | None]
"""By name; None stands for the sensor's own map."""


def rehearse(patterns: Patterns, size: tuple[int, int], panoramic: bool) -> None:
    """Refuse patterns that do not fit the size, and prepare tables and kernels for all workers."""
    width, height = size
    lens = None if panoramic else Intrinsics(width, width, width / 2, height / 2)
    depth = np.ones((height, width), np.float32)
    frame = Frame(Camera(width, height, lens), np.zeros((height, width, 3), np.uint8), depth, depth)
    measure(frame, _sample(patterns, frame, 0, ""))


def _sample(patterns: Patterns, frame: Frame, seed: int, sample_id: str) -> dict[str, Sampled]:
    sampled = {}
    for name, pattern in patterns.items():
        if pattern is None and frame.measured is not None:
            sampled[name] = Sampled(frame.measured)
        elif pattern is not None and frame.depth is not None:
            sampled[name] = pattern.apply(frame.depth, frame.camera, seed, sample_id)
    return sampled


@dataclass(frozen=True)
class Task:
    number: int
    draft: Path
    records: list[Record]
    gone: list[str]
    """The ids of bad samples whose files have since been deleted."""
    threads: int


@dataclass(frozen=True)
class Outcome:
    task: Task
    receipt: Receipt | None
    """Of the draft; None if the shard was in place already."""


@dataclass(frozen=True)
class ShardMaker:
    shards: Shards
    settings: dict[str, Any]
    load: Loader
    patterns: Patterns

    def __call__(self, task: Task) -> Generator[int | Outcome, None, None]:
        """Yields counts of finished samples, then the outcome."""
        receipt = None
        if self._is_in_place(task):
            yield len(task.records)
        else:
            with self.shards.unless_overtaken(task.number):
                receipt = yield from self._write_draft(task)
        yield Outcome(task, receipt)

    def _is_in_place(self, task: Task) -> bool:
        """Whether the shard is intact and current, and none of its bad files has been repaired."""
        receipt = self.shards.receipt_if_intact(task.number)
        scenes = {record.id: record.scene for record in task.records}
        if receipt is None or not receipt.agrees_with(scenes):
            return False
        bad = {sample["id"] for sample in receipt.skipped}
        return not any(self._is_readable(record) for record in task.records if record.id in bad)

    def _is_readable(self, record: Record) -> bool:
        try:
            self._read(record)
        except UserError:
            return False
        return True

    def _write_draft(self, task: Task) -> Generator[int, None, Receipt]:
        reuse_freed_memory()
        task.draft.mkdir()
        writer = ShardWriter(task.draft, self.settings, len(task.records))
        helpers = task.threads if task.threads > 1 else 0  # One thread is this one.
        samples = read_ahead(partial(self._encode, writer), task.records, helpers)
        with closing(writer), closing(samples):
            unreported, last_report = 0, time.monotonic()
            for sample in samples:
                writer.add(sample)
                unreported += 1
                if time.monotonic() - last_report > REPORT_SECONDS:
                    yield unreported
                    unreported, last_report = 0, time.monotonic()
            yield unreported
            for sample_id in task.gone:
                writer.add({"id": sample_id, "files": [], "reason": "Its files were deleted."})
            return writer.finish(self.shards.plan, task.number)

    def _encode(self, writer: ShardWriter, record: Record) -> Encoded | Skipped:
        try:
            origin, frame = self._read(record)
        except UserError as error:
            return {"id": record.id, "files": list(map(str, record.files)), "reason": str(error)}
        sampled = _sample(self.patterns, frame, self.settings["seed"], record.id)
        sparse = [result.depth for result in sampled.values()]
        return writer.encode(record, origin, frame, sparse, measure(frame, sampled))

    def _read(self, record: Record) -> tuple[Origin, Frame]:
        try:
            origin = origin_of(record.files)
        except OSError as error:
            raise UserError(f"Cannot read {error.filename}: {error.strerror}.") from None
        frame = self.load(record)
        for name, pattern in self.patterns.items():
            if pattern is None and frame.measured is None:
                raise UserError(f"It has no measured sparse map. Leave out --pattern {MEASURED}.")
            if pattern is not None and frame.depth is None:
                raise UserError(
                    f"It has no dense depth for {name} to sample. Use only --pattern {MEASURED}."
                )
        return origin, frame
