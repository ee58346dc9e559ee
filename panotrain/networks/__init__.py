"""The networks, by name. Registering one here also enrols it in the contract tests."""

from collections.abc import Iterator, Mapping
from importlib import import_module

import torch

from panosynth.errors import UserError, unknown_name

from .base import Network, NetworkSpec
from .custom import CUSTOM, wrap_module

__all__ = ["NETWORKS", "Network", "NetworkSpec", "build_network", "count_parameters", "wrap_module"]


class _Registry(Mapping[str, type[Network]]):
    """Imports a network's module only when its class is asked for."""

    def __init__(self, places: dict[str, str]) -> None:
        self._places = places

    def __getitem__(self, name: str) -> type[Network]:
        module, _, attribute = self._places[name].partition(":")
        return getattr(import_module(f".{module}", __name__), attribute)

    def __iter__(self) -> Iterator[str]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._places)


NETWORKS = _Registry(
    {
        "guidenet": "guidenet:GuideNet",
        "guidenet-small": "guidenet:SmallGuideNet",
        "unifuse": "unifuse:UniFuse",
        "hohonet-resnet": "hohonet:ResNetHoHoNet",
        "hohonet-hardnet": "hohonet:HarDNetHoHoNet",
        "enet": "enet:ENet",
        "penet": "penet:PENet",
        "tpvd": "tpvd:TPVD",
        "panofill": "panofill:PanoFill",
    }
)


def build_network(spec: NetworkSpec) -> Network:
    """A network with fresh weights, drawn from torch's global generator."""
    if spec.name == CUSTOM:
        raise UserError(
            "This network is a module of your own, whose code is not saved with its weights. "
            "Build it in Python and pass it to panotrain.networks.wrap_module."
        )
    if spec.name not in NETWORKS:
        raise unknown_name("network", spec.name, NETWORKS)
    return NETWORKS[spec.name](spec)


def count_parameters(spec: NetworkSpec) -> int:
    """Counted without allocating any weights."""
    with torch.device("meta"):
        return sum(parameter.numel() for parameter in build_network(spec).parameters())
