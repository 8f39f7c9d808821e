"""A user's own linear constraints on a sizing or an operation."""

from collections.abc import Callable, Iterator, Mapping
from typing import NoReturn

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pyomo.core.expr import EqualityExpression, InequalityExpression, RangedExpression
from pyomo.repn.standard_repn import generate_standard_repn

from microgrid.errors import InputError
from microgrid.lp.equations import Operation
from microgrid.lp.tiling import Expression
from microgrid.model.dispatch import Dispatch
from microgrid.model.equipment import HOURS_PER_YEAR
from microgrid.spelling import suggest

_ROUNDING = 1e-5  # a size that a sizing put on a limit still meets it
_NEGLIGIBLE = 1e-3  # of the mean load


class _Named(Mapping[str, Expression]):
    """Expressions by name. It remembers which were asked for."""

    def __init__(self, kind: str, expressions: Mapping[str, Expression]) -> None:
        self._kind, self._expressions = kind, expressions
        self.used: dict[str, Expression] = {}

    def __getitem__(self, name: str) -> Expression:
        if name not in self:
            raise InputError(f'The site has no {self._kind} "{name}". {suggest(str(name), self)}')
        return self.used.setdefault(name, self._expressions[name])

    def __contains__(self, name: object) -> bool:
        return name in self._expressions

    def __iter__(self) -> Iterator[str]:
        return iter(self._expressions)

    def __len__(self) -> int:
        return len(self._expressions)


class Constraints:
    """What the function given as `constraints` to `size`, `operate` or `to_pyomo` receives.

    `size[name]` is a size, in kW or kWh. `flow[column]` is a column of the dispatch table, in kW or kWh,
    and stands for every step at once. `time` holds the steps' starts. Each is combined with numbers into
    linear Pyomo relations, which `require` imposes.
    """

    __slots__ = ("_names", "_operation", "flow", "size", "time")

    def __init__(self, operation: Operation) -> None:
        self._operation, self._names = operation, list[str]()

        def symbols(named: Mapping[str, Expression]) -> dict[str, Expression]:
            # A comparison of plain numbers would reach `require` as True or False.
            return {
                name: operation.model.data(name, each) if isinstance(each, int | float) else each
                for name, each in named.items()
            }

        self.size = _Named("size", symbols(operation.sizes))
        self.flow = _Named("flow", symbols(operation.flows))
        self.time: pd.DatetimeIndex = operation.period.stamps

    def series(self, values: ArrayLike) -> Expression:
        """One number for each step, to use beside flows. A pandas series is matched by its time stamps."""
        return self._operation.model.data("series", self._each_step(values, "m.series"))

    def previous(self, expression: Expression) -> Expression:
        """The expression one step earlier. The last step comes before the first."""
        return self._operation.model.shifted(expression, np.arange(-1, len(self.time) - 1))

    def yearly(self, power_kw: Expression, where: ArrayLike | None = None) -> Expression:
        """The kWh of a power in a mean year, counting the steps at which `where` is true, or all."""
        model = self._operation.model
        _check_linear("m.yearly", power_kw)
        if model.has_total(power_kw):
            raise InputError("m.yearly takes one step's power, and was given a yearly total.")
        is_counted = model.data("is_counted", self._chosen(where, "m.yearly"))
        return HOURS_PER_YEAR * self._operation.mean(is_counted * power_kw)

    def require(self, name: str, relation: Expression, where: ArrayLike | None = None) -> None:
        """Impose a relation made with <=, >= or ==.

        One that holds flows is imposed at each step, or at those at which `where` is true.
        """
        model, label = self._operation.model, f'Constraint "{name}"'
        if isinstance(relation, RangedExpression) and not any(relation.strict):
            low, body, high = relation.args
            self.require(name, low <= body, where)
            return self.require(name, body <= high, where)
        is_inequality = isinstance(relation, InequalityExpression) and not relation.strict
        if not (is_inequality or isinstance(relation, EqualityExpression)):
            _refuse(
                label, "is not one relation of sizes or flows. Use <=, >= or ==, and m.series for an array"
            )
        difference = relation.args[0] - relation.args[1]
        _check_linear(label, difference)
        count = 1
        if model.varies(difference):
            if model.has_total(difference):
                _refuse(label, "mixes a yearly total with one step's flow. Keep to one of them")
            steps = np.flatnonzero(self._chosen(where, label))
            if not len(steps):
                _refuse(label, "applies to no step, as `where` is false throughout")
            relation, count = model.shifted(relation, steps), len(steps)
        elif where is not None:
            _refuse(label, "holds no step's flow, so `where` has nothing to choose. m.yearly takes one too")
        self._names.append(name)
        left, right = relation.args
        coefficients, constants = model.terms(left - right, count)
        if not np.isfinite(np.r_[coefficients.data, constants]).all():
            _refuse(label, "holds a number that is not finite")
        excess = constants if is_inequality else abs(constants)
        scale = abs(model.terms(right, count)[1]).max(initial=1.0)
        if coefficients.nnz or excess.max() > _ROUNDING * scale:
            model.require(name, relation, count)
        return None

    def _chosen(self, where: ArrayLike | None, label: str) -> np.ndarray:
        if where is None:
            return np.ones(len(self.time), bool)
        marks = self._each_step(where, f"{label}: `where`")
        if not np.isin(marks, (0, 1)).all():
            _refuse(f"{label}: `where`", "needs true or false for each step, as in m.time.hour < 6")
        return marks == 1

    def _each_step(self, values: ArrayLike, label: str) -> np.ndarray:
        if isinstance(values, pd.Series) and isinstance(values.index, pd.DatetimeIndex):
            values = values.reindex(self.time)
        numbers = np.asarray(values, float)
        if numbers.shape != self.time.shape or not np.isfinite(numbers).all():
            _refuse(label, f"needs a finite value for each of the {len(self.time):,} steps of m.time")
        return numbers


OwnConstraints = Callable[[Constraints], object]


class Imposed:
    """The constraints that a user's function has added to one operation."""

    def __init__(self, add: OwnConstraints, operation: Operation) -> None:
        if not callable(add):
            _refuse("`constraints`", "must be a function that takes a model m and calls m.require")
        self.operation, given = operation, Constraints(operation)
        if add(given) is not None or not given._names:
            _refuse("The constraints function", "must pass each relation to m.require, and return nothing")
        self.names, self.flows = given._names, given.flow.used
        # Without constraints nothing gains by dumping power, so the model leaves this row out.
        curtailed_kw = operation.flows["curtailed_kw"]
        operation.model.require(
            "no_dumping", curtailed_kw <= operation.production_kw + operation.dumpable_kw, operation.count
        )

    def evaded(self, dispatch: Dispatch, solution: np.ndarray) -> np.ndarray:
        """The steps at which the LP met the constraints by flowing both ways, which a dispatch cannot."""
        operation, columns = self.operation, dispatch.columns()
        is_evaded = np.zeros(operation.count, bool)
        for name, flow in self.flows.items():
            change = columns[name] - operation.model.evaluate(flow, solution, operation.count)
            is_evaded |= abs(change) > _NEGLIGIBLE * operation.period.load_kw.mean()
        return is_evaded


def _check_linear(label: str, expression: Expression) -> None:
    if isinstance(expression, np.ndarray | pd.Series | pd.Index):
        _refuse(label, "was given an array. Wrap it in m.series")
    if not generate_standard_repn(expression, compute_values=False, quadratic=False).is_linear():
        _refuse(label, "is not linear. mg.to_pyomo gives a model that takes any constraint")


def _refuse(label: str, why: str) -> NoReturn:
    raise InputError(f"{label} {why}.")
