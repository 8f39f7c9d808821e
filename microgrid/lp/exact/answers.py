"""From an LP's values to what the simulator really does, and what that costs."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from microgrid.errors import SolverError
from microgrid.lp.holding import held
from microgrid.lp.matrix import Infeasible, Solution, Unbounded
from microgrid.lp.program import Program, Relaxation
from microgrid.lp.result import OptimalOperation
from microgrid.lp.scenarios import tail_mean
from microgrid.model.dispatch import Dispatch
from microgrid.simulator.run import replay

_MOST_REPLAYS = 5
_CLOSED_KWH = 1e-4  # in hours of the mean load


@dataclass(frozen=True, eq=False)
class Answer:
    """A dispatch for each of a program's cases, which the simulator has run."""

    program: Program
    dispatches: list[Dispatch]
    solver: str
    meets_own_constraints: bool

    @cached_property
    def results(self) -> list[OptimalOperation]:
        return [OptimalOperation(dispatch) for dispatch in self.dispatches]

    @cached_property
    def lec(self) -> float:
        probabilities = [case.probability if len(self.results) > 1 else 1.0 for case in self.program.cases]
        return tail_mean([result.lec for result in self.results], probabilities, self.program.tail_share)

    @property
    def counts(self) -> list[bool]:
        """Whether each case is in the tail."""
        cases = [
            (result.lec, case.probability)
            for result, case in zip(self.results, self.program.cases, strict=True)
        ]
        return [
            sum(share for other, share in cases if other > lec) <= self.program.tail_share for lec, _ in cases
        ]

    @cached_property
    def is_valid(self) -> bool:
        """Whether it meets every limit, and each cyclic store ends where it began."""
        on_sizes = () if self.program.free else ("budget", "max_pv_area_m2")  # the result reports those
        for result in self.results:
            table = result.table
            is_cyclic = np.isnan(table.ratings.stores["start_kwh"])
            drift_kwh = abs(table.levels_kwh[-1] - table.levels_kwh[0])[is_cyclic]
            if (
                drift_kwh > _CLOSED_KWH * (self.program.unit_kw + table.levels_kwh.max(axis=0)[is_cyclic])
            ).any():
                return False
            if any(not violation.startswith((*on_sizes, "outage_hours")) for violation in result.violations):
                return False
        return self.meets_own_constraints

    @property
    def rank(self) -> tuple[bool, float]:
        return not self.is_valid, self.lec


def simulated(dispatch: Dispatch) -> Dispatch:
    """The simulator may mend a dispatch, as by starting a unit. This is the one that it leaves as it is."""
    for _ in range(_MOST_REPLAYS):
        before, dispatch = dispatch, replay(dispatch)
        if np.allclose(dispatch.states, before.states, rtol=1e-9, atol=1e-9):
            break
    return dispatch


def answer(program: Program, values: np.ndarray, solver: str | None = None) -> Answer:
    """Values that no `solver` found come from a plan, which may break a user's constraints."""
    dispatches = [simulated(dispatch) for dispatch in program.net(values)[0]]
    meets_own = all(
        solver and not imposed.evaded(dispatches[index], values).any()
        for index, imposed in program.imposed.items()
    )
    return Answer(program, dispatches, solver or "dynamic programming", meets_own)


def polished(relaxation: Relaxation, dispatches: list[Dispatch]) -> tuple[Answer, Solution] | None:
    """The LP's best with the either-or choices of these dispatches, if they leave it any."""
    program, found = relaxation.program, None
    for every_flow in (False, True):
        matrix = held(program, relaxation.matrix, dispatches, every_flow=every_flow)
        try:
            solution = program.solve(matrix, relaxation.solver, prove=False)
        except Infeasible, Unbounded, SolverError:
            break
        found = answer(program, solution.values, solution.solver), solution
        dispatches = found[0].dispatches
        if found[0].meets_own_constraints and not program.net(solution.values)[1]:
            break
    return found
