"""`panotrain export`."""

from pathlib import Path

import click

from .. import model_options


@click.command("export")
@click.argument("model")
@click.option(
    "-o",
    "--output",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE.onnx",
)
@click.option("--size", metavar="WxH", help="Of the frames.  [default: the size trained at]")
@click.option(
    "--intrinsics", metavar="FX,FY,CX,CY|FILE", help="For pinhole frames, in pixels at that size."
)
@model_options.denoise
def command(
    model: str, output: Path, size: str | None, intrinsics: str | None, denoise: bool
) -> None:
    """Write a network as ONNX, for one size and camera, and check it in onnxruntime.

    MODEL is a run folder, a weights file or panofill. The file takes rgb (1×3×H×W in 0–1) and
    sparse (1×1×H×W metres), and gives depth.
    """
    from panosynth.config import validate
    from panosynth.datasets import SourceOptions
    from panosynth.progress import say
    from panotrain.onnx_export import export_onnx

    frames = validate(SourceOptions, {"size": size, "intrinsics": intrinsics}, "the options")
    difference = export_onnx(model, output, frames.size, frames.intrinsics, denoise)
    say(f"onnxruntime and torch differ by at most {difference * 1000:.2g} mm on a test room.")
    click.echo(output)
