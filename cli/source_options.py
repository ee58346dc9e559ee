"""The options that say how a dataset is read. Their names are `SourceOptions`' fields."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import click

Command = TypeVar("Command", bound=Callable)
POSITIVE = click.FloatRange(min=0, min_open=True)


def _lists_by_split(
    context: click.Context, option: click.Parameter, given: tuple[str, ...]
) -> dict[str, list[Path]]:
    lists: dict[str, list[Path]] = {}
    for text in given:
        name, _, path = text.partition("=")
        if not (name and path):
            raise click.BadParameter(f"{text!r} is not NAME=LIST, such as test=test.txt.")
        lists.setdefault(name, []).append(Path(path).expanduser())
    return lists


depth_scale_option = click.option(
    "--depth-scale",
    type=POSITIVE,
    metavar="UNITS_PER_METRE",
    help="The depth files' units in a metre: 1000 for millimetres. Integer depth needs it.",
)
intrinsics_option = click.option(
    "--intrinsics",
    metavar="FX,FY,CX,CY|FILE",
    help="For pinhole frames, in pixels of the colour files. A file may hold the 3×3 matrix.",
)
_OPTIONS = (
    click.option("--size", metavar="WxH", help="Size of the cache.  [default: the dataset's]"),
    click.option("--seed", default=0, show_default=True, help="Seed of the patterns and rooms."),
    click.option(
        "--count",
        type=click.IntRange(min=1),
        help="How many rooms to render, or how many samples to take, evenly spread.",
    ),
    click.option(
        "--split",
        "splits",
        multiple=True,
        metavar="NAME=LIST",
        callback=_lists_by_split,
        help="Make a split exactly the samples that a list file names. Repeatable.",
    ),
    click.option(
        "--exclude",
        type=click.Path(path_type=Path),
        metavar="LIST",
        help="Leave out the ids, files or scenes that a list file names.",
    ),
    click.option(
        "--max-depth",
        type=POSITIVE,
        metavar="METRES",
        help="The cap for training and evaluation.  [default: the dataset's]",
    ),
    depth_scale_option,
    intrinsics_option,
    click.option("--no-crop", is_flag=True, help="Skip the dataset's standard crop."),
    click.option(
        "--depth-is-sparse",
        is_flag=True,
        help="The depth files are a sensor's sparse maps, not ground truth.",
    ),
)


def source_options(command: Command) -> Command:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command
