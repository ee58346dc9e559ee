"""The project as users get it: a wheel, a git URL, and `make demo` in a fresh clone."""

import json
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow
ROOT = Path(__file__).parents[1]


def run(*command, cwd):
    result = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """A repository that holds the working tree's tracked files."""
    if not (ROOT / ".git").exists():
        pytest.skip("not a git checkout")
    folder = tmp_path_factory.mktemp("clone")
    for name in run("git", "ls-files", cwd=ROOT).splitlines():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, folder / name, follow_symlinks=False)
    run("git", "init", cwd=folder)
    run("git", "add", ".", cwd=folder)
    author = ["-c", "user.name=Test", "-c", "user.email=test@example.org"]
    run("git", *author, "commit", "--no-gpg-sign", "-m", "Test", cwd=folder)
    return folder


def install(requirement, folder):
    """A new environment that borrows this one's libraries, but not its editable install."""
    run(sys.executable, "-m", "venv", "--without-pip", "venv", cwd=folder)
    pip = [sys.executable, "-m", "pip", "--python", folder / "venv/bin/python"]
    run(*pip, "install", "--no-deps", requirement, cwd=folder)
    [packages] = folder.glob("venv/lib/*/site-packages")
    (packages / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    return packages


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_an_install_works_outside_the_checkout(route, clone, tmp_path):
    requirement = f"git+{clone.as_uri()}"
    if route == "wheel":
        run(sys.executable, "-m", "build", "--outdir", tmp_path, clone, cwd=tmp_path)
        [requirement] = tmp_path.glob("*.whl")
    packages = install(requirement, tmp_path)

    assert not (packages / "cli").exists()
    tracked = run("git", "ls-files", "panosynth", "panotrain", cwd=clone).splitlines()
    assert [name for name in tracked if not (packages / name).is_file()] == []

    def command(text):
        program, *arguments = text.split()
        return run(tmp_path / "venv/bin" / program, *arguments, cwd=tmp_path)

    assert "3d60" in command("panosynth datasets")
    command("panosynth generate rooms -o cache --count 10 --size 64x32")
    command("panotrain fit cache -o run --recipe demo --pretrain-epochs 1 --finetune-epochs 1")
    assert json.loads(command("panotrain evaluate run cache --json"))["samples"] == 1


def test_the_demo_from_a_fresh_clone(clone, samples, tmp_path):
    run("git", "clone", clone, ".", cwd=tmp_path)
    output = run("make", "--silent", "demo", f"PYTHON={sys.executable}", cwd=tmp_path)
    assert "demo/report.html" in output.splitlines()[-1]
    assert (tmp_path / "demo/report.html").is_file()

    programs = tmp_path / ".venv/bin"
    run(programs / "panosynth", "generate", "3d60", samples / "3d60", "-o", "real", cwd=tmp_path)
    scores = run(programs / "panotrain", "evaluate", "demo/run", "real", "--json", cwd=tmp_path)
    assert json.loads(scores)["samples"] == 6
    assert json.loads(scores)["delta3"] > 0.5
