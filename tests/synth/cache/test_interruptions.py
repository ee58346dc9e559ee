"""Kills, full disks and rival runs all end in the contents of a clean run."""

import itertools
import os
import resource
import shutil
import signal
import sys
import time
from functools import partial

import cv2
import numpy as np
import pytest

from panosynth import UserError, open_cache
from panosynth.cache.drafts import draft_of
from panosynth.cache.verify import verify
from panosynth.generate import Part
from tests.synth.cache.scans import (
    SHARDS,
    contents,
    each_format,
    files_of,
    flip_bit,
    in_forks,
    leftovers,
    load_scan,
    make,
)

FILE_OPERATIONS = {"open", "os.rename", "os.mkdir", "os.remove", "os.rmdir"}


def make_until_killed(root, cache, operations, **options):
    """SIGKILL a run and its workers when it has done so many file operations."""

    def run():
        os.setsid()
        parent = os.getpid()
        count = itertools.count()

        def watch(event, arguments):
            if event in FILE_OPERATIONS and os.getpid() == parent and next(count) == operations:
                os.killpg(0, signal.SIGKILL)

        sys.addaudithook(watch)
        make(root, cache, **options)

    (status,) = in_forks(run)
    assert status in (0, -signal.SIGKILL)
    return status != 0


@each_format
@pytest.mark.parametrize("workers", [1, 2])
def test_a_kill_at_any_moment_loses_no_finished_shard(root, tmp_path, clean, format, workers):
    rng = np.random.default_rng(workers)
    kept_counts, operations = set(), 0
    while True:
        operations += int(rng.integers(1, 15 if format == "hdf5" else 50))
        cache = tmp_path / str(operations)
        if not make_until_killed(root, cache, operations, format=format, workers=workers):
            break
        if not (cache / "manifest.json").exists():
            with pytest.raises(UserError):
                open_cache(cache)
        kept = len(list(cache.glob("shards/0*")))
        kept_counts.add(kept)
        assert make(root, cache, format=format).written == SHARDS - kept
        assert contents(cache) == clean
        assert not leftovers(cache)
    assert len(kept_counts) > 1


def test_a_repair_can_be_killed_too(root, cache, clean):
    make(root, cache)
    for operations in itertools.count(20, 3):
        flip_bit(cache / "shards/00001/data.h5", 9000)
        killed = make_until_killed(root, cache, operations)
        make(root, cache)
        assert contents(cache) == clean
        assert not leftovers(cache)
        if not killed:
            break
    assert operations > 40


@each_format
@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize("limit", [100, 3_000, 20_000])
def test_a_write_that_fails_is_a_message_and_leaves_no_litter(
    root, cache, clean, format, workers, limit
):
    def run():
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))
        with pytest.raises(UserError, match="free some space"):
            make(root, cache, format=format, workers=workers)

    make(root, cache, format=format, part=Part(1, 4))
    draft_of(cache / "shards/00003").mkdir()  # A killed run's, taking up space.
    assert in_forks(run) == [0]
    assert not leftovers(cache)
    assert make(root, cache, format=format).written == SHARDS - 1
    assert contents(cache) == clean


def test_a_fork_of_a_process_with_opencv_threads_can_generate(root, cache, clean):
    threads = cv2.getNumThreads()
    cv2.setNumThreads(3)
    cv2.resize(np.zeros((64, 64), np.float32), (2048, 2048))
    time.sleep(0.05)  # Until the pool's threads are asleep.
    assert in_forks(partial(make, root, cache, workers=2)) == [0]
    assert cv2.getNumThreads() == 3
    cv2.setNumThreads(threads)
    assert contents(cache) == clean


def test_a_dead_worker_is_an_error(root, cache, clean):
    def load(record):
        if record.id == "scan07":
            os.kill(os.getpid(), signal.SIGKILL)
        return load_scan(record)

    with pytest.raises(UserError, match="worker ended with SIGKILL"):
        make(root, cache, load=load, workers=2)
    assert not leftovers(cache)
    make(root, cache)
    assert contents(cache) == clean


def test_a_bug_in_a_worker_is_not_taken_for_a_bad_file(root, cache):
    with pytest.raises(ZeroDivisionError):
        make(root, cache, load=lambda record: 1 / 0, workers=2, skip_bad=True)


def test_workers_end_when_their_parent_is_killed(root, cache):
    held_open, by_every_process = os.pipe()

    def run():
        parent = os.getpid()

        def load(record):
            if record.id == "scan04":
                os.kill(parent, signal.SIGKILL)
            return load_scan(record)

        make(root, cache, load=load, workers=2)

    assert in_forks(run) == [-signal.SIGKILL]
    os.close(by_every_process)
    with os.fdopen(held_open) as pipe:
        assert pipe.read() == ""


@each_format
@pytest.mark.parametrize("parts", [[Part(1, 1)] * 3, [Part(i, 4) for i in range(4)]])
def test_runs_at_once_all_succeed(root, tmp_path, clean, format, parts):
    for attempt in range(4):
        cache = tmp_path / str(attempt)
        runs = [partial(make, root, cache, format=format, part=part) for part in parts]
        assert in_forks(*runs) == [0] * len(runs)
        assert contents(cache) == clean
        verify(cache)
        assert not leftovers(cache)


def test_of_runs_with_different_settings_one_wins_whole(root, tmp_path):
    for attempt in range(4):
        cache = tmp_path / str(attempt)
        statuses = in_forks(*(partial(make, root, cache, seed=seed) for seed in range(2)))
        assert sorted(statuses) == [0, 1]
        make(root, tmp_path / f"alone{attempt}", seed=statuses.index(0))
        assert contents(cache) == contents(tmp_path / f"alone{attempt}")


def overtaken_by(rival):
    """A loader that lets `rival` run to its end in the middle of the first shard."""

    def load(record):
        if record.id == "scan01":
            rival()
        return load_scan(record)

    return load


@each_format
def test_a_run_whose_draft_is_cleared_by_a_faster_one_goes_on(root, cache, clean, format):
    make(root, cache, format=format, load=overtaken_by(lambda: make(root, cache, format=format)))
    assert contents(cache) == clean
    assert not leftovers(cache)


def test_a_forgotten_run_does_not_write_into_the_cache_that_replaced_its_own(root, cache):
    replacement = {}

    def start_again():
        shutil.rmtree(cache)
        make(root, cache, seed=1)
        replacement.update(files_of(cache))

    with pytest.raises(UserError, match="removed or replaced"):
        make(root, cache, load=overtaken_by(start_again))
    assert files_of(cache) == replacement
