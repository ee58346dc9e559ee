"""The options that say how files are read. Their names are `SourceOptions`' fields."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from .named import Named

if TYPE_CHECKING:
    from panosynth.datasets import SourceOptions

Command = TypeVar("Command", bound=Callable)
UNITS = {"m": 1, "cm": 100, "mm": 1000}
SHARE = re.compile(r"(\d*\.?\d+)(%?)")


def _units_in_a_metre(text: str) -> float:
    try:
        return UNITS.get(text.lower()) or float(text)
    except ValueError:
        raise ValueError(f"Give a number such as 1000, or one of {', '.join(UNITS)}.") from None


def size_option(description: str) -> Callable[[Command], Command]:
    return click.option("--size", metavar="WxH", help=description)


def intrinsics_option(measured_in: str = "the colour files") -> Callable[[Command], Command]:
    return click.option(
        "--intrinsics",
        metavar="FX,FY,CX,CY|FILE",
        help=f"For pinhole frames, in pixels of {measured_in}. A file may hold the 3×3 matrix.",
    )


depth_scale_option = click.option(
    "--depth-scale",
    type=_units_in_a_metre,
    metavar="UNITS_PER_METRE",
    help="The depth files' units in a metre: 1000, or mm, for millimetres.",
)
_OPTIONS = (
    size_option("Size of the cache.  [default: the dataset's]"),
    click.option("--seed", default=0, show_default=True, help="Seed of the patterns and rooms."),
    click.option(
        "--count",
        type=int,
        metavar="N",
        help="How many rooms to render, or how many samples to take, evenly spread.",
    ),
    click.option(
        "--split",
        "splits",
        multiple=True,
        type=Named("test=test.txt or val=10%"),
        metavar="NAME=LIST|SHARE",
        help="Make a split exactly the samples that a list file names, or hold out a share of the "
        "training scenes, as in val=10%. Repeatable.",
    ),
    click.option(
        "--exclude",
        type=click.Path(path_type=Path),
        metavar="LIST",
        help="Leave out the ids, files or scenes that a list file names.",
    ),
    click.option(
        "--max-depth",
        type=float,
        metavar="METRES",
        help="The cap for training and evaluation.  [default: the dataset's]",
    ),
    depth_scale_option,
    intrinsics_option(),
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


def parse_source_options(
    splits: tuple[tuple[str, Path], ...] = (), **given: Any
) -> "SourceOptions":
    from panosynth.config import validate
    from panosynth.datasets import SourceOptions

    lists: dict[str, list[Path]] = {}
    shares = {}
    for name, path in splits:
        if (share := SHARE.fullmatch(str(path))) and not path.is_file():
            shares[name] = float(share[1]) / (100 if share[2] else 1)
        else:
            lists.setdefault(name, []).append(path)
    return validate(SourceOptions, given | {"splits": lists, "shares": shares}, "the options")
