"""`panosynth generate` and `verify`, as users run them."""

import os
import shlex
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import cv2
import numpy as np
import OpenEXR
import pytest

from panosynth import open_cache, sparsify
from tests.caches import random_frames
from tests.commands import panosynth
from tests.slurm import wait_until
from tests.synth.cache.scans import contents, each_format, flip_bit, leftovers

PANOSYNTH = Path(sys.executable).with_name("panosynth")
PROJECT = Path(__file__).parents[3]
PAPER_PATTERNS = ["scanning", "uniform", "gaussian", "grid"]


@pytest.fixture
def captures(tmp_path):
    root = tmp_path / "captures"
    for kind in ("rgb", "depth"):
        (root / kind).mkdir(parents=True)
    for i, frame in enumerate(random_frames(6)):
        cv2.imwrite(str(root / f"rgb/{i:03d}.png"), frame.rgb)
        np.save(root / f"depth/{i:03d}.npy", frame.depth)
    return root


@each_format
def test_real_scans_come_back_bit_for_bit(samples, cache, format):
    options = [word for name in PAPER_PATTERNS for word in ("--pattern", name)]
    result = panosynth(
        "generate", "3d60", samples / "3d60", "-o", cache, "--format", format, *options
    )
    assert "6 of 1,831" in result.stderr
    opened, holes = open_cache(cache), 0
    assert len(opened) == 6
    for i, sample in enumerate(opened):
        view = sample.id.removesuffix("_Left_Down")
        (colour,) = (samples / "3d60").rglob(f"{view}_color_*")
        (exr,) = (samples / "3d60").rglob(f"{view}_depth_*")
        stored = OpenEXR.File(str(exr), separate_channels=True).channels()["R"].pixels
        holes += np.count_nonzero(stored == 1e10)
        np.testing.assert_array_equal(sample.rgb, cv2.imread(str(colour))[..., ::-1])
        np.testing.assert_array_equal(sample.depth, np.where(stored == 1e10, 0, stored))
        for name in PAPER_PATTERNS:
            expected = sparsify(sample.depth, name, sample_id=sample.id)
            np.testing.assert_array_equal(opened.read_sparse(i, name), expected)
    assert holes


def test_options_reach_the_patterns(captures, cache):
    options = "--pattern Uniform --pattern lidar --density 0.25 --footprint point --face-size 8"
    result = panosynth(
        "generate",
        "folder",
        captures,
        "-o",
        cache,
        "--format",
        "Zarr",
        "--seed",
        4,
        *options.split(),
    )
    opened = open_cache(cache, pattern="uniform")
    assert opened.fingerprint in result.stdout
    sample = opened[0]
    expected = sparsify(
        sample.depth,
        "uniform",
        4,
        sample_id=sample.id,
        density=0.25,
        footprint="point",
        face_size=8,
    )
    np.testing.assert_array_equal(sample.sparse, expected)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--format h5", "Choose from: hdf5, zarr"),
        ("--pattern scaning", "Did you mean 'scanning'"),
        ("--pattern lidar --density 0.1", "--density has no effect on lidar"),
        ("--pattern measured", "no measured sparse map"),
        ("--size 36x18", "multiple of 8"),
        ("--part 4/3", "is not I/N"),
        ("--part 0/0", "is not I/N"),
        ("--part /3", "is not I/N"),
        ("depth", "depth is one argument too many"),
    ],
)
def test_a_mistake_is_explained_and_does_not_block_the_next_try(captures, cache, options, cause):
    result = panosynth("generate", "folder", captures, "-o", cache, *options.split(), fails=True)
    assert cause in result.stderr
    panosynth("generate", "folder", captures, "-o", cache)


def test_damaged_files_fail_the_run_until_skipped_or_repaired(captures, cache, tmp_path):
    command = ("generate", "folder", captures, "--shard-size", 2, "-o")
    panosynth(*command, tmp_path / "clean")
    saved = {path: path.read_bytes() for path in captures.glob("*/00[03].*")}
    broken = [captures / "rgb/000.png", captures / "depth/003.npy"]
    for path in broken:
        path.write_bytes(saved[path][:200])
    failed = panosynth(*command, cache, fails=True)
    assert "unfinished" in panosynth("verify", cache, fails=True).stderr
    skipping = panosynth(*command, cache, "--skip-bad")
    assert all(str(path) in result.stderr for path in broken for result in (failed, skipping))
    assert "2 skipped" in panosynth("verify", cache).stdout
    for path in broken:
        path.write_bytes(saved[path])
    panosynth(*command, cache)
    assert contents(cache) == contents(tmp_path / "clean")


def test_a_folder_copied_under_another_name_resumes(captures, cache, tmp_path):
    copy = shutil.copytree(captures, tmp_path / "job-1234")
    options = ["--shard-size", 2, "--workers", 1, "-o"]
    panosynth("generate", "folder", captures, *options, tmp_path / "alone")
    panosynth("generate", "folder", captures, *options, cache, "--part", "1/2")
    panosynth("generate", "folder", copy, *options, cache)
    assert contents(cache) == contents(tmp_path / "alone")

    np.save(copy / "depth/003.npy", np.load(copy / "depth/002.npy"))
    refusal = panosynth("generate", "folder", copy, *options, cache, fails=True).stderr
    assert "003.npy has changed" in refusal


def test_a_cache_inside_its_dataset_is_not_taken_for_part_of_it(captures):
    first, again = (
        panosynth("generate", "folder", captures, "-o", captures / "cache", "--workers", 1)
        for _ in range(2)
    )
    assert first.stdout == again.stdout


def test_parts_then_damage_then_repair(captures, cache, tmp_path):
    options = ("-o", cache, "--shard-size", 2)
    first = panosynth("generate", "folder", captures, *options, "--part", "1/2")
    assert "1 of 3 shards" in first.stdout
    moved = shutil.copytree(captures, tmp_path / "elsewhere/captures")
    assert "complete" in panosynth("generate", "folder", moved, *options, "--part", "2/2").stdout
    flip_bit(cache / "shards/00002/data.h5", 9000)
    assert "00002/data.h5" in panosynth("verify", cache, fails=True).stderr
    assert "Wrote 1 of" in panosynth("generate", "folder", captures, *options).stderr
    assert "undamaged" in panosynth("verify", cache).stdout


def rooms(cache, *options):
    sizes = ["--count", "60", "--size", "256x128", "--shard-size", "4"]
    return ["rooms", "-o", str(cache), *sizes, *options]


@pytest.fixture(scope="module")
def clean_rooms(tmp_path_factory):
    cache = tmp_path_factory.mktemp("rooms")
    panosynth("generate", *rooms(cache, "--workers", "1"))
    return contents(cache)


@pytest.mark.slow
@each_format
def test_the_command_survives_signals_at_random_moments(cache, clean_rooms, format):
    command = [PANOSYNTH, "generate", *rooms(cache, "--format", format, "--workers", "2")]
    rng = np.random.default_rng(0)
    for number in (signal.SIGKILL, signal.SIGINT, signal.SIGTERM):
        before = set(cache.glob("shards/0*"))
        run = subprocess.Popen(command, start_new_session=True, stderr=subprocess.PIPE, text=True)
        wait_until(lambda: run.poll() is not None or set(cache.glob("shards/0*")) > before)  # noqa: B023
        time.sleep(rng.uniform(0, 0.03))
        if run.poll() is None:
            os.killpg(run.pid, number)
        assert "Traceback" not in run.communicate()[1]
    subprocess.run(command, check=True)
    assert contents(cache) == clean_rooms
    assert not leftovers(cache)


@pytest.mark.slow
def test_spawned_workers_give_the_same_contents(cache, clean_rooms, monkeypatch):
    monkeypatch.setattr("panosynth.generate.workers.START_METHOD", "spawn")
    panosynth("generate", *rooms(cache, "--workers", "2"))
    assert contents(cache) == clean_rooms


@pytest.mark.slow
def test_a_job_array_with_a_cancelled_part_equals_one_process(slurm, cache, tmp_path):
    dataset = ["rooms", "--count", 90, "--shard-size", 3, "-o"]
    panosynth("generate", *dataset, tmp_path / "alone", "--workers", 1)
    job = ["--cpus-per-task=1", PROJECT / "scripts/generate.sbatch", *dataset, cache]
    array = slurm.submit("--array=1-3", "--hold", *job)
    # Part 2 runs alone, and is cancelled as soon as it is writing.
    slurm.run("scontrol", "release", f"{array}_2")
    wait_until(lambda: any(cache.glob("shards/.partial-*")), pause=0.001)
    slurm.run("scancel", f"{array}_2")
    slurm.run("scontrol", "release", f"{array}_1,{array}_3")
    slurm.wait(array)
    assert "CANCELLED" in (slurm.folder / f"generate-{array}_2.log").read_text()
    assert "unfinished" in panosynth("verify", cache, fails=True).stderr

    slurm.wait(slurm.submit("--array=2", *job, PARTS="3"))
    assert contents(cache) == contents(tmp_path / "alone")
    assert not leftovers(cache)


def with_own_mounts(script, **variables):
    """Run a shell script in a mount namespace that ends with it."""
    unshare = ["unshare", "--map-root-user", "--mount"]
    if not shutil.which("unshare") or subprocess.run([*unshare, "true"]).returncode:
        pytest.skip("mount namespaces are not available")
    done = subprocess.run(
        [*unshare, "bash", "-euc", script],
        env={name: str(value) for name, value in variables.items()} | {"PATH": os.environ["PATH"]},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert "Traceback" not in done.stderr
    return done


@pytest.mark.slow
@each_format
def test_a_disk_that_fills_up(tmp_path, cache, clean_rooms, format):
    disk = tmp_path / "disk"
    disk.mkdir()
    command = shlex.join([str(PANOSYNTH), "generate", *rooms(disk / "cache", "--format", format)])
    done = with_own_mounts(
        f"""
        mount -t tmpfs -o size=6m none "$disk"
        if {command} --workers 2; then exit 1; fi
        ls "$disk/cache/shards"
        mount -o remount,size=60m "$disk"
        {command}
        cp -r "$disk/cache" "$cache"
        """,
        disk=disk,
        cache=cache,
    )
    assert "No space left on device. Finished shards are kept" in done.stderr
    assert "00000" in done.stdout
    assert contents(cache) == clean_rooms
    assert not leftovers(cache)


@pytest.mark.slow
def test_a_read_only_install_and_cache_with_no_writable_home(captures, cache, tmp_path):
    home = tmp_path / "home"
    home.mkdir()
    done = with_own_mounts(
        """
        protect() { mount --bind "$1" "$1"; mount -o remount,bind,ro "$1"; ! touch "$1/x"; }
        protect "$project"; protect "$HOME"; protect "$captures"
        cd "$HOME"
        "$panosynth" generate folder "$captures" -o "$cache"
        protect "$cache"
        "$panosynth" verify "$cache"
        "$python" -c "$count" "$cache"
        """,
        HOME=home,
        project=PROJECT,
        captures=captures,
        cache=cache,
        panosynth=PANOSYNTH,
        python=sys.executable,
        count="import panosynth, sys; print(len([*panosynth.open_cache(sys.argv[1])]))",
    )
    assert done.stdout.split()[-1] == "6"
