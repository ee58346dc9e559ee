"""`fit`: check everything that can be checked, assemble a run, and start or resume it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

import torch
from torch import nn

from panosynth.config import validate
from panosynth.errors import UserError
from panosynth.seeding import derive_seed

from ..devices import choose_device, place, tune_for_training, uses_bf16
from ..distributed import World, join, leaving_on_failure
from ..networks import CUSTOM, Network, NetworkSpec, build_network, wrap_module
from ..weights import Weights, read_weights
from .corpus import Corpus
from .examples import Examples
from .gradients import Gradients
from .interruption import Interrupted, listening
from .learner import Course
from .loop import Loop
from .objectives import Completion, MaskedCompletion, Objective
from .provenance import provenance, run_facts
from .recipe import BASE, FOR_TRAINED_WEIGHTS, Recipe, load_recipe, parse_overrides
from .resuming import Bookmark
from .run_folder import RunFolder
from .stream import Stream

Location = str | PathLike[str]


def fit(
    caches: Location | Iterable[Location],
    output: Location,
    recipe: str | Path | Recipe | None = None,
    *,
    overrides: Mapping[str, Any] | Iterable[str] = (),
    network: nn.Module | None = None,
    pretrain_on: Location | Iterable[Location] = (),
    init: str | Path | None = None,
) -> Path:
    """Pre-train on `caches` and `pretrain_on`, fine-tune on `caches`; return the weights' path.

    `overrides` change the recipe, as in `{"pretrain.epochs": 10}`. `network` is a module of your
    own, to train instead of the recipe's; it ends up holding the chosen weights. `init` is a
    model to start from. Without `recipe`, the run is the paper's: all of it, or its fine-tuning
    if `init` is pre-trained. A finished model gets `adapt`. The same call resumes a run that was
    killed, or that raised `Interrupted` on a signal, and returns at once from a finished one.
    """
    with listening() as listener, ExitStack() as held:
        changes = overrides if isinstance(overrides, Mapping) else parse_overrides(overrides)
        initial = read_weights(init) if init else None
        own = None if network is None else wrap_module(network)
        chosen = recipe or _default_recipe(initial)
        recipe = load_recipe(chosen, changes)
        recipe = _with_network(recipe, changes, own, initial)
        device = choose_device(recipe.runtime.device)
        world = join(device)
        _check_ranks(recipe, world, device)
        corpus = Corpus(_paths(caches), _paths(pretrain_on), recipe)
        held.enter_context(torch.random.fork_rng([device] if device.type == "cuda" else []))
        model = _prepare_network(recipe, corpus, own, initial)
        streams = _streams(recipe, corpus, world, device)
        facts = run_facts(model, corpus, initial)
        folder = RunFolder(Path(output).expanduser())
        status = world.on_first(lambda: folder.claim(recipe, facts, held))
        if status == "finished":
            world.say(f"The run in {folder.path} is already finished.")
        else:
            for note in corpus.notes:
                world.say(note)
            if _is_finished(initial) and recipe.pretrain.epochs:
                world.say(
                    f"{init} is already fine-tuned, and masked pre-training will undo that. "
                    "To build on it instead, give --pretrain-epochs 0 or --recipe adapt."
                )
            if initial is None and own is None and (advice := _advice(chosen, recipe, device)):
                world.say(advice)
            gradients, courses = _plan(place(model, device), streams, world, device)
            bookmark = Bookmark(folder.checkpoint, courses, world, listener, status == "started")
            loop = Loop(bookmark, gradients, folder, provenance(recipe, corpus, initial))
            with closing(loop), _explaining_full_memory(courses), leaving_on_failure(Interrupted):
                loop.run(defend_initial=_is_finished(initial))
        if own is not None:
            read_weights(folder.model).load_into(own).eval()
    return folder.model


def _paths(given: Location | Iterable[Location]) -> list[Path]:
    return [Path(given)] if isinstance(given, str | PathLike) else [Path(each) for each in given]


def _is_finished(initial: Weights | None) -> bool:
    return initial is not None and initial.provenance.get("stage") != "pretrain"


def _default_recipe(initial: Weights | None) -> str | Recipe:
    if _is_finished(initial):
        return FOR_TRAINED_WEIGHTS
    return load_recipe(BASE, {"pretrain.epochs": 0}) if initial else BASE


def _advice(chosen: str | Path | Recipe, recipe: Recipe, device: torch.device) -> str | None:
    """For a run from random weights that its user may not have meant."""
    if chosen == FOR_TRAINED_WEIGHTS or (chosen == BASE and recipe.model == "panofill"):
        return (
            f"This {recipe.model} starts from random weights. "
            "To build on the bundled model instead, give --init panofill and another -o."
        )
    if chosen == BASE and device.type == "cpu" and recipe.width >= 1:
        return (
            "The paper's recipe is meant for GPUs: on a CPU, one step can take minutes. "
            "For a quick run, give --recipe demo or --init panofill, and another -o."
        )
    return None


def _check_ranks(recipe: Recipe, world: World, device: torch.device) -> None:
    if recipe.batch_size < world.size:
        raise UserError(
            f"A batch of {recipe.batch_size} would leave some of the {world.size} ranks idle. "
            "The batch size counts all ranks: raise it, or start fewer."
        )
    if device.type == "cuda" and world.size > 1:
        gpus = set(world.gather(str(torch.cuda.get_device_properties(device).uuid)))
        if len(gpus) < world.size:
            raise UserError(
                f"{world.size} ranks are on {len(gpus)} GPUs, but each needs its own. "
                "Start one rank for each GPU, and leave out --device."
            )


def _with_network(
    recipe: Recipe, changes: Mapping[str, Any], own: Network | None, initial: Weights | None
) -> Recipe:
    """A given module or given weights decide the network, whatever the recipe says."""
    given = initial if own is None else own
    if given is None:
        return recipe
    spec = given.spec
    fixed: dict[str, Any] = {"model": spec.name, "width": spec.width}
    if spec.name != CUSTOM:
        fixed["colour_only"] = spec.colour_only
    for key, value in fixed.items():
        if key in changes and getattr(recipe, key) != value:
            raise UserError(
                f"The {'network' if given is own else 'initial weights'} given have {key} {value}, "
                f"not {changes[key]}. Leave that setting out."
            )
    return recipe.model_copy(update=fixed)


def _prepare_network(
    recipe: Recipe, corpus: Corpus, own: Network | None, initial: Weights | None
) -> Network:
    first = corpus.feeds[0].cache
    values = {
        "name": recipe.model,
        "width": recipe.width,
        "colour_only": recipe.colour_only,
        "size": first.size,
        "panoramic": first.panoramic,
        "max_depth": corpus.max_depth,
    }
    spec = validate(NetworkSpec, values, "the recipe")
    torch.default_generator.manual_seed(derive_seed(recipe.seed, "network"))
    network = build_network(spec) if own is None else own
    network.spec = spec
    for feed in corpus.feeds:
        network.check_input(*feed.cache.size, feed.cache.panoramic)
    if recipe.augment.crop:
        network.check_input(*recipe.augment.crop, False)
    if not any(parameter.requires_grad for parameter in network.parameters()):
        raise UserError("The network has no parameters to train. Unfreeze some of them.")
    return initial.load_into(network) if initial else network


def _streams(recipe: Recipe, corpus: Corpus, world: World, device: torch.device) -> list[Stream]:
    objectives: dict[str, Objective] = {
        "pretrain": MaskedCompletion(recipe.mask),
        "finetune": Completion(),
    }
    return [
        Stream(pool, Examples(recipe, stage, objectives[stage]), world, device)
        for stage, pool in corpus.pools.items()
    ]


def _plan(
    network: Network, streams: Sequence[Stream], world: World, device: torch.device
) -> tuple[Gradients, list[Course]]:
    """Size every stage before the first starts, so that none can fail for that days later."""
    recipe = streams[0].recipe
    tune_for_training(device)
    gradients = Gradients(network, recipe.runtime, sum(s.steps for s in streams), world, device)
    size = sum(parameter.numel() for parameter in network.parameters())
    precision = "bf16" if uses_bf16(device, recipe.runtime.precision) else "float32"
    ranks = f" with {world.size} ranks" if world.size > 1 else ""
    world.say(f"Training {recipe.model} ({size:,} parameters) on {device} in {precision}{ranks}.")
    courses = []
    for stream in streams:
        specimen, micro_batch = stream.specimen(2), recipe.runtime.micro_batch
        if micro_batch == "auto":
            micro_batch = gradients.samples_that_fit(specimen, 2)
        course = Course(stream, micro_batch)
        batch = min(recipe.batch_size, course.samples)
        passes = gradients.passes(batch, micro_batch)
        world.say(
            f"{course.title.capitalize()}: {course.settings.epochs} × {course.samples} samples "
            f"in batches of {batch}{f', each in {passes} passes' if passes > 1 else ''}; "
            f"{len(stream.pool.val)} for validation."
        )
        courses.append(course)
    return gradients, courses


@contextmanager
def _explaining_full_memory(courses: Sequence[Course]) -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError:
        fewer = max(1, min(course.pass_size for course in courses) // 2)
        raise UserError(
            f"The GPU ran out of memory. Add --set runtime.micro_batch={fewer} to the command: "
            "the run resumes with the same batch, in smaller passes."
        ) from None
