"""Which of a rule's settings bear on a plant, and a search for their best values."""

import itertools
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from microgrid.control.rule_loop import Settings
from microgrid.model.period import Period
from microgrid.model.plant import Plant

_GRID_POINTS = 5
_LEAST_STEP = 0.01  # of a setting's range
_LEAST_GAIN = 1e-6  # of the cost. A setting that gains less stays off
# Settings that gain nothing alone, so they are tried together.
_GROUPS = (
    ("charge_limit_kw",),
    ("low_fill", "high_fill"),
    ("peak_kw", "peak_fill"),
    ("charge_fill", "cheap_share", "dear_share"),
    ("export_fill", "export_share", "export_hours"),
    ("surplus_fill",),
    ("start_fill", "stop_fill", "output_share"),
    ("start_load_kw", "output_share"),
    ("reserve_fill",),
)
# As shares of each range. What a way does not name is off.
_SHAVING = {"peak_kw": 0.5, "peak_fill": 0.7}
_SCHEDULE = {"charge_fill": 0.8, "cheap_share": 0.2, "dear_share": 0.4}
_WAYS: tuple[dict[str, float], ...] = (
    {},
    {"output_share": 1.0},
    {"output_share": 0.9, "stop_fill": 0.3},
    {"output_share": 0.9, "start_load_kw": 0.4},
    {"start_fill": 0.3, "low_fill": 0.5, "reserve_fill": 0.6},
    {"low_fill": 0.2, "high_fill": 0.6},
    _SHAVING,
    _SCHEDULE,
    _SHAVING | _SCHEDULE | {"peak_fill": 0.3},
    _SCHEDULE | {"export_fill": 0.1, "export_share": 0.7, "export_hours": 0.3},
)


class Range(NamedTuple):
    low: float
    high: float
    off: float  # the value at which the setting does nothing. It may lie outside the range


def setting_ranges(plant: Plant, period: Period, decides_ahead: bool = False) -> dict[str, Range]:
    """The settings that can change what this plant does. A part whose size is free counts as built."""

    def is_built(*names: str | None) -> bool:
        return all(plant.capacity(name).highest for name in names if name)

    stores = [each for each in plant.stores if is_built(each.energy, *(e.capacity for e in each.limits))]
    has_battery = any(not store.is_seasonal for store in stores)
    now, highest_kw = period.conditions, float(period.load_kw.max())
    first_year = slice(0, 365 * period.steps_per_day)
    import_varies, export_varies = (
        np.ptp(now[f"{way}_price"][first_year]) > 0 for way in ("import", "export")
    )
    on_grid = has_battery and plant.can_import
    # Where import has one price, energy is cheap while export pays little.
    sells_dearer = plant.grid.export_from_storage and now["export_price"].max() > now["import_price"].min()
    has_cheap_periods = import_varies or (export_varies and sells_dearer)
    has_generator = has_battery and any(map(is_built, plant.generators))
    needs_backup = bool(plant.requirements.outage_hours)
    bearing = {
        ("low_fill", "high_fill"): has_battery and any(store.is_seasonal for store in stores),
        ("start_fill",): has_generator and not now["import_limit_kw"].all(),
        ("stop_fill", "output_share", "start_load_kw"): has_generator,
        ("reserve_fill",): on_grid
        and (plant.grid.outages is not None or now["import_limit_kw"].min() < highest_kw or needs_backup),
        ("peak_kw", "peak_fill"): on_grid and plant.grid.bills_peaks,
        ("cheap_share",): has_cheap_periods and (has_battery or plant.flexible),
        ("charge_fill", "dear_share"): on_grid and has_cheap_periods,
        ("surplus_fill",): on_grid and now["export_price"].max() > 0,
        ("export_fill", "export_share"): on_grid and export_varies and plant.grid.export_from_storage,
        ("export_fill", "export_hours"): on_grid and import_varies and not export_varies and sells_dearer,
        # The grid feeds a charge that was set for a surplus which has since gone.
        ("charge_limit_kw",): decides_ahead and stores and plant.can_import,
    }
    highs = dict.fromkeys(("peak_kw", "start_load_kw", "charge_limit_kw"), highest_kw)
    highs |= {"export_hours": 8.0, "cheap_share": 0.9}
    off = Settings()._asdict()
    return {
        name: Range(0.0, highs.get(name, 1.0), off[name])
        for names, bears in bearing.items()
        if bears
        for name in names
    }


def first_guesses(ranges: Mapping[str, Range]) -> list[dict[str, float]]:
    """Settings for each way of running a plant that they allow, from which a search can descend."""
    ways = [{name: share for name, share in way.items() if name in ranges} for way in _WAYS]
    return [
        {
            name: ranges[name].low + share * (ranges[name].high - ranges[name].low)
            for name, share in way.items()
        }
        for index, way in enumerate(ways)
        if way not in ways[:index]
    ]


def tune(
    cost: Callable[[dict[str, float]], float],
    ranges: Mapping[str, Range],
    start: Mapping[str, float] | None = None,
) -> dict[str, float]:
    """A grid over each group of settings in turn, then ever smaller steps. Values have three digits."""
    best = {name: each.off for name, each in ranges.items()} | dict(start or {})
    known = {tuple(best.values()): (least := cost(best))}

    def attempt(changes: Mapping[str, float], allowance: float = -_LEAST_GAIN) -> bool:
        nonlocal best, least
        values = best | {name: float(f"{value:.3g}") for name, value in changes.items()}
        if (key := tuple(values.values())) not in known:
            known[key] = cost(values)
        if is_better := known[key] < least + allowance * abs(least):
            best, least = values, known[key]
        return is_better

    groups = [names for group in _GROUPS if (names := [name for name in group if name in ranges])]
    for names in groups + groups[:-1]:
        for values in itertools.product(*(np.linspace(*ranges[name][:2], _GRID_POINTS) for name in names)):
            attempt(dict(zip(names, values, strict=True)))

    def moved(name: str, share: float) -> dict[str, float]:
        low, high, _ = ranges[name]
        return {name: min(max(min(max(best[name], low), high) + share * (high - low), low), high)}

    def gains_in_pairs(step: float) -> bool:
        """Along a ridge, one setting can move only if another makes room."""
        are_on = ([name for name in names if best[name] != ranges[name].off] for names in groups)
        pairs = [pair for names in are_on for pair in itertools.permutations(names, 2)]
        moves = itertools.product(pairs, (step, -step), (4 * step, -4 * step))
        return any(attempt(moved(one, near) | moved(other, far)) for (one, other), near, far in moves)

    step = 0.5 / (_GRID_POINTS - 1)
    while step > _LEAST_STEP:
        gains = [attempt(moved(name, share)) for name in ranges for share in (step, -step)]
        step /= 1 if any(gains) or gains_in_pairs(step) else 2
    for name, each in ranges.items():
        attempt({name: each.off}, allowance=_LEAST_GAIN)
    return best
