"""The steps that a study runs over: load, output and prices, and what each step weighs in a year."""

import zlib
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from microgrid.errors import InputError
from microgrid.model.equipment import HOURS_PER_YEAR, FlexibleLoad
from microgrid.model.grid_tables import grid_conditions, grid_notes, peak_table, prices_of, tariff_of
from microgrid.model.parts import Grid
from microgrid.model.project import Project
from microgrid.model.site import Site
from microgrid.model.tariff.bills import Prices
from microgrid.model.tariff.layout import Tariff
from microgrid.model.windows import WINDOW, window_table
from microgrid.timeseries.selection import Years
from microgrid.timeseries.timeline import Timeline

MAX_STEPS = 6_000_000
_UNEVEN_SHARE = 0.02  # of the year: less than this is only leap days and clock changes

# One record a step. Limits are 0 without a grid and during an outage.
CONDITIONS = np.dtype(
    [
        ("load_kw", float),
        ("critical_kw", float),
        ("import_price", float),
        ("export_price", float),
        ("import_limit_kw", float),
        ("export_limit_kw", float),
        ("escalation", float),  # the factor on generators' costs; grid prices include their own
    ]
)


@dataclass(frozen=True, eq=False)
class Period:
    """Nothing here depends on a size, so one period serves every design of a site."""

    timeline: Timeline
    project: Project
    grid: Grid
    flexible: tuple[FlexibleLoad, ...]
    steps: np.ndarray  # each step's position in the timeline
    conditions: np.ndarray
    output_per_kw: np.ndarray  # source x step
    weight: np.ndarray  # a step's cost or energy times this is its part of the levelised year
    project_year: np.ndarray | None = None  # from 1, on the lifetime horizon
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.steps)

    @property
    def step_hours(self) -> float:
        return self.timeline.step_hours

    @property
    def steps_per_day(self) -> int:
        return max(1, round(24 / self.step_hours))

    @property
    def years(self) -> float:
        """The period's length."""
        return len(self) * self.step_hours / HOURS_PER_YEAR

    @property
    def label(self) -> str:
        data = self.timeline.describe(np.unique(self.steps))
        return (
            data
            if self.project_year is None
            else f"{data} repeated over {self.project_year[-1]} project years"
        )

    @cached_property
    def load_kw(self) -> np.ndarray:
        return np.ascontiguousarray(self.conditions["load_kw"])

    def levelised(self, by_step: np.ndarray) -> float:
        """The yearly sum of a figure for each step."""
        # `@` would start BLAS threads, which make a search five times slower while another core is busy.
        return float(np.einsum("t,t", self.weight, by_step))

    def yearly_mean(self, by_step: np.ndarray) -> float:
        """The yearly sum of a figure for each step, with no discounting."""
        return self.levelised(by_step) if self.project_year is None else float(by_step.sum()) / self.years

    @cached_property
    def demand_kw(self) -> np.ndarray:
        """The load, with each flexible load's need at the step at which its window opens."""
        return self.load_kw + self.windows["arriving_kwh"].sum(axis=1) / self.step_hours

    @cached_property
    def levelised_demand_kwh(self) -> float:
        return self.levelised(self.demand_kw) * self.step_hours

    @cached_property
    def tariff(self) -> Tariff:
        return tariff_of(self)

    @cached_property
    def prices(self) -> Prices:
        return prices_of(self)

    @cached_property
    def peaks(self) -> np.ndarray:
        return peak_table(self)

    @cached_property
    def windows(self) -> np.ndarray:
        if not self.flexible:
            return np.zeros((len(self), 0), WINDOW)
        return window_table(self.flexible, self.stamps, self.steps, self.step_hours)

    @property
    def is_whole_years(self) -> bool:
        """Whether it ends at the time of year at which it began."""
        return self.years > 0.5 and abs(self.years - round(self.years)) < _UNEVEN_SHARE

    @cached_property
    def stamps(self) -> pd.DatetimeIndex:
        """When each step's data were taken. They repeat on the lifetime horizon."""
        return self.timeline.stamps[self.steps]

    @cached_property
    def hour_of_day(self) -> np.ndarray:
        return (self.stamps.hour + self.stamps.minute / 60).to_numpy()

    @cached_property
    def day_of_year(self) -> np.ndarray:
        return self.stamps.day_of_year.to_numpy()

    @cached_property
    def month(self) -> np.ndarray:
        """Billing months, numbered from 0."""
        starts = np.diff(self.stamps.year * 12 + self.stamps.month) != 0
        return np.concatenate([[0], np.cumsum(starts)])

    @cached_property
    def month_share(self) -> np.ndarray:
        """Each step's share of its month, so that a part month pays its part of a demand charge."""
        steps_in_month = np.bincount(self.month)[self.month]
        calendar_steps = self.stamps.days_in_month.to_numpy() * 24 / self.step_hours
        # A month that a clock change has shortened by an hour is still whole.
        is_whole = steps_in_month >= calendar_steps - 1 / self.step_hours
        return 1 / np.where(is_whole, steps_in_month, calendar_steps)

    @cached_property
    def day_marks(self) -> frozenset[int]:
        """A checksum of each day's shape, which tells whether two studies used the same data."""
        day_steps = self.steps_per_day
        days = np.unique(self.steps // day_steps)
        days = days[days < len(self.timeline.stamps) // day_steps]
        # With the day before, so that days of one shape and different heights differ.
        at = np.maximum(days[:, None] * day_steps + np.arange(-day_steps, day_steps), 0)
        shapes = []
        for key, values in sorted(self.timeline.columns.items()):
            if not key.startswith("grid."):
                by_day = values[at]
                # A scaled series is still the same data.
                shapes.append(np.rint(30_000 * by_day / (by_day.max(axis=1, keepdims=True) + 1e-300)))
        return frozenset(map(zlib.crc32, np.ascontiguousarray(np.hstack(shapes), dtype=np.int16)))

    @cached_property
    def one_step_late(self) -> Period:
        """Each step with the load, output and outages of the one before: all that is known ahead of it."""
        conditions, output_per_kw = self.conditions.copy(), np.zeros_like(self.output_per_kw)
        conditions["load_kw"][0] = conditions["critical_kw"][0] = 0.0
        for name in ("load_kw", "critical_kw", "import_limit_kw", "export_limit_kw"):
            conditions[name][1:] = self.conditions[name][:-1]
        output_per_kw[:, 1:] = self.output_per_kw[:, :-1]
        return replace(self, conditions=conditions, output_per_kw=output_per_kw)

    def coarsened(self, factor: int) -> Period:
        """Means over `factor` steps at a time: a rough, quick stand-in."""
        count = len(self) // factor

        def means(values: np.ndarray) -> np.ndarray:
            return values[..., : count * factor].reshape(*values.shape[:-1], count, factor).mean(axis=-1)

        conditions = np.empty(count, CONDITIONS)
        for name in CONDITIONS.names or ():
            conditions[name] = means(self.conditions[name])
        timeline = replace(self.timeline, step_hours=factor * self.step_hours)
        steps = self.steps[: count * factor : factor]
        return replace(
            self,
            timeline=timeline,
            steps=steps,
            conditions=conditions,
            output_per_kw=means(self.output_per_kw),
            weight=means(self.weight),
            project_year=None if self.project_year is None else self.project_year[: count * factor : factor],
        )


def select_period(site: Site, years: Years = None, *, whole_years: bool = False) -> Period:
    """The chosen data, on the site's horizon. By default those are the whole years, if there are any."""
    if site.project.horizon == "lifetime":
        return lifetime_period(site, *site.timeline.select_whole_years(years))
    if whole_years or (years is None and site.timeline.whole_years):
        chosen, notes = site.timeline.select_whole_years(years)
        return data_period(site, np.concatenate(chosen), notes)
    return data_period(site, site.timeline.select(years))


def data_period(site: Site, steps: np.ndarray, notes: list[str] | None = None) -> Period:
    """These steps, scaled to 8760 h, standing for every project year."""
    hours = site.timeline.step_hours
    # A time of year that the steps hold twice counts half each time.
    time_of_year = (steps - steps[0]) % round(HOURS_PER_YEAR / hours)
    repeats = np.bincount(time_of_year)[time_of_year]
    is_even = np.bincount(repeats).max() > (1 - _UNEVEN_SHARE) * len(steps)
    weight = np.ones(len(steps)) if is_even else 1 / repeats
    weight *= HOURS_PER_YEAR / (weight.sum() * hours)
    return _period(site, steps, weight, None, notes or [])


def lifetime_period(site: Site, data_years: list[np.ndarray], notes: list[str]) -> Period:
    """Every project year, with the data years repeated in order."""
    project = site.project
    chosen = [data_years[year % len(data_years)] for year in range(project.years)]
    if sum(map(len, chosen)) > MAX_STEPS:
        raise InputError(f"The lifetime has more than {MAX_STEPS:,} steps. Set a longer project.step.")
    if len(data_years) > project.years:
        notes = [*notes, f"The project lasts {project.years} years, so later data years were left out."]
    year = np.repeat(np.arange(1, project.years + 1), [len(steps) for steps in chosen])
    weight = (1 + project.real_discount_rate) ** -year.astype(float) / project.annuity_factor()
    return _period(site, np.concatenate(chosen), weight, year, notes)


def _period(
    site: Site,
    steps: np.ndarray,
    weight: np.ndarray,
    project_year: np.ndarray | None,
    notes: list[str],
) -> Period:
    columns = site.timeline.columns
    age: Any = 0 if project_year is None else project_year - 1
    conditions = np.zeros(len(steps), CONDITIONS)
    for key, load in site.loads.items():
        load_kw = columns[key][steps] * (1 + site.project.load_growth_per_year) ** age
        conditions["load_kw"] += load_kw
        conditions["critical_kw"] += load.critical_share * load_kw
    conditions["escalation"] = site.project.price_factor("fuel", project_year)
    output_per_kw = np.empty((len(site.plant.sources), len(steps)))
    for row, source in zip(output_per_kw, site.plant.sources, strict=True):
        row[:] = columns[f"{source.kind}.{source.name}.output"][steps] * (1 - source.ageing_per_year) ** age
    all_notes = (*site.timeline.notes, *grid_notes(site.grid, site.timeline.step_hours), *notes)
    terms = (site.project, site.grid, site.plant.flexible)
    period = Period(site.timeline, *terms, steps, conditions, output_per_kw, weight, project_year, all_notes)
    for name, values in grid_conditions(period).items():
        conditions[name] = values
    if not period.load_kw.any():
        raise InputError("The load is zero throughout, so a kWh has no cost. Check its column and years.")
    return period
