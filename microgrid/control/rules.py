"""The built-in rules, each one compiled loop."""

import itertools
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from microgrid.control.controller import Briefing, Controller
from microgrid.errors import InputError
from microgrid.model.economics import Economics
from microgrid.simulator.jit import compiled_inner
from microgrid.simulator.kernel import advance, most_charge_kw, most_discharge_kw
from microgrid.simulator.run import Run


@compiled_inner
def battery_fill(stores: Any, levels_kwh: Any) -> float:
    """The batteries' usable energy, as a share of the most that they can hold. Without any, 0."""
    held_kwh = usable_kwh = 0.0
    for index in range(len(stores)):
        if stores[index].is_battery:
            held_kwh += levels_kwh[index] - stores[index].floor_kwh
            usable_kwh += stores[index].capacity_kwh - stores[index].floor_kwh
    return held_kwh / usable_kwh if usable_kwh > 0.0 else 0.0


@compiled_inner
def _follow_load(
    stores: Any, generators: Any, conditions: Any, production: Any, flows: Any, levels: Any, commands: Any
) -> None:
    for t in range(len(conditions)):
        advance(stores, generators, conditions, production, flows, levels, t, commands)


@compiled_inner
def _switch_on_thresholds(
    stores: Any,
    generators: Any,
    conditions: Any,
    production: Any,
    flows: Any,
    levels: Any,
    commands: Any,
    low_fill: float,
    high_fill: float,
) -> None:
    for t in range(len(conditions)):
        now, fill = conditions[t], battery_fill(stores, levels[t])
        spare_kw = production[t] - now.load_kw
        wanted_kw = -spare_kw
        for index in range(len(stores)):
            store, level_kwh = stores[index], levels[t, index]
            commands[index] = np.nan
            if store.is_battery:
                wanted_kw += most_charge_kw(store, level_kwh)
                spare_kw += most_discharge_kw(store, level_kwh)
            elif fill < low_fill and wanted_kw > 0.0:
                commands[index] = min(wanted_kw, most_discharge_kw(store, level_kwh))
                wanted_kw -= commands[index]
            elif fill > high_fill and spare_kw > 0.0:
                commands[index] = -min(spare_kw, most_charge_kw(store, level_kwh))
                spare_kw += commands[index]
        for rank in range(len(generators)):
            index = generators[rank].merit_order
            commands[len(stores) + index] = np.nan
            if fill < low_fill and wanted_kw > 0.0 and now.import_limit_kw == 0.0:
                commands[len(stores) + index] = min(wanted_kw, generators[index].size_kw)
                wanted_kw -= commands[len(stores) + index]
        advance(stores, generators, conditions, production, flows, levels, t, commands)


@compiled_inner
def _cycle_charge(
    stores: Any,
    generators: Any,
    conditions: Any,
    production: Any,
    flows: Any,
    levels: Any,
    commands: Any,
    stop_fill: float,
) -> None:
    first = len(stores)
    for t in range(len(conditions)):
        commands[:] = np.nan
        # Load following shows which generators have to run. The step is then run again with them flat out.
        advance(stores, generators, conditions, production, flows, levels, t, commands)
        is_any_on = False
        for index in range(first, first + len(generators)):
            is_any_on |= flows[t, index] > 0.0 or (t > 0 and flows[t - 1, index] > 0.0)
        if not is_any_on:
            continue
        is_filling = t > 0 and battery_fill(stores, levels[t]) < stop_fill
        wanted_kw = conditions[t].load_kw - production[t]
        for index in range(first):
            if stores[index].is_battery:
                wanted_kw += most_charge_kw(stores[index], levels[t, index])
        for rank in range(len(generators)):
            generator = generators[generators[rank].merit_order]
            index = first + generators[rank].merit_order
            if wanted_kw > 0.0 and (flows[t, index] > 0.0 or (is_filling and flows[t - 1, index] > 0.0)):
                commands[index] = min(wanted_kw, generator.size_kw)
                wanted_kw -= commands[index]
        advance(stores, generators, conditions, production, flows, levels, t, commands)


def _check_fill(name: str, fill: float | None) -> None:
    if fill is not None and not 0 <= fill <= 1:
        raise InputError(f"{name} is {fill:g}, but it is a share of the battery, from 0 to 1.")


@dataclass
class LoadFollowing(Controller):
    """Batteries first, then hydrogen, then the cheaper of generators and grid, for the load alone."""

    name: str = field(default="load-following", kw_only=True)

    def drive(self, run: Run) -> None:
        _follow_load(*run.arrays, run.automatic_commands())


@dataclass
class Threshold(Controller):
    """Below `low_fill`, fuel cells and generators refill the batteries. Above `high_fill`, the batteries
    feed the electrolysers. Between them it follows the load. A threshold left out is tuned.
    """

    low_fill: float | None = None
    high_fill: float | None = None
    name: str = field(default="threshold", kw_only=True)

    def __post_init__(self) -> None:
        _check_fill("low_fill", self.low_fill)
        _check_fill("high_fill", self.high_fill)

    def prepare(self, briefing: Briefing) -> "Threshold":
        if self.low_fill is not None and self.high_fill is not None:
            return self
        plant, training = briefing.plant, briefing.training
        grid = np.linspace(0, 1, 21).tolist()
        has_tank = any(store.kind == "hydrogen" for store in plant.stores)
        lows = (
            [self.low_fill] if self.low_fill is not None else grid if has_tank or plant.generators else [0.0]
        )
        highs = [self.high_fill] if self.high_fill is not None else grid[::-1] if has_tank else [1.0]
        pairs = [(low, high) for low, high in itertools.product(lows, highs) if low <= high]
        best = min(
            (replace(self, low_fill=low, high_fill=high) for low, high in pairs),
            key=lambda rule: Economics(rule.simulate(plant, training)).operating_cost,
        )
        if len(pairs) > 1:
            best.learned_from = training.day_marks
            best.notes = (f"Tuned on {training.label}: fills of {best.low_fill:g} and {best.high_fill:g}.",)
        else:
            best.notes = ("It has no hydrogen or generator to switch, so it follows the load.",)
        return best

    def drive(self, run: Run) -> None:
        if self.low_fill is None or self.high_fill is None:
            raise ValueError("prepare() tunes the thresholds first")
        _switch_on_thresholds(
            *run.arrays, run.automatic_commands(), float(self.low_fill), float(self.high_fill)
        )


@dataclass
class CycleCharging(Controller):
    """A generator that has to start runs flat out, until the batteries reach `stop_fill`."""

    stop_fill: float = 0.8
    name: str = field(default="cycle-charging", kw_only=True)

    def __post_init__(self) -> None:
        _check_fill("stop_fill", self.stop_fill)

    def drive(self, run: Run) -> None:
        _cycle_charge(*run.arrays, run.automatic_commands(), float(self.stop_fill))
