"""`panosynth generate`."""

from functools import partial
from pathlib import Path
from typing import Any

import click

from panosynth.cache.layout import DEFAULT_FORMAT

from ..source_options import parse_source_options, source_options


@click.command("generate", context_settings={"allow_extra_args": True})
@click.argument("dataset")
@click.argument("root", required=False, type=click.Path(path_type=Path))
@click.option(
    "-o",
    "--output",
    required=True,
    type=click.Path(path_type=Path),
    metavar="CACHE",
    help="The cache's folder.",
)
@click.option(
    "--pattern",
    "patterns",
    multiple=True,
    metavar="NAME",
    help="A sparse map to store, such as scanning, uniform, gaussian, grid, measured or "
    "holes+lidar:beams=32. Repeatable.  [default: the dataset's]",
)
@click.option("--density", type=float, help="The share of pixels that a pattern keeps, 0 to 1.")
@click.option("--face-size", type=int, help="The cube's side in pixels.  [default: height / 2]")
@click.option(
    "--footprint",
    metavar="NAME",
    help="`point` keeps one panorama pixel for each cube point, not all that it covers.",
)
@click.option(
    "--format",
    "storage",
    default=DEFAULT_FORMAT,
    show_default=True,
    metavar="hdf5|zarr",
    help="Storage.",
)
@source_options
@click.option(
    "--workers",
    type=click.IntRange(min=1),
    metavar="N",
    help="Processes.  [default: one a core, as far as memory goes]",
)
@click.option(
    "--shard-size",
    type=click.IntRange(min=1),
    metavar="N",
    help="Samples a shard.  [default: by the count]",
)
@click.option("--skip-bad", is_flag=True, help="Complete the cache without unreadable samples.")
@click.option("--part", default="1/1", metavar="I/N", help="Write only share I of N, as one job.")
def command(
    dataset: str,
    root: Path | None,
    output: Path,
    patterns: tuple[str, ...],
    density: float | None,
    face_size: int | None,
    footprint: str | None,
    storage: str,
    workers: int | None,
    shard_size: int | None,
    skip_bad: bool,
    part: str,
    **chosen: Any,
) -> None:
    """Turn a dataset into a cache of colour, dense depth and sparse depth.

    DATASET is `rooms`, `folder`, a name from `panosynth datasets`, or your own YAML file. ROOT is
    the folder with its files. After an interruption or damage, the same command does only what is
    missing.

    \b
    panosynth generate rooms -o cache --count 200
    panosynth generate folder captures -o cache --depth-scale mm --split val=10%
    """
    if extra := click.get_current_context().args:
        raise click.UsageError(
            f"{extra[0]} is one argument too many. ROOT is the one folder that holds both colour "
            "and depth, in any subfolders. An option takes one value: repeat it to give more."
        )
    from panosynth.datasets import find_source
    from panosynth.generate import Part, generate, parse_patterns
    from panosynth.progress import say

    share = Part.parse(part)
    options = parse_source_options(**chosen)
    parse = partial(parse_patterns, density=density, face_size=face_size, footprint=footprint)
    parsed = patterns and parse(patterns)  # A typo should not wait for a large dataset's walk.
    source = find_source(dataset, root, options)
    for note in source.notes:
        say(note)
    parsed = parsed or parse(source.default_patterns)
    summary = generate(
        source, output, parsed, storage.lower(), options.seed, workers, shard_size, skip_bad, share
    )
    if summary.written < summary.shards:
        say(f"Wrote {summary.written:,} of the cache's {summary.shards:,} shards.")
    for sample in summary.skipped:
        say(f"Skipped {sample['id']}: {sample['reason']}")
    if summary.manifest is None:
        left = f"{summary.missing:,} of {summary.shards:,} shards"
        click.echo(f"Part {part} is done. {output} still lacks {left}, from other parts.")
    else:
        click.echo(f"{output} is complete: {summary.manifest.describe()}.")
