"""One completion by the bundled model on the CPU, from numpy arrays to a numpy array.

The input is a room under the scanning pattern, and the time includes the fill. The peers are
this project's own GuideNet (its forward pass alone, channels-last) and scipy's linear `griddata`
(on the missing pixels alone, with no wrapping). panofill always computes in float32; GuideNet is
also shown in bf16 where the hardware has it. `griddata` runs after panofill, not in turns with it,
because it leaves BLAS threads spinning that slow whatever comes next.
"""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import torch
from scipy.interpolate import griddata

import panotrain
from panosynth import Camera, sparsify
from panosynth.rooms import render
from panotrain.camera_batch import camera_batch
from panotrain.completion_network import as_batch
from panotrain.devices import autocast, has_bf16, place
from panotrain.networks import NetworkSpec, build_network

from .harness import Row, seconds

CPU = torch.device("cpu")


def _scan(height: int) -> tuple[np.ndarray, np.ndarray]:
    frame = render(0, Camera.equirectangular(2 * height, height))
    return frame.rgb, sparsify(frame.depth, "scanning", 0)


def _griddata(sparse: np.ndarray) -> np.ndarray:
    return griddata(np.argwhere(sparse), sparse[sparse > 0], np.argwhere(sparse == 0))


def run(scratch: Path) -> Iterator[Row]:
    model = panotrain.load("panofill", CPU)
    rgb, sparse = _scan(256)
    what, complete = "panofill, 512×256", partial(model.complete, rgb, sparse)
    (ours,), (theirs,) = (
        seconds(call, repeats=15) for call in (complete, partial(_griddata, sparse))
    )
    yield Row(what, ours, "griddata", theirs, faster_by=2)

    guidenet = place(build_network(NetworkSpec(name="guidenet")), CPU).eval()
    inputs = *as_batch(rgb, sparse, CPU), camera_batch([Camera(512, 256)])

    def forward(precision: str) -> None:
        with torch.inference_mode(), autocast(CPU, precision):
            guidenet(*inputs)

    ours, theirs = seconds(complete, partial(forward, "float32"), repeats=7)
    yield Row(what, ours, "GuideNet's forward pass, float32", theirs, faster_by=10)
    if has_bf16(CPU):
        ours, theirs = seconds(complete, partial(forward, "bf16"), repeats=7)
        yield Row(what, ours, "GuideNet's forward pass, bf16", theirs, faster_by=2)

    rgb, sparse = _scan(1024)
    (large,) = seconds(partial(model.complete, rgb, sparse), repeats=3)
    (theirs,) = seconds(partial(_griddata, sparse), repeats=1)
    yield Row("panofill, 2048×1024", large, "griddata", theirs, faster_by=2)
    huge = np.tile(rgb, (4, 4, 1)), np.tile(sparse, (4, 4))
    (ours,) = seconds(partial(model.complete, *huge), repeats=1, warm=False)
    yield Row("panofill, 8192×4096", ours, "16 at 2048×1024", 16 * large, within=1.5)
