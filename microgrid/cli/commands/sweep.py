"""The commands that size one site many times."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from microgrid.cli import options
from microgrid.cli.app import app
from microgrid.cli.output import amount, deliver, percent, print_notes, print_table, setting
from microgrid.errors import InputError

if TYPE_CHECKING:
    from microgrid.studies.points import Points
    from microgrid.studies.sensitivity import Strategies, Tornado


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
    years: options.DataYears = None,
    robust: options.Robust = False,
    solver: options.Solver = "auto",
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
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
    deliver(result, as_json, out, show_points)


@app.command()
def strategies(
    site_file: options.SiteFile,
    costs: Annotated[
        str | None,
        typer.Option("--lost-load-costs", metavar="V1,V2,...", help="Values or ranges. Default: 0.1 to 5."),
    ] = None,
    years: options.DataYears = None,
    robust: options.Robust = False,
    solver: options.Solver = "auto",
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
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
    deliver(result, as_json, out, show_strategies)


@app.command()
def frontier(
    site_file: options.SiteFile,
    shares: Annotated[
        str | None,
        typer.Option(
            "--unserved", metavar="V1,V2,...", help="Caps, as shares of the load. Default: 0.1 to 0.0001."
        ),
    ] = None,
    years: options.DataYears = None,
    robust: options.Robust = False,
    solver: options.Solver = "auto",
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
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
    deliver(result, as_json, out, show_points)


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
    years: options.DataYears = None,
    robust: options.Robust = False,
    solver: options.Solver = "auto",
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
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
    deliver(result, as_json, out, show_tornado)


def show_points(result: Points) -> None:
    units, money = result.size_units, result.currency
    header = [*(key.replace(".", ".\n") for key in result.keys), f"LEC\n{money}/kWh"]
    header += [f"{name}\n{unit}" for name, unit in units.items()]
    header += [f"per kWh served\n{money}/kWh", f"upfront\n{money}", "unserved\n%"]
    rows = [
        [
            *map(setting, point.settings.values()),
            amount(point.lec, 4),
            *(amount(point.sizes.get(name), 2) for name in units),
            amount(point.figures.get("cost_per_kwh_served"), 4),
            amount(point.figures.get("upfront_cost"), 0),
            percent(point.figures.get("unserved_share")),
        ]
        for point in result.points
    ]
    print_table("The best sizes at each point, with perfect foresight", header, rows)
    print_notes(result.notes)


def show_strategies(result: Strategies) -> None:
    curves = result.curves()
    rows = [(setting(cost), *(amount(lec, 4) for lec in lecs)) for cost, *lecs in curves.itertuples()]
    print_table(f"LEC of each strategy, {result.currency}/kWh", ["lost-load cost", *curves.columns], rows)
    print_notes(result.notes)


def show_tornado(result: Tornado) -> None:
    rows = [(key, *(amount(lec, 4) for lec in lecs)) for key, *lecs in result.summary().itertuples()]
    change = f"{100 * result.change:g} %"
    title = f"LEC after sizing again, from {amount(result.base_lec, 4)} {result.currency}/kWh"
    print_table(title, ["", f"-{change}", f"+{change}", "swing"], rows)
    print_notes(result.notes)
