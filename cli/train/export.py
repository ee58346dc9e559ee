"""`panotrain export`."""

from pathlib import Path

import click

from .. import model_options
from ..source_options import intrinsics_option, parse_source_options, size_option


@click.command("export")
@click.argument("model")
@click.option(
    "-o",
    "--output",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE.onnx",
)
@size_option("Of the frames.  [default: the size trained at]")
@intrinsics_option("that size")
@model_options.denoise
def command(
    model: str, output: Path, size: str | None, intrinsics: str | None, denoise: bool
) -> None:
    """Write a network as ONNX, for one size and camera, and check it in onnxruntime.

    MODEL is a run folder, a weights file or panofill. The file takes rgb (1×3×H×W in 0–1) and
    sparse (1×1×H×W metres), and gives depth.
    """
    from panosynth.progress import say
    from panotrain.onnx_export import export_onnx

    frames = parse_source_options(size=size, intrinsics=intrinsics)
    difference = export_onnx(model, output, frames.size, frames.intrinsics, denoise)
    say(f"onnxruntime and torch differ by at most {difference * 1000:.2g} mm on a test room.")
    click.echo(output)
