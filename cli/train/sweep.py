"""`panotrain sweep`."""

from pathlib import Path

import click

from panosynth.progress import say

from .. import model_options


def _paths_by_name(
    context: click.Context, option: click.Parameter, given: tuple[str, ...]
) -> dict[str, Path]:
    pairs = [text.partition("=")[::2] for text in given]
    if not all(map(all, pairs)):
        raise click.BadParameter("Write it as NAME=PATH, such as 3d60=/scratch/3d60.")
    return {name: Path(path).expanduser() for name, path in pairs}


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
    metavar="NAME=PATH",
    callback=_paths_by_name,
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
    given: dict[str, Path],
    assignments: tuple[str, ...],
    wanted: tuple[str, ...],
    listing: bool,
    device: str | None,
) -> None:
    """Train and score every run of a sweep. Alone, it lists the built-in sweeps.

    Repeat the command to resume. For a SLURM array, see scripts/sweep.sbatch.
    """
    from panotrain.experiments.sweep_file import SWEEPS, choose_runs, expand_sweep, read_sweep
    from panotrain.training.interruption import EXIT_STATUS, Interrupted, listening
    from panotrain.training.recipe import parse_overrides

    if sweep is None:
        for name in SWEEPS.names():
            click.echo(f"{name:18}{read_sweep(name)[1].description}")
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

    with listening():
        from panotrain.distributed import launch
        from panotrain.experiments.comparing import compare, comparison_table
        from panotrain.experiments.sweeping import locate_caches, run_sweep

        try:
            run_sweep(runs, locate_caches(runs, every, folder, given), output)
        except Interrupted as stopped:
            if launch().rank == 0:
                say(f"{stopped} Repeat the command to resume.")
            raise SystemExit(EXIT_STATUS) from None
    if launch().rank == 0:
        click.echo(comparison_table(compare([output / run.name for run in runs])), nl=False)
