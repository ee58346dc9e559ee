"""How many processes and threads `generate` uses, given the cores and the memory at hand."""

from typing import NamedTuple

from ..machine import available_cores, available_memory

MAX_THREADS = 4
"""More in one process would only wait for Python's lock."""
SAMPLE_BYTES, PIXEL_BYTES = 64 * 2**20, 80
"""The memory for one sample in the making. Rooms take about this; files take less."""


class Budget(NamedTuple):
    workers: int
    max_threads: int

    @classmethod
    def choose(cls, workers: int | None, size: tuple[int, int]) -> "Budget":
        """Unless told, a worker for each core, as far as memory goes."""
        sample = SAMPLE_BYTES + PIXEL_BYTES * size[0] * size[1]
        fitting = max(1, available_memory() // sample - 1)  # The parent holds the lookup tables.
        workers = workers or min(available_cores(), fitting)
        return cls(workers, max(1, min(fitting // workers, MAX_THREADS)))

    def threads(self, position: int, shards: int) -> int:
        """The last shards take up the cores of workers that have run out of shards."""
        sharing = shards if position < self.workers else shards - position
        return min(-(-self.workers // sharing), self.max_threads)
