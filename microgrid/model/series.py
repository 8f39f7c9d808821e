"""A series of one quantity on a regular step, and how pandas input becomes one."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd

from microgrid.errors import InputError

Quantity = Literal["load", "pv", "wind", "price", "outage"]


@dataclass(frozen=True, eq=False)
class TimeSeries:
    """Means over equal steps: load in kW, PV and wind in kW per kW, price per kWh, outage as 0 or 1."""

    values: np.ndarray
    step_hours: float
    start: pd.Timestamp | None = None
    typical: bool = False
    label: str = "series"
    notes: tuple[str, ...] = ()
    settings: Mapping[str, Any] = field(default_factory=dict)
    utc_offset_hint_hours: float | None = None

    @property
    def stamps(self) -> pd.DatetimeIndex:
        """The start of each step."""
        step = pd.Timedelta(seconds=round(self.step_hours * 3600))
        return pd.date_range(self.start or "2001-01-01", periods=len(self.values), freq=step)


class Schedule:
    """Values defined on the local clock, and worked out once the timeline is known."""

    label: str
    settings: Mapping[str, Any]


Profile = TimeSeries | Schedule


def from_stamps(
    stamps: pd.DatetimeIndex,
    values: Any,
    quantity: Quantity | None,
    *,
    label: str,
    typical: bool = False,
    settings: Mapping[str, Any] | None = None,
    notes: Iterable[str] = (),
    utc_offset_hint_hours: float | None = None,
) -> TimeSeries:
    """Check values in the canonical unit, stamped at each step's start, and fill their gaps."""
    step = pd.Series(stamps).diff().mode()[0]
    regular = pd.Series(np.asarray(values, float), stamps).asfreq(step).interpolate().to_numpy()
    hours = step / pd.Timedelta(hours=1)
    return TimeSeries(
        regular, hours, stamps[0], typical, label, tuple(notes), settings or {}, utc_offset_hint_hours
    )


def as_series(value: Any, quantity: Quantity, label: str) -> Profile:
    if isinstance(value, TimeSeries | Schedule):
        return value
    if isinstance(getattr(value, "index", None), pd.DatetimeIndex):
        return from_stamps(value.index, value, quantity, label=label)
    values = np.asarray(value, float)
    if values.ndim != 1:
        raise InputError(f"{label}: give one column of numbers.")
    return TimeSeries(values, 1.0, label=label)
