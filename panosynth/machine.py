"""The cores and the memory that this process may use, within its job or container."""

import os
from contextlib import suppress
from pathlib import Path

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
