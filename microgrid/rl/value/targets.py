"""What the networks should have said: one backward pass along an episode gives λ-returns.

The weather ignores the actions, so a step can be replayed from any state. A fast axis is replayed from
every cell's edge, with the other axes where the episode had them. A slow axis is replayed from one nudge
away, because reading between its wide cells at every step would blur it over a season.
"""

from typing import NamedTuple

import numpy as np

from microgrid.model.ratings import GRID, LOST, Record
from microgrid.policies.value.bids import Market, cell_of
from microgrid.policies.value.hedging import expected_grid_cost
from microgrid.policies.value.merit_order import choose_commands
from microgrid.policies.value.player import Desk, Played, Scene, allow_for_changes, carry_out
from microgrid.simulator.jit import compiled_inner
from microgrid.simulator.kernel import meter_cost, plant_costs

PACE = np.dtype(
    [
        ("trace", float),  # λ, over one step
        ("nudge", float),  # of a slow axis, in kWh or kW
        ("fade", float),  # over one step, so that energy which is never needed ends up worth nothing
        ("high", float),  # the most that the state can be
        ("expects", bool),  # deciding ahead, its targets take the grid's expected cost and not its real one
    ],
    align=True,
)


class _Pass(NamedTuple):
    """What the backward pass carries from step to step, and its scratch space."""

    returns: np.ndarray  # axis x cell. A slow axis uses only the first
    totals: np.ndarray  # axis x edge: the sums of the prices that the step's outcome is judged by
    surprise: np.ndarray  # by how much a slow axis's return differs from its curve
    state: np.ndarray
    after: np.ndarray
    reached: np.ndarray
    flows_kw: np.ndarray


def look_back(desk: Desk, learned: np.ndarray, paces: np.ndarray, scene: Scene, played: Played) -> np.ndarray:
    """Network x step x cell: targets, as shares of each curve's range. They are NaN where there is none."""
    steps, axes, cells = played.curves.shape
    targets = np.full((len(learned), steps, cells), np.nan, np.float32)
    sums = played.curves[-1].copy(), np.zeros((axes, cells + 1)), np.zeros(axes)
    scratch = *np.empty((3, played.states.shape[1])), np.empty(len(desk.bids))
    _look_back(desk, learned, paces, scene, played, _Pass._make([*sums, *scratch]), targets)
    return targets


@compiled_inner
def _total_at(axis: Record, totals: np.ndarray, level: float) -> float:
    """Read between the totals at the cells' edges. A cubic keeps a fast axis from blurring."""
    cell = cell_of(axis, level)
    part, rise = (level - axis.low) / axis.cell - cell, totals[cell + 1] - totals[cell]
    total = totals[cell] + part * rise
    if axis.is_fast and 0.0 < part < 1.0:
        bend_below = rise - (totals[cell] - totals[cell - 1]) if cell > 0 else 0.0
        bend_above = totals[cell + 2] - totals[cell + 1] - rise if cell < axis.cells - 1 else 0.0
        total -= 0.5 * part * (1 - part) * ((1 - part) * bend_below + part * bend_above)
    return total


@compiled_inner
def _sum_prices(
    axis: Record, pace: Record, index: int, curve: np.ndarray, level: float, work: _Pass, targets: np.ndarray
) -> None:
    """Write one step's targets for an axis that it leaves at `level`, and the totals to judge it by."""
    returns, totals, per_price = (
        work.returns[index],
        work.totals[index],
        1 / (axis.most_price - axis.least_price),
    )
    for cell in range(axis.cells):
        price = curve[cell]
        if axis.is_fast:
            share = (returns[cell] - axis.least_price) * per_price
            targets[cell] = min(share, 1.0) if axis.sign < 0.0 else share
            price += pace.trace * (returns[cell] - price)
        totals[cell + 1] = totals[cell] + price * axis.cell
    if not axis.is_fast:
        cell = cell_of(axis, level + 0.5 * pace.nudge)
        price = curve[cell] if np.isnan(returns[0]) else returns[0]
        share = (price - axis.least_price) * per_price
        targets[cell] = min(max(share, 0.0), 1.0) if axis.sign < 0.0 else share
        work.surprise[index] = pace.trace * (price - curve[cell])


@compiled_inner
def _worth(market: Market, work: _Pass, with_peaks: bool) -> float:
    """Of the state that a step has reached. A peak counts even if its window has just closed."""
    worth, first_peak = 0.0, len(market.plant.stores)
    for index in range(len(market.axes)):
        axis, weight = market.axes[index], market.axes[index].sign
        if not axis.most_price > axis.least_price:
            worth += axis.least_price * work.after[axis.at]
            continue
        if 0 <= index - first_peak < len(market.peaks):
            charge = market.peaks[index - first_peak]
            work.after[axis.at] = max(work.state[axis.at], work.flows_kw[GRID] * charge.counts)
            weight *= with_peaks * charge.price_per_kw / axis.most_price
        worth += weight * _total_at(axis, work.totals[index], work.after[axis.at])
    return worth


@compiled_inner
def _gain(market: Market, work: _Pass, real: Record, is_expected: bool) -> float:
    """The worth of the state that a replay has reached, less what its step cost.

    Where set points come first, a rare surprise that sets a peak would drown out the price of energy. So
    the grid's part `is_expected`: it is the mean over all that the step might have brought.
    """
    if is_expected:
        work.flows_kw[LOST], grid_cost = 0.0, expected_grid_cost(market.hedge[0], market.bids[GRID].kw)
    else:
        grid_cost = meter_cost(market.plant, real, work.flows_kw[GRID])
    # The last item, hydrogen's price, is part of its worth here.
    lost, fuel, wear, _ = plant_costs(market.plant, real, work.flows_kw, work.state, work.after)
    return _worth(market, work, not is_expected) - (lost + fuel + wear + grid_cost)


@compiled_inner
def _look_back(
    desk: Desk,
    learned: np.ndarray,
    paces: np.ndarray,
    scene: Scene,
    played: Played,
    work: _Pass,
    targets: np.ndarray,
) -> None:
    plant, axes, world, states, curves = desk.plant, desk.axes, scene.world, played.states, played.curves
    returns, totals, surprise, state, after, reached, flows_kw = work
    first_peak = len(plant.stores)
    first_load = first_peak + world.peaks.shape[1]
    for index in learned:
        if not axes[index].is_fast:
            returns[index, 0] = np.nan
    for t in range(len(scene.rows) - 1, -1, -1):
        now = world.conditions[t], world.peaks[t], world.windows[t], world.production_kw[t]
        market = Market(plant, *now, axes, curves[t], state, desk.bids, desk.hedge)
        for network in range(len(learned)):
            index = learned[network]
            axis = axes[index]
            if first_peak <= index < first_load and market.peaks[index - first_peak].ends:
                for cell in range(axis.cells):
                    targets[network, t, cell] = 1.0
                    totals[index, cell + 1] = totals[index, cell] + axis.most_price * axis.cell
                surprise[index] = 0.0
            elif (
                not 0 <= index - first_load < len(plant.flexible)
                or market.windows[index - first_load].later_kwh
            ):
                level = states[t + 1, axis.at]
                _sum_prices(axis, paces[index], index, curves[t, index], level, work, targets[network, t])

        unnudged, is_hedged = 0.0, False
        grid_is_hedged = len(desk.hedge) > 0 and market.now.import_limit_kw > 0.0
        for network in range(len(learned)):
            index = learned[network]
            axis, pace, before, weight = axes[index], paces[index], 0.0, axes[index].sign
            is_peak, load = first_peak <= index < first_load, index - first_load
            if 0 <= load < len(plant.flexible) and not world.windows[t - 1, load].later_kwh:
                continue  # nothing can be owed from the step before
            if is_peak:
                weight *= market.peaks[index - first_peak].price_per_kw / axis.most_price
            for at in range(len(state)):
                state[at] = states[t, at]
            nudge = pace.nudge if state[axis.at] + pace.nudge <= pace.high else -pace.nudge
            # Slow axes share the replay from the episode's own state, which the first of them makes.
            shares = not (axis.is_fast or network == 0 or is_peak and grid_is_hedged)
            for replay in range(int(shares), axis.cells + 1 if axis.is_fast else 2):
                if axis.is_fast:
                    state[axis.at] = min(axis.low + replay * axis.cell, pace.high)
                else:
                    state[axis.at] += replay * nudge
                if is_peak or not is_hedged:
                    allow_for_changes(market, scene.changes_kw, t)
                    is_hedged = not is_peak
                choose_commands(market, desk.commands_kw, replay > 0)
                real = carry_out(desk, world, scene.actual, t, state, flows_kw, after)
                gain = _gain(market, work, real, grid_is_hedged and pace.expects)
                if axis.is_fast:
                    if replay:
                        returns[index, replay - 1] = axis.sign * (gain - before) / axis.cell
                    before = gain
                elif replay == 0:
                    unnudged = gain
                    for at in range(len(state)):
                        reached[at] = after[at]
                elif weight:
                    # Only its own surprise is carried back. Those of two axes would feed each other.
                    carried = min(max((after[axis.at] - reached[axis.at]) / nudge, 0.0), 1.0)
                    price = (gain - unnudged) / (nudge * weight) + carried * surprise[index]
                    lasting = 0.0 if is_peak else plant.stores[index].value_per_kwh
                    returns[index, 0] = lasting + pace.fade * (price - lasting)
