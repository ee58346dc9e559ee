import csv
import json
import os
import socket
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from panosynth import Camera, open_cache, sparsify
from panosynth.source import Frame
from panotrain import evaluate, load
from panotrain.evaluation import solid_angles
from panotrain.metrics import METRICS
from tests.caches import cache_of, random_frames
from tests.commands import panosynth, panotrain
from tests.train.models import tiny_weights

IDS = ["=1+1", "b", "</script>", "d", "e", "f", "g"]


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return cache_of(
        tmp_path_factory.mktemp("evaluation") / "cache",
        random_frames(7),
        patterns=["scanning", "grid"],
        ids=IDS,
        splits=["test"] * 5 + ["val", "train"],
        max_depth=4.0,
    )


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    return tiny_weights(tmp_path_factory.mktemp("weights") / "w", scenes=["frames/g"])


def scores(*arguments):
    return json.loads(panotrain("evaluate", *arguments, "--json").stdout)


def slow_errors(model, cache, cap, unseen=False, denoise=False, rel=1e-4):
    """MAE and RMSE in millimetres, by the definition."""
    rows = []
    for sample in cache:
        if sample.split == "test":
            sparse = np.where(sample.sparse <= cap, sample.sparse, 0)
            scored = (sample.depth > 0) & (sample.depth <= cap) & ~(unseen & (sparse > 0))
            error = (model.complete(sample.rgb, sparse, denoise=denoise) - sample.depth)[scored]
            rows.append([np.abs(error).mean(), np.sqrt(np.square(error).mean())])
    return pytest.approx(1000 * np.mean(rows, 0), rel=rel)


def errors(result):
    return [result["mae_mm"], result["rmse_mm"]]


@pytest.mark.parametrize(
    ("options", "cap", "unseen"),
    [([], 4, False), (["--max-depth", "inf"], np.inf, False), (["--unseen-only"], 4, True)],
)
def test_it_scores_what_complete_returns_for_capped_input(cache, weights, options, cap, unseen):
    result = scores(weights, cache.path, *options)
    assert errors(result) == slow_errors(load(weights), cache, cap, unseen)
    assert errors(result["linear"]) == slow_errors(load("linear"), cache, cap, unseen)
    assert result["max_depth"] == (cap if cap == 4 else None)
    assert [result[key] for key in ("samples", "split", "pattern")] == [5, "test", "scanning"]
    assert set(METRICS) <= result.keys()
    assert result["warnings"] == []


def test_a_colour_only_network_does_not_get_the_measurements_back(cache, tmp_path):
    path = tiny_weights(tmp_path / "w", colour_only=True)
    assert errors(scores(path, cache.path)) == slow_errors(load(path), cache, 4, denoise=True)


def test_several_patterns_give_a_list(cache):
    first, second = scores("nearest", cache.path, "--pattern", "scanning", "--pattern", "grid")
    assert (first["pattern"], second["pattern"]) == ("scanning", "grid")
    assert first["mae_mm"] != second["mae_mm"] != second["linear"]["mae_mm"]


def test_solid_angle_counts_a_polar_cap_by_its_area(tmp_path):
    frame = random_frames(1, (96, 48))[0]
    truth, measured = np.full((2, 48, 96), 2, np.float32)
    truth[:16] = 3  # Above 30° lie a third of the rows, and a quarter of the sphere.
    frames = [replace(frame, depth=truth, measured=measured)]
    path = cache_of(tmp_path / "cache", frames, splits="test").path
    assert scores("linear", path)["mae_mm"] == pytest.approx(1000 / 3)
    assert scores("linear", path, "--solid-angle")["mae_mm"] == pytest.approx(250, rel=1e-5)


def test_pinhole_solid_angles_add_up_to_a_cube_face():
    face = Camera.pinhole(64, 64, 32, 32, 31.5, 31.5)
    assert solid_angles(face).sum() / 32**2 == pytest.approx(4 * np.pi / 6, rel=1e-3)


def test_training_scenes_and_another_size_are_pointed_out(cache, tmp_path):
    path = tiny_weights(tmp_path / "w", scenes=["frames/b", "frames/g"], size=(128, 64))
    result = panotrain("evaluate", path, cache.path)
    assert "trained on 128×64 panoramas, and these are 64×32" in result.stderr
    assert "1 of the 5 scored samples" in result.stderr
    assert "cap 4 m" in result.stdout
    assert "linear" in result.stdout


def test_samples_that_cannot_be_scored_are_counted_apart(tmp_path):
    good = random_frames(1)[0]
    empty = np.zeros_like(good.depth)
    frames = [
        Frame(good.camera, good.rgb, depth, measured)
        for depth, measured in [
            (good.depth, good.depth),
            (None, good.depth),
            (good.depth, empty),
            (good.depth + 20, good.depth),
        ]
    ]
    result = scores("linear", cache_of(tmp_path / "cache", frames, splits="test").path)
    assert (result["samples"], result["skipped"], result["mae_mm"]) == (1, 3, 0)


def test_csv_and_page_hold_every_sample(cache, tmp_path):
    result = scores(
        "nearest", cache.path, "--csv", tmp_path / "a.csv", "--html", tmp_path / "a.html"
    )
    rows = list(csv.DictReader((tmp_path / "a.csv").read_text().splitlines()))
    assert [row["id"] for row in rows] == ["'=1+1", *IDS[1:5]]
    for column, mean in [("irmse", result["irmse"]), ("linear_mre", result["linear"]["mre"])]:
        assert np.mean([float(row[column]) for row in rows]) == pytest.approx(mean)
    page = (tmp_path / "a.html").read_text()
    assert "frames/=1+1" in page
    assert "frames/</script>" not in page


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--split", "tset"], "only test, val, train"),
        (["--pattern", "uniform"], "scanning, grid"),
        (["--max-depth", "0"], "positive metres"),
        (["--max-depth", "0.1"], "Check the cap"),
    ],
)
def test_mistakes_are_explained(cache, options, message):
    assert message in panotrain("evaluate", "linear", cache.path, *options, fails=True).stderr


def test_an_output_does_not_replace_the_weights(cache, weights):
    before = weights.read_bytes()
    panotrain("evaluate", weights, cache.path, "--csv", weights, fails=True)
    assert weights.read_bytes() == before


def test_linear_on_real_scans_matches_an_independent_reference(samples, tmp_path):
    path = tmp_path / "cache"
    panosynth("generate", "3d60", samples / "3d60", "-o", path)
    result = scores("linear", path)
    assert result["samples"] == 6
    assert errors(result) == pytest.approx([47.7, 176.7], rel=0.01)

    # Capping before the pattern is sampled, not after, drops a few more points.
    scans = [replace(scan, depth=scan.depth * (scan.depth <= 10)) for scan in open_cache(path)]
    scans = [replace(scan, sparse=sparsify(scan.depth, "scanning", 0)) for scan in scans]
    assert slow_errors(load("linear"), scans, 10, rel=1e-3) == [47.7, 176.7]


@pytest.mark.slow
@pytest.mark.parametrize("split", ["test", "val"], ids=["prime count", "fewer samples than ranks"])
def test_two_ranks_count_each_sample_once(cache, weights, split):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        meeting = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(probe.getsockname()[1])}
    program = [sys.executable, "-c", "from panosynth_cli.train import main; main()", "evaluate"]
    arguments = [weights, cache.path, "--split", split, "--device", "cpu"]
    ranks = [
        subprocess.Popen(
            [*program, *arguments, "--json"],
            stdout=subprocess.PIPE,
            env=os.environ | meeting | {"RANK": rank, "WORLD_SIZE": "2"},
        )
        for rank in "01"
    ]
    first, second = (rank.communicate(timeout=600)[0] for rank in ranks)
    assert ([rank.returncode for rank in ranks], second) == ([0, 0], b"")
    together, alone = json.loads(first), scores(*arguments)
    assert together["samples"] == alone["samples"]
    assert errors(together) == pytest.approx(errors(alone), rel=1e-4)


def test_python_gives_what_the_command_prints(cache):
    printed = scores("nearest", cache.path, "--split", "val", "--unseen-only")
    returned = evaluate("nearest", cache.path, split="val", pixels="unseen")
    assert json.loads(json.dumps(returned)) == printed


@pytest.mark.parametrize("split", ["all", None])
def test_every_split_is_named_as_for_open_cache(cache, split):
    assert evaluate("nearest", cache.path, split=split)["samples"] == len(open_cache(cache.path))
