"""The sizes and settings that a search may choose, within bounds, whole units, a budget and an area."""

import math
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from microgrid.control.tuning import Range
from microgrid.model.capacity import Capacity
from microgrid.model.economics import pv_area_m2, upfront_cost
from microgrid.model.period import Period
from microgrid.model.plant import Plant

_TYPICAL_HOURS = {"battery": 6.0, "hydrogen": 200.0}
_SOURCE_PER_LOAD = 3.0
# Less than this share of a typical size is not worth a trip to the site, nor could it form a grid.
_LEAST_SHARE = 0.01
_STEPS_PER_SIZE = 300  # at least, so that rounding moves a size by at most a third of a per cent
_STEPS_PER_SETTING = 100


class Choice(NamedTuple):
    """One design to try: each size, and each setting that is tuned."""

    sizes: dict[str, float]
    settings: dict[str, float]


def part_name(capacity: Capacity) -> str:
    """A battery or a hydrogen store may have several sizes."""
    return capacity.size_key[1]


def part_words(plant: Plant) -> dict[str, str]:
    """What a reader calls each part: its kind, or its name if the site has several of that kind."""
    kinds = {part_name(part): part.kind for part in plant.capacities}
    return {
        name: name if [*kinds.values()].count(kind) > 1 else {"pv": "PV"}.get(kind, kind)
        for name, kind in kinds.items()
    }


def typical_size(part: Capacity, period: Period) -> float:
    per_load = (
        _TYPICAL_HOURS[part.kind] if part.unit == "kWh" else _SOURCE_PER_LOAD if part.kind == "pv" else 1.0
    )
    return per_load * float(period.demand_kw.mean())


def _decimals(value: float, steps: int) -> int:
    return -math.floor(math.log10(value / steps)) if value > 0 else 0


class Space:
    """Turns any vector into a choice that the site allows, in round numbers, and back.

    A size's coordinate is the root of what is added over its scale, so that a step is about as large for
    a tenth of the scale as for ten times it. A setting's runs from 0 to 1 over its range.
    """

    def __init__(
        self, plant: Plant, period: Period, ranges: Mapping[str, Range], near: Mapping[str, float]
    ) -> None:
        self.plant, self.ranges = plant, dict(ranges)
        self.parts = [part for part in plant.capacities if not part.is_fixed]
        self.bounds = {part.name: self._bounds(part) for part in self.parts}
        self._floor = {part.name: part.lowest for part in plant.capacities}
        self._floor |= {name: low for name, (low, _) in self.bounds.items()}
        self._least = {part.name: _LEAST_SHARE * typical_size(part, period) for part in self.parts}
        self._scale = {
            part.name: max(
                min(max(near[part.name] - low, typical_size(part, period) / 2), high - low),
                4 * (part.unit_size or 1e-9),
            )
            for part, (low, high) in zip(self.parts, self.bounds.values(), strict=True)
        }
        tops = [math.sqrt((high - low) / self._scale[name]) for name, (low, high) in self.bounds.items()]
        self.highest = np.array([*tops, *[1.0] * len(ranges)])

    def __len__(self) -> int:
        return len(self.highest)

    def _bounds(self, part: Capacity) -> tuple[float, float]:
        low, high = part.lowest, part.highest
        for store in self.plant.stores:
            if store.energy == part.name and store.start_kwh is not None:
                low = max(low, store.start_kwh)
                high = min(high, store.start_kwh / store.min_fill if store.min_fill else math.inf)
        if unit := part.unit_size:
            low = part.existing + unit * math.ceil((low - part.existing) / unit - 1e-6)
            high = part.existing + unit * float(np.floor((high - part.existing) / unit + 1e-6))
        return low, high

    def vector(self, choice: Choice) -> np.ndarray:
        """A setting that the choice lacks is off."""
        sizes = [
            math.sqrt(max(choice.sizes[name] - low, 0.0) / self._scale[name])
            for name, (low, _) in self.bounds.items()
        ]
        settings = [
            (choice.settings.get(name, off) - low) / (high - low)
            for name, (low, high, off) in self.ranges.items()
        ]
        vector = np.array([*sizes, *settings])
        # Where being off lies outside a range, it is a little beyond that end.
        return np.clip(vector, -0.01, self.highest + 0.01)

    def choice(self, vector: np.ndarray) -> Choice:
        values, settings = vector.tolist(), {}
        sizes = {
            name: low + self._scale[name] * max(value, 0.0) ** 2
            for (name, (low, _)), value in zip(self.bounds.items(), values, strict=False)
        }
        for (name, (low, high, off)), share in zip(self.ranges.items(), values[len(sizes) :], strict=True):
            is_off = (share < 0 and off <= low) or (share > 1 and off >= high)
            value = low + min(max(share, 0.0), 1.0) * (high - low)
            settings[name] = off if is_off else round(value, _decimals(high, _STEPS_PER_SETTING - 10))
        return Choice(self.allowed(sizes), settings)

    def allowed(self, wanted: Mapping[str, float]) -> dict[str, float]:
        """Every size, near these. What is over the area or the budget is scaled back."""
        sizes = self._floor | {part.name: self._rounded(part, wanted[part.name]) for part in self.parts}
        limits = self.plant.requirements
        for limit, used in ((limits.max_pv_area_m2, pv_area_m2), (limits.budget, upfront_cost)):
            if limit is not None and used(self.plant, sizes) > limit:
                sizes = self._within(sizes, limit, used)
        # A store that lacks one of its sizes does nothing, so it needs none of the others.
        idle = {part_name(part) for part in self.parts if not sizes[part.name] and part.kind == "battery"}
        return sizes | {part.name: self._floor[part.name] for part in self.parts if part_name(part) in idle}

    def step(self, part: Capacity, size: float) -> float:
        """The least change of a size."""
        return part.unit_size or 10.0 ** -_decimals(max(size, self._least[part.name]), _STEPS_PER_SIZE)

    def _rounded(self, part: Capacity, size: float, down: bool = False) -> float:
        (low, high), step = self.bounds[part.name], self.step(part, size)
        origin = part.existing if part.unit_size else 0.0
        if size - low < min(self._least[part.name], (high - low) / 2) and not part.unit_size:
            return low
        count = math.floor((size - origin) / step + (1e-9 if down else 0.5))
        return min(max(round(origin + count * step, 9), low), high)

    def _within(self, sizes: dict[str, float], limit: float, used: Callable[..., float]) -> dict[str, float]:
        def use(changes: Mapping[str, float]) -> float:
            return used(self.plant, sizes | dict(changes))

        counting = [part for part in self.parts if use({part.name: self._floor[part.name]}) < use({})]
        # Whole units stay if the others can give way.
        for giving in ([part for part in counting if not part.unit_size], counting):
            if use(floor := {part.name: self._floor[part.name] for part in giving}) <= limit:
                break
        kept = max(0.0, limit - use(floor)) / max(use({}) - use(floor), 1e-300)
        return sizes | {
            part.name: self._rounded(part, low + kept * (sizes[part.name] - low), down=True)
            for part, low in zip(giving, floor.values(), strict=True)
        }
