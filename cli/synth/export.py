from pathlib import Path

import click


@click.command("export")
@click.argument("path", metavar="CACHE", type=click.Path(path_type=Path))
@click.option("--sample", metavar="ID", help="The sample to export. [default: first]")
@click.option(
    "-o",
    "--output",
    required=True,
    type=click.Path(path_type=Path),
    help="FILE.ply for a point cloud, or a folder for image files.",
)
@click.option("--pattern", metavar="NAME", help="Put this pattern's points in the cloud instead.")
@click.option(
    "--depth-format",
    type=click.Choice(["png", "exr", "npy", "tif", "pfm"], case_sensitive=False),
    help="Of the image files: 16-bit PNG, or exact float32 metres. [default: png]",
)
def command(
    path: Path, sample: str | None, output: Path, pattern: str | None, depth_format: str | None
) -> None:
    """Write one sample as a coloured point cloud, or as ordinary image files."""
    cloud = output.suffix.lower() == ".ply"
    if not cloud and output.suffix[1:2].isalpha() and not output.is_dir():
        raise click.UsageError(f"Cannot write {output}. Give FILE.ply, or a folder for images.")
    if cloud and depth_format:
        raise click.UsageError("--depth-format is for image files. Give -o FOLDER.")
    if pattern and not cloud:
        raise click.UsageError("--pattern is for -o FILE.ply. A folder gets every pattern.")

    from panosynth.cache import open_cache

    cache = open_cache(path, pattern=pattern)
    index = 0 if sample is None else cache.index(sample)
    if cloud:
        from panosynth.report.ply import write_ply

        chosen = cache[index]
        depth = chosen.sparse if pattern or chosen.depth is None else chosen.depth
        click.echo(f"{output}: {write_ply(output, chosen.rgb, depth, chosen.camera):,} points")
    else:
        from panosynth.report.samples import write_images

        click.echo("\n".join(map(str, write_images(output, cache, index, depth_format or "png"))))
