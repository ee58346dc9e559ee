"""Run under torchrun: trains every network, and saves what each rank's last step left it with."""

import os
import sys
from pathlib import Path

from safetensors.torch import save_file
from torch.optim.optimizer import register_optimizer_step_post_hook

import panotrain
from panotrain.networks import NETWORKS
from tests.train.networks.specimens import WIDTH, toy_recipe


def main(cache, folder):
    latest = []

    def remember(optimiser, *_):
        weights = [weight for group in optimiser.param_groups for weight in group["params"]]
        latest[:] = [weight.detach().contiguous().clone() for weight in weights]

    register_optimizer_step_post_hook(remember)
    for name in NETWORKS:
        # Three epochs reach each of PENet's phases.
        overrides = {**toy_recipe(pretrain=1, finetune=3), "model": name, "width": WIDTH}
        panotrain.fit(cache, folder / name, overrides=overrides)
        tensors = {str(index): weight for index, weight in enumerate(latest)}
        save_file(tensors, folder / f"{name}-{os.environ['RANK']}.safetensors")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
