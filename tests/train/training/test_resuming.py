"""Stopped at any moment, the same call ends where an unbroken run does."""

import json
import os
import shutil
import signal
from pathlib import Path

import pytest
import torch
from safetensors.torch import save_file

from panosynth.errors import UserError
from panotrain.training.interruption import EXIT_STATUS, Interrupted, listening
from panotrain.weights import read_weights
from tests.train.training.toys import (
    Toy,
    fit_toy,
    flat,
    history,
    in_processes,
    same_weights,
    toy_cache,
)

BUSY = {
    "augment": {"flip": True, "yaw": True, "jitter": 0.2},
    "optimiser.clip": 0.5,
    "pretrain.average": 0.5,
    "finetune": {"schedule": "cosine", "warmup": 0.3, "average": 0.9},
}
# An epoch has three batches, and each stage two epochs.
MOMENTS = {
    "first batch of the run": 1,
    "first batch of an epoch": 4,
    "middle batch": 8,
    "last batch of an epoch": 9,
    "last batch of pre-training": 6,
    "first batch of fine-tuning": 7,
    "last batch of the run": 12,
}


@pytest.fixture(scope="module")
def unbroken(cache, tmp_path_factory):
    run = tmp_path_factory.mktemp("unbroken") / "run"
    assert in_processes(cache, run, BUSY)[0] == [0]
    return run


def stop_at(call, number=signal.SIGTERM, calls="trained"):
    def on_call(toy):
        if toy.training == (calls == "trained") and len(getattr(toy, calls)) == call:
            os.kill(os.getpid(), number)

    return Toy(on_call=on_call)


@pytest.fixture
def stopped(cache, run):
    with pytest.raises(Interrupted):
        fit_toy(cache, run, stop_at(2))
    return run


@pytest.mark.parametrize("call", MOMENTS.values(), ids=MOMENTS)
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL], ids=["TERM", "KILL"])
def test_a_stopped_run_ends_on_the_same_weights(cache, run, unbroken, number, call):
    timer = {"runtime.checkpoint_minutes": 0} if call % 2 == 0 else {}
    statuses, _ = in_processes(cache, run, BUSY | timer, signal_at=(number, call))
    assert statuses == [EXIT_STATUS if number == signal.SIGTERM else -number]
    assert not (run / "model.safetensors").exists()

    statuses, (seen,) = in_processes(cache, run, BUSY | {"runtime.workers": 2})
    assert statuses == [0]
    assert same_weights(run, unbroken)
    assert history(run) == history(unbroken)
    if number == signal.SIGTERM:
        assert len(seen["trained"]) == 12 - call
    elif timer:
        # The kill may also take the checkpoint that was being written.
        assert len(seen["trained"]) <= 12 - call + 2


@pytest.mark.parametrize("number", [signal.SIGUSR1, signal.SIGUSR2, signal.SIGINT])
def test_other_signals_save_too_and_their_handlers_come_back(cache, run, number):
    before = signal.getsignal(number)
    with pytest.raises(Interrupted, match="epoch 1 of pre-training, after 4 samples"):
        fit_toy(cache, run, stop_at(1, number))
    assert signal.getsignal(number) is before


def test_a_signal_during_validation_has_it_done_again_in_full(cache, run, tmp_path):
    changes = {"runtime.micro_batch": 1}
    whole = fit_toy(cache, tmp_path / "whole", changes=changes)
    with pytest.raises(Interrupted):
        fit_toy(cache, run, stop_at(7, calls="validated"), changes)
    assert len(history(run)) == 2
    resumed = fit_toy(cache, run, changes=changes)
    assert resumed.validated == whole.validated[6:]
    assert history(run) == history(tmp_path / "whole")
    assert same_weights(run, tmp_path / "whole")


def test_a_signal_during_start_up_stops_before_the_first_step(cache, run):
    toy = Toy()
    with listening(), pytest.raises(Interrupted):
        os.kill(os.getpid(), signal.SIGUSR2)
        fit_toy(cache, run, toy)
    assert not toy.trained
    assert len(fit_toy(cache, run).trained) == 12


def test_lines_logged_after_the_checkpoint_are_dropped(cache, stopped):
    with (stopped / "metrics.jsonl").open("a") as file:
        file.write('{"stage": "pretrain", "epoch": 1}\n{"sta')
    fit_toy(cache, stopped)
    assert [row["epoch"] for row in history(stopped)] == [1, 2, 1, 2]


def test_other_settings_are_refused_with_the_difference(cache, stopped):
    before = {path.name: path.read_bytes() for path in stopped.iterdir()}
    with pytest.raises(UserError, match=r"mask\.ratio: was 0\.75, now 0\.5"):
        fit_toy(cache, stopped, changes={"mask.ratio": 0.5})
    with pytest.raises(UserError, match="architecture"):
        fit_toy(cache, stopped, Toy(plain=True))
    assert {path.name: path.read_bytes() for path in stopped.iterdir()} == before


def test_another_cache_is_refused_but_a_copy_in_another_format_resumes(stopped, tmp_path):
    with pytest.raises(UserError, match=r"cache 1\.fingerprint: was"):
        fit_toy(toy_cache(tmp_path / "other", test=2, first=40), stopped)
    copy = toy_cache(tmp_path / "toys", test=2, format="zarr", shard_size=3)
    assert len(flat(fit_toy(copy, stopped).trained)) == 44 - 8


def test_a_finished_run_is_left_alone_and_hands_back_its_weights(cache, run):
    first = fit_toy(cache, run)
    before = {path.name: path.stat().st_mtime_ns for path in run.iterdir()}
    again = fit_toy(cache, run)
    assert not again.trained
    assert again.head.weight.equal(first.head.weight)
    assert {path.name: path.stat().st_mtime_ns for path in run.iterdir()} == before
    with pytest.raises(UserError, match="seed: was 0, now 1"):
        fit_toy(cache, run, changes={"seed": 1})
    (run / "model.safetensors").unlink()
    with pytest.raises(UserError, match="is gone"):
        fit_toy(cache, run)


def test_two_runs_cannot_share_a_folder(cache, run):
    refusals = []

    def intrude(toy):
        if toy.training and len(toy.trained) == 2:
            with pytest.raises(UserError, match="Another run") as refusal:
                fit_toy(cache, run)
            refusals.append(refusal)

    fit_toy(cache, run, Toy(on_call=intrude))
    assert len(refusals) == 1
    assert len(history(run)) == 4


@pytest.mark.parametrize("name", ["notes.md", "model.safetensors", "run.json"])
def test_a_folder_that_is_something_else_is_not_touched(cache, run, name):
    run.mkdir()
    (run / name).write_text('{"mine": 1}')
    for output in (run, run / name):
        with pytest.raises(UserError, match="new or empty folder"):
            fit_toy(cache, output)
    assert [path.name for path in run.iterdir()] == [name]


def test_a_log_in_the_folder_stays_and_leftovers_of_a_kill_go(cache, run):
    run.mkdir()
    for name in ("fit.log", ".partial-1234.safetensors"):
        (run / name).write_text("text")
    fit_toy(cache, run)
    assert (run / "fit.log").read_text() == "text"
    assert not list(run.glob(".partial*"))


def test_a_run_stopped_in_format_version_1_still_resumes(tmp_path):
    """The archive was written by the first release, and must never be made again."""
    shutil.unpack_archive(Path(__file__).with_name("version_1.zip"), tmp_path)
    run, unbroken = tmp_path / "stopped", tmp_path / "unbroken"
    toy = fit_toy(tmp_path / "cache", run, Toy(plain=True), {"finetune.average": 0.9})
    assert len(toy.trained) == 1
    ours, expected = read_weights(run).state, read_weights(unbroken).state
    torch.testing.assert_close(ours, expected, atol=1e-5, rtol=0)
    losses, expected = ([row["loss"] for row in history(each)] for each in (run, unbroken))
    assert losses == pytest.approx(expected, rel=1e-4)


def test_damaged_and_newer_checkpoints_are_refused(cache, stopped):
    checkpoint = stopped / "checkpoint.safetensors"
    checkpoint.write_bytes(checkpoint.read_bytes()[:-10])
    with pytest.raises(UserError, match=r"checkpoint\.safetensors is damaged"):
        fit_toy(cache, stopped)
    save_file({}, checkpoint, {"panotrain_checkpoint": json.dumps({"format_version": 2})})
    with pytest.raises(UserError, match="newer release"):
        fit_toy(cache, stopped)
