"""The arguments that commands share."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from microgrid.errors import InputError
from microgrid.io.files import check_new

if TYPE_CHECKING:
    from microgrid.model.site import Site

SiteFile = Annotated[Path, typer.Argument(metavar="SITE", help="The site file (TOML).", show_default=False)]
_YEARS = "Data years from 1 (3, 1-2), dates (2020-01-01..2020-06-30) or days ('days 1-90')."
DataYears = Annotated[str | None, typer.Option("--years", metavar="YEARS", help=_YEARS)]
TrainYears = Annotated[
    str | None, typer.Option("--train-years", metavar="YEARS", help="The data to train or tune on.")
]
Set = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change a site key, as in project.lost_load_cost=5."),
]
Sizes = Annotated[Path | None, typer.Option("--sizes", metavar="FILE", help="A sizing saved with --out.")]
Solver = Annotated[
    str,
    typer.Option(
        "--solver",
        metavar="NAME",
        help="auto (the checked fast route), highs, or any that Pyomo has, such as cbc.",
    ),
]
WriteModel = Annotated[
    Path | None,
    typer.Option("--write-model", metavar="FILE", help="Write the optimisation model as .lp or .mps."),
]
Policies = Annotated[
    list[str] | None,
    typer.Option(
        "--policy",
        metavar="NAME_OR_FILE",
        help="load-following, threshold, cycle-charging, inverter, mpc, a trained policy's file, or "
        "my_module:MyPolicy. Repeat it to compare several. Default: a saved design's rule, or the first.",
    ),
]
ForecastKind = Annotated[
    str | None,
    typer.Option(
        "--forecast",
        metavar="KIND_OR_FILE",
        help="none, persistence, climatology, perfect, noisy[:ERROR[:SEED]], or a file.",
    ),
]
Decide = Annotated[
    Literal["now", "ahead"],
    typer.Option(
        "--decide", help="Whether set points answer each step's load (now), or come before it (ahead)."
    ),
]
Robust = Annotated[
    bool, typer.Option("--robust", help="Minimise the worst LEC over the data years or scenarios.")
]
Workers = Annotated[
    int | None,
    typer.Option("--workers", metavar="N", help="Local processes. By default one a core, if that is faster."),
]
Scheduler = Annotated[
    str | None, typer.Option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster instead.")
]
Policy = Annotated[
    str | None,
    typer.Option(
        "--policy",
        metavar="NAME_OR_FILE",
        help="Who runs the plant, as in `evaluate`. Default: a saved design's rule, or load-following.",
    ),
]
BaseOption = Annotated[
    Literal["grid", "generator"] | None,
    typer.Option("--base", help="What to compare with. Default: the grid, if the site has one."),
]
PolicyOption = Annotated[
    str | None,
    typer.Option(
        "--policy",
        metavar="NAME_OR_FILE",
        help="The controller, named as for evaluate. Default: a saved design's rule, or the best one.",
    ),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON in place of tables.")]
Out = Annotated[
    Path | None, typer.Option("--out", metavar="FILE", help="Save the result as .json, .csv or .xlsx.")
]


def parse_settings(
    pairs: list[str] | None, option: str = "--set", example: str = "project.lost_load_cost=5"
) -> dict[str, Any]:
    from microgrid.io.site_file import parse_value

    settings = {}
    for pair in pairs or []:
        key, equals, text = pair.partition("=")
        if not equals or not key.strip():
            raise InputError(f"{option} {pair} is not KEY=VALUE. Write it as in {example}.")
        settings[key.strip()] = parse_value(text.strip())
    return settings


def open_site(
    path: Path,
    pairs: list[str] | None,
    sizes: Path | None = None,
    out: Path | None = None,
    *other_inputs: str | Path | None,
) -> Site:
    """Read the site. `out` is checked now, so that no work is lost and no input overwritten."""
    from microgrid.io.site_file import load_site
    from microgrid.results.base import with_saved_sizes

    settings = parse_settings(pairs)
    site = load_site(path, settings)
    if out:
        check_new(out, "--out", [path, sizes, *site.files, *other_inputs])
    return with_saved_sizes(site, sizes, keep=settings) if sizes else site


def saved_rule(sizes: Path | None) -> str | None:
    """The rule and settings of a saved design. Other controllers are left out: a file must run no code."""
    if not sizes:
        return None
    from microgrid.results.base import load_result
    from microgrid.studies.controlled import RULES

    controller = load_result(sizes).get("controller")
    is_rule = isinstance(controller, str) and re.fullmatch(rf"({'|'.join(RULES)})(:\w+=.*)?", controller)
    return controller if is_rule else None
