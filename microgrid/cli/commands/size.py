from typing import Annotated

import typer

from microgrid.cli import options
from microgrid.cli.app import app
from microgrid.cli.views import deliver, show_sizing


@app.command()
def size(
    site_file: options.SiteFile,
    years: options.Years = None,
    robust: Annotated[
        bool, typer.Option("--robust", help="Minimise the worst LEC over the data years or scenarios.")
    ] = False,
    solver: options.Solver = "auto",
    settings: options.Set = None,
    as_json: options.AsJson = False,
    out: options.Out = None,
) -> None:
    """Find the sizes with the least levelised energy cost (LEC)."""
    import microgrid as mg

    site = options.open_site(site_file, settings, out=out)
    deliver(mg.size(site, years, robust=robust, solver=solver), as_json, out, show_sizing)
