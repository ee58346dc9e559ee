"""`panotrain models`."""

import json

import click


@click.command("models")
@click.option("--json", "as_json", is_flag=True, help="Print a list of objects.")
def command(as_json: bool) -> None:
    """List the networks that `fit --model` takes, with their parameters at 512×256."""
    from panosynth.report.tables import Table
    from panotrain.networks import NETWORKS, NetworkSpec, count_parameters

    counts = {name: count_parameters(NetworkSpec(name=name)) for name in NETWORKS}
    if as_json:
        rows = [
            {"name": name, "parameters": count, "description": NETWORKS[name].description}
            for name, count in counts.items()
        ]
        click.echo(json.dumps(rows, indent=2))
        return
    cells = [(name, f"{count:>11,}", NETWORKS[name].description) for name, count in counts.items()]
    click.echo(Table("Networks", ("name", " parameters", "description"), cells).text())
