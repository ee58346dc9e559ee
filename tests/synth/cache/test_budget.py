"""The workers and threads that `generate` chooses."""

import os

import pytest

from panosynth.cache.planning import default_shard_size
from panosynth.generate.budget import Budget, available_cores, available_memory

USUAL, HUGE = (512, 256), (8192, 4096)


@pytest.fixture
def node(monkeypatch):
    """64 cores and 32 GiB."""
    monkeypatch.setattr("panosynth.generate.budget.available_cores", lambda: 64)
    monkeypatch.setattr("panosynth.generate.budget.available_memory", lambda: 32 * 2**30)


@pytest.mark.parametrize("count", [256, 500, 700, 1000, 9406, 100_000])
def test_a_large_node_starts_with_all_cores_busy_and_not_swamped(node, count):
    budget, shards = Budget.choose(None, USUAL), -(-count // default_shard_size(count, USUAL))
    threads = sum(budget.threads(position, shards) for position in range(min(shards, 64)))
    assert 64 <= threads < 128


def test_the_last_shards_take_up_idle_cores(node):
    budget = Budget.choose(2, USUAL)
    assert [budget.threads(position, 5) for position in range(5)] == [1, 1, 1, 1, 2]


def test_huge_frames_get_only_the_workers_that_fit_unless_told(node):
    assert Budget.choose(None, HUGE) == (11, 1)
    assert Budget.choose(20, HUGE) == (20, 1)


@pytest.mark.parametrize(
    ("line", "file"),
    [
        ("0::/slurm/job/step", "slurm/job/memory.max"),
        ("0::/", "memory.max"),
        ("4:memory:/slurm/job/step", "memory/slurm/job/memory.limit_in_bytes"),
    ],
)
def test_the_memory_limit_of_a_job_or_container_counts(tmp_path, monkeypatch, line, file):
    monkeypatch.setattr("panosynth.generate.budget.CGROUPS", tmp_path)
    monkeypatch.setattr("panosynth.generate.budget.OWN_CGROUPS", tmp_path / "own")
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
