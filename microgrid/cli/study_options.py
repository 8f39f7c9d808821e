"""The arguments that studies share."""

from typing import Annotated

import typer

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
        help="Who runs the plant, as in `evaluate`. Default: load-following.",
    ),
]
