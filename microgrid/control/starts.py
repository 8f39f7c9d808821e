"""Where stores start when a site does not say, and which data a controller may be tuned on."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from microgrid.control.rules import Threshold
from microgrid.model.equipment import Store
from microgrid.model.period import Period, data_period
from microgrid.model.plant import Plant
from microgrid.model.ratings import rate
from microgrid.model.site import Site
from microgrid.simulator.run import Run
from microgrid.timeseries.selection import Years

_LEAST_TRAINING_DAYS = 28
_SETTLING_DAYS = 30  # a battery forgets its level well within these
_LAST_DAYS = 2
# Of a tank's swing. It is enough for the rules tuned on Belgium's years 1-2 and on a French house.
_CUSHION_SHARE = 0.2
_USUAL_FILLS = ((0.0, 1.0), (0.25, 0.6), (0.5, 0.75))  # of `threshold`, from sparing hydrogen to spending it


def training_period(site: Site, evaluated: Period, train_years: Years = None) -> Period:
    """The chosen years; else the data that are not evaluated; else, for want of any, the evaluated ones.

    A part of a year is too little to tune for whole ones.
    """
    if train_years is not None:
        return data_period(site, site.timeline.select(train_years))
    is_other = np.ones(len(site.timeline.stamps), bool)
    is_other[evaluated.steps] = False
    has_others = is_other.sum() >= _LEAST_TRAINING_DAYS * evaluated.steps_per_day
    is_rest_of_a_year = evaluated.is_whole_years and is_other.sum() < 360 * evaluated.steps_per_day
    return data_period(site, np.flatnonzero(is_other == (has_others and not is_rest_of_a_year)))


def _cyclic_levels_kwh(site: Site, plant: Plant, training: Period) -> np.ndarray:
    """Training, scoring and a risk study all ask for these, so the site remembers the last ones."""
    steps, levels_kwh = site.memo.get("cyclic_levels", ((), None))
    if levels_kwh is None or not np.array_equal(steps, training.steps):
        from microgrid.lp.operation import operate_plant

        levels_kwh = operate_plant(site, plant.without_requirements(), training).table.levels_kwh
        site.memo["cyclic_levels"] = training.steps, levels_kwh
    return levels_kwh


def with_starts(site: Site, period: Period, training: Period) -> tuple[Plant, list[str]]:
    """The plant with a start for every store, and notes on those that were worked out.

    A tank starts where the best cyclic operation of the training data has it at that time of year, with
    `tank_margins_kwh` on top. `with_battery_starts` does the rest.
    """
    plant = site.plant.with_sizes(site.plant.sizes)
    tank_kwh, notes = {}, []
    if any(store.is_cyclic and store.is_seasonal for store in plant.stores):
        levels_kwh = _cyclic_levels_kwh(site, plant, training)
        margins_kwh = tank_margins_kwh(plant, training, levels_kwh)
        days_apart = (
            training.day_of_year
            + training.hour_of_day / 24
            - period.day_of_year[0]
            - period.hour_of_day[0] / 24
        )
        optimal_kwh = levels_kwh[np.argmin(abs((days_apart + 182.5) % 365 - 182.5))]
        capacities_kwh = rate(plant, period.step_hours).stores["capacity_kwh"]
        starts_kwh = np.minimum(optimal_kwh + margins_kwh, capacities_kwh)
        is_evaluated = np.isin(training.steps, period.steps).any()
        for store, start_kwh, margin_kwh in zip(
            plant.stores, starts_kwh, starts_kwh - optimal_kwh, strict=True
        ):
            if store.is_cyclic and store.is_seasonal:
                tank_kwh[store.name] = float(start_kwh)
                notes.append(
                    f"{store.name} starts at {start_kwh:,.0f} kWh, "
                    + (f"{margin_kwh:,.0f} kWh above " if margin_kwh >= 0.5 else "")
                    + f"its optimal cyclic level on {training.label}"
                    + (", which are evaluated data." if is_evaluated else ".")
                )
    return with_battery_starts(plant, period, tank_kwh), notes


def tank_margins_kwh(plant: Plant, period: Period, optimal_kwh: np.ndarray) -> np.ndarray:
    """For each store, how far above perfect foresight's levels it has to start under a real controller.

    Perfect foresight just empties a tank, so a rule would run dry in the first winter and in no later one.
    The margin is what the usual rules have gained when a later year begins, and a cushion for other rules.
    What spills from a full tank cannot be given back at the end, so there it is only what a rule needs.
    """
    year = 365 * period.steps_per_day
    is_free = np.array([store.is_cyclic and store.is_seasonal for store in plant.stores])
    if not is_free.any() or len(period) < year:
        return np.zeros(len(plant.stores))

    def levels_kwh(fills: tuple[float, float], starts_kwh: np.ndarray) -> np.ndarray:
        run = Run(plant, period, starts_kwh)
        Threshold(*fills).drive(run)
        return run.dispatch().levels_kwh

    gained_kwh, needed_kwh, highest_kwh = [], [], [optimal_kwh.max(axis=0)]
    for fills in _USUAL_FILLS:
        first_kwh = levels_kwh(fills, optimal_kwh[0])
        highest_kwh.append(first_kwh.max(axis=0))
        gained_kwh.append(is_free * (first_kwh[::year].max(axis=0) - optimal_kwh[0]))
        needed_kwh.append(gained_kwh[-1] - levels_kwh(fills, optimal_kwh[0] + gained_kwh[-1]).min(axis=0))
    room_kwh = rate(plant, period.step_hours).stores["capacity_kwh"] - np.max(highest_kwh, axis=0)
    wanted_kwh = np.max(gained_kwh, axis=0) + _CUSHION_SHARE * np.ptp(optimal_kwh, axis=0)
    return is_free * np.max([np.minimum(wanted_kwh, room_kwh).clip(0), *needed_kwh], axis=0)


def with_battery_starts(plant: Plant, period: Period, tank_kwh: Mapping[str, float]) -> Plant:
    """Give each cyclic store a start, and a price for what it lacks at the end. This takes no LP.

    A battery starts half full. Where whole years depend on it to serve the load, it starts instead where
    load following leaves it at their end, as it would in every year but the first.
    """
    needs, generator_kw = _needs(period), sum(plant.sizes[name] for name in plant.generators)

    def started(store: Store) -> Store:
        price = _refill_cost_per_kwh(plant, store, needs.always if store.is_seasonal else needs.at_end)
        if store.is_seasonal:
            return replace(store, refill_cost_per_kwh=price, start_kwh=tank_kwh[store.name])
        return replace(store, refill_cost_per_kwh=price, start_fill=max(0.5, store.min_fill))

    stores = [started(store) if store.is_cyclic else store for store in plant.stores]
    settling = [
        index for index, store in enumerate(plant.stores) if store.is_cyclic and not store.is_seasonal
    ]
    if settling and period.is_whole_years and generator_kw < needs.always.short_kw:
        run = Run(replace(plant, stores=tuple(stores)), period)
        first = len(period) - _SETTLING_DAYS * period.steps_per_day
        run.states[first] = run.states[0]
        last_state = run.follow(run.automatic_commands(), first).states[-1]
        for index in settling:
            rating = run.ratings.stores[index]
            if rating["capacity_kwh"]:
                fill = float(last_state[rating["level_at"]] / rating["capacity_kwh"])
                stores[index] = replace(stores[index], start_fill=fill)
    return replace(plant, stores=tuple(stores))


class _Refilling(NamedTuple):
    """The steps in which a store could be refilled."""

    short_kw: float  # of load beyond the grid
    escalation: float
    dearest_price: float


class _Needs(NamedTuple):
    """A battery is run down, and could be refilled, within the last days. A tank takes the whole period."""

    always: _Refilling
    at_end: _Refilling


_NEEDS: WeakKeyDictionary[Period, _Needs] = WeakKeyDictionary()  # a search asks thousands of times


def _needs(period: Period) -> _Needs:
    def refilling(now: np.ndarray, short_kw: float) -> _Refilling:
        dearest_price = max(now["import_price"].max(), now["export_price"].max(), 0.0)
        return _Refilling(float(short_kw), float(now["escalation"].max()), float(dearest_price))

    if period not in _NEEDS:
        now, last = period.conditions, period.conditions[-_LAST_DAYS * period.steps_per_day :]
        last_short_kw = np.maximum(last["load_kw"] - last["import_limit_kw"], -last["load_kw"].sum())
        _NEEDS[period] = _Needs(
            refilling(now, (now["load_kw"] - now["import_limit_kw"]).max()),
            refilling(last, last_short_kw.mean()),
        )
    return _NEEDS[period]


def _refill_cost_per_kwh(plant: Plant, store: Store, steps: _Refilling) -> float:
    """The dearest supply that could put a kWh back. Where none could, it is load that will be lost."""
    if store.value_per_kwh:
        return 0.0
    built = [name for name in plant.generators if plant.sizes[name]]
    if sum(plant.sizes[name] for name in built) < steps.short_kw:
        return store.discharge_efficiency * plant.project.lost_load_cost
    prices = [plant.full_load_cost_per_kwh(name) * steps.escalation for name in built]
    return max([*prices, steps.dearest_price]) / store.charge_efficiency


def for_bound(site: Site, started: Plant, period: Period) -> Plant:
    """The plant whose best operation no controller can beat.

    Over whole years a store without a stated start is cyclic, as in `operate`. Otherwise it has the
    controllers' own start and end, and so has a tank that could earn by ending higher.
    """
    is_paid_to_fill = (period.conditions["import_price"] < 0).any()

    def can_earn(store: Store) -> bool:
        return bool(store.value_per_kwh or (store.is_seasonal and is_paid_to_fill))

    pairs = zip(site.plant.stores, started.stores, strict=True)
    stores = tuple(stated if period.is_whole_years and not can_earn(stated) else own for stated, own in pairs)
    return replace(started, stores=stores)
