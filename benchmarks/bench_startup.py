"""Whole processes, from start to exit, beside one that only imports the libraries that the job
cannot do without. Compiled kernels come from numba's cache, as on any run but the first."""

import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from .harness import Row, seconds

PROGRAMS = Path(sys.executable).parent


def run(scratch: Path) -> Iterator[Row]:
    launch = partial(subprocess.run, check=True, capture_output=True, cwd=scratch)
    cases = [
        ("panosynth --help", "click, numpy", 2.5),
        ("panotrain --help", "click, numpy", 2.5),
        ("panosynth datasets", "click, numpy, yaml, pydantic.main, rich.console", 2),
        ("panotrain models", "click, torch", 2),
    ]
    for command, libraries, within in cases:
        program, *arguments = command.split()
        ours, theirs = seconds(
            partial(launch, [PROGRAMS / program, *arguments]),
            partial(launch, [sys.executable, "-c", f"import {libraries}"]),
        )
        yield Row(f"`{command}`", ours, f"`import {libraries}`", theirs, within=within)
