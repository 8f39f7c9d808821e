"""A search over sizes for a cost with kinks and steps, within bounds, whole units, a budget and an area."""

import itertools
import math
from collections.abc import Callable, Mapping
from contextlib import suppress

import numpy as np
from scipy.optimize import minimize

from microgrid.model.economics import pv_area_m2, upfront_cost
from microgrid.model.period import Period
from microgrid.model.plant import Plant

_PRECISION = 1e-3  # of each variable's scale
_GAIN = 2e-5  # a restart that gains less than this share of the cost has found nothing
_FRUITLESS_RESTARTS = 3
_TYPICAL_HOURS = {"battery": 6.0, "hydrogen": 200.0}
_SOURCE_PER_LOAD = 3.0


class Space:
    """The sizes that a site leaves free, followed by any of a controller's shares, as one vector."""

    def __init__(self, plant: Plant, period: Period, shares: tuple[str, ...] = ()) -> None:
        self.plant, self.shares = plant, shares
        self.parts = [part for part in plant.capacities if not part.is_fixed]
        bounds = {part.name: [part.lowest, part.highest] for part in self.parts}
        for store in plant.stores:
            if store.energy in bounds and store.start_kwh is not None:
                low, high = bounds[store.energy]
                most = store.start_kwh / store.min_fill if store.min_fill else math.inf
                bounds[store.energy] = [max(low, store.start_kwh), min(high, most)]
        self.lowest, self.highest = np.array([*bounds.values(), *[[0.0, 1.0]] * len(shares)]).T
        self.unit = np.array([part.unit_size or 0.0 for part in self.parts] + [0.0] * len(shares))
        self.existing = np.array([part.existing for part in self.parts] + [0.0] * len(shares))
        self.lowest = self._in_units(self.lowest - 1e-6 * self.unit, np.ceil, self.lowest)
        self.highest = self._in_units(self.highest + 1e-6 * self.unit, np.floor, self.highest)
        per_load = [
            _TYPICAL_HOURS[part.kind]
            if part.unit == "kWh"
            else _SOURCE_PER_LOAD
            if part.kind == "pv"
            else 1.0
            for part in self.parts
        ]
        self.typical = np.array([*(period.load_kw.mean() * np.array(per_load)), *[1.0] * len(shares)])

    def _in_units(self, point: np.ndarray, rounding: np.ufunc, otherwise: np.ndarray) -> np.ndarray:
        unit = np.where(self.unit > 0, self.unit, 1.0)
        whole = self.existing + unit * rounding((point - self.existing) / unit)
        return np.where(self.unit > 0, whole, otherwise)

    def sizes(self, point: np.ndarray) -> dict[str, float]:
        return {part.name: float(size) for part, size in zip(self.parts, point, strict=False)}

    def share_values(self, point: np.ndarray) -> dict[str, float]:
        return dict(zip(self.shares, point[len(self.parts) :].tolist(), strict=True))

    def point(self, values: Mapping[str, float], shares: Mapping[str, float]) -> np.ndarray:
        return np.array([values[part.name] for part in self.parts] + [shares[name] for name in self.shares])

    def allowed(self, point: np.ndarray) -> np.ndarray:
        """A point nearby that the site allows. What is over the area or the budget is scaled back."""
        point = np.clip(point, self.lowest, self.highest)
        if self.unit.any():
            point = self._in_units(point, np.rint, point)
        wanted = self.plant.requirements
        for limit, used in ((wanted.max_pv_area_m2, pv_area_m2), (wanted.budget, upfront_cost)):
            if limit is not None:
                point = self._within(point, limit, used)
        return point

    def _within(self, point: np.ndarray, limit: float, used: Callable[..., float]) -> np.ndarray:
        fixed = {part.name: part.lowest for part in self.plant.capacities}

        def use(sizes: np.ndarray) -> float:
            return used(self.plant, fixed | self.sizes(sizes))

        if use(point) <= limit:
            return point
        counts = np.array([use(self.lowest + step) > use(self.lowest) for step in np.eye(len(point))])
        # Whole units stay if the others can give way.
        floor = np.where(counts & (self.unit == 0), self.lowest, point)
        if use(floor) > limit:
            floor = np.where(counts, self.lowest, point)
        kept = max(0.0, limit - use(floor)) / max(use(point) - use(floor), 1e-300)
        point = floor + kept * (point - floor)
        return self._in_units(point + 1e-9 * self.unit, np.floor, point)


class _OutOfRuns(Exception):
    pass


def search(
    cost: Callable[[np.ndarray], float], space: Space, start: np.ndarray, most_runs: int
) -> np.ndarray:
    """The cheapest allowed point found in at most `most_runs` calls of `cost`.

    Nelder and Mead's simplex stalls on kinks, so it starts again from the best point, turned at random and
    at several widths, until that gains nothing. Each part is then tried at its least, where a simplex seldom
    lands, and whole units one up and one down.
    """
    scale = np.maximum.reduce([start, space.typical / 2, 2 * space.unit])
    known: dict[tuple[float, ...], float] = {}
    rng = np.random.default_rng(0)

    def cost_near(point: np.ndarray) -> float:
        allowed = space.allowed(point)
        if (key := tuple(allowed)) not in known:
            if len(known) >= most_runs:
                raise _OutOfRuns
            known[key] = cost(allowed)
        # A slight slope leads the simplex back from where nothing is allowed.
        outside = np.maximum(abs(point - allowed) - space.unit / 2, 0.0) / scale
        return known[key] + 1e-2 * abs(known[key]) * float(outside @ outside)

    def best() -> tuple[np.ndarray, float]:
        key = min(known, key=known.__getitem__)
        return np.array(key), known[key]

    def descend(centre: np.ndarray, width: float, axes: np.ndarray) -> None:
        count = axes.shape[1]
        if not count:
            cost_near(centre)
            return
        turn = np.linalg.qr(rng.normal(size=(count, count)))[0] if len(known) > 1 else np.eye(count)
        options = {
            "initial_simplex": np.vstack([np.zeros(count), width * turn]),
            "xatol": _PRECISION,
            "fatol": _GAIN * abs(best()[1]),
            "adaptive": count > 2,
            "maxfev": 100 * count,
        }
        minimize(
            lambda move: cost_near(centre + scale * (axes @ move)),
            np.zeros(count),
            method="Nelder-Mead",
            options=options,
        )

    def gains(step: Callable[..., None], *arguments: object) -> bool:
        before = best()[1]
        step(*arguments)
        return best()[1] < before - _GAIN * abs(before)

    every_axis = np.eye(len(start))
    with suppress(_OutOfRuns):
        cost_near(start)
        for axis in every_axis[: len(space.parts)]:
            cost_near(np.where(axis, space.lowest, start))
        widths, fruitless = itertools.cycle((0.25, 1.0, 0.05)), 0
        while fruitless < _FRUITLESS_RESTARTS:
            fruitless = 0 if gains(descend, best()[0], next(widths), every_axis) else fruitless + 1
        for axis in every_axis[: len(space.parts)]:
            if (point := best()[0]) @ axis > space.lowest @ axis:
                descend(np.where(axis, space.lowest, point), 0.1, every_axis[:, axis == 0])
        moves = [sign * move for move in np.diag(space.unit) if move.any() for sign in (1, -1)]
        while any(gains(descend, best()[0] + move, 0.1, every_axis[:, space.unit == 0]) for move in moves):
            pass
    return best()[0]
