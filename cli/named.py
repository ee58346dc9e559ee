"""Options of the form NAME=PATH."""

from pathlib import Path

import click


class Named(click.ParamType):
    name = "NAME=PATH"

    def __init__(self, example: str) -> None:
        self.example = example

    def convert(
        self, value: str, param: click.Parameter | None, ctx: click.Context | None
    ) -> tuple[str, Path]:
        name, _, path = value.partition("=")
        if not (name and path):
            self.fail(f"{value!r} lacks a name or a value. Write it like {self.example}.")
        return name, Path(path).expanduser()
