"""Running a policy one step at a time, from measurements. It needs neither torch nor a site file."""

import math
from collections.abc import Callable, Mapping, Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from microgrid.control.controller import PRICES_AHEAD_HOURS
from microgrid.control.observation import Observation
from microgrid.errors import InputError
from microgrid.model.period import CONDITIONS
from microgrid.model.ratings import Ratings, World, first_state
from microgrid.model.windows import WINDOW, window_table
from microgrid.policies.demand import OVERALL
from microgrid.policies.plant_card import PlantCard
from microgrid.simulator.kernel import step

FORECAST_HOURS = (24, 48)  # a policy's forecast is the mean production over these spans
_WHOLE_STEP = 0.9  # calls this share of a step apart are taken to be a step apart


class Moment(NamedTuple):
    """One live call."""

    seen: Observation  # its step lasts until the next call is expected
    ratings: Ratings  # over that time
    world: World  # this row, then the policy's steps as far as prices are published
    stamps: pd.DatetimeIndex  # of those rows
    forecast_kw: tuple[float, ...]  # the mean production expected over `FORECAST_HOURS`, if any is
    begins_step: bool  # it is the first call in one of the policy's steps


Decider = Callable[[Moment], np.ndarray]  # it gives the commands


def _number(name: str, value: Any, lowest: float = -math.inf) -> float:
    if not isinstance(value, Real) or not math.isfinite(value) or value < lowest:
        at_least = f" of {lowest:g} or more" if math.isfinite(lowest) else ""
        raise InputError(f"{name} is {value!r}. Give a finite number{at_least}.")
    return float(value)


def _hours_between(first: pd.Timestamp, last: pd.Timestamp) -> float:
    span = last - first if first.tz and last.tz else last.tz_localize(None) - first.tz_localize(None)
    return span.total_seconds() / 3600


class LiveController:
    """From `Policy.start()`. It keeps the recent past, so call `step` once or more in each step."""

    def __init__(
        self, plant: PlantCard, decide: Decider, has_forecast: bool, is_ahead: bool, end: Any
    ) -> None:
        self._plant, self._decide, self._has_forecast, self._is_ahead = plant, decide, has_forecast, is_ahead
        self._end = None if end is None else self._on_site_clock("end", end)
        self._first_time: pd.Timestamp | None = None
        self._last_time: pd.Timestamp | None = None
        self._state = first_state(plant.ratings)

    def step(
        self,
        time: Any,
        load_kw: float,
        production_kw: float,
        levels_kwh: Mapping[str, float],
        *,
        import_price: float | Sequence[float] | None = None,
        export_price: float | Sequence[float] | None = None,
        grid_is_up: bool = True,
        critical_load_kw: float | None = None,
        forecast_kw: Sequence[float] | None = None,
        peak_import_kw: float | Mapping[str, float] | None = None,
        owed_kwh: Mapping[str, float] | None = None,
    ) -> dict[str, float]:
        """kW towards the bus for each part and the grid, then lost load and curtailment.

        A policy that decides ahead takes the load and production that were last measured, and gives only
        the parts' set points. A price is this step's, followed by those published for the next 24 hours.
        docs/deploying.md has the rest.
        """
        plant, time = self._plant, self._on_site_clock("time", time)
        hours, begins_step = self._cadence(time)
        now = np.zeros(1 + round(PRICES_AHEAD_HOURS / plant.step_hours), CONDITIONS)
        now["load_kw"] = load_kw = _number("load_kw", load_kw, 0.0)
        now["critical_kw"] = (
            plant.usual["critical_share"] * load_kw
            if critical_load_kw is None
            else min(_number("critical_load_kw", critical_load_kw, 0.0), load_kw)
        )
        now["escalation"] = plant.usual.get("escalation", 1.0)
        for way, given in (("import", import_price), ("export", export_price)):
            now[f"{way}_price"] = self._prices(f"{way}_price", given).take(np.arange(len(now)), mode="clip")
            now[f"{way}_limit_kw"] = plant.grid_limit_kw(way) if grid_is_up else 0.0
        produced_kw = np.full(len(now), _number("production_kw", production_kw, 0.0))
        stamps = pd.date_range(time, periods=len(now), freq=f"{round(3600 * plant.step_hours)}s")
        tables = plant.demand.table(stamps, plant.step_hours), self._windows(time, hours, begins_step)
        world = World(now, produced_kw, *tables, np.empty((len(now), 0)))

        ratings, state = plant.ratings_over(hours), self._state.copy()
        state[ratings.stores["level_at"]] = self._levels(levels_kwh)
        self._read_peaks(state, time, peak_import_kw)
        for load, kwh in self._named("owed_kwh", owed_kwh or {}, [each.name for each in plant.flexible]):
            state[ratings.flexible["owed_at"][load]], world.windows["arriving_kwh"][0, load] = kwh, 0.0
        steps_left = self._steps_left(time, hours)
        seen = Observation(0, steps_left, plant.command_names, {}, ratings, world, stamps, state)
        moment = Moment(seen, ratings, world, stamps, self._forecast(forecast_kw), begins_step)
        commands_kw = np.array(self._decide(moment), float)
        flows_kw = np.empty(len(commands_kw) + 1)
        step(ratings, world, 0, state, commands_kw, flows_kw, self._state)
        self._first_time, self._last_time = self._first_time or time, time
        if not self._is_ahead:
            return dict(zip([*plant.command_names, "curtailed"], flows_kw.tolist(), strict=True))
        # Whole commands already allow for what may come, so the last measurements must not trim them.
        set_kw = flows_kw if np.isnan(commands_kw).any() else commands_kw
        return dict(zip(plant.command_names[:-2], set_kw.tolist(), strict=False))

    def _cadence(self, time: pd.Timestamp) -> tuple[float, bool]:
        """The hours until the next call, taken to be those since the last, and whether a step begins."""
        plant, last = self._plant, self._last_time
        if last is None:
            return plant.step_hours, True
        hours = _hours_between(last, time)
        # A clock without a zone may go back an hour in autumn.
        if time.tz and last.tz and hours <= 0:
            raise InputError(f"time is {time}, which is not after the last call's. Give each time once.")
        if not 0 < hours < _WHOLE_STEP * plant.step_hours:
            return plant.step_hours, True
        before, now = plant.slots(pd.DatetimeIndex([last.tz_localize(None), time.tz_localize(None)]))
        return hours, bool(before != now)

    def _windows(self, time: pd.Timestamp, hours: float, begins_step: bool) -> np.ndarray:
        """From this step on. The step before shows that a window was open, unless this is the first."""
        plant, earlier = self._plant, int(self._last_time is not None)
        if not plant.flexible:
            return np.zeros((1 + round(PRICES_AHEAD_HOURS / plant.step_hours), 0), WINDOW)
        step_seconds = round(3600 * plant.step_hours)
        gone_seconds = (time - time.normalize()).seconds % step_seconds * (hours < plant.step_hours)
        steps = np.arange(-earlier, 2 * round(24 / plant.step_hours))
        stamps = time + pd.to_timedelta(steps * step_seconds - gone_seconds, "s")
        windows = window_table(plant.flexible, stamps, steps, plant.step_hours)[earlier:]
        left_hours = round(plant.step_hours - gone_seconds / 3600 - hours, 9)
        windows["later_kwh"][0] += windows["most_kw"][0] * max(left_hours, 0.0)
        windows["arriving_kwh"][0] *= begins_step
        return windows

    def _read_peaks(
        self, state: np.ndarray, time: pd.Timestamp, given: float | Mapping[str, float] | None
    ) -> None:
        """Put the meter's readings into the state, and clear the peaks whose windows have closed."""
        demand = self._plant.demand
        peaks_kw = state[self._plant.ratings.terms["peak_at"][0] :][: len(demand.names)]
        if self._last_time is not None:
            before, now = (demand.windows(each, self._first_time) for each in (self._last_time, time))
            peaks_kw[before != now] = 0.0
        named = given if isinstance(given, Mapping) else {} if given is None else {OVERALL: given}
        billed = [name for name, price in zip(demand.names, demand.highest_prices, strict=True) if price]
        if self._is_ahead and not set(billed) <= set(named):
            raise InputError(
                "This policy decides ahead, so it cannot tell what the grid took. Give peak_import_kw, the "
                f"meter's highest import in each billing window, as a dictionary with the keys {billed}."
            )
        for column, kw in self._named("peak_import_kw", named, demand.names):
            peaks_kw[column] = kw

    @staticmethod
    def _named(argument: str, given: Mapping[str, float], names: list[str]) -> list[tuple[int, float]]:
        if not isinstance(given, Mapping) or not set(given) <= set(names):
            raise InputError(f"{argument} is {given!r}. Give a dictionary with keys from {names}.")
        return [(names.index(name), _number(argument, value, 0.0)) for name, value in given.items()]

    def _on_site_clock(self, name: str, given: Any) -> pd.Timestamp:
        try:
            time = pd.NaT if isinstance(given, Real) else pd.Timestamp(given)
        except ValueError, TypeError:
            time = pd.NaT
        if time is pd.NaT:
            raise InputError(f'{name} is {given!r}. Give a datetime, or text such as "2030-06-01 12:00".')
        return time.tz_convert(self._plant.timezone) if time.tz and self._plant.timezone else time

    def _steps_left(self, time: pd.Timestamp, hours: float) -> float:
        steps = 0 if self._end is None else round(_hours_between(time, self._end) / hours)
        return float(steps) if steps > 0 else math.inf

    def _prices(self, name: str, given: float | Sequence[float] | None) -> np.ndarray:
        usual = self._plant.usual.get(name)
        if given is None and usual is not None:
            return np.array([usual])
        if usual is None and (given is None or not np.ndim(given)):
            raise InputError(
                f"This policy plans by {name}. Give a list: this step's price, then those published for "
                f"the next {PRICES_AHEAD_HOURS} hours."
            )
        prices = [_number(name, price) for price in np.ravel(given).tolist() or [None]]  # type: ignore[arg-type]
        published = 0 if usual is not None else round(PRICES_AHEAD_HOURS / self._plant.step_hours)
        factor = self._plant.usual.get(f"{name}_factor", self._plant.usual.get("escalation", 1.0))
        return np.array(prices[: 1 + published]) * factor

    def _levels(self, given: Mapping[str, float]) -> np.ndarray:
        names, stores = self._plant.store_names, self._plant.ratings.stores
        if not isinstance(given, Mapping) or set(given) != set(names):
            raise InputError(f"levels_kwh is {given!r}. Give a dictionary with the keys {names}.")
        levels_kwh = np.array([_number(f"levels_kwh[{name!r}]", given[name]) for name in names], float)
        # A gauge may read a little past either end, but not in another unit.
        slack_kwh = 0.1 * np.nan_to_num(stores["capacity_kwh"], posinf=0.0) + 1.0
        is_off = (levels_kwh > stores["capacity_kwh"] + slack_kwh) | (
            levels_kwh < np.minimum(stores["lowest_kwh"], 0.0) - slack_kwh
        )
        if is_off.any():
            name = names[is_off.argmax()]
            raise InputError(f"levels_kwh[{name!r}] is {given[name]:g}, which it cannot hold. Give kWh.")
        return np.clip(levels_kwh, stores["lowest_kwh"], stores["capacity_kwh"])

    def _forecast(self, given: Sequence[float] | None) -> tuple[float, ...]:
        if not self._has_forecast:
            if given is not None:
                raise InputError("This policy was trained without a forecast. Leave forecast_kw out.")
            return ()
        if given is None or np.shape(given) != (len(FORECAST_HOURS),):
            raise InputError(
                "This policy was trained with a forecast. Give forecast_kw: the mean production expected "
                "over the next 24 hours and over the next 48."
            )
        return tuple(_number("forecast_kw", mean_kw, 0.0) for mean_kw in given)
