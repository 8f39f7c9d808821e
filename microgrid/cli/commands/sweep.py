"""The commands that size one site many times."""

from typing import Annotated, Any

import typer

from microgrid.cli import options, study_options, study_views
from microgrid.cli.app import app
from microgrid.errors import InputError


@app.command()
def sweep(
    site_file: options.SiteFile,
    vary: Annotated[
        list[str],
        typer.Option(
            "--vary",
            metavar="KEY=V1,V2,...",
            help="A site key and its values, or ranges: 1:5:0.5 in steps, 1..5/9 for nine, 0.1..10/9log. "
            "Repeat it for a grid.",
        ),
    ],
    years: options.Years = None,
    robust: study_options.Robust = False,
    solver: options.Solver = "auto",
    workers: study_options.Workers = None,
    scheduler: study_options.Scheduler = None,
    settings: options.Set = None,
    as_json: options.AsJson = False,
    out: options.Out = None,
) -> None:
    """Size the site once for each value of some keys."""
    import microgrid as mg

    axes: dict[str, Any] = {}
    for pair in vary:
        key, equals, values = (piece.strip() for piece in pair.partition("="))
        if not equals or not key:
            raise InputError(f"--vary {pair} is not KEY=V1,V2. Write it as in project.lost_load_cost=1,2,5.")
        if key.lower() in map(str.lower, axes):
            raise InputError(f"--vary names {key} twice. Give all its values at once, between commas.")
        axes[key] = values
    site = options.open_site(site_file, settings, out=out)
    result = mg.sweep(site, axes, years, robust=robust, solver=solver, workers=workers, scheduler=scheduler)
    study_views.deliver_study(result, as_json, out, study_views.show_points)


@app.command()
def strategies(
    site_file: options.SiteFile,
    costs: Annotated[
        str | None,
        typer.Option("--lost-load-costs", metavar="V1,V2,...", help="Values or ranges. Default: 0.1 to 5."),
    ] = None,
    years: options.Years = None,
    robust: study_options.Robust = False,
    solver: options.Solver = "auto",
    workers: study_options.Workers = None,
    scheduler: study_options.Scheduler = None,
    settings: options.Set = None,
    as_json: options.AsJson = False,
    out: options.Out = None,
) -> None:
    """Compare no storage, batteries, hydrogen and both, as lost load gets dearer."""
    from microgrid.studies import sensitivity

    site = options.open_site(site_file, settings, out=out)
    chosen = sensitivity.LOST_LOAD_COSTS if costs is None else costs
    result = sensitivity.strategies(
        site, chosen, years, robust=robust, solver=solver, workers=workers, scheduler=scheduler
    )
    study_views.deliver_study(result, as_json, out, study_views.show_strategies)


@app.command()
def frontier(
    site_file: options.SiteFile,
    shares: Annotated[
        str | None,
        typer.Option(
            "--unserved", metavar="V1,V2,...", help="Caps, as shares of the load. Default: 0.1 to 0.0001."
        ),
    ] = None,
    years: options.Years = None,
    robust: study_options.Robust = False,
    solver: options.Solver = "auto",
    workers: study_options.Workers = None,
    scheduler: study_options.Scheduler = None,
    settings: options.Set = None,
    as_json: options.AsJson = False,
    out: options.Out = None,
) -> None:
    """Find what each level of reliability costs."""
    from microgrid.studies import sensitivity

    site = options.open_site(site_file, settings, out=out)
    chosen = sensitivity.UNSERVED_SHARES if shares is None else shares
    result = sensitivity.frontier(
        site, chosen, years, robust=robust, solver=solver, workers=workers, scheduler=scheduler
    )
    study_views.deliver_study(result, as_json, out, study_views.show_points)


@app.command()
def tornado(
    site_file: options.SiteFile,
    keys: Annotated[
        list[str] | None,
        typer.Option(
            "--key", metavar="KEY", help="Repeat it. Default: the prices, the rate, load and output."
        ),
    ] = None,
    change: Annotated[float, typer.Option("--change", metavar="SHARE", help="How far each key moves.")] = 0.2,
    years: options.Years = None,
    robust: study_options.Robust = False,
    solver: options.Solver = "auto",
    workers: study_options.Workers = None,
    scheduler: study_options.Scheduler = None,
    settings: options.Set = None,
    as_json: options.AsJson = False,
    out: options.Out = None,
) -> None:
    """Rank the inputs by how far each moves the LEC."""
    import microgrid as mg

    site = options.open_site(site_file, settings, out=out)
    chosen = ",".join(keys) if keys else None
    result = mg.tornado(
        site, chosen, years, change=change, robust=robust, solver=solver, workers=workers, scheduler=scheduler
    )
    study_views.deliver_study(result, as_json, out, study_views.show_tornado)
