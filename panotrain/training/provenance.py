"""What a run's folder and its weights record of how they were made."""

import hashlib
from importlib.metadata import version
from typing import Any

import torch

from panosynth.seeding import derive_seed

from ..networks import Network
from ..weights import Weights
from .corpus import Corpus
from .recipe import Recipe


def run_facts(network: Network, corpus: Corpus, initial: Weights | None) -> dict[str, Any]:
    """What run.json records beside the recipe."""
    digest = None
    if initial:
        with initial.path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
    shapes = [(name, *tensor.shape) for name, tensor in network.state_dict().items()]
    return {
        "network": network.spec.model_dump(mode="json"),
        "architecture": f"{derive_seed(repr(shapes)):016x}",
        "init": digest,
        "caches": corpus.describe(),
        "versions": {"panosynth": version("panosynth"), "torch": str(torch.__version__)},
    }


def provenance(recipe: Recipe, corpus: Corpus, initial: Weights | None) -> dict[str, Any]:
    """What travels with the weights. It names no path, since weights get passed on."""
    inherited = initial.provenance.get("scenes", ()) if initial else ()
    return {
        "recipe": recipe.model_dump(mode="json", exclude={"runtime"}),
        "caches": [
            {key: value for key, value in cache.items() if key != "path"}
            for cache in corpus.describe()
        ],
        "scenes": sorted(corpus.trained_scenes().union(inherited)),
    }
