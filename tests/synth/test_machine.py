"""The cores and memory of a job or container."""

import os

import pytest

from panosynth.machine import available_cores, available_memory


@pytest.mark.parametrize(
    ("line", "file"),
    [
        ("0::/slurm/job/step", "slurm/job/memory.max"),
        ("0::/", "memory.max"),
        ("4:memory:/slurm/job/step", "memory/slurm/job/memory.limit_in_bytes"),
    ],
)
def test_the_memory_limit_of_a_job_or_container_counts(tmp_path, monkeypatch, line, file):
    monkeypatch.setattr("panosynth.machine.CGROUPS", tmp_path)
    monkeypatch.setattr("panosynth.machine.OWN_CGROUPS", tmp_path / "own")
    machine = available_memory()
    (tmp_path / "own").write_text(f"3:cpuset:/\n{line}\n")
    (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
    for limit, expected in (("max", machine), (2**63 - 4096, machine), (10**8, 10**8)):
        (tmp_path / file).write_text(f"{limit}\n")
        assert available_memory() == expected


@pytest.mark.parametrize(("granted", "cores"), [("", 64), ("8", 8), ("128", 64)])
def test_a_job_keeps_to_the_cores_that_slurm_granted(monkeypatch, granted, cores):
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: set(range(64)), raising=False)
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", granted)
    assert available_cores() == cores
