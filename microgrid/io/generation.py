"""The one door through which every series table of a site file is read."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import pandas as pd
from pydantic import Field

from microgrid.errors import InputError
from microgrid.io.file_settings import FileSettings
from microgrid.io.profiles import DaySettings, ProfileSettings, SurveySettings
from microgrid.io.series import read_series
from microgrid.io.weather.description import describe_weather_file
from microgrid.io.weather.output import Download, is_from_weather, read_output
from microgrid.io.weather.pv import Array
from microgrid.io.weather.tables import WeatherColumns
from microgrid.io.weather.wind import Turbine
from microgrid.schema import Amount, Key, Positive
from microgrid.timeseries.clock import NOMINAL_YEAR
from microgrid.timeseries.household import DAILY_KWH, household_load_kw
from microgrid.timeseries.series import Profile, Quantity, TimeSeries
from microgrid.timeseries.settings import Settings

__all__ = ["SERIES_TABLES", "HouseholdSettings", "describe_weather_file", "read_profile"]

# The keys that a series may have, by what they describe. References and forms are made from these.
SERIES_TABLES: dict[str, type[Settings]] = {
    "file": FileSettings,
    "profile": ProfileSettings,
    "day": DaySettings,
    "survey": SurveySettings,
    "array": Array,
    "turbine": Turbine,
    "weather columns": WeatherColumns,
    "download": Download,
}


class HouseholdSettings(Settings):
    example: Annotated[str, Key("Example")]
    seed: Annotated[int, Field(ge=0), Key("Seed", "", "The same seed gives the same random load.")] = 1
    years: Annotated[int, Field(ge=1, le=100), Key("Years of data")] = 1
    daily_kwh: Annotated[Positive, Key("Daily energy", "kWh", is_common=True)] = DAILY_KWH
    scale: Annotated[Amount, Key("Scale", "", "Multiplies the values.")] = 1.0


def read_profile(
    settings: Mapping[str, Any] | list, quantity: Quantity, *, folder: Path, timezone: str | None, key: str
) -> Profile:
    """The series that a table describes. PV and wind, also when made from weather, are in kW per kW."""
    if (
        quantity in ("pv", "wind")
        and isinstance(settings, list)
        and settings
        and isinstance(settings[0], str)
    ):
        settings = {"file": settings}
    if isinstance(settings, Mapping):
        table = {str(name).lower(): value for name, value in settings.items() if value is not None}
        if quantity == "load" and "example" in table:
            return _household(table, key)
        if quantity in ("pv", "wind") and is_from_weather(table, quantity, folder):
            return read_output(table, quantity, folder=folder, timezone=timezone, key=key)
    return read_series(settings, quantity, folder=folder, timezone=timezone, key=key)


def _household(table: dict[str, Any], key: str) -> TimeSeries:
    home = HouseholdSettings.parse(table, key)
    if home.example.lower() != "household":
        raise InputError(f'{key}: there is no example load "{home.example}". Write example = "household".')
    values = household_load_kw(home.seed, home.years, home.daily_kwh * home.scale)
    note = f"{key} is synthetic: a household's peaks and about {home.daily_kwh * home.scale:,g} kWh a day."
    start = pd.Timestamp(NOMINAL_YEAR, 1, 1)
    return TimeSeries(values, 1.0, start, typical=True, label=key, notes=(note,), settings=table)
