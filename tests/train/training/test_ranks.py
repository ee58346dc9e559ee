"""Several ranks do the work of one."""

import signal

import numpy as np
import pytest

from panotrain.distributed import launch, meeting_point
from panotrain.training.interruption import EXIT_STATUS
from tests.train.training.toys import flat, history, in_processes, same_weights, toy_cache


def succeed(*arguments, **options):
    statuses, seen = in_processes(*arguments, **options)
    assert set(statuses) == {0}, [each.get("error") for each in seen]
    return seen


def batches(seen):
    """Each step's frames and masks, over all ranks."""
    return [set(flat(calls)) for calls in zip(*(rank["trained"] for rank in seen), strict=True)]


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    """In batches of 5 the last has one sample, which leaves a rank nothing. So does validation."""
    return toy_cache(tmp_path_factory.mktemp("ranks") / "awkward", train=11, val=1)


@pytest.fixture(scope="module")
def alone(awkward, tmp_path_factory):
    run = tmp_path_factory.mktemp("alone") / "run"
    return run, succeed(awkward, run, {"batch_size": 5}, plain=True)


@pytest.mark.parametrize(("ranks", "micro_batch"), [(2, 64), (2, 1), (3, 64), (1, 2)])
def test_gradients_do_not_depend_on_how_a_batch_is_cut(awkward, alone, run, ranks, micro_batch):
    changes = {"batch_size": 5, "runtime.micro_batch": micro_batch}
    seen = succeed(awkward, run, changes, ranks, plain=True)
    expected_run, expected = alone
    for rank in seen:
        np.testing.assert_allclose(rank["gradients"], expected[0]["gradients"], atol=2e-6)
    if micro_batch == 64:
        assert batches(seen) == batches(expected)
    assert sum(len(flat(rank["validated"])) for rank in seen) == 4
    for row, expected_row in zip(history(run), history(expected_run), strict=True):
        assert row.pop("stage") == expected_row.pop("stage")
        assert row == pytest.approx(expected_row, rel=1e-4)


@pytest.mark.parametrize("ranks", [2, 3])
def test_a_signal_to_one_rank_stops_all_and_they_resume_exactly(cache, run, tmp_path, ranks):
    changes = {"finetune.average": 0.9}
    succeed(cache, tmp_path / "unbroken", changes, ranks)
    statuses, _ = in_processes(cache, run, changes, ranks, signal_at=(signal.SIGUSR2, 8))
    assert statuses == [EXIT_STATUS] * ranks
    succeed(cache, run, changes, ranks)
    assert same_weights(run, tmp_path / "unbroken")
    assert history(run) == history(tmp_path / "unbroken")


def test_another_rank_count_sees_the_same_remaining_samples(awkward, alone, run):
    changes = {"batch_size": 5}
    in_processes(awkward, run, changes, plain=True, signal_at=(signal.SIGTERM, 4))
    assert batches(succeed(awkward, run, changes, 2, plain=True)) == batches(alone[1])[4:]


def test_every_rank_hears_of_a_refusal(cache, run):
    run.write_text("a file")
    statuses, seen = in_processes(cache, run, {}, 2)
    assert statuses == [1, 1]
    assert all("is not a run" in rank["error"] for rank in seen)


@pytest.fixture
def environment(monkeypatch):
    def use(**variables):
        monkeypatch.setattr("os.environ", {name: str(value) for name, value in variables.items()})

    return use


def test_only_a_launcher_makes_ranks(environment):
    step = {"SLURM_STEP_NUM_TASKS": 8, "SLURM_PROCID": 5, "SLURM_LOCALID": 1}
    environment(**step)
    assert launch() == (5, 8, 1)
    environment(**step, RANK=2, WORLD_SIZE=16, LOCAL_RANK=2)
    assert launch() == (2, 16, 2)
    environment(**step, SLURM_PTY_PORT=1)
    assert launch() == (0, 1, 0)
    environment(SLURM_NTASKS=8, SLURM_PROCID=0, SLURM_LOCALID=0)
    assert launch() == (0, 1, 0)


@pytest.mark.parametrize(
    ("nodes", "first"),
    [("gpu[03-05,09],fat1", "gpu03"), ("a1,b[2-3]", "a1"), ("r[1-2]n[07-08]", "r1n07")],
)
def test_ranks_on_many_nodes_meet_on_the_first(environment, nodes, first):
    job = {"SLURM_STEP_NUM_NODES": 2, "SLURM_STEP_NODELIST": nodes, "SLURM_JOB_ID": 7}
    environment(**job, SLURM_STEP_ID=0)
    address, port = meeting_point()
    assert address == first
    environment(**job, SLURM_STEP_ID=1)
    assert meeting_point()[1] != port
