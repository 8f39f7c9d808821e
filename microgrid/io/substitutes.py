"""Values that a utility estimated where the meter gave none, and wrote in a column of their own."""

import re
from dataclasses import replace

import numpy as np

from microgrid.io.columns import is_load, is_substitute, quantity_named, value_columns
from microgrid.io.stamps import words
from microgrid.io.table import Table
from microgrid.timeseries.questions import Question, as_typed
from microgrid.timeseries.units import Unit, find_unit

_STATUS = r"status|qualit|flag|code|error|fehler"
_MOST_TIMES_THE_PEAK = 10  # Beyond this, a substitute is in another unit, or is a counter.


def with_substitutes(table: Table, columns: list[int], times: tuple[int, ...]) -> tuple[Table, list[str]]:
    """The table with each column's substitutes moved into it, and notes on that."""
    every, notes = value_columns(table, times), []
    for other in every:
        if other in columns or not is_substitute(table.names[other]):
            continue
        for column in columns:
            if _owner(table, other, column, every) != column:
                continue
            values, spare = table.numbers(column), _in_unit_of(table, other, column)
            if spare is None or not _stands_in(spare, values):
                continue
            # Some exports write 0 where nothing was measured.
            taken = (np.isnan(values) & ~np.isnan(spare)) | ((values == 0) & (np.abs(spare) > 0))
            if not taken.any():
                continue
            peak = np.nanmax(np.abs(values), initial=0)
            if 0 < _MOST_TIMES_THE_PEAK * peak < np.median(np.abs(spare[taken])):
                continue
            frame = table.frame.copy(deep=False)
            frame[column], frame[other] = np.where(taken, spare, values), np.nan
            table = replace(table, frame=frame)
            count = int(taken.sum())
            notes.append(f"took {count:,} substitute value{'s' * (count > 1)} from {table.title(other)}.")
    return table, notes


def ask_about_substitutes(table: Table, column: int, times: tuple[int, ...]) -> None:
    """Ask about a column that has numbers just where this one is blank, though its name does not say why."""
    values = table.numbers(column)
    is_blank = np.isnan(values)
    if not is_blank.any():
        return
    for other in value_columns(table, times):
        name = table.names[other]
        if other == column or not is_load(name) or quantity_named(name) not in (None, "load"):
            continue
        spare = None if re.search(_STATUS, words(name)) else _in_unit_of(table, other, column)
        if spare is None or not _stands_in(spare, values) or not (held := is_blank & (spare > 0)).any():
            continue
        own, both = table.called(column), [table.called(column), table.called(other)]
        adds_up = not np.any((values > 0) & (spare > 0))
        cure = f"add them with column = {as_typed(both)}" if adds_up else f"set column = {as_typed(both[1])}"
        raise Question(
            f"{table.line(int(np.argmax(held)))}: {table.title(column)} is blank where {table.title(other)} "
            f"has a number ({held.sum():,} such rows). If those are substitutes in the same unit, or another "
            f"register, {cure}. To fill the blanks as gaps, set column = {as_typed(own)}.",
            "column",
            [both if adds_up else both[1], own],
        )


def _owner(table: Table, substitute: int, column: int, every: list[int]) -> int:
    """Of the columns in this one's unit, that which shares most of the name, or else the last before it."""

    def terms(at: int) -> set[str]:
        return set(re.findall(r"\w+", words(table.names[at])))

    unit = find_unit(table.names[column])
    rivals = [c for c in every if not is_substitute(table.names[c]) and find_unit(table.names[c]) == unit]
    return max(
        [column, *rivals],
        key=lambda c: (len(terms(c) & terms(substitute)), c < substitute, -abs(c - substitute)),
    )


def _in_unit_of(table: Table, other: int, column: int) -> np.ndarray | None:
    """None if it measures something else. A column without a unit has that of its neighbour."""
    own, theirs = (find_unit(table.names[each]) for each in (column, other))
    if own is None or theirs is None:
        return table.readable_numbers(other) if theirs is None or theirs.kind == "power" else None
    return table.readable_numbers(other) * (theirs.factor / own.factor) if _alike(own, theirs) else None


def _alike(first: Unit, second: Unit) -> bool:
    return (first.kind, first.is_energy) == (second.kind, second.is_energy)


def _stands_in(spare: np.ndarray, values: np.ndarray) -> bool:
    """Whether it rests, or repeats the value, where one was measured. A mark of 1 is a flag, and no value."""
    is_measured = np.abs(values) > 0
    differs = is_measured & (np.abs(spare) > 0) & ~np.isclose(spare, values)
    is_flag = set(np.unique(spare[np.abs(spare) > 0])) == {1}
    return not is_flag and differs.sum() <= is_measured.sum() / 10
