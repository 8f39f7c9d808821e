"""The command-line application, and how it ends on an error."""

import atexit
import gc
import importlib
import io
import pkgutil
import sys
from typing import Annotated

import typer

from microgrid.cli import commands
from microgrid.errors import InputError, MicrogridError

app = typer.Typer(
    name="microgrid",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        print(f"microgrid {version('microgrid-toolkit')}")
        raise typer.Exit


@app.callback()
def _describe(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version)
    ] = False,
) -> None:
    """What to build at a site, how to run it, and what a kWh will cost."""


def load_commands(wanted: str = "") -> None:
    """A command with a file of its own name need not wait for the others to load."""
    modules = [module.name for module in pkgutil.iter_modules(commands.__path__)]
    for name in [wanted] if wanted in modules else modules:
        importlib.import_module(f"{commands.__name__}.{name}")
    for command in app.registered_commands:
        # The list of commands would cut each summary short.
        command.short_help = (command.callback.__doc__ or "").partition("\n")[0]
    app.registered_commands.sort(key=lambda each: each.name or getattr(each.callback, "__name__", ""))


def _collect_no_imports() -> None:
    """What imports make stays. Searching it for garbage would take a sixth of a short command's time."""
    module_count = 0

    def set_aside(phase: str, details: object) -> None:
        nonlocal module_count
        if len(sys.modules) != module_count:
            module_count = len(sys.modules)
            gc.freeze()

    gc.callbacks.append(set_aside)
    atexit.register(gc.freeze)


def main(arguments: list[str] | None = None) -> None:
    if arguments is None:
        arguments = sys.argv[1:]
        _collect_no_imports()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # Windows gives redirected output a code page that lacks most currencies and scripts.
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")
    load_commands(*arguments[:1])
    try:
        app(arguments, prog_name="microgrid")
    except MicrogridError as error:
        print(f"Error: {error}", file=sys.stderr)
        raise SystemExit(error.exit_code) from None
    except OSError as error:
        if error.filename is None:
            raise
        print(f"Error: Cannot use {error.filename}: {error.strerror}.", file=sys.stderr)
        raise SystemExit(InputError.exit_code) from None
