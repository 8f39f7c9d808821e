"""The values and stamps that one file of a series holds."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from microgrid.errors import InputError
from microgrid.io import registers
from microgrid.io.columns import (
    guess_column,
    is_load,
    named_column,
    taking_turns,
    value_columns,
    which_column,
)
from microgrid.io.counter_beside import settled
from microgrid.io.day_rows import columns_of_times, in_one_column
from microgrid.io.file_settings import FileSettings
from microgrid.io.stamps import Stamps, read_ends, read_stamps
from microgrid.io.substitutes import ask_about_substitutes, with_substitutes
from microgrid.io.table import Table, read_table
from microgrid.timeseries.clock import DAY, HOUR
from microgrid.timeseries.questions import about, as_typed
from microgrid.timeseries.settings import Quantity


@dataclass
class FileColumn:
    table: Table
    columns: list[int]  # several, if they were added up
    stamps: Stamps | None
    values: np.ndarray
    notes: list[str] = field(default_factory=list)
    whole: Table | None = None  # before rows were chosen


def read_column(
    path: Path, settings: FileSettings, quantity: Quantity | None, site_zone: str | None
) -> FileColumn:
    whole = read_table(path, settings.sheet, settings.decimal, settings.encoding)
    table, register = registers.chosen_rows(whole, settings.where or {})
    stamps, notes = None, []
    if [str(name).lower() for name in settings.time_column or []] != ["none"]:
        chosen = tuple(named_column(table, name) for name in settings.time_column or []) or None
        stamps = read_stamps(table, chosen, settings.date_order, settings.timezone or site_zone)
    if stamps and (by_day := _day_per_row(table, stamps, register, settings, site_zone)):
        return replace(by_day, whole=whole)
    times = stamps.columns if stamps else ()
    columns = list(dict.fromkeys(named_column(table, name) for name in settings.column or []))
    if not columns:
        columns = [guess_column(table, times, quantity)]
        if len(value_columns(table, times)) > 1 and table.format == "table":
            notes.append("this column was chosen by its name or unit; `column` picks another.")
    table, substituted = with_substitutes(table, columns, times)
    notes += substituted
    if settings.column is None and quantity in (None, "load") and table.format == "table":
        ask_about_substitutes(table, columns[0], times)
    numbers = [table.numbers(column) for column in columns]
    is_idle = ~(numbers[0] > 0) if quantity in (None, "load") else np.isnan(numbers[0])
    if len(columns) == 1 and is_idle.mean() > 0.1:
        numbers = [_beside_other_registers(table, columns[0], times, settings, notes)]
    if stamps is None:
        values = numbers[0]
        if len(columns) > 1 or register is not None:
            values, _ = registers.added_up(numbers, register, None, settings.counter)
        return FileColumn(table, columns, None, _without_empty_rows(table, values), notes, whole)

    numbers = [each[stamps.rows] for each in numbers]
    register = None if register is None else register[stamps.rows]
    in_order = np.sort(stamps.moments.wall, kind="stable")
    shared = in_order[1:][in_order[1:] == in_order[:-1]]
    if np.any(shared % DAY == 0) and (is_total := _totals(table, stamps, numbers[0])).any():
        notes.append(f"skipped {is_total.sum():,} rows that total a day or more.")
        stamps = replace(
            stamps,
            moments=stamps.moments.only(~is_total),
            rows=np.arange(len(table.frame))[stamps.rows][~is_total],
        )
        numbers = [each[~is_total] for each in numbers]
        register = None if register is None else register[~is_total]
    if len(shared) >= len(in_order) / 20:
        registers.ask_about_shared_stamps(table, stamps, numbers[0], register, settings.where or {})
    if len(columns) > 1 or register is not None:
        stamps, values = _added(table, stamps, numbers, register, settings)
    elif settings.stamps or quantity == "price":
        values = numbers[0]
    else:
        stamps, values, learnt = settled(table, columns[0], stamps, numbers[0])
        notes += learnt
    return FileColumn(table, columns, *_on_its_own_step(stamps, values), notes, whole)


def _added(
    table: Table,
    stamps: Stamps,
    numbers: list[np.ndarray],
    register: np.ndarray | None,
    settings: FileSettings,
) -> tuple[Stamps, np.ndarray]:
    with about(table.name):
        values, moments = registers.added_up(numbers, register, stamps.moments, settings.counter)
    return replace(stamps, moments=moments or stamps.moments), values


def _totals(table: Table, stamps: Stamps, values: np.ndarray) -> np.ndarray:
    """The rows that span many of the others, or that share midnight with another and are their day's sum."""
    wall = stamps.moments.wall
    if ends := read_ends(table, stamps):
        is_total = ends.wall - wall > 3 * HOUR
    else:
        at_midnight = np.flatnonzero(wall % DAY == 0)
        shared = at_midnight[pd.Index(wall[at_midnight]).duplicated(keep=False)]
        is_total = np.zeros(len(wall), bool)
        of_day = pd.Series(values).groupby(wall // DAY).transform("sum").to_numpy()[shared]
        is_total[shared] = (values[shared] > 0) & np.isclose(2 * values[shared], of_day, rtol=0.005)
        is_total &= 2 * is_total.sum() > len(np.unique(wall[shared]))  # Once is chance.
    return is_total & (is_total.mean() < 0.1)


def _beside_other_registers(
    table: Table, column: int, times: tuple[int, ...], settings: FileSettings, notes: list[str]
) -> np.ndarray:
    """A register's blanks are 0 while another register is counting."""
    values = table.numbers(column)
    others = [other for other in value_columns(table, times) if taking_turns(table, column, other)]
    together = sorted([column, *(other for other in others if is_load(table.names[other]))])
    if len(together) > 1 and is_load(table.names[column]):
        if settings.column is None:
            raise which_column(table, together, together)
        names = as_typed([table.names[each] or each + 1 for each in together])
        notes.append(
            f"it takes turns with another column. If they are registers, column = {names} adds them."
        )
    # A register that writes 0 while it rests has no need of blanks.
    resting = [each for each in map(table.numbers, others) if np.isnan(each[values > 0]).all()]
    is_idle = np.isnan(values) & ~np.isnan(resting).all(axis=0)
    if is_idle.any():
        notes.append(f"its blanks are 0 while {table.title(others[0])} counts.")
    return np.where(is_idle, 0.0, values)


def _on_its_own_step(stamps: Stamps, values: np.ndarray) -> tuple[Stamps, np.ndarray]:
    """An hourly column in a table of quarter hours fills every fourth row, and has no gaps."""
    is_blank = np.isnan(values)
    if 2 * np.count_nonzero(is_blank) < len(values):
        return stamps, values
    known = np.flatnonzero(~is_blank)
    if (
        len(known) < 3
        or np.diff(known).min() < 2
        or np.median(np.abs(np.diff(stamps.moments.wall[known]))) > HOUR
    ):
        return stamps, values
    return replace(stamps, moments=stamps.moments.only(known)), values[known]


def _day_per_row(
    table: Table, stamps: Stamps, register: np.ndarray | None, settings: FileSettings, site_zone: str | None
) -> FileColumn | None:
    columns = columns_of_times(table)
    if not columns or np.any(stamps.moments.wall % DAY):
        return None
    days = np.column_stack([table.numbers(column)[stamps.rows] for column in columns])
    register = None if register is None else register[stamps.rows]
    registers.ask_about_shared_stamps(table, stamps, np.nansum(days, axis=1), register, settings.where or {})
    moments, values, rows = in_one_column(table, stamps.moments, days, settings.timezone or site_zone)
    stamps = replace(stamps, moments=moments, side="start")
    if register is not None:
        stamps, values = _added(table, stamps, [values], register[rows], settings)
    return FileColumn(table, columns[:1], stamps, values)


def _without_empty_rows(table: Table, values: np.ndarray) -> np.ndarray:
    """Without stamps, an empty row may be spacing or a missing value, and all later times depend on which."""
    if not np.isnan(values).any():
        return values
    empty = table.frame.isna().all(axis=1).to_numpy(copy=True)
    empty[0] |= len(table.names) == 1 and np.isnan(values[0])  # a row of units may hold a dash
    if empty.all() or not empty.any():
        return values
    whole_with, whole_without = len(values) % 24 == 0, np.sum(~empty) % 24 == 0
    if whole_with and whole_without:
        # Spacing comes after every row or day; missing values come in a run, or anywhere.
        spacing = np.diff(np.flatnonzero(empty))
        return values[~empty] if spacing.min() == spacing.max() > 1 else values
    if whole_with:
        return values
    if whole_without or not empty[np.argmin(empty) :].any():
        return values[~empty]
    raise InputError(
        f"{table.line(int(np.argmax(empty)))}: without stamps, "
        "this empty row could be a missing value or no row "
        "at all, and neither gives whole days. Remove it, or fill it in."
    )
