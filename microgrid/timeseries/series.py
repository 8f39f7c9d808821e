"""A series of one quantity on a regular step, and how readings and pandas input become one."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from microgrid.errors import InputError
from microgrid.timeseries import clock
from microgrid.timeseries.checks import check_codes, check_values
from microgrid.timeseries.clock import HOUR
from microgrid.timeseries.gaps import fill_gaps, repeat_to_year
from microgrid.timeseries.questions import Question
from microgrid.timeseries.readings import MAX_STEPS, Grid, Readings, step_from_length, to_grid
from microgrid.timeseries.schedules import Schedule
from microgrid.timeseries.settings import Quantity, SeriesSettings
from microgrid.timeseries.units import PLAIN, Unit, parse_unit
from microgrid.timeseries.wallclock import oldest_first, real_time

__all__ = ["Profile", "Quantity", "Schedule", "TimeSeries", "as_series", "series"]

CANONICAL_UNITS = {"load": "kW", "pv": "kW/kWp", "wind": "kW/kWp", "price": "per kWh"}
UNIT_CHOICES = {
    "load": '"W", "kW" or "MW" for power, or "Wh", "kWh" or "MWh" for energy',
    "pv": '"kW/kWp" or "W/kWp", or a power or energy such as "kW" with rated_kw',
    "wind": '"kW/kW" or "%", or a power or energy such as "kW" with rated_kw',
    "price": '"per kWh", "per MWh" or "cents per kWh"',
}


@dataclass(frozen=True, eq=False)
class TimeSeries:
    """Means over equal steps: load in kW, PV and wind in kW per kW, price per kWh, outage as 0 or 1."""

    values: np.ndarray
    step_hours: float
    start: pd.Timestamp | None = None  # of the first step; without a zone, on the site's clock
    typical: bool = False  # the dates are real but the year is not
    label: str = "series"
    notes: tuple[str, ...] = ()
    settings: Mapping[str, Any] = field(default_factory=dict)
    utc_offset_hint_hours: float | None = None  # a weather file's local standard time
    changes_like: str | None = None  # a zone with the stamps' clock changes; `start` is then standard time
    start_hint: pd.Timestamp | None = None  # where a column of months says that unstamped data begin

    @property
    def step_seconds(self) -> int:
        return round(self.step_hours * HOUR)

    @property
    def stamps(self) -> pd.DatetimeIndex:
        """The start of each step."""
        first = self.start or self.start_hint or pd.Timestamp(clock.NOMINAL_YEAR, 1, 1)
        return pd.date_range(first, periods=len(self.values), freq=pd.Timedelta(seconds=self.step_seconds))

    def to_pandas(self) -> pd.Series:
        return pd.Series(self.values, self.stamps, name=self.label)


Profile = TimeSeries | Schedule


@dataclass(frozen=True, eq=False)
class SeriesInput:
    """Values and their settings, to be checked once the site says which quantity they are."""

    values: Any
    settings: Mapping[str, Any]


def series(values: Any, **settings: Any) -> SeriesInput:
    """A pandas Series or an array, with the keys of a series table, as in `series(meter, unit="Wh")`."""
    SeriesSettings.parse(settings, "series")
    return SeriesInput(values, settings)


def as_series(value: Any, quantity: Quantity, label: str) -> Profile:
    """A checked series from a pandas Series, an array or `series(...)`. A finished one passes through."""
    if isinstance(value, TimeSeries | Schedule):
        return value
    given = value if isinstance(value, SeriesInput) else SeriesInput(value, {})
    settings = SeriesSettings.parse(given.settings, label)
    settings.check_for(quantity, label)
    values, stamps = _numbers(given.values, label), _stamps(given.values, label)
    if stamps is None:
        readings = Readings(values, label)
        if settings.step is None:
            step = _index_step(given.values, label) or step_from_length(values) or HOUR
            settings = settings.model_copy(update={"step": f"{step}s"})
            if step != HOUR:
                readings.notes.append(f"no stamps: read as steps of {clock.say_duration(step)}.")
    else:
        readings = _stamped(stamps, values, label, settings)
    unit = unit_for(settings.unit or CANONICAL_UNITS.get(quantity), quantity, settings, label)
    return finish(measure(readings, unit, settings), unit, quantity, settings)


def which_unit(problem: str, quantity: Quantity) -> Question:
    choices = UNIT_CHOICES[quantity]
    return Question(f"{problem} Set unit to {choices}.", "unit", re.findall(r'"(.+?)"', choices))


def unit_for(name: str | None, quantity: Quantity | None, settings: SeriesSettings, label: str) -> Unit:
    """The unit called `name`, if it can measure this quantity."""
    if quantity is None or quantity == "outage":
        return (parse_unit(name) if name and quantity is None else None) or PLAIN
    unit = parse_unit(name or "")
    kinds = {"load": ["power"], "price": ["price"]}.get(quantity, ["output", "power"])
    if unit is None or unit.kind not in kinds:
        raise which_unit(f"{label}: {name!r} is not a unit of {quantity}.", quantity)
    if "output" in kinds and unit.kind == "power" and not settings.rated_kw:
        raise Question(
            f"{label}: output in {unit.name} needs rated_kw, the size of the plant that produced it.",
            "rated_kw",
        )
    if unit.kind == "output" and settings.rated_kw:
        raise InputError(
            f'{label}: {unit.name} is already per kW installed. Remove rated_kw, or give unit = "kW".'
        )
    return unit


def measure(readings: Readings, unit: Unit, settings: SeriesSettings) -> Grid:
    """The readings on equal steps, before any gap is filled."""
    label = readings.label
    if settings.counter and not unit.is_energy:
        problem = f'{label}: a counter counts energy. Give a unit such as "kWh", not {unit.name!r}.'
        raise Question(problem, "unit", ["kWh", "Wh", "MWh"])
    if readings.seconds is not None and settings.start is not None:
        raise InputError(f"{label}: start is for data without stamps, and these have them. Remove it.")
    if readings.seconds is None and settings.stamps:
        raise InputError(f"{label}: stamps is set, but no stamps were found. Remove it, or set time_column.")
    check_codes(readings, settings)
    grid = to_grid(readings, settings, is_energy=unit.is_energy, is_counter=bool(settings.counter))
    readings.typical |= settings.typical
    if grid.start is None and (settings.start is not None or settings.timezone):
        readings.typical |= settings.start is None
        leap = len(grid.values) * grid.step == clock.YEAR + clock.DAY
        default = f"{clock.NOMINAL_LEAP_YEAR if leap else clock.NOMINAL_YEAR}-01-01"
        first = clock.parse_moment(settings.start or default, f"{label}: start")
        if settings.timezone and first.tz is None:
            zone = clock.parse_zone(settings.timezone, f"{label}: timezone")
            first = first.tz_localize(zone, ambiguous=True, nonexistent="shift_forward")
        grid.start, readings.zone = clock.to_seconds(first), first.tz
    return grid


def finish(grid: Grid, unit: Unit, quantity: Quantity | None, settings: SeriesSettings) -> TimeSeries:
    """Convert a grid to the canonical unit, check it, and fill its gaps."""
    readings = grid.readings
    grid = replace(grid, values=grid.values * (unit.factor * settings.scale / (settings.rated_kw or 1)))
    check_values(grid, quantity, settings)
    fill_gaps(grid, quantity, settings)
    if settings.extend:
        repeat_to_year(grid, quantity)
    values = grid.values + settings.offset
    if settings.annual_kwh:
        years = len(values) * grid.step // clock.YEAR
        span = values[: years * clock.YEAR // grid.step] if years else values
        if len(values) * grid.step - years * clock.YEAR == clock.DAY:
            span = values
        yearly_kwh = span.sum() * grid.step / HOUR / years if years else span.mean() * 8760
        if yearly_kwh <= 0:
            raise InputError(
                f"{readings.label}: a load of 0 cannot be scaled to annual_kwh. Choose another column."
            )
        values = values * (settings.annual_kwh * abs(settings.scale) / yearly_kwh)
    return TimeSeries(
        values,
        grid.step / HOUR,
        grid.start_stamp(),
        readings.typical and grid.start is not None,
        readings.label,
        tuple(f"{readings.label}: {note}" for note in readings.notes),
        changes_like=readings.changes_like,
    )


def wall_clock_readings(
    wall: np.ndarray,
    values: np.ndarray,
    zone_name: str | None,
    label: str,
    stamps: str,
    *,
    is_own_zone: bool,
    typical: bool = False,
) -> Readings:
    """Readings from stamps that carry no offset."""
    zone = clock.parse_zone(zone_name, f"{label}: timezone") if zone_name else None
    order = oldest_first(wall)
    wall, values = wall[order], values[order]
    real = real_time(wall, values, zone, at_end=stamps == "end", is_own_zone=is_own_zone, label=label)
    notes = [real.note] if real.note and not typical else []
    seconds, values = real.seconds[real.exists], values[real.exists]
    return Readings(values, label, seconds, real.zone, stamps, typical, real.changes_like, notes)


def _stamped(stamps: pd.DatetimeIndex, values: np.ndarray, label: str, settings: SeriesSettings) -> Readings:
    if stamps.hasnans:
        raise InputError(
            f"{label}: value {np.argmax(stamps.isna()) + 1:,} has no time (NaT). Drop such rows."
        )
    seconds, side = clock.index_seconds(stamps), settings.stamps or "start"
    if stamps.tz is None:
        return wall_clock_readings(seconds, values, settings.timezone, label, side, is_own_zone=True)
    zone = stamps.tz
    if settings.timezone:
        zone = clock.parse_zone(settings.timezone, f"{label}: timezone")
    elif zone.__hash__ is None:  # dateutil's zones, which the cache of clock changes cannot hold
        zone = clock.zone_with_offsets(seconds, clock.index_seconds(stamps.tz_localize(None)) - seconds)
    return Readings(values, label, seconds, zone, side)


def _numbers(values: Any, label: str) -> np.ndarray:
    try:
        is_pandas = isinstance(values, pd.Series | pd.DataFrame)
        numbers = values.to_numpy(float, na_value=np.nan, copy=True) if is_pandas else np.array(values, float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{label}: the values must be numbers ({error}).") from None
    if numbers.ndim == 2 and numbers.shape[1] == 1:
        numbers = numbers[:, 0]
    if numbers.ndim != 1 or not len(numbers):
        raise InputError(f"{label}: expected one column of numbers, not the shape {numbers.shape}. Pick one.")
    if len(numbers) > MAX_STEPS:
        raise InputError(
            f"{label}: {len(numbers):,} values are over the limit of {MAX_STEPS:,}. Resample them."
        )
    return numbers


def _stamps(values: Any, label: str) -> pd.DatetimeIndex | None:
    if not isinstance(values, pd.Series | pd.DataFrame):
        return None
    index = values.index
    if isinstance(index, pd.PeriodIndex):
        return index.to_timestamp()
    if isinstance(index, pd.DatetimeIndex):
        return index
    if index.inferred_type not in ("string", "datetime", "date"):
        return None
    try:
        first = pd.to_datetime(index[0], format="ISO8601")
        return pd.to_datetime(index, format="ISO8601", utc=first.tz is not None)
    except ValueError:
        if not any(character.isdigit() for character in str(index[0])[:1]):
            return None
        raise InputError(
            f"{label}: the index holds text such as {index[0]!r}. Convert it with pandas.to_datetime, "
            "or pass the values alone."
        ) from None


def _index_step(values: Any, label: str) -> int | None:
    index = getattr(values, "index", None)
    if not isinstance(index, pd.TimedeltaIndex) or len(index) < 2:
        return None
    steps = np.unique(np.diff(index.total_seconds()))
    if len(steps) > 1:
        raise InputError(
            f"{label}: the index of durations is uneven. Add a start date to make it a DatetimeIndex."
        )
    return round(steps[0])
