"""`panotrain fit` with real networks, as users run it."""

import json
import math
import signal

import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import panotrain as library
from panosynth.cameras import Camera
from panosynth_cli.train.fit import command
from panotrain.training.interruption import listening
from panotrain.training.recipe import load_recipe
from panotrain.weights import read_weights
from tests.caches import cache_of, random_frames
from tests.commands import panotrain
from tests.slurm import wait_until
from tests.train.training.toys import fit_toy, history, same_weights

TINY = ["--recipe", "demo", "--batch-size", 4, "--set", "width=0.0625", "--device", "cpu"]
NO_BOARD = ["--set", "runtime.tensorboard=false"]
SPLITS = ["train"] * 7 + ["val", "test"]


def epochs(pretrain, finetune):
    return ["--pretrain-epochs", pretrain, "--finetune-epochs", finetune]


@pytest.fixture(scope="module")
def frames(tmp_path_factory):
    path = tmp_path_factory.mktemp("command") / "frames"
    return cache_of(path, random_frames(9), splits=SPLITS, patterns=["scanning", "grid"])


@pytest.fixture(scope="module")
def fitted(frames, tmp_path_factory):
    run = tmp_path_factory.mktemp("fitted") / "run"
    result = panotrain("fit", frames.path, "-o", run, *TINY, *epochs(1, 2), "--pattern", "grid")
    assert result.stdout == f"{run / 'model.safetensors'}\n"
    return run


def test_a_run_holds_its_settings_data_and_curves(fitted, frames):
    recipe = load_recipe(fitted / "recipe.yaml")
    assert (recipe.width, recipe.batch_size, recipe.finetune.epochs) == (0.0625, 4, 2)
    (cache,) = json.loads((fitted / "run.json").read_text())["caches"]
    assert (cache["fingerprint"], cache["patterns"]) == (frames.fingerprint, ["grid"])
    assert cache["samples"]["finetune"] == {"train": 7, "val": 1}
    assert [row["stage"] for row in history(fitted)] == ["pretrain", "finetune", "finetune"]
    board = EventAccumulator(str(fitted / "tensorboard")).Reload()
    losses = [event.value for event in board.Scalars("finetune/loss")]
    assert losses == pytest.approx([row["loss"] for row in history(fitted)[1:]])
    assert sorted(board.Tags()["images"]) == ["finetune/sample", "pretrain/sample"]


def test_init_takes_the_network_and_the_weights(fitted, tmp_path, run):
    larger = cache_of(tmp_path / "larger", random_frames(2, (128, 64)), name="larger").path
    still = ["--set", "finetune.learning_rate=1e-9", *NO_BOARD]
    result = panotrain("fit", larger, "-o", run, "--init", fitted, *epochs(0, 1), *still)
    assert "last weights will be kept" in result.stderr
    before, after = read_weights(fitted), read_weights(run)
    assert after.spec == before.spec.model_copy(update={"size": (128, 64)})
    for old, new in zip(before.network().parameters(), after.network().parameters(), strict=True):
        torch.testing.assert_close(new, old, atol=1e-6, rtol=0)
    assert len(after.provenance["scenes"]) == 7 + 2

    afresh = ["--recipe", "adapt", *epochs(0, 1)]
    assert "init: was" in panotrain("fit", larger, "-o", run, *afresh, fails=True).stderr
    clash = ["-o", tmp_path / "clash", "--init", fitted, "--model", "enet"]
    assert "not enet" in panotrain("fit", larger, *clash, fails=True).stderr


@pytest.mark.parametrize(
    ("start", "recipe"), [("model.safetensors", "adapt"), ("pretrained.safetensors", "m3pt")]
)
def test_init_without_a_recipe_only_fine_tunes(fitted, frames, run, start, recipe):
    arguments = ["fit", frames.path, "-o", run, "--init", fitted / start]
    with listening():
        signal.raise_signal(signal.SIGUSR1)
        panotrain(*arguments, *NO_BOARD, fails=True)
    chosen = load_recipe(run / "recipe.yaml")
    assert (chosen.pretrain.epochs, chosen.finetune) == (0, load_recipe(recipe).finetune)


@pytest.mark.parametrize(
    ("words", "finetuned", "others"),
    [
        ("a --pretrain-on b c -o run", "a", "bc"),
        ("a b -o run --pretrain-on c --pretrain-on d", "ab", "cd"),
        ("--pretrain-on b a -o run", "a", "b"),
    ],
)
def test_caches_after_pretrain_on_are_not_fine_tuned_on(words, finetuned, others):
    parsed = command.make_context("fit", words.split()).params
    assert "".join(map(str, parsed["caches"])) == finetuned
    assert "".join(map(str, parsed["pretrain_on"])) == others


def test_a_signal_gives_status_75_and_the_same_command_resumes(frames, run):
    arguments = ["fit", frames.path, "-o", run, *TINY, *epochs(1, 0), *NO_BOARD]
    with listening():
        signal.raise_signal(signal.SIGUSR1)
        stopped = panotrain(*arguments, fails=True)
    assert (stopped.exit_code, stopped.stdout) == (75, "")
    assert "Resuming" in panotrain(*arguments).stderr
    assert read_weights(run).provenance["stage"] == "pretrain"


def test_ctrl_c_is_answered_at_once(capfd):
    with listening() as listener:
        signal.raise_signal(signal.SIGINT)
        assert listener.heard and "Ctrl-C again" in capfd.readouterr().err


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        ("--model panofill", "random weights"),
        ("--recipe adapt --set width=0.0625", "random weights"),
        ("--model guidenet-small", "meant for GPUs"),
        ("--init panofill", None),
        ("--recipe demo", None),
    ],
)
def test_a_run_that_may_not_be_meant_gets_advice(frames, run, words, advice):
    arguments = ["fit", frames.path, "-o", run, "--device", "cpu", *words.split(), *NO_BOARD]
    with listening():
        signal.raise_signal(signal.SIGUSR1)
        said = panotrain(*arguments, fails=True).stderr
    assert advice in said if advice else "another -o" not in said


def test_tpvds_recipe_trains_on_pinhole_frames(tmp_path, run):
    camera = Camera.pinhole(64, 48, 50, 50, 31.5, 23.5)
    cache = cache_of(tmp_path / "pinhole", random_frames(3, camera=camera), splits=SPLITS[5:8])
    options = ["--recipe", "tpvd", "--set", "width=0.125", "--finetune-epochs", 1, *NO_BOARD]
    panotrain("fit", cache.path, "-o", run, *options)
    (row,) = history(run)
    assert row["learning_rate"] == 5e-4 and math.isfinite(row["val_irmse"])
    assert not read_weights(run).spec.panoramic


def test_a_module_of_your_own_comes_back_through_load(cache, run):
    toy = fit_toy(cache, run)
    fresh = type(toy)()
    library.load(run, module=fresh)
    assert fresh.head.weight.equal(toy.head.weight)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--model", "guidnet"], "Did you mean 'guidenet'"),
        (["--recipe", "dem"], "Did you mean 'demo'"),
        (["--recipe", "absent.yaml"], "Cannot read"),
        (["--set", "mask.ratio"], "KEY=VALUE"),
        (["--set", "width=0"], "width"),
        (["--batch-size", 0], "batch_size"),
        (["--device", "cuda:99"], "not available"),
        (["--pattern", "lidar"], "Choose from: scanning, grid"),
        (["--init", "absent"], "no model at"),
        (["--pretrain-on", "absent"], "does not exist"),
        (["--pretrain-on", "absent", "--pretrain-epochs", 0], "needs pre-training"),
    ],
)
def test_a_mistake_gets_a_message_and_leaves_no_folder(frames, run, options, message):
    assert message in panotrain("fit", frames.path, "-o", run, *options, fails=True).stderr
    assert not run.exists()


@pytest.mark.slow
def test_a_two_task_slurm_job_is_signalled_requeued_and_finishes(slurm, frames, run, request):
    arguments = [frames.path, *TINY, *epochs(2, 6), *NO_BOARD]
    script = request.config.rootpath / "scripts/fit.sbatch"
    tasks = ["--ntasks=2", "--cpus-per-task=1"]
    job = slurm.submit(*tasks, script, *arguments, "-o", run)
    log = slurm.folder / f"fit-{job}.log"

    wait_until((run / "checkpoint.safetensors").exists)
    slurm.run("scancel", "--signal=USR2", job)
    slurm.restart_when_requeued(job)
    assert "Stopped and saved" in log.read_text()
    slurm.wait(job)
    assert "Resuming" in log.read_text() and "with 2 ranks" in log.read_text()
    assert {"Restarts=1", "JobState=COMPLETED"} <= set(
        slurm.run("scontrol", "show", "job", job).split()
    )

    unbroken = run.with_name("unbroken")
    slurm.run("srun", *tasks, "panotrain", "fit", *arguments, "-o", unbroken)
    assert same_weights(run, unbroken)
    assert history(run) == history(unbroken)
