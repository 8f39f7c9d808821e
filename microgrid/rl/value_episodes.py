"""An endless supply of episodes, cut from synthetic years."""

from collections.abc import Iterator

import numpy as np

from microgrid.control.value_inputs import Observer, calendar_of, empty_memory, period_signals
from microgrid.model.ratings import production_kw
from microgrid.rl.task import TrainingTask

_EPISODE_DAYS = 61
_PRICE_LEVEL_SPREAD = 0.3


def episodes(task: TrainingTask, observer: Observer, rng: np.random.Generator) -> Iterator[tuple]:
    """Each is the `series` that `value_policy.play` takes."""
    calendar = None
    while True:
        year, forecast = task.draw(rng)
        calendar = calendar_of(year) if calendar is None else calendar
        # Next year's prices will stand at another level.
        level = np.exp(rng.normal(0, _PRICE_LEVEL_SPREAD))
        for name, varies in zip(("import_price", "export_price"), observer.usual_prices, strict=True):
            year.conditions[name] *= level if varies else 1.0
        produced_kw = production_kw(task.plant, year)
        world = observer.inputs(period_signals(year, calendar, produced_kw, forecast), empty_memory())
        series = (
            year.conditions,
            produced_kw,
            world,
            np.diff(year.month, append=year.month[-1] + (year.years > 0.99)) != 0,
        )
        # A whole year is a ring, so that December learns from January.
        steps = np.roll(np.arange(len(year)), -rng.integers(len(year)) if year.years > 0.99 else 0)
        pieces = np.array_split(steps, max(1, round(365 * year.years / _EPISODE_DAYS)))
        for piece in rng.permutation(len(pieces)):
            yield tuple(each.take(pieces[piece], axis=0) for each in series)
