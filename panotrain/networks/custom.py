"""A user's own `nn.Module` as a network."""

from collections.abc import Callable

from torch import Tensor, nn

from panosynth.errors import UserError

from ..camera_batch import CameraBatch
from .base import Network, NetworkSpec

CUSTOM = "custom"
PixelLoss = Callable[[Tensor, Tensor], Tensor]


class CustomNetwork(Network):
    def __init__(self, module: nn.Module, loss: PixelLoss | None) -> None:
        super().__init__(NetworkSpec(name=CUSTOM))
        self.module = module
        self.loss = loss

    def forward(self, rgb: Tensor, sparse: Tensor, camera: CameraBatch) -> Tensor:
        if self.spec.colour_only:
            sparse = sparse.new_zeros(sparse.shape)
        # Training keeps images channels-last, which a module's calls to `view` may not expect.
        camera = camera._replace(rays=camera.rays.contiguous())
        depth = self.module(rgb.contiguous(), sparse.contiguous(), camera)
        # Any other shape would broadcast against the target and train on a wrong loss.
        if not isinstance(depth, Tensor) or depth.shape != sparse.shape:
            found = tuple(depth.shape) if isinstance(depth, Tensor) else type(depth).__name__
            raise UserError(
                f"{type(self.module).__name__}.forward returned {found}. "
                f"Return one tensor of metres, shaped like the sparse input: {tuple(sparse.shape)}."
            )
        return depth.float()

    def pixel_loss(self, prediction: Tensor, target: Tensor) -> Tensor:
        costs = (self.loss or super().pixel_loss)(prediction, target)
        if costs.shape != target.shape:
            raise UserError(
                f"The loss has shape {tuple(costs.shape)}. Return one cost for each pixel, "
                'as torch\'s losses do with reduction="none".'
            )
        return costs


def wrap_module(module: nn.Module, loss: PixelLoss | None = None) -> Network:
    """Make a network of a module whose `forward(rgb, sparse, camera)` returns B×1×H×W metres.

    `loss(prediction, target)` gives each pixel's cost; the default is the absolute error.
    The module is shared, not copied. A `Network` is returned as it is.
    """
    if isinstance(module, Network) and loss is None:
        return module
    return CustomNetwork(module, loss)
