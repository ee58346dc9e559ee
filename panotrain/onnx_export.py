"""Writing a network as ONNX, and checking the file against torch."""

import logging
import math
import os
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import torch
from onnxscript import ir, optimizer
from torch import Tensor, nn

from panosynth.cameras import Camera, Intrinsics
from panosynth.errors import UserError, spare_other_file
from panosynth.files import replacing
from panosynth.progress import say
from panosynth.rooms import render
from panosynth.seeding import generator

from .camera_batch import CameraBatch, camera_batch
from .completion import FLOOR, HOLE_CODES_FROM, is_measured, load
from .completion_network import MAX_WHOLE_FRAME, as_batch
from .networks import Network

INPUTS = ("rgb", "sparse")
DENSITY = 0.07
TOLERANCE = 1e-3
"""The largest difference from torch that passes, as a share of the greatest depth."""


class _Completion(nn.Module):
    """`Completer.complete` as one graph, for one camera."""

    rays: Tensor

    def __init__(self, network: Network, camera: Camera, denoise: bool) -> None:
        super().__init__()
        self.network, self.wraps, self.denoise = network, camera.panoramic, denoise
        self.register_buffer("rays", camera_batch([camera]).rays.contiguous())

    def forward(self, rgb: Tensor, sparse: Tensor) -> Tensor:
        measured = is_measured(sparse)
        nearest = torch.where(measured, sparse, HOLE_CODES_FROM).min()
        camera = CameraBatch(self.rays, self.wraps)
        dense = self.network(rgb, torch.where(measured, sparse, 0), camera).maximum(FLOOR * nearest)
        return dense if self.denoise else torch.where(measured, sparse, dense)


def export_onnx(
    name: str | Path,
    path: Path,
    size: tuple[int, int] | None = None,
    intrinsics: Intrinsics | None = None,
    denoise: bool = False,
) -> float:
    """Write a model for frames of one size, by default that of its training, and one camera.

    The file takes `rgb` (1×3×H×W, 0–1) and `sparse` (1×1×H×W metres) and gives `depth`. It is kept
    only if onnxruntime agrees with torch on a rendered room. Returns their largest difference
    in metres.
    """
    model = load(name, "cpu", precision="float32")
    if model.network is None:
        raise UserError(f"{model.name} is not a network. Give a run, weights or panofill.")
    spare_other_file(path, [".onnx"])
    size = size or model.network.spec.size
    if not (intrinsics or model.network.spec.panoramic):
        raise UserError(f"{name} was trained on pinhole frames. Give --intrinsics FX,FY,CX,CY.")
    camera = Camera(*size, intrinsics) if intrinsics else Camera.equirectangular(*size)
    # Even for a network that works in tiles, since an exported graph runs many of them at once.
    if math.prod(size) > math.prod(MAX_WHOLE_FRAME):
        raise UserError(
            f"An ONNX file serves frames up to {'×'.join(map(str, MAX_WHOLE_FRAME))}. "
            "Give a smaller --size."
        )
    model.network.check_input(*size, camera.panoramic)
    say(f"Tracing {model.name} at {size[0]}×{size[1]}.")
    graph = _Completion(model.network, camera, denoise).eval()
    with replacing(path) as temporary:
        # Traced on one room and checked on another, so that nothing of the first can be baked in.
        _write(graph, _tensors(*_room(0, camera)), temporary)
        rgb, sparse = _room(1, camera)
        inputs = dict(zip(INPUTS, map(Tensor.numpy, _tensors(rgb, sparse)), strict=True))
        expected = model.complete(rgb, sparse, camera, denoise)
        difference = float(
            np.abs(open_session(temporary).run(None, inputs)[0][0, 0] - expected).max()
        )
        if not difference <= TOLERANCE * expected.max():
            raise UserError(
                f"onnxruntime and torch differ by up to {difference:.3g} m on {model.name}, so "
                f"{path} was not written. Upgrade onnxruntime and onnxscript, then try again."
            )
    return difference


def open_session(path: Path) -> Any:
    """An onnxruntime session on the CPU."""
    # Unless told otherwise before it is imported, onnxruntime sends usage data to Microsoft.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    return onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])


def _room(seed: int, camera: Camera) -> tuple[np.ndarray, np.ndarray]:
    frame = render(seed, camera)
    assert frame.depth is not None
    measured = generator("export", seed).random((camera.height, camera.width)) < DENSITY
    return frame.rgb, frame.depth * measured


def _tensors(rgb: np.ndarray, sparse: np.ndarray) -> tuple[Tensor, ...]:
    return tuple(tensor.contiguous() for tensor in as_batch(rgb, sparse, torch.device("cpu")))


def _write(graph: nn.Module, example: tuple[Tensor, ...], path: Path) -> None:
    # The exporter reports on its own internals, and on libraries that are not used here.
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with torch.no_grad(), warnings.catch_warnings(action="ignore", category=FutureWarning):
        program = torch.onnx.export(
            graph,
            example,
            input_names=INPUTS,
            output_names=["depth"],
            optimize=False,
            verbose=False,
        )
    assert program is not None
    # The full optimiser takes time quadratic in the nodes, for rewrites that runtimes do anyway.
    optimizer.inline(program.model)
    optimizer.fold_constants(program.model, onnx_shape_inference=True)
    optimizer.remove_unused_nodes(program.model)
    # Folding leaves a copy of a frame-sized table for each place that computed it.
    ir.passes.common.DeduplicateHashedInitializersPass()(program.model)
    # Each node carries a stack trace, with the paths of the machine that exported it.
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()
    program.save(path, external_data=False)
