"""One pass of a plant through a period, which a controller fills in step by step."""

from typing import Any

import numpy as np

from microgrid.model.dispatch import Dispatch
from microgrid.model.period import Period
from microgrid.model.plant import Plant
from microgrid.model.ratings import production_kw, rate
from microgrid.simulator.jit import compiled_inner
from microgrid.simulator.kernel import advance


class Run:
    """Every store needs a start: `control.starts.with_starts` supplies those that a site leaves out."""

    def __init__(self, plant: Plant, period: Period, start_kwh: np.ndarray | None = None) -> None:
        self.plant, self.period = plant, period
        self.ratings = rate(plant, period.step_hours)
        self.production_kw = production_kw(plant, period)
        self.flows_kw = np.empty((len(period), len(plant.command_names) + 1))
        self.levels_kwh = np.empty((len(period) + 1, len(plant.stores)))
        self.levels_kwh[0] = self.ratings.stores["start_kwh"] if start_kwh is None else start_kwh
        if np.isnan(self.levels_kwh[0]).any():
            raise ValueError("a store has no start")
        stores, generators, _ = self.ratings
        self.arrays = (
            stores,
            generators,
            period.conditions,
            self.production_kw,
            self.flows_kw,
            self.levels_kwh,
        )

    def automatic_commands(self) -> np.ndarray:
        """Commands that leave every part to balance the bus, which is load following."""
        return np.full(len(self.plant.command_names), np.nan)

    def advance(self, t: int, commands_kw: np.ndarray) -> None:
        advance(*self.arrays, t, commands_kw)

    def dispatch(self) -> Dispatch:
        """The table, once every step has been run."""
        return Dispatch(self.plant, self.period, self.flows_kw, self.levels_kwh)


@compiled_inner
def _follow(
    stores: Any, generators: Any, conditions: Any, production: Any, flows: Any, levels: Any, plan: Any
) -> None:
    for t in range(len(conditions)):
        advance(stores, generators, conditions, production, flows, levels, t, plan[t])


def replay(dispatch: Dispatch) -> Dispatch:
    """Command every flow of a dispatch, such as an LP's, and see what the plant really does."""
    run = Run(dispatch.plant, dispatch.period, dispatch.levels_kwh[0])
    _follow(*run.arrays, np.ascontiguousarray(dispatch.flows_kw[:, :-1]))
    return run.dispatch()
