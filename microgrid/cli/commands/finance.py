from typing import TYPE_CHECKING

from microgrid.cli import options
from microgrid.cli.app import app
from microgrid.cli.commands.payback import sizes_in_words
from microgrid.cli.output import amount, deliver, percent, print_notes, print_table

if TYPE_CHECKING:
    from microgrid.studies.pro_forma import ProForma

_DECIMALS = {"¤": 0, "¤/kWh": 4, "times": 2, "years": 1}
_COLUMNS = {
    "running\ncosts": ("operating_costs",),
    "equipment": ("investment", "replacement", "salvage"),
    "grants and\ntax credits": ("grant", "tax_credit"),
    "income\ntax": ("income_tax",),
    "loan": ("loan_drawn", "debt_service"),
    "to the\nowner": ("equity_cash_flow",),
}


@app.command()
def finance(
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
    """Give the yearly pro forma, with IRRs, debt service cover and the tariff or grant that is needed."""
    import microgrid as mg

    site = options.open_site(site_file, settings, sizes, out, policy, forecast)
    policy = policy or options.saved_rule(sizes)
    result = mg.pro_forma(site, years, base=base, policy=policy, train_years=train_years, forecast=forecast)
    deliver(result, as_json, out, show_pro_forma)


def show_pro_forma(result: ProForma) -> None:
    money, lines = result.accounts.project.currency, result.by_year
    print(
        f"The plant has {sizes_in_words(result.design)}. Its controller is `{result.design.controller_name}`."
    )
    print(f"Its income is {result.income}.\n")
    rows = [
        (
            label,
            percent(value, 1) if unit == "%" else amount(value, _DECIMALS[unit]),
            unit.replace("¤", money),
        )
        for _, label, value, unit in result.headline_rows
    ]
    project = result.accounts.project
    terms = ["after tax"] * bool(project.income_tax_rate)
    terms += ["in the money of each year"] * bool(project.inflation_index[-1] != 1)
    print_table(", ".join(["Returns", *terms]), ["", "", ""], rows)
    headings = {"costs\navoided" if result.comparison else "revenue": ("revenue",)} | _COLUMNS
    sums = {heading: lines[list(names)].sum(axis=1) for heading, names in headings.items()}
    columns = {heading: [amount(value, 0) for value in sum_] for heading, sum_ in sums.items() if sum_.any()}
    if project.loan:
        columns["debt\ncover"] = [amount(cover, 2) for cover in lines["debt_service_cover"]]
    print_table(
        f"Cash flow, {money}", ["year", *columns], zip(map(str, lines.index), *columns.values(), strict=True)
    )
    print_notes(result.notes)
