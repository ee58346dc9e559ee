"""`panotrain fit`."""

from pathlib import Path
from typing import Any

import click

from ..training import is_first_rank, resumable

SHORTCUTS = {
    "model": "model",
    "pretrain_epochs": "pretrain.epochs",
    "finetune_epochs": "finetune.epochs",
    "batch_size": "batch_size",
    "seed": "seed",
    "patterns": "patterns",
    "device": "runtime.device",
    "workers": "runtime.workers",
}
"""The options that stand for a key of the recipe."""
PRETRAIN_ON = "--pretrain-on"
FOLDER = click.Path(path_type=Path)


class Fit(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Click would take the C of `A --pretrain-on B C` for a cache to fine-tune on."""
        spelt_out: list[str] = []
        for word in args:
            follows_value = spelt_out[-2:-1] == [PRETRAIN_ON] and not word.startswith("-")
            spelt_out += [PRETRAIN_ON, word] if follows_value else [word]
        try:
            return super().parse_args(ctx, list(spelt_out))
        except click.MissingParameter:
            # In `--pretrain-on B A`, only A is left to fine-tune on.
            if len(spelt_out) > len(args) + 1:
                raise
            return super().parse_args(ctx, args)


@click.command("fit", cls=Fit)
@click.argument("caches", metavar="CACHE...", nargs=-1, required=True, type=FOLDER)
@click.option("-o", "--output", metavar="RUN", required=True, type=FOLDER, help="The run's folder.")
@click.option(
    "--recipe",
    metavar="NAME|FILE",
    help="m3pt (the paper's, and the default), adapt, demo, tpvd, panofill, or a YAML file.",
)
@click.option("--model", metavar="NAME", help="A network from `panotrain models`.")
@click.option(
    "--init",
    metavar="MODEL",
    help="Fine-tune these weights, with their network. A finished model gets the recipe adapt.",
)
@click.option("--pretrain-epochs", type=int, metavar="N", help="0 skips pre-training.")
@click.option("--finetune-epochs", type=int, metavar="N", help="0 skips fine-tuning.")
@click.option("--batch-size", type=int, metavar="N", help="Over all ranks.")
@click.option("--seed", type=int, metavar="N", help="Of the weights, order, masks and the rest.")
@click.option(
    PRETRAIN_ON,
    metavar="CACHE...",
    multiple=True,
    type=FOLDER,
    help="Also pre-train on the caches that follow.",
)
@click.option(
    "--pattern",
    "patterns",
    metavar="NAME",
    multiple=True,
    help="The sparse input, instead of each cache's first. Of several, one is drawn per sample.",
)
@click.option("--device", metavar="NAME", help="cpu, cuda or cuda:N, instead of the best there is.")
@click.option("--workers", type=int, metavar="N", help="Threads that read ahead, for each rank.")
@click.option(
    "--set",
    "assignments",
    metavar="KEY=VALUE",
    multiple=True,
    help="Change a setting of the recipe, as in mask.ratio=0.5. Repeatable.",
)
def command(
    caches: tuple[Path, ...],
    output: Path,
    recipe: str | None,
    init: str | None,
    pretrain_on: tuple[Path, ...],
    assignments: tuple[str, ...],
    **shortcuts: Any,
) -> None:
    """Pre-train with masks, then fine-tune, and print the path of the chosen weights.

    The same command runs alone, under torchrun or under srun. On SIGTERM, SIGUSR1, SIGUSR2 or
    Ctrl-C it saves and exits with status 75. Repeat it to resume, also after a kill.

    \b
    panotrain fit cache -o run                    # the paper's settings, for GPUs
    panotrain fit cache -o run --init panofill    # adapt the bundled model
    panotrain fit cache -o run --recipe demo      # a small network, for a CPU
    """
    with resumable():
        from panotrain.training import fit
        from panotrain.training.recipe import parse_overrides

        overrides = parse_overrides(assignments) | {
            SHORTCUTS[name]: value for name, value in shortcuts.items() if value not in (None, ())
        }
        weights = fit(
            caches, output, recipe, overrides=overrides, pretrain_on=pretrain_on, init=init
        )
    if is_first_rank():
        click.echo(weights)
