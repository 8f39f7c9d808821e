"""`microgrid data fetch`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from microgrid.cli.app import app

data = typer.Typer(help="Get public data sets, with site files for them.", no_args_is_help=True)
app.add_typer(data, name="data")


@data.command()
def fetch(
    name: Annotated[str, typer.Argument(help="belgium or valencia.")],
    out: Annotated[
        Path | None,
        typer.Option("--out", metavar="FOLDER", help="Where to write. By default, your cache folder."),
    ] = None,
    source: Annotated[
        Path | None,
        typer.Option(
            "--from", metavar="FOLDER", help="Take the original files from here, and download nothing."
        ),
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace files that you have changed.")] = False,
) -> None:
    """Download a data set, check it, and write its site files."""
    from microgrid.io import datasets

    sites = datasets.fetch(name, out, source, force=force)
    for site in sites:
        print(f"Wrote {site}")
    print(f"Next: microgrid size {shlex.quote(str(sites[0]))} --robust")
