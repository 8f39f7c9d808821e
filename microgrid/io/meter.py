"""From the files of a series table to readings: the column, its unit, its stamps and their zone."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from microgrid.errors import InputError
from microgrid.io.columns import quantity_named, stated_unit
from microgrid.io.file_column import FileColumn, read_column
from microgrid.io.file_settings import FileSettings
from microgrid.io.registers import export_of
from microgrid.io.stamps import start_from_months
from microgrid.io.zones import agree, zone_meant
from microgrid.timeseries import clock
from microgrid.timeseries.clock import DAY, HOUR
from microgrid.timeseries.counters import looks_like_counter
from microgrid.timeseries.questions import Question, about, as_typed
from microgrid.timeseries.readings import MAX_STEPS, Grid, Readings
from microgrid.timeseries.series import (
    Quantity,
    TimeSeries,
    finish,
    measure,
    unit_for,
    wall_clock_readings,
    which_unit,
)
from microgrid.timeseries.settings import SeriesSettings
from microgrid.timeseries.units import PLAIN, Unit, parse_unit
from microgrid.timeseries.wallclock import oldest_first


@dataclass
class Measured:
    """A column as it was understood, before its values are checked and its gaps filled."""

    grid: Grid
    unit: Unit
    quantity: Quantity | None
    settings: SeriesSettings
    columns: list[str | int]
    time_columns: list[str]
    start_hint: pd.Timestamp | None
    format: str
    export: object  # the value of the key `export`, if the file shows one beside a load

    def finished(self) -> TimeSeries:
        return replace(finish(self.grid, self.unit, self.quantity, self.settings), start_hint=self.start_hint)


def measure_files(
    settings: FileSettings,
    quantity: Quantity | None,
    *,
    folder: Path,
    timezone: str | None,
    key: str,
    raw: bool = False,
) -> Measured:
    """`raw` leaves the numbers in the file's own unit. Otherwise, a `quantity` of None is worked out."""
    with about(key):
        parts = [
            read_column(folder / path.expanduser(), settings, quantity, timezone) for path in settings.file
        ]
    first = parts[0]
    names = [first.table.names[column] for column in first.columns]
    name = " + ".join(filter(None, names))
    source = first.table.name + f" and {len(parts) - 1} more" * (len(parts) > 1) + f", {name}" * bool(name)
    label = f"{key} ({source})" if key else source
    if sum(len(part.values) for part in parts) > MAX_STEPS:
        raise InputError(
            f"{label}: the files hold over {MAX_STEPS:,} rows, the limit. Give a shorter period."
        )
    unit, in_header = PLAIN, None
    if not raw:
        unit, in_header, quantity = _unit(parts, settings, quantity, label)
    if unit.kind in ("power", "output") and settings.counter is None:
        settings = settings.model_copy(update={"counter": _is_counter(first, unit, label)})
    readings = _readings(parts, settings, timezone, label)
    readings.notes[:0] = dict.fromkeys(note for part in parts for note in (*part.notes, *part.table.notes))
    export = None
    if (
        quantity == "load"
        and first.whole
        and (shown := export_of(first.whole, first.columns, settings.where or {}, bool(settings.counter)))
    ):
        export, total = shown
        if settings.production is None:
            is_summed = unit.is_energy and not settings.counter and len(parts) == 1
            amount = f" of {total * unit.factor:,.6g} kWh" if is_summed else ""
            readings.notes.append(
                f"the file also shows an export{amount}. If this column is the import, it lacks what the "
                f"site used of its own PV: add export = {as_typed(export)} and production."
            )
    grid = measure(readings, unit, settings)
    if in_header and not settings.counter:  # A counter is often headed by a power.
        _check_against_header(unit, in_header, grid.step, label)
    times = [first.table.title(column) for column in first.stamps.columns] if first.stamps else []
    hint = start_from_months(first.table, grid.step) if grid.start is None else None
    if hint is not None:
        readings.notes.append(f"by its column of months, it begins on {hint.day} {hint:%B} at {hint:%H:%M}.")
    columns = [first.table.called(column) for column in first.columns]
    return Measured(grid, unit, quantity, settings, columns, times, hint, first.table.format, export)


def _unit(
    parts: list[FileColumn], settings: FileSettings, quantity: Quantity | None, label: str
) -> tuple[Unit, Unit | None, Quantity | None]:
    """The unit, the header's if the user gave one too, and the quantity."""
    stated = [
        stated_unit(part.table, column, settings.where or {}) for part in parts for column in part.columns
    ]
    names = {unit.name for unit, _ in stated if unit}
    if len(names) > 1:
        raise InputError(
            f"{label}: its files or columns are in different units ({', '.join(sorted(names))}). "
            "Convert them to one."
        )
    found, in_header = next((each for each in stated if each[0]), stated[0])
    name = settings.unit or (found.name if found else None)
    if quantity is None:
        named, unit = quantity_named(parts[0].table.names[parts[0].columns[0]]), parse_unit(name or "")
        if unit and (
            unit.kind in ("irradiance", "speed")
            or (unit.kind == "power" and named in ("pv", "wind") and not settings.rated_kw)
        ):
            return unit, None, None
        by_kind: dict[str, Quantity] = {"price": "price", "output": "wind" if named == "wind" else "pv"}
        by_kind["power"] = by_kind["output"] if settings.rated_kw else "load"
        quantity = by_kind[unit.kind] if unit else named or "load"
    if found and found.kind == "price" and quantity in ("load", "pv", "wind") and not settings.unit:
        raise InputError(
            f"{label}: it holds prices ({found.name}), and no power or energy. Choose another file or column."
        )
    if name is None and quantity != "outage":
        raise which_unit(f"{label}: the file does not state its unit.", quantity)
    return unit_for(name, quantity, settings, label), found if in_header and settings.unit else None, quantity


def _check_against_header(given: Unit, header: Unit, step: int, label: str) -> None:
    def to_mean(unit: Unit) -> float:
        return unit.factor * (HOUR / step if unit.is_energy else 1)

    ratio = to_mean(given) / to_mean(header)
    if given.kind == header.kind and not np.isclose(ratio, 1):
        raise Question(
            f"{label}: unit is {given.name}, but the header says {header.name}, which would make the values "
            f"{max(ratio, 1 / ratio):,.4g} times too {'large' if ratio > 1 else 'small'}. Remove unit; "
            f"if it is the header that is wrong, also set scale = {ratio:g}.",
            "unit",
            [header.name],
        )


def _is_counter(part: FileColumn, unit: Unit, label: str) -> bool:
    in_order = (
        part.values[np.argsort(part.stamps.moments.wall, kind="stable")] if part.stamps else part.values
    )
    if part.table.format != "table":
        return False
    if not unit.is_energy:
        falls = np.count_nonzero(in_order[1:] < in_order[:-1])
        if len(in_order) > 200 and falls < len(in_order) / 1000 and looks_like_counter(in_order):
            raise Question(
                f"{label}: the values only ever rise, as a meter's counter does, but {unit.name} is a power. "
                'Give an energy unit such as "kWh", or set counter = false.',
                "unit",
                ["kWh", "Wh", "MWh"],
            )
        return False
    verdict = looks_like_counter(in_order)
    if verdict is None:
        raise Question(
            f"{label}: the values climb and then drop, again and again. Set counter = true if they are a "
            "counter that is reset, or counter = false if each is the energy of its own step.",
            "counter",
            [True, False],
        )
    return verdict


def _readings(parts: list[FileColumn], settings: FileSettings, site_zone: str | None, label: str) -> Readings:
    stamped = [part.stamps for part in parts if part.stamps]
    if not stamped:
        return Readings(np.concatenate([part.values for part in parts]), label)
    if (
        len(stamped) < len(parts)
        or len(
            {
                (each.moments.offsets is None, each.moments.offsets is None and each.zone.name)
                for each in stamped
            }
        )
        > 1
    ):
        raise InputError(f"{label}: the files are not stamped alike. Export them all in the same way.")
    first = stamped[0]
    order = oldest_first(first.moments.wall)
    stamped, values = stamped[order], np.concatenate([part.values for part in parts[order]])
    wall = np.concatenate([each.moments.wall for each in stamped])
    guessed = None if settings.stamps or first.side or settings.counter else _side(wall)
    side = settings.stamps or first.side or guessed or "start"
    with about(label):
        zone = zone_meant(first.zone, settings.timezone, site_zone, wall[0])
    # Offsets that come from an abbreviation hold only if it means what it usually does.
    if first.moments.offsets is None or (
        first.zone.abbreviation and not agree(zone, first.zone.name, wall[0])
    ):
        if first.moments.typical and zone:
            zone = str(clock.fixed_zone(clock.standard_offset(clock.parse_zone(zone), 1_700_000_000)))
        readings = wall_clock_readings(
            wall,
            values,
            zone,
            label,
            side,
            typical=first.moments.typical,
            is_own_zone=bool(settings.timezone),
        )
    else:
        offsets = np.concatenate([each.moments.offsets for each in stamped])
        shown = settings.timezone or site_zone
        found = clock.parse_zone(shown) if shown else clock.zone_with_offsets(wall - offsets, offsets)
        readings = Readings(values, label, wall - offsets, found, side, first.moments.typical)
    if guessed:
        readings.notes.append(
            f"by the first and last stamp, each marks the {guessed} of its step. If not, "
            'set stamps = "start".'
        )
    return readings


def _side(wall: np.ndarray) -> str | None:
    """Whole days of end stamps begin one step after midnight, and finish at midnight."""
    if len(wall) < 4:
        return None
    ordered = np.sort(wall, kind="stable")
    step, last_step = int(np.diff(ordered[:4]).min()), int(np.diff(ordered[-4:]).min())
    first, last = int(ordered[0] % DAY), int(-ordered[-1] % DAY)
    if step - 60 <= first <= step and first > 0 and last <= min(60, step - first):
        return "end"
    return "middle" if 0 < 2 * first == step and 2 * last == last_step else None
