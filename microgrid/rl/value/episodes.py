"""An endless supply of episodes, cut from synthetic years that are varied further than a risk study's.

One year of data holds one winter. A network that saw only its days would learn that winter by heart.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter1d

from microgrid.control.forecast import Supplied
from microgrid.model.period import Period
from microgrid.model.ratings import World, production_kw
from microgrid.policies.value.inputs import calendar_of, empty_memory, period_signals
from microgrid.policies.value.player import Scene
from microgrid.policies.value.policy import CHANGES, ValuePolicy, make_scene
from microgrid.rl.task import FEW_DAYS, LOAD_LEVEL_SPREAD, OUTPUT_LEVEL_SPREAD, TrainingTask, has_seasons

_EPISODE_DAYS = 61
_ERRATIC_SHARE = 0.3  # of the load's spread, that its usual day does not explain
_PRICE_LEVEL_SPREADS = (0.3, 0.7)  # the least and the most
_SUN_SPELL_SPREAD = 0.3
_SPELL_DAYS = 15
_SOLSTICE_DAY = 172
_LEAST_LIKENESS = 0.85


class _Variety(NamedTuple):
    days_with_peak: int  # of an episode
    load_spread_with_peak: float
    wind_spell_spread: float


# Tuned on Rye's train file. Few days make small rounds, which learn less from so much variety.
_FOR_MANY_DAYS, _FOR_FEW_DAYS = _Variety(12, 0.3, 0.6), _Variety(4, 0.15, 0.3)


def episodes(task: TrainingTask, policy: ValuePolicy, rng: np.random.Generator) -> Iterator[Scene]:
    """Each is some steps, as this policy sees them."""
    observer, bills_peaks = policy.observer(), task.plant.grid.bills_peaks
    # The policy soon leaves a low peak behind, so only many fresh starts show what one is worth.
    variety = _FOR_FEW_DAYS if task.has_few_days else _FOR_MANY_DAYS
    days = variety.days_with_peak if bills_peaks else _EPISODE_DAYS
    years = task.years(rng)
    first, _ = next(years)
    calendar, count, is_ring = calendar_of(first.stamps), len(first), first.years > 0.99
    peaks = task.card.demand.priced(first.peaks, first.stamps)
    peaks["ends"][-1] = is_ring and first.stamps[0].day == 1
    clear_kw = observer.clear_kw[np.minimum(first.day_of_year, 365) - 1, first.hour_of_day.astype(int)]
    is_solar = all(source.kind == "pv" for source in task.plant.sources)
    mirrored = _mirror(task, first, observer.clear_kw) if is_ring and is_solar else None
    spell_spread = _SUN_SPELL_SPREAD if is_solar else variety.wind_spell_spread
    price_spread = _price_level_spread(task)
    # Unseen seasons will bring other loads and outputs, and a peak turns on the load's level.
    lacks_seasons = not has_seasons(task.training)
    varies_load = lacks_seasons or bills_peaks
    # A few erratic days would be learned by heart, unless they also come early or late, or on other dates.
    moves_load = task.has_few_days and _is_erratic(task.training, observer.usual_load_kw)
    for year, forecast in years:
        produced_kw = production_kw(task.plant, year)
        if not isinstance(forecast, Supplied):
            if mirrored is not None and rng.random() < 0.5:
                produced_kw = produced_kw[mirrored]
            produced_kw = _with_spells(produced_kw, clear_kw, year.steps_per_day, spell_spread, rng)
            if lacks_seasons:
                produced_kw *= np.exp(rng.normal(0, OUTPUT_LEVEL_SPREAD))
        if varies_load:
            load_level = np.exp(
                rng.normal(0, variety.load_spread_with_peak if bills_peaks else LOAD_LEVEL_SPREAD)
            )
            days_later = rng.integers(FEW_DAYS) * ("weekend" not in observer.names)
            shift = days_later * year.steps_per_day + round(rng.integers(-1, 2) / year.step_hours)
            for name in ("load_kw", "critical_kw"):
                year.conditions[name] = np.roll(year.conditions[name], shift * moves_load) * load_level
        # Next year's market will stand at another level.
        level = np.exp(rng.normal(0, price_spread))
        for name in task.market_prices:
            year.conditions[name] *= level
        world = World(year.conditions, produced_kw, peaks, year.windows, np.empty((count, 0)))
        actual = world if task.decides_ahead else None
        if actual:
            year = year.one_step_late
            world = actual._replace(conditions=year.conditions, production_kw=np.roll(produced_kw, 1))
        signals = period_signals(year, calendar, world, forecast)
        whole = make_scene(observer, policy.weights.get(CHANGES), signals, empty_memory(), world, actual)
        # A whole year is a ring, so that December learns from January.
        steps = np.roll(np.arange(count), rng.integers(count) * is_ring)
        pieces = np.array_split(steps, max(1, round(365 * year.years / days)))
        for piece in rng.permutation(len(pieces)):
            at = pieces[piece]
            changes_kw = None if whole.changes_kw is None else whole.changes_kw[at]
            yield Scene(world.at(at), whole.inputs, at, actual and actual.at(at), changes_kw)


def _price_level_spread(task: TrainingTask) -> float:
    """A market that moved far from month to month may move as far again."""
    training, spreads = task.training, [0.0]
    for name in task.market_prices:
        monthly = pd.Series(abs(training.conditions[name])).groupby(training.month).mean()
        spreads.append(np.log(monthly[monthly > 0].to_numpy()).std())
    return float(np.clip(max(spreads), *_PRICE_LEVEL_SPREADS))


def _is_erratic(training: Period, usual_kw: np.ndarray) -> bool:
    unusual_kw = training.load_kw - usual_kw[training.hour_of_day.astype(int)]
    return bool(unusual_kw.std() > _ERRATIC_SHARE * training.load_kw.std())


def _mirror(task: TrainingTask, year: Period, clear_kw: np.ndarray) -> np.ndarray | None:
    """The steps that run a year backwards about the solstice's noon, if its sun looks the same that way."""
    produced_kw = production_kw(task.plant, year)
    by_day, by_hour = clear_kw.sum(axis=1), clear_kw.sum(axis=0)
    if not (np.ptp(by_day) > 1e-6 * by_day.max() and np.ptp(by_hour) > 0 and produced_kw.any()):
        return None
    noon = np.average(year.hour_of_day, weights=produced_kw)
    for profile, middle in ((by_day, _SOLSTICE_DAY - 1), (by_hour, noon)):
        backwards = profile[(round(2 * middle) - np.arange(len(profile))) % len(profile)]
        if np.corrcoef(profile, backwards)[0, 1] < _LEAST_LIKENESS:
            return None
    midnight = np.argmin(abs(year.day_of_year - _SOLSTICE_DAY) + year.hour_of_day / 24)
    return (round(2 * (midnight + noon / year.step_hours)) - np.arange(len(year))) % len(year)


def _with_spells(
    produced_kw: np.ndarray, clear_kw: np.ndarray, day_steps: int, spread: float, rng: np.random.Generator
) -> np.ndarray:
    """Some weeks made duller and others brighter. No output and full output stay as they are."""
    noise = rng.standard_normal(len(produced_kw) // day_steps + 1 + 8 * _SPELL_DAYS)
    spells = gaussian_filter1d(noise, _SPELL_DAYS, mode="wrap") * math.sqrt(
        2 * math.sqrt(math.pi) * _SPELL_DAYS
    )
    power = np.repeat(np.exp(spread * spells), day_steps)[: len(produced_kw)]
    full_kw = np.maximum(clear_kw, produced_kw) + 1e-12
    return full_kw * (np.maximum(produced_kw, 0.0) / full_kw) ** power
