"""The physics of one step. Every controller, learner and environment goes through `step`.

Commands and flows are kW towards the bus, in the order of `Plant.command_names`: stores, generators, the
grid, lost load. Flows end with one more, curtailment. A NaN command leaves that part to balance the bus.
"""

from math import isnan
from typing import Any

import numpy as np
from numba.extending import register_jitable

from microgrid.model import costs
from microgrid.simulator.jit import compiled_inner

register_jitable(costs.running_kw)
step_costs = compiled_inner(costs.step_costs)

# A rounding error must not start a generator.
_NEGLIGIBLE_SHARE = 1e-9


@compiled_inner
def kept_kwh(store: Any, level_kwh: float) -> float:
    """The level after one idle step."""
    return store.floor_kwh + store.retention * (level_kwh - store.floor_kwh)


@compiled_inner
def most_discharge_kw(store: Any, level_kwh: float) -> float:
    held_kwh = kept_kwh(store, level_kwh) - store.lowest_kwh
    return min(store.discharge_limit_kw, held_kwh * store.discharge_kw_per_kwh)


@compiled_inner
def most_charge_kw(store: Any, level_kwh: float) -> float:
    room_kwh = store.capacity_kwh - kept_kwh(store, level_kwh)
    return min(store.charge_limit_kw, room_kwh * store.charge_kw_per_kwh)


@compiled_inner
def feasible_store_kw(store: Any, level_kwh: float, wanted_kw: float) -> float:
    if wanted_kw > 0.0:
        return min(wanted_kw, most_discharge_kw(store, level_kwh))
    return max(wanted_kw, -most_charge_kw(store, level_kwh))


@compiled_inner
def next_level_kwh(store: Any, level_kwh: float, power_kw: float) -> float:
    if power_kw > 0.0:
        return max(kept_kwh(store, level_kwh) - power_kw * store.kwh_per_discharge_kw, store.lowest_kwh)
    return min(kept_kwh(store, level_kwh) - power_kw * store.kwh_per_charge_kw, store.capacity_kwh)


@compiled_inner
def feasible_generator_kw(generator: Any, wanted_kw: float) -> float:
    """Off, or between the minimum load of the units that have to run and the size."""
    if wanted_kw <= _NEGLIGIBLE_SHARE * generator.size_kw:
        return 0.0
    output_kw = min(wanted_kw, generator.size_kw)
    if generator.min_load_share == 0.0:
        return output_kw
    return max(output_kw, generator.min_load_share * costs.running_kw(generator, output_kw))


@compiled_inner
def _balance_with_stores(
    stores: Any, levels_kwh: Any, commands_kw: Any, flows_kw: Any, short_kw: float
) -> float:
    for index in range(len(stores)):
        if isnan(commands_kw[index]):
            flows_kw[index] = feasible_store_kw(stores[index], levels_kwh[index], short_kw)
            short_kw -= flows_kw[index]
    return short_kw


@compiled_inner
def _balance_with_supplies(
    generators: Any, first: int, now: Any, commands_kw: Any, flows_kw: Any, short_kw: float
) -> float:
    """Generators and the grid, cheapest first. A minimum load may overshoot."""
    grid = first + len(generators)
    can_import = isnan(commands_kw[grid])
    for rank in range(len(generators)):
        index = generators[rank].merit_order
        generator = generators[index]
        full_load_cost = (generator.cost_per_kwh + generator.cost_per_running_kw_hour) * now.escalation
        if can_import and short_kw > 0.0 and now.import_price <= full_load_cost:
            flows_kw[grid] = min(short_kw, now.import_limit_kw)
            short_kw -= flows_kw[grid]
            can_import = False
        if isnan(commands_kw[first + index]):
            flows_kw[first + index] = feasible_generator_kw(generator, short_kw)
            short_kw -= flows_kw[first + index]
    if can_import and short_kw > 0.0:
        flows_kw[grid] = min(short_kw, now.import_limit_kw)
        short_kw -= flows_kw[grid]
    return short_kw


@compiled_inner
def _cut_back(flows_kw: Any, store_count: int, grid: int, sign: float, excess_kw: float) -> float:
    """Reduce the grid's flow, then the stores' from last to first, where they have this sign."""
    for position in range(store_count, -1, -1):
        index = grid if position == store_count else position
        cut_kw = min(excess_kw, max(sign * flows_kw[index], 0.0))
        flows_kw[index] -= sign * cut_kw
        excess_kw -= cut_kw
    return excess_kw


@compiled_inner
def step(
    stores: Any,
    generators: Any,
    now: Any,
    production_kw: float,
    levels_kwh: Any,
    commands_kw: Any,
    flows_kw: Any,
    next_levels_kwh: Any,
) -> None:
    """Clip the commands, balance the bus, and write `flows_kw` and `next_levels_kwh`."""
    first = len(stores)
    grid = first + len(generators)
    lost_kw = 0.0 if isnan(commands_kw[grid + 1]) else min(max(commands_kw[grid + 1], 0.0), now.load_kw)
    short_kw = now.load_kw - lost_kw - production_kw
    for index in range(grid + 1):
        command_kw = commands_kw[index]
        if isnan(command_kw):
            flows_kw[index] = 0.0
            continue
        if index < first:
            flows_kw[index] = feasible_store_kw(stores[index], levels_kwh[index], command_kw)
        elif index < grid:
            flows_kw[index] = feasible_generator_kw(generators[index - first], command_kw)
        else:
            flows_kw[index] = min(max(command_kw, -now.export_limit_kw), now.import_limit_kw)
        short_kw -= flows_kw[index]

    before_stores_kw = short_kw
    short_kw = _balance_with_stores(stores, levels_kwh, commands_kw, flows_kw, short_kw)
    if short_kw > 0.0:
        from_stores_kw = before_stores_kw - short_kw
        short_kw = _balance_with_supplies(generators, first, now, commands_kw, flows_kw, short_kw)
        if short_kw < 0.0:
            short_kw = _balance_with_stores(
                stores, levels_kwh, commands_kw, flows_kw, short_kw + from_stores_kw
            )

    curtailed_kw = 0.0
    if short_kw > 0.0:
        # The load comes before any export or charging that was commanded.
        lost_kw += _cut_back(flows_kw, first, grid, -1.0, short_kw)
    elif short_kw < 0.0:
        curtailed_kw = -short_kw
        if isnan(commands_kw[grid]) and now.export_price >= 0.0:
            sold_kw = min(curtailed_kw, now.export_limit_kw + flows_kw[grid])
            flows_kw[grid] -= sold_kw
            curtailed_kw -= sold_kw
        for index in range(first, grid):
            if flows_kw[index] > 0.0:
                output_kw = feasible_generator_kw(generators[index - first], flows_kw[index] - curtailed_kw)
                curtailed_kw = max(curtailed_kw - (flows_kw[index] - output_kw), 0.0)
                flows_kw[index] = output_kw
        if curtailed_kw > production_kw:
            # What is still left comes from a generator at its minimum load, and is dumped.
            curtailed_kw = production_kw + _cut_back(flows_kw, first, grid, 1.0, curtailed_kw - production_kw)
    flows_kw[grid + 1] = lost_kw
    flows_kw[grid + 2] = curtailed_kw
    for index in range(first):
        next_levels_kwh[index] = next_level_kwh(stores[index], levels_kwh[index], flows_kw[index])


@compiled_inner
def advance(
    stores: np.ndarray,
    generators: np.ndarray,
    conditions: np.ndarray,
    production_kw: np.ndarray,
    flows_kw: np.ndarray,
    levels_kwh: np.ndarray,
    t: int,
    commands_kw: np.ndarray,
) -> None:
    """Run step `t` of a period. The first six arguments are `Run.arrays`."""
    now = conditions[t]
    step(
        stores, generators, now, production_kw[t], levels_kwh[t], commands_kw, flows_kw[t], levels_kwh[t + 1]
    )
