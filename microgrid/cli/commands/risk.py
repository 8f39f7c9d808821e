"""The commands that put one design to the test."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from microgrid.cli import options, study_options, study_views
from microgrid.cli.app import app
from microgrid.cli.views import deliver


@app.command()
def risk(
    site_file: options.SiteFile,
    policy: study_options.Policy = None,
    draws: Annotated[int, typer.Option("--draws", metavar="N", help="How many synthetic years.")] = 1000,
    seed: Annotated[int, typer.Option("--seed", metavar="N", help="The same seed draws the same years.")] = 0,
    years: options.Years = None,
    forecast: options.ForecastKind = None,
    sizes: options.Sizes = None,
    settings: options.Set = None,
    as_json: options.AsJson = False,
    out: options.Out = None,
) -> None:
    """Give the P50 and P90 of LEC and lost load over synthetic years."""
    import microgrid as mg

    site = options.open_site(
        site_file, settings, sizes, out, Path(policy or site_file), Path(forecast or site_file)
    )
    result = mg.risk(site, policy or "load-following", years, draws=draws, seed=seed, forecast=forecast)
    study_views.deliver_study(result, as_json, out, study_views.show_risk)


@app.command()
def outages(
    site_file: options.SiteFile,
    policy: study_options.Policy = None,
    failed: Annotated[
        list[str] | None,
        typer.Option(
            "--fail",
            metavar="PART",
            help="What is down. Default: the grid, else generators, else PV and wind.",
        ),
    ] = None,
    max_hours: Annotated[float, typer.Option("--max-hours", metavar="H", help="The longest outage.")] = 336,
    years: options.Years = None,
    train_years: options.TrainYears = None,
    forecast: options.ForecastKind = None,
    sizes: options.Sizes = None,
    settings: options.Set = None,
    as_json: options.AsJson = False,
    out: options.Out = None,
) -> None:
    """Count the hours that a design survives an outage, from each start."""
    import microgrid as mg

    site = options.open_site(
        site_file, settings, sizes, out, Path(policy or site_file), Path(forecast or site_file)
    )
    result = mg.outage_survival(
        site, policy, years, failed=failed, max_hours=max_hours, train_years=train_years, forecast=forecast
    )
    deliver(result, as_json, out, study_views.show_outages)


@app.command()
def payback(
    site_file: options.SiteFile,
    base: Annotated[
        Literal["grid", "generator"] | None,
        typer.Option("--base", help="What to compare with. Default: the grid, if the site has one."),
    ] = None,
    years: options.Years = None,
    sizes: options.Sizes = None,
    settings: options.Set = None,
    as_json: options.AsJson = False,
    out: options.Out = None,
) -> None:
    """Give payback and IRR against a grid-only or generator-only base."""
    import microgrid as mg

    site = options.open_site(site_file, settings, sizes, out)
    deliver(mg.payback(site, years, base=base), as_json, out, study_views.show_payback)
