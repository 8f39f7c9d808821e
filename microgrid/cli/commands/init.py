"""`microgrid init`."""

import shlex
from pathlib import Path
from typing import Annotated, Any

import typer

from microgrid.cli.app import app
from microgrid.cli.output import print_notes
from microgrid.errors import InputError


@app.command()
def init(
    site: Annotated[Path | None, typer.Argument(help="The file to write. By default, site.toml.")] = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="The same as SITE.")] = None,
    template: Annotated[
        str, typer.Option(metavar="NAME", help="home, village, business or island.")
    ] = "home",
    load: Annotated[Path | None, typer.Option(metavar="FILE", help="Your meter's export.")] = None,
    column: Annotated[str | None, typer.Option(help="The load's column, if the file has several.")] = None,
    unit: Annotated[str | None, typer.Option(help="The load's unit, if the file does not state it.")] = None,
    weather: Annotated[Path | None, typer.Option(metavar="FILE", help="Your weather or PV output.")] = None,
    timezone: Annotated[
        str | None, typer.Option(help="Such as Europe/Paris. By default, that of the weather's place.")
    ] = None,
    changes: Annotated[
        list[str] | None,
        typer.Option(
            "--set",
            metavar="KEY=VALUE",
            help="Any key of the two series, such as load.date_order=day-first or weather.tilt=20.",
        ),
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace the file if it exists.")] = False,
) -> None:
    """Write a commented site file that runs as it is, from a template or around your own data."""
    from microgrid.io.site_file import parse_value, set_series_key
    from microgrid.io.starter import write_site

    if site and out:
        raise InputError(f"Both {site} and --out {out} name the file to write. Give one.")
    path = site or out or Path("site.toml")
    if path.is_file() and any(file and file.is_file() and path.samefile(file) for file in (load, weather)):
        raise InputError(f"{path} is your data. Give the site file another name.")
    if path.is_file() and not force:
        raise InputError(f"{path} exists already. Give another name, or pass --force to replace it.")
    series: dict[str, dict[str, Any]] = {"load": {}, "weather": {}}
    chosen = parse_value(column) if column and column.startswith("[") else column
    series["load"] = {name: value for name, value in (("column", chosen), ("unit", unit)) if value}
    for change in changes or []:
        key, equals, value = change.partition("=")
        table, _, name = key.strip().lower().partition(".")
        if not (equals and name and table in series) or name == "file":
            raise InputError(
                f"--set {change}: write load.KEY=VALUE or weather.KEY=VALUE, like weather.tilt=20."
            )
        set_series_key(series[table], name.removeprefix("series."), value)
    for table, file in (("load", load), ("weather", weather)):
        if file:
            series[table] = {"file": str(file), **series[table]}
        elif series[table]:
            raise InputError(f"{next(iter(series[table]))} describes a file. Give it with --{table} FILE.")
    try:
        notes = write_site(path, template, load=series["load"], weather=series["weather"], timezone=timezone)
    except InputError as error:
        if not (load or weather) or not any(word in str(error) for word in (" = ", "Set ", "_column")):
            raise
        flags = "--timezone, --column and --unit, or --set load.KEY=VALUE and --set weather.KEY=VALUE"
        raise InputError(f"{error} (Here: {flags}.)") from None
    print_notes(notes)
    print(f"Wrote {path}. Next: microgrid design {shlex.quote(str(path))}")
