"""Whole processes, from start to exit, beside one that only imports the libraries that the job
cannot do without. Compiled kernels come from numba's cache, as on any run but the first.

The last row gives `generate` an empty cache of kernels, and reads numba's own clock."""

import os
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from panosynth.images import write_colour, write_depth

from .harness import Row, seconds

PROGRAMS = Path(sys.executable).parent
FIRST_SPARSIFY = "import numpy, panosynth; panosynth.sparsify(numpy.ones((256, 512)))"
COMPILING = """
import sys
from numba.core import event
from panosynth_cli.synth import main
with event.install_listener("numba:compile", event.TimingListener()) as clock:
    main(sys.argv[1:], standalone_mode=False)
print(clock.duration if clock.done else 0)
"""


def compiling(scratch: Path) -> Row:
    write_colour(scratch / "scan/a_rgb.png", np.zeros((32, 64, 3), np.uint8))
    write_depth(scratch / "scan/a_depth.png", np.ones((32, 64)), 1000)

    def spent(cache: str) -> float:
        arguments = f"generate folder scan -o {cache} --depth-scale 1000".split()
        printed = subprocess.check_output(
            [sys.executable, "-c", COMPILING, *arguments],
            cwd=scratch,
            env=os.environ | {"NUMBA_CACHE_DIR": str(scratch / "kernels")},
            stderr=subprocess.DEVNULL,
        )
        return float(printed.split()[-1])

    first, second = spent("first"), spent("second")
    return Row("compiling, in a second `generate`", second, "in the first", first, within=0)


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
            repeats=3,
        )
        yield Row(f"`{command}`", ours, f"`import {libraries}`", theirs, within=within)
    ours, theirs = seconds(
        partial(launch, [sys.executable, "-c", FIRST_SPARSIFY]),
        partial(launch, [sys.executable, "-c", "import py360convert"]),
        repeats=3,
    )
    yield Row("a first `sparsify`, 512×256", ours, "`import py360convert`", theirs, within=2)
    yield compiling(scratch)
