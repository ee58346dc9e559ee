"""A program whose commands are the modules of a package."""

import atexit
import errno
import gc
import pkgutil
from importlib import import_module
from typing import Any

import click

from panosynth.errors import UserError

EXTRAS = {
    "torch": "train",
    "safetensors": "train",
    "tensorboard": "train",
    "onnx": "onnx",
    "onnxruntime": "onnx",
    "onnxscript": "onnx",
}


class Program(click.Group):
    """Each module of `package` holds one `command`. Users' mistakes print without a traceback."""

    def __init__(self, name: str, package: str, description: str | None) -> None:
        super().__init__(
            name, help=description, context_settings={"help_option_names": ["-h", "--help"]}
        )
        self.package = package
        click.version_option(package_name="panosynth")(self)

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        # Scanning the objects of numba and torch, while they load and again at exit, would take
        # a third of a short command.
        gc.set_threshold(200_000)
        atexit.register(gc.freeze)
        return super().__call__(*arguments, **options)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [found.name for found in pkgutil.iter_modules(import_module(self.package).__path__)]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        return import_module(f"{self.package}.{cmd_name}").command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except UserError as error:
            raise click.ClickException(str(error)) from None
        except ModuleNotFoundError as error:
            if error.name not in EXTRAS:
                raise
            raise click.ClickException(
                f"This command needs {error.name}. In the panosynth checkout, run: "
                f'pip install ".[{EXTRAS[error.name]}]"'
            ) from None
        except OSError as error:
            if error.errno == errno.EPIPE:
                raise
            raise click.ClickException(
                f"{error}. Check the path, its permissions and the free space, then run again."
            ) from None
