"""Options shared by the commands that run a trained model."""

import click

device = click.option("--device", help="cpu, cuda or cuda:N.  [default: a GPU if there is one]")
precision = click.option(
    "--precision",
    type=click.Choice(["auto", "bf16", "float32"], case_sensitive=False),
    default="auto",
    show_default=True,
    help="For the network's features. auto is bf16 where the hardware has it.",
)
denoise = click.option(
    "--denoise", is_flag=True, help="Let the network replace measured pixels too."
)
