"""A program whose commands are the modules of a package."""

import atexit
import errno
import gc
import pkgutil
from importlib import import_module
from typing import Any

import click

from panosynth.errors import UserError, unknown_name
from panosynth.extras import EXTRAS, how_to_install

PACKAGES = {"panosynth": f"{__package__}.synth", "panotrain": f"{__package__}.train"}
"""Where each program's commands are."""


def _commands_in(package: str) -> list[str]:
    return [found.name for found in pkgutil.iter_modules(import_module(package).__path__)]


class Program(click.Group):
    """Each module of its package holds one `command`. Users' mistakes print without a traceback."""

    def __init__(self, name: str, description: str | None) -> None:
        super().__init__(
            name, help=description, context_settings={"help_option_names": ["-h", "--help"]}
        )
        self.package = PACKAGES[name]
        click.version_option(package_name="panosynth")(self)

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        # Scanning the objects of numba and torch, while they load and again at exit, would take
        # a third of a short command.
        gc.set_threshold(200_000)
        atexit.register(gc.freeze)
        return super().__call__(*arguments, **options)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return _commands_in(self.package)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command = import_module(f"{self.package}.{cmd_name}").command
        command.short_help = command.help.partition("\n")[0]  # Click would cut it short.
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, known = args[0], self.list_commands(ctx)
        if name in known or ctx.resilient_parsing:
            return super().resolve_command(ctx, args)
        for program, package in PACKAGES.items():
            if name in _commands_in(package):
                raise click.UsageError(f"Wrong program. Run `{program} {name}`.", ctx)
        raise click.UsageError(str(unknown_name("command", name, known)), ctx)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except UserError as error:
            raise click.ClickException(str(error)) from None
        except ModuleNotFoundError as error:
            if error.name not in EXTRAS:
                raise
            raise click.ClickException(how_to_install(error.name)) from None
        except OSError as error:
            if error.errno == errno.EPIPE:
                raise
            raise click.ClickException(
                f"{error}. Check the path, its permissions and the free space, then run again."
            ) from None
