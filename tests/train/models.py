"""Small untrained weights files, for tests of whatever loads one."""

import torch

from panotrain.networks import NetworkSpec, build_network
from panotrain.weights import save_weights


def tiny_network(name="guidenet-small", size=(64, 32), **spec):
    with torch.random.fork_rng():
        torch.manual_seed(0)
        return build_network(NetworkSpec(name=name, width=0.03, size=size, **spec)).eval()


def tiny_weights(path, scenes=(), **spec):
    save_weights(path, tiny_network(**spec), {"scenes": list(scenes)})
    return path
