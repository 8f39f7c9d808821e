"""One pass of a plant through a period, which a controller fills in step by step."""

import numpy as np

from microgrid.model.dispatch import Dispatch
from microgrid.model.period import Period
from microgrid.model.plant import Plant
from microgrid.model.ratings import CURTAILED, first_state, rate, world_of
from microgrid.simulator.jit import compiled_inner
from microgrid.simulator.kernel import Trace, settle, step


class Run:
    """Every store needs a start: `control.starts.with_starts` supplies those that a site leaves out.

    With `decides_ahead`, `period` and `world` show each step as the one before it was measured.
    """

    def __init__(
        self, plant: Plant, period: Period, start_kwh: np.ndarray | None = None, decides_ahead: bool = False
    ) -> None:
        self.plant, self.actual_period, self.decides_ahead = plant, period, decides_ahead
        self.period = period.one_step_late if decides_ahead else period
        self.ratings, self.world = rate(plant, period.step_hours), world_of(plant, self.period)
        state = first_state(self.ratings, start_kwh)
        if np.isnan(state).any():
            raise ValueError("a store has no start")
        self.flows_kw = np.empty((len(period), self.ratings.terms["flow_count"][0]))
        self.states = np.empty((len(period) + 1, len(state)))
        self.states[0] = state
        self._scratch_kw = self.automatic_commands()
        actual = world_of(plant, period) if decides_ahead else None
        self.trace = Trace(self.ratings, self.world, self.flows_kw, self.states, actual)

    def automatic_commands(self) -> np.ndarray:
        """Commands that leave every part to balance the bus, which is load following."""
        return np.full(len(self.plant.command_names), np.nan)

    def advance(self, t: int, commands_kw: np.ndarray) -> None:
        _follow(self.trace, t, t + 1, commands_kw[None], self._scratch_kw)

    def follow(self, plan_kw: np.ndarray, first: int = 0) -> Run:
        """Run every step from `first`, with a row of commands for each step, or one row for all."""
        _follow(
            self.trace,
            first,
            len(self.period),
            np.ascontiguousarray(np.atleast_2d(plan_kw)),
            self._scratch_kw,
        )
        return self

    def dispatch(self) -> Dispatch:
        """The table, once every step has been run."""
        table = Dispatch(self.plant, self.actual_period, self.flows_kw, self.states)
        if not self.world.capacity_kwh.size:  # ageing has not changed them
            vars(table)["ratings"] = self.ratings
        return table


@compiled_inner
def _follow(trace: Trace, first: int, end: int, plan_kw: np.ndarray, scratch_kw: np.ndarray) -> None:
    for t in range(first, end):
        state, flows_kw, after = trace.states[t], trace.flows_kw[t], trace.states[t + 1]
        step(trace.plant, trace.world, t, state, plan_kw[min(t, len(plan_kw) - 1)], flows_kw, after)
        settle(trace.plant, trace.actual, t, state, scratch_kw, flows_kw, after)


def replay(dispatch: Dispatch) -> Dispatch:
    """Command every flow of a dispatch, such as an LP's, and see what the plant really does."""
    run = Run(dispatch.plant, dispatch.period, dispatch.levels_kwh[0])
    commands_kw = dispatch.flows_kw[:, :CURTAILED].copy()
    for generator in run.ratings.generators[run.ratings.generators["cost_per_started_kw"] > 0]:
        # A unit that idles to save a start stays on only if it is asked for some output.
        units = np.ceil(dispatch.states[1:, generator["running_at"]] / generator["unit_kw"] - 1e-9)
        output_kw = commands_kw[:, generator["flow"]]
        np.maximum(output_kw, (units - 1 + 1e-7) * generator["unit_kw"], out=output_kw)
    return run.follow(commands_kw).dispatch()
