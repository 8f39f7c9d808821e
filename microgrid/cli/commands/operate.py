from typing import TYPE_CHECKING

from microgrid.cli import options
from microgrid.cli.app import app
from microgrid.cli.output import amount, deliver, print_notes, print_table

if TYPE_CHECKING:
    from microgrid.lp.result import OptimalOperation


@app.command()
def operate(
    site_file: options.SiteFile,
    years: options.DataYears = None,
    sizes: options.Sizes = None,
    solver: options.Solver = "auto",
    write_model: options.WriteModel = None,
    settings: options.Set = None,
    as_json: options.AsJson = False,
    out: options.Out = None,
) -> None:
    """Find the cheapest operation of fixed sizes, knowing the future."""
    import microgrid as mg

    site = options.open_site(site_file, settings, sizes, out)
    deliver(mg.operate(site, years, solver=solver, write_model=write_model), as_json, out, show_operation)


def show_operation(result: OptimalOperation) -> None:
    show_costs_and_energy(result, result.table.period.label)


def show_costs_and_energy(result: OptimalOperation, heading: str) -> None:
    money = result.site.project.currency
    rows = [
        ("LEC", amount(result.lec, 4), f"{money}/kWh"),
        ("Cost per kWh served", amount(result.cost_per_kwh_served, 4), f"{money}/kWh"),
        ("Upfront cost", amount(result.upfront_cost, 0), money),
        ("Net present cost", amount(result.net_present_cost, 0), money),
        ("Operating cost", amount(result.operating_cost), f"{money}/year"),
        ("Unserved load", amount(100 * result.unserved_share, 2), "%"),
    ]
    if result.site.generator or result.table.plant.can_import:
        rows.append(("Renewable share", amount(100 * result.renewable_share), "%"))
    if result.co2_kg:
        rows.append(("CO2", amount(result.co2_kg, 0), "kg/year"))
    if litres := sum(result.fuel_litres.values()):
        rows.append(("Fuel", amount(litres, 0), "litres/year"))
    print_table(f"Cost with perfect foresight, {heading}", ["", "", ""], rows)
    shares = [
        (f"{group}: {name.replace('_', ' ') if group == 'operation' else name}", amount(lec, 4))
        for group, items in result.lec_breakdown.items()
        for name, lec in items.items()
        if abs(lec) >= 5e-5
    ]
    print_table("Parts of the LEC", ["", f"{money}/kWh"], shares)
    energy = [(name.replace("_", " "), amount(kwh, 0)) for name, kwh in result.energy_kwh.items()]
    print_table("Energy", ["", "kWh/year"], energy)
    print_notes([*result.notes, *(f"Not met: {violation}." for violation in result.violations)])
    print(
        f"Solved by {result.solver}. The proven floor is {amount(result.floor_lec, 4)} {money}/kWh, "
        f"so the gap is {amount(result.gap_per_year, 2)} {money} a year."
    )
