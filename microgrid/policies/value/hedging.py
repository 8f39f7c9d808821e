"""Deciding ahead: how far the coming step may differ from the last, and what the grid then costs.

A linear model gives quantiles of the change in the load less the production. The grid takes that change, so
it bids its expected price. Without a grid, the batteries keep a margin for it.
"""

from math import inf

import numpy as np

from microgrid.model.ratings import Record
from microgrid.policies.value.bids import Market, grid_bid, near_the_load_kw
from microgrid.policies.value.inputs import NAMES, Observer, Signals
from microgrid.simulator.jit import compiled_inner

# Finer at the top, because one bad hour sets a month's peak.
_BOUNDS = np.array([0, 0.06, 0.2, 0.4, 0.6, 0.78, 0.9, 0.96, 0.985, 0.996, 1])
QUANTILES, _CHANCES = (_BOUNDS[1:] + _BOUNDS[:-1]) / 2, np.diff(_BOUNDS)
_MEDIAN, _CAUTIOUS = 3, 7
_COUNT = len(QUANTILES)
_EDGES = 3 * _COUNT
HEDGE = np.dtype(
    [
        ("short_kw", float),  # the median of the load less the production
        ("margin_kw", float),  # how much more it may well be
        ("edges_kw", float, _EDGES + 2),  # of the import that the median would bring
        ("prices", float, _EDGES + 1),  # expected, between them
    ]
)
FEATURE_COUNT = 21


def features(observer: Observer, signals: Signals, rows: np.ndarray) -> np.ndarray:
    """Step x `FEATURE_COUNT`. `rows` are `Observer.unscaled`."""
    seen = dict(zip(NAMES, rows.T.astype(float), strict=True))
    hour, day = signals.calendar[:, 0], np.minimum(signals.calendar[:, 1], 365).astype(int) - 1
    this, coming = hour.astype(int), (hour + observer.step_hours).astype(int) % 24
    sunrise_kw = observer.clear_kw[day, coming] - observer.clear_kw[day, this]
    load_kw, production_kw = seen["load"], seen["production"] ** 2
    trend_kw = production_kw - seen["production_2h"] ** 2
    columns = [np.ones(len(rows)), load_kw, seen["load_2h"], seen["load_24h"]]
    columns += [observer.usual_load_kw[coming], observer.usual_load_kw[this]]
    columns += [seen["habit"], seen["habit_next"], seen["habit_next_spread"], abs(load_kw - seen["habit"])]
    columns += [production_kw, seen["production"], seen["production_6h"], trend_kw, abs(trend_kw)]
    columns += [sunrise_kw, sunrise_kw * seen["clearness_2h"], observer.clear_kw[day, coming]]
    columns += [seen[name] * seen["production"] for name in ("hour_sin", "hour_cos", "half_day_sin")]
    return np.column_stack(columns)


@compiled_inner
def write_hedge(market: Market, changes_kw: np.ndarray) -> None:
    """Fill in `market.hedge`, from the changes at `QUANTILES`."""
    plant, now, peaks, _, production_kw, axes, curves, state, _, hedges = market
    hedge, terms, first = hedges[0], plant.terms[0], len(plant.stores)
    hedge.short_kw = now.load_kw - production_kw + changes_kw[_MEDIAN]
    hedge.margin_kw = changes_kw[_CAUTIOUS] - changes_kw[_MEDIAN]
    # The price jumps where import begins, and where it meets a peak or its limit. It climbs on from there.
    free_kw, climb_kw = now.import_limit_kw, 0.0
    for index in range(len(peaks)):
        axis = axes[first + index]
        if peaks[index].counts and peaks[index].price_per_kw > 0.0 and state[axis.at] < free_kw:
            free_kw, climb_kw = state[axis.at], axis.cell * axis.cells / (2 * _COUNT)
    free_kw = free_kw if free_kw < inf else -min(now.export_limit_kw, 1e12)
    edges_kw = hedge.edges_kw
    edges_kw[0], edges_kw[_EDGES + 1] = -inf, inf
    for count in range(_EDGES):
        error_kw, kind = changes_kw[count // 3] - changes_kw[_MEDIAN], count % 3
        edge_kw = free_kw + (1 + count // 3) * climb_kw if kind == 2 else kind * free_kw - error_kw
        at = count + 1
        while edges_kw[at - 1] > edge_kw:
            edges_kw[at], at = edges_kw[at - 1], at - 1
        edges_kw[at] = edge_kw

    lowest = -inf
    for span in range(_EDGES + 1):
        from_kw, to_kw = max(edges_kw[span], edges_kw[1] - 1e-3), min(edges_kw[span + 1], 1e13)
        price = 0.0
        for case in range(_COUNT):
            kw = (from_kw + to_kw) / 2 + changes_kw[case] - changes_kw[_MEDIAN]
            if kw > now.import_limit_kw:
                price += _CHANCES[case] * terms.lost_load_cost * terms.step_hours
            elif kw > 0.0:
                near_kw = near_the_load_kw(now.load_kw, production_kw) + changes_kw[case]
                plain = now.import_price * terms.step_hours
                price += _CHANCES[case] * grid_bid(axes, curves, state, peaks, first, plain, near_kw, kw)[0]
            elif kw > -now.export_limit_kw:
                price += _CHANCES[case] * max(now.export_price, 0.0) * terms.step_hours
        hedge.prices[span] = lowest = max(price, lowest)  # trading needs prices that never fall


@compiled_inner
def expected_grid_cost(hedge: Record, kw: float) -> float:
    """Of set points under which the median step would import this much, against those that import nothing."""
    cost = 0.0
    for span in range(_EDGES + 1):
        from_kw, to_kw = hedge.edges_kw[span], hedge.edges_kw[span + 1]
        cost += hedge.prices[span] * (min(max(kw, from_kw), to_kw) - min(max(0.0, from_kw), to_kw))
    return cost
