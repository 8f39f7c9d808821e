"""A plant of fixed sizes as tables of plain numbers, which compiled code and numpy both read.

A step's flows are one row of kW towards the bus, and the state between steps is another row. Each record
says where its own entries stand in them: `flow` in the first, and the fields that end in `_at` in the second.
"""

import itertools
import math
from typing import Any, NamedTuple

import numpy as np

from microgrid.model.equipment import Store
from microgrid.model.grid_tables import peak_count
from microgrid.model.period import Period
from microgrid.model.plant import Plant

Record = Any  # one row of a table. Compiled code reads its fields as attributes
Place = np.uint32  # unsigned, so that compiled code need not check for an index from the end
GRID, LOST, CURTAILED = -3, -2, -1  # the flows that every plant has

STORE = np.dtype(
    [
        ("flow", Place),
        ("level_at", Place),
        ("capacity_kwh", float),  # infinite for a tank without a limit
        ("floor_kwh", float),  # the minimum fill; only energy above it decays
        ("lowest_kwh", float),  # the floor, or minus infinity with an overdraft
        ("start_kwh", float),  # NaN for a cyclic store
        ("charge_limit_kw", float),
        ("discharge_limit_kw", float),
        ("retention", float),  # over one step
        ("kwh_per_charge_kw", float),  # over one step, as are the next three
        ("kwh_per_discharge_kw", float),
        ("charge_kw_per_kwh", float),  # reciprocals, because a division is most of a step's time
        ("discharge_kw_per_kwh", float),
        ("wear_cost_per_kwh", float),
        ("value_per_kwh", float),
        ("refill_cost_per_kwh", float),  # charged on energy missing at the end
        ("is_seasonal", bool),
    ],
    align=True,
)
GENERATOR = np.dtype(
    [
        ("flow", Place),
        ("running_at", Place),  # kW of capacity that ran in the last step
        ("hours_at", Place),  # since a unit last started
        ("merit_order", Place),  # in row k, the index of the k-th cheapest generator at full load
        ("fuel_order", Place),  # the same by `cost_per_kwh`, which is all that counts once they run
        ("size_kw", float),
        ("unit_kw", float),  # what starts and stops as one
        ("min_load_share", float),
        ("min_run_hours", float),
        ("cost_per_kwh", float),
        ("cost_per_running_kw_hour", float),
        ("cost_per_started_kw", float),
        ("full_load_cost_per_kwh", float),
    ],
    align=True,
)
FLEXIBLE = np.dtype(
    [
        ("flow", Place),
        ("owed_at", Place),  # kWh that its window still needs
        ("missed_at", Place),  # kW lost at a deadline in the last step
        ("max_kw", float),
    ],
    align=True,
)
TERMS = np.dtype(
    [
        ("flow_count", int),
        ("state_count", int),
        ("peak_at", Place),  # the first of the billing windows' highest imports: the month's
        ("highest_load_at", Place),  # kept only for flexible loads
        ("step_hours", float),
        ("lost_load_cost", float),
        ("critical_lost_load_cost", float),
        ("reserve_load_share", float),
        ("reserve_production_share", float),
        ("charges_from_grid", bool),
        ("exports_from_storage", bool),
        ("needs_generator", bool),  # with no store, only a generator can stand in for the grid
        ("commits", bool),  # which generators run takes more than the merit order
    ],
    align=True,
)


class Ratings(NamedTuple):
    stores: np.ndarray
    generators: np.ndarray
    flexible: np.ndarray
    terms: np.ndarray  # one record


TABLES: tuple[Any, ...] = (STORE, GENERATOR, FLEXIBLE, TERMS)
Rows = list[dict[str, float]]


class World(NamedTuple):
    """What each step of a period brings to a plant of fixed sizes."""

    conditions: np.ndarray  # `period.CONDITIONS`
    production_kw: np.ndarray
    peaks: np.ndarray  # step x demand charge, of `grid_tables.PEAK`
    windows: np.ndarray  # step x flexible load, of `windows.WINDOW`
    capacity_kwh: np.ndarray  # step x store where stores age, and otherwise without columns

    def at(self, steps: np.ndarray) -> World:
        """A copy of these steps."""
        return World(*(table.take(steps, 0) for table in self))


def _store_row(plant: Plant, store: Store, step_hours: float) -> dict[str, float]:
    sizes = plant.sizes
    size_kwh = sizes[store.energy] * store.health if store.energy else 0.0
    start_kwh = store.start_kwh if store.start_fill is None else store.start_fill * size_kwh
    charge_kw = [sizes[each.capacity] / each.per_charge_kw for each in store.limits if each.per_charge_kw]
    discharge_kw = [sizes[e.capacity] / e.per_discharge_kw for e in store.limits if e.per_discharge_kw]
    kwh_in, kwh_out = store.charge_efficiency * step_hours, step_hours / store.discharge_efficiency
    return {
        "capacity_kwh": size_kwh if store.energy else math.inf,
        "floor_kwh": store.min_fill * size_kwh,
        "lowest_kwh": -math.inf if store.overdraft else store.min_fill * size_kwh,
        "start_kwh": math.nan if start_kwh is None else start_kwh,
        "charge_limit_kw": min(charge_kw, default=math.inf),
        "discharge_limit_kw": min(discharge_kw, default=math.inf),
        "retention": store.retention(step_hours),
        "kwh_per_charge_kw": kwh_in,
        "kwh_per_discharge_kw": kwh_out,
        "charge_kw_per_kwh": 1 / kwh_in,
        "discharge_kw_per_kwh": 1 / kwh_out,
        "wear_cost_per_kwh": store.wear_cost_per_kwh,
        "value_per_kwh": store.value_per_kwh,
        "refill_cost_per_kwh": store.refill_cost_per_kwh,
        "is_seasonal": store.is_seasonal,
    }


def _generator_row(plant: Plant, name: str) -> dict[str, float]:
    generator, unit_kw = plant.generators[name], plant.generator_unit_kw(name)
    return {
        "size_kw": plant.sizes[name],
        "unit_kw": unit_kw,
        "min_load_share": generator.min_load_share,
        "min_run_hours": generator.min_run_hours,
        "cost_per_kwh": generator.cost_per_kwh,
        "cost_per_running_kw_hour": generator.cost_per_running_kw_hour(unit_kw),
        "cost_per_started_kw": generator.cost_per_start / unit_kw,
        "full_load_cost_per_kwh": plant.full_load_cost_per_kwh(name),
    }


def rate(plant: Plant, step_hours: float) -> Ratings:
    project, wanted = plant.project, plant.requirements
    stores = [_store_row(plant, store, step_hours) for store in plant.stores]
    built = [generator for name, generator in plant.generators.items() if plant.sizes[name]]
    has_store = any(row["discharge_limit_kw"] and row["capacity_kwh"] > row["lowest_kwh"] for row in stores)
    is_held_on = (
        wanted.has_reserve
        or not has_store
        or any(each.min_run_hours or each.cost_per_start for each in built)
    )
    terms = {
        "step_hours": step_hours,
        "lost_load_cost": project.lost_load_cost,
        "critical_lost_load_cost": project.critical_lost_load_cost or project.lost_load_cost,
        "reserve_load_share": wanted.reserve_load_share,
        "reserve_production_share": wanted.reserve_production_share,
        "charges_from_grid": plant.grid.charge_from_grid,
        "exports_from_storage": plant.grid.export_from_storage,
        "needs_generator": not has_store,
        "commits": bool(built) and (is_held_on or (len(built) > 1 and any(g.is_lumpy for g in built))),
    }
    generators = [_generator_row(plant, name) for name in plant.generators]
    flexible = [{"max_kw": load.max_kw} for load in plant.flexible]
    return laid_out(stores, generators, flexible, terms, peak_count(plant.grid))


def laid_out(stores: Rows, generators: Rows, flexible: Rows, terms: dict[str, float], peaks: int) -> Ratings:
    """The tables, with each record's places filled in. The state begins with the levels, then the peaks."""
    flow, slot = itertools.count(), itertools.count(len(stores) + peaks)
    stores = [row | {"flow": next(flow), "level_at": index} for index, row in enumerate(stores)]
    merit, fuel = (
        sorted(range(len(generators)), key=lambda index: generators[index][cost])  # noqa: B023
        for cost in ("full_load_cost_per_kwh", "cost_per_kwh")
    )
    generators = [
        row
        | {"flow": next(flow), "running_at": next(slot), "hours_at": next(slot)}
        | {"merit_order": merit[rank], "fuel_order": fuel[rank]}
        for rank, row in enumerate(generators)
    ]
    flexible = [
        row | {"flow": next(flow), "owed_at": next(slot), "missed_at": next(slot)} for row in flexible
    ]
    terms = terms | {"peak_at": len(stores), "highest_load_at": next(slot) if flexible else 0}
    terms |= {"flow_count": next(flow) - GRID, "state_count": next(slot)}
    return Ratings(
        *(
            np.array([tuple(row[field] for field in table.names) for row in rows], table)
            for rows, table in zip((stores, generators, flexible, [terms]), TABLES, strict=True)
        )
    )


def first_state(ratings: Ratings, levels_kwh: np.ndarray | None = None) -> np.ndarray:
    """The state at a run's start: these levels, or the stores' own starts, and nothing running or owed."""
    state = np.zeros(ratings.terms["state_count"][0])
    state[ratings.stores["level_at"]] = ratings.stores["start_kwh"] if levels_kwh is None else levels_kwh
    return state


def production_kw(plant: Plant, period: Period) -> np.ndarray:
    """What all the sources together could give at each step."""
    sizes_kw = np.array([plant.sizes[source.name] for source in plant.sources])
    return np.einsum("s,st->t", sizes_kw, period.output_per_kw)  # `@` would start BLAS threads


def world_of(plant: Plant, period: Period) -> World:
    capacity_kwh = np.empty((len(period), 0))
    if period.project_year is not None and any(store.ageing_per_year for store in plant.stores):
        new_kwh = rate(plant, period.step_hours).stores["capacity_kwh"]
        capacity_kwh = new_kwh * np.column_stack(
            [each.health_in(period.project_year) for each in plant.stores]
        )
    return World(period.conditions, production_kw(plant, period), period.peaks, period.windows, capacity_kwh)
