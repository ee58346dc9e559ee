"""`panotrain sweep`."""

from pathlib import Path

import click

from .. import model_options
from ..named import Named
from ..training import is_first_rank, resumable


@click.command("sweep")
@click.argument("sweep", metavar="[NAME|FILE]", required=False)
@click.option("-o", "--output", type=Path, metavar="FOLDER", help="Gets one folder for each run.")
@click.option(
    "--caches",
    "folder",
    type=Path,
    default=".",
    metavar="FOLDER",
    help="Holds the caches, under the names that the sweep uses.  [default: .]",
)
@click.option(
    "--cache",
    "given",
    multiple=True,
    type=Named("3d60=/scratch/3d60"),
    help="Where one cache is. Repeatable.",
)
@click.option(
    "--set",
    "assignments",
    multiple=True,
    metavar="KEY=VALUE",
    help="Change a setting of every run's recipe. Repeatable.",
)
@click.option("--run", "wanted", multiple=True, metavar="NAME|N", help="Only this run. Repeatable.")
@click.option("--list", "listing", is_flag=True, help="Print the runs, one a line, and stop.")
@model_options.device
def command(
    sweep: str | None,
    output: Path | None,
    folder: Path,
    given: tuple[tuple[str, Path], ...],
    assignments: tuple[str, ...],
    wanted: tuple[str, ...],
    listing: bool,
    device: str | None,
) -> None:
    """Train and score every run of a sweep. Alone, it lists the built-in sweeps.

    Repeat the command to resume. For a SLURM array, see scripts/sweep.sbatch.
    """
    from panosynth.report.tables import Table
    from panotrain.experiments.sweep_file import SWEEPS, choose_runs, expand_sweep, read_sweep
    from panotrain.training.recipe import parse_overrides

    if sweep is None:
        rows = [(name, read_sweep(name)[1].description) for name in SWEEPS.names()]
        click.echo(Table("Built-in sweeps", (), rows).text())
        return
    overrides = parse_overrides(assignments) | ({"runtime.device": device} if device else {})
    every = expand_sweep(sweep, overrides)
    runs = choose_runs(every, wanted)
    if listing:
        for run in runs:
            click.echo(f"{run.number:<4}{run.name}  (needs {', '.join(run.caches)})")
        return
    if output is None:
        raise click.UsageError("Give a folder for the runs with -o, or see them with --list.")

    with resumable():
        from panotrain.experiments.comparing import compare, comparison_table
        from panotrain.experiments.sweeping import locate_caches, run_sweep

        run_sweep(runs, locate_caches(runs, every, folder, dict(given)), output)
    if is_first_rank():
        click.echo(comparison_table(compare([output / run.name for run in runs])), nl=False)
