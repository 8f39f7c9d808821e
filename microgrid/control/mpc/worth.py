"""What is left at a window's end, valued by what it saved the tuned rule on the training data."""

from dataclasses import dataclass

import numpy as np

from microgrid.control.rule_loop import Settings, rule_step
from microgrid.control.rules import Rule
from microgrid.model.period import Period
from microgrid.model.plant import Plant
from microgrid.model.ratings import World
from microgrid.simulator.jit import compiled
from microgrid.simulator.kernel import Trace, settle, step_cost
from microgrid.simulator.run import Run

# docs/controllers.md names the data on which these were chosen.
_TIERS = 4
_BINS = 8  # times of year, and for a battery times of day
_SEASON_DAYS = 60  # a time of year stands for so many days of it, the nearest that the data hold
_BATTERY_SAMPLES, _TANK_SAMPLES = 60, 8  # starts in each bin
# How long a start is followed. What a tank would save after a run has ended is worth nothing to that run.
_BATTERY_DAYS, _TANK_DAYS = np.array([3]), np.array([3, 6, 12, 24, 48, 96, 192, 365])
_REFILL_MARGIN = 3  # a store that owes energy starts to refill this many charging times before the end


def _time_of_day(period: Period, steps: int | slice = slice(None)) -> np.ndarray:
    return (period.hour_of_day[steps] * _BINS / 24).astype(int)


def _sampled_steps(training: Period, is_seasonal: bool) -> np.ndarray:
    """Time of year x time of day x sample: the steps to start from. A tank has one time of day."""
    days, samples = np.unique(training.day_of_year), _TANK_SAMPLES if is_seasonal else _BATTERY_SAMPLES
    times = np.zeros(len(training)) if is_seasonal else _time_of_day(training)
    firsts = np.empty((_BINS, 1 if is_seasonal else _BINS, samples), int)
    for season, time in np.ndindex(firsts.shape[:2]):
        days_apart = abs((days - (season + 0.5) * 366 / _BINS + 183) % 366 - 183)
        is_near = np.isin(training.day_of_year, days[np.argsort(days_apart, kind="stable")[:_SEASON_DAYS]])
        is_like = is_near & (times == time)
        steps = np.flatnonzero(is_like if is_like.any() else is_near)
        firsts[season, time] = steps[((np.arange(samples) + 0.5) * len(steps) / samples).astype(int)]
    return firsts


@compiled
def _costs_from(
    trace: Trace,
    actual: World,
    rule: Settings,
    periods: np.ndarray,
    firsts: np.ndarray,
    starts: np.ndarray,
    spans: np.ndarray,
) -> np.ndarray:
    """Start x span: the rule's cost over so many steps from each start. The data are a ring."""
    costs, commands_kw = np.empty((len(firsts), len(spans))), np.empty(trace.flows_kw.shape[1] - 1)
    for trial, t in enumerate(firsts):
        trace.states[t], cost, span = starts[trial], 0.0, 0
        for done in range(1, spans[-1] + 1):
            state, flows_kw, after = trace.states[t], trace.flows_kw[t], trace.states[t + 1]
            rule_step(trace, t, rule, periods[t], commands_kw)
            settle(trace.plant, trace.actual, t, state, commands_kw, flows_kw, after)
            cost += step_cost(trace.plant, actual, t, state, flows_kw, after)
            if done == spans[span]:
                costs[trial, span], span = cost, span + 1
            t += 1
            if t == len(periods):
                trace.states[0], t = after, 0
    return costs


@dataclass(frozen=True)
class EndWorth:
    width_kwh: np.ndarray  # of each store's tiers
    per_kwh: np.ndarray  # store x time of year x time of day x span of `_TANK_DAYS` x tier
    usual_peaks_kw: np.ndarray  # for each demand charge: the lowest that the rule was billed for
    tier_count = 1 + _TIERS  # the first is what the store owes at the run's end

    @classmethod
    def under(cls, rule: Rule, plant: Plant, training: Period, decides_ahead: bool) -> EndWorth:
        table = rule.simulate(plant, training, decides_ahead)
        scratch = Run(plant, training, decides_ahead=decides_ahead).trace
        stores, periods, actual = (
            table.ratings.stores,
            rule.periods(training),
            scratch.actual or scratch.world,
        )
        width_kwh = np.zeros(len(stores))
        per_kwh = np.zeros((len(stores), _BINS, _BINS, len(_TANK_DAYS), _TIERS))
        for index, store in enumerate(stores):
            top_kwh = store["capacity_kwh"]
            top_kwh = top_kwh if np.isfinite(top_kwh) else 2 * table.levels_kwh[:, index].max()
            if np.isinf(store["lowest_kwh"]) or top_kwh <= store["floor_kwh"]:
                continue
            width_kwh[index] = (top_kwh - store["floor_kwh"]) / _TIERS
            distinct, places = np.unique(_sampled_steps(training, store["is_seasonal"]), return_inverse=True)
            firsts = distinct.repeat(_TIERS + 1)
            starts = table.states[firsts]
            levels_kwh = np.linspace(store["floor_kwh"], top_kwh, _TIERS + 1)
            starts[:, store["level_at"]] = np.tile(levels_kwh, len(distinct))
            spans = (_TANK_DAYS if store["is_seasonal"] else _BATTERY_DAYS) * training.steps_per_day
            costs = _costs_from(scratch, actual, rule.settings, periods, firsts, starts, spans)
            by_level = costs.reshape(len(distinct), _TIERS + 1, len(spans)).swapaxes(1, 2)
            saved = -np.diff(by_level[places].mean(axis=2)) / width_kwh[index]
            per_kwh[index] = np.sort(np.maximum(saved, 0.0))[..., ::-1]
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
                season = (period.day_of_year[t + count] - 1) * _BINS // 366
                # A store that has to be refilled at the end goes on as if the run did.
                days = np.inf if store["refill_cost_per_kwh"] else (steps_left - count) / period.steps_per_day
                span = np.searchsorted(_TANK_DAYS[1:], days, "right")
                worth[index, 1:] = self.per_kwh[index, season, _time_of_day(period, t + count), span]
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
