"""From the floor under a tariff that is not convex to a good answer at its true bills."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from microgrid.lp.matrix import Matrix, Solution

if TYPE_CHECKING:
    from microgrid.lp.program import Program

Solved = tuple[Matrix, Solution]
_MOST_ROUNDS = 4
_CLOSE = 1e-6  # of the objective


def at_true_bills(program: Program, first: Solved, solve: Callable[[Matrix], Solved]) -> Solved:
    """Solve again with the tariff's tangents at the last answer, until the LP's bills are the true ones.

    The best answer is returned, with the true bills in its objective and the first solution's floor.
    """
    ledgers = [operation.ledger for operation in program.operations]
    if all(ledger is None or ledger.is_convex for ledger in ledgers):
        return first
    (matrix, solution), tried = first, []
    while True:
        missing = program.per_lec * sum(
            share * ledger.missing(solution.values) / ledger.bus.period.levelised_demand_kwh
            for ledger, share in zip(ledgers, program.shares(solution), strict=True)
            if ledger
        )
        tried.append(
            (matrix, replace(solution, objective=solution.objective + missing, floor=first[1].floor))
        )
        if abs(missing) <= _CLOSE * abs(solution.objective) or len(tried) > _MOST_ROUNDS:
            return min(tried, key=lambda solved: solved[1].objective)
        for ledger in filter(None, ledgers):
            ledger.follow(ledger.grid_kw(solution.values))
        matrix, solution = solve(program.model.compile())
