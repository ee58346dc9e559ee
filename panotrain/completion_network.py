"""Running a network on one frame of numpy arrays."""

import numpy as np
import torch
from torch import Tensor

from panosynth.cameras import Camera
from panosynth.errors import UserError

from .camera_batch import CameraBatch, camera_batch
from .devices import autocast, choose_device, keep_freed_memory, place, uses_bf16
from .networks import Network

MAX_WHOLE_FRAME = 4096, 2048
"""For networks that hold the features of the whole frame in memory at once."""


class NetworkRunner:
    def __init__(self, network: Network, device: str | torch.device | None, precision: str) -> None:
        self.device = choose_device(device)
        uses_bf16(self.device, precision)  # Refuses an unknown name now, not at the first frame.
        if self.device.type == "cpu":
            keep_freed_memory(bounded=True)
        self.network = place(network, self.device).eval()
        self.precision = precision
        self._latest: tuple[Camera, CameraBatch] | None = None

    def __call__(self, rgb: np.ndarray, sparse: np.ndarray, camera: Camera) -> np.ndarray:
        _check_frame(self.network, camera)
        try:
            with torch.inference_mode(), autocast(self.device, self.precision):
                depth = self.network(*as_batch(rgb, sparse, self.device), self._rays(camera))
        except torch.OutOfMemoryError:
            raise UserError(
                f"A {camera.width}×{camera.height} frame does not fit in the memory of "
                f"{self.device}. Shrink it, or choose the device cpu."
            ) from None
        return depth.detach()[0, 0].float().cpu().numpy()

    def _rays(self, camera: Camera) -> CameraBatch:
        latest = self._latest
        if latest is None or latest[0] != camera:
            latest = self._latest = camera, camera_batch([camera]).to(self.device)
        return latest[1]


def as_batch(rgb: np.ndarray, sparse: np.ndarray, device: torch.device) -> tuple[Tensor, Tensor]:
    """H×W×3 uint8 and H×W float32 to a network's inputs. Colour stays channels-last."""
    colour = torch.from_numpy(np.array(rgb, order="C")).to(device)[None].permute(0, 3, 1, 2)
    return colour.float().div_(255), torch.from_numpy(sparse).to(device)[None, None]


def _check_frame(network: Network, camera: Camera) -> None:
    width, height = MAX_WHOLE_FRAME
    if camera.width * camera.height > width * height and not network.any_size:
        raise UserError(
            f"{network.spec.name} takes frames up to {width}×{height}, and this is "
            f"{camera.width}×{camera.height}. Shrink it, or use the model panofill."
        )
    network.check_input(camera.width, camera.height, camera.panoramic)
