from typing import TYPE_CHECKING, Annotated

import typer

from microgrid.cli import options
from microgrid.cli.app import app
from microgrid.cli.output import amount, deliver, print_notes, print_table

if TYPE_CHECKING:
    from microgrid.studies.evaluation import Evaluation


@app.command()
def evaluate(
    site_file: options.SiteFile,
    more_policies: Annotated[list[str] | None, typer.Argument(hidden=True, metavar="")] = None,
    policies: options.Policies = None,
    years: options.DataYears = None,
    train_years: options.TrainYears = None,
    forecast: options.ForecastKind = None,
    decide: options.Decide = "now",
    sizes: options.Sizes = None,
    solver: options.Solver = "auto",
    settings: options.Set = None,
    as_json: options.AsJson = False,
    out: options.Out = None,
) -> None:
    """Replay controllers and score them against perfect foresight."""
    import microgrid as mg

    chosen = [*(policies or []), *(more_policies or [])] or [options.saved_rule(sizes) or "load-following"]
    site = options.open_site(site_file, settings, sizes, out, *chosen, forecast)
    result = mg.evaluate(
        site, chosen, years, train_years=train_years, forecast=forecast, decide=decide, solver=solver
    )
    deliver(result, as_json, out, show_evaluation)


def _folded(name: str) -> str:
    """A rule's settings go on lines of their own if they would push the figures off the screen."""
    rule, _, settings = name.partition(":")
    return "\n  ".join([f"{rule}:", *settings.split(",")]) if "=" in settings and len(name) > 40 else name


def show_evaluation(evaluation: Evaluation) -> None:
    money, table = evaluation.site.project.currency, evaluation.summary()
    headings = {
        "lec": f"LEC\n{money}/kWh",
        "operating_cost": f"operating cost\n{money}/year",
        "regret": f"regret\n{money}/year",
        "lost_load_kwh": "lost load\nkWh/year",
        "net_hydrogen_kwh": "net H2\nkWh/year",
        "fuel_litres": "fuel\nlitres/year",
        "forecast": "forecast",
    }
    rows = [
        (_folded(str(name)), amount(lec, 4), *map(amount, numbers), forecast)
        for name, lec, *numbers, forecast in table.itertuples()
    ]
    title = f"Controllers against the bound, {evaluation.bound.table.period.label}"
    print_table(title, ["", *(headings[column] for column in table)], rows)
    print_notes(evaluation.notes)
    for score in evaluation.policies:
        print_notes(f"{score.name}: {note}" for note in score.notes)
        print_notes(f"{score.name} breaks a requirement: {violation}." for violation in score.violations)
