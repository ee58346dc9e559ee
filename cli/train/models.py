import json

import click


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print a list of objects.")
def command(as_json: bool) -> None:
    """List the networks that `fit --model` takes, with their parameters at 512×256."""
    from panotrain.networks import NETWORKS, NetworkSpec, count_parameters

    counts = {name: count_parameters(NetworkSpec(name=name)) for name in NETWORKS}
    if as_json:
        rows = [
            {"name": name, "parameters": count, "description": NETWORKS[name].description}
            for name, count in counts.items()
        ]
        click.echo(json.dumps(rows, indent=2))
        return
    width = max(map(len, counts))
    click.echo(f"{'name':<{width}}  {'parameters':>11}  description")
    for name, count in counts.items():
        click.echo(f"{name:<{width}}  {count:>11,}  {NETWORKS[name].description}")
