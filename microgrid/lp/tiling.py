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
from numpy.typing import ArrayLike
from pyomo.common.collections import ComponentMap
from pyomo.core import Any as AnyValue
from pyomo.core import ConcreteModel, Param, Var, value
from pyomo.core.expr import (
    EqualityExpression,
    identify_mutable_parameters,
    identify_variables,
    replace_expressions,
)
from pyomo.repn.standard_repn import generate_standard_repn
from scipy import sparse

from microgrid.lp.matrix import Matrix, Solution

# A Pyomo variable, parameter, expression or relation, or a plain number. Pyomo has no types to check.
type Expression = Any
# Entries of some rows: each entry's row and column, and its coefficient.
Entries = tuple[np.ndarray, np.ndarray, np.ndarray]


@dataclass
class _Linear:
    """A Pyomo expression, split once into terms whose coefficients may hold parameters."""

    terms: list[tuple[Expression, Expression]]
    constant: Expression

    @classmethod
    def of(cls, expression: Expression) -> _Linear:
        if isinstance(expression, int | float):
            return cls([], expression)
        repn = generate_standard_repn(expression, compute_values=False, quadratic=False)
        if not repn.is_linear():
            raise ValueError(f"not linear: {expression}")
        return cls(list(zip(repn.linear_vars, repn.linear_coefs, strict=True)), repn.constant)


@dataclass
class _Total:
    summand: _Linear
    groups: np.ndarray
    group_count: int


@dataclass
class Span:
    """The rows of one equation, or the columns of one variable."""

    name: str
    case: int | None  # None if all cases share it
    at: slice

    @property
    def count(self) -> int:
        return self.at.stop - self.at.start


@dataclass
class _Rows(Span):
    body: _Linear  # at most zero, or equal to zero
    is_equality: bool


@dataclass
class _Columns(Span):
    lower: ArrayLike
    upper: ArrayLike


@dataclass
class TiledModel:
    case: int | None = None  # the one whose equations are being added
    column_count: int = 0
    row_count: int = 0
    column_spans: list[_Columns] = field(default_factory=list)
    row_spans: list[_Rows] = field(default_factory=list)
    _symbols: ConcreteModel = field(default_factory=ConcreteModel)
    _columns: ComponentMap = field(default_factory=ComponentMap)
    _totals: ComponentMap = field(default_factory=ComponentMap)
    _bounds: list[_Rows] = field(default_factory=list)
    _binary: list[np.ndarray] = field(default_factory=list)
    _objective: _Linear = field(default_factory=lambda: _Linear([], 0.0))
    _serial: Iterator[int] = field(default_factory=itertools.count)

    def _add(self, name: str, component: Expression) -> Expression:
        self._symbols.add_component(f"{name}_{next(self._serial)}", component)
        return component

    def data(self, name: str, values: ArrayLike) -> Expression:
        """A parameter with one number a step. Give it new ones with `set_value`."""
        parameter = self._add(name, Param(mutable=True, within=AnyValue))
        parameter.set_value(np.asarray(values, float))
        return parameter

    def variable(
        self,
        name: str,
        count: int = 1,
        lower: ArrayLike = 0.0,
        upper: ArrayLike = np.inf,
        *,
        binary: bool = False,
    ) -> Expression:
        """A variable that stands for `count` new columns."""
        at = slice(self.column_count, self.column_count + count)
        self.column_count += count
        self.column_spans.append(_Columns(name, self.case, at, lower, 1.0 if binary else upper))
        variable = self._add(name, Var())
        self._columns[variable] = np.arange(at.start, at.stop)
        if binary:
            self._binary.append(self._columns[variable])
        return variable

    def at(self, variable: Expression, positions: int | slice | np.ndarray) -> Expression:
        """The same variable at other steps: the one before, the last, or each step's month."""
        view = self._add(variable.local_name, Var())
        self._columns[view] = np.atleast_1d(self._columns[variable][positions])
        return view

    def total(
        self, expression: Expression, count: int, groups: np.ndarray | None = None, group_count: int = 1
    ) -> Expression:
        """The sum of an expression over `count` steps, or its sum in each of `group_count` groups.

        `groups` numbers each step's group from 0. A step with -1 is in none.
        """
        total = self._add("total", Var())
        groups = np.zeros(count, int) if groups is None else groups
        self._totals[total] = _Total(_Linear.of(expression), groups, group_count)
        return total

    def shifted(self, expression: Expression, positions: np.ndarray) -> Expression:
        """As `at`, for a whole expression. What has one value for all steps stays as it is."""
        others = {
            id(leaf): self.at(leaf, positions)
            if leaf.is_variable_type()
            else self.data(leaf.local_name, leaf.value[positions])
            for leaf in self._by_step(expression)
        }
        return replace_expressions(expression, others)

    def varies(self, expression: Expression) -> bool:
        """Whether an expression has a value for each step."""
        return bool(self._by_step(expression))

    def has_total(self, expression: Expression) -> bool:
        return any(variable in self._totals for variable in identify_variables(expression))

    def _by_step(self, expression: Expression) -> list[Expression]:
        variables = [each for each in identify_variables(expression) if len(self._columns.get(each, ())) > 1]
        return variables + [each for each in identify_mutable_parameters(expression) if np.ndim(each.value)]

    def require(self, name: str, relation: Expression, count: int = 1) -> slice:
        """Impose a relation `count` times. Returns its rows: none if it only bounds a variable."""
        left, right = relation.args
        at = slice(self.row_count, self.row_count + count)
        rows = _Rows(name, self.case, at, _Linear.of(left - right), isinstance(relation, EqualityExpression))
        if self._is_bound(rows):
            self._bounds.append(rows)
            return slice(0, 0)
        self.row_count += count
        self.row_spans.append(rows)
        return at

    def _is_bound(self, rows: _Rows) -> bool:
        if len(rows.body.terms) != 1:
            return False
        ((variable, coefficient),) = rows.body.terms
        columns, slope = self._columns.get(variable, ()), value(coefficient)
        is_one_each = len(columns) == rows.count and np.all(np.diff(columns) > 0)
        return bool(is_one_each and (np.all(slope > 0) or np.all(slope < 0)))

    def minimise(self, expression: Expression) -> None:
        self._objective = _Linear.of(expression)

    def columns(self, variable: Expression) -> np.ndarray:
        return self._columns[variable]

    def evaluate(self, expression: Expression, solution: np.ndarray, count: int = 1) -> np.ndarray:
        """An expression's value at each of `count` steps."""
        linear = _Linear.of(expression)
        values = np.zeros(count) + self._constant(linear)
        for rows, columns, coefficients in self._entries(linear, count):
            values += np.bincount(rows, coefficients * solution[columns], count)
        return values

    def terms(self, expression: Expression, count: int = 1) -> tuple[sparse.csr_array, np.ndarray]:
        """An expression at each of `count` steps, as coefficients on the columns and constants."""
        linear = _Linear.of(expression)
        coefficients = self._sparse(list(self._entries(linear, count)), count)
        return coefficients.tocsr(), np.zeros(count) + self._constant(linear)

    def slopes(self, parameter: Expression, solution: Solution) -> np.ndarray:
        """How much the optimum rises with each step's value of a parameter, through that step's equations."""
        values, before = parameter.value, self.compile()
        step = 1e-6 * (abs(values).mean() or 1.0)  # small, as a column's bound may be the tightest of several
        parameter.set_value(values + step)
        after = self.compile()
        parameter.set_value(values)

        def rise(low: np.ndarray, high: np.ndarray) -> np.ndarray:
            return np.subtract(high, low, out=np.zeros(len(low)), where=np.isfinite(low))

        room = rise(before.row_upper, after.row_upper)
        by_row = solution.row_duals * (room - (after.coefficients - before.coefficients) @ solution.values)
        reduced = before.cost - before.coefficients.T @ solution.row_duals
        moved = np.where(reduced > 0, rise(before.lower, after.lower), rise(before.upper, after.upper))
        parts = [by_row[rows.at] for rows in self.row_spans]
        parts += [reduced[columns.at] * moved[columns.at] for columns in self.column_spans]
        return np.sum([part for part in parts if len(part) == len(values)], axis=0) / step

    def _constant(self, linear: _Linear) -> np.ndarray | float:
        constant = value(linear.constant)
        for variable, coefficient in linear.terms:
            if variable in self._totals:
                total = self._totals[variable]
                by_step = np.full(len(total.groups), self._constant(total.summand), float)
                sums = np.bincount(total.groups + 1, by_step, total.group_count + 1)[1:]
                constant = constant + value(coefficient) * sums
        return constant

    def _entries(self, linear: _Linear, count: int) -> Iterator[Entries]:
        for variable, coefficient in linear.terms:
            if variable in self._totals:
                total, factors = self._totals[variable], np.full(count, value(coefficient), float)
                if total.group_count != count:
                    raise ValueError(f"{total.group_count} sums cannot stand in {count} rows")
                for steps, columns, coefficients in self._entries(total.summand, len(total.groups)):
                    rows = total.groups[steps]
                    if rows.min(initial=0) < 0:
                        rows, columns, coefficients = (
                            each[rows >= 0] for each in (rows, columns, coefficients)
                        )
                    yield rows, columns, factors[rows] * coefficients
            else:
                columns = self._columns[variable]
                each_step = columns if len(columns) == count else np.repeat(columns, count)
                yield np.arange(count), each_step, np.full(count, value(coefficient), float)

    def compile(self, coefficients: sparse.csc_array | None = None) -> Matrix:
        """The matrix for the parameters' present values. Pass `coefficients` if they cannot have changed."""
        lower, upper = np.empty(self.column_count), np.empty(self.column_count)
        for columns in self.column_spans:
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
        for rows in self.row_spans:
            row_upper[rows.at] = -self._constant(rows.body)
            if rows.is_equality:
                row_lower[rows.at] = row_upper[rows.at]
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
            float(np.sum(self._constant(self._objective))),
            np.concatenate([np.empty(0, int), *self._binary]),
        )

    def _coefficients(self) -> sparse.csc_array:
        entries = [
            (at + rows.at.start, columns, coefficients)
            for rows in self.row_spans
            for at, columns, coefficients in self._entries(rows.body, rows.count)
        ]
        return self._sparse(entries, self.row_count)

    def _sparse(self, entries: list[Entries], row_count: int) -> sparse.csc_array:
        none = (np.empty(0, int), np.empty(0, int), np.empty(0))
        at_row, at_column, numbers = map(np.concatenate, zip(none, *entries, strict=True))
        matrix = sparse.csc_array((numbers, (at_row, at_column)), shape=(row_count, self.column_count))
        matrix.eliminate_zeros()
        return matrix
