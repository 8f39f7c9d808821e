"""The command-line application, and how it ends on an error."""

import importlib
import pkgutil
import sys

import typer

from microgrid.cli import commands
from microgrid.errors import MicrogridError

app = typer.Typer(
    name="microgrid",
    help="What to build at a site, how to run it, and what a kWh will cost.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def main(arguments: list[str] | None = None) -> None:
    for module in pkgutil.iter_modules(commands.__path__):
        importlib.import_module(f"{commands.__name__}.{module.name}")
    try:
        app(arguments, prog_name="microgrid")
    except MicrogridError as error:
        print(f"Error: {error}", file=sys.stderr)
        raise SystemExit(error.exit_code) from None
