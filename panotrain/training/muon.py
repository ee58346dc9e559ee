"""Muon: momentum, orthogonalised for each kernel (Jordan et al., 2024), beside AdamW."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

# A quintic that drives every singular value towards 1 in a few steps.
_COEFFICIENTS = (3.4445, -4.7750, 2.0315)
_ITERATIONS = 5
_ADAM_SIZE = 0.2
"""The root mean square of a typical AdamW update. Matching it lets both share one rate."""


class Muon(torch.optim.Optimizer):
    """Takes AdamW's settings. Convolution kernels get Muon's update, and all else AdamW's.

    torch's own Muon refuses anything but matrices.
    """

    def __init__(
        self,
        params: Iterable[Any],
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        weight_decay: float = 0.01,
    ) -> None:
        super().__init__(params, {"lr": lr, "betas": betas, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for parameter in group["params"]:
                if parameter.grad is None:
                    continue
                direction = _kernel_direction if parameter.ndim > 2 else _adam_direction
                update = direction(parameter.grad, self.state[parameter], *group["betas"])
                parameter.mul_(1 - group["lr"] * group["weight_decay"])
                parameter.sub_(update, alpha=group["lr"])


def orthogonalise(matrix: Tensor) -> Tensor:
    """The matrix with the same singular vectors, and singular values of about 1."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalise(matrix.T).T
    linear, cubic, quintic = _COEFFICIENTS
    matrix = matrix / matrix.norm().clamp_min(1e-12)
    for _ in range(_ITERATIONS):
        gram = matrix @ matrix.T
        polynomial = torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic)
        matrix = torch.addmm(matrix, polynomial, matrix, beta=linear)
    return matrix


def _kernel_direction(gradient: Tensor, state: dict[str, Tensor], beta: float, _: float) -> Tensor:
    if not state:
        state["exp_avg"] = torch.zeros_like(gradient)
    ahead = gradient.lerp(state["exp_avg"].lerp_(gradient, 1 - beta), beta).flatten(1)
    return orthogonalise(ahead).mul_(_ADAM_SIZE * max(ahead.shape) ** 0.5).reshape(gradient.shape)


def _adam_direction(
    gradient: Tensor, state: dict[str, Tensor], beta: float, square_beta: float
) -> Tensor:
    if not state:
        state["step"] = torch.zeros(())
        state["exp_avg"] = torch.zeros_like(gradient)
        state["exp_avg_sq"] = torch.zeros_like(gradient)
    step = state["step"].add_(1).item()
    mean = state["exp_avg"].lerp_(gradient, 1 - beta) / (1 - beta**step)
    square = state["exp_avg_sq"].lerp_(gradient.square(), 1 - square_beta) / (1 - square_beta**step)
    return mean.div_(square.sqrt_().add_(1e-8))
