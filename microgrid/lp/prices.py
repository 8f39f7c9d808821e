"""Each step's marginal price of energy.

The duals of the LP that found a dispatch hold its tie-breaking nudges. So the prices come from the same LP
without them, which is solved only when someone asks.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from microgrid.lp.holding import held
from microgrid.lp.solvers import SolverName
from microgrid.model.dispatch import Dispatch

if TYPE_CHECKING:
    from microgrid.lp.program import Program


@dataclass(frozen=True, eq=False)
class Prices:
    """The marginal prices of the cases of one program, given its answer."""

    build_unnudged: Callable[[], Program]
    dispatches: list[Dispatch]
    solver: SolverName

    @cached_property
    def by_case(self) -> list[np.ndarray]:
        """Money per kWh. Whole units, running generators and directions that would pay both ways are held."""
        program = self.build_unnudged()
        for operation, dispatch in zip(program.operations, self.dispatches, strict=True):
            if operation.ledger:
                operation.ledger.follow(dispatch.grid_kw)
        matrix = held(program, program.model.compile(), self.dispatches)
        solution = program.solve(matrix, self.solver)
        prices = []
        for operation, share in zip(program.operations, program.shares(solution), strict=True):
            period = operation.period
            slopes = program.model.slopes(operation.load_kw, solution)
            # Load beyond what the grid can serve also raises the most that may be shed.
            sheddable_kw = operation.table("load.sheddable_kw", lambda world: 0 * world.production_kw)
            is_beyond = period.load_kw >= period.conditions["import_limit_kw"]
            slopes += is_beyond * program.model.slopes(sheddable_kw, solution)
            per_cost = share * program.per_lec / period.levelised_demand_kwh if share else np.nan
            prices.append(slopes / (per_cost * period.weight * period.step_hours))
        return prices

    def of(self, index: int) -> np.ndarray:
        return self.by_case[index]
