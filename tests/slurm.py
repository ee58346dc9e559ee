"""The private SLURM that `.ci/slurm` starts. Tests never submit to any other."""

import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import pytest


def wait_until(condition, seconds=300, pause=0.05):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(pause)


@dataclass
class Slurm:
    """One node with two CPUs and no GPU. Commands run in `folder`, where logs appear too."""

    environment: dict
    folder: Path

    def run(self, *command, **variables):
        """The standard output of `srun`, `scancel` or the like, which must succeed."""
        done = subprocess.run(
            list(map(str, command)),
            env=self.environment | variables,
            cwd=self.folder,
            capture_output=True,
            text=True,
            timeout=600,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def submit(self, *arguments, **variables):
        """The id of the job that `sbatch` starts."""
        return self.run("sbatch", "--parsable", *arguments, **variables)

    def restart_when_requeued(self, job):
        """Cut short SLURM's two-minute hold, but not so far that the two starts overlap."""
        state = ["squeue", "--noheader", "--jobs", job, "-o", "%T"]
        wait_until(lambda: self.run(*state) in ("PENDING", ""))
        time.sleep(3)
        self.run("scontrol", "update", f"JobId={job}", "StartTime=now")

    def wait(self, job):
        wait_until(lambda: not self.run("squeue", "--noheader", "--jobs", job))


@pytest.fixture
def slurm(tmp_path):
    configuration = os.environ.get("PANOSYNTH_SLURM_CONF")
    if not configuration:
        pytest.skip("no private SLURM: see .ci/slurm")
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("SLURM_", "SBATCH_"))
    }
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    return Slurm(inherited | {"SLURM_CONF": configuration, "PATH": path}, tmp_path)
