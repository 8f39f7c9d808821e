"""Pyomo equations for one step, tiled over a whole period into one sparse matrix.

Building a Pyomo object for each of a year's steps takes longer than solving the year. So the equations are
written once, for a typical step. A variable stands for an array of columns and a parameter for an array of
numbers, and each equation becomes an array of rows.
"""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from pyomo.common.collections import ComponentMap
from pyomo.core import Any as AnyValue
from pyomo.core import ConcreteModel, Constraint, Objective, Param, Var, value
from pyomo.repn.standard_repn import generate_standard_repn
from scipy import sparse

from microgrid.lp.matrix import Matrix

# Entries of some rows: each entry's row and column, and its coefficient.
Entries = tuple[np.ndarray, np.ndarray, np.ndarray]


@dataclass
class _Linear:
    """A Pyomo expression, split once into terms whose coefficients may hold parameters."""

    terms: list[tuple[Any, Any]]
    constant: Any

    @classmethod
    def of(cls, expression: Any) -> "_Linear":
        if isinstance(expression, int | float):
            return cls([], expression)
        repn = generate_standard_repn(expression, compute_values=False, quadratic=False)
        if not repn.is_linear():
            raise ValueError(f"not linear: {expression}")
        return cls(list(zip(repn.linear_vars, repn.linear_coefs, strict=True)), repn.constant)


@dataclass
class _Rows:
    body: _Linear  # at most zero, or equal to zero
    is_equality: bool
    count: int
    first: int = -1


@dataclass
class _Columns:
    at: slice
    lower: Any
    upper: Any


@dataclass
class TiledModel:
    pyomo: Any = field(default_factory=ConcreteModel)
    column_count: int = 0
    row_count: int = 0
    _columns: ComponentMap = field(default_factory=ComponentMap)
    _totals: ComponentMap = field(default_factory=ComponentMap)
    _ranges: list[_Columns] = field(default_factory=list)
    _rows: list[_Rows] = field(default_factory=list)
    _bounds: list[_Rows] = field(default_factory=list)
    _binary: list[np.ndarray] = field(default_factory=list)
    _objective: _Linear = field(default_factory=lambda: _Linear([], 0.0))
    _serial: Iterator[int] = field(default_factory=itertools.count)

    def _add(self, name: str, component: Any) -> Any:
        self.pyomo.add_component(f"{name}_{next(self._serial)}", component)
        return component

    def data(self, name: str, values: Any) -> Any:
        """A parameter with one number a step. Give it new ones with `set_value`."""
        parameter = self._add(name, Param(mutable=True, within=AnyValue))
        parameter.set_value(np.asarray(values, float))
        return parameter

    def variable(
        self, name: str, count: int = 1, lower: Any = 0.0, upper: Any = np.inf, *, binary: bool = False
    ) -> Any:
        """A variable that stands for `count` new columns."""
        at = slice(self.column_count, self.column_count + count)
        self.column_count += count
        self._ranges.append(_Columns(at, lower, 1.0 if binary else upper))
        variable = self._add(name, Var())
        self._columns[variable] = np.arange(at.start, at.stop)
        if binary:
            self._binary.append(self._columns[variable])
        return variable

    def at(self, variable: Any, positions: Any) -> Any:
        """The same variable at other steps: the one before, the last, or each step's month."""
        view = self._add(variable.name, Var())
        self._columns[view] = np.atleast_1d(self._columns[variable][positions])
        return view

    def total(self, expression: Any, count: int) -> Any:
        """The sum of an expression over `count` steps."""
        total = self._add("total", Var())
        self._totals[total] = (_Linear.of(expression), count)
        return total

    def require(self, name: str, relation: Any, count: int = 1) -> slice:
        """Impose a relation `count` times. Returns its rows: none if it only bounds a variable."""
        constraint = self._add(name, Constraint(expr=relation))
        left, right = constraint.expr.args
        rows = _Rows(_Linear.of(left - right), constraint.equality, count)
        terms = rows.body.terms
        if (
            len(terms) == 1
            and len(self._columns.get(terms[0][0], ())) == count
            and np.all(value(terms[0][1]))
        ):
            self._bounds.append(rows)
            return slice(0, 0)
        rows.first = self.row_count
        self.row_count += count
        self._rows.append(rows)
        return slice(rows.first, self.row_count)

    def minimise(self, expression: Any) -> None:
        self._objective = _Linear.of(self._add("objective", Objective(expr=expression)).expr)

    def columns(self, variable: Any) -> np.ndarray:
        return self._columns[variable]

    def evaluate(self, expression: Any, solution: np.ndarray, count: int = 1) -> np.ndarray:
        """An expression's value at each of `count` steps."""
        linear = _Linear.of(expression)
        values = np.zeros(count) + self._constant(linear)
        for rows, columns, coefficients in self._entries(linear, count):
            values += np.bincount(rows, coefficients * solution[columns], count)
        return values

    def _constant(self, linear: _Linear) -> Any:
        constant = value(linear.constant)
        for variable, coefficient in linear.terms:
            if variable in self._totals:
                summand, count = self._totals[variable]
                constant = constant + value(coefficient) * np.mean(self._constant(summand)) * count
        return constant

    def _entries(self, linear: _Linear, count: int) -> Iterator[Entries]:
        for variable, coefficient in linear.terms:
            if variable in self._totals:
                for rows, columns, coefficients in self._entries(*self._totals[variable]):
                    yield np.zeros_like(rows), columns, value(coefficient) * coefficients
            else:
                columns = self._columns[variable]
                each_step = columns if len(columns) == count else np.repeat(columns, count)
                yield np.arange(count), each_step, np.full(count, value(coefficient), float)

    def compile(self, coefficients: sparse.csc_array | None = None) -> Matrix:
        """The matrix for the parameters' present values. Pass `coefficients` if they cannot have changed."""
        lower, upper = np.empty(self.column_count), np.empty(self.column_count)
        for columns in self._ranges:
            lower[columns.at], upper[columns.at] = columns.lower, columns.upper
        for bound in self._bounds:
            ((variable, coefficient),) = bound.body.terms
            at, slope = self._columns[variable], value(coefficient)
            limit = -value(bound.body.constant) / slope
            if bound.is_equality or np.all(slope > 0):
                upper[at] = np.minimum(upper[at], limit)
            if bound.is_equality or np.all(slope < 0):
                lower[at] = np.maximum(lower[at], limit)
        row_lower, row_upper = np.full(self.row_count, -np.inf), np.empty(self.row_count)
        for rows in self._rows:
            span = slice(rows.first, rows.first + rows.count)
            row_upper[span] = -self._constant(rows.body)
            if rows.is_equality:
                row_lower[span] = row_upper[span]
        cost = np.zeros(self.column_count)
        for _, at, prices in self._entries(self._objective, 1):
            np.add.at(cost, at, prices)
        return Matrix(
            self._coefficients() if coefficients is None else coefficients,
            row_lower,
            row_upper,
            lower,
            upper,
            cost,
            float(self._constant(self._objective)),
            np.concatenate([np.empty(0, int), *self._binary]),
        )

    def _coefficients(self) -> sparse.csc_array:
        entries: list[Entries] = [(np.empty(0, int), np.empty(0, int), np.empty(0))]
        for rows in self._rows:
            entries += [(at + rows.first, *rest) for at, *rest in self._entries(rows.body, rows.count)]  # type: ignore[misc]
        at_row, at_column, numbers = map(np.concatenate, zip(*entries, strict=True))
        matrix = sparse.csc_array((numbers, (at_row, at_column)), shape=(self.row_count, self.column_count))
        matrix.eliminate_zeros()
        return matrix
