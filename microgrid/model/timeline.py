"""One timeline for all the series of a site."""

import datetime
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from microgrid.errors import InputError
from microgrid.model.series import Quantity


@dataclass(frozen=True, eq=False)
class Timeline:
    stamps: pd.DatetimeIndex
    dated: bool
    step_hours: float
    columns: dict[str, np.ndarray]
    notes: tuple[str, ...]
    whole_years: tuple[range, ...]

    def _numbers(self, years: Any) -> list[int]:
        if isinstance(years, str):
            spans = [part.split("-") for part in years.split(",")]
            return [year for span in spans for year in range(int(span[0]), int(span[-1]) + 1)]
        return [years] if isinstance(years, int) else list(years)

    def select(self, years: Any = None) -> np.ndarray:
        if years is None:
            return np.arange(len(self.stamps))
        return np.concatenate(self.select_whole_years(years)[0])

    def select_whole_years(self, years: Any = None) -> tuple[list[np.ndarray], list[str]]:
        spans = self.whole_years if years is None else [self.whole_years[n - 1] for n in self._numbers(years)]
        if not spans:
            raise InputError('There is less than a year of data. Set extend = "repeat".')
        return [np.arange(span.start, span.stop) for span in spans], []

    def describe(self, steps: np.ndarray) -> str:
        return f"{self.stamps[steps[0]]:%Y-%m-%d} to {self.stamps[steps[-1]]:%Y-%m-%d}"


def align(
    series: Mapping[str, tuple[Any, Quantity]],
    *,
    timezone: str | None = None,
    step: str | None = None,
    start: datetime.date | None = None,
) -> Timeline:
    first = next(iter(series.values()))[0]
    count, year = len(first.values), round(8760 / first.step_hours)
    columns = {key: np.resize(each.values, count) for key, (each, _) in series.items()}
    years = tuple(range(n * year, (n + 1) * year) for n in range(count // year))
    return Timeline(first.stamps, first.start is not None, first.step_hours, columns, (), years)
