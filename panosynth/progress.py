"""Messages and progress on standard error: a bar on a terminal, timed lines in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Protocol

LOG_INTERVAL_SECONDS = 30
SETTLING_SECONDS = 1
"""Workers report in bursts, so a shorter stretch says little about the pace."""


class Advance(Protocol):
    def __call__(self, count: int, note: str = "") -> None:
        """Record `count` more finished samples; `note` is shown beside them."""


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


@contextmanager
def progress(title: str, total: int, done: int = 0, quiet: bool = False) -> Iterator[Advance]:
    """Track `total` samples, of which `done` were finished by an earlier run."""
    started, resumed_at = time.monotonic(), done
    first_report: tuple[float, int] | None = None
    display = _bar if sys.stderr.isatty() and not quiet else _log_lines
    with display(title, total) as show:

        def advance(count: int, note: str = "") -> None:
            nonlocal done, first_report
            done += count
            if quiet or done == resumed_at:
                return
            now, status = time.monotonic(), f"{done}/{total}"
            # The first samples wait for workers and compilers, so the pace is taken after them.
            since, before = first_report = first_report or (now, done)
            if done >= total:
                status += f", {(done - resumed_at) / max(now - started, 1e-9):.1f} samples/s"
            elif done > before and now - since >= SETTLING_SECONDS:
                rate = (done - before) / (now - since)
                left = timedelta(seconds=round((total - done) / rate))
                status += f", {rate:.1f} samples/s, {left} left"
            show(done, f"{status}, {note}" if note else status)

        yield advance


@contextmanager
def _log_lines(title: str, total: int) -> Iterator[Callable[[int, str], None]]:
    last = time.monotonic()

    def show(done: int, status: str) -> None:
        nonlocal last
        if done >= total or time.monotonic() - last >= LOG_INTERVAL_SECONDS:
            last = time.monotonic()
            say(f"[{time.strftime('%H:%M:%S')}] {title}: {status}")

    yield show


@contextmanager
def _bar(title: str, total: int) -> Iterator[Callable[[int, str], None]]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn

    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TextColumn("{task.fields[status]}", markup=False),
    )
    # No refresh thread: workers may be forked while the bar is up.
    with Progress(*columns, console=Console(stderr=True), auto_refresh=False) as bar:
        task = bar.add_task(title, total=total, status="")
        last = 0.0

        def show(done: int, status: str) -> None:
            nonlocal last
            bar.update(task, completed=done, status=status)
            if time.monotonic() - last > 0.1:
                last = time.monotonic()
                bar.refresh()

        yield show
