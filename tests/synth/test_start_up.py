"""What a fresh process compiles and imports."""

import subprocess
import sys

import pytest

from tests.caches import cache_of, random_frames
from tests.commands import panosynth

REPORTING = """
import sys
from panosynth_cli.synth import main
{before}
main(sys.argv[1:], standalone_mode=False)
print("found:", *sorted({found}))
"""
RECORD_COMPILING = """
from numba.core import event
event.register("numba:compile", recorder := event.RecordingListener())
"""
COMPILED = "{each.data['dispatcher'].__name__ for _, each in recorder.buffer}"


def found_by(folder, command, found, before=""):
    script = [sys.executable, "-c", REPORTING.format(before=before, found=found), *command.split()]
    printed = subprocess.check_output(script, cwd=folder, text=True)
    return printed.rpartition("found:")[2].split()


@pytest.mark.parametrize("source", ["rooms --count 1", "folder scan --depth-scale 1000"])
def test_a_second_run_compiles_nothing(tmp_path, monkeypatch, source):
    monkeypatch.chdir(tmp_path)
    cache_of("cache", random_frames(1))
    panosynth("export", "cache", "-o", "scan")
    patterns = "--pattern scanning --pattern holes+gaussian --pattern uniform+noise"
    command = f"generate {source} --size 32x16 {patterns} -o"
    panosynth(*command.split(), "first")
    compiler = "{'numba.np.linalg'} & set(sys.modules)"
    assert (
        found_by(tmp_path, f"{command} second", f"{COMPILED} | {compiler}", RECORD_COMPILING) == []
    )


@pytest.mark.slow
def test_a_first_run_is_seen_to_compile(tmp_path, monkeypatch):
    cache_of(tmp_path / "cache", random_frames(1))
    panosynth("export", tmp_path / "cache", "-o", tmp_path / "scan")
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "kernels"))
    command = "generate folder scan --depth-scale 1000 -o first"
    assert "fixed_chain" in found_by(tmp_path, command, COMPILED, RECORD_COMPILING)


@pytest.mark.parametrize(
    ("command", "needed"),
    [
        ("verify cache", []),
        ("inspect cache", ["numpy"]),
        ("inspect cache --html a.html --png a.png", ["cv2", "numpy"]),
        ("export cache -o scan", ["cv2", "numpy"]),
    ],
)
def test_a_small_cache_loads_only_what_the_command_needs(tmp_path, command, needed):
    cache_of(tmp_path / "cache", random_frames(2, (256, 128)), splits=["train", "test"])
    heavy = {"numpy", "cv2", "numba", "scipy", "pydantic", "h5py", "zarr", "rich"}
    assert found_by(tmp_path, command, f"{heavy} & set(sys.modules)") == needed
