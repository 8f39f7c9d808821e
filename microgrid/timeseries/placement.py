"""Which period a site's series span together, and where each value falls in it.

Times are seconds of local standard time.
"""

import datetime as dt
from dataclasses import dataclass, replace

import numpy as np

from microgrid.errors import InputError
from microgrid.timeseries import clock
from microgrid.timeseries.clock import DAY, HOUR, YEAR, say_duration
from microgrid.timeseries.resampling import resample
from microgrid.timeseries.series import Quantity, TimeSeries


@dataclass(frozen=True)
class Span:
    start: int
    end: int
    dated: bool  # the year is real
    stamped: bool  # the series itself says where it starts

    @property
    def seconds(self) -> int:
        return self.end - self.start

    @property
    def is_one_year(self) -> bool:
        return YEAR <= self.seconds <= YEAR + DAY

    @property
    def is_whole_years(self) -> bool:
        years, rest = divmod(self.seconds, YEAR)
        return years > 0 and rest % DAY == 0 and rest <= (years + 3) // 4 * DAY

    def overlap(self, other: Span) -> int:
        return min(self.end, other.end) - max(self.start, other.start)

    def __str__(self) -> str:
        # In summer, the day begins at 23:00 standard time.
        first, last = clock.to_moment(self.start + HOUR), clock.to_moment(self.end - 1)
        dates = f"{first:%Y-%m-%d} to {last:%Y-%m-%d}" if self.dated else f"from {first.day} {first:%B}"
        return f"{say_duration(self.seconds)}, {dates}"


@dataclass(frozen=True)
class Placed:
    key: str
    series: TimeSeries
    quantity: Quantity
    span: Span

    def __str__(self) -> str:
        if self.span.stamped:
            return f"{self.key} ({self.span})"
        count, step = len(self.series.values), say_duration(self.series.step_seconds)
        return f"{self.key} ({count:,} values of {step}, {say_duration(self.span.seconds)})"


def nominal_start(seconds: int) -> int:
    """1 January, of a leap year for 366 days of data."""
    year = clock.NOMINAL_LEAP_YEAR if seconds == YEAR + DAY else clock.NOMINAL_YEAR
    return clock.to_seconds(dt.datetime(year, 1, 1))


def common_span(placed: list[Placed], has_load: bool, notes: list[str]) -> tuple[Span, Placed]:
    """The load's period, or a longer series' beside a load of one year; cut to where dated series overlap."""
    leader, longest = placed[0], max(placed, key=lambda each: each.span.seconds)
    if not has_load or (leader.span.is_one_year and longest.span.seconds >= 2 * YEAR):
        leader = longest
    elif not (leader.span.stamped or leader.span.dated or leader.span.is_whole_years):
        # A short load without stamps takes the dates of a series as long as itself.
        leader = next((e for e in placed if e.span.stamped and e.span.seconds == leader.span.seconds), leader)
    span = leader.span
    if leader is not placed[0] or not has_load:
        # Years of weather in UTC become the same years on the site's clock.
        shift = (span.start + DAY // 2) // DAY * DAY - span.start if span.seconds >= YEAR else 0
        span = replace(span, start=span.start + shift, end=span.end + shift)
    for each in placed:
        own = each.span
        if each is leader or own.is_one_year or not (own.dated and span.dated and own.stamped):
            continue
        overlap = span.overlap(own)
        short = own.seconds < YEAR and span.seconds < YEAR
        if overlap < span.seconds - (0 if short else DAY) and (overlap >= YEAR or (short and overlap > 0)):
            span = replace(span, start=max(span.start, own.start), end=min(span.end, own.end))
            notes.append(f"Only the period that {leader} shares with {each} is used.")
    return span, leader


def place(
    each: Placed, span: Span, leader: Placed, step: int, keep_weekdays: bool, notes: list[str]
) -> np.ndarray:
    """The series' mean over each step of the span."""
    own, count = each.span, span.seconds // step
    if not own.stamped and each is not leader:
        own = _beside(each, leader)
    elif not (own.dated and span.dated) and own.seconds < YEAR:
        years = clock.to_moment(span.start).year - clock.to_moment(own.start).year
        shift = clock.year_seconds(own.start, years)
        own = replace(own, start=own.start + shift, end=own.end + shift)
    first = (own.start - span.start + step // 2) // step
    length = max(1, (own.end - span.start + step // 2) // step - first)
    lead = span.start + first * step - own.start
    values = resample(each.series.values, each.series.step_seconds, lead, step, length)
    if first <= 0 and first + length >= count:
        return values[-first : count - first]
    repeats = f"{each.key} holds one year, which repeats."
    both_nominal = not (own.stamped or leader.span.stamped) and span.seconds != YEAR + DAY
    if both_nominal and first == 0 and own.seconds == YEAR:
        notes.append(repeats)
        return np.resize(values, count)
    if own.seconds < YEAR:
        if max(first, count - first - length) <= 1:
            return values[np.clip(np.arange(count) - first, 0, length - 1)]
        raise InputError(
            f"{each} does not cover {leader}. Give data for the same period or a whole year, "
            'or set extend = "repeat".'
        )
    weekly = keep_weekdays and own.dated and span.dated and each.quantity in ("load", "price")
    days = np.arange(span.start // DAY, (span.end - 1) // DAY + 1)
    source_days = _same_dates(days, own, weekly)
    times = span.start + np.arange(count) * step
    positions = np.arange(count) - first + (source_days - days)[times // DAY - days[0]] * (DAY // step)
    # The hours that a change of zone leaves uncovered at one end come from the other.
    period = min(length, clock.year_seconds(own.start, own.seconds // YEAR) // step)
    positions += period * (positions < 0) - period * (positions >= length)
    if own.dated and span.dated and np.any(source_days != days):
        match = "the nearest date with the same weekday" if weekly else "date"
        notes.append(
            f"{each} does not cover the period studied ({span}), so its days are matched by {match}."
        )
    elif own.is_one_year and span.seconds > YEAR + DAY:
        notes.append(repeats)
    elif own.dated and not span.dated:
        notes.append(f"{each} is matched by date to {leader.key}, which has no year.")
    return values[positions]


def _beside(each: Placed, leader: Placed) -> Span:
    """Where a series without stamps lies, given the series that sets the period."""
    own, lead = each.span, leader.span
    if not lead.stamped:
        if own.seconds == lead.seconds or (own.is_one_year and own.is_whole_years and lead.seconds >= YEAR):
            return own
    elif own.is_whole_years or (own.dated and own.overlap(lead) == lead.seconds):
        return own
    elif own.seconds == lead.seconds:
        return replace(own, start=lead.start, end=lead.end)
    raise InputError(
        f"{leader} and {each} are of unequal length. Give them the same length or one whole year, and check "
        'each step. To fill a year from a short series, set extend = "repeat".'
    )


def _same_dates(days: np.ndarray, own: Span, keep_weekdays: bool) -> np.ndarray:
    """The day of a series of a year or more that stands for each day. A 28 February may stand for a 29th."""
    first, end = (own.start + DAY // 2) // DAY, (own.end + DAY // 2) // DAY
    cycle = own.seconds // YEAR * 12
    months = days.astype("datetime64[D]").astype("datetime64[M]")
    day_of_month = days - months.astype("datetime64[D]").astype(np.int64)
    month = months.astype(np.int64)
    first_month = int(np.datetime64(first, "D").astype("datetime64[M]").astype(np.int64))
    covered = (days >= first) & (days < end)
    if not covered.any():
        month = month - (month[0] - first_month) // 12 * 12

    def day_in(month: np.ndarray) -> np.ndarray:
        edges = np.stack([month, month + 1]).astype("datetime64[M]").astype("datetime64[D]").astype(np.int64)
        return np.minimum(edges[0] + day_of_month, edges[1] - 1)

    month = first_month + (month - first_month) % cycle
    source = np.where(day_in(month) < first, day_in(month + cycle), day_in(month))
    if keep_weekdays:
        source += (days - source + 3) % 7 - 3
        source += 7 * (source < first) - 7 * (source >= end)
    return np.where(covered, days, source)
