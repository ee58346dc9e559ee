import csv
import json
import statistics

import pytest

from panosynth import Camera, UserError
from panotrain.experiments.sweep_file import SWEEPS, expand_sweep
from panotrain.experiments.sweeping import locate_caches
from panotrain.networks import NETWORKS
from tests.caches import cache_of, random_frames
from tests.commands import panotrain
from tests.slurm import wait_until

PAPER_PATTERNS = ["scanning", "uniform", "gaussian", "grid"]
SPLITS = ["train", "train", "test"]
TOY = ["width=0.03", "batch_size=2", "finetune.epochs=1", "runtime.tensorboard=false"]
RUN_COUNTS = {
    "backbones": 54,
    "cross-dataset": 3,
    "mask-mode": 16,
    "mask-ratio": 15,
    "patterns": 4,
    "pretrain-data": 12,
    "pretrain-length": 9,
    "rooms": 6,
    "tpvd": 1,
}
SWEEP = """
train: rooms
set: {model: panofill, width: 0.03, batch_size: 2, finetune.epochs: 1, runtime.tensorboard: no}
runs:
  =masked: {set: {pretrain.epochs: 1}}
  scratch: {set: {pretrain: {epochs: 0}}}
grid: {seed: [0, 1]}
"""


@pytest.fixture(scope="module")
def caches(tmp_path_factory):
    folder = tmp_path_factory.mktemp("caches")
    for seed, name in enumerate(["matterport3d", "stanford2d3d", "3d60", "rooms"]):
        frames = random_frames(3, (128, 64) if name != "rooms" else (64, 32), seed)
        cache_of(folder / name, frames, patterns=PAPER_PATTERNS, splits=SPLITS, name=name)
    for seed, name in enumerate(["nyuv2", "sunrgbd-kv1", "sunrgbd-xtion"]):
        frames = random_frames(3, seed=seed, camera=Camera.pinhole(48, 36, 40, 40, 24, 18))
        cache_of(folder / name, frames, splits=SPLITS, name=name)
    return folder


@pytest.fixture(scope="module")
def swept(caches, tmp_path_factory):
    """The command's arguments, and its output folder."""
    folder = tmp_path_factory.mktemp("sweep")
    (folder / "sweep.yaml").write_text(SWEEP)
    arguments = [
        folder / "sweep.yaml",
        "--cache",
        f"rooms={caches / 'rooms'}",
        "-o",
        folder / "runs",
    ]
    panotrain("sweep", *arguments, "--run", "2", "--run", "masked-seed1")
    assert [path.name for path in (folder / "runs").iterdir()] == ["masked-seed1"]
    panotrain("sweep", *arguments)
    return arguments, folder / "runs"


def table(*arguments):
    text = panotrain("compare", *arguments, "--format", "csv").stdout
    return {row["run"]: row for row in csv.DictReader(text.splitlines())}


@pytest.mark.parametrize("name", SWEEPS.names())
def test_every_sweep_expands_to_distinct_valid_runs(name):
    runs = expand_sweep(name)
    assert len({(run.recipe, run.train, run.pretrain_on) for run in runs}) == RUN_COUNTS[name]
    assert {run.recipe.model for run in runs} <= set(NETWORKS)
    assert len(panotrain("sweep", name, "--list").stdout.splitlines()) == RUN_COUNTS[name]
    assert name in panotrain("sweep").stdout


@pytest.mark.slow
@pytest.mark.parametrize("name", SWEEPS.names())
def test_the_first_and_last_runs_of_every_sweep_go_through(name, caches, tmp_path):
    runs = expand_sweep(name)
    for run in {run.name: run for run in (runs[0], runs[-1])}.values():
        settings = [*TOY, f"pretrain.epochs={min(run.recipe.pretrain.epochs, 1)}"]
        options = [f"--set={setting}" for setting in settings]
        result = panotrain(
            "sweep", name, "--caches", caches, "-o", tmp_path, "--run", run.name, *options
        )
        assert result.stdout.count("linear") == len(run.tests)
        assert "in M3PT" not in result.stdout


def test_a_finished_sweep_is_not_trained_or_scored_again(swept):
    arguments, runs = swept
    before = {path: path.stat().st_mtime_ns for path in runs.glob("*/*")}
    assert "±" in panotrain("sweep", *arguments).stdout
    assert {path: path.stat().st_mtime_ns for path in runs.glob("*/*")} == before


def test_compare_gives_mean_and_spread_over_seeds(swept, caches):
    _, runs = swept
    rows = table(runs, runs / "scratch-seed0")
    assert list(rows) == ["masked", "scratch", "linear"]
    alone = [
        json.loads(panotrain("evaluate", run, caches / "rooms", "--json").stdout)
        for run in runs.glob("scratch-*")
    ]
    values = [result["rmse_mm"] for result in alone]
    assert rows["scratch"]["seeds"] == "2"
    assert float(rows["scratch"]["rmse_mm"]) == pytest.approx(statistics.mean(values))
    assert float(rows["scratch"]["rmse_mm_std"]) == pytest.approx(statistics.stdev(values))
    assert float(rows["linear"]["mae_mm"]) == pytest.approx(alone[0]["linear"]["mae_mm"])


def test_compare_scores_plain_runs_and_keeps_names_as_text(caches, tmp_path):
    run = tmp_path / "=a|b"
    settings = [f"--set={setting}" for setting in [*TOY, "model=panofill", "pretrain.epochs=0"]]
    panotrain("fit", caches / "rooms", "-o", run, "--pattern", "grid", *settings)
    assert table(run, "--pattern", "uniform")["'=a|b"]["pattern"] == "uniform"
    assert table(run)["'=a|b"]["pattern"] == "grid"
    assert "pattern grid" in panotrain("evaluate", run, caches / "rooms").stdout
    assert "| =a\\|b | 1 |" in panotrain("compare", run, "--format", "markdown").stdout
    elsewhere = table(run, "--on", caches / "3d60", "--split", "all")["'=a|b"]
    assert (elsewhere["dataset"], elsewhere["samples"]) == ("3d60", "3")
    assert panotrain("compare", run).stdout.count("linear") == 1
    assert "rmse_mm" in panotrain("compare", run, "--metric", "RMSE").stdout
    assert "rmse_mm" in panotrain("compare", run, "--metric", "error", fails=True).stderr
    assert "holds no run" in panotrain("compare", caches, fails=True).stderr


def test_a_failed_run_does_not_stop_the_others(caches, tmp_path):
    path = tmp_path / "sweep.yaml"
    path.write_text(SWEEP.replace("{pretrain.epochs: 1}", "{colour_only: true}"))
    result = panotrain("sweep", path, "--caches", caches, "-o", tmp_path / "runs", fails=True)
    assert "2 of 4 runs failed" in result.stderr
    assert table(tmp_path / "runs")["scratch"]["seeds"] == "2"


def test_missing_caches_are_named_before_any_training(caches, tmp_path):
    given = ["--cache", f"stanford2d3d={caches / 'stanford2d3d'}", "--caches", tmp_path]
    result = panotrain("sweep", "cross-dataset", "-o", tmp_path / "runs", *given, fails=True)
    assert "matterport3d (at" in result.stderr
    assert not (tmp_path / "runs").exists()


def test_a_folder_named_after_one_cache_may_hold_the_others(caches, tmp_path):
    runs, folder = expand_sweep("cross-dataset"), tmp_path / "stanford2d3d"
    for name in ("matterport3d", "3d60"):
        (folder / name).mkdir(parents=True)
    paths = locate_caches(runs, runs, folder, {"stanford2d3d": caches / "stanford2d3d"})
    assert paths["3d60"] == folder / "3d60"


@pytest.mark.parametrize("grid", ["model: [enet, guidnet]", "patterns: [grid, lidar]"])
def test_a_later_runs_fault_shows_before_any_training(caches, tmp_path, grid):
    path = tmp_path / "sweep.yaml"
    path.write_text(SWEEP.replace("seed: [0, 1]", grid))
    result = panotrain("sweep", path, "--caches", caches, "-o", tmp_path / "runs", fails=True)
    assert "cannot start" in result.stderr
    assert not (tmp_path / "runs").exists()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("train: a\ngrid: {mask.ration: [0.5]}", "mask.ration: unknown key"),
        ("train: a\ngrid: {seed: [1, 1]}", "two runs named seed1"),
        ("train: a\ngird: {}", "gird: unknown key"),
        ("grid: {seed: [0]}", "names no cache"),
        (f"train: a\ngrid: {{seed: {list(range(200))}, width: {list(range(200))}}}", "limit"),
    ],
    ids=["setting", "repeat", "key", "cache", "size"],
)
def test_faults_in_a_sweep_file_are_explained(tmp_path, text, message):
    (tmp_path / "sweep.yaml").write_text(text)
    with pytest.raises(UserError, match=message):
        expand_sweep(tmp_path / "sweep.yaml")


def test_a_runs_name_stays_inside_the_output_folder(tmp_path):
    (tmp_path / "sweep.yaml").write_text("train: a\nruns: {../../up: , /root: , 0.5: }")
    assert [run.name for run in expand_sweep(tmp_path / "sweep.yaml")] == ["up", "root", "0.5"]


@pytest.mark.slow
def test_a_slurm_array_makes_one_run_a_task_and_requeues(slurm, caches, tmp_path, request):
    (tmp_path / "sweep.yaml").write_text(SWEEP)
    job = slurm.submit(
        *["--array=3-4", "--cpus-per-task=1", "--mem-per-cpu=100M"],
        request.config.rootpath / "scripts/sweep.sbatch",
        *["sweep.yaml", "--caches", caches, "-o", "runs", "--set", "finetune.epochs=60"],
    )
    wait_until((tmp_path / "runs/scratch-seed0/run.json").exists)
    slurm.run("scancel", "--signal=USR2", f"{job}_3")
    slurm.restart_when_requeued(f"{job}_3")
    slurm.wait(job)
    rows = table(tmp_path / "runs")
    assert (list(rows), rows["scratch"]["seeds"]) == (["scratch", "linear"], "2")
