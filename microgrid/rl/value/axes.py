"""Fitting the value learner's axes to a plant: their ranges, how fast they learn, and where curves start."""

import math

import numpy as np

from microgrid.model.equipment import HOURS_PER_YEAR
from microgrid.policies.value.bids import JUST_UNDER, blank_axes
from microgrid.rl.steering import Steering
from microgrid.rl.task import TrainingTask
from microgrid.rl.value.targets import PACE

_FAST_HOURS = 100  # a battery that holds less than this much of the mean load is fast
_FAST_TRACE_HOURS = 8
_PEAK_TRACE_HOURS = 72
_SLOW_TRACE_HOURS = 720
_FADE_HOURS = 3 * HOURS_PER_YEAR
_MARKET_ROOM = 3.0  # for prices above any that were seen
_LOAD_ROOM, _LOAD_ROOM_WITH_FEW_DAYS = 1.5, 1.1  # for the higher loads that episodes bring
_RESERVE_WORTH = 0.9  # of lost load, so that none is shed for the sake of a reserve


def _kinds(task: TrainingTask, axes: np.ndarray) -> list[np.ndarray]:
    """Views of the axes of the stores, the peaks, the flexible loads and the generators."""
    return np.split(axes, np.cumsum([len(task.plant.stores), task.card.peak_count, len(task.plant.flexible)]))


def _dearest_kwh(task: TrainingTask, steering: Steering) -> float:
    """The most that a kWh on the bus can be worth. The narrower a curve's range, the finer it is learned."""
    training, surcharges, now = task.training, steering.surcharges or {}, task.training.conditions
    price = max(now["import_price"].max() + surcharges.get("import", 0.0), now["export_price"].max())
    lost_load_cost = task.card.ratings.terms["critical_lost_load_cost"][0] + surcharges.get("lost_load", 0.0)
    if (
        price <= 0
        or task.plant.grid.outages is not None
        or (now["import_limit_kw"] < training.load_kw.max()).any()
    ):
        return max(price, lost_load_cost)
    room = _MARKET_ROOM if task.market_prices else 1.0
    return room * price + task.card.demand.highest_prices.sum() / training.step_hours


def make_axes(task: TrainingTask, cells: int, steering: Steering) -> np.ndarray:
    card, training = task.card, task.training
    axes, conditions = blank_axes(card.ratings, card.peak_count, cells), training.conditions
    levels, peaks, debts, running = _kinds(task, axes)
    mean_load_kw, terms = training.demand_kw.mean(), card.ratings.terms[0]
    dearest = _dearest_kwh(task, steering)
    cheapest = min(conditions["import_price"].min(), 0.0)
    for axis, store, part in zip(levels, card.ratings.stores, task.plant.stores, strict=True):
        axis["least_price"] = axis["most_price"] = part.value_per_kwh
        low, high = store["lowest_kwh"], store["capacity_kwh"]
        if high - low <= 0 or math.isinf(low) and math.isinf(high):
            continue
        # Where one end is open, the axis covers what the store could give over a winter.
        winter_kwh = min(store["discharge_limit_kw"], mean_load_kw) / part.discharge_efficiency * 2400
        low = low if math.isfinite(low) else min(high - winter_kwh, 0.0)
        high = high if math.isfinite(high) else max(low + winter_kwh, 1.5 * store["start_kwh"])
        if steering.reserve_fill and not store["is_seasonal"]:
            low += steering.reserve_fill * (high - low)
            axis["reserve_price"] = _RESERVE_WORTH * terms["lost_load_cost"] * part.discharge_efficiency
        if high > low:
            axis["low"], axis["cell"] = low, (high - low) / cells
            axis["least_price"] = cheapest / part.charge_efficiency
            axis["most_price"] = max(
                JUST_UNDER * dearest * part.discharge_efficiency, 1.1 * part.value_per_kwh
            )
            axis["is_fast"] = not store["is_seasonal"] and high - low < _FAST_HOURS * mean_load_kw

    flexible_kw = card.ratings.flexible["max_kw"].sum()
    room = _LOAD_ROOM_WITH_FEW_DAYS if task.has_few_days else _LOAD_ROOM
    highest_kw = room * np.quantile(training.load_kw, 0.998) + flexible_kw
    highest_kw = min(card.grid_limit_kw("import"), highest_kw)
    peaks["most_price"] = card.demand.highest_prices
    peaks["cell"][peaks["most_price"] > 0] = max(highest_kw, 1e-9) / cells
    for axis, load in zip(debts, task.plant.flexible, strict=True):
        if load.energy_kwh:
            axis["cell"], axis["is_fast"] = load.energy_kwh / cells, True
            axis["least_price"], axis["most_price"] = cheapest, JUST_UNDER * dearest
    for axis, generator in zip(running, card.ratings.generators, strict=True):
        if generator["size_kw"] and generator["cost_per_started_kw"]:
            axis["cell"], axis["is_fast"] = generator["unit_kw"], True
            axis["cells"] = min(math.ceil(generator["size_kw"] / generator["unit_kw"] - 1e-6), cells)
            axis["most_price"] = generator["cost_per_started_kw"] * conditions["escalation"].max()
    return axes


def make_paces(task: TrainingTask, axes: np.ndarray) -> np.ndarray:
    hours, paces = task.training.step_hours, np.zeros(len(axes), PACE)
    paces["trace"] = np.exp(-hours / np.where(axes["is_fast"], _FAST_TRACE_HOURS, _SLOW_TRACE_HOURS))
    paces["nudge"] = np.minimum(0.1 * task.training.load_kw.mean() * hours, axes["cell"] / 4)
    paces["fade"], paces["high"] = math.exp(-hours / _FADE_HOURS), math.inf
    levels, peaks, _, running = _kinds(task, paces)
    levels["high"], running["high"] = (
        task.card.ratings.stores["capacity_kwh"],
        task.card.ratings.generators["size_kw"],
    )
    peaks["trace"], peaks["fade"] = math.exp(-hours / _PEAK_TRACE_HOURS), 1.0
    # Quantiles of a few days are too rough to stand in for what happened. A peak needs their very tail.
    paces["expects"] = not task.has_few_days
    peaks["expects"] = False
    peaks["nudge"] = _kinds(task, axes)[1]["cell"] / 2
    return paces


def first_shares(task: TrainingTask, axes: np.ndarray) -> np.ndarray:
    """Where in its range each curve starts: energy is worth half of the supply that it replaces."""
    _, generators, _, terms = task.card.ratings
    prices = [0.2 * terms["lost_load_cost"][0], *generators["cost_per_kwh"][generators["size_kw"] > 0]]
    prices += [abs(task.training.conditions["import_price"]).mean()] * task.plant.can_import
    first_prices = axes["most_price"] / 2
    levels, _, debts, _ = _kinds(task, first_prices)
    levels[:], debts[:] = np.maximum(min(prices) / 2, task.card.ratings.stores["value_per_kwh"]), min(prices)
    span = np.maximum(axes["most_price"] - axes["least_price"], 1e-30)
    return np.clip((first_prices - axes["least_price"]) / span, 1e-5, 0.9)
