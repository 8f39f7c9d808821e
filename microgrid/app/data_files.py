"""Putting a data file into a site, and showing a series as it was read."""

import base64
import io
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib import rc_context
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

from microgrid.app.checks import named_files
from microgrid.app.shown import Block, Picture, Rows, Text
from microgrid.app.toml_edit import KeyPath
from microgrid.app.views import WIDTHS_INCHES, asides
from microgrid.errors import InputError
from microgrid.io.fact_rows import fact_rows
from microgrid.io.inspection import inspect_file
from microgrid.io.series import guess_settings
from microgrid.io.starter import check_same_region, pv_table
from microgrid.io.weather.clock import civil_zone
from microgrid.io.weather.files import recognise
from microgrid.model.site import Site
from microgrid.parallel.executor import attempt
from microgrid.report.assumptions import assumptions, series_used
from microgrid.report.inspection import plot_series
from microgrid.report.style import in_full, kind_label, rounded
from microgrid.schema import plain
from microgrid.timeseries.questions import Question
from microgrid.timeseries.series import Quantity


@dataclass(frozen=True)
class Preview:
    blocks: list[Block] = field(default_factory=list)
    question: Question | None = None
    refusal: str = ""


def _from_anywhere(table: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """The table with its files named by their full paths."""
    full = plain({key.lower(): value for key, value in table.items()})
    for (*above, key), name in list(named_files(full)):
        holder = full
        for each in above:
            holder = holder[each]
        holder[key] = str(folder / Path(name).expanduser())
    return full


def understood(
    table: dict[str, Any], quantity: Quantity, folder: Path, timezone: str | None
) -> tuple[dict[str, Any], str | None]:
    """The table with what `init` would write in, and the time zone of the weather's place if it tells one.

    What is still unclear stays out, and the preview asks about it.
    """
    full = _from_anywhere(table, folder)
    with suppress(InputError):
        if quantity == "load":
            return guess_settings(full, quantity, timezone) | table, None
        if quantity == "pv":
            found, place = pv_table(full, timezone)
            return found | table, place and civil_zone(*place)
    return table, None


def file_preview(table: Mapping[str, Any], quantity: Quantity, folder: Path, timezone: str | None) -> Preview:
    full = _from_anywhere(table, folder)
    try:
        if Path(full["file"]).suffix.lower() == ".json" and quantity not in ("pv", "wind"):
            raise InputError("This is no table. A URDB rate belongs in Grid, under “A tariff from a file”.")
        if quantity not in ("pv", "wind") and "column" not in full and recognise(Path(full["file"])):
            raise InputError("This file holds weather. It belongs with a PV array or a turbine, in Data.")
        if quantity == "load" and "column" not in full:
            guess_settings(full, quantity, timezone)  # which asks if the meter also shows an export
        found = inspect_file(full["file"], quantity=quantity, timezone=timezone, settings=full)
    except Question as question:
        return Preview(question=question)
    except InputError as error:
        return Preview(refusal=str(error))
    facts = fact_rows(found.facts | {"file": str(table.get("file", ""))})
    blocks: list[Block] = [Text(str(found.error), "caution")] if found.error and not found.question else []
    if quantity == "load" and timezone and not found.error and not found.question:
        far = f"The stamps are from far outside the site's time zone, {timezone}. Check it, and the weather."
        blocks += [Text(far, "caution")] * bool(
            attempt(lambda zone: check_same_region(full, zone), timezone).error
        )
    if full.get("tilt") == 0 and "ghi_column" in full and "latitude" not in full:
        blocks.append(
            Text("The modules lie flat. To tilt them, give the latitude and longitude too.", "caution")
        )
    if found.values is not None:
        blocks.append(_picture(found.values, str(found.facts.get("start"))[:4].isdigit()))
    blocks.append(Rows([], [[name, text] for name, text in facts.items()]))
    for note in found.facts.get("notes", []):
        # Of all repairs, only this one makes up whole seasons.
        blocks.append(Text(note[0].upper() + note[1:], "caution" if "extend" in note else "aside"))
    return Preview(blocks, found.question)


def site_preview(site: Site, path: KeyPath) -> Preview:
    """A series that no single file holds, as the site has it."""
    key = ".".join(map(str, path)).lower()
    used = next((each for each in series_used(site) if each.key.lower() == key), None)
    if used is None:
        return Preview()
    profile, quantity = site.series[used.key]
    timeline, units = site.timeline, {"load": "kW", "price": "per kWh", "outage": "Grid is down"}
    values = pd.Series(timeline.columns[used.key], timeline.stamps, name=units.get(quantity, "kW/kW"))
    total = f"{rounded(used.amount)} {used.unit}" + (
        f", at most {rounded(used.peak_kw)} kW" if used.peak_kw else ""
    )
    notes = asides(note.replace(used.key, used.label) for note in profile.notes)
    return Preview([_picture(values, timeline.dated), Text(f"{total}."), *notes])


def tariff_preview(site: Site) -> Preview:
    """What a tariff's file was read as: its prices by day and hour, and its charges as in the report."""

    def cell(value: float | str, unit: str) -> str:
        return value if isinstance(value, str) else in_full(value * (100 if unit == "%" else 1))

    tariff = site.grid.tariff
    if tariff is None:
        return Preview()
    blocks: list[Block] = [Text(f"Read as {tariff.name}.")]
    blocks += asides(f"{note[0].upper()}{note[1:]}." for note in tariff.notes)
    blocks += site_preview(site, ("grid", "import_price")).blocks
    group = next(each for each in assumptions(site) if each.title == kind_label("grid"))
    stated = [row for row in group.rows if not row.is_default and not row.key.startswith("grid.tariff")]
    blocks.append(Rows([], [[row.label, f"{cell(row.value, row.unit)} {row.unit}"] for row in stated]))
    for listing in group.listings:
        units = [unit for _, unit in listing.columns]
        rows = [list(map(cell, row, units, strict=True)) for row in listing.rows]
        blocks += [Text(listing.title, "heading"), Rows(list(map("\n".join, listing.columns)), rows)]
    return Preview(blocks)


def _picture(values: pd.Series, is_dated: bool) -> Picture:
    urls = []
    for width in WIDTHS_INCHES:
        with rc_context({"legend.handlelength": 1, "legend.columnspacing": 0.8, "legend.handletextpad": 0.4}):
            figure, image = plot_series(values, "", dated=is_dated, width=width), io.BytesIO()
        figure.set_figheight(3.8)
        if is_dated:  # Whole dates would run into each other.
            axis, ticks = figure.axes[1].xaxis, AutoDateLocator(minticks=2, maxticks=int(1.5 * width))
            axis.set_major_locator(ticks)
            axis.set_major_formatter(ConciseDateFormatter(ticks, show_offset=False))
        figure.savefig(image, format="png", dpi=130)
        urls.append(f"data:image/png;base64,{base64.b64encode(image.getvalue()).decode()}")
    return Picture("The series by day, and by day and hour", urls)
