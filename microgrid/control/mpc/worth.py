"""What is left at a window's end, valued by what it saved the tuned rule on the training data."""

from dataclasses import dataclass

import numpy as np

from microgrid.control.rule_loop import Settings, rule_step
from microgrid.control.rules import Rule
from microgrid.model.period import Period
from microgrid.model.plant import Plant
from microgrid.simulator.jit import compiled
from microgrid.simulator.kernel import Trace, step_cost
from microgrid.simulator.run import Run

_TIERS = 4
_BINS = 8  # times of day for a battery, and times of year for a tank
_BATTERY_SAMPLES, _BATTERY_DAYS = 60, 3  # starts in each bin, and how long each is followed
_REFILL_MARGIN = 3  # a store that owes energy starts to refill this many charging times before the end


def _bins(period: Period, is_seasonal: bool, steps: int | slice = slice(None)) -> np.ndarray:
    turn = (period.day_of_year[steps] - 1) / 366 if is_seasonal else period.hour_of_day[steps] / 24
    return (_BINS * turn).astype(int)


@compiled
def _costs_from(
    trace: Trace, rule: Settings, periods: np.ndarray, firsts: np.ndarray, starts: np.ndarray, steps: int
) -> np.ndarray:
    """The rule's cost over `steps` from each of these steps and states. The data are a ring."""
    costs, commands_kw = np.zeros(len(firsts)), np.empty(trace.flows_kw.shape[1] - 1)
    for trial, t in enumerate(firsts):
        trace.states[t] = starts[trial]
        for _ in range(steps):
            rule_step(trace, t, rule, periods[t], commands_kw)
            costs[trial] += step_cost(
                trace.plant, trace.world, t, trace.states[t], trace.flows_kw[t], trace.states[t + 1]
            )
            t += 1
            if t == len(periods):
                trace.states[0], t = trace.states[t], 0
    return costs


@dataclass(frozen=True)
class EndWorth:
    width_kwh: np.ndarray  # of each store's tiers
    per_kwh: np.ndarray  # store x bin x tier
    usual_peaks_kw: np.ndarray  # for each demand charge: the lowest that the rule was billed for
    tier_count = 1 + _TIERS  # the first is what the store owes at the run's end

    @classmethod
    def under(cls, rule: Rule, plant: Plant, training: Period) -> EndWorth:
        table, scratch = rule.simulate(plant, training), Run(plant, training)
        stores, periods = table.ratings.stores, rule.periods(training)
        width_kwh, per_kwh = np.zeros(len(stores)), np.zeros((len(stores), _BINS, _TIERS))
        for index, store in enumerate(stores):
            top_kwh = store["capacity_kwh"]
            top_kwh = top_kwh if np.isfinite(top_kwh) else 2 * table.levels_kwh[:, index].max()
            if np.isinf(store["lowest_kwh"]) or top_kwh <= store["floor_kwh"]:
                continue
            width_kwh[index] = (top_kwh - store["floor_kwh"]) / _TIERS
            samples, days = (1, 365) if store["is_seasonal"] else (_BATTERY_SAMPLES, _BATTERY_DAYS)
            bins = _bins(training, store["is_seasonal"])
            for number in range(_BINS):
                steps = np.flatnonzero(bins == number) if (bins == number).any() else np.arange(len(bins))
                firsts = steps[((np.arange(samples) + 0.5) * len(steps) / samples).astype(int)].repeat(
                    _TIERS + 1
                )
                starts = table.states[firsts]
                starts[:, store["level_at"]] = np.tile(
                    np.linspace(store["floor_kwh"], top_kwh, _TIERS + 1), samples
                )
                costs = _costs_from(
                    scratch.trace, rule.settings, periods, firsts, starts, days * training.steps_per_day
                )
                saved = -np.diff(costs.reshape(samples, -1).mean(axis=0)) / width_kwh[index]
                per_kwh[index, number] = np.sort(np.maximum(saved, 0.0))[::-1]
        peaks_kw = []
        for charge in training.peaks.T:
            window = np.cumsum(charge["ends"]) - charge["ends"]
            highest_kw = np.zeros(window[-1] + 1)
            np.maximum.at(highest_kw, window, table.import_kw * charge["counts"])
            is_billed = np.bincount(window, charge["counts"] * charge["price_per_kw"]) > 0
            peaks_kw.append(highest_kw[is_billed].min() if is_billed.any() else 0.0)
        return cls(width_kwh, per_kwh, np.array(peaks_kw))

    def tiers(self, run: Run, t: int, count: int) -> tuple[np.ndarray, np.ndarray]:
        """For each store, the width in kWh and the worth per kWh of each tier of its last level."""
        period, steps_left = run.period, len(run.period) - t
        width_kwh, worth = np.zeros((2, len(self.width_kwh), self.tier_count))
        for index, store in enumerate(run.ratings.stores):
            start_kwh, level_kwh = run.states[[0, t], store["level_at"]]
            if steps_left > count:
                width_kwh[index, 1:] = self.width_kwh[index]
                worth[index, 1:] = self.per_kwh[index, _bins(period, store["is_seasonal"], t + count)]
            charging_steps = (
                (start_kwh - level_kwh) * store["charge_kw_per_kwh"] / max(store["charge_limit_kw"], 1e-12)
            )
            if store["refill_cost_per_kwh"] and steps_left <= count + _REFILL_MARGIN * max(
                charging_steps, 0.0
            ):
                width_kwh[index, 0] = max(start_kwh - store["floor_kwh"], 0.0)
                worth[index, 0] = store["refill_cost_per_kwh"]
                worth[index, 1:] = np.minimum(worth[index, 1:], worth[index, 0])
        return width_kwh, worth

    def free_peaks_kw(self, run: Run, t: int, count: int) -> np.ndarray:
        """Import up to these adds nothing to the bill, as long as the billing window outlasts ours."""
        if not self.usual_peaks_kw.any():
            return self.usual_peaks_kw
        return self.usual_peaks_kw * ~run.world.peaks["ends"][t : t + count].any(axis=0)
