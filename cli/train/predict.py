"""`panotrain predict`."""

from pathlib import Path

import click

from .. import model_options
from ..source_options import (
    depth_scale_option,
    intrinsics_option,
    parse_source_options,
    size_option,
)


@click.command("predict")
@click.argument("colour", metavar="RGB", type=Path)
@click.argument("sparse", required=False, type=Path)
@click.option(
    "-o",
    "--output",
    required=True,
    type=Path,
    metavar="OUT",
    help="A folder. For one pair, it may instead be the depth file's name.",
)
@click.option(
    "--model",
    default="panofill",
    show_default=True,
    metavar="MODEL",
    help="A run folder, a weights file, panofill, linear or nearest.",
)
@depth_scale_option
@intrinsics_option()
@size_option("Of the output.  [default: the depth file's]")
@model_options.denoise
@click.option("--ply", is_flag=True, help="Also write coloured point clouds.")
@click.option("--html", is_flag=True, help="Also write a page with 360° and 3D views.")
@click.option("--no-preview", is_flag=True, help="Write no preview pictures.")
@model_options.device
@model_options.precision
def command(
    colour: Path,
    sparse: Path | None,
    output: Path,
    model: str,
    depth_scale: float | None,
    intrinsics: str | None,
    size: str | None,
    denoise: bool,
    ply: bool,
    html: bool,
    no_preview: bool,
    device: str | None,
    precision: str,
) -> None:
    """Complete sparse depth, and print the names of the files written.

    Give a colour file and a depth file, a folder of each, or one folder that holds both. Depth is
    written in the input's format and unit. With panofill, linear and nearest, whole numbers need
    --depth-scale only for --ply, --html or another format.

    \b
    panotrain predict colour.jpg depth.png -o out
    panotrain predict scans -o out --model run --depth-scale mm --ply
    """
    from panotrain.completion import load
    from panotrain.prediction import Predictor
    from panotrain.prediction_plan import Wanted, plan_jobs

    options = parse_source_options(size=size, intrinsics=intrinsics, depth_scale=depth_scale)
    plan = plan_jobs(colour, sparse, output, Wanted(not no_preview, ply, html))
    predictor = Predictor(load(model, device, precision=precision), options, denoise)
    for path in predictor.run(plan):
        click.echo(path)
