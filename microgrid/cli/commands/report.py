from pathlib import Path
from typing import Annotated

import typer

from microgrid.cli import options
from microgrid.cli.app import app
from microgrid.cli.commands.design import show_best
from microgrid.cli.commands.evaluate import show_evaluation
from microgrid.cli.output import print_json, print_notes


@app.command()
def report(
    site_file: options.SiteFile,
    out: Annotated[Path, typer.Option("--out", metavar="FILE.html", help="The page to write.")],
    more_policies: Annotated[list[str] | None, typer.Argument(hidden=True, metavar="")] = None,
    policies: Annotated[
        list[str] | None,
        typer.Option(
            "--policy",
            metavar="NAME_OR_FILE",
            help="The controller, as in evaluate, that free sizes are chosen for. By default it is an "
            "inverter with tuned settings. Repeat it to set others beside the first.",
        ),
    ] = None,
    years: options.DataYears = None,
    train_years: options.TrainYears = None,
    forecast: options.ForecastKind = None,
    sizes: options.Sizes = None,
    robust: options.Robust = False,
    settings: options.Set = None,
    as_json: options.AsJson = False,
) -> None:
    """Write the whole study as one web page, designing the plant first if it has free sizes."""
    import microgrid as mg

    chosen = [*(policies or []), *(more_policies or [])]
    site = options.open_site(site_file, settings, sizes, out, *chosen, forecast)
    result = mg.write_report(
        site,
        out,
        chosen or options.saved_rule(sizes),
        years,
        train_years=train_years,
        forecast=forecast,
        robust=robust,
    )
    if as_json:
        return print_json(result.to_dict())
    if result.design:
        show_best(result.design)
    if not result.design or chosen[1:] or result.design.data != result.lead.table.period.label:
        show_evaluation(result.evaluation)
    print_notes(
        f"The page leaves out {name.replace('_', ' ')}. {why}" for name, why in result.left_out.items()
    )
    return print(f"Wrote {out}")
