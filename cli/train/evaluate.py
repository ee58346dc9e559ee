"""`panotrain evaluate`."""

import json
from pathlib import Path

import click

from .. import model_options

FILE = click.Path(dir_okay=False, path_type=Path)


@click.command("evaluate")
@click.argument("model")
@click.argument("caches", metavar="CACHE...", nargs=-1, required=True, type=Path)
@click.option("--split", metavar="NAME", help="A split's name, or all.  [default: test]")
@click.option(
    "--pattern",
    "patterns",
    multiple=True,
    metavar="NAME",
    help="The sparse input. Repeatable.  [default: the one trained on, else the cache's first]",
)
@click.option(
    "--max-depth", type=float, help="The cap in metres, or inf.  [default: the dataset's]"
)
@click.option("--unseen-only", is_flag=True, help="Score only pixels that were not given.")
@click.option("--solid-angle", is_flag=True, help="Weight each pixel by its area on the sphere.")
@model_options.denoise
@click.option("--json", "as_json", is_flag=True, help="Print one object, or a list of several.")
@click.option("--csv", "csv_file", type=FILE, help="Write each sample's scores.")
@click.option("--html", "html_file", type=FILE, help="Write a page of errors, the worst first.")
@model_options.device
@model_options.precision
def command(
    model: str,
    caches: tuple[Path, ...],
    split: str | None,
    patterns: tuple[str, ...],
    max_depth: float | None,
    unseen_only: bool,
    solid_angle: bool,
    denoise: bool,
    as_json: bool,
    csv_file: Path | None,
    html_file: Path | None,
    device: str | None,
    precision: str,
) -> None:
    """Score a model on caches, beside linear interpolation.

    MODEL is a run folder, a weights file, panofill, linear or nearest. Under torchrun or srun,
    the ranks share the samples.
    """
    from panosynth.cache.layout import MANIFEST
    from panosynth.errors import spare_other_file
    from panosynth.progress import say
    from panotrain.completion import load
    from panotrain.devices import choose_device
    from panotrain.distributed import join
    from panotrain.evaluation import Protocol, Scorer
    from panotrain.evaluation_output import score_table, write_csv, write_page

    protocols = [
        Protocol(
            split or Protocol.split,
            pattern,
            max_depth,
            "unseen" if unseen_only else "valid",
            "solid angle" if solid_angle else "pixel",
            denoise,
        )
        for pattern in patterns or [None]
    ]
    if html_file and len(caches) * len(protocols) > 1:
        raise click.UsageError("--html shows one cache and one pattern. Run it once for each.")
    spare_other_file(csv_file, [".csv"])
    spare_other_file(html_file, [".html", ".htm"])
    if (Path(model) / MANIFEST).exists() and not (caches[0] / MANIFEST).exists():
        raise click.UsageError(f"{model} is a cache. Give the model first, and then the caches.")
    world = join(choose_device(device))
    completer = load(model, device, precision=precision)
    scorers = [Scorer(completer, cache, protocol) for cache in caches for protocol in protocols]
    evaluations = [scorer.run(world) for scorer in scorers]
    if not world.first:
        return

    summaries = [evaluation.summary() for evaluation in evaluations]
    for summary in summaries:
        for warning in summary["warnings"]:
            say(f"{summary['cache']}: {warning}")
    if as_json:
        click.echo(json.dumps(summaries[0] if len(summaries) == 1 else summaries, indent=2))
    else:
        click.echo("\n".join(map(score_table, summaries)), nl=False)
    if csv_file:
        write_csv(csv_file, evaluations)
        say(f"Wrote {csv_file}")
    if html_file:
        write_page(html_file, evaluations[0])
        say(f"Wrote {html_file}")
