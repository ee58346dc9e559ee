"""The workers and threads that `generate` chooses."""

import pytest

from panosynth.cache.planning import default_shard_size
from panosynth.generate.budget import Budget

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
