from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from microgrid.cli import options
from microgrid.cli.app import app
from microgrid.cli.commands.design import PolicyOut, Seed, check_learner_options
from microgrid.cli.commands.operate import show_costs_and_energy, show_operation
from microgrid.cli.commands.payback import show_payback
from microgrid.cli.output import amount, deliver, percent, print_notes, print_result, print_table
from microgrid.errors import InputError
from microgrid.io.files import check_new

if TYPE_CHECKING:
    from microgrid.lp.result import Sizing
    from microgrid.studies.controlled import ControlledRun
    from microgrid.studies.design.controller_sizing import ControllerSizing
    from microgrid.studies.points import Point, Points


@app.command()
def size(
    site_file: Annotated[
        Path,
        typer.Argument(metavar="SITE", help="A site file (TOML), or a folder of them.", show_default=False),
    ],
    years: options.DataYears = None,
    robust: options.Robust = False,
    solver: options.Solver = "auto",
    controller: Annotated[
        str | None,
        typer.Option(
            "--controller",
            metavar="NAME",
            help="Size for load-following, threshold, cycle-charging, mpc, my_module:MyPolicy, or a learner "
            "(value, dqn). It searches on --train-years and reports on --years.",
        ),
    ] = None,
    train_years: options.TrainYears = None,
    forecast: options.ForecastKind = None,
    seed: Seed = None,
    policy_out: PolicyOut = None,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    write_model: options.WriteModel = None,
    settings: options.Set = None,
    as_json: options.AsJson = False,
    out: options.Out = None,
) -> None:
    """Find the sizes that cost least with perfect foresight: the floor."""
    if controller is not None or site_file.is_dir():
        _refuse({"--write-model": write_model}, "does not go with --controller or a folder of sites")
    if controller is not None:
        unused: dict[str, Any] = {"--workers": workers, "--scheduler": scheduler}
        _refuse(unused | {"A folder of sites": site_file.is_dir() or None}, "does not go with --controller")
        from microgrid.studies.design.controller_sizing import size_for_controller

        site = options.open_site(site_file, settings, None, out, controller, forecast)
        check_learner_options(site, controller, seed, policy_out, [site_file, forecast, out])
        chosen: dict[str, Any] = {"robust": robust, "forecast": forecast, "solver": solver, "seed": seed or 0}
        result = size_for_controller(site, controller, years, train_years=train_years, **chosen)
        if policy_out:
            result.controller.save(policy_out)  # type: ignore[attr-defined]
        return deliver(result, as_json, out, show_controller_sizing)

    unused = {
        "--train-years": train_years,
        "--forecast": forecast,
        "--seed": seed,
        "--policy-out": policy_out,
    }
    _refuse(unused, "has no effect without --controller")
    how: dict[str, Any] = {"robust": robust, "solver": solver, "workers": workers, "scheduler": scheduler}
    if site_file.is_dir():
        from microgrid.studies.batch import site_files, size_many

        if out:
            check_new(out, "--out", site_files(site_file))
        batch = size_many(site_file, years, settings=options.parse_settings(settings), **how)
        if out and out.resolve() in {file.resolve() for file in batch.files}:
            print_result(batch, as_json, show_batch)
            raise InputError(f"--out {out} holds a site's data, so it was left alone. Choose another name.")
        return deliver(batch, as_json, out, show_batch)

    from microgrid.lp.sizing import size as size_site
    from microgrid.parallel.idle import when_idle

    site = options.open_site(site_file, settings, out=out)
    with when_idle(_load_simulator):
        sizing = size_site(site, years, write_model=write_model, **how)
    from microgrid.studies.finance import with_payback

    return deliver(with_payback(sizing), as_json, out, show_sizing)


def _load_simulator() -> None:
    """While the LP is solved, since the replay that follows needs it."""
    import rich.console
    import rich.table  # noqa: F401

    import microgrid.studies.finance  # noqa: F401
    from microgrid.simulator.jit import warm_up

    warm_up()


def _refuse(given: dict[str, Any], why: str) -> None:
    for name, value in given.items():
        if value is not None:
            raise InputError(f"{name} {why}. Remove it, or change the command.")


def show_sizes(sizing: Sizing) -> None:
    rows = [
        (part.name, amount(sizing.sizes[part.name], 3), part.unit, part.kind)
        for part in sizing.table.plant.capacities
    ]
    print_table("The perfect-foresight optimum", ["", "size", "", ""], rows)


def show_sizing(sizing: Sizing) -> None:
    from microgrid.studies.controlled import controlled_run

    payback = getattr(sizing, "payback", None)
    show_sizes(sizing)
    _show_beside(sizing, payback.design if payback else controlled_run(sizing))
    if sizing.scenarios:
        _show_scenarios(sizing)
    else:
        show_operation(sizing)
    if payback:
        print()
        show_payback(payback)


def _show_beside(sizing: Sizing, ruled: ControlledRun) -> None:
    from microgrid.simulator.outages import all_violations

    money = sizing.site.project.currency
    # Over scenarios, both are the worst one's.
    runs = (max(sizing.scenarios, key=lambda each: each.lec, default=sizing), ruled)
    rows = [
        (f"LEC, {money}/kWh", *(amount(run.lec, 4) for run in runs)),
        ("Unserved load, %", *(percent(run.unserved_share) for run in runs)),
        ("Hours a year short of power", *(amount(run.lost_load_hours, 0) for run in runs)),
    ]
    header = ["", "perfect\nforesight", f"the best rule,\n{ruled.controller.name}"]
    print_table("What these sizes give" + " in the worst scenario" * bool(sizing.scenarios), header, rows)
    print_notes(f"Under that rule, {violation}." for violation in all_violations(ruled))
    print("No real controller knows the future. For what to build, run `microgrid design`.\n")


def _show_scenarios(sizing: Sizing) -> None:
    rows = [
        (each.name, amount(each.lec, 5), amount(each.operating_cost), amount(each.energy_kwh["lost_load"]))
        for each in sizing.scenarios
    ]
    print_table("Scenarios", ["", "LEC", "operating cost/year", "lost load kWh/year"], rows)
    others = "" if sizing.objective == "worst" else f"; the LEC is the {sizing.objective} one over all"
    show_costs_and_energy(sizing, f"worst scenario: {sizing.worst}{others}")


def show_controller_sizing(result: ControllerSizing) -> None:
    runs, money, name = result.rows, result.site.project.currency, result.controller.name
    rows = [
        (f"{part.name}, {part.unit}", *(amount(run.sizes[part.name], 3) for run in runs.values()))
        for part in result.site.plant.capacities
    ]
    rows += [
        (f"Upfront cost, {money}", *(amount(run.upfront_cost, 0) for run in runs.values())),
        (f"LEC in training, {money}/kWh", *(amount(result.training_lec[key], 4) for key in runs)),
        (f"LEC held out, {money}/kWh", *(amount(run.lec, 4) for run in runs.values())),
        ("Unserved load held out, %", *(percent(run.unserved_share) for run in runs.values())),
    ]
    header = ["", "LP's sizes\nperfect foresight", f"LP's sizes\n{name}", f"new sizes\n{name}"]
    print_table(f"Searched on {result.training_data}, judged on {result.held_out_data}", header, rows)
    print_notes(result.notes)
    way = "lower" if result.gain >= 0 else "raise"
    print(f"The new sizes {way} the held-out LEC by {percent(abs(result.gain), 1)} %.")


def show_batch(result: Points) -> None:
    rows = [
        (
            point.settings["site"],
            amount(point.lec, 4),
            amount(point.figures.get("upfront_cost"), 0),
            point.figures.get("currency", "-"),
            percent(point.figures.get("unserved_share")),
            _sizes(point) or "-",
        )
        for point in result.points
    ]
    header = ["site", "LEC per kWh", "upfront", "currency", "unserved %", "sizes"]
    print_table("The best sizes of each site, with perfect foresight", header, rows)
    print_notes(result.notes)


def _sizes(point: Point) -> str:
    units = point.figures.get("size_units", {})
    return ", ".join(f"{name} {amount(size, 2)} {units[name]}" for name, size in point.sizes.items())
