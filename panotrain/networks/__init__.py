"""The networks, by name. Registering one here also enrols it in the contract tests."""

import torch

from panosynth.errors import UserError, unknown_name

from .base import Network, NetworkSpec
from .custom import CUSTOM, wrap_module
from .enet import ENet
from .guidenet import GuideNet, SmallGuideNet
from .hohonet import HarDNetHoHoNet, ResNetHoHoNet
from .panofill import PanoFill
from .penet import PENet
from .tpvd import TPVD
from .unifuse import UniFuse

__all__ = ["NETWORKS", "Network", "NetworkSpec", "build_network", "count_parameters", "wrap_module"]

NETWORKS: dict[str, type[Network]] = {
    "guidenet": GuideNet,
    "guidenet-small": SmallGuideNet,
    "unifuse": UniFuse,
    "hohonet-resnet": ResNetHoHoNet,
    "hohonet-hardnet": HarDNetHoHoNet,
    "enet": ENet,
    "penet": PENet,
    "tpvd": TPVD,
    "panofill": PanoFill,
}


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
