from typing import TYPE_CHECKING, Annotated

import typer

from microgrid.cli import options
from microgrid.cli.app import app
from microgrid.cli.output import deliver, percent, print_notes, print_table

if TYPE_CHECKING:
    from microgrid.studies.resilience import OutageSurvival


@app.command()
def outages(
    site_file: options.SiteFile,
    policy: options.Policy = None,
    failed: Annotated[
        list[str] | None,
        typer.Option(
            "--fail",
            metavar="PART",
            help="What is down. Default: the grid, else generators, else PV and wind.",
        ),
    ] = None,
    max_hours: Annotated[float, typer.Option("--max-hours", metavar="H", help="The longest outage.")] = 336,
    years: options.DataYears = None,
    train_years: options.TrainYears = None,
    forecast: options.ForecastKind = None,
    sizes: options.Sizes = None,
    settings: options.Set = None,
    as_json: options.AsJson = False,
    out: options.Out = None,
) -> None:
    """Count the hours that a design survives an outage, from each start."""
    import microgrid as mg

    policy = policy or options.saved_rule(sizes)
    site = options.open_site(site_file, settings, sizes, out, policy, forecast)
    result = mg.outage_survival(
        site, policy, years, failed=failed, max_hours=max_hours, train_years=train_years, forecast=forecast
    )
    deliver(result, as_json, out, show_outages)


def show_outages(result: OutageSurvival) -> None:
    rows = [(f"{hours:g} h", percent(share, 1)) for hours, share in result.summary().itertuples()]
    down = ", ".join(result.failed)
    title = f"The {result.load} load with {down} down, after {result.operated_by} on {result.data}"
    print_table(title, ["outage", "% of starts that survive it"], rows)
    print_notes(result.notes)

    def hours(count: float) -> str:
        return f"{count:g} h{' or more' * bool(count >= result.max_hours)}"

    print(
        f"The median is {hours(result.hours.median())}. "
        f"The least is {hours(result.hours.min())}, from {result.hours.idxmin():%d %B %H:%M}."
    )
