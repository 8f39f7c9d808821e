"""From stamps read off a wall clock, which skips and repeats an hour, to real time."""

import datetime as dt
import statistics
from dataclasses import dataclass
from zoneinfo import ZoneInfo

import numpy as np

from microgrid.timeseries.clock import (
    COMMON_ZONES,
    DAY,
    HOUR,
    clock_changes,
    fixed_zone,
    standard_offset,
    to_moment,
)
from microgrid.timeseries.questions import Question


@dataclass(frozen=True)
class RealTime:
    seconds: np.ndarray  # UTC if there is a zone, and local standard time if not
    exists: np.ndarray  # False for the empty rows that some files keep in the skipped hour
    zone: dt.tzinfo | None
    changes_like: str | None = None
    note: str | None = None


@dataclass(frozen=True)
class _Fit:
    utc: np.ndarray
    exists: np.ndarray
    changes_seen: int
    not_repeated: int | None  # the start of an hour that clocks show twice, and the stamps pass through once


def oldest_first(stamps: np.ndarray) -> slice:
    """How to turn rows that run backwards. The ends do not tell, since dates may be sorted as text."""
    falls, rises = np.count_nonzero(stamps[1:] < stamps[:-1]), np.count_nonzero(stamps[1:] > stamps[:-1])
    return slice(None, None, -1 if falls > rises else 1)


def _fit(wall: np.ndarray, values: np.ndarray, zone: dt.tzinfo, lag: int) -> _Fit | None:
    """The stamps in UTC, or None if there are readings in an hour that the zone's clocks skip."""
    times, offsets = clock_changes(zone, wall.min() - DAY, wall.max() + DAY)
    shown, far = wall - lag, np.iinfo(np.int64).max
    period = np.searchsorted(times + offsets[:-1], shown, "right")
    # Some meters stamp the moment at which clocks go back by the old clock: 01:45, 02:00, 01:15.
    for row in np.flatnonzero(shown[1:] <= shown[:-1]):
        change = period[row] - 1
        if (
            change >= 0
            and shown[row] == times[change] + offsets[change] > times[change] + offsets[change + 1]
        ):
            period[row] -= row > 0 and 0 < shown[row] - shown[row - 1] <= HOUR >= shown[row] - shown[row + 1]
    new_clock = np.concatenate([[-far], times + offsets[1:], [far]])
    skipped = shown < new_clock[period]
    twice = np.flatnonzero(shown >= new_clock[period + 1])
    repeats, not_repeated = 0, None
    for change in np.unique(period[twice]):
        rows = twice[period[twice] == change]
        second = rows[1:][shown[rows[1:]] <= np.maximum.accumulate(shown[rows])[:-1]]
        repeats += len(second) > 0
        if not len(second) and shown.min() == shown[rows].min():
            second = rows  # The record begins in that hour, and goes on from its second pass.
        elif not len(second) and shown.max() > shown[rows].max():
            not_repeated = int(new_clock[change + 1])
        period[second] += 1
    stated = np.flatnonzero(skipped & ~np.isnan(values))
    # Files with 24 rows every day may write 0 in the skipped hour, but so does PV at night.
    if len(stated):
        beside = values[np.setdiff1d(np.clip(np.r_[stated - 1, stated + 1], 0, len(values) - 1), stated)]
        if values[stated].any() or not (repeats or (beside.all() and np.nanmedian(values) > 0)):
            return None
    utc = wall - offsets[period]
    real = np.sort(utc[~skipped], kind="stable")
    if len(real) < 2:
        return None
    after = np.searchsorted(real, times[np.diff(offsets) > 0] + lag)
    after = after[(after > 0) & (after < len(real))]
    skips = sum(
        # No more than a step passes, judging by the steps nearby.
        int(
            real[row] - real[row - 1]
            <= 1.5 * statistics.median(np.diff(real[max(0, row - 5) : row + 5]).tolist())
        )
        for row in after.tolist()
    )
    return _Fit(utc, ~skipped, repeats + skips, not_repeated)


def _best_fit(wall: np.ndarray, values: np.ndarray, zone: dt.tzinfo, at_end: bool) -> _Fit | None:
    # The step that ends as the clocks change is stamped by the new clock in some files, the old in others.
    fits = [fit for lag in range(1 + at_end) if (fit := _fit(wall, values, zone, lag))]
    return max(fits, key=lambda fit: fit.changes_seen, default=None)


def _recognise(wall: np.ndarray, values: np.ndarray, at_end: bool) -> tuple[str, _Fit] | None:
    """A common zone whose clock changes the stamps show."""
    steps = np.diff(wall[~np.isnan(values)])
    if not len(steps) or steps.min() == steps.max():
        return None
    for name in COMMON_ZONES[:7]:
        fit = _best_fit(wall, values, ZoneInfo(name), at_end)
        if fit and fit.changes_seen:
            return name, fit
    return None


def _unrepeated_hour_note(fit: _Fit, zone: dt.tzinfo, is_own_zone: bool, label: str) -> str | None:
    """Without a spring to tell, a clock that omits autumn's second hour looks like one that never changes."""
    if fit.not_repeated is None or fit.changes_seen:
        return None
    standard = str(fixed_zone(standard_offset(zone, fit.not_repeated)))
    hour = to_moment(fit.not_repeated)
    seen = f"clocks in {zone} went back on {hour:%Y-%m-%d}, but the stamps show {hour:%H:%M} only once"
    otherwise = f'If the meter keeps standard time all year, set timezone = "{standard}"'
    if is_own_zone:
        return f"{seen}, so the second is a gap. {otherwise}."
    or_utc = "" if standard == "UTC" else ', or "UTC" if it keeps that'
    raise Question(
        f'{label}: {seen}. If they follow the local clock and omit that hour, set timezone = "{zone}" '
        f"in this series. {otherwise}{or_utc}.",
        "timezone",
        list(dict.fromkeys([str(zone), standard, "UTC"])),
    )


def real_time(
    wall: np.ndarray,
    values: np.ndarray,
    zone: dt.tzinfo | None,
    *,
    at_end: bool,
    is_own_zone: bool,
    label: str,
) -> RealTime:
    """Stamps without an offset, in file order, as times that neither skip nor repeat.

    `is_own_zone` says that the user gave the zone for these very stamps.
    """
    every = np.ones(len(wall), bool)
    if isinstance(zone, dt.timezone) and not _recognise(wall, values, at_end):
        return RealTime(wall - standard_offset(zone, wall[0]), every, zone)
    if zone and not isinstance(zone, dt.timezone) and (fit := _best_fit(wall, values, zone, at_end)):
        return RealTime(fit.utc, fit.exists, zone, note=_unrepeated_hour_note(fit, zone, is_own_zone, label))
    recognised = _recognise(wall, values, at_end)
    if recognised and zone:
        raise Question(
            f"{label}: the stamps are read in {zone}, but they skip or repeat an hour as clocks do in "
            f'{recognised[0]}. Give this series the zone of its stamps, like timezone = "{recognised[0]}".',
            "timezone",
            [recognised[0]],
        )
    if recognised:
        name, fit = recognised
        standard = fit.utc + standard_offset(ZoneInfo(name), wall[0])
        return RealTime(standard, fit.exists, None, name, f"the stamps change clocks as {name} does.")
    if zone is None:
        return RealTime(wall, every, None)
    offset = standard_offset(zone, wall[0])
    note = (
        f"the stamps ignore the clock changes of {zone} in {to_moment(wall[0]).year}, so they are read as "
        f'its standard time, {fixed_zone(offset)}. If they are UTC, give this series timezone = "UTC".'
    )
    return RealTime(wall - offset, every, zone, note=note)
