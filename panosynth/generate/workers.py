"""Worker processes that end with their parent, and whose death is an error rather than a hang."""

import multiprocessing
import os
import signal
import sys
import traceback
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, suppress
from multiprocessing.connection import Connection, wait
from typing import Any, TypeVar

import cv2

from ..errors import UserError

Task = TypeVar("Task")
Result = TypeVar("Result")

# Forked workers start with everything imported, but only Linux forks safely.
START_METHOD = "fork" if sys.platform == "linux" else "spawn"
_TASK_DONE = None
_opencv_threads: list[int] = []


def _stop_opencv_threads() -> None:
    _opencv_threads.append(cv2.getNumThreads())
    cv2.setNumThreads(1)


# A fork that inherits OpenCV's pool without its threads can hang on it. That goes for our workers,
# and for a caller's own fork that goes on to start them.
os.register_at_fork(
    before=_stop_opencv_threads, after_in_parent=lambda: cv2.setNumThreads(_opencv_threads.pop())
)


def in_processes(
    work: Callable[[Task], Iterator[Result]], tasks: Sequence[Task], workers: int
) -> Generator[Result, None, None]:
    """All that `work` yields for each task, as it comes. Closing this stops the workers at once."""
    if min(workers, len(tasks)) <= 1:
        for task in tasks:
            yield from work(task)
        return
    context: Any = multiprocessing.get_context(START_METHOD)
    waiting = deque(tasks)
    processes: dict[Connection, Any] = {}
    try:
        for _ in range(min(workers, len(tasks))):
            ours, theirs = context.Pipe()
            process = context.Process(target=_serve, args=(work, theirs, [*processes, ours]))
            process.start()
            processes[ours] = process
            theirs.close()
            ours.send(waiting.popleft())
        busy = list(processes)
        while busy:
            for pipe in [pipe for pipe in wait(busy) if isinstance(pipe, Connection)]:
                message = _receive(pipe, processes[pipe])
                if message is not _TASK_DONE:
                    yield message
                elif waiting:
                    with suppress(ConnectionError):  # The next `_receive` reports the death.
                        pipe.send(waiting.popleft())
                else:
                    busy.remove(pipe)
    finally:
        for pipe, process in processes.items():
            process.kill()
            pipe.close()
        for process in processes.values():
            process.join()


def _receive(pipe: Connection, process: Any) -> Any:
    try:
        message = pipe.recv()
    except (EOFError, OSError):
        process.join()
        code = process.exitcode
        cause = signal.Signals(-code).name if code < 0 else f"status {code}"
        raise UserError(
            f"A worker ended with {cause}, perhaps for lack of memory. Finished shards are kept: "
            "run again, with fewer --workers if it happens again."
        ) from None
    if isinstance(message, Exception):
        raise message
    return message


def _serve(
    work: Callable[[Any], Generator[Any, None, None]], pipe: Connection, parents: list[Connection]
) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # While we held the parent's ends, its death would not break the pipe.
    for end in parents:
        end.close()
    with suppress(EOFError, ConnectionError):
        while True:
            task = pipe.recv()
            try:
                with closing(work(task)) as messages:
                    for message in messages:
                        pipe.send(message)
            except Exception as error:
                error.add_note(f"In a worker:\n{traceback.format_exc()}")
                pipe.send(error)
            pipe.send(_TASK_DONE)
