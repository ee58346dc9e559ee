"""`load(model).complete(rgb, sparse)`: dense depth from colour and sparse depth."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from panosynth.cameras import Camera
from panosynth.errors import UserError
from panosynth.images.units import LARGEST_16_BIT, LARGEST_HALF

from .baselines import BASELINES

if TYPE_CHECKING:
    import torch

    from .networks import Network

LARGEST_FRAME = 16384 * 8192
"""In pixels."""
HOLE_CODES_FROM = 1e9
"""Renderers mark a hole with a huge value, such as 1e10."""
FLOOR = 1e-3
"""No output is nearer than this share of the nearest measurement."""
Depth = TypeVar("Depth", np.ndarray, "torch.Tensor")


def is_measured(depth: Depth) -> Depth:
    """The largest half float and 16-bit integer are hole codes. Beyond them, 80 m in mm is not."""
    in_range = (depth > 0) & (depth < HOLE_CODES_FROM)
    return in_range & (depth != LARGEST_HALF) & (depth != LARGEST_16_BIT)


@dataclass(frozen=True)
class Completer:
    """A network or a baseline, ready to use. `load` makes one."""

    name: str
    estimate: Callable[[np.ndarray, np.ndarray, Camera], np.ndarray] = field(repr=False)
    network: "Network | None" = field(default=None, repr=False)
    """None for a baseline."""
    trained_scenes: frozenset[str] = field(default=frozenset(), repr=False)
    trained_patterns: tuple[str, ...] = ()
    """Empty for a model that is meant for any pattern."""

    @property
    def needs_metres(self) -> bool:
        """If not, depth may be in any unit, and comes back in the same."""
        return self.network is not None and not self.network.scale_equivariant

    def complete(
        self,
        rgb: ArrayLike,
        sparse: ArrayLike,
        camera: Camera | None = None,
        denoise: bool = False,
    ) -> np.ndarray:
        """H×W×3 uint8 colour and H×W float metres to H×W float32 metres, finite and positive.

        Zero, negative and non-finite depth and hole codes count as missing. Measured pixels come
        back unchanged, unless `denoise` lets the network replace them. No cap is applied.
        Without a `camera`, the frame must be a 2:1 panorama.
        """
        rgb, sparse = _checked_arrays(rgb, sparse)
        camera = _checked_camera(camera, sparse.shape[1], sparse.shape[0])
        measured = np.flatnonzero(is_measured(sparse))
        if not len(measured):
            raise UserError(
                "The sparse depth holds no measurement: every pixel is zero, negative, not finite "
                "or a hole code. Check the depth and its unit."
            )
        values = sparse.ravel()[measured]
        cleaned = np.zeros(sparse.shape, np.float32)
        cleaned.ravel()[measured] = values
        dense = np.maximum(self.estimate(rgb, cleaned, camera), FLOOR * values.min(), order="C")
        if not (dense.min() > 0 and dense.max() < np.inf):
            raise UserError(
                f"{self.name} gave depth that is not finite and positive. Check that the input "
                "is in metres, and that the model's training did not diverge."
            )
        if not denoise:
            dense.ravel()[measured] = values
        return dense

    def mismatch(self, size: tuple[int, int], panoramic: bool) -> str | None:
        """A warning, if frames of this kind are not what the network was trained on."""
        if self.network is None or self.network.any_size:
            return None
        spec = self.network.spec
        if (spec.size, spec.panoramic) == (size, panoramic):
            return None
        return (
            f"{self.name} was trained on {_frames(spec.size, spec.panoramic)}, "
            f"and these are {_frames(size, panoramic)}. Expect worse results."
        )


def load(
    model: str | Path,
    device: "str | torch.device | None" = None,
    *,
    precision: str = "auto",
    module: "torch.nn.Module | None" = None,
) -> Completer:
    """Load a run folder, a weights file, a bundled model, `linear` or `nearest`.

    `device` defaults to a GPU if there is one. `precision` is `bf16`, `float32`, or `auto` for
    bf16 where the hardware has it. For weights of a network of your own, pass a new `module`.
    """
    if isinstance(model, str) and model in BASELINES:
        baseline = BASELINES[model]
        return Completer(model, lambda _, sparse, camera: baseline(sparse, camera.panoramic))

    from .completion_network import NetworkRunner
    from .weights import read_weights

    weights = read_weights(model)
    runner = NetworkRunner(weights.network(module), device, precision)
    return Completer(str(model), runner, runner.network, weights.scenes, weights.patterns)


def _frames(size: tuple[int, int], panoramic: bool) -> str:
    return f"{size[0]}×{size[1]} {'panoramas' if panoramic else 'pinhole frames'}"


def _checked_arrays(rgb: ArrayLike, sparse: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    colour, depth = np.asarray(rgb), np.asarray(np.ma.filled(sparse, 0))
    if colour.dtype != np.uint8 or colour.ndim != 3 or colour.shape[2] != 3:
        raise UserError(
            f"rgb is {colour.dtype} of shape {colour.shape}. "
            "Give an H×W×3 uint8 array in RGB order, without alpha."
        )
    if depth.dtype.kind != "f" or depth.ndim != 2:
        raise UserError(
            f"sparse is {depth.dtype} of shape {depth.shape}. Give an H×W float array in metres: "
            "divide whole numbers by their units per metre."
        )
    if colour.shape[:2] != depth.shape:
        raise UserError(
            f"rgb is {colour.shape[1]}×{colour.shape[0]} but sparse is "
            f"{depth.shape[1]}×{depth.shape[0]}. Resize the colour to the depth's size."
        )
    if depth.size > LARGEST_FRAME:
        raise UserError(
            f"The frame has {depth.size:,} pixels, and the limit is {LARGEST_FRAME:,}. Shrink it."
        )
    with np.errstate(over="ignore"):
        return colour, np.ascontiguousarray(depth, np.float32)


def _checked_camera(camera: Camera | None, width: int, height: int) -> Camera:
    if camera is None:
        if width != 2 * height:
            raise UserError(
                f"The frame is {width}×{height}, which is not a 2:1 panorama. For a pinhole frame "
                "give its intrinsics: camera=panosynth.Camera.pinhole(w, h, fx, fy, cx, cy)."
            )
        return Camera.equirectangular(width, height)
    if not isinstance(camera, Camera):
        raise UserError(f"camera is a {type(camera).__name__}. Give a panosynth.Camera.")
    if (camera.width, camera.height) != (width, height):
        raise UserError(
            f"The camera is {camera.width}×{camera.height} but the frame is {width}×{height}. "
            f"If the frame was resized, pass camera.resized({width}, {height})."
        )
    return camera
