from typing import TYPE_CHECKING

from microgrid.cli import options
from microgrid.cli.app import app
from microgrid.cli.output import amount, deliver, percent, print_notes, print_table

if TYPE_CHECKING:
    from microgrid.model.economics import Economics
    from microgrid.studies.finance import Payback


@app.command()
def payback(
    site_file: options.SiteFile,
    base: options.BaseOption = None,
    policy: options.PolicyOption = None,
    years: options.DataYears = None,
    train_years: options.TrainYears = None,
    forecast: options.ForecastKind = None,
    sizes: options.Sizes = None,
    settings: options.Set = None,
    as_json: options.AsJson = False,
    out: options.Out = None,
) -> None:
    """Give payback and IRR under a controller, against the grid or generators alone."""
    import microgrid as mg

    site = options.open_site(site_file, settings, sizes, out, policy, forecast)
    policy = policy or options.saved_rule(sizes)
    result = mg.payback(site, years, base=base, policy=policy, train_years=train_years, forecast=forecast)
    deliver(result, as_json, out, _show_sizes_and_payback)


def sizes_in_words(run: Economics) -> str:
    plant = run.table.plant
    built = [part for part in plant.capacities if plant.sizes[part.name] >= 5e-4]
    return (
        ", ".join(f"{part.name} {plant.sizes[part.name]:,.1f} {part.unit}" for part in built)
        or "no equipment"
    )


def _show_sizes_and_payback(result: Payback) -> None:
    print(f"The plant has {sizes_in_words(result.design)}.\n")
    show_payback(result)
    print_notes(result.design.notes)


def show_payback(result: Payback) -> None:
    if result.changes_nothing:
        print(f"There is nothing to pay back: this costs the same as {result.alternative}.")
        return
    project = result.design.table.plant.project
    money = project.currency

    def years(count: float | None) -> str:
        return f"over {project.years}" if count is None else amount(count)

    rows = [
        ("Cost per kWh served", amount(result.design.cost_per_kwh_served, 4), f"{money}/kWh"),
        ("The alternative's", amount(result.base.cost_per_kwh_served, 4), f"{money}/kWh"),
        ("Extra investment to repay", amount(result.extra_investment, 0), money),
        ("Running costs saved in year 1", amount(result.first_year_saving, 0), money),
        ("Payback", years(result.payback_years), "years"),
        ("Discounted payback", years(result.discounted_payback_years), "years"),
        ("Net present value", amount(result.net_present_value, 0), money),
        ("IRR", percent(result.irr, 1), "%"),
    ]
    print_table(
        f"Payback under {result.design.controller_name}, against {result.alternative}", ["", "", ""], rows
    )
    print_notes(result.notes)
