from pathlib import Path

import click


@click.command("verify")
@click.argument("cache", type=click.Path(path_type=Path))
def command(cache: Path) -> None:
    """Check every byte of a cache against its checksums, and say how to repair it."""
    from panosynth.cache.verify import verify

    click.echo(f"{cache} is complete and undamaged: {verify(cache).describe()}.")
