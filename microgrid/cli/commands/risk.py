from typing import TYPE_CHECKING, Annotated

import typer

from microgrid.cli import options
from microgrid.cli.app import app
from microgrid.cli.output import amount, deliver, percent, print_notes, print_table

if TYPE_CHECKING:
    from microgrid.studies.risk import Risk


@app.command()
def risk(
    site_file: options.SiteFile,
    policy: options.Policy = None,
    draws: Annotated[int, typer.Option("--draws", metavar="N", help="How many synthetic years.")] = 1000,
    seed: Annotated[int, typer.Option("--seed", metavar="N", help="The same seed draws the same years.")] = 0,
    years: options.DataYears = None,
    forecast: options.ForecastKind = None,
    sizes: options.Sizes = None,
    settings: options.Set = None,
    as_json: options.AsJson = False,
    out: options.Out = None,
) -> None:
    """Give the P50 and P90 of LEC and lost load over synthetic years."""
    import microgrid as mg

    site = options.open_site(site_file, settings, sizes, out, policy, forecast)
    policy = policy or options.saved_rule(sizes) or "load-following"
    result = mg.risk(site, policy, years, draws=draws, seed=seed, forecast=forecast)
    deliver(result, as_json, out, show_risk)


def show_risk(result: Risk) -> None:
    money = result.site.project.currency
    header = ["", f"LEC\n{money}/kWh", f"operating cost\n{money}/year", "lost load\nkWh/year", "unserved\n%"]
    spread = result.summary().T.rename(index=lambda name: name.upper() if name[0] == "p" else name)
    rows = [
        (name, amount(lec, 4), amount(cost), amount(lost_kwh), percent(share))
        for table in (spread, result.real_years.rename(index="real {}".format))
        for name, lec, cost, lost_kwh, share, *_ in table.itertuples()
    ]
    print_table(f"{len(result.years):,} synthetic years under {result.policy}", header, rows)
    print_notes(result.notes)
