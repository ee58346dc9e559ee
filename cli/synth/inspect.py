from pathlib import Path

import click

from panosynth.errors import spare_other_file

FILE = click.Path(dir_okay=False, path_type=Path)


@click.command("inspect")
@click.argument("path", metavar="CACHE", type=click.Path(path_type=Path))
@click.option("--json", "as_json", is_flag=True, help="Print the summary as JSON.")
@click.option("--html", type=FILE, help="Write a self-contained page with a gallery and 3D views.")
@click.option("--png", type=FILE, help="Draw one sample: colour, depth and each pattern.")
@click.option(
    "--sample", metavar="ID", help="The sample to draw, and to open the page on. [default: first]"
)
@click.option("--stages", is_flag=True, help="With --png, draw how the sparse depth was made.")
@click.option("--pattern", metavar="NAME", help="The pattern for --stages. [default: first]")
@click.option(
    "--suspicious", type=FILE, help="Write the suspicious ids, as a list for `generate --exclude`."
)
def command(
    path: Path,
    as_json: bool,
    html: Path | None,
    png: Path | None,
    sample: str | None,
    stages: bool,
    pattern: str | None,
    suspicious: Path | None,
) -> None:
    """Show what is in a cache, and name the samples that look wrong."""
    if stages and not png:
        raise click.UsageError("--stages draws a picture. Add --png FILE.")
    if pattern and not stages:
        raise click.UsageError("--pattern chooses what --stages draws. Add --stages.")
    if sample is not None and not (png or html):
        raise click.UsageError("--sample chooses what to show. Add --png FILE or --html FILE.")
    for file, suffixes in ((png, [".png"]), (html, [".html", ".htm"])):
        if file and file.suffix.lower() not in suffixes:
            raise click.UsageError(f"Cannot write {file}. End its name with {suffixes[0]}.")
    spare_other_file(suspicious, [".txt"])

    import json

    from panosynth.cache import open_cache
    from panosynth.files import write_whole
    from panosynth.progress import say
    from panosynth.report.summary import Summary

    cache = open_cache(path, pattern=pattern)
    index = None if sample is None else cache.index(sample)
    if png:
        from panosynth.report.samples import sample_sheet, stages_sheet
        from panosynth.report.sheets import write_png

        write_png(png, (stages_sheet if stages else sample_sheet)(cache, index or 0))
        say(f"Wrote {png}.")
        if not (as_json or html or suspicious):
            return
    summary = Summary.of(cache)
    click.echo(json.dumps(summary.json(), indent=2) if as_json else summary.text())
    if suspicious:
        write_whole(suspicious, "".join(f"{each}\n" for each in summary.suspicious_ids))
        say(f"Wrote {suspicious}.")
    if html:
        from panosynth.report.cache_page import write_cache_page

        shown = write_cache_page(html, summary, index)
        say(f"Wrote {html}, with {shown:,} of {len(cache):,} samples.")
