"""The LP with its either-or choices held as a dispatch made them, which leaves a convex problem."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from microgrid.lp.equations import Operation
from microgrid.lp.matrix import Matrix
from microgrid.model.dispatch import Dispatch

if TYPE_CHECKING:
    from microgrid.lp.program import Program

_RESERVE_MARGIN = 1e-6  # of the load, so that a solver's rounding starts no generator


def held(program: Program, matrix: Matrix, dispatches: list[Dispatch], *, every_flow: bool = False) -> Matrix:
    """Hold whole units, which generators run, and the direction of each flow that would pay both ways."""
    matrix = replace(
        matrix, lower=matrix.lower.copy(), upper=matrix.upper.copy(), row_upper=matrix.row_upper.copy()
    )
    for name, units in program.whole_units().items():
        matrix.lower[units.column] = matrix.upper[units.column] = dispatches[0].plant.sizes[name]
    for operation, dispatch in zip(program.operations, dispatches, strict=True):
        _hold_directions(matrix, operation, dispatch, every_flow)
        _hold_generators(matrix, operation, dispatch)
    return matrix


def _hold_directions(matrix: Matrix, operation: Operation, dispatch: Dispatch, every_flow: bool) -> None:
    now, columns = operation.period.conditions, operation.model.columns
    names = [*(store.name for store in dispatch.plant.stores), "grid"]
    for name, (inward_kw, outward_kw) in zip(names, operation.opposites, strict=False):
        net_kw, inward, outward = dispatch.flow_kw(name), columns(inward_kw), columns(outward_kw)
        is_inward = net_kw >= 0 if name == "grid" else net_kw > 0
        pays = now["export_price"] > now["import_price"] if name == "grid" else now["import_price"] < 0
        matrix.upper[np.where(is_inward, outward, inward)[pays | every_flow]] = 0.0


def _hold_generators(matrix: Matrix, operation: Operation, dispatch: Dispatch) -> None:
    columns, has_spare_unit = operation.model.columns, np.zeros(operation.count, bool)
    for name, variable in operation.running_kw.items():
        running_kw, at = dispatch.running_kw(name), columns(variable)
        if name in operation.idle_kw:  # all of it runs or none, at a size that is still free
            matrix.upper[at[running_kw == 0]] = matrix.upper[
                columns(operation.idle_kw[name])[running_kw > 0]
            ] = 0.0
        else:
            matrix.lower[at] = matrix.upper[at] = running_kw
        output = columns(operation.flows[f"{name}_kw"])
        matrix.upper[output] = np.minimum(matrix.upper[output], matrix.upper[at])
        has_spare_unit |= running_kw < dispatch.plant.sizes[name] * (1 - 1e-9)
    if operation.reserve is not None:
        # The simulator starts a spare unit rather than let the reserve fall short.
        shortage_kw, rows = operation.reserve
        matrix.upper[columns(shortage_kw)[has_spare_unit]] = 0.0
        matrix.row_upper[rows] -= _RESERVE_MARGIN * operation.period.load_kw * has_spare_unit
