"""Undoing what a spreadsheet or an editor does to a weather service's CSV file."""

import csv
import re

# The headings that the readers look for, as the services spell them.
_HEADINGS = (
    "time,time(UTC),P,G(i),Gb(i),Gd(i),Gr(i),G(h),Gb(n),Gd(h),T2m,WS10m,Int",
    "Date (MM/DD/YYYY),Time (HH:MM),GHI (W/m^2),DNI (W/m^2),DHI (W/m^2),Dry-bulb (C),Wspd (m/s)",
    "Year,Month,Day,Hour,Minute,GHI,DNI,DHI,Temperature,Wind Speed",
    "YEAR,MO,DY,HR,ALLSKY_SFC_SW_DWN,ALLSKY_SFC_SW_DNI,ALLSKY_SFC_SW_DIFF,T2M,WS2M,WS10M,WS50M",
    "Month,Day,Hour,Beam Irradiance (W/m2),Diffuse Irradiance (W/m2),Plane of Array Irradiance (W/m2),"
    "Ambient Temperature (C),Wind Speed (m/s),AC System Output (W)",
    "time,local_time,electricity",
)
_BLANK = re.compile(r"(?<=,)(?:#?n/a|)(?=,)", re.IGNORECASE)
_NUMBER = re.compile(r"[-+]?\d*\.?\d+(e[-+]?\d+)?|nan|", re.IGNORECASE)
_HEADER_LINES = 100


def as_downloaded(text: str) -> str:
    """Commas between cells, decimal points, the usual headings, and below those only rows of data."""
    lines = list(filter(None, _tidy_lines(text)))
    header = next((row for row, line in enumerate(lines[:_HEADER_LINES]) if _headings(line)), None)
    if header is None:
        return "\n".join(lines) + "\n"
    if not lines[header].startswith("DATA PERIODS"):
        spellings = _headings(lines[header])
        lines[header] = ",".join(
            spellings.get(_loose(cell), cell.strip()) for cell in lines[header].split(",")
        )
    rows = "\n".join(line for line in lines[header + 1 :] if line[0].isdigit())
    if ",," in rows or "/a" in rows.lower():
        rows = _BLANK.sub("nan", rows)
    return "\n".join([*lines[: header + 1], rows, ""])


def stray_cell(text: str) -> str | None:
    """The line and content of the first cell that is no number, in a column that otherwise holds numbers."""
    rows = [
        (number, line.split(",")) for number, line in enumerate(_tidy_lines(text), 1) if line[:1].isdigit()
    ]
    usual = rows[len(rows) // 2][1] if rows else []
    for number, cells in rows:
        for cell, sample in zip(cells, usual, strict=False) if len(cells) == len(usual) else []:
            if _NUMBER.fullmatch(sample) and not _NUMBER.fullmatch(cell):
                return f"line {number} holds {cell!r:.40} where a number belongs"
    return None


def _loose(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def _headings(line: str) -> dict[str, str]:
    """If this is a table's header, its service's spelling of each heading."""
    if line.startswith("DATA PERIODS"):  # EPW's last line above the rows
        return {"": ""}
    found = {_loose(cell) for cell in line.split(",")}
    services = ({_loose(name): name for name in names.split(",")} for names in _HEADINGS)
    best = max(services, key=lambda names: len(found & set(names)))
    return best if len(found & set(best)) >= 2 and not found <= {"month", "year"} else {}


def _tidy_lines(text: str) -> list[str]:
    middle = text[len(text) // 2 :][:2000]
    separator = next((mark for mark in ";\t|" if middle.count(mark) > middle.count("\n")), ",")
    is_untidy = separator != "," or ", " in middle
    lines = (line.rstrip(separator + " ") for line in text.split("\n"))
    return [_tidy(line, separator) if is_untidy or '"' in line else line for line in lines]


def _tidy(line: str, separator: str) -> str:
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    # No reader needs a comma inside a cell, unless it is a decimal mark.
    return ",".join(cell.strip().replace(",", ".") for cell in cells).rstrip(",")
