import shlex
import uuid
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from microgrid.cli import options
from microgrid.cli.app import app
from microgrid.cli.output import amount, deliver, percent, print_notes, print_table
from microgrid.errors import InputError
from microgrid.io.files import check_new

if TYPE_CHECKING:
    from microgrid.model.site import Site
    from microgrid.studies.design.result import Design, Designs

Seed = Annotated[int | None, typer.Option("--seed", metavar="N", help="The learner's seed.")]
PolicyOut = Annotated[
    Path | None, typer.Option("--policy-out", metavar="FILE", help="Save the learner's policy.")
]


@app.command()
def design(
    site_file: options.SiteFile,
    years: options.DataYears = None,
    controller: Annotated[
        str | None,
        typer.Option(
            "--controller",
            "--policy",
            metavar="NAME",
            help="Design for another controller than a tuned inverter: load-following, cycle-charging, "
            "threshold, mpc, my_module:MyPolicy, or a learner (value, dqn).",
        ),
    ] = None,
    robust: options.Robust = False,
    hold_out: Annotated[
        bool, typer.Option(help="With several years, check the choice on the last one, left out.")
    ] = True,
    forecast: options.ForecastKind = None,
    seed: Seed = None,
    policy_out: PolicyOut = None,
    solver: options.Solver = "auto",
    workers: Annotated[
        int | None, typer.Option("--workers", metavar="N", help="Threads. By default one a core, up to four.")
    ] = None,
    settings: options.Set = None,
    as_json: options.AsJson = False,
    out: options.Out = None,
) -> None:
    """Rank the plants that can be built, each with its controller's settings."""
    import microgrid as mg
    from microgrid.studies.design.by_controller import learner_named

    site = options.open_site(site_file, settings, None, out, controller, forecast)
    if learner_named(controller) and out:
        policy_out = policy_out or out.with_suffix(".policy")
    check_learner_options(site, controller, seed, policy_out, [site_file, forecast, out])
    result = mg.design(
        site,
        years,
        controller=controller,
        robust=robust,
        hold_out=hold_out,
        forecast=forecast,
        solver=solver,
        seed=seed or 0,
        workers=workers,
    )
    if learner_named(controller):
        policy_out = policy_out or _kept_policy_path()
        result.best.policy.save(policy_out)  # type: ignore[attr-defined]
        result = replace(result, designs=(replace(result.best, controller=str(policy_out)),))
    deliver(result, as_json, out, partial(show_designs, saved_as=out))


def _kept_policy_path() -> Path:
    """A minute of training is not thrown away for want of a file name."""
    from microgrid.io.weather.pvgis import cache_folder

    folder = cache_folder() / "policies"
    folder.mkdir(parents=True, exist_ok=True)
    return folder / f"design-{uuid.uuid4().hex[:8]}.policy"


def check_learner_options(
    site: Site,
    controller: str | None,
    seed: int | None,
    policy_out: Path | None,
    others: list[str | Path | None],
) -> None:
    from microgrid.studies.design.by_controller import learner_named

    if not learner_named(controller) and (seed is not None or policy_out):
        name = "--policy-out" if policy_out else "--seed"
        raise InputError(
            f"{name} needs a learner, as in --controller value. Remove it, or change the command."
        )
    if policy_out:
        check_new(policy_out, "--policy-out", [*others, *site.files])


def size_in_words(size: float) -> str:
    return (
        f"{size:,.{max(0, 3 - len(str(int(size))) + (size < 1) + (str(size)[0] in '12'))}f}" if size else "-"
    )


def show_designs(result: Designs, saved_as: Path | None = None) -> None:
    show_best(result)
    if result.best_rule:
        _show_ranking(result, "Against the best rule", [result.best, result.best_rule])
        worth, money = result.worth_per_year or 0.0, result.site.project.currency
        way = "saves" if worth >= 0 else "loses"
        print(f"Against the best rule, {result.best.controller_name} {way} {abs(worth):,.0f} {money} a year.")
    else:
        _show_ranking(result, f"All designs, on {result.data}", list(result.designs))
    print(
        "The LEC ranks them: the cost of a kWh with lost load priced in"
        + (f", in the {result.objective} case" if result.objective else "")
        + f".\nThe floor is {result.best.floor_lec:,.4f}: no plant could cost less, even knowing the future."
    )
    for line in result.skipped:
        print(f"Not listed: {line}")
    if result.held_out:
        print(result.held_out.in_words)
    print_notes(result.notes)
    policy = f"--policy {result.best.controller}"
    if saved_as and saved_as.suffix.lower() == ".json":
        print(f"To run it again, use: --sizes {shlex.quote(str(saved_as))} {policy}")
    else:
        print(f"To run it again, save it with --out FILE.json and use: --sizes FILE.json {policy}")


def show_best(result: Designs) -> None:
    best, money = result.best, result.site.project.currency
    sizes = [
        (part.name, size_in_words(size), part.unit, part.kind.replace("pv", "PV") + _of_which(part.existing))
        for part in best.table.plant.capacities
        if (size := best.sizes[part.name])
    ]
    print_table(f"What to build: {best.name}", ["", "", "", ""], sizes)
    print(f"How to set it: {best.controller_name}")
    for sentence in best.instructions:
        print(f"- {sentence}")
    rows = [
        ("A kWh costs", amount(best.cost_per_kwh_served, 3), money),
        (
            "Hours a year short of power",
            amount(best.lost_load_hours, 0),
            f"{percent(best.unserved_share)} % of the load",
        ),
        ("Upfront cost", amount(best.upfront_cost, 0), money),
    ]
    if best.payback and not best.payback.changes_nothing:
        rows.append(("Payback", _payback(best), "years"))
    print()
    print_table("What it gives" + " in the worst case" * bool(best.scenarios), ["", "", ""], rows)
    if best.payback and not best.payback.changes_nothing:
        print(f"Payback is against {best.payback.alternative}{_why_that_size(best)}.\n")
    print_notes(f"Not met: {violation}." for violation in best.violations)


def _why_that_size(design: Design) -> str:
    is_new = (
        design.payback
        and design.payback.base_name == "generator-only"
        and "new" in design.payback.alternative
    )
    return ", which covers the peak" if is_new else ""


def _of_which(existing: float) -> str:
    return f", of which {size_in_words(existing)} exist" if existing else ""


def _payback(design: Design) -> str:
    if not design.payback or design.payback.changes_nothing or design.payback.extra_investment <= 0:
        return "-"
    years = design.payback.payback_years
    return "never" if years is None else amount(years)


def _show_ranking(result: Designs, title: str, designs: list[Design]) -> None:
    """Two tables, so that each fits a terminal."""
    parts, money = result.site.plant.capacities, result.site.project.currency
    rows = [
        (f"{place} {each.name}", *(size_in_words(each.sizes[part.name]) for part in parts))
        for place, each in enumerate(designs, 1)
    ]
    if result.best_rule:
        rows = [
            (f"{name}, {each.controller_name}", *rest)
            for (name, *rest), each in zip(rows, designs, strict=True)
        ]
    print_table(title, ["", *(f"{part.name}\n{part.unit}".replace(".", "\n") for part in parts)], rows)
    columns = {
        f"LEC\n{money}/kWh": [amount(each.lec, 4) for each in designs],
        "above\nfloor %": [percent(each.above_floor, 1) for each in designs],
        f"cash\n{money}/kWh": [amount(each.cost_per_kwh_served, 3) for each in designs],
        f"upfront\n{money}": [amount(each.upfront_cost, 0) for each in designs],
        "unserved\n%": [percent(each.unserved_share) for each in designs],
        "renew-\nable %": [percent(each.renewable_share, 0) for each in designs],
        "fuel\nl/year": [amount(sum(each.fuel_litres.values()) or None, 0) for each in designs],
        "payback\nyears": [_payback(each) for each in designs],
    }
    if any(each.above_floor is None for each in designs):
        columns[f"above floor\n{money}/year"] = [amount(each.cost_above_floor, 0) for each in designs]
    shown = {heading: cells for heading, cells in columns.items() if set(cells) != {"-"}}
    places = map(str, range(1, len(designs) + 1))
    print_table("What they cost", ["", *shown], zip(places, *shown.values(), strict=True))
