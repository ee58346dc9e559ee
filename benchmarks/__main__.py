"""`python -m benchmarks [SUITE]...` prints a Markdown table for each `bench_SUITE.py`."""

import pkgutil
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

import click

from .harness import Row

SUITES = [
    module.name.removeprefix("bench_")
    for module in pkgutil.iter_modules([str(Path(__file__).parent)])
    if module.name.startswith("bench_")
]


def amount(value: float, unit: str) -> str:
    if unit == "s" and value < 1:
        value, unit = value * 1000, "ms"
    return f"{value:,.0f} {unit}" if value >= 100 else f"{value:.3g} {unit}"


def verdict(row: Row) -> str:
    if row.within is not None:
        ratio = row.ours / row.theirs
        missed = "" if ratio <= row.within else ", **missed**"
        return f"{ratio:.2f}× as much | at most {row.within:g}×{missed}"
    ratio = row.theirs / row.ours
    if row.faster_by is None:
        return f"{ratio:.2f}× as fast | "
    missed = "" if ratio >= row.faster_by else ", **missed**"
    return f"{ratio:.2f}× as fast | at least {row.faster_by:g}×{missed}"


def report(name: str) -> Iterator[str]:
    """The lines of a suite's section, as they are measured."""
    suite = import_module(f"benchmarks.bench_{name}")
    yield f"## {name.capitalize()}\n\n{suite.__doc__.strip()}\n"
    yield "| What | Ours | Against | Theirs | Ratio | Target |\n|---|--:|---|--:|---|---|"
    with tempfile.TemporaryDirectory() as scratch:
        for row in suite.run(Path(scratch)):
            ours, theirs = amount(row.ours, row.unit), amount(row.theirs, row.unit)
            yield f"| {row.what} | {ours} | {row.against} | {theirs} | {verdict(row)} |"
    yield ""


def put_section(page: Path, section: str) -> None:
    """Replace the section with the same heading, or add it. They stay in alphabetical order."""
    preface, *sections = re.split(r"^(?=## )", page.read_text(), flags=re.MULTILINE)
    by_heading = {text.partition("\n")[0]: text.strip() for text in (*sections, section)}
    page.write_text("\n\n".join([preface.strip(), *sorted(by_heading.values())]) + "\n")


@click.command()
@click.argument("suites", nargs=-1, type=click.Choice(SUITES))
@click.option("--page", type=click.Path(exists=True), help="Also put the sections in this file.")
def main(suites: tuple[str, ...], page: str | None) -> None:
    if len(suites) == 1:
        lines = []
        for line in report(suites[0]):
            click.echo(line)
            lines.append(line)
        if page:
            put_section(Path(page), "\n".join(lines))
        return
    # A process each, since suites change thread counts and the allocator's settings.
    for name in suites or SUITES:
        options = ["--page", page] if page else []
        subprocess.run([sys.executable, "-m", "benchmarks", name, *options], check=True)


if __name__ == "__main__":
    main()
