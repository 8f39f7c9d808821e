"""A site: its terms, its loads and its equipment, with their series on one timeline."""

from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any

from pydantic import Discriminator, PrivateAttr, Tag

from microgrid.errors import InputError
from microgrid.model.capacity import Capacity
from microgrid.model.equipment import FlexibleLoad, Source, Store
from microgrid.model.parts import PV, Battery, Flexible, Generator, Grid, Hydrogen, Load, Wind
from microgrid.model.plant import Plant
from microgrid.model.project import Project
from microgrid.model.requirements import Requirements
from microgrid.model.scenario import Scenario
from microgrid.schema import Table
from microgrid.spelling import suggest
from microgrid.timeseries.checks import check_price
from microgrid.timeseries.series import Profile, Quantity
from microgrid.timeseries.timeline import Timeline, align

PART_KINDS = ("pv", "wind", "battery", "hydrogen", "generator", "flexible")
_CLOCK_KEYS = ("timezone", "step", "start")
_SERIES_KEYS: dict[tuple[str, ...], Quantity] = {
    ("load", "series"): "load",
    ("load", "*", "series"): "load",
    ("pv", "*", "output"): "pv",
    ("wind", "*", "output"): "wind",
    ("grid", "import_price"): "price",
    ("grid", "export_price"): "price",
    ("grid", "outages"): "outage",
}


def series_slots(table: dict[str, Any], *above: str) -> Iterator[tuple[dict[str, Any], str, str, Quantity]]:
    """Where a site's document holds series: the table, the key in it, the dotted key and the quantity."""
    for key, value in table.items():
        path = (*above, str(key))
        for pattern, quantity in _SERIES_KEYS.items():
            if len(pattern) == len(path) and all(
                map(fnmatchcase, map(str.lower, path), pattern, strict=True)
            ):
                yield table, key, ".".join(path), quantity
                break
        else:
            if isinstance(value, dict):
                yield from series_slots(value, *path)


def _files_in(value: Any, is_file: bool = False) -> Iterator[Path]:
    """Every `file` in a series' settings, however deep it stands."""
    if isinstance(value, Mapping):
        for key, inner in value.items():
            yield from _files_in(inner, str(key).lower() == "file")
    elif isinstance(value, list | tuple):
        for inner in value:
            yield from _files_in(inner, is_file)
    elif is_file and value:
        yield Path(value)


def _one_or_named(load: Any) -> str:
    is_named = isinstance(load, Mapping) and load and "series" not in map(str.lower, load)
    return "\0named" if is_named and all(isinstance(v, Mapping | Load) for v in load.values()) else "\0one"


class Site(Table):
    """Everything that a study needs. Build it from pandas objects, or read it with `load_site`."""

    project: Project
    load: Annotated[
        Annotated[Load, Tag("\0one")] | Annotated[dict[str, Load], Tag("\0named")],
        Discriminator(_one_or_named),
    ]
    pv: dict[str, PV] = {}
    wind: dict[str, Wind] = {}
    battery: dict[str, Battery] = {}
    hydrogen: dict[str, Hydrogen] = {}
    generator: dict[str, Generator] = {}
    flexible: dict[str, Flexible] = {}
    grid: Grid = Grid.model_construct()
    requirements: Requirements = Requirements.model_construct()
    scenario: list[Scenario] = []

    _folder: Path = PrivateAttr(default_factory=Path.cwd)
    _sized_on: frozenset[int] = PrivateAttr(frozenset())
    _scenario_sites: list[Site] = PrivateAttr(default_factory=list)

    def check(self) -> None:
        is_critical = any(load.critical_share for load in self.loads.values())
        if is_critical != (self.project.critical_lost_load_cost is not None):
            raise ValueError(
                "a load's critical_share and project.critical_lost_load_cost go together. Add the other."
            )
        for name, array in self.pv.items():
            if array.ageing_per_year and self.project.horizon != "lifetime":
                raise ValueError(
                    f'pv.{name}.ageing_per_year has no effect without project.horizon = "lifetime". '
                    "Add that, or remove it."
                )
        if len({scenario.name for scenario in self.scenario}) < len(self.scenario):
            raise ValueError("two scenarios have the same name. Rename one.")
        if self.requirements.max_co2_kg_per_year is not None:
            self._check_emissions_are_known()
        self.plant.check()

    def _check_emissions_are_known(self) -> None:
        unknown = [
            f"generator.{name}.fuel_litres_per_kwh"
            for name, generator in self.generator.items()
            if not generator.fuel_litres_per_kwh
        ]
        if self.grid.import_price is not None and not self.grid.stated("co2_kg_per_kwh"):
            unknown.append("grid.co2_kg_per_kwh")
        if unknown:
            raise ValueError(f"requirements.max_co2_kg_per_year cannot count emissions without {unknown[0]}.")

    @property
    def loads(self) -> dict[str, Load]:
        """Each load, by the dotted key of its series."""
        if isinstance(self.load, Load):
            return {"load.series": self.load}
        return {f"load.{name}.series": load for name, load in self.load.items()}

    @cached_property
    def plant(self) -> Plant:
        parts = [(name, part) for kind in PART_KINDS for name, part in getattr(self, kind).items()]
        pieces = [piece for name, part in parts for piece in part.lower(name, self.project)]

        def every[Piece](kind: type[Piece]) -> tuple[Piece, ...]:
            return tuple(piece for piece in pieces if isinstance(piece, kind))

        return Plant(
            self.project,
            self.requirements,
            self.grid,
            every(Capacity),
            every(Source),
            every(Store),
            self.generator,
            every(FlexibleLoad),
        )

    @property
    def series(self) -> dict[str, tuple[Profile, Quantity]]:
        slots = series_slots(self.document())
        return {key: (table[at], kind) for table, at, key, kind in slots if not isinstance(table[at], float)}

    @cached_property
    def timeline(self) -> Timeline:
        project = self.project
        clock = {key: getattr(project, key) for key in _CLOCK_KEYS}
        timeline = align(self.series | self.grid.schedules, **clock, bills_peaks=self.grid.bills_peaks)
        if project.lost_load_cost:
            # A study may make lost load very cheap, so a kW's price over 1,000 hours is a guide too.
            dear_price = max([project.lost_load_cost, *(part.price / 1000 for part in self.plant.capacities)])
            for key in timeline.columns.keys() & {"grid.import_price", "grid.export_price"}:
                check_price(key, timeline.columns[key], dear_price)
        return timeline

    @cached_property
    def memo(self) -> dict[str, Any]:
        """Slow results that hold for as long as the site does, which never changes."""
        return {}

    @property
    def files(self) -> list[Path]:
        """The files that the series and the tariff came from."""
        tables = [profile.settings for profile, _ in self.series.values()]
        return [*_files_in(tables), *([Path(self.grid.tariff.file)] if self.grid.tariff else [])]

    @property
    def folder(self) -> Path:
        """What relative paths in new settings are relative to."""
        return self._folder

    @property
    def sized_on(self) -> frozenset[int]:
        """The marks of the days on which the sizes were optimised, if they were."""
        return self._sized_on

    @property
    def _clock(self) -> list[object]:
        """All that shapes the timeline, beside the series."""
        return [
            *(getattr(self.project, key) for key in _CLOCK_KEYS),
            self.grid.bills_peaks,
            bool(self.grid.schedules),
        ]

    def rebuilt(self, document: Mapping[str, Any]) -> Site:
        """The site that `document` describes, keeping this one's origin, and its timeline if that holds."""
        site = type(self)(**document)
        site._folder, site._sized_on = self._folder, self._sized_on
        if "timeline" in self.__dict__ and site._clock == self._clock and site.series == self.series:
            site.__dict__["timeline"] = self.timeline
        return site

    def with_sizes(self, sizes: Mapping[str, float], sized_on: frozenset[int] | None = None) -> Site:
        """The site with these sizes fixed. The names are those of a sizing's `sizes`."""
        document = self.document()
        capacities = {capacity.name: capacity for capacity in self.plant.capacities}
        for name, size in sizes.items():
            if name not in capacities:
                raise InputError(f"The site has no part named {name}. {suggest(name, capacities)}")
            *tables, key = capacities[name].size_key
            table = document
            for part in tables:
                table = table[part]
            table[key] = float(size)
        site = self.rebuilt(document)
        if sized_on is not None:
            site._sized_on = sized_on
        return site

    def __repr__(self) -> str:
        parts = ", ".join(capacity.describe() for capacity in self.plant.capacities)
        return f"Site({self.project.name or 'unnamed'}: {parts})"

    __str__ = __repr__
