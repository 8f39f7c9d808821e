"""Forecasts of load and production. A controller sees one only if it is given one."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import ClassVar

import numpy as np

from microgrid.errors import InputError
from microgrid.io.series import read_series
from microgrid.model.period import Period
from microgrid.model.plant import Plant
from microgrid.model.ratings import production_kw
from microgrid.model.site import Site
from microgrid.spelling import suggest
from microgrid.timeseries.timeline import align

LOAD, PRODUCTION = 0, 1
MOST_HOURS_AHEAD = 14 * 24
# What is expected, at step `t`, for step `t + lead`. Both are arrays that broadcast.
Predictor = Callable[[np.ndarray, np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Outlook:
    """A forecast as issued at every step of one period."""

    predictors: tuple[Predictor, Predictor]
    period: Period

    def ahead_kw(self, which: int, t: int, steps: int) -> np.ndarray:
        """`LOAD` or `PRODUCTION` for the steps after `t`."""
        return self.predictors[which](np.array([t]), np.arange(1, steps + 1))

    def mean_kw(self, which: int, hours: float) -> np.ndarray:
        """At every step, the expected mean over the hours after it."""
        t, steps = np.arange(len(self.period)), max(1, round(hours / self.period.step_hours))
        expected = (self.predictors[which](t, np.array([lead])) for lead in range(1, steps + 1))
        return sum(expected, np.zeros(len(t))) / steps


class Forecast(ABC):
    """What a controller expects of load and production, in kW. `make_forecast` builds one."""

    kind: ClassVar[str]
    learned_from: frozenset[int] = frozenset()  # `Period.day_marks`

    @property
    def name(self) -> str:
        """As `make_forecast` takes it."""
        return self.kind

    def fitted(self, plant: Plant, training: Period) -> Forecast:
        return self

    @abstractmethod
    def predictor(self, which: int, actual_kw: np.ndarray, period: Period) -> Predictor: ...

    def issue(self, period: Period, production_kw: np.ndarray) -> Outlook:
        load = self.predictor(LOAD, period.load_kw, period)
        return Outlook((load, self.predictor(PRODUCTION, production_kw, period)), period)


def same_time_before(target: np.ndarray, last_known: np.ndarray | int, day_steps: int) -> np.ndarray:
    """`target`, moved back by whole days until it is known. It is negative before the data's start."""
    return target - day_steps * np.maximum(-((last_known - target) // day_steps), 0)


def _read_ahead(values: np.ndarray, day_steps: int) -> Predictor:
    return lambda t, lead: values[np.maximum(same_time_before(t + lead, len(values) - 1, day_steps), 0)]


@dataclass(frozen=True)
class Persistence(Forecast):
    """The mean of the same time of day over the last `days`."""

    kind: ClassVar[str] = "persistence"
    days: int = 1

    @property
    def name(self) -> str:
        return self.kind if self.days == 1 else f"{self.kind}:{self.days}"

    def predictor(self, which: int, actual_kw: np.ndarray, period: Period) -> Predictor:
        day_steps, total, seen = period.steps_per_day, actual_kw.copy(), np.ones(len(actual_kw))
        for back in range(day_steps, min(self.days * day_steps, len(actual_kw)), day_steps):
            total[back:] += actual_kw[:-back]
            seen[back:] += 1
        mean_kw = total / seen

        def predict(t: np.ndarray, lead: np.ndarray) -> np.ndarray:
            known = same_time_before(t + lead, t, day_steps)
            return mean_kw[np.where(known < 0, t, known)]

        return predict


@dataclass(frozen=True, eq=False)
class Climatology(Forecast):
    """The training data's mean for the time of day, within 15 days of the date."""

    kind: ClassVar[str] = "climatology"
    table_kw: np.ndarray | None = None  # load and production x day of the year x step of the day
    learned_from: frozenset[int] = frozenset()

    @staticmethod
    def _cells(period: Period) -> tuple[np.ndarray, np.ndarray]:
        slot = (period.hour_of_day / period.step_hours + 1e-6).astype(int) % period.steps_per_day
        return np.minimum(period.day_of_year, 365) - 1, slot

    def fitted(self, plant: Plant, training: Period) -> Climatology:
        if self.table_kw is not None:
            return self
        sums = np.zeros((3, 365, training.steps_per_day))
        for total, values in zip(
            sums, (training.load_kw, production_kw(plant, training), np.ones(1)), strict=True
        ):
            np.add.at(total, self._cells(training), values)
        # A trace of the whole year's mean fills the seasons that the training data lack.
        trace = 1e-6 * sums.mean(axis=1, keepdims=True)
        sums = sum((np.roll(sums, days, axis=1) for days in range(-15, 16)), trace)
        table_kw = sums[:2] / np.maximum(sums[2], 1e-30)
        return replace(self, table_kw=table_kw, learned_from=training.day_marks)

    def predictor(self, which: int, actual_kw: np.ndarray, period: Period) -> Predictor:
        if self.table_kw is None:
            raise ValueError("fitted() builds the table first")
        day, slot = self._cells(period)
        now, year_kw = day * period.steps_per_day + slot, self.table_kw[which].ravel()
        return lambda t, lead: year_kw[(now[t] + lead) % len(year_kw)]


@dataclass(frozen=True)
class Perfect(Forecast):
    """What will really happen. Past the data's end, the last day repeats."""

    kind: ClassVar[str] = "perfect"

    def predictor(self, which: int, actual_kw: np.ndarray, period: Period) -> Predictor:
        return _read_ahead(actual_kw, period.steps_per_day)


@dataclass(frozen=True)
class Noisy(Forecast):
    """What will happen, times a log-normal error of mean 1, drawn each day for each day ahead.

    Its spread is `error` one day ahead, and grows with the square root of the lead.
    """

    kind: ClassVar[str] = "noisy"
    error: float = 0.2
    seed: int = 0

    @property
    def name(self) -> str:
        return f"{self.kind}:{self.error:g}:{self.seed}"

    def predictor(self, which: int, actual_kw: np.ndarray, period: Period) -> Predictor:
        day_steps, exact = period.steps_per_day, _read_ahead(actual_kw, period.steps_per_day)
        shape = (len(actual_kw) // day_steps + 1, MOST_HOURS_AHEAD // 24 + 2)
        draws = np.random.default_rng([self.seed, which]).standard_normal(shape)

        def predict(t: np.ndarray, lead: np.ndarray) -> np.ndarray:
            spread = self.error * np.sqrt(lead / day_steps)
            draw = draws[t // day_steps, (t + lead) // day_steps - t // day_steps]
            return exact(t, lead) * np.exp(spread * draw - spread**2 / 2)

        return predict


@dataclass(frozen=True, eq=False)
class Supplied(Forecast):
    """The user's own forecast of each step of the site's timeline. Persistence fills a missing one."""

    kind: ClassVar[str] = "file"
    series_kw: dict[int, np.ndarray] = field(default_factory=dict)
    label: str = "file"

    @property
    def name(self) -> str:
        return self.label

    def predictor(self, which: int, actual_kw: np.ndarray, period: Period) -> Predictor:
        if which not in self.series_kw:
            return Persistence().predictor(which, actual_kw, period)
        return _read_ahead(self.series_kw[which][period.steps], period.steps_per_day)


def _read_forecast(path: Path, site: Site) -> Supplied:
    project, timeline = site.project, site.timeline
    step = f"{round(timeline.step_hours * 3600)}s"
    with path.open("rb") as file:
        top = file.read(4096).lower()
    series = site.series
    for which, column in ((LOAD, "load_kw"), (PRODUCTION, "production_kw")):
        if column.encode() in top:
            settings = {"file": str(path), "column": column, "unit": "kW"}
            settings |= {} if timeline.dated else {"step": step}
            read = read_series(settings, "load", folder=Path.cwd(), timezone=project.timezone, key="forecast")
            series[f"forecast.{which}"] = (read, "load")
    joint = align(series, timezone=project.timezone, step=step, start=project.start)
    found = {
        which: joint.columns[key] for which in (LOAD, PRODUCTION) if (key := f"forecast.{which}") in series
    }
    if not found:
        raise InputError(f"{path} is no forecast. Give a CSV file with production_kw, load_kw or both.")
    if len(joint.stamps) != len(timeline.stamps):
        raise InputError(f"{path} does not cover the site's data. Give a forecast for each of its steps.")
    return Supplied(found, path.name)


def make_forecast(choice: str | Path | Forecast | None, site: Site | None = None) -> Forecast | None:
    """From `none`, `persistence[:DAYS]`, `climatology`, `perfect`, `noisy[:ERROR[:SEED]]` or a file."""
    if choice is None or isinstance(choice, Forecast):
        return choice
    kind, *numbers = str(choice).strip().lower().split(":")
    plain = {"none": None, "climatology": Climatology(), "perfect": Perfect(), "exact": Perfect()}
    if kind in plain and not numbers:
        return plain[kind]
    try:
        if kind == "persistence":
            (days,) = map(int, numbers or ["1"])
            if 1 <= days <= 365:
                return Persistence(days)
            raise ValueError
        if kind == "noisy":
            error, seed = [*numbers, *["0.2", "0"][len(numbers) :]]
            if 0 <= float(error) <= 2 and int(seed) >= 0:
                return Noisy(float(error), int(seed))
            raise ValueError
    except ValueError:
        raise InputError(
            f"Cannot read the forecast {choice}. Write persistence:7 for a mean of 7 days, or noisy:0.2:1 "
            "for an error of 20 % with seed 1."
        ) from None
    if Path(choice).is_file() and site is not None:
        return _read_forecast(Path(choice), site)
    kinds = ["none", "persistence", "climatology", "perfect", "noisy"]
    raise InputError(f"{choice} is neither a kind of forecast nor a file. {suggest(kind, kinds)}")
