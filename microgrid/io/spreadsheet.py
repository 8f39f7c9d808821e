"""A spreadsheet as CSV text, so that titles, footers and dates typed as text are read alike in both."""

import csv
import datetime as dt
import io
import zipfile
from pathlib import Path

from microgrid.errors import InputError
from microgrid.io.text import check_size
from microgrid.timeseries.questions import Question

SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def sheet_as_text(path: Path, sheet: str | int | None) -> str:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                check_size(path, sum(member.file_size for member in archive.infolist()))
        with CalamineWorkbook.from_path(path) as book:
            names = book.sheet_names
            wanted = [
                n
                for number, n in enumerate(names, 1)
                if str(sheet).lower() in (n.lower(), str(number), "none")
            ]
            sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in wanted]
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(
            f"Cannot read {path} as a spreadsheet ({error}). Save it again as xlsx or CSV."
        ) from None
    tallest = max((each.height for each in sheets), default=0)
    sheets = [each for each in sheets if 2 * each.height > tallest]
    if len(sheets) != 1:
        raise Question(
            f'{path.name}: choose the data\'s sheet, like sheet = "{names[0]}", among {", ".join(names)}.',
            "sheet",
            names,
        )
    (chosen,) = sheets
    check_size(path, chosen.height * chosen.width * 10)
    text = io.StringIO()
    text.write("\n" * (chosen.start or (0, 0))[0])
    csv.writer(text, lineterminator="\n").writerows(map(_cell_text, row) for row in chosen.to_python())
    return text.getvalue()


def _cell_text(cell: object) -> object:
    if isinstance(cell, float):
        return int(cell) if cell.is_integer() else cell
    if isinstance(cell, dt.datetime):
        return (cell + dt.timedelta(milliseconds=500)).isoformat(" ", "seconds")
    if isinstance(cell, dt.date):
        return f"{cell} 00:00:00"
    if isinstance(cell, dt.time):
        cell = dt.datetime.combine(dt.date.min, cell) - dt.datetime.min
    if isinstance(cell, dt.timedelta):
        minutes, seconds = divmod(round(cell.total_seconds()), 60)
        return f"{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"
    return " ".join(cell.split()) if isinstance(cell, str) else cell
