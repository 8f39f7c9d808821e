"""What running a plant costs. Every reported cost, and every learner's reward, comes from here."""

from typing import Any

import numpy as np

from microgrid.model.dispatch import GRID, LOST, Dispatch

STEP_COST_ITEMS = ("lost_load", "fuel", "import", "export", "wear", "hydrogen")
ESCALATING_ITEMS = ("fuel", "import", "export", "demand_charge")


def running_kw(generator: Any, output_kw: Any) -> Any:
    """The capacity that has to be running to give this output: whole units of it."""
    units = np.ceil(output_kw / generator["unit_kw"] - 1e-9)
    return np.minimum(units * generator["unit_kw"], generator["size_kw"])


def step_costs(
    stores: Any,
    generators: Any,
    terms: Any,
    now: Any,
    flows_kw: Any,
    levels_kwh: Any,
    next_levels_kwh: Any,
    is_relaxed: bool,
) -> tuple[Any, ...]:
    """The cost of a step, by `STEP_COST_ITEMS`. Revenue is negative.

    The simulator compiles this for one step's numbers. `operating_costs` passes whole columns.
    """
    hours, lost_kw = terms["step_hours"], flows_kw[LOST]
    critical_kw = np.maximum(lost_kw - (now["load_kw"] - now["critical_kw"]), 0.0)
    lost_load = (lost_kw - critical_kw) * terms["lost_load_cost"]
    lost_load = lost_load + critical_kw * terms["critical_lost_load_cost"]
    fuel = wear = hydrogen = 0.0 * lost_kw
    for index in range(len(stores)):
        store = stores[index]
        wear = wear + store["wear_cost_per_kwh"] * np.maximum(flows_kw[index], 0.0)
        hydrogen = hydrogen + store["value_per_kwh"] * (levels_kwh[index] - next_levels_kwh[index])
    for index in range(len(generators)):
        generator, output_kw = generators[index], flows_kw[len(stores) + index]
        online_kw = output_kw if is_relaxed else running_kw(generator, output_kw)
        fuel = (
            fuel + generator["cost_per_kwh"] * output_kw + generator["cost_per_running_kw_hour"] * online_kw
        )
    bought = now["import_price"] * np.maximum(flows_kw[GRID], 0.0)
    sold = now["export_price"] * np.minimum(flows_kw[GRID], 0.0)
    return (
        lost_load * hours,
        fuel * now["escalation"] * hours,
        bought * hours,
        sold * hours,
        wear * hours,
        hydrogen,
    )


def operating_costs(dispatch: Dispatch) -> dict[str, np.ndarray]:
    """Each item's cost at each step, undiscounted."""
    stores, generators, terms = dispatch.ratings
    period, levels = dispatch.period, dispatch.levels_kwh.T
    by_step = step_costs(
        stores,
        generators,
        terms[0],
        period.conditions,
        dispatch.flows_kw.T,
        levels[:, :-1],
        levels[:, 1:],
        dispatch.is_relaxed,
    )
    costs = dict(zip(STEP_COST_ITEMS, by_step, strict=True))
    if charge := dispatch.plant.grid.demand_charge_per_kw_month:
        month_starts = np.flatnonzero(np.diff(period.month, prepend=-1))
        peak_kw = np.maximum.reduceat(dispatch.import_kw, month_starts)[period.month]
        costs["demand_charge"] = charge * period.conditions["escalation"] * period.month_share * peak_kw
    if stores["refill_cost_per_kwh"].any():
        costs["refill"] = np.zeros(len(period))
        costs["refill"][-1] = stores["refill_cost_per_kwh"] @ np.maximum(levels[:, 0] - levels[:, -1], 0.0)
    return costs
