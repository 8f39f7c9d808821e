"""A dynamic program over one store's level, with no grid of levels: the cost to go is an exact curve.

Everything else on the bus is an offer: a range of power towards the bus, at a price. A mode says which
generators run and which way the meter turns, and narrows the offers. Powers are in mean loads.
"""

from math import inf
from typing import NamedTuple

import numpy as np

from microgrid.lp.exact.curves import (
    END,
    HEIGHT,
    SLOPE,
    START,
    append,
    best_split,
    clip,
    lower,
    lower_by_split,
    simplify,
)
from microgrid.progress import progress
from microgrid.simulator.jit import compiled, compiled_inner

STEP = np.dtype(
    [
        ("net_load", float),
        ("ready", float),  # what running generators and the store have to be able to give
        ("money", float),  # the weight of what generators cost
        ("most_charge", float),
        ("most_discharge", float),
        ("charge_price", float),
        ("discharge_price", float),
        ("lowest", float),  # the level after the step, as are the next two
        ("highest", float),
        ("level_price", float),
    ]
)
_ROOM = 1 << 15  # pieces, in a curve that is being worked on
_MOST_PIECES = 200  # in a curve that is kept
_MOST_KEPT_PIECES = 12_000_000
_STEPS_A_CALL = 1000  # compiled code cannot be interrupted


class Tables(NamedTuple):
    steps: np.ndarray
    least: np.ndarray  # step x offer, as are the next three
    most: np.ndarray
    price: np.ndarray
    by_price: np.ndarray
    running_price: np.ndarray  # step x generator
    mode_least: np.ndarray  # mode x offer, as is the next
    mode_most: np.ndarray
    mode_running: np.ndarray  # mode x generator
    mode_ready: np.ndarray
    leaves: np.ndarray  # memory x mode: whether a step in this mode can leave this memory of past starts
    start_cost: np.ndarray  # memory before x memory after; infinite where a shortest run forbids it
    retention: float
    powers: np.ndarray  # the store's, from charge through 0 to discharge, at which its efficiency changes
    energies: np.ndarray  # taken from it at each of those
    taken_per_discharge: float  # at best

    def during(self, steps: slice) -> Tables:
        by_step = ("steps", "least", "most", "price", "by_price", "running_price")
        return self._replace(**{field: getattr(self, field)[steps] for field in by_step})


class Values(NamedTuple):
    """The cost to go from each step's start, by memory."""

    pieces: np.ndarray
    spans: np.ndarray  # step x memory x (first piece, end)

    def at(self, step: int, memory: int) -> np.ndarray:
        return self.pieces[slice(*self.spans[step, memory])]


class Path(NamedTuple):
    offers: np.ndarray  # step x offer
    store: np.ndarray
    levels: np.ndarray
    modes: np.ndarray


@compiled_inner
def _offer_range(tables: Tables, t: int, mode: int, offer: int) -> tuple[float, float]:
    return (
        max(tables.least[t, offer], tables.mode_least[mode, offer]),
        min(tables.most[t, offer], tables.mode_most[mode, offer]),
    )


@compiled_inner
def _step_curve(tables: Tables, t: int, mode: int, curve: np.ndarray) -> int:
    """The step's cost against the energy taken from the store, which displaces the dearest offer first."""
    now, count, cost = tables.steps[t], 0, 0.0
    power = now.net_load
    for generator in range(tables.mode_running.shape[1]):
        cost += tables.running_price[t, generator] * tables.mode_running[mode, generator]
    for offer in range(tables.price.shape[1]):
        least, most = _offer_range(tables, t, mode, offer)
        if least > most:
            return 0
        power, cost = power - most, cost + tables.price[t, offer] * most
    for rank in range(tables.price.shape[1] - 1, -1, -1):
        offer = tables.by_price[t, rank]
        least, most = _offer_range(tables, t, mode, offer)
        price, end = tables.price[t, offer], power + most - least
        for tier in range(len(tables.powers) - 1):
            first, last = tables.powers[tier], tables.powers[tier + 1]
            low, high = max(power, first, -now.most_charge), min(end, last, now.most_discharge)
            if low < high:
                own_price = -now.charge_price if first < 0.0 else now.discharge_price
                energy = (tables.energies[tier + 1] - tables.energies[tier]) / (last - first)
                start = tables.energies[tier] + (low - first) * energy
                y, slope = cost - price * (low - power) + own_price * low, (own_price - price) / energy
                count = append(curve, count, start, start + (high - low) * energy, y, slope)
        power, cost = end, cost - price * (most - least)
    return count


@compiled_inner
def _power(tables: Tables, taken: float) -> float:
    tier, powers, energies = 1, tables.powers, tables.energies
    while tier < len(powers) - 1 and energies[tier] < taken:
        tier += 1
    per_energy = (powers[tier] - powers[tier - 1]) / (energies[tier] - energies[tier - 1])
    return powers[tier] + (taken - energies[tier]) * per_energy


@compiled_inner
def _least_kept(tables: Tables, t: int, mode: int) -> float:
    """The energy that the store has to hold for the reserve that this mode leaves to it."""
    missing = tables.steps[t].ready - tables.mode_ready[mode]
    if missing <= 0.0:
        return -inf
    if missing > tables.steps[t].most_discharge:
        return inf
    has_overdraft = tables.steps[t].lowest < -1e-6
    return -inf if has_overdraft else missing * tables.taken_per_discharge


@compiled
def _cost_to_go(
    tables: Tables, t: int, memory: int, later: np.ndarray, curve: np.ndarray, work: np.ndarray
) -> int:
    """Of the modes that leave this memory, against the energy that the store has kept."""
    one, merged, limited, part, spare = work[0], work[1], work[2], work[3], work[4]
    count = mergeds = 0
    for mode in range(len(tables.mode_ready)):
        least_kept = _least_kept(tables, t, mode)
        if tables.leaves[memory, mode] and least_kept < inf:
            ones = _step_curve(tables, t, mode, one)
            if least_kept == -inf:
                mergeds = lower(merged, mergeds, one, ones, 0.0, spare)
            else:
                limiteds = lower_by_split(limited, np.int64(0), later, one[:ones], part, spare)
                count = lower(curve, count, limited, clip(limited, limiteds, least_kept, inf), 0.0, spare)
    return lower_by_split(curve, count, later, merged[:mergeds], part, spare)


@compiled
def _keep(
    tables: Tables,
    t: int,
    memory: int,
    values: Values,
    curve: np.ndarray,
    count: int,
    limits: tuple[float, int],
) -> float:
    """Store a curve of the level at the start of step `t`. Returns the most that simplifying it has added."""
    (tolerance, most_pieces), risen = limits, 0.0
    if t:
        before = tables.steps[t - 1]
        count = clip(curve, count, before.lowest, before.highest)
        for piece in range(count):
            curve[piece, HEIGHT] += before.level_price * curve[piece, START]
            curve[piece, SLOPE] += before.level_price
    while True:
        count, rise = simplify(curve, count, tolerance)
        risen, tolerance = risen + rise, 3 * tolerance
        if count <= most_pieces or tolerance > 1e12:
            break
    first = values.spans[t, memory - 1, 1] if memory else values.spans[min(t + 1, len(tables.steps)), -1, 1]
    values.spans[t, memory, 0], values.spans[t, memory, 1] = first, first + count
    if first + count > len(values.pieces):
        raise MemoryError("the curves have too many pieces")
    for piece in range(count):
        for field in range(4):
            values.pieces[first + piece, field] = curve[piece, field]
    return risen


@compiled
def _backward(
    tables: Tables, first: int, end: int, values: Values, work: np.ndarray, limits: tuple[float, int]
) -> float:
    memories, risen = len(tables.leaves), 0.0
    counts, curve, spare = np.zeros(memories, np.int64), work[1], work[4]
    for t in range(end - 1, first - 1, -1):
        for after in range(memories):
            later = values.pieces[values.spans[t + 1, after, 0] : values.spans[t + 1, after, 1]]
            counts[after] = _cost_to_go(tables, t, after, later, work[5 + after], work)
        rise = 0.0
        for memory in range(memories):
            count = np.int64(0)
            for after in range(memories):
                if tables.start_cost[memory, after] < inf:
                    lift = tables.start_cost[memory, after] * tables.steps[t].money
                    count = lower(curve, count, work[5 + after], counts[after], lift, spare)
            for piece in range(count):
                curve[piece, START] /= tables.retention
                curve[piece, END] /= tables.retention
                curve[piece, SLOPE] *= tables.retention
            rise = max(rise, _keep(tables, t, memory, values, curve, count, limits))
        risen += rise
    return risen


def backward(tables: Tables, end_cost: np.ndarray, tolerance: float) -> tuple[Values, float]:
    """The costs to go, and the most by which they are too high. `end_cost` is a curve of the last level."""
    count, memories = len(tables.steps), len(tables.leaves)
    limits = tolerance, min(max(_MOST_KEPT_PIECES // (count * memories), 8), _MOST_PIECES)
    pieces = np.empty(((count + 1) * memories * limits[1], 4))  # only the pages that get used take memory
    values, work = (
        Values(pieces, np.zeros((count + 1, memories, 2), np.int64)),
        np.empty((5 + memories, _ROOM, 4)),
    )
    risen = 0.0
    for memory in range(memories):
        risen = _keep(tables, count, memory, values, end_cost.copy(), len(end_cost), limits)
    for end in progress(range(count, 0, -_STEPS_A_CALL), "Planning backwards", unit="k steps"):
        risen += _backward(tables, max(end - _STEPS_A_CALL, 0), end, values, work, limits)
    return values, risen


@compiled
def _forward(tables: Tables, values: Values, path: Path) -> bool:
    curve, memory = np.empty((tables.price.shape[1] + len(tables.powers), 4)), 0
    for t in range(len(tables.steps)):
        kept, least, next_memory = tables.retention * path.levels[t], inf, 0
        for after in range(len(tables.leaves)):
            later = values.pieces[values.spans[t + 1, after, 0] : values.spans[t + 1, after, 1]]
            for mode in range(len(tables.mode_ready) if tables.start_cost[memory, after] < inf else 0):
                if tables.leaves[after, mode] and kept >= _least_kept(tables, t, mode) - 1e-9:
                    cost, level = best_split(later, curve[: _step_curve(tables, t, mode, curve)], kept)
                    cost += tables.start_cost[memory, after] * tables.steps[t].money
                    if cost < least:
                        least, next_memory, path.modes[t], path.levels[t + 1] = cost, after, mode, level
        if least == inf:
            return False
        memory, taken = next_memory, kept - path.levels[t + 1]
        path.store[t] = _power(tables, taken)
        short = tables.steps[t].net_load - path.store[t]
        for offer in range(tables.price.shape[1]):
            short -= _offer_range(tables, t, path.modes[t], offer)[0]
        for offer in tables.by_price[t]:
            low, high = _offer_range(tables, t, path.modes[t], offer)
            path.offers[t, offer] = low + min(max(short, 0.0), high - low)
            short -= high - low
    return True


def forward(tables: Tables, values: Values, start_level: float) -> Path | None:
    """The cheapest path from this level, if there is one."""
    count = len(tables.steps)
    levels = np.full(count + 1, start_level)
    path = Path(np.empty_like(tables.price), np.empty(count), levels, np.empty(count, np.int64))
    return path if _forward(tables, values, path) else None
