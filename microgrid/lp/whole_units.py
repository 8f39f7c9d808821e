"""Equipment in whole units: branch and bound around the LP's answer.

Only a few sizes are whole, so a handful of fast LP solves does what a MILP solver would take minutes for.
"""

import heapq
import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from microgrid.lp.matrix import Infeasible, Matrix, Solution
from microgrid.progress import progress

GAP = 1e-6
MOST_SOLVES = 40  # once a whole answer is known


@dataclass(frozen=True)
class WholeUnits:
    column: int
    existing: float
    unit_size: float

    def count(self, solution: Solution) -> float:
        return (solution.values[self.column] - self.existing) / self.unit_size

    def size(self, count: int) -> float:
        return self.existing + count * self.unit_size


def search_whole_units(
    matrix: Matrix, units: list[WholeUnits], solve: Callable[[Matrix], Solution]
) -> tuple[Matrix, Solution]:
    """The best whole answer found, and the matrix with those sizes fixed. Its floor holds for all others."""
    if not units:
        return matrix, solve(matrix)
    order = itertools.count()
    columns = np.array([unit.column for unit in units])
    # Each node holds its parent's floor and the bounds on the whole sizes. The search dives while it can.
    waiting = [(-math.inf, next(order), matrix.lower[columns], matrix.upper[columns])]
    diving = None
    best: Solution | None = None
    for solves in progress(itertools.count(), "Trying whole units", unit="LP"):
        if diving is None:
            is_proven = best and waiting and waiting[0][0] >= best.objective - GAP * abs(best.objective)
            if not waiting or is_proven or (best and solves >= MOST_SOLVES):
                break
            diving = heapq.heappop(waiting)
        (_, _, lower, upper), diving = diving, None
        try:
            solution = solve(matrix.with_bounds(columns, lower, upper))
        except Infeasible:
            continue
        if best and solution.floor >= best.objective:
            continue
        counts = np.array([unit.count(solution) for unit in units])
        off = abs(counts - counts.round())
        if off.max() < 1e-5:
            best = solution
            continue
        index = int(np.argmax(np.where(off < 1e-5, 0, off / (1 + counts))))
        fewer, more = upper.copy(), lower.copy()
        fewer[index] = units[index].size(math.floor(counts[index]))
        more[index] = units[index].size(math.ceil(counts[index]))
        branches = [(lower, fewer), (more, upper)][:: 1 if counts[index] % 1 < 0.5 else -1]
        nodes = [
            (solution.floor, next(order), *ends) for ends in branches if (ends[0] <= ends[1] + 1e-9).all()
        ]
        for node in nodes[1:]:
            heapq.heappush(waiting, node)
        diving = nodes[0] if nodes else None
    if best is None:
        raise Infeasible
    sizes = [unit.size(round(unit.count(best))) for unit in units]
    floor = min([best.floor] + [node[0] for node in waiting])
    return matrix.with_bounds(columns, sizes, sizes), replace(best, floor=floor)
