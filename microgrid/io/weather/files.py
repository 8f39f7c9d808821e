"""Telling a weather file by its content, and reading it even after a spreadsheet has saved it."""

import csv
import re
from functools import lru_cache
from pathlib import Path

import pandas as pd

from microgrid.errors import InputError
from microgrid.io.weather import formats
from microgrid.io.weather.record import Weather
from microgrid.io.weather.resaved import as_downloaded, stray_cell

MAX_BYTES = 100_000_000
HEAD_CHARACTERS = 8000
# Each format's name, reader, and how its first line starts. Anything above that line is a title.
FORMATS = {
    "PVGIS CSV": (formats.pvgis_csv, r"Latitude \(decimal degrees\):"),
    "PVGIS JSON": (formats.pvgis_json, r'\{\s*"inputs":\s*\{\s*"location"'),
    "EPW": (formats.epw, r"LOCATION\W.*\s+\W*DESIGN CONDITIONS"),
    "TMY3": (formats.tmy3, r"\d+\W.*\s+\W*Date\W+MM/DD/YYYY\W+Time\W+HH:MM"),
    "NSRDB": (formats.nsrdb, r"Source\W+Location ID\W"),
    "NASA POWER": (formats.nasa_power, r"-BEGIN HEADER-"),
    "PVWatts": (formats.pvwatts, r"PVWatts:? (Hourly|Monthly) PV Performance Data"),
    "Renewables.ninja": (formats.ninja, r"# Renewables\.ninja"),
}


def _first_line(text: str) -> tuple[str, int] | None:
    for name, (_, start) in FORMATS.items():
        if found := re.search(rf'(?im)^[ "]*{start}', text[:HEAD_CHARACTERS]):
            return name, found.start()
    return None


def recognise(path: Path) -> str | None:
    """The name of a file's format, or None for any other file, or none at all."""
    if not path.is_file():
        return None
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            found = _first_line(file.read(HEAD_CHARACTERS))
    except OSError:
        return None
    return found[0] if found else None


def read_weather(path: Path) -> Weather:
    """Read a file that `recognise` knows. The readers get its text, so no name is ever taken for a URL."""
    status = path.stat()
    if status.st_size > MAX_BYTES:
        raise InputError(
            f"{path} is over {MAX_BYTES // 10**6} MB. Download fewer years to a file, and list them."
        )
    return _parsed(path, path.read_text(encoding="utf-8-sig", errors="replace"))


# Several arrays and turbines often share one file.
@lru_cache(maxsize=2)
def _parsed(path: Path, text: str) -> Weather:
    found = _first_line(text)
    if found is None:
        raise InputError(f"{path} is in none of these formats: {', '.join(FORMATS)}.")
    name, start = found
    reader = FORMATS[name][0]
    try:
        return reader(text[start:] if name == "PVGIS JSON" else as_downloaded(text[start:]))
    except (ValueError, LookupError, TypeError, AttributeError, csv.Error) as error:
        cause = "its headings or lines are not laid out as usual"
        if isinstance(error, ValueError) and not isinstance(error, pd.errors.ParserError):
            cause = str(error).partition("\n")[0].removesuffix(" You might want to try:")[:200]
        if not isinstance(error, csv.Error) and name != "PVGIS JSON":
            cause = stray_cell(text) or cause
        raise InputError(
            f"{path} cannot be read as {name}: {cause.rstrip('.')}. "
            "Download hourly data again, and use the file unchanged."
        ) from None
