from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from microgrid.cli import options
from microgrid.cli.app import app
from microgrid.cli.output import amount, print_json, print_notes, print_table
from microgrid.errors import InputError

if TYPE_CHECKING:
    from microgrid.policies.policy import Policy

_MOST_ROWS = 8
_OWN_FLAGS = (
    "site",
    "train_years",
    "validation_years",
    "algorithm",
    "forecast",
    "seed",
    "decide",
    "update",
    "on_progress",
)


@app.command()
def train(
    site_file: options.SiteFile,
    out: Annotated[Path, typer.Option("--out", metavar="FILE", help="Where to save the policy.")],
    train_years: Annotated[
        str | None,
        typer.Option(
            "--train-years", "--years", metavar="YEARS", help="The data to train on; all by default."
        ),
    ] = None,
    validation_years: Annotated[
        str | None,
        typer.Option(metavar="YEARS", help="The data that choose the best; held-out blocks by default."),
    ] = None,
    algorithm: Annotated[str, typer.Option(metavar="NAME", help="value, or the thesis's dqn.")] = "value",
    forecast: options.ForecastKind = None,
    seed: Annotated[int, typer.Option(metavar="N", help="The same seed gives the same policy.")] = 0,
    decide: Annotated[
        Literal["now", "ahead"] | None,
        typer.Option(help="Whether set points answer each step's load (now), or come before it (ahead)."),
    ] = None,
    update: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="An earlier policy, to bring up to date with these data."),
    ] = None,
    learner_options: Annotated[
        list[str] | None,
        typer.Option("--option", metavar="KEY=VALUE", help="An option of the algorithm, as in rounds=10."),
    ] = None,
    sizes: options.Sizes = None,
    settings: options.Set = None,
    as_json: options.AsJson = False,
) -> None:
    """Learn a controller and save it. Ctrl-C saves the best so far."""
    import microgrid as mg

    chosen = _parse_options(learner_options or [])
    site = options.open_site(site_file, settings, sizes, out, forecast)
    chosen |= {"algorithm": algorithm, "forecast": forecast, "seed": seed, "decide": decide, "update": update}
    policy = mg.train(site, train_years, validation_years, **chosen)
    policy.save(out)
    if as_json:
        print_json(policy.to_dict() | {"validation_cost": policy.validation_cost, "file": str(out)})
    else:
        _show(policy)
        ahead = " --decide ahead" * policy.decides_ahead
        print(f"Saved {out}. Score it on other data with `microgrid evaluate --policy {out}{ahead}`.")


def _parse_options(pairs: list[str]) -> dict[str, Any]:
    typed = options.parse_settings(pairs, "--option", "rounds=10")
    chosen = {key.lower().replace("-", "_"): value for key, value in typed.items()}
    for key in chosen:
        if key in _OWN_FLAGS:
            raise InputError(f"{key} is not an --option. `microgrid train --help` shows how to give it.")
    return chosen


def _show(policy: Policy) -> None:
    curve = policy.curve
    unit, costs = next(iter(curve[0])), policy.validation_costs
    kept = [row["validation_cost"] for row in curve].index(costs["learned"])
    mark = "best" if policy.rule else "kept"
    shown = {kept, len(curve) - 1, *range(0, len(curve), -(-len(curve) // _MOST_ROWS))}
    rows = [
        (str(row[unit]), amount(row["seconds"]), amount(row["validation_cost"]), mark * (index == kept))
        for index, row in enumerate(curve)
        if index in shown
    ]
    rows.append(("tuned rule", "", amount(costs["rule"]), "kept" * bool(policy.rule)))
    title = f"Learning curve: {policy.algorithm}, forecast {policy.to_dict()['forecast']}, seed {policy.seed}"
    print_table(title, [unit, "seconds", f"validation cost\n{policy.plant.currency}/year", ""], rows)
    print_notes(policy.training_notes)
