"""How many processes and threads `generate` uses, given the cores and the memory at hand."""

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

MAX_THREADS = 4
"""More in one process would only wait for Python's lock."""
SAMPLE_BYTES, PIXEL_BYTES = 64 * 2**20, 80
"""The memory for one sample in the making. Rooms take about this; files take less."""
OWN_CGROUPS, CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def available_cores() -> int:
    """Only those that SLURM or `taskset` leaves to this process."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    granted = os.environ.get("SLURM_CPUS_PER_TASK", "")  # Not every cluster pins its jobs.
    return min(cores or 1, int(granted)) if granted.isdecimal() else cores or 1


def available_memory() -> int:
    """The machine's bytes, or the limit of this job or container."""
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    for line in OWN_CGROUPS.read_text().splitlines() if OWN_CGROUPS.exists() else ():
        group = Path(line.partition(":/")[2])
        for folder in (group, *group.parents):
            for file in (f"{folder}/memory.max", f"memory/{folder}/memory.limit_in_bytes"):
                with suppress(OSError, ValueError):  # Not this version of cgroups, or no limit.
                    limits.append(int((CGROUPS / file).read_text()))
    return min(limits)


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
