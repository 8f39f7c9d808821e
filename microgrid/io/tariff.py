"""Time-of-use prices and outage schedules, from the tables of a site file."""

import datetime as dt
import re
from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import SkipValidation

from microgrid.errors import InputError
from microgrid.model.parts.tariff import Rates
from microgrid.schema import Key, Number
from microgrid.timeseries import clock
from microgrid.timeseries.clock import DAY, HOUR
from microgrid.timeseries.schedules import Outage, Outages
from microgrid.timeseries.settings import Settings
from microgrid.timeseries.when import When


class PricePeriod(When):
    price: Annotated[Number, Key("Price", "¤/kWh", is_common=True)]
    name: Annotated[str | None, Key("Name", "", "Tiers and net metering go by it.")] = None


class TimeOfUseSettings(Settings):
    default: Annotated[Number, Key("Price at other times", "¤/kWh", is_common=True)]
    # Each period is checked by itself, so that a refusal can give its number.
    periods: Annotated[list[SkipValidation[PricePeriod]], Key("Periods", is_common=True)] = []
    scale: Annotated[Number, Key("Scale", "", "Multiplies the prices.")] = 1.0
    offset: Annotated[Number, Key("Offset", "¤/kWh", "Is added to the prices, after `scale`.")] = 0.0


class _Event(Settings):
    start: Any
    end: Any = None
    hours: Number | None = None
    every_year: bool = False


class _OutageList(Settings):
    periods: list[Any]


def read_tariff(table: Mapping[str, Any], key: str) -> Rates:
    tariff = TimeOfUseSettings.parse(table, key)
    periods, names = [], []
    for number, entry in enumerate(tariff.periods, 1):
        priced = PricePeriod.parse(entry, f"{key}, period {number}")
        periods.append((priced.times(f"{key}, period {number}"), priced.price * tariff.scale + tariff.offset))
        names.append(priced.name)
    default = tariff.default * tariff.scale + tariff.offset
    return Rates(label=key, settings=dict(table), default=default, periods=tuple(periods), names=tuple(names))


def read_outages(table: Mapping[str, Any], key: str) -> Outages:
    events, periods = [], []
    for number, entry in enumerate(_OutageList.parse(table, key).periods, 1):
        label = f"{key}, outage {number}"
        if isinstance(entry, Mapping) and not {"start", "end"} & {name.lower() for name in entry}:
            periods.append(When.parse(entry, label).times(label))
        else:
            events.append(_outage(_Event.parse(entry, label), label))
    return Outages(label=key, settings=dict(table), events=tuple(events), periods=tuple(periods))


def _outage(event: _Event, label: str) -> Outage:
    if (event.end is None) == (event.hours is None):
        raise InputError(f"{label}: give its end or its hours, and only one of them.")
    start, yearly = _moment(event.start, label)
    seconds = round((event.hours or 0) * HOUR)
    if event.end is not None:
        end, end_yearly = _moment(event.end, label)
        if end_yearly != yearly:
            raise InputError(f"{label}: give start and end both with a year, or both without.")
        is_whole_day = ":" not in str(event.end)
        seconds = end + DAY * is_whole_day - start
        seconds += clock.YEAR * (yearly and seconds < 0 and end // DAY != start // DAY)
    if not 0 < seconds <= 100 * clock.YEAR:
        raise InputError(f"{label}: it must end after it starts, and within a century. Correct end or hours.")
    return Outage(start, seconds, yearly or event.every_year)


def _moment(value: Any, label: str) -> tuple[int, bool]:
    """Seconds on the local clock, and whether the year was left out."""
    yearly = not isinstance(value, dt.date) and bool(re.match(r"\d\d?-\d\d?(\s|T|$)", str(value)))
    moment = clock.parse_moment(f"{clock.NOMINAL_YEAR}-{value}" if yearly else value, label)
    if moment.tz is not None:
        raise InputError(f"{label}: times are on the site's clock. Write {value} without its offset.")
    return clock.to_seconds(moment), yearly
