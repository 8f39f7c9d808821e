from typing import TYPE_CHECKING

from microgrid.cli import options
from microgrid.cli.app import app
from microgrid.cli.output import amount, deliver, print_notes, print_table

if TYPE_CHECKING:
    from microgrid.studies.bill import Bill


@app.command()
def bill(
    site_file: options.SiteFile,
    policy: options.PolicyOption = None,
    years: options.DataYears = None,
    train_years: options.TrainYears = None,
    forecast: options.ForecastKind = None,
    sizes: options.Sizes = None,
    settings: options.Set = None,
    as_json: options.AsJson = False,
    out: options.Out = None,
) -> None:
    """Give the monthly bills by item, before the project and after it."""
    import microgrid as mg

    site = options.open_site(site_file, settings, sizes, out, policy, forecast)
    policy = policy or options.saved_rule(sizes)
    result = mg.bill(site, years, policy=policy, train_years=train_years, forecast=forecast)
    deliver(result, as_json, out, show_bill)


def show_bill(result: Bill) -> None:
    from microgrid.results.bills import ITEMS

    for name, statement in result.statements.items():
        usage = {"import_kwh": "import\nkWh", "export_kwh": "export\nkWh", "peak_kw": "peak\nkW"}
        if not statement.table["export_kwh"].any():
            del usage["export_kwh"]
        money = {item: ITEMS[item].lower() for item in statement.items} | {"total": "total"}
        rows = [
            [
                str(month),
                *(amount(row[key], int(key == "peak_kw")) for key in usage),
                *(amount(row[key], 2) for key in money),
            ]
            for month, row in [*statement.table.iterrows(), ("a year", statement.yearly)]
        ]
        print_table(
            f"Bills {name} the project, in {result.currency}", ["", *usage.values(), *money.values()], rows
        )
    if (savings := result.savings) is not None:
        change = f"{'fall' if savings >= 0 else 'rise'} by {amount(abs(savings), 2)} {result.currency}"
        print(f"The bills {change} a year, under the controller `{str(result.policy).partition(':')[0]}`.")
    print_notes(result.notes)
