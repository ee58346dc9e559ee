"""The shards of a planned cache: finding, checking and publishing them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from ..errors import UserError
from .checksums import Damage, FileCheck, check_contents
from .documents import Plan, Receipt
from .drafts import discard, flush, rename_if_free
from .layout import MANIFEST, PLAN, RECEIPT, shard_folder

Check = Callable[[Path, FileCheck], None]


def _is_as_good(rival: Receipt, ours: Receipt) -> bool:
    return len(rival.skipped) <= len(ours.skipped) and rival.agrees_with(ours.scenes)


@dataclass(frozen=True)
class Shards:
    cache: Path
    plan: str
    """The identity of the plan, which every receipt must bear."""

    def folder(self, number: int) -> Path:
        return shard_folder(self.cache, number)

    def receipt(self, number: int, check: Check | None = check_contents) -> Receipt:
        """Raises `Damage` unless the shard is there, is ours, and its files pass `check`."""
        folder = self.folder(number)
        if not folder.exists():
            raise Damage(folder, "is missing")
        receipt = Receipt.read(folder / RECEIPT)
        if (receipt.plan, receipt.number) != (self.plan, number):
            raise Damage(folder, "belongs to another cache, or to another place in this one")
        if check is not None:
            for name, expected in receipt.files.items():
                check(folder / name, expected)
        return receipt

    def receipt_if_intact(
        self, number: int, check: Check | None = check_contents
    ) -> Receipt | None:
        try:
            return self.receipt(number, check)
        except Damage:
            return None

    @contextmanager
    def unless_overtaken(self, number: int) -> Iterator[None]:
        """A run that finishes a shard clears away other drafts of it. That is no failure."""
        try:
            yield
        except FileNotFoundError:
            self.confirm_plan()
            if self.receipt_if_intact(number) is None:
                raise

    def publish(self, draft: Path, receipt: Receipt) -> None:
        """Give a draft its place, unless a shard that is as good has got there first."""
        target = self.folder(receipt.number)
        flush(draft)
        while not rename_if_free(draft, target):
            rival = self.receipt_if_intact(receipt.number)
            if rival is not None and _is_as_good(rival, receipt):
                discard(draft, target)
                return
            self.confirm_plan()
            (self.cache / MANIFEST).unlink(missing_ok=True)
            discard(target, target)

    def confirm_plan(self) -> None:
        plan = Plan.read_if_intact(self.cache / PLAN)
        if plan is None or plan.identity() != self.plan:
            raise UserError(
                f"{self.cache} was removed or replaced while this run was writing to it. "
                "Run again, into a folder of its own."
            )
