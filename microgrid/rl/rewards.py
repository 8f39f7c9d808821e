"""A step's reward: minus its part of the yearly operating cost, charged when the cost is caused."""

from typing import Any

import numpy as np

from microgrid.model.costs import operating_costs
from microgrid.model.dispatch import GRID, Dispatch
from microgrid.model.period import Period
from microgrid.model.plant import Plant
from microgrid.simulator.jit import compiled_inner
from microgrid.simulator.kernel import step_costs


def peak_prices(plant: Plant, period: Period) -> np.ndarray:
    """At each step, what one more kW on its month's peak import adds to the yearly cost."""
    if not plant.grid.demand_charge_per_kw_month:
        return np.zeros(len(period))
    flows_kw = np.zeros((len(period), len(plant.command_names) + 1))
    flows_kw[:, GRID] = 1.0
    one_kw = Dispatch(plant, period, flows_kw, np.zeros((len(period) + 1, len(plant.stores))))
    return np.bincount(period.month, period.weight * operating_costs(one_kw)["demand_charge"])[period.month]


@compiled_inner
def step_reward(
    stores: Any,
    generators: Any,
    terms: Any,
    now: Any,
    weight: float,
    peak_price: float,
    peak_kw: float,
    flows_kw: Any,
    levels_kwh: Any,
    next_levels_kwh: Any,
) -> float:
    """The demand charge falls on the steps that raise `peak_kw`, the month's highest import so far."""
    cost = 0.0
    for item in step_costs(stores, generators, terms[0], now, flows_kw, levels_kwh, next_levels_kwh, False):
        cost += item
    return -weight * cost - peak_price * max(flows_kw[GRID] - peak_kw, 0.0)


@compiled_inner
def end_reward(stores: Any, weight: float, levels_kwh: Any) -> float:
    """For the energy that a store which has to refill lacks at the period's end."""
    cost = 0.0
    for index in range(len(stores)):
        cost += stores[index].refill_cost_per_kwh * max(stores[index].start_kwh - levels_kwh[index], 0.0)
    return -weight * cost
