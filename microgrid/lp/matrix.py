"""A linear program as arrays, and the check that any solver's answer has to pass."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from microgrid.errors import InputError


class Infeasible(InputError):
    """No point meets every constraint."""


class Unbounded(InputError):
    """The cost falls without end."""


@dataclass(frozen=True)
class Solution:
    values: np.ndarray
    row_duals: np.ndarray  # the objective's slope in each row's bound
    objective: float
    floor: float  # proven: no point costs less
    solver: str


@dataclass(frozen=True)
class Matrix:
    """Minimise cost · x + offset, with row_lower <= coefficients x <= row_upper and lower <= x <= upper.

    A row is an equality, or has no lower limit.
    """

    coefficients: sparse.csc_array
    row_lower: np.ndarray
    row_upper: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    cost: np.ndarray
    offset: float
    binary: np.ndarray  # columns
    is_degenerate: bool = False  # many more rows bind at its optimum than it takes to fix it

    def with_bounds(
        self, columns: np.ndarray, lower: ArrayLike | None = None, upper: ArrayLike | None = None
    ) -> Matrix:
        changed = replace(self, lower=self.lower.copy(), upper=self.upper.copy())
        if lower is not None:
            changed.lower[columns] = lower
        if upper is not None:
            changed.upper[columns] = upper
        return changed

    def in_units_of(self, unit: float) -> Matrix:
        """The same program for x / unit. Its objective is divided by `unit` too."""
        return replace(
            self,
            row_lower=self.row_lower / unit,
            row_upper=self.row_upper / unit,
            lower=self.lower / unit,
            upper=self.upper / unit,
            offset=self.offset / unit,
        )

    def with_costs_over(self, divisor: float) -> Matrix:
        return replace(self, cost=self.cost / divisor, offset=self.offset / divisor)

    def primal_residual(self, values: np.ndarray) -> float:
        """The largest violation, relative to the size of the terms in its row."""
        activity = self.coefficients @ values
        over = np.maximum(self.row_lower - activity, activity - self.row_upper)
        rows = over / np.maximum(abs(self.coefficients) @ abs(values), 1.0)
        columns = np.maximum(self.lower - values, values - self.upper) / np.maximum(abs(values), 1.0)
        return float(max(rows.max(initial=0.0), columns.max(initial=0.0)))

    def dual_bound(self, row_duals: np.ndarray) -> tuple[float, float]:
        """The floor that these duals prove, and their largest push against a bound that is not there."""
        reduced = self.cost - self.coefficients.T @ row_duals
        duals = np.concatenate([row_duals, reduced])
        lower, upper = np.r_[self.row_lower, self.lower], np.r_[self.row_upper, self.upper]
        bounds = np.where(duals > 0, lower, upper)
        is_finite = np.isfinite(bounds)
        size = np.maximum(np.r_[np.zeros(len(row_duals)), abs(self.cost)], 1.0)
        residual = (abs(duals) / size)[~is_finite].max(initial=0.0)
        return self.offset + float(duals[is_finite] @ bounds[is_finite]), float(residual)
