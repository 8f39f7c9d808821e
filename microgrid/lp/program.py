"""One LP over shared sizes and one or more cases (thesis eqs. 15-17)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from microgrid.lp.constraints import Imposed, OwnConstraints
from microgrid.lp.diagnosis import check_bounded, explained
from microgrid.lp.equations import Operation, add_sizes, typical_price
from microgrid.lp.matrix import Matrix, Solution
from microgrid.lp.netting import net_dispatch
from microgrid.lp.solvers import LARGE_COLUMNS, SolverName, solve
from microgrid.lp.tiling import Expression, TiledModel
from microgrid.lp.true_bills import at_true_bills
from microgrid.lp.whole_units import WholeUnits, search_whole_units
from microgrid.model.dispatch import Dispatch
from microgrid.model.period import Period
from microgrid.model.plant import Plant

_NUDGE_PER_SIZE = 1e-4  # a size that costs nothing is no larger than it has to be
_LEAST_SHARE = 1e-3
_TINY_SIZE = 1e-6  # of the mean load


@dataclass(frozen=True)
class Case:
    name: str
    plant: Plant
    period: Period
    probability: float = 1.0
    constraints: OwnConstraints | None = None


@dataclass(frozen=True, eq=False)
class Relaxation:
    """A program's own answer. Under a tariff that is not convex, another matrix proves the floor."""

    program: Program
    solver: SolverName
    matrix: Matrix
    solution: Solution
    floor_matrix: Matrix
    floor_duals: np.ndarray

    @property
    def floor_lec(self) -> float:
        return self.program.lec_under(self.solution.floor, self.solution.values)

    @cached_property
    def netted(self) -> tuple[list[Dispatch], bool]:
        return self.program.net(self.solution.values)

    @property
    def is_runnable(self) -> bool:
        """Whether the simulator would do just this."""
        dispatches, flows_both_ways = self.netted
        return not flows_both_ways and not any(
            dispatch.ratings.terms["commits"][0]
            or any(
                each.is_lumpy and dispatch.plant.sizes[name]
                for name, each in dispatch.plant.generators.items()
            )
            for dispatch in dispatches
        )


class Program:
    """Minimise the mean LEC of the worst `tail_share` of the cases: 1 is the expectation, 0 the worst.

    With `nudged` off, nothing breaks ties, and the objective is exactly that LEC times `per_lec`.
    `commits` adds variables for the generators' running capacity, and `binaries` makes every choice whole.
    """

    def __init__(
        self,
        cases: Sequence[Case],
        tail_share: float = 1.0,
        *,
        commits: bool = False,
        binaries: bool = False,
        nudged: bool = True,
    ) -> None:
        self.cases, self.tail_share = cases, tail_share
        self.model = model = TiledModel()
        plant, period = cases[0].plant, cases[0].period
        self.unit_kw = float(period.load_kw.mean())
        self.sizes = add_sizes(model, plant)
        self.free = [part for part in plant.capacities if not part.is_fixed]
        self.operations: list[Operation] = []
        self.imposed: dict[int, Imposed] = {}  # by case

        # The objective is LEC times this factor, which makes a step's cost about 1 a kW.
        price = typical_price(plant, period)
        self.per_lec = self.unit_kw * len(period) / price
        lecs, nudges = [], []
        for index, case in enumerate(cases):
            model.case = index
            operation = Operation(model, case.plant, case.period, self.sizes, commits=commits)
            self.operations.append(operation)
            operation.add_requirements(price)
            if case.constraints is not None:
                self.imposed[index] = Imposed(case.constraints, operation)
            if binaries:
                operation.add_binaries()
            per_cost = self.per_lec / operation.period.levelised_demand_kwh
            lecs.append(per_cost * operation.yearly_cost)
            nudges.append(per_cost * price * operation.nudge / len(cases))
        model.case = None
        nudges += [_NUDGE_PER_SIZE * self.sizes[part.name] for part in self.free]
        self.tail_rows: list[slice] = []
        self.tail_scale = len(period) ** 0.5  # keeps both the level and its duals moderate
        # The simplex method resolves far smaller nudges, and a few steps give them no chance to average out.
        strength = 1.0 if model.column_count >= LARGE_COLUMNS else 0.03
        self.nudge = strength * sum(nudges) if nudged else 0.0
        model.minimise(self._risk(lecs) + self.nudge)

    def size_column(self, name: str) -> int:
        return int(self.model.columns(self.sizes[name])[0])

    def whole_units(self) -> dict[str, WholeUnits]:
        return {
            part.name: WholeUnits(self.size_column(part.name), part.existing, part.unit_size)
            for part in self.free
            if part.unit_size
        }

    def shares(self, solution: Solution) -> list[float]:
        """The weight of each case's LEC in the objective, at a solution."""
        if not self.tail_rows:
            return [case.probability if len(self.cases) > 1 else 1.0 for case in self.cases]
        shares = [abs(solution.row_duals[rows].sum()) / self.tail_scale for rows in self.tail_rows]
        return [share if share > _LEAST_SHARE else 0.0 for share in shares]

    def _risk(self, lecs: list[Expression]) -> Expression:
        if len(lecs) == 1:
            return lecs[0]
        if self.tail_share == 1:
            return sum(case.probability * lec for case, lec in zip(self.cases, lecs, strict=True))
        # Rockafellar and Uryasev's form of CVaR. Without the excesses it is eq. 17's min-max.
        model, scale = self.model, self.tail_scale
        # A variable without any bound slows PIQP by a quarter, so it gets one that cannot bind, if known.
        lowest = -np.inf if any(operation.can_earn for operation in self.operations) else -1.0
        risk = level = model.variable("lec_level", 1, lowest)
        for index, (case, lec) in enumerate(zip(self.cases, lecs, strict=True)):
            model.case = index
            excess = model.variable("lec_excess") if self.tail_share else 0.0
            self.tail_rows.append(model.require("tail", lec / scale <= level + excess))
            risk = risk + case.probability / (self.tail_share or 1) * excess
        return scale * risk

    def lec_under(self, objective: float, values: np.ndarray) -> float:
        """The LEC that a value of the objective stands for, without the nudges of this answer."""
        return float(objective - self.model.evaluate(self.nudge, values)[0]) / self.per_lec

    @property
    def own_constraints(self) -> list[str]:
        return list(dict.fromkeys(name for imposed in self.imposed.values() for name in imposed.names))

    def solve(self, matrix: Matrix, solver: SolverName, *, prove: bool = True) -> Solution:
        is_degenerate = any(each.is_paid_to_loop or each.running_kw for each in self.operations)
        return solve(replace(matrix, is_degenerate=is_degenerate), solver, self.unit_kw, prove=prove)

    def relax(self, solver: SolverName, *, prove: bool = True) -> Relaxation:
        """The linear program's own answer, in whole units and at the true bills."""
        for case in self.cases:
            if case.constraints is None:  # they may be what bounds it
                check_bounded(case.plant, case.period)
        units, solve_matrix = [*self.whole_units().values()], partial(self.solve, solver=solver, prove=prove)
        search = partial(search_whole_units, units=units, solve=solve_matrix)
        with explained(self.cases[0].plant, self.own_constraints):
            floor_matrix, first = search(self.model.compile())
            matrix, solution = at_true_bills(self, (floor_matrix, first), search)
        return Relaxation(self, solver, matrix, solution, floor_matrix, first.row_duals)

    def sizes_in(self, values: np.ndarray) -> dict[str, float]:
        """Every size, with a solver's rounding taken off."""
        sizes = {part.name: part.lowest for part in self.cases[0].plant.capacities}
        for part in self.free:
            size = float(values[self.size_column(part.name)])
            if part.unit_size:
                size = part.existing + part.unit_size * round((size - part.existing) / part.unit_size)
            near = [end for end in (part.lowest, part.highest) if abs(size - end) < _TINY_SIZE * self.unit_kw]
            sizes[part.name] = near[0] if near else size
        return sizes

    def net(self, values: np.ndarray) -> tuple[list[Dispatch], bool]:
        """Each case's dispatch, and whether any cost or constraint relied on flowing both ways at once."""
        sizes = self.sizes_in(values)
        netted = [net_dispatch(each, each.plant.with_sizes(sizes), values) for each in self.operations]
        evaded = [imposed.evaded(netted[index][0], values) for index, imposed in self.imposed.items()]
        steps = [cycling for _, cycling in netted] + evaded
        return [dispatch for dispatch, _ in netted], any(each.any() for each in steps)
