"""Dropping what one thread prints, while other threads print as usual."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from threading import Lock, get_ident
from typing import Any, TextIO

_muted_threads: set[int] = set()
_lock = Lock()


class _Filter:
    def __init__(self, stream: TextIO) -> None:
        self.stream = stream

    def write(self, text: str) -> int:
        return len(text) if get_ident() in _muted_threads else self.stream.write(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.stream, name)


# Kept alive, since a `print` under way in another thread holds no reference to its stream.
_filter_of = lru_cache(maxsize=4)(_Filter)


@contextmanager
def muted() -> Iterator[None]:
    with _lock:
        _muted_threads.add(get_ident())
        if sys.stdout is not None and not isinstance(sys.stdout, _Filter):
            sys.stdout = _filter_of(sys.stdout)
    try:
        yield
    finally:
        with _lock:
            _muted_threads.remove(get_ident())
            if not _muted_threads and isinstance(sys.stdout, _Filter):
                sys.stdout = sys.stdout.stream
