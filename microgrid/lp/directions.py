"""Choosing one direction a step for each store and the meter, where odd prices would pay for both."""

import numpy as np

from microgrid.lp.equations import Operation
from microgrid.model.dispatch import Dispatch


def against(
    operation: Operation,
    dispatch: Dispatch,
    cycling: np.ndarray | None = None,
    turns: np.ndarray | None = None,
) -> np.ndarray:
    """The columns that flow against the dispatch's net direction.

    With `cycling`, only at those steps and wherever prices pay for both ways. With `turns`, a solution,
    steps in which it flows both ways take the two directions in turn, in its proportions.
    """
    now, columns = operation.period.conditions, operation.model.columns
    names = [*(store.name for store in dispatch.plant.stores), "grid"]
    pays_to_loop = now["export_price"] > now["import_price"]
    closed = [np.empty(0, int)]
    for name, (inward_kw, outward_kw) in zip(names, operation.opposites, strict=False):
        net_kw, inward, outward = dispatch.flow_kw(name), columns(inward_kw), columns(outward_kw)
        is_inward = net_kw >= 0 if name == "grid" else net_kw > 0
        if turns is not None:
            is_both = np.minimum(turns[inward], turns[outward]) > 1e-3 * operation.period.load_kw.mean()
            share = turns[inward][is_both] / (turns[inward] + turns[outward])[is_both]
            is_inward[is_both] = np.diff(np.floor(np.cumsum(share)), prepend=0) > 0
        if cycling is None:
            is_held = np.ones(len(now), bool)
        else:
            is_held = (
                pays_to_loop if name == "grid" else (now["import_price"] < 0) | (cycling & ~pays_to_loop)
            )
        closed.append(np.where(is_inward, outward, inward)[is_held])
    return np.concatenate(closed)
