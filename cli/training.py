"""What the commands that train have in common."""

from collections.abc import Iterator
from contextlib import contextmanager

from panosynth.progress import say


@contextmanager
def resumable() -> Iterator[None]:
    """Listen for signals, even during the slow imports, and exit as job scripts expect."""
    from panotrain.training.interruption import EXIT_STATUS, Interrupted, listening

    with listening():
        try:
            yield
        except Interrupted as stopped:
            if is_first_rank():
                say(f"{stopped} Repeat the command to resume.")
            raise SystemExit(EXIT_STATUS) from None


def is_first_rank() -> bool:
    from panotrain.distributed import launch

    return launch().rank == 0
