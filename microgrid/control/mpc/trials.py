"""Choosing a step's move: each candidate is simulated to the window's end, in every future."""

from math import inf, sqrt
from typing import NamedTuple

import numpy as np

from microgrid.control.mpc.futures import Futures
from microgrid.control.rule_loop import Settings, limit_charging, rule_step
from microgrid.lp.window import Plan
from microgrid.model.ratings import GRID, LOST, Ratings
from microgrid.simulator.jit import compiled, compiled_inner
from microgrid.simulator.kernel import (
    GRID_COMMAND,
    SHED_COMMAND,
    Trace,
    advance,
    flexible_draw_kw,
    set_points,
    step,
    step_cost,
)
from microgrid.simulator.limits import feasible_store_kw, kept_kwh, usual_draw_kw

# The candidates. The second follows the plan throughout. After any other, the tuned rule takes over.
RULE, PLAN, PLANNED_STEP, FOLLOW_LOAD, HOLD, FILL_A_QUARTER, FILL, EMPTY, FILL_TANKS, EMPTY_TANKS = range(10)
# Standard errors by which a move has to beat the rule's. Tuned on the data that docs/controllers.md names.
_DOUBT = 1.0
_GENERATOR_DOUBT = 2.0  # its costs come in lumps, so chance alone often favours a change to its output


class Trials(NamedTuple):
    futures: Futures
    plan: Plan
    rule: Settings
    tier_width_kwh: np.ndarray  # store x tier
    tier_worth: np.ndarray
    free_peaks_kw: np.ndarray
    steps: int  # of the window that lie within the run


@compiled_inner
def _follow_plan(trace: Trace, row: int, plan: Plan, at: int, commands_kw: np.ndarray) -> None:
    """Stores head for their planned levels. A supply that the plan has in use takes the unforeseen."""
    plant, now, state, planned_kw = (
        trace.plant,
        trace.world.conditions[row],
        trace.states[row],
        plan.flows_kw[at],
    )
    commands_kw[:] = np.nan
    for index, load in enumerate(plant.flexible):
        due_kw = usual_draw_kw(plant, now, load, trace.world.windows[row, index], state, 0.0)
        commands_kw[load.flow] = min(planned_kw[load.flow], -due_kw)
    short_kw = now.load_kw - trace.world.production_kw[row]
    short_kw += flexible_draw_kw(plant, trace.world, row, state, commands_kw, trace.flows_kw[row])
    least_kw = -now.export_limit_kw if planned_kw[GRID] < -plan.tiny_kw else 0.0
    most_kw = min(now.import_limit_kw, plan.most_import_kw[at]) if planned_kw[GRID] > plan.tiny_kw else 0.0
    for generator in plant.generators:
        if planned_kw[generator.flow] > plan.tiny_kw:
            if now.import_limit_kw > 0.0 or generator.min_load_share > 0.0:
                commands_kw[generator.flow] = max(
                    planned_kw[generator.flow], generator.min_load_share * generator.unit_kw
                )
                short_kw -= commands_kw[generator.flow]
            else:
                most_kw += generator.size_kw
    for index, store in enumerate(plant.stores):
        above_kwh = kept_kwh(store, state[store.level_at]) - plan.levels_kwh[at, index]
        power_kw = above_kwh * (store.discharge_kw_per_kwh if above_kwh > 0.0 else store.charge_kw_per_kwh)
        commands_kw[store.flow] = feasible_store_kw(store, state[store.level_at], power_kw)
        short_kw -= commands_kw[store.flow]
    if planned_kw[LOST] > plan.tiny_kw:
        commands_kw[SHED_COMMAND] = min(planned_kw[LOST], max(short_kw - most_kw, 0.0))
        short_kw -= commands_kw[SHED_COMMAND]
    if now.import_price < 0.0 < planned_kw[GRID]:
        commands_kw[GRID_COMMAND] = planned_kw[GRID]
        return
    for store in plant.stores:
        planned_store_kw = commands_kw[store.flow]
        unforeseen_kw = short_kw - min(max(short_kw, least_kw), most_kw)
        commands_kw[store.flow] = feasible_store_kw(
            store, state[store.level_at], planned_store_kw + unforeseen_kw
        )
        short_kw -= commands_kw[store.flow] - planned_store_kw


@compiled_inner
def _vary(plant: Ratings, move: int, commands_kw: np.ndarray) -> None:
    """Change the rule's commands into one of the simple moves."""
    if move < FILL_TANKS:
        for generator in plant.generators:
            commands_kw[generator.flow] = np.nan
    for store in plant.stores:
        if move == FOLLOW_LOAD:
            commands_kw[store.flow] = np.nan
        elif store.is_seasonal == (move >= FILL_TANKS):
            quarter_kw = (store.capacity_kwh - store.floor_kwh) / 4 * store.charge_kw_per_kwh
            powers_kw = (0.0, -quarter_kw, -inf, inf, -inf, inf)
            commands_kw[store.flow] = powers_kw[move - HOLD]


@compiled_inner
def _learn_from(
    futures: Futures, row: int, end: int, missed_load_kw: float, missed_production_kw: float
) -> None:
    """Move a future's steps from `row` on by an error, which fades as errors did in training."""
    world = futures.world
    for later in range(row, end):
        now = world.conditions[later]
        critical_share = now.critical_kw / now.load_kw if now.load_kw else 0.0
        now.load_kw = max(now.load_kw + missed_load_kw, 0.0)
        now.critical_kw = critical_share * now.load_kw
        if world.production_kw[later] > 0.0:
            world.production_kw[later] = max(world.production_kw[later] + missed_production_kw, 0.0)
        missed_load_kw *= futures.memory[0]
        missed_production_kw *= futures.memory[1]


@compiled_inner
def _end_worth(plant: Ratings, trials: Trials, state: np.ndarray) -> float:
    worth = 0.0
    for index, store in enumerate(plant.stores):
        left_kwh = max(state[store.level_at] - store.floor_kwh, 0.0)
        for tier in range(trials.tier_worth.shape[1]):
            tier_kwh = min(left_kwh, trials.tier_width_kwh[index, tier])
            worth += tier_kwh * trials.tier_worth[index, tier]
            left_kwh -= tier_kwh
    return worth


@compiled_inner
def _cost_of(
    scratch: Trace,
    trials: Trials,
    first_row: int,
    at: int,
    move: int,
    first_kw: np.ndarray,
    commands_kw: np.ndarray,
) -> float:
    """In the future that begins at `first_row`, from step `at` of the window, whose state is in place."""
    plant, world, cost = scratch.plant, scratch.world, 0.0
    for later in range(at, trials.steps):
        row = first_row + later
        state, flows_kw, after = scratch.states[row], scratch.flows_kw[row], scratch.states[row + 1]
        if later > at and move != PLAN:
            rule_step(scratch, row, trials.rule, trials.futures.periods[later], commands_kw)
        else:
            if later > at:
                _follow_plan(scratch, row, trials.plan, later, commands_kw)
                limit_charging(
                    plant, world.conditions[row], trials.rule.charge_limit_kw, commands_kw, commands_kw
                )
            step(plant, world, row, state, commands_kw if later > at else first_kw, flows_kw, after)
        cost += step_cost(plant, world, row, state, flows_kw, after)
    return cost - _end_worth(plant, trials, scratch.states[first_row + trials.steps])


@compiled
def _take_in(trace: Trace, t: int, at: int, futures: Futures, is_ahead: bool) -> None:
    """Bring the futures up to date with what step `t` of the run shows, which is step `at` of the window."""
    count, world = len(futures.periods), futures.world
    load_kw, production_kw = trace.world.conditions[t].load_kw, trace.world.production_kw[t]
    for future in range(len(futures.weights)):
        row = future * count + at - is_ahead
        missed_kw = load_kw - world.conditions[row].load_kw, production_kw - world.production_kw[row]
        _learn_from(futures, row, (future + 1) * count, *missed_kw)
        world.conditions[row], world.production_kw[row] = trace.world.conditions[t], production_kw


@compiled
def run_steps(trace: Trace, first: int, end: int, trials: Trials) -> None:
    """Run the steps from `first`, where the window begins, up to `end`."""
    plant, futures, is_ahead = trace.plant, trials.futures, trace.actual is not None
    count, rows, terms = len(futures.periods), len(futures.world.conditions), trace.plant.terms[0]
    scratch = Trace(
        plant,
        futures.world,
        np.empty((rows, terms.flow_count)),
        np.empty((rows + 1, terms.state_count)),
        None,
    )
    moves_kw, commands_kw = np.empty((EMPTY_TANKS + 1, terms.flow_count - 1)), np.empty(terms.flow_count - 1)
    flows_kw, costs = (
        np.empty((len(moves_kw), terms.flow_count)),
        np.empty((len(moves_kw), len(futures.weights))),
    )
    after = np.empty(terms.state_count)
    for t in range(first, end):
        at, state, best, best_gain = t - first, trace.states[t], RULE, 0.0
        if at:
            _take_in(trace, t, at, futures, is_ahead)
        for move in range(len(moves_kw)):
            move_kw = moves_kw[move]
            if HOLD <= move <= EMPTY and trace.world.conditions[t].import_limit_kw == 0.0:
                # They would start a generator early, which chance alone can make look good.
                flows_kw[move] = flows_kw[RULE]
                continue
            if move == RULE:
                rule_step(trace, t, trials.rule, futures.periods[at], move_kw)
            elif move <= PLANNED_STEP:
                _follow_plan(trace, t, trials.plan, at, move_kw)
            else:
                move_kw[:] = moves_kw[RULE]
                _vary(plant, move, move_kw)
            # So few futures seldom hold the error that sets a peak. The rule's limit was tuned on them all.
            limit_kw = trials.rule.charge_limit_kw
            while True:
                step(plant, trace.world, t, state, move_kw, flows_kw[move], after)
                if not limit_charging(plant, trace.world.conditions[t], limit_kw, flows_kw[move], move_kw):
                    break
                limit_kw = inf
            if is_ahead:
                set_points(plant, trace.world.conditions[t], flows_kw[move], commands_kw)
            is_new = True
            for other in range(move):
                is_new &= (
                    other == PLAN or np.abs(flows_kw[move] - flows_kw[other]).max() > trials.plan.tiny_kw
                )
            if not (is_new or move == PLAN):
                continue
            first_kw = commands_kw.copy() if is_ahead else move_kw
            for future in range(len(futures.weights)):
                start = scratch.states[future * count + at]
                start[:] = state
                for index, free_kw in enumerate(trials.free_peaks_kw):
                    start[terms.peak_at + index] = max(start[terms.peak_at + index], free_kw)
                costs[move, future] = _cost_of(
                    scratch, trials, future * count, at, move, first_kw, commands_kw
                )
            gains = costs[RULE] - costs[move]
            gain = (futures.weights * gains).sum()
            doubt = _DOUBT
            for generator in plant.generators:
                if abs(flows_kw[move, generator.flow] - flows_kw[RULE, generator.flow]) > trials.plan.tiny_kw:
                    doubt = _GENERATOR_DOUBT
            gain -= doubt * sqrt(((futures.weights * (gains - gain)) ** 2).sum())
            if gain > best_gain + 1e-9 * abs(costs[RULE, 0]):
                best, best_gain = move, gain
        advance(trace, t, moves_kw[best])
