"""Updating the weights, so that a bad step leaves no trace and the host never waits."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn

from .recipe import Optimiser


class Updater:
    def __init__(self, network: nn.Module, settings: Optimiser) -> None:
        self.parameters = dict(network.named_parameters())
        self.clip = settings.clip
        children = defaultdict(list)
        for name, parameter in self.parameters.items():
            children[name.partition(".")[0]].append(parameter)
        groups = [{"params": members, "child": child} for child, members in children.items()]
        self.optimiser: Any = _build(groups, settings)
        self.statistics = _Statistics(network)

    def step(self, sound: Tensor, rate: float, factors: Mapping[str, float]) -> Tensor:
        """Update if `sound` holds and the gradient is finite; else undo the forward passes.

        `factors` scale the rate of the network's children. Returns whether it updated.
        """
        weights = self.parameters.values()
        gradients = [weight.grad for weight in weights if weight.grad is not None]
        norm = nn.utils.get_total_norm(gradients, foreach=True)
        sound = sound & norm.isfinite()
        if self.clip:
            nn.utils.clip_grads_with_norm_(weights, self.clip, norm, foreach=True)
        for group in self.optimiser.param_groups:
            group["lr"] = rate * factors.get(group["child"], 1)
        if self.optimiser.defaults.get("fused"):
            # Read on the device, as it is for torch.amp.GradScaler.
            self.optimiser.found_inf = (~sound).float()
            self.optimiser.step()
        elif sound:
            self.optimiser.step()
        self.statistics.keep_if(sound)
        return sound

    def state(self) -> dict[str, Tensor]:
        return {
            f"{name}/{key}": value
            for name, parameter in self.parameters.items()
            for key, value in self.optimiser.state.get(parameter, {}).items()
        }

    def restore(self, state: Mapping[str, Tensor]) -> None:
        for label, value in state.items():
            name, _, key = label.rpartition("/")
            parameter = self.parameters[name]
            if value.shape == parameter.shape:
                # Fused kernels walk raw memory, so a moment must be laid out like its parameter.
                value = torch.empty_like(parameter, dtype=value.dtype).copy_(value)
            self.optimiser.state[parameter][key] = value.to(parameter.device)


def _build(groups: list[dict], settings: Optimiser) -> torch.optim.Optimizer:
    options: dict[str, Any] = {"betas": settings.betas, "weight_decay": settings.weight_decay}
    if settings.name == "muon":
        from .muon import Muon

        return Muon(groups, lr=1.0, **options)
    return FusedAdam(groups, decoupled_weight_decay=settings.name == "adamw", **options)


class FusedAdam(torch.optim.Adam):
    """torch's CPU kernel transposes each channels-last gradient, which takes longer than the
    update. So it is shown such filters with their axes in the order of memory."""

    def __init__(self, parameters: Any, **options: Any) -> None:
        super().__init__(parameters, fused=True, **options)

    def step(self, closure: None = None) -> None:  # type: ignore[override]
        weights = [weight for group in self.param_groups for weight in group["params"]]
        filters = [w for w in weights if w.is_cpu and w.dim() == 4 and not w.is_contiguous()]
        self._move_axis(filters, 1, -1)
        try:
            super().step()
        finally:
            self._move_axis(filters, -1, 1)

    def _move_axis(self, filters: list[Tensor], source: int, destination: int) -> None:
        for weight in filters:
            for tensor in (weight, weight.grad, *self.state.get(weight, {}).values()):
                if tensor is not None and tensor.dim():
                    tensor.data = tensor.data.movedim(source, destination)


class _Statistics:
    """Running statistics, such as batch norm's, which change before the loss is known."""

    def __init__(self, network: nn.Module) -> None:
        groups = defaultdict(list)
        for buffer in changing_buffers(network):
            groups[buffer.dtype].append(buffer)
        self.groups = list(groups.values())
        self.mark()

    def mark(self) -> None:
        """Take the present values as the ones to return to."""
        self.marked = [_joined(group) for group in self.groups]

    def keep_if(self, sound: Tensor) -> None:
        for group, marked in zip(self.groups, self.marked, strict=True):
            now = _joined(group)
            torch.where(sound & now.isfinite(), now, marked, out=marked)
            pieces = marked.split([buffer.numel() for buffer in group])
            torch._foreach_copy_(group, [p.view_as(b) for p, b in zip(pieces, group, strict=True)])


def _joined(tensors: list[Tensor]) -> Tensor:
    return torch.cat([tensor.reshape(-1) for tensor in tensors])


def changing_buffers(network: nn.Module) -> list[Tensor]:
    """The buffers that are saved with the weights. The rest are constants."""
    saved = network.state_dict().keys()
    return [buffer for name, buffer in network.named_buffers() if name in saved]


class Average:
    """A moving average of weights and statistics. With a decay of 0 it holds nothing."""

    def __init__(self, network: nn.Module, decay: float) -> None:
        self.decay = decay
        tensors = network.state_dict() if decay else {}
        self.live = {name: value for name, value in tensors.items() if value.is_floating_point()}
        self.state = {name: value.clone() for name, value in self.live.items()}

    def update(self, step: int) -> None:
        if self.decay:
            # A short memory at first, or the initial weights would linger.
            decay = min(self.decay, step / (step + 10))
            torch._foreach_lerp_(list(self.state.values()), list(self.live.values()), 1 - decay)

    def restore(self, state: Mapping[str, Tensor]) -> None:
        for name, value in self.state.items():
            value.copy_(state[name])

    def adopt(self) -> None:
        """Make the average the network's weights."""
        for name, value in self.live.items():
            value.copy_(self.state[name])

    @contextmanager
    def adopted(self) -> Iterator[None]:
        before = {name: value.clone() for name, value in self.live.items()}
        self.adopt()
        try:
            yield
        finally:
            for name, value in self.live.items():
                value.copy_(before[name])
