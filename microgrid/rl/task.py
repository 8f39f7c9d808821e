"""What a learner is given: a plant, data to train on, and other data to be judged on."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from microgrid.control.forecast import LOAD, PRODUCTION, Forecast, Noisy, Supplied, make_forecast
from microgrid.control.starts import with_starts
from microgrid.errors import InputError
from microgrid.model.period import Period, data_period
from microgrid.model.plant import Plant
from microgrid.model.site import Site
from microgrid.model.synthetic import SyntheticYears
from microgrid.policies.plant_card import PlantCard, is_market
from microgrid.policies.policy import Policy
from microgrid.rl.steering import STEERED
from microgrid.timeseries.selection import Years

LEAST_TRAINING_DAYS = 7
FEW_DAYS = 90
_LONGEST_UNSEEN_DAYS = 62  # with a longer gap in the year, the season would be guessed, so it is left out
# Where seasons are missing, they will bring other loads and outputs. These are the spreads of their logs.
LOAD_LEVEL_SPREAD = 0.3
OUTPUT_LEVEL_SPREAD = 0.45
_SEAM_HOURS = 4
_TRIAL_LEVELS = ((0, 0), (-1.4, 0.5), (1.4, -0.5), (0.5, 1.4), (-0.5, -1.4))  # of load and output, in spreads


class Trial(NamedTuple):
    """A run that candidates are scored on."""

    period: Period
    forecast: Forecast | None


def has_seasons(period: Period) -> bool:
    days = np.unique(period.day_of_year)
    return bool(np.diff(days, append=days[0] + 365).max() <= _LONGEST_UNSEEN_DAYS)


@dataclass(frozen=True, eq=False)
class TrainingTask:
    site: Site
    plant: Plant  # with every size and start fixed
    training: Period  # it has gaps where blocks are held out
    trials: tuple[Trial, ...]  # made of the validation data alone
    forecast: Forecast | None  # fitted
    seed: int
    learned_from: frozenset[int]
    notes: tuple[str, ...]
    decides_ahead: bool = False
    earlier: Policy | None = None  # to start from

    @cached_property
    def card(self) -> PlantCard:
        return PlantCard.of(self.plant, self.training)

    @property
    def steered(self) -> list[str]:
        """The site's requirements that depend on how it is run over a year."""
        return self.plant.requirements.stated(*STEERED)

    @property
    def has_few_days(self) -> bool:
        return len(self.training) < FEW_DAYS * self.training.steps_per_day

    @cached_property
    def market_prices(self) -> list[str]:
        prices = ("import_price", "export_price")
        return [name for name in prices if is_market(self.training.conditions[name])]

    def as_seen(self, period: Period) -> Period:
        return period.one_step_late if self.decides_ahead else period

    def years(self, rng: np.random.Generator, **options: Any) -> Iterator[tuple[Period, Forecast | None]]:
        """Endless synthetic years from the training data, each with the forecast to issue on it."""
        synthetic = SyntheticYears(self.training, **options)
        while True:
            yield _draw(synthetic, self.training, self.forecast, rng)

    def policy[AnyPolicy: Policy](
        self, kind: type[AnyPolicy], weights: dict[str, np.ndarray], details: dict[str, Any]
    ) -> AnyPolicy:
        """A candidate, with its own copy of the weights."""
        copies = {name: np.array(tensor) for name, tensor in weights.items()}
        origin: dict[str, Any] = {
            key: getattr(self, key) for key in ("seed", "learned_from", "decides_ahead")
        }
        return kind(self.card, copies, details, self.forecast, **origin)


def _draw(
    years: SyntheticYears, real: Period, forecast: Forecast | None, rng: np.random.Generator
) -> tuple[Period, Forecast | None]:
    recipe = years.draw_recipe(rng)
    if isinstance(forecast, Noisy):
        forecast = replace(forecast, seed=int(rng.integers(2**31)))
    if not isinstance(forecast, Supplied):
        return _smoothly_joined(years.build(recipe), years.origins(recipe.weather_day)), forecast
    # A file's forecasts move with the days that they were made for, and those days are left unscaled.
    year = years.build(recipe._replace(output_factor=np.ones_like(recipe.output_factor)))
    days, moved = {LOAD: recipe.load_day, PRODUCTION: recipe.weather_day}, {}
    for which, series_kw in forecast.series_kw.items():
        moved[which] = np.zeros_like(series_kw)
        moved[which][year.steps] = series_kw[real.steps[years.origins(days[which])]]
    return year, replace(forecast, series_kw=moved)


def _smoothly_joined(year: Period, origins: np.ndarray) -> Period:
    """Where two blocks meet, the wind would change at a stroke, and a policy would learn to fear that."""
    seams, output = np.flatnonzero(np.diff(origins) != 1) + 1, year.output_per_kw
    count = round(_SEAM_HOURS / year.step_hours)
    seams = seams[seams + count < len(year)]
    before = output[:, seams - 1]
    for later in range(count):
        output[:, seams + later] += (before - output[:, seams + later]) * (1 - (later + 1) / (count + 1))
    return year


def _is_held_out(period: Period) -> tuple[np.ndarray, int]:
    """Which steps lie in the middle block of every five, and the days in a block."""
    day_steps = period.steps_per_day
    after_midnight = round(float(period.hour_of_day[0]) / period.step_hours)
    _, day = np.unique((period.steps - period.steps[0] + after_midnight) // day_steps, return_inverse=True)
    block_days = int(np.clip(day[-1] // 15, 1, 6))
    return day // block_days % 5 == 2, block_days


def _held_out_trials(held_out: Period, whole: Period, forecast: Forecast | None) -> tuple[Trial, ...]:
    """Blocks laid end to end would rush through the seasons, so they are drawn out over the data's span.

    A few days of one season would favour whatever is tuned to that season, so they also stand in for others.
    """
    years, rng, trials = SyntheticYears(held_out, whole), np.random.default_rng(0), []
    is_whole = has_seasons(whole) or isinstance(forecast, Supplied)
    for load, output in _TRIAL_LEVELS[: 1 if is_whole else None]:
        trials.append(Trial(*_draw(years, held_out, forecast, rng)))
        period = trials[-1].period
        period.output_per_kw[:] *= np.exp(output * OUTPUT_LEVEL_SPREAD)
        for name in ("load_kw", "critical_kw"):
            period.conditions[name] *= np.exp(load * LOAD_LEVEL_SPREAD)
    return tuple(trials)


def make_task(
    site: Site,
    train_years: Years = None,
    validation_years: Years = None,
    forecast: str | Path | Forecast | None = None,
    seed: int = 0,
    decides_ahead: bool = False,
    earlier: Policy | None = None,
) -> TrainingTask:
    site.plant.sizes  # noqa: B018 (a missing size is the first thing to report)
    train_steps = site.timeline.select(train_years)
    if validation_years is not None:
        validation_steps = site.timeline.select(validation_years)
        if train_years is None:
            train_steps = np.setdiff1d(train_steps, validation_steps)
        elif np.isin(validation_steps, train_steps).any():
            raise InputError(
                "The training and validation years overlap. Keep them apart, or leave the validation "
                "years out, and blocks of the training data are held out."
            )
    days = len(train_steps) * site.timeline.step_hours / 24
    if days < LEAST_TRAINING_DAYS:
        raise InputError(f"There are {days:g} days to train on. Give at least {LEAST_TRAINING_DAYS}.")
    whole = training = data_period(site, train_steps)
    if validation_years is None:
        is_held_out, block_days = _is_held_out(whole)
        training = data_period(site, train_steps[~is_held_out])
        validation = data_period(site, train_steps[is_held_out])
        note = (
            f"No validation years were given, so a fifth of the training data ({whole.label}) was held "
            f"out, in {block_days}-day blocks. The validation cost is that of a synthetic run made of them."
        )
    else:
        validation = data_period(site, validation_steps)
        note = f"Trained on {training.label}; the best on {validation.label} was kept."
    learned_from = whole.day_marks | validation.day_marks | (earlier.learned_from if earlier else frozenset())
    asked = make_forecast(forecast, site)
    fitted = asked and asked.fitted(site.plant, training)
    is_given = validation_years is not None
    trials = (Trial(validation, fitted),) if is_given else _held_out_trials(validation, whole, fitted)
    plant, start_notes = with_starts(site, trials[0].period, whole)
    notes = [*training.notes, note, *start_notes, *_not_learned(site)]
    data = training, trials, fitted
    return TrainingTask(site, plant, *data, seed, learned_from, tuple(notes), decides_ahead, earlier)


def _not_learned(site: Site) -> list[str]:
    notes = []
    if any(charge.ratchet for charge in site.grid.demand.values()):
        notes.append("It learns each month's peak at that month's price. Validation bills the ratchet too.")
    if site.project.horizon == "lifetime":
        notes.append("It learns on the data as they are, without load_growth_per_year or ageing_per_year.")
    if site.scenario:
        notes.append("It learns on the site as stated, without its [[scenario]] tables.")
    return notes
