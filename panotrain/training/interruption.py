"""Signals that ask a run to save and stop. A handler only takes note; the loop does the rest."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

EXIT_STATUS = 75
"""EX_TEMPFAIL: the run was saved, and the same command will continue it."""
SIGNALS = (signal.SIGTERM, signal.SIGUSR1, signal.SIGUSR2, signal.SIGINT)


class Interrupted(Exception):
    """The run stopped on a signal, and can be resumed."""


class Listener:
    def __init__(self) -> None:
        self.heard = False

    def __call__(self, number: int, frame: object) -> None:
        if number == signal.SIGINT and self.heard:
            raise KeyboardInterrupt
        self.heard = True
        if number == signal.SIGINT:
            # A step can take minutes. print() must not be entered twice, and Ctrl-C may have
            # ended the reader of a pipe.
            with suppress(OSError):
                os.write(2, b"\nSaving after this step. Press Ctrl-C again to stop without that.\n")


@contextmanager
def listening() -> Iterator[Listener]:
    """Nested uses share a listener, so a command can start listening before its slow imports."""
    current = signal.getsignal(SIGNALS[0])
    if isinstance(current, Listener):
        yield current
        return
    listener = Listener()
    numbers = SIGNALS if threading.current_thread() is threading.main_thread() else ()
    previous = {number: signal.signal(number, listener) for number in numbers}
    try:
        yield listener
    finally:
        for number, handler in previous.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)
