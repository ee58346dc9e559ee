"""What only a GPU can show."""

import signal
import subprocess
import sys

import pytest
import torch

from panotrain import fit
from panotrain.training.interruption import Interrupted
from panotrain.training.learner import Learner
from tests.caches import cache_of, random_frames
from tests.train.training.toys import Toy, fit_toy, free_port, history

pytestmark = [
    pytest.mark.cuda,
    pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU"),
]
CUDA = {"runtime.device": "cuda"}


@pytest.fixture(scope="module")
def frames(tmp_path_factory):
    path = tmp_path_factory.mktemp("cuda") / "frames"
    return cache_of(path, random_frames(18, (128, 64)), splits=["train"] * 17 + ["val"]).path


def test_a_resumed_run_on_the_gpu_follows_one_on_the_cpu(cache, run, tmp_path):
    def stop(toy):
        if len(toy.trained) == 8:
            signal.raise_signal(signal.SIGUSR2)

    expected = fit_toy(cache, tmp_path / "cpu", Toy(plain=True))
    with pytest.raises(Interrupted):
        fit_toy(cache, run, Toy(plain=True, on_call=stop), CUDA)
    resumed = fit_toy(cache, run, Toy(plain=True), CUDA)
    assert resumed.trained == expected.trained[8:]
    torch.testing.assert_close(resumed.cpu().state_dict(), expected.state_dict(), atol=2e-3, rtol=0)


def test_a_non_finite_step_is_skipped(cache, run):
    toy = Toy(on_call=lambda toy: torch.nan if toy.training and len(toy.trained) == 8 else 1)
    fit_toy(cache, run, toy, CUDA)
    assert [row["non_finite_steps"] for row in history(run)] == [0, 0, 1, 0]
    assert all(tensor.isfinite().all() for tensor in toy.state_dict().values())


def test_a_step_never_waits_for_the_gpu(frames, run, monkeypatch):
    step = Learner.step

    def watched(learner, share, epoch, samples_done):
        torch.cuda.set_sync_debug_mode("error" if epoch else "default")
        try:
            step(learner, share, epoch, samples_done)
        finally:
            torch.cuda.set_sync_debug_mode("default")

    monkeypatch.setattr(Learner, "step", watched)
    fit(frames, run, "demo", overrides=CUDA | {"finetune.average": 0.9})
    assert history(run)[-1]["stage"] == "finetune"


def test_a_compiled_network_learns_in_bf16(frames, run):
    fit(frames, run, "demo", overrides=CUDA | {"runtime.compile": True, "pretrain.epochs": 0})
    assert history(run)[-1]["loss"] < history(run)[0]["loss"] / 2


@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="needs two GPUs")
def test_two_gpus_share_batch_statistics(frames, run, tmp_path):
    changes = {"runtime.precision": "float32", "pretrain.epochs": 0, "finetune.epochs": 1}
    fit(frames, tmp_path / "one", "demo", overrides=changes)
    launcher = ["--nproc-per-node=2", "--master-addr=127.0.0.1", f"--master-port={free_port()}"]
    command = ["--no-python", "panotrain", "fit", frames, "-o", run]
    command += ["--recipe", tmp_path / "one/recipe.yaml"]
    subprocess.run([sys.executable, "-m", "torch.distributed.run", *launcher, *command], check=True)
    assert history(run)[0]["loss"] == pytest.approx(history(tmp_path / "one")[0]["loss"], rel=0.02)
