"""A counter beside each step's energy settles what either leaves open: the stamps' side, and blanks."""

import re
from dataclasses import dataclass, replace

import numpy as np

from microgrid.io.columns import value_columns
from microgrid.io.stamps import START, Stamps, read_ends, words
from microgrid.io.table import Table
from microgrid.timeseries.clock import HOUR
from microgrid.timeseries.counters import looks_like_counter
from microgrid.timeseries.wallclock import oldest_first


@dataclass(frozen=True)
class _Match:
    """A counter and the energies whose sum it is, oldest row first."""

    counter: np.ndarray
    energies: np.ndarray
    factor: float  # from the energies' unit to the counter's
    is_read_after: bool  # a row's counter includes that row's energy

    @property
    def rises(self) -> np.ndarray:
        """The counter's rise in each row's step, in the energies' unit."""
        rises = np.diff(self.counter) / self.factor
        return np.r_[np.nan, rises] if self.is_read_after else np.r_[rises, np.nan]

    @property
    def misfit(self) -> float:
        # A reset or a false reading is one wrong row, however far the counter jumps.
        return float(np.nansum(np.minimum(np.abs(self.rises - self.energies), np.fmax.reduce(self.energies))))


def settled(
    table: Table, column: int, stamps: Stamps, values: np.ndarray
) -> tuple[Stamps, np.ndarray, list[str]]:
    """The stamps and values as the file's other columns show them to be, and notes on what that changed."""
    others = [other for other in value_columns(table, stamps.columns) if other != column]
    if not (others or stamps.end_columns) or len(values) < 4:
        return stamps, values, []
    order = oldest_first(stamps.moments.wall)
    step = int(np.median(np.diff(stamps.moments.wall[order])))
    is_counter, match = looks_like_counter(values[order]), None
    for other in others:
        own, beside = values[order], table.readable_numbers(other)[stamps.rows][order]
        counter, energies = (own, beside) if is_counter else (beside, own)
        match = match or _matched(counter, energies, step / HOUR)
    is_of_the_end = bool(stamps.end_columns) and not re.search(START, words(table.names[column]))
    if is_counter and stamps.side == "start" and (match.is_read_after if match else is_of_the_end):
        return *_at_the_ends(table, stamps, values, order, step, match), [
            "the counter is read as each step ends."
        ]
    if is_counter or match is None:
        return stamps, values, []
    notes = []
    is_running_sum = np.allclose(match.counter[:2], np.cumsum(match.energies[:2]) * match.factor)
    if stamps.side is None and not is_running_sum:
        stamps = replace(stamps, side="end" if match.is_read_after else "start")
        notes.append(f"by the counter beside it, each stamp marks the {stamps.side} of its step.")
    is_told = np.isnan(match.energies) & (match.rises >= 0)
    # A counter that was merely not updated catches up in the next row.
    catch_up = np.nansum((match.rises - match.energies)[np.roll(is_told, 1)])
    if is_told.any() and catch_up <= np.nanmean(match.energies) * (1 + is_told.sum() / 10):
        values = np.where(is_told, match.rises, match.energies)[order]
        notes.append(f"took {is_told.sum():,} blank values from the counter beside them.")
    if np.isnan(values[order][0]) and match.is_read_after:  # That row only opens the count.
        kept = np.arange(len(values))[order][1:][order]
        stamps, values = replace(stamps, moments=stamps.moments.only(kept)), values[kept]
    return stamps, values, notes


def _matched(counter: np.ndarray, energies: np.ndarray, step_hours: float) -> _Match | None:
    """None unless the one is the running sum of the other, clearly on one side of the row."""
    if not looks_like_counter(counter):
        return None
    factors = [prefix * hours for prefix in (1, 1e-3, 1e3) for hours in (1, step_hours) if hours]
    fits = [_Match(counter, energies, factor, after) for factor in factors for after in (True, False)]
    best = min(fits, key=lambda fit: fit.misfit)
    is_close = best.misfit < 0.2 * np.nansum(np.abs(energies))
    is_clear = best.misfit < 0.7 * replace(best, is_read_after=not best.is_read_after).misfit
    return best if is_close and is_clear else None


def _at_the_ends(
    table: Table, stamps: Stamps, values: np.ndarray, order: slice, step: int, match: _Match | None
) -> tuple[Stamps, np.ndarray]:
    starts = stamps.moments
    ends = read_ends(table, stamps) or replace(starts, wall=starts.wall + step)
    if match and (ends.offsets is None) == (starts.offsets is None):
        # The first row's energy tells where the count began.
        values = np.r_[match.counter[0] - match.energies[0] * match.factor, match.counter][order]
        wall = np.r_[starts.wall[order][0], ends.wall[order]][order]
        if starts.offsets is not None and ends.offsets is not None:
            ends = replace(ends, offsets=np.r_[starts.offsets[order][0], ends.offsets[order]][order])
        ends = replace(ends, wall=wall)
    return replace(stamps, moments=ends, side="end"), values
