"""Tiny networks, batches and runs."""

import torch

from panosynth.cameras import Camera
from panosynth.errors import UserError
from panotrain.camera_batch import camera_batch
from panotrain.devices import place
from panotrain.networks import NetworkSpec, build_network
from panotrain.training.objectives import Problem

WIDTH = 1 / 16
PANORAMA = Camera.equirectangular(64, 32)
PINHOLE = Camera.pinhole(76, 57, 70, 70, 37, 29)


def tiny(name, camera=PANORAMA, **settings):
    torch.manual_seed(0)
    shape = {"size": (camera.width, camera.height), "panoramic": camera.panoramic}
    spec = NetworkSpec(name=name, **{"width": WIDTH, **shape, **settings})
    return place(build_network(spec), torch.device("cpu"))


def shaken(network):
    """Move all weights a little, as training would, so that no layer is left at zero."""
    with torch.no_grad():
        for parameter in network.parameters():
            parameter.add_(0.02 * torch.randn_like(parameter))
    return network


def settled(network, batch):
    """A shaken network in eval mode, whose batch norms hold the statistics of `batch`."""
    for layer in shaken(network).modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1.0
    with torch.no_grad():
        network(*batch[:3])
    return network.eval()


def serves(network, camera):
    try:
        network.check_input(camera.width, camera.height, camera.panoramic)
    except UserError:
        return False
    return True


def problem(camera=PANORAMA, count=2, seed=0):
    """Waves of depth from 1 to 5 m, a tenth of it measured, and colour that follows it."""
    generator = torch.Generator().manual_seed(seed)
    down, across = torch.rand(2, count, 1, 1, 1, generator=generator) * 2 * torch.pi
    rows = torch.arange(camera.height)[:, None] / camera.height
    columns = torch.arange(camera.width) / camera.width
    depth = 3 + torch.sin(down + 3 * rows) + torch.sin(across + 2 * torch.pi * columns)
    rgb = depth / 6 + 0.1 * torch.rand(count, 3, camera.height, camera.width, generator=generator)
    sparse = depth * (torch.rand(depth.shape, generator=generator) < 0.1)
    rgb = rgb.contiguous(memory_format=torch.channels_last)
    return Problem(rgb, sparse, camera_batch([camera]), depth)


def losses_of_training(network, batch, steps, rate=3e-3):
    optimiser = torch.optim.Adam(network.parameters(), rate, betas=(0.9, 0.9), fused=True)
    losses = []
    for _ in range(steps):
        loss = network.training_step(*batch)[0] / batch.target.count_nonzero()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        losses.append(loss.item())
    return losses


def toy_recipe(pretrain, finetune):
    return {
        "batch_size": 3,
        "mask.patch": 8,
        "pretrain.epochs": pretrain,
        "finetune.epochs": finetune,
        "runtime.device": "cpu",
        "runtime.workers": 0,
        "runtime.tensorboard": False,
    }
