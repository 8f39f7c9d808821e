"""HiGHS, the solver of record, and PIQP, the fast route whose answers are checked before they count."""

from dataclasses import replace
from typing import Any, Literal

import highspy
import numpy as np
import piqp
from scipy import sparse

from microgrid.errors import InputError, SolverError
from microgrid.lp.matrix import Infeasible, Matrix, Solution, Unbounded

SolverName = Literal["auto", "highs"]
LARGE_COLUMNS = 4000  # below this the simplex method is as quick, and ends on a vertex
TOLERANCE = 1e-6  # on the primal residual, the dual residual and the duality gap
MILP_NODES = 500


def check_solver(solver: str) -> None:
    if solver not in ("auto", "highs"):
        raise InputError(f"There is no solver named {solver}. Choose auto or highs.")


def solve(matrix: Matrix, solver: SolverName, unit_kw: float, *, prove: bool = True) -> Solution:
    """Solve in units of `unit_kw`, such as the mean load, so that a site's size does not matter.

    With `prove` off, a program on which the fast route fails is called infeasible without asking HiGHS.
    """
    if len(matrix.binary):
        return solve_with_highs(matrix)
    scaled = matrix.in_units_of(unit_kw)
    solution = None
    if solver == "auto" and len(matrix.cost) >= LARGE_COLUMNS:
        solution = solve_with_piqp(scaled)
        if solution is None and not prove:
            raise Infeasible
    solution = solution or solve_with_highs(scaled)
    return replace(
        solution,
        values=np.clip(solution.values * unit_kw, matrix.lower, matrix.upper),
        objective=solution.objective * unit_kw,
        floor=solution.floor * unit_kw,
    )


def solve_with_piqp(matrix: Matrix) -> Solution | None:
    """An answer whose residuals and duality gap have been checked on the matrix, or None."""
    # An interior-point method needs room inside every bound, so fixed columns are moved to the right.
    is_free = matrix.lower < matrix.upper
    values = np.where(is_free, 0.0, matrix.lower)
    shift = matrix.coefficients @ values
    rows = matrix.coefficients[:, is_free].tocsr()
    is_used = np.diff(rows.indptr) > 0
    is_equality = is_used & (matrix.row_lower == matrix.row_upper)
    is_inequality = is_used & ~is_equality & np.isfinite(matrix.row_upper)

    solver = piqp.SparseSolver()
    # At their defaults, these call some well-posed plants infeasible.
    solver.settings.eps_primal_inf = solver.settings.eps_dual_inf = 1e-9
    solver.setup(
        sparse.csc_matrix((rows.shape[1], rows.shape[1])),
        matrix.cost[is_free],
        sparse.csc_matrix(rows[is_equality]),
        (matrix.row_upper - shift)[is_equality],
        sparse.csc_matrix(rows[is_inequality]),
        (matrix.row_lower - shift)[is_inequality],
        (matrix.row_upper - shift)[is_inequality],
        matrix.lower[is_free],
        matrix.upper[is_free],
    )
    solver.solve()
    values[is_free] = solver.result.x
    duals = np.zeros(len(shift))
    duals[is_equality] = -solver.result.y
    duals[is_inequality] = solver.result.z_l - solver.result.z_u
    floor, dual_residual = matrix.dual_bound(duals)
    solution = Solution(values, duals, float(matrix.cost @ values) + matrix.offset, floor, "piqp")
    errors = (matrix.primal_residual(values), dual_residual, solution.gap)
    return solution if all(error <= TOLERANCE for error in errors) else None


def load_highs(matrix: Matrix) -> Any:
    if not np.isfinite(matrix.cost).all() or not np.isfinite(matrix.coefficients.data).all():
        raise SolverError("The model holds a number that is not finite. Look for an extreme cost or size.")
    highs = highspy.Highs()
    highs.setOptionValue("output_flag", False)
    columns = matrix.coefficients
    integrality = np.zeros(len(matrix.cost), np.int32)
    integrality[matrix.binary] = 1
    highs.passModel(
        columns.shape[1],
        columns.shape[0],
        columns.nnz,
        highspy.MatrixFormat.kColwise,
        highspy.ObjSense.kMinimize,
        matrix.offset,
        matrix.cost,
        matrix.lower,
        matrix.upper,
        matrix.row_lower,
        matrix.row_upper,
        columns.indptr.astype(np.int32),
        columns.indices.astype(np.int32),
        columns.data,
        integrality,
    )
    return highs


def run_highs(highs: Any) -> None:
    """Solve, and raise unless there is an answer. `run()` itself reports success on infeasible models."""
    status = highspy.HighsModelStatus
    highs.run()
    if highs.getModelStatus() in (status.kUnboundedOrInfeasible, status.kUnknown, status.kSolveError):
        highs.setOptionValue("solver", "simplex")
        highs.setOptionValue("presolve", "off")
        highs.run()
    outcome = highs.getModelStatus()
    if outcome == status.kInfeasible:
        raise Infeasible
    if outcome in (status.kUnbounded, status.kUnboundedOrInfeasible):
        raise Unbounded
    has_incumbent = outcome == status.kSolutionLimit and highs.getSolution().value_valid
    if outcome != status.kOptimal and not has_incumbent:
        raise SolverError(
            f"HiGHS stopped without an answer ({highs.modelStatusToString(outcome)}). "
            "Look for a cost, price or size that is many orders of magnitude from the others."
        )


def solve_with_highs(matrix: Matrix) -> Solution:
    highs = load_highs(matrix)
    if len(matrix.binary):
        highs.setOptionValue("mip_rel_gap", 1e-7)
        highs.setOptionValue("mip_max_nodes", MILP_NODES)
    else:
        highs.setOptionValue("dual_feasibility_tolerance", 1e-9)
        highs.setOptionValue("solver", "ipm" if len(matrix.cost) >= LARGE_COLUMNS else "simplex")
    run_highs(highs)
    answer, info = highs.getSolution(), highs.getInfo()
    duals = np.array(answer.row_dual)
    floor = info.mip_dual_bound if len(matrix.binary) else matrix.dual_bound(duals)[0]
    return Solution(np.array(answer.col_value), duals, info.objective_function_value, floor, "highs")
