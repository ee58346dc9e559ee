"""`panotrain compare`."""

from pathlib import Path

import click

from .. import model_options


@click.command("compare")
@click.argument("runs", metavar="RUN...", nargs=-1, required=True, type=Path)
@click.option(
    "--format",
    "style",
    type=click.Choice(["text", "markdown", "csv"], case_sensitive=False),
    default="text",
    show_default=True,
)
@click.option("--metric", "metrics", multiple=True, metavar="NAME", help="A column. Repeatable.")
@click.option(
    "--on",
    "caches",
    multiple=True,
    metavar="CACHE",
    help="Score the runs on this cache, instead of their own. Repeatable.",
)
@click.option("--split", help="Score the runs on this split, or on all.  [default: test]")
@click.option("--pattern", help="Score the runs with this pattern.  [default: each run's own]")
@model_options.device
def command(
    runs: tuple[Path, ...],
    style: str,
    metrics: tuple[str, ...],
    caches: tuple[str, ...],
    split: str | None,
    pattern: str | None,
    device: str | None,
) -> None:
    """Tabulate runs, or folders of runs, beside linear interpolation and the paper.

    Runs that differ only by seed share a row, which gives their mean and standard deviation.
    The paper's figure is shown only where dataset and protocol match.
    """
    from panotrain.experiments.comparing import compare, comparison_table

    sections = compare(runs, caches, split, pattern, device)
    click.echo(comparison_table(sections, metrics, style), nl=False)
