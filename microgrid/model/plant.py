"""A site's equipment as lists of sources, stores and generators: what the LP and the simulator read."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

from microgrid.errors import InputError
from microgrid.model.parts import Battery, Generator, Grid, Hydrogen, Sized, SizedInKwh
from microgrid.model.project import Project, Requirements

if TYPE_CHECKING:
    from microgrid.model.site import Site

HOURS_PER_YEAR = 8760.0
HOURS_PER_MONTH = 730.0
RESERVED_NAMES = ("grid", "load", "lost_load", "import", "export", "curtailed", "fixed_cost")


@dataclass(frozen=True)
class Capacity:
    """One size, with its bounds and its price. It is fixed when the bounds meet."""

    name: str
    kind: str
    size_key: tuple[str, ...]
    unit: str
    lowest: float
    highest: float
    existing: float
    unit_size: float | None
    price: float
    life_years: int
    yearly_price: float  # the price spread over the part's life, which covers replacement and salvage
    yearly_upkeep: float

    @property
    def is_fixed(self) -> bool:
        return self.lowest == self.highest

    def describe(self) -> str:
        return f"{self.name} {self.lowest:g} {self.unit}" if self.is_fixed else f"{self.name} to be sized"


@dataclass(frozen=True)
class Source:
    """PV or wind. Its capacity has its name."""

    name: str
    kind: str
    ageing_per_year: float = 0.0
    m2_per_kw: float = 0.0


@dataclass(frozen=True)
class PowerLimit:
    """`per_charge_kw` x charge + `per_discharge_kw` x discharge may not exceed a capacity."""

    capacity: str
    per_charge_kw: float
    per_discharge_kw: float


@dataclass(frozen=True)
class Store:
    name: str
    kind: str
    energy: str | None  # the capacity that bounds the level, if any does
    limits: tuple[PowerLimit, ...]
    charge_efficiency: float
    discharge_efficiency: float
    retention_per_month: float
    min_fill: float
    wear_cost_per_kwh: float
    value_per_kwh: float
    overdraft: bool
    start_fill: float | None
    start_kwh: float | None
    must_refill: bool = False  # energy missing at the end is charged as lost load

    @property
    def is_cyclic(self) -> bool:
        return self.start_fill is None and self.start_kwh is None

    def retention(self, step_hours: float) -> float:
        return self.retention_per_month ** (step_hours / HOURS_PER_MONTH)


@dataclass(frozen=True)
class Plant:
    """Batteries come before hydrogen in `stores`, which is the order in which they balance the bus."""

    project: Project
    requirements: Requirements
    grid: Grid
    capacities: tuple[Capacity, ...]
    sources: tuple[Source, ...]
    stores: tuple[Store, ...]
    generators: dict[str, Generator]

    @cached_property
    def sizes(self) -> dict[str, float]:
        """Every size, for the jobs that need them all fixed."""
        if free := [capacity for capacity in self.capacities if not capacity.is_fixed]:
            keys = ", ".join(".".join(capacity.size_key) for capacity in free)
            raise InputError(
                f"This needs every size fixed, and the site lacks {keys}. State them, or size the site "
                "first: `microgrid size SITE --out sizes.json`, then add `--sizes sizes.json`."
            )
        return {capacity.name: capacity.lowest for capacity in self.capacities}

    def with_sizes(self, sizes: Mapping[str, float]) -> "Plant":
        fixed = {name: float(size) for name, size in sizes.items()}
        capacities = tuple(
            replace(each, lowest=fixed[each.name], highest=fixed[each.name]) if each.name in fixed else each
            for each in self.capacities
        )
        return replace(self, capacities=capacities)

    def without_requirements(self) -> "Plant":
        return replace(self, requirements=Requirements())

    @property
    def can_import(self) -> bool:
        return self.grid.import_price is not None

    @property
    def can_export(self) -> bool:
        return self.grid.export_price is not None

    @cached_property
    def command_names(self) -> list[str]:
        """What a controller can command, in the order of a dispatch's flows."""
        return [*(store.name for store in self.stores), *self.generators, "grid", "lost_load"]

    def check(self) -> None:
        names = (
            [each.name for each in self.sources] + [each.name for each in self.stores] + [*self.generators]
        )
        taken = [*RESERVED_NAMES, *names]
        taken += [each.name for each in self.capacities if each.name != each.size_key[1]]
        taken += [f"{store.name}_{flow}" for store in self.stores for flow in ("charge", "discharge")]
        for name, count in Counter(taken).items():
            if count > 1:
                raise ValueError(f"the name {name} is already in use. Rename that part.")
        capacities = {capacity.name: capacity for capacity in self.capacities}
        for store in self.stores:
            if store.energy and store.start_kwh is not None:
                energy = capacities[store.energy]
                if not store.min_fill * energy.lowest <= store.start_kwh <= energy.highest:
                    raise ValueError(
                        f"{store.kind}.{store.name}.start_kwh lies outside what the store can hold. "
                        "Change it, or use start_fill."
                    )


def _capacity(
    part: Sized,
    path: tuple[str, ...],
    project: Project,
    life_years: int | None = None,
    most: float = math.inf,
) -> Capacity:
    size, existing, price = part.get("size_{}"), part.get("existing_{}") or 0.0, part.get("cost_per_{}")
    if size is None and price is None:
        size = existing
    lowest = max(existing, part.get("min_size_{}") or 0.0) if size is None else size
    if lowest > most * (1 + 1e-9):
        raise ValueError(f"{'.'.join(path)}: {lowest:g} kW does not fit on its area_m2. Change one.")
    ceiling = part.get("max_size_{}")
    highest = max(lowest, min(most, math.inf if ceiling is None else ceiling)) if size is None else size
    if unit := part.get("unit_{}"):
        lowest_units = math.ceil((lowest - existing) / unit - 1e-6)
        if existing + lowest_units * unit > highest + 1e-6 * unit:
            raise ValueError(
                f"{'.'.join(path)}: no whole number of {part.key('unit_{}')} = {unit:g} gives its size. "
                "Change the size or the unit."
            )
    life = part.life_years or life_years or project.years
    return Capacity(
        name=".".join(path[1:]),
        kind=path[0],
        size_key=(*path, part.key("size_{}")),
        unit=part.unit,
        lowest=lowest,
        highest=highest,
        existing=existing,
        unit_size=unit,
        price=price or 0.0,
        life_years=life,
        yearly_price=(price or 0.0) / project.annuity_factor(life),
        yearly_upkeep=part.get("upkeep_per_{}_year"),
    )


def _battery(name: str, battery: Battery, project: Project) -> tuple[Store, list[Capacity]]:
    capacities = [_capacity(battery, ("battery", name), project)]
    limits = []
    if battery.c_rate:
        limits.append(PowerLimit(name, 1 / battery.c_rate, 1 / battery.c_rate))
    if battery.power:
        capacities.append(_capacity(battery.power, ("battery", name, "power"), project, battery.life_years))
        limits.append(PowerLimit(capacities[-1].name, 1.0, 1.0))
    return _store(name, "battery", battery, name, limits, project), capacities


def _hydrogen(name: str, system: Hydrogen, project: Project) -> tuple[Store, list[Capacity]]:
    def piece(part: Sized, *key: str) -> Capacity:
        return _capacity(part, ("hydrogen", name, *key), project, system.life_years)

    on_tank_side = system.rated_on == "hydrogen"
    per_charge = system.charge_efficiency if on_tank_side else 1.0
    per_discharge = 1 / system.discharge_efficiency if on_tank_side else 1.0
    if system.electrolyser and system.fuel_cell:
        capacities = [piece(system.electrolyser, "electrolyser"), piece(system.fuel_cell, "fuel_cell")]
        limits = [
            PowerLimit(capacities[0].name, per_charge, 0.0),
            PowerLimit(capacities[1].name, 0.0, per_discharge),
        ]
    else:
        capacities = [piece(system)]
        limits = [PowerLimit(name, per_charge, per_discharge)]
    if system.tank:
        capacities.append(piece(system.tank, "tank"))
    elif system.tank_kwh is not None:
        tank = piece(SizedInKwh(size_kwh=system.tank_kwh), "tank")
        capacities.append(replace(tank, size_key=("hydrogen", name, "tank_kwh")))
    energy = capacities[-1].name if system.stated("tank", "tank_kwh") else None
    store = _store(name, "hydrogen", system, energy, limits, project)
    return replace(store, value_per_kwh=system.value_per_kwh or 0.0, overdraft=system.overdraft), capacities


def _store(
    name: str,
    kind: str,
    part: Battery | Hydrogen,
    energy: str | None,
    limits: list[PowerLimit],
    project: Project,
) -> Store:
    starts_empty = project.horizon == "lifetime" and not part.stated("start_fill", "start_kwh")
    return Store(
        name=name,
        kind=kind,
        energy=energy,
        limits=tuple(limits),
        charge_efficiency=part.charge_efficiency,
        discharge_efficiency=part.discharge_efficiency,
        retention_per_month=part.retention_per_month,
        min_fill=part.min_fill,
        wear_cost_per_kwh=part.wear_cost_per_kwh,
        value_per_kwh=0.0,
        overdraft=False,
        start_fill=part.min_fill if starts_empty else part.start_fill,
        start_kwh=part.start_kwh,
    )


def build_plant(site: "Site") -> Plant:
    project = site.project
    sources, capacities = [], []
    for name, array in site.pv.items():
        most_kw = math.inf if array.area_m2 is None else array.area_m2 / array.m2_per_kw
        capacities.append(_capacity(array, ("pv", name), project, most=most_kw))
        sources.append(Source(name, "pv", array.ageing_per_year, array.m2_per_kw))
    for name, turbine in site.wind.items():
        capacities.append(_capacity(turbine, ("wind", name), project))
        sources.append(Source(name, "wind"))
    storage = [_battery(name, part, project) for name, part in site.battery.items()]
    storage += [_hydrogen(name, part, project) for name, part in site.hydrogen.items()]
    capacities += [capacity for _, pieces in storage for capacity in pieces]
    capacities += [_capacity(part, ("generator", name), project) for name, part in site.generator.items()]
    stores = tuple(store for store, _ in storage)
    return Plant(
        project, site.requirements, site.grid, tuple(capacities), tuple(sources), stores, site.generator
    )
