from pathlib import Path
from typing import Annotated

import typer

from microgrid.cli import options
from microgrid.cli.app import app
from microgrid.cli.views import deliver, show_evaluation


@app.command()
def evaluate(
    site_file: options.SiteFile,
    more_policies: Annotated[list[str] | None, typer.Argument(hidden=True, metavar="")] = None,
    policies: options.Policies = None,
    years: options.Years = None,
    train_years: options.TrainYears = None,
    forecast: options.ForecastKind = None,
    sizes: options.Sizes = None,
    solver: options.Solver = "auto",
    settings: options.Set = None,
    as_json: options.AsJson = False,
    out: options.Out = None,
) -> None:
    """Replay controllers and score them against perfect foresight."""
    import microgrid as mg

    chosen = [*(policies or []), *(more_policies or [])] or ["load-following"]
    site = options.open_site(site_file, settings, sizes, out, *map(Path, [*chosen, forecast or site_file]))
    result = mg.evaluate(site, chosen, years, train_years=train_years, forecast=forecast, solver=solver)
    deliver(result, as_json, out, show_evaluation)
