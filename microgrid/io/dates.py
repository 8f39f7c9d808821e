"""Dates and times written as text. Each distinct day and time of day is parsed once."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from microgrid.errors import InputError
from microgrid.timeseries.clock import (
    DAY,
    EPOCH,
    HOUR,
    MINUTE,
    NOMINAL_LEAP_YEAR,
    NOMINAL_YEAR,
    YEAR,
    index_seconds,
)
from microgrid.timeseries.questions import Question

Where = Callable[[int], str]

ZONE_HOURS = {
    "z": 0,
    "utc": 0,
    "gmt": 0,
    "wet": 0,
    "west": 1,
    "bst": 1,
    "cet": 1,
    "cest": 2,
    "mez": 1,
    "mesz": 2,
}
ZONE_HOURS |= {"eet": 2, "eest": 3, "est": -5, "edt": -4, "cst": -6, "cdt": -5, "mst": -7, "mdt": -6}
ZONE_HOURS |= {"pst": -8, "pdt": -7, "aest": 10, "aedt": 11, "nzst": 12, "nzdt": 13}
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_CLOCK = re.compile(
    r"[t\s,_]*(\d\d?)(?::(\d\d)(?::(\d\d(?:[.,]\d+)?))?)?\s*(?:([ap])\.?m\.?|uhr|h)?"
    r"\s*\(?([a-z]{1,4})?\s*(?:([+-])(1[0-4]|0?\d):?([0-5]\d)?)?\)?\s*"
)
_RANGE = re.compile(r"\s+(?:-|–|to|bis)\s+|(?<=\d)/(?=\d{4}-)")
_ISO_WITH_OFFSET = re.compile(r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d(:\d\d(\.\d+)?)?([+-]\d\d:?\d\d)")
_CURE = "Correct that row, or write dates like 2023-07-01 14:00."


@dataclass(frozen=True)
class Moments:
    wall: np.ndarray  # seconds, as the stamps read
    offsets: np.ndarray | None = None  # from UTC, where the stamps state it
    typical: bool = False
    are_ranges: bool = False

    @property
    def instants(self) -> np.ndarray:
        """UTC where the stamps state their offset, and otherwise as they read."""
        return self.wall if self.offsets is None else self.wall - self.offsets

    def only(self, rows: np.ndarray) -> Moments:
        return replace(
            self, wall=self.wall[rows], offsets=None if self.offsets is None else self.offsets[rows]
        )


def read_moments(cells: pd.Series, date_order: str | None, where: Where) -> Moments:
    """A column of stamps, which pandas has parsed already if they are plain ISO 8601."""
    if cells.dtype.kind == "M":
        stamps = pd.DatetimeIndex(cells)
        seconds = index_seconds(stamps)
        if _are_plausible(seconds):
            wall = index_seconds(stamps.tz_localize(None)) if stamps.tz else seconds
            return Moments(wall, wall - seconds if stamps.tz else None)
        cells = cells.astype(str)
    return parse_moments(cells.to_numpy(object), date_order, where)


def _are_plausible(seconds: np.ndarray) -> bool:
    return bool(-150 * YEAR < seconds.min() <= seconds.max() < 230 * YEAR)


def parse_moments(cells: np.ndarray, date_order: str | None, where: Where) -> Moments:
    """Stamps with a date and perhaps a time. Of "from - to", the first counts."""
    first = cells[0]
    if (iso := _ISO_WITH_OFFSET.fullmatch(first)) and (moments := _parse_offsets(cells, len(iso[3]))):
        return moments
    texts, are_ranges = cells.tolist(), False
    if ranged := _RANGE.search(first):
        are_ranges = ":" in first[: ranged.start()]
        texts = [_RANGE.split(text)[0] if are_ranges else _RANGE.sub(" ", text, 1) for text in texts]
    elif re.search(r"\d\d?:\d\d ?[-–] ?\d\d:\d\d$", first) and not re.search(r"\dT\d|:\d\d:\d\d", first):
        texts, are_ranges = [text[:-6].rstrip("-– ") for text in texts], True
    texts = _with_colons(texts)
    cuts = [cut - 2 if (cut := text.find(":")) > 1 else len(text) for text in texts]
    day_codes, days = pd.factorize(
        np.array([text[:cut] for text, cut in zip(texts, cuts, strict=True)], object)
    )
    clocks = np.array([text[cut:] for text, cut in zip(texts, cuts, strict=True)], object)

    def locate(position: int) -> str:
        row = int(np.argmax(day_codes == position))
        return f"{where(row)}: {cells[row]!r:.60}"

    day_numbers, typical = _parse_days(days.tolist(), date_order, locate)
    seconds, offsets = parse_clocks(clocks, where)
    return Moments(day_numbers[day_codes] * DAY + seconds, offsets, typical, are_ranges)


def _parse_offsets(cells: np.ndarray, width: int) -> Moments | None:
    """The quick way. None for what the general way must read or report, such as 24:00 or 13:00-14:00."""
    try:
        utc = index_seconds(pd.to_datetime(cells, format="ISO8601", utc=True, cache=False))
        codes, zones = pd.factorize(np.array([cell[-width:] for cell in cells.tolist()], object))
        offsets = parse_clocks(np.array([f"0:00{zone}" for zone in zones], object), str)[1]
    except ValueError:
        return None
    if offsets is None or np.ptp(offsets) > 2 * HOUR or not _are_plausible(utc):
        return None
    return Moments(utc + offsets[codes], offsets[codes])


def _with_colons(texts: list[str]) -> list[str]:
    """Times written 0030, 00.30, 00h30 or 1 AM."""
    first = texts[0].strip()
    for pattern, replacement in [
        (r"^(\d{4})(\d\d)(\d\d)[:T _]?(\d\d):?(\d\d):?(?:\d\d(?=\D|$))?", r"\1-\2-\3 \4:\5"),
        (r"^(\d{4})(\d\d)(\d\d)[:T _]?(\d\d)$", r"\1-\2-\3 \4:00"),
        (r"(?<=[ T])(\d\d?)[.h](\d\d)(?:\.\d\d)?$", r"\1:\2"),
        (r"(?<=\d[ T])(\d\d?)( ?[AaPp][Mm])?$", r"\1:00\2"),
    ]:
        if re.search(pattern, first):
            compiled = re.compile(pattern)
            return [compiled.sub(replacement, text.strip()) for text in texts]
    return texts


def parse_clocks(
    cells: np.ndarray, where: Where, last_hour: int = 24
) -> tuple[np.ndarray, np.ndarray | None]:
    """Seconds after midnight, and offsets from UTC if every time states one."""
    codes, unique = pd.factorize(cells)
    seconds, offsets = np.zeros(len(unique), np.int64), np.full(len(unique), np.nan)
    for position, text in enumerate(unique):
        match = _CLOCK.fullmatch(text.lower().strip() or "0")
        hour, minute = (int(match[1]), int(match[2] or 0)) if match else (99, 0)
        is_zone = match and (match[5] in ZONE_HOURS or re.fullmatch(r"(\w{2,3}t)?", match[5] or ""))
        if not match or not is_zone or minute > 59 or hour * 60 + minute > last_hour * 60:
            row = int(np.argmax(codes == position))
            raise InputError(f"{where(row)}: {text.strip()!r:.60} is not a time of day. {_CURE}")
        hour = hour % 12 + 12 * (match[4] == "p") if match[4] else hour
        seconds[position] = hour * HOUR + minute * MINUTE + round(float((match[3] or "0").replace(",", ".")))
        if match[6]:
            offsets[position] = int(f"{match[6]}1") * (int(match[7]) * HOUR + int(match[8] or 0) * MINUTE)
        elif match[5] in ZONE_HOURS:
            offsets[position] = ZONE_HOURS[match[5]] * HOUR
    stated = ~np.isnan(offsets)
    if not stated.all() and stated[codes].mean() > 0.01:
        row = int(np.argmax(stated[codes] != stated[codes[0]]))
        raise InputError(
            f"{where(row)}: some stamps state their zone and others do not. Write them all alike."
        )
    return seconds[codes], offsets.astype(np.int64)[codes] if stated.all() else None


def _parse_days(texts: list[str], date_order: str | None, locate: Where) -> tuple[np.ndarray, bool]:
    """Days since 1970, and whether the dates lack a year."""
    fields = np.zeros((len(texts), 3), np.int64)
    is_known = np.zeros(len(texts), bool)  # as year, month, day
    has_year = True
    for position, text in enumerate(texts):
        numbers = re.findall(r"\d+", text)
        if len(numbers) == 1 and len(numbers[0]) == 8:
            numbers = [numbers[0][:4], numbers[0][4:6], numbers[0][6:]]
        named = [word for word in re.findall(r"[a-z]{3,}", text.lower()) if word[:3] in _MONTHS]
        if position == 0:
            has_year = len(numbers) + bool(named) != 2
        numbers += [] if has_year else ["0000"]
        if len(numbers) + bool(named) != 3 or max(map(len, numbers)) > 4:
            raise InputError(f"{locate(position)} is not a date. {_CURE}")
        if named:
            year, day = numbers if len(numbers[0]) == 4 else numbers[::-1]
            numbers = [year, str(_MONTHS.index(named[-1][:3]) + 1), day]
        fields[position], is_known[position] = [int(n) for n in numbers], bool(named) or len(numbers[0]) == 4
    if not is_known.all():
        fields[~is_known] = _in_order(
            fields[~is_known], date_order, lambda n: locate(np.flatnonzero(~is_known)[n])
        )
    years, months, days = fields.T
    years = np.where(years < 100, years + np.where(years < 70, 2000, 1900), years)
    return days_since_1970(years if has_year else None, months, days, locate), not has_year


def _in_order(fields: np.ndarray, date_order: str | None, locate: Where) -> np.ndarray:
    """Three numbers a date, rearranged as year, month, day."""
    first, second, third = fields.T
    # Of two-digit numbers, the one that changes least is the year.
    if date_order == "year-first" or (
        not date_order and third.max() < 32 and len(set(first)) < len(set(third)) and second.max() <= 12
    ):
        return fields
    if date_order is None:
        day_first, month_first = first > 12, second > 12
        if day_first.any() and month_first.any():
            raise InputError(
                f"{locate(int(np.argmax(day_first)))} is day-first, "
                f"but {locate(int(np.argmax(month_first)))} "
                "is month-first. Write all dates one way."
            )
        if not (day_first.any() or month_first.any()) and np.any(first != second):
            raise Question(
                f"{locate(int(np.argmax(first != second)))} could be day-first or month-first, and no other "
                'date tells. Set date_order = "day-first" or "month-first".',
                "date_order",
                ["day-first", "month-first"],
            )
        date_order = "day-first" if day_first.any() else "month-first"
    return fields[:, [2, 1, 0] if date_order == "day-first" else [2, 0, 1]]


def days_since_1970(
    years: np.ndarray | None, months: np.ndarray, days: np.ndarray, locate: Where
) -> np.ndarray:
    """Dates without a year get a nominal one, and the next when the months start again."""
    if years is None:
        passed = np.cumsum(np.diff(months, prepend=months[0]) < -6)
        leap = passed[(months == 2) & (days == 29)]
        years = passed + (NOMINAL_LEAP_YEAR - leap[0] if len(leap) else NOMINAL_YEAR)
    month = ((years - EPOCH.year) * 12 + months - 1).astype("datetime64[M]")
    dates = month.astype("datetime64[D]") + (days - 1).astype("timedelta64[D]")
    bad = (
        (months < 1)
        | (months > 12)
        | (years < 1800)
        | (years > 2200)
        | (dates.astype("datetime64[M]") != month)
    )
    if bad.any():
        raise InputError(
            f"{locate(int(np.argmax(bad)))} is not a date that exists. {_CURE} Check date_order too."
        )
    return dates.astype(np.int64)


def as_typical_year(moments: Moments) -> Moments:
    """Months that come from different years, as in a typical-year file, laid on one."""
    wall = moments.wall
    jumps = np.diff(wall)
    leaps = np.flatnonzero(np.abs(jumps) > 300 * DAY)
    years = np.rint(jumps[leaps] / (365.25 * DAY))
    if len(leaps) < 3 or len(leaps) > 12 or np.any(np.abs(jumps[leaps] - years * 365.25 * DAY) > 3 * DAY):
        return moments
    step = int(np.median(jumps))
    if len(wall) * step != 365 * DAY:
        return moments
    first = pd.Timestamp(wall[0], unit="s").replace(year=NOMINAL_YEAR)
    return replace(moments, wall=int(first.timestamp()) + np.arange(len(wall)) * step, typical=True)
