"""Durations, time zones and clock changes. Times are whole seconds since 1970, in int64 arrays."""

import datetime as dt
import difflib
import re
import zoneinfo
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from microgrid.errors import InputError

MINUTE, HOUR, DAY = 60, 3600, 86400
YEAR = 365 * DAY
EPOCH = dt.datetime(1970, 1, 1)
# Undated data are laid on these years. Both begin on a Monday.
NOMINAL_YEAR, NOMINAL_LEAP_YEAR = 2001, 1996

# One zone for each widespread pattern of clock changes and, in America and Australia, each offset.
COMMON_ZONES = (
    "Europe/Brussels",
    "Europe/London",
    "Europe/Athens",
    "America/New_York",
    "Australia/Sydney",
    "Pacific/Auckland",
    "America/Santiago",
    "America/Chicago",
    "America/Denver",
    "America/Los_Angeles",
    "America/Anchorage",
    "America/Halifax",
    "Australia/Adelaide",
)
_SECONDS = {
    **dict.fromkeys(["s", "sec", "second"], 1),
    **dict.fromkeys(["m", "min", "minute"], MINUTE),
    **dict.fromkeys(["h", "hr", "hour", "hourly"], HOUR),
    **dict.fromkeys(["d", "day"], DAY),
    **dict.fromkeys(["w", "week"], 7 * DAY),
}


def parse_duration(value: Any, label: str) -> int:
    """Seconds in a text such as "15min", or in a timedelta."""
    if isinstance(value, dt.timedelta):
        return round(value.total_seconds())
    match = re.fullmatch(r"(\d*\.?\d+)?[\s-]*([a-z]+?)s?", str(value).strip().lower())
    if not match or match[2] not in _SECONDS:
        raise InputError(f'{label}: {value!r} is not a duration. Write it like "15min", "1h" or "3d".')
    return round(float(match[1] or 1) * _SECONDS[match[2]])


def parse_step(value: Any, label: str, longest: int = HOUR) -> int:
    seconds = parse_duration(value, label)
    if not 0 < seconds <= longest or DAY % seconds:
        raise InputError(
            f"{label}: a step of {value} cannot be used. Give one of at most {say_duration(longest)} "
            'that divides a day evenly, such as "15min" or "1h".'
        )
    return seconds


def parse_moment(value: Any, label: str) -> pd.Timestamp:
    """A TOML date or date-time, or the same as text."""
    if isinstance(value, dt.date) or re.match(r"\d{4}-\d\d?-\d\d?", str(value)):
        try:
            return pd.Timestamp(value)
        except ValueError:
            pass
    raise InputError(f'{label}: {value!r} is not a date. Write it like "2023-07-01" or "2023-07-01 14:00".')


def say_duration(seconds: float) -> str:
    if seconds >= 3 * DAY:
        return f"{round(seconds / DAY, 2):g} days"
    if seconds >= HOUR:
        return f"{round(seconds / HOUR, 2):g} h"
    return f"{seconds / MINUTE:.3g} min" if seconds >= MINUTE else f"{seconds:g} s"


def to_moment(seconds: int | np.integer) -> dt.datetime:
    return EPOCH + dt.timedelta(seconds=int(seconds))


def to_seconds(moment: dt.datetime) -> int:
    """UTC for a moment with a zone, and the clock's own reading for one without."""
    return int(pd.Timestamp(moment).asm8.astype("datetime64[s]").astype(np.int64))


def index_seconds(stamps: pd.DatetimeIndex) -> np.ndarray:
    ticks = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}[stamps.unit]
    return (stamps.asi8 + ticks // 2) // ticks


def year_seconds(start: int, years: int = 1) -> int:
    """The length of whole calendar years from `start`."""
    first = to_moment(start).date()
    month = first.replace(year=first.year + years, day=1)
    return ((month - first).days + first.day - 1) * DAY


def fixed_zone(offset_seconds: float) -> dt.tzinfo:
    return dt.timezone(dt.timedelta(seconds=float(offset_seconds)))


def parse_zone(name: str, label: str = "timezone") -> dt.tzinfo:
    """A zone from a name such as "Europe/Paris", "UTC" or "UTC+5:30"."""
    text = name.strip()
    if text.upper() in ("UTC", "GMT", "Z", "ETC/UTC"):
        return dt.UTC
    offset = re.fullmatch(r"(?:UTC|GMT)?\s*([+-])(1[0-4]|0?\d)(?::?([0-5]\d))?", text, re.IGNORECASE)
    if offset:
        return fixed_zone(int(f"{offset[1]}1") * (int(offset[2]) * HOUR + int(offset[3] or 0) * MINUTE))
    try:
        return zoneinfo.ZoneInfo(text)
    except zoneinfo.ZoneInfoNotFoundError, ValueError, OSError:
        known = {zone.lower(): zone for zone in sorted(zoneinfo.available_timezones())}
    wanted = text.lower().replace(" ", "_")
    if wanted in known:
        return zoneinfo.ZoneInfo(known[wanted])
    near = [zone for zone in known if zone.endswith(f"/{wanted}")] or difflib.get_close_matches(wanted, known)
    cure = f'Did you mean "{known[near[0]]}"?' if near else 'Write it like "Europe/Paris" or "UTC+1".'
    raise InputError(f"{label}: {name!r} is not a time zone. {cure}")


def is_utc(zone: dt.tzinfo | None) -> bool:
    return str(zone) in ("UTC", "Etc/UTC", "tzutc()")


def utc_offsets(zone: dt.tzinfo, utc: np.ndarray) -> np.ndarray:
    stamps = pd.DatetimeIndex(utc.astype("datetime64[s]"), tz="UTC")
    return stamps.tz_convert(zone).tz_localize(None).asi8 - utc


def clock_changes(zone: dt.tzinfo, first: int, last: int) -> tuple[np.ndarray, np.ndarray]:
    """UTC times of the changes in these years, and the offsets before the first and after each."""
    return _changes(zone, to_moment(first).year, to_moment(last).year)


@lru_cache(maxsize=256)
def _changes(zone: dt.tzinfo, first_year: int, last_year: int) -> tuple[np.ndarray, np.ndarray]:
    first, end = (to_seconds(dt.datetime(year, 1, 1)) for year in (first_year, last_year + 1))
    utc = np.arange(first, end, HOUR // 2)
    offsets = utc_offsets(zone, utc)
    changed = np.flatnonzero(np.diff(offsets)) + 1
    return utc[changed], offsets[np.r_[0, changed]]


def standard_offset(zone: dt.tzinfo, near: int) -> int:
    """The zone's winter offset, in either hemisphere."""
    return int(clock_changes(zone, near, near)[1].min())


def zone_with_offsets(utc: np.ndarray, offsets: np.ndarray) -> dt.tzinfo:
    """A zone that shows these times as they were written."""
    if offsets.min() != offsets.max():
        for name in COMMON_ZONES:
            # End stamps may keep the old offset at the moment of a change.
            if np.mean(utc_offsets(zoneinfo.ZoneInfo(name), utc) == offsets) > 0.998:
                return zoneinfo.ZoneInfo(name)
    return fixed_zone(offsets.min())
