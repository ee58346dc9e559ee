"""`panosynth datasets`."""

import json

import click


@click.command("datasets")
@click.argument("names", nargs=-1, metavar="[NAME|FILE]...")
@click.option("--json", "as_json", is_flag=True, help="Print the whole entries as JSON.")
def command(names: tuple[str, ...], as_json: bool) -> None:
    """List the datasets, with their layouts, expected counts and where to get them.

    Given names or your own YAML files, show every layout of just those.
    """
    from panosynth.datasets.listing import describe, entries

    chosen = entries(names)
    if as_json:
        described = [{"name": name, **entry.model_dump(mode="json")} for name, entry in chosen]
        click.echo(json.dumps(described, indent=2))
    else:
        click.echo("\n\n".join(describe(name, entry, bool(names)) for name, entry in chosen))
