"""Where a series can come from, and which keys go with each source."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from microgrid.app.fields import Field, fields_of
from microgrid.app.toml_edit import KeyPath
from microgrid.errors import InputError
from microgrid.io.generation import SERIES_TABLES, HouseholdSettings
from microgrid.io.tariff import TimeOfUseSettings
from microgrid.io.weather.output import EXAMPLE_FILES
from microgrid.model.site import series_slots
from microgrid.schema import Key, Table
from microgrid.timeseries.series import Quantity
from microgrid.timeseries.settings import SeriesSettings


class _Weather(Table):
    example: Annotated[Literal[*EXAMPLE_FILES], Key("Typical year of")]  # type: ignore[valid-type]


@dataclass(frozen=True)
class Source:
    label: str
    mark: str  # the key by which a series is known to be of this source; none for a value that is typed
    tables: tuple[type[Table], ...] = ()
    start: Any = None  # the value when the source is picked
    folded: tuple[str, ...] = ()  # common keys that this source seldom needs
    hidden: tuple[str, ...] = ()  # keys that picking the source settles
    hint: str = ""  # how a value is typed


_FILE, _DOWNLOAD = SERIES_TABLES["file"], SERIES_TABLES["download"]
_LAMPS = {"lamps": {"power_w": 8, "number": 3, "hours": "18-23"}}
_OUTAGES = 'Such as [{ start = "07-05 14:00", hours = 6 }] every year, or [{ hours = "18-20" }] every day.'
_WEATHER_FILE = (SERIES_TABLES["weather columns"], _DOWNLOAD)


def _weather(equipment: type[Table]) -> list[Source]:
    return [
        Source(
            "A file of weather or output",
            "file",
            (equipment, _FILE, *_WEATHER_FILE),
            folded=("unit", "column", "latitude", "longitude"),
        ),
        Source("Example weather", "example", (_Weather, equipment), {"example": "greensboro"}),
        Source("A place, downloaded from PVGIS", "latitude", (_DOWNLOAD, equipment), {}),
    ]


SOURCES: dict[Quantity, list[Source]] = {
    "load": [
        Source("A meter's file", "file", (_FILE,)),
        Source("A standard profile", "profile", (SERIES_TABLES["profile"],), {"profile": "household"}),
        Source(
            "A survey of appliances",
            "survey",
            (SERIES_TABLES["survey"],),
            {"survey": {"homes": {"count": 20, "appliances": _LAMPS}}},
        ),
        Source("One typical day", "day", (SERIES_TABLES["day"],), {"day": [1] * 24}),
        Source(
            "A synthetic example",
            "example",
            (HouseholdSettings,),
            {"example": "household"},
            hidden=("example",),
        ),
    ],
    "pv": _weather(SERIES_TABLES["array"]),
    "wind": _weather(SERIES_TABLES["turbine"]),
    "price": [
        Source("One price", "", hint="The same at all times."),
        Source("A file of prices", "file", (_FILE,)),
        Source("Time of use", "default", (TimeOfUseSettings,), {"default": 0.2, "periods": []}),
    ],
    "outage": [Source("A schedule", "", hint=_OUTAGES), Source("A file", "file", (_FILE,))],
}
TYPED = Source("Written out", "")


def quantity_at(path: KeyPath) -> Quantity | None:
    """What the series at this key measures, if the key holds a series."""
    document: Any = None
    for key in reversed(path):
        document = {key: document}
    dotted = ".".join(map(str, path))
    return next((quantity for _, _, key, quantity in series_slots(document) if key == dotted), None)


def source_of(value: Any, quantity: Quantity) -> Source:
    sources = SOURCES[quantity]
    if not isinstance(value, Mapping):
        return sources[0] if value is None or not sources[0].mark else TYPED
    keys = {key.lower() for key in value}
    if keys == {"periods"} and quantity == "price":
        return sources[-1]
    is_place = quantity in ("pv", "wind") and not keys & {"values", "day"}
    unmarked = sources[-1] if is_place else TYPED if sources[0].mark else sources[0]
    return next((source for source in sources if source.mark in keys), unmarked)


def fields_for(source: Source, quantity: Quantity) -> list[Field]:
    """A source's keys, less those that only other quantities take."""

    def applies(field: Field) -> bool:
        try:
            if field.table is _FILE:
                SeriesSettings.model_construct().model_copy(update={field.key: 1}).check_for(quantity, "")
        except InputError:
            return False
        return field.key not in source.hidden

    return sorted(filter(applies, fields_of(*source.tables)), key=lambda field: field.key != source.mark)


def equipment_keys(value: Any, quantity: Quantity) -> dict[str, Any]:
    """What describes the array or the turbine, and so holds under other weather."""
    table = SERIES_TABLES.get({"pv": "array", "wind": "turbine"}.get(quantity, ""))
    stated = value if table and isinstance(value, Mapping) else {}
    return {key: each for key, each in stated.items() if table and key.lower() in table.model_fields}
