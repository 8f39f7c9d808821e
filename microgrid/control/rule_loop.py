"""The one compiled loop behind every rule that has settings. docs/controllers.md explains each setting."""

from math import inf
from typing import NamedTuple

import numpy as np

from microgrid.model.ratings import Ratings, Record
from microgrid.simulator.jit import compiled, compiled_inner
from microgrid.simulator.kernel import Trace, flexible_draw_kw, settle, step
from microgrid.simulator.limits import feasible_store_kw, kept_kwh, most_charge_kw, most_discharge_kw

# What the tariff says of a step. With neither cheap nor dear, batteries hold their charge.
# While they export, SELLING is there once for each step of that which is left.
CHEAP, DEAR, SELLING = 1, 2, 4


class Settings(NamedTuple):
    """As they stand here, the rule follows the load. A fill is a share of the batteries' usable energy."""

    low_fill: float = 0.0
    high_fill: float = 1.0
    start_fill: float = 0.0
    stop_fill: float = 0.0
    output_share: float = 0.0
    start_load_kw: float = inf
    reserve_fill: float = 0.0
    peak_kw: float = inf
    peak_fill: float = 0.0
    charge_fill: float = 0.0
    cheap_share: float = -1.0
    dear_share: float = 0.0
    surplus_fill: float = 1.0
    export_fill: float = 1.0
    export_share: float = 1.0
    export_hours: float = 0.0
    charge_limit_kw: float = inf


@compiled
def tariff_periods(conditions: np.ndarray, day_steps: int, skipped: int, settings: Settings) -> np.ndarray:
    """Each step's flags, from where its prices stand in their day's range. The first day lacks `skipped`."""
    flags = np.full(len(conditions), DEAR, np.int32)
    if settings.cheap_share < 0.0 and settings.dear_share == 0.0 and settings.export_fill == 1.0:
        return flags
    for midnight in range(-skipped, len(conditions), day_steps):
        day = range(max(midnight, 0), min(midnight + day_steps, len(conditions)))
        cheapest, dearest, worst, best = inf, -inf, inf, -inf
        for t in day:
            now = conditions[t]
            cheapest, dearest = min(cheapest, now.import_price), max(dearest, now.import_price)
            worst, best = min(worst, now.export_price), max(best, now.export_price)
        for t in day:
            if dearest > cheapest:
                rank = (conditions[t].import_price - cheapest) / (dearest - cheapest)
            elif best > worst:  # buying costs the same all day, so the time to buy is when selling pays least
                rank = (conditions[t].export_price - worst) / (best - worst)
            else:
                break
            flags[t] = CHEAP * (rank <= settings.cheap_share) + DEAR * (rank >= settings.dear_share)
        # Twice round the day, since tomorrow's prices may not be out yet.
        steps_to_cheap, selling_steps = day_steps, 0
        for back in range(2 * len(day) - 1, -1, -1):
            t = day.start + back % len(day)
            steps_to_cheap = 0 if flags[t] & CHEAP else steps_to_cheap + 1
            is_selling = 0 < steps_to_cheap <= round(settings.export_hours * day_steps / 24)
            is_selling |= worst < best and conditions[t].export_price >= worst + settings.export_share * (
                best - worst
            )
            selling_steps = (selling_steps + 1) * is_selling
            flags[t] = flags[t] % SELLING + SELLING * selling_steps
    return flags


@compiled_inner
def battery_fill(plant: Ratings, state: np.ndarray) -> float:
    """The batteries' usable energy, as a share of the most that they can hold. Without any, 0."""
    held_kwh = usable_kwh = 0.0
    for store in plant.stores:
        if not store.is_seasonal:
            held_kwh += state[store.level_at] - store.floor_kwh
            usable_kwh += store.capacity_kwh - store.floor_kwh
    return held_kwh / usable_kwh if usable_kwh > 0.0 else 0.0


@compiled_inner
def _power_to_fill_kw(store: Record, level_kwh: float, fill: float) -> float:
    above_kwh = kept_kwh(store, level_kwh) - store.floor_kwh - fill * (store.capacity_kwh - store.floor_kwh)
    return above_kwh * (store.discharge_kw_per_kwh if above_kwh > 0.0 else store.charge_kw_per_kwh)


@compiled_inner
def _switch_tanks(
    plant: Ratings,
    settings: Settings,
    state: np.ndarray,
    fill: float,
    short_kw: float,
    commands_kw: np.ndarray,
) -> float:
    """Returns the power that the load and the batteries could still take."""
    wanted_kw, spare_kw = short_kw, -short_kw
    for store in plant.stores:
        level_kwh = state[store.level_at]
        if not store.is_seasonal:
            wanted_kw += most_charge_kw(store, level_kwh)
            spare_kw += most_discharge_kw(store, level_kwh)
        elif fill < settings.low_fill and wanted_kw > 0.0:
            commands_kw[store.flow] = min(wanted_kw, most_discharge_kw(store, level_kwh))
            wanted_kw -= commands_kw[store.flow]
        elif fill > settings.high_fill and spare_kw > 0.0:
            commands_kw[store.flow] = -min(spare_kw, most_charge_kw(store, level_kwh))
            spare_kw += commands_kw[store.flow]
    return wanted_kw


@compiled_inner
def _work_with_the_grid(
    trace: Trace, t: int, settings: Settings, flags: int, short_kw: float, commands_kw: np.ndarray
) -> None:
    """The schedule, the backup reserve and peak shaving."""
    plant, now, state = trace.plant, trace.world.conditions[t], trace.states[t]
    most_import_kw = now.import_limit_kw
    for index in range(trace.world.peaks.shape[1]):
        charge = trace.world.peaks[t, index]
        if charge.counts and charge.price_per_kw > 0.0:
            # A peak that is already billed costs nothing more.
            most_import_kw = min(most_import_kw, max(settings.peak_kw, state[plant.terms[0].peak_at + index]))
    kept_fill = max(settings.reserve_fill, settings.peak_fill)
    is_buying = False
    for store in plant.stores:
        level_kwh = state[store.level_at]
        if store.is_seasonal:
            if is_buying and short_kw <= most_import_kw and np.isnan(commands_kw[store.flow]):
                commands_kw[store.flow] = min(short_kw, 0.0)
            continue
        goal_fill = max(kept_fill, settings.charge_fill) if flags & CHEAP else kept_fill
        power_kw = min(short_kw, _power_to_fill_kw(store, level_kwh, goal_fill), inf if flags & DEAR else 0.0)
        if short_kw < 0.0 and now.export_price > 0.0:
            topped_kw = min(_power_to_fill_kw(store, level_kwh, max(goal_fill, settings.surplus_fill)), 0.0)
            power_kw = max(power_kw, min(topped_kw, short_kw + now.export_limit_kw))
        if flags >= SELLING and settings.export_fill < 1.0:
            above_kw = _power_to_fill_kw(store, level_kwh, max(goal_fill, settings.export_fill))
            power_kw = max(power_kw, min(above_kw / (flags // SELLING), short_kw + now.export_limit_kw))
        above_reserve_kw = max(_power_to_fill_kw(store, level_kwh, settings.reserve_fill), 0.0)
        power_kw = max(
            power_kw, min(short_kw - most_import_kw, above_reserve_kw), short_kw - now.import_limit_kw
        )
        is_buying |= power_kw < short_kw
        commands_kw[store.flow] = feasible_store_kw(store, level_kwh, power_kw)
        short_kw -= commands_kw[store.flow]


@compiled_inner
def _raise_generators(
    trace: Trace,
    t: int,
    settings: Settings,
    is_filling: bool,
    short_kw: float,
    wanted_kw: float,
    commands_kw: np.ndarray,
) -> bool:
    """Once a trial step has shown which generators have to run: their outputs, and whether any changed."""
    plant, is_changed = trace.plant, False
    for ranked in plant.generators:
        generator = plant.generators[ranked.merit_order]
        output_kw = trace.flows_kw[t, generator.flow]
        is_loaded = short_kw > settings.start_load_kw
        runs_on = is_loaded or (is_filling and trace.states[t, generator.running_at] > 0.0)
        if wanted_kw > 0.0 and (output_kw > 0.0 or runs_on) and np.isnan(commands_kw[generator.flow]):
            least_kw = max(settings.output_share * generator.size_kw, short_kw if runs_on else output_kw)
            commands_kw[generator.flow] = min(wanted_kw, least_kw, generator.size_kw)
            wanted_kw -= commands_kw[generator.flow]
            short_kw -= commands_kw[generator.flow]
            is_changed = True
    return is_changed


@compiled_inner
def limit_charging(
    plant: Ratings, now: Record, limit_kw: float, powers_kw: np.ndarray, commands_kw: np.ndarray
) -> bool:
    """Whether the stores' powers together draw over the limit while the grid is up. If so, command less."""
    excess_kw = -limit_kw
    for store in plant.stores:
        excess_kw -= powers_kw[store.flow]
    if excess_kw <= 0.0 or now.import_limit_kw == 0.0:
        return False
    for index in range(len(plant.stores) - 1, -1, -1):
        flow = plant.stores[index].flow
        cut_kw = min(excess_kw, max(-powers_kw[flow], 0.0))
        commands_kw[flow] = powers_kw[flow] + cut_kw
        excess_kw -= cut_kw
    return True


@compiled_inner
def rule_step(trace: Trace, t: int, settings: Settings, flags: int, commands_kw: np.ndarray) -> None:
    """Write the rule's commands, and run step `t` as the controller sees it."""
    plant, world = trace.plant, trace.world
    keeps_charge = settings.reserve_fill > 0.0 or settings.peak_fill > 0.0 or settings.peak_kw < inf
    has_schedule = settings.charge_fill > 0.0 or settings.dear_share > 0.0 or settings.export_fill < 1.0
    has_schedule |= settings.surplus_fill < 1.0
    raises_generators = (
        settings.output_share > 0.0 or settings.stop_fill > 0.0 or settings.start_load_kw < inf
    )
    now, state = world.conditions[t], trace.states[t]
    commands_kw[:] = np.nan
    if flags & CHEAP and now.import_limit_kw > 0.0:
        for load in plant.flexible:
            commands_kw[load.flow] = -load.max_kw
    short_kw = now.load_kw - world.production_kw[t]
    short_kw += flexible_draw_kw(plant, world, t, state, commands_kw, trace.flows_kw[t])
    fill = battery_fill(plant, state)
    wanted_kw = _switch_tanks(plant, settings, state, fill, short_kw, commands_kw)
    if now.import_limit_kw > 0.0:
        if keeps_charge or has_schedule:
            _work_with_the_grid(trace, t, settings, flags, short_kw, commands_kw)
    elif fill < settings.start_fill:
        for ranked in plant.generators:
            generator = plant.generators[ranked.merit_order]
            if wanted_kw > 0.0:
                commands_kw[generator.flow] = min(wanted_kw, generator.size_kw)
                wanted_kw -= commands_kw[generator.flow]
                short_kw -= commands_kw[generator.flow]
    is_filling = fill < settings.stop_fill
    limits_charging = settings.charge_limit_kw < inf
    while True:
        step(plant, world, t, state, commands_kw, trace.flows_kw[t], trace.states[t + 1])
        if raises_generators and _raise_generators(
            trace, t, settings, is_filling, short_kw, wanted_kw, commands_kw
        ):
            raises_generators = False
        elif limits_charging and limit_charging(
            plant, now, settings.charge_limit_kw, trace.flows_kw[t], commands_kw
        ):
            raises_generators = limits_charging = False
        else:
            return


@compiled_inner
def run_rule(trace: Trace, settings: Settings, periods: np.ndarray, commands_kw: np.ndarray) -> None:
    for t in range(len(periods)):
        rule_step(trace, t, settings, periods[t], commands_kw)
        settle(
            trace.plant, trace.actual, t, trace.states[t], commands_kw, trace.flows_kw[t], trace.states[t + 1]
        )
