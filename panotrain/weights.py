"""Weights files: safetensors, with all that is needed to rebuild the network in the header.

The header has one metadata entry, `panotrain`: a JSON object with `format_version`, `network`
(a `NetworkSpec`) and `provenance`.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from panosynth.config import validate
from panosynth.errors import UserError
from panosynth.progress import say

from .baselines import BASELINES
from .networks import NETWORKS, build_network, wrap_module
from .networks.base import Network, NetworkSpec
from .run_files import WEIGHTS_FILE
from .tensor_files import TensorFormat, snapshot

BUNDLED = Path(__file__).with_name("bundled")
FORMAT = TensorFormat(
    key="panotrain",
    version=1,
    if_unreadable="is not a panotrain weights file, or was cut short. "
    f"Give the {WEIGHTS_FILE} that `panotrain fit` wrote, or copy it again.",
)


@dataclass(frozen=True)
class Weights:
    path: Path
    spec: NetworkSpec
    provenance: dict[str, Any]
    """How the weights were made."""
    state: dict[str, Tensor]

    @property
    def scenes(self) -> frozenset[str]:
        """Every scene that they were trained on."""
        return frozenset(self.provenance.get("scenes", ()))

    @property
    def patterns(self) -> tuple[str, ...]:
        """Those of the caches that they were trained on; none if training made its own input."""
        if self.provenance.get("recipe", {}).get("scan_faults"):
            return ()
        caches = self.provenance.get("caches", ())
        return tuple(name for cache in caches for name in cache["patterns"])

    def load_into(self, network: Network) -> Network:
        """Copy the tensors into `network`, which keeps its own precision."""
        own = network.state_dict()
        wrong = sorted(
            name
            for name in own.keys() | self.state.keys()
            if name not in own
            or name not in self.state
            or own[name].shape != self.state[name].shape
        )
        if wrong:
            raise UserError(
                f"{self.path} does not fit this network: {len(wrong)} tensors differ in name or "
                f"shape, such as {wrong[0]}. It was saved from {self.spec.name} of width "
                f"{self.spec.width:g} at {self.spec.size[0]}×{self.spec.size[1]}."
            )
        network.load_state_dict(self.state)
        return network

    def network(self, module: nn.Module | None = None) -> Network:
        """The saved network, in evaluation mode. A user's own is rebuilt around `module`."""
        if module is not None:
            network = wrap_module(module)
            network.spec = self.spec
            return self.load_into(network).eval()
        if self.spec.name not in NETWORKS:
            raise UserError(
                f"{self.path} holds a network named {self.spec.name!r}, which is not built in. "
                "Load it in Python: panotrain.load(path, module=YourModule())."
            )
        # Loading must not disturb the random numbers of the program that asked for it.
        with torch.random.fork_rng(devices=[]), _Undrawn():
            network = build_network(self.spec)
        return self.load_into(network).eval()


class _Undrawn(TorchFunctionMode):
    """Skips drawing initial weights, which takes several times as long as reading saved ones."""

    def __torch_function__(
        self, function: Any, types: Any, arguments: Any = (), options: Any = None
    ) -> Any:
        options = options or {}
        if function in (nn.init.kaiming_uniform_, Tensor.uniform_, Tensor.erfinv_):
            return arguments[0] if arguments else options["tensor"]
        return function(*arguments, **options)


def save_weights(
    path: Path,
    network: Network,
    provenance: Mapping[str, Any],
    state: Mapping[str, Tensor] | None = None,
) -> None:
    """Write `state`, by default the network's own, whole or not at all. Dtypes are kept."""
    document = {"network": network.spec.model_dump(mode="json"), "provenance": dict(provenance)}
    FORMAT.write(path, document, snapshot(network.state_dict() if state is None else state))


def find_weights(model: str | Path) -> Path:
    """The file of a bundled name, a run folder or a weights file. A `Path` is never a name."""
    bundled = {file.stem: file for file in sorted(BUNDLED.glob("*.safetensors"))}
    if isinstance(model, str) and model in bundled:
        if Path(model, WEIGHTS_FILE).is_file():
            say(f"Using the bundled {model}. For the run in this folder, write ./{model}")
        return bundled[model]
    path = Path(model)
    if path.is_file():
        return path
    if (path / WEIGHTS_FILE).is_file():
        return path / WEIGHTS_FILE
    if path.is_dir():
        raise UserError(
            f"{path} holds no {WEIGHTS_FILE}. Give the folder that `panotrain fit` wrote; "
            "if that run was stopped, repeat its command to finish it."
        )
    if model in NETWORKS:
        raise UserError(
            f"{model} comes without weights. Train it with `panotrain fit --model {model}`, "
            "then give the run's folder."
        )
    raise UserError(
        f"There is no model at {path}. Give a run folder, a weights file or one of: "
        f"{', '.join([*bundled, *BASELINES])}."
    )


def read_weights(model: str | Path) -> Weights:
    path = find_weights(model)
    with FORMAT.reading(path) as (document, state):
        spec = validate(NetworkSpec, document["network"], path)
        return Weights(path, spec, dict(document["provenance"]), state)
