"""A CSV file or a spreadsheet as columns, read once however many series use it."""

import io
import re
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from microgrid.errors import InputError
from microgrid.io import spreadsheet
from microgrid.io.blocks import data_rows
from microgrid.io.layout import MAX_HEADER_LINES, MAX_LINE_LENGTH, Kind, Layout, find_layout, footer_start
from microgrid.io.meters.channels import Channels
from microgrid.io.meters.green_button import read_green_button
from microgrid.io.meters.nem12 import read_nem12
from microgrid.io.numbers import decimal_mark, parse_numbers
from microgrid.io.text import read_text, version
from microgrid.timeseries.readings import MAX_STEPS

_ISO_STAMP = re.compile(r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d(:\d\d(\.\d+)?)?Z?")
_CELL_OF_LINES = re.compile(r'"(?<![^,;\t|\n]")[^"\n]*(\n[^"\n]*){1,3}"(?![^,;\t|\n])')


@dataclass(eq=False)
class Table:
    name: str
    layout: Layout
    frame: pd.DataFrame  # columns by position; the index is the line, counted from the first of data
    decimal: str | None
    notes: list[str]
    format: str = "table"
    load_column: int | None = None  # where the format says which it is
    parsed: dict[object, Any] = field(default_factory=dict)  # stamps, which several series share

    @property
    def names(self) -> list[str]:
        return self.layout.names

    def title(self, column: int) -> str:
        return self.names[column] or f"column {column + 1}"

    def called(self, column: int) -> str | int:
        """As the key `column` names it: by its number, unless it has a name of its own."""
        name = self.names[column]
        return name if name and self.names.count(name) == 1 else column + 1

    def line(self, row: int) -> str:
        return f"{self.name}, line {self.layout.first_line + int(self.frame.index[row]) + 1}"

    def numbers(self, column: int) -> np.ndarray:
        cells = self.frame[column]
        if cells.dtype.kind in "fiub":
            return cells.to_numpy(float)
        usual = "," if self.layout.separator == ";" else "."
        return parse_numbers(
            cells, self.decimal, usual, lambda row: f"{self.line(row)}, {self.title(column)}"
        )

    def readable_numbers(self, column: int) -> np.ndarray:
        """For a column that the user did not ask for. Its spoilt cells are blanks, and refuse nothing."""
        try:
            numbers = self.numbers(column)
        except InputError:
            cells = self.frame[column].astype(str).str.replace(self.decimal or ".", ".")
            numbers = pd.to_numeric(cells, errors="coerce").to_numpy(float)
        return np.where(np.isinf(numbers), np.nan, numbers)

    def whole_numbers(self, column: int) -> np.ndarray:
        numbers = self.numbers(column)
        bad = ~(np.abs(numbers) < 1e15) | (numbers != np.rint(numbers))
        if bad.any():
            where = self.line(int(np.argmax(bad)))
            raise InputError(f"{where}: {self.title(column)} is not a whole number. Correct it.")
        return numbers.astype(np.int64)

    def only(self, rows: np.ndarray) -> Table:
        return replace(self, frame=self.frame[rows], parsed={})


def read_table(
    path: Path, sheet: str | int | None = None, decimal: str | None = None, encoding: str | None = None
) -> Table:
    return _read(path, version(path), sheet, decimal, encoding)


@lru_cache(maxsize=8)
def _read(
    path: Path, _version: tuple[int, int], sheet: str | int | None, decimal: str | None, encoding: str | None
) -> Table:
    is_spreadsheet = path.suffix.lower() in spreadsheet.SUFFIXES
    if sheet is not None and not is_spreadsheet:
        raise InputError(f"{path.name} is not a spreadsheet, so it has no sheet. Remove that key.")
    text = spreadsheet.sheet_as_text(path, sheet) if is_spreadsheet else read_text(path, encoding=encoding)
    channels = read_green_button(text, path.name) or read_nem12(text, path.name)
    return _of_channels(channels, path.name) if channels else parse_table(text, path.name, decimal)


def _of_channels(channels: Channels, name: str) -> Table:
    names = list(channels.frame)
    kinds: list[Kind] = ["date" if at == 0 else "text" if at == 1 else "number" for at in range(len(names))]
    frame = channels.frame.set_axis(range(len(names)), axis=1)
    layout = Layout(",", names, kinds, [list(map(str, frame.iloc[0]))], [], 0)
    load_column = names.index(channels.taken) if channels.taken else None
    return Table(name, layout, frame, ".", [], channels.format, load_column)


def parse_table(text: str, name: str, decimal: str | None = None) -> Table:
    if not text or text.isspace():
        raise InputError(f"{name} is empty. Give a CSV file or a spreadsheet that holds the data.")
    if len(text) > MAX_STEPS and text.count("\n") > MAX_STEPS + MAX_HEADER_LINES:
        raise InputError(
            f"{name} is over the limit of {MAX_STEPS:,} rows (eleven years of minutes). "
            "Export a shorter period or a longer step."
        )
    # The layout is told line by line, and a quoted cell may run over several.
    if _CELL_OF_LINES.search(text, 0, 2**14):
        text = _CELL_OF_LINES.sub(lambda cell: cell[0].replace("\n", " "), text)
    is_narrow = text.count("\n", 0, 2**14) >= MAX_HEADER_LINES
    head = text[: 2**14 if is_narrow else 2**20].split("\n", MAX_HEADER_LINES)
    layout = find_layout([line[:MAX_LINE_LENGTH] for line in head[:MAX_HEADER_LINES]], name, decimal)
    end, footer_lines = footer_start(text, layout)
    body = text[sum(len(line) + 1 for line in head[: layout.first_line]) : end].encode()
    frame, mark = _parse(body, layout, decimal, name)
    frame, layout = data_rows(frame, layout, has_comments=b"#" in body)
    notes = [f"skipped {footer_lines} line{'s' * (footer_lines > 1)} of text below the table."]
    table = Table(name, layout, frame, mark, notes if footer_lines else [])
    _check_last_columns(table)
    return table


def _parse(body: bytes, layout: Layout, decimal: str | None, name: str) -> tuple[pd.DataFrame, str | None]:
    """The rows and their decimal mark. Columns that pandas might misread stay text."""
    numeric = [column for column, kind in enumerate(layout.kinds) if kind in ("number", "empty")]
    mark = decimal or decimal_mark(
        row[column] for row in layout.sample for column in numeric if column < len(row)
    )
    # Unquoted commas separate fields, so a point in such a file is a decimal point.
    is_settled = bool(mark) or layout.separator in ", " or (len(layout.kinds) == 1 and b"," not in body)
    numbers = numeric if is_settled and mark != layout.separator else []
    iso = [column for column, cell in enumerate(layout.sample[0]) if _ISO_STAMP.fullmatch(cell)]
    try:
        frame = pd.read_csv(
            io.BytesIO(body),
            sep=r"\s+" if layout.separator == " " else layout.separator,
            header=None,
            names=range(len(layout.kinds)),
            decimal="," if mark == "," and layout.separator != "," else ".",
            dtype={column: object for column in range(len(layout.kinds)) if column not in numbers + iso},
            parse_dates=iso,
            date_format="ISO8601",
            skip_blank_lines=False,
            skipinitialspace=True,
            low_memory=False,
        )
        if not frame.index.equals(pd.RangeIndex(len(frame))):
            raise pd.errors.ParserError("line 1")  # pandas takes a first row's extra fields for an index
    except pd.errors.ParserError as error:
        found = re.search(r"(?:line|row) (\d+)", str(error))
        where = f", line {layout.first_line + int(found[1])}" if found else ""
        raise InputError(
            f"{name}{where}: the row has more fields than the others, or a quote that is not closed. "
            "Look there for a decimal comma or a stray separator."
        ) from None
    return frame, mark


def _check_last_columns(table: Table) -> None:
    """A value beyond the header is the second half of a number with a decimal comma."""
    layout = table.layout
    for column in reversed(range(len(layout.kinds))):
        if layout.names[column] or layout.kinds[column] != "empty" or layout.separator != ",":
            return
        stray = pd.to_numeric(table.frame[column], errors="coerce").notna().to_numpy()
        if stray.any():
            raise InputError(
                f"{table.line(int(np.argmax(stray)))}: the row has more fields than the others. "
                "Look there for a decimal comma or a stray separator."
            )
