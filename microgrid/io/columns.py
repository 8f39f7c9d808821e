"""Which column of a table holds the values, and in what unit."""

import re
from collections.abc import Iterable, Mapping

import numpy as np

from microgrid.errors import InputError
from microgrid.io.layout import kind_of, loose
from microgrid.io.stamps import calendar_columns, words
from microgrid.io.table import Table
from microgrid.spelling import suggest
from microgrid.timeseries.counters import looks_like_counter
from microgrid.timeseries.questions import Question, as_typed
from microgrid.timeseries.series import Quantity
from microgrid.timeseries.units import Unit, find_unit

_NAMES: dict[Quantity, str] = {
    "price": r"price|pricing|preis|prix|precio|tariff|\brate\b",
    "pv": r"\bp?pv|solar",
    "wind": r"wind",
    "outage": r"outage|blackout",
    "load": r"load|consum|conso|demand|usage|\bimport|verbrauch|bezug|\blast\b|afname|offtake|delivered",
}
_EXPORT = r"export|feed.?in|einspeis|inje[cç]|inyec|vertid|received|surplus|teruglever|return|immess|oddan"
_EXPORT += r"|\b2 8 \d|\bb\d$|^-a\b|^as k?wh"  # the codes of OBIS, of NEM12, and of active energy sent out
# On a utility's meter, generation is what was fed in. Beside a source's name, it is all that was made.
_GENERATION = r"^(?!.*(pv|solar|wind|diesel).+genera).*\bgenera(tion|ci[oó]n)\b|^solar$"
_NOT_LOAD = rf"{_EXPORT}|feed|genera[tc]|produc|^solar$|^(gas|water)\b"
_SUBSTITUTE = r"substitu|sustitu|sostitu|estim|imputed|interpol|ersatz|sch(ä|ae?)tz|geschat|stimat|szacow"
_MONEY = r"cost|kosten|co[uû]t|bill|charge|amount|[€$£]|\b(eur|usd|gbp)\b"
_UNIT_HEADING = r"units?|uom|unit of measure(ment)?|einheit|unit[ée]|unidad|eenheid|enhet|jednostka"
_ENDS_IN_UNIT = r"(?i)(^|[(\[ ])[km]?wh?[)\]]?\s*$"
_LABEL = r"\b(number|id|mprn|mpan|nmi|ean|esiid|serial|account|duration)$"
_KINDS = {"load": ["power"], "price": ["price"], "pv": ["output", "power"], "wind": ["output", "power"]}


def matching_columns(table: Table, wanted: str) -> list[int]:
    """The columns of this name: as written, else in any letter case, else without their unit."""
    for matches in (
        lambda name: name == wanted,
        lambda name: loose(name) == loose(wanted),
        lambda name: loose(re.sub(r"[(\[].*", "", name)) == loose(wanted),
    ):
        if found := [column for column, name in enumerate(table.names) if name and matches(name)]:
            return found
    return []


def named_column(table: Table, wanted: str | int) -> int:
    """A column by its name, or by its number from 1."""
    text = str(wanted)
    found = [] if isinstance(wanted, int) else matching_columns(table, text)
    if len(found) > 1:
        numbers = " or ".join(str(column + 1) for column in found)
        raise Question(
            f"{table.name}: several columns are called {text!r}. Give its number: {numbers}.",
            "column",
            [column + 1 for column in found],
        )
    if found:
        return found[0]
    if text.isdigit() and 1 <= int(text) <= len(table.names):
        return int(text) - 1
    by_lower_case = {name.lower(): name for name in table.names if name}
    cure = (
        suggest(text, by_lower_case)
        if by_lower_case
        else f"It has no header: give a number from 1 to {len(table.names)}."
    )
    raise InputError(f"{table.name} has no column {wanted!r}. {cure}")


def value_columns(table: Table, time_columns: tuple[int, ...]) -> list[int]:
    """The columns of numbers that are neither times nor labels."""
    skipped = {*time_columns, *calendar_columns(table).values()}
    found = [
        column
        for column, kind in enumerate(table.layout.kinds)
        if column not in skipped
        and (kind == "number" or (kind == "empty" and table.frame[column].notna().any()))
    ]
    if len(found) == 1:
        return found
    return [
        c for c in found if not (_counts_rows(table, c) or re.search(_LABEL, words(table.names[c])))
    ] or found


def _counts_rows(table: Table, column: int) -> bool:
    cells = table.frame[column].dropna().iloc[:20].astype(str).str.removesuffix(".0")
    return len(cells) > 1 and cells.str.isdigit().all() and bool(np.all(np.diff(cells.astype(float)) == 1))


def guess_column(table: Table, time_columns: tuple[int, ...], quantity: Quantity | None) -> int:
    """The one column that can hold this quantity."""
    if table.load_column is not None and quantity in (None, "load"):
        return table.load_column
    found = value_columns(table, time_columns)
    if not found:
        raise InputError(f"{table.name}: found no column of numbers. Check that the export holds values.")
    found = [column for column in found if not is_substitute(table.names[column])] or found
    wanted = quantity or "load"
    units = {column: find_unit(table.names[column]) for column in found}
    kinds = _KINDS.get(wanted, [])
    by_unit = [
        c
        for c in found
        if (unit := units[c]) and unit.kind in kinds and quantity_named(table.names[c]) in (None, wanted)
    ]
    by_name = [
        c for c in found if quantity_named(table.names[c]) == wanted and (units[c] is None or c in by_unit)
    ]
    if wanted == "load":
        by_unit = [column for column in by_unit if is_load(table.names[column])]
    for choice in (
        found,
        by_unit if set(by_name) <= set(by_unit) else [],
        by_name if set(by_unit) <= set(by_name) else [],
    ):
        if len(choice) == 1 and not (wanted == "load" and table.format != "table"):
            return choice[0]
    if wanted != "load":
        raise which_column(table, sorted(found, key=lambda c: (c not in by_name, c not in by_unit)), [])
    found.sort(
        key=lambda c: (
            not is_load(table.names[c]),
            _stands_still(table, c),
            c not in by_name,
            c not in by_unit,
        )
    )
    others = [c for c in found[1:12] if is_load(table.names[c]) and taking_turns(table, found[0], c)]
    raise which_column(table, found, sorted([found[0], *others]) if others else [])


def _stands_still(table: Table, column: int) -> bool:
    return table.frame[column].nunique() < 2


def which_column(table: Table, found: list[int], registers: list[int]) -> Question:
    choices = [table.called(column) for column in found]
    listed = ", ".join(map(as_typed, choices[:12])) + ", ..." * (len(found) > 12)
    together = [table.called(column) for column in registers]
    adding = (
        f"If they are registers of one meter, add them up with column = {as_typed(together)}. Otherwise, set"
    )
    return Question(
        f"{table.name} has {'several columns of numbers' if len(found) > 1 else 'no column of imports'}. "
        f"{adding if together else 'Set'} column to one of {listed}.",
        "column",
        [together, *choices] if together else choices,
    )


def taking_turns(table: Table, column: int, other: int) -> bool:
    """Whether two columns of one unit each rest while the other counts, as day and night registers do."""
    if column == other or find_unit(table.names[column]) != find_unit(table.names[other]):
        return False
    try:
        both = [table.numbers(column), table.numbers(other)]
    except InputError:
        return False
    first, second = ((np.diff(v, prepend=np.nan) if looks_like_counter(v) else v) > 0 for v in both)
    # Both may count in the step of a switch.
    return bool(second.any() and np.mean(first & second) < min(0.1, first.mean() / 2, second.mean() / 2))


def is_load(name: str) -> bool:
    """Whether a column or a register of this name may hold electricity that was used."""
    return not re.search(_NOT_LOAD, words(name))


def is_substitute(name: str) -> bool:
    """Whether a column of this name holds estimates of what another column measures."""
    return bool(re.search(_SUBSTITUTE, words(name))) and not re.search(_MONEY, words(name))


def exported(names: Iterable[str]) -> list[str]:
    """Those of these columns or registers that hold energy which was fed into the grid."""
    other = r"price|preis|prix|rate|cost|credit|revenue|limit|var|date|time|[€$£]"
    energies = [
        name
        for name in names
        if (unit.kind == "power" if (unit := find_unit(name)) else not re.search(other, name.lower()))
    ]
    found = ([name for name in energies if re.search(word, words(name))] for word in (_EXPORT, _GENERATION))
    return next(filter(None, found), [])


def quantity_named(name: str) -> Quantity | None:
    return next((quantity for quantity, pattern in _NAMES.items() if re.search(pattern, words(name))), None)


def stated_unit(table: Table, column: int, where: Mapping[str, object]) -> tuple[Unit | None, bool]:
    """The unit that the file states, and whether it does so for this very column."""
    if unit := find_unit(table.names[column]):
        return unit, True
    beside = re.search(r"[a-zA-Z]+$", "".join(table.layout.sample[0][column : column + 1]).strip())
    if beside and (unit := find_unit(beside[0])):
        return unit, True
    # Of several columns of units, the one that follows the values is theirs.
    for other in sorted(range(len(table.names)), key=lambda other: (other < column, abs(other - column))):
        is_named = re.fullmatch(_UNIT_HEADING, words(table.names[other]))
        if is_named or table.layout.kinds[other] == "text":
            cells = [
                str(cell)
                for cell in table.frame[other].dropna().unique()[:50]
                if kind_of(str(cell)) != "empty"
            ]
            units = [
                find_unit(cell) if is_named or re.search(_ENDS_IN_UNIT, cell) else None for cell in cells
            ]
            if len({unit or cell.lower() for unit, cell in zip(units, cells, strict=True)}) > 1 and (
                is_named or all(units)
            ):
                name = table.names[other] if table.names.count(table.names[other]) == 1 else str(other + 1)
                cells.sort(key=lambda cell: find_unit(cell) is None)
                choices = [{**where, name: cell} for cell in cells]
                raise Question(
                    f"{table.name}: its rows are in several units ({', '.join(cells[:4])}). "
                    f"Choose one, like where = {as_typed(choices[0])}.",
                    "where",
                    choices,
                )
            if is_named or (units and all(units)):
                return units[0] if units else None, False
    is_energy = quantity_named(table.names[column]) == "load" or exported([table.names[column]])
    if 1 < len(value_columns(table, ())) < 24 and not is_energy:
        return None, False
    # A title may name any figure, so only a cell that is a unit, or announces one, counts.
    announced = r"(?:.*\b(?:units?|einheit|unit[ée]|values in)\b\W*)?(\S+)|.*[(\[](\S+)[)\]]"
    titles = [
        re.fullmatch(announced, cell.strip(), re.IGNORECASE) for row in table.layout.above for cell in row
    ]
    units_above = {find_unit(cell[1] or cell[2]) for cell in titles if cell} - {None}
    return units_above.pop() if len(units_above) == 1 else None, False
