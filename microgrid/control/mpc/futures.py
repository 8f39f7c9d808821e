"""What MPC expects of a window, and the futures that the forecast's errors in training make of that."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from microgrid.control.controller import PRICES_AHEAD_HOURS
from microgrid.control.forecast import LOAD, PRODUCTION, Forecast, Outlook, same_time_before
from microgrid.control.rule_loop import Settings, tariff_periods
from microgrid.model.period import Period
from microgrid.model.plant import Plant
from microgrid.model.ratings import World, production_kw
from microgrid.simulator.run import Run

FUTURES = 20  # tuned with `trials._DOUBT`
_SEASON_DAYS = 30
_SKILL_DAYS = 10  # forecasts this far apart share a season, but not their weather
_LIMITS = ("import_limit_kw", "export_limit_kw")


class Futures(NamedTuple):
    world: World  # each future's steps, one future after another
    periods: np.ndarray  # the rule's flags at each step of the window
    weights: np.ndarray
    memory: np.ndarray  # of load and production: the share of an error that is still there a step later


@dataclass(frozen=True)
class Errors:
    """The training data, beside what the forecast would have made of them."""

    training: Period
    outlook: Outlook
    actual_kw: tuple[np.ndarray, np.ndarray]  # load and production
    memory: np.ndarray
    skill: np.ndarray  # the share of a difference between two forecasts for the next day that came true
    is_down: np.ndarray
    outage_steps: np.ndarray  # for each future: how long an outage that has begun goes on

    @classmethod
    def of(cls, forecast: Forecast, plant: Plant, training: Period) -> Errors:
        actual_kw, steps = (training.load_kw, production_kw(plant, training)), np.arange(len(training))
        outlook, (memory, skill) = forecast.issue(training, actual_kw[PRODUCTION]), np.ones((2, 2))
        for which in (LOAD, PRODUCTION):
            first, second = (
                actual_kw[which].take(steps + lead, mode="clip")
                - outlook.predictors[which](steps, np.array([lead]))
                for lead in (1, 2)
            )
            memory[which] = np.clip(np.sum(first * second) / (np.sum(first * first) + 1e-12), 0.0, 1.0)
            day, lag = training.steps_per_day, _SKILL_DAYS * training.steps_per_day
            said_kw, came_kw = (
                outlook.predictors[which](steps[:-day], np.array([day])),
                actual_kw[which][day:],
            )
            said_kw, came_kw = said_kw[lag:] - said_kw[:-lag], came_kw[lag:] - came_kw[:-lag]
            if said_kw.any():
                skill[which] = np.clip(np.sum(said_kw * came_kw) / np.sum(said_kw * said_kw), 0.0, 1.0)
        is_down = (training.conditions["import_limit_kw"] == 0) & plant.can_import
        next_up = np.minimum.accumulate(np.where(is_down, len(steps), steps)[::-1])[::-1]
        left = (next_up - steps)[is_down] if is_down.any() else np.array([np.iinfo(np.int32).max])
        outage_steps = np.quantile(left, (np.arange(FUTURES) + 0.5) / FUTURES, method="higher")
        return cls(training, outlook, actual_kw, memory, skill, is_down, outage_steps)

    def windows_like(self, hour: float, day: int, count: int) -> tuple[np.ndarray, np.ndarray]:
        """First steps in the training data at this time of day, nearest in season, and their weights.

        Outages are rare and dear, so windows with one get half of the places, at their true weight.
        """
        training, per_day = self.training, self.training.steps_per_day
        offset = round((hour - training.hour_of_day[0]) / training.step_hours) % per_day
        firsts = np.arange(offset + per_day * (not offset), len(training) - count + 1, per_day)
        if not len(firsts):
            firsts = np.array([min(offset, len(training) - 1)])
        firsts = firsts[
            np.argsort(abs((training.day_of_year[firsts] - day + 182) % 365 - 182), kind="stable")
        ]
        down_so_far = np.cumsum(self.is_down) if self.is_down.any() else None
        if down_so_far is None:
            return np.resize(firsts, FUTURES), np.full(FUTURES, 1 / FUTURES)
        has_outage = down_so_far.take(firsts + count - 1, mode="clip") > down_so_far[firsts]
        kinds = [each for each in (firsts[has_outage], firsts[~has_outage]) if len(each)]
        places = FUTURES // len(kinds)
        weights = np.repeat([len(each) / len(firsts) / places for each in kinds], places)
        return np.concatenate([np.resize(each, places) for each in kinds]), weights


class Foresight:
    """All that can be known of a run's windows."""

    def __init__(self, run: Run, forecast: Forecast, errors: Errors, rule: Settings, count: int) -> None:
        self._run, self._errors, self._rule, self._count = run, errors, rule, count
        self._late = int(run.decides_ahead)
        self._outlook = forecast.issue(run.actual_period, production_kw(run.plant, run.actual_period))
        self._up_kw = [float(errors.training.conditions[limit].max()) for limit in _LIMITS]

    def _known_conditions(self, t: int, steps: np.ndarray) -> np.ndarray:
        """Prices that are not yet published repeat the day before."""
        period = self._run.period
        last_known = min(t + round(PRICES_AHEAD_HOURS / period.step_hours), len(period) - 1)
        return period.conditions[np.maximum(same_time_before(steps, last_known, period.steps_per_day), 0)]

    def at(self, t: int) -> tuple[World, Futures]:
        run, count, errors = self._run, self._count, self._errors
        period, steps, now = run.period, np.arange(t, t + count), run.period.conditions[t]
        firsts, weights = errors.windows_like(period.hour_of_day[t], period.day_of_year[t], count)
        days_apart = abs((errors.training.day_of_year[firsts] - period.day_of_year[t] + 182) % 365 - 182)
        likeness = np.exp(-((days_apart.mean() / _SEASON_DAYS) ** 2))
        # Column 0 is the last step that was measured, which is step t itself unless it is decided ahead.
        leads = np.arange(1, 1 + count + self._late)
        issued, trained = max(t - self._late - 1, 0), np.maximum(firsts - self._late - 1, 0)[:, None]
        expected_kw, drawn_kw = np.empty((2, len(leads))), np.empty((2, FUTURES, len(leads)))
        for which, measured_kw in ((LOAD, now["load_kw"]), (PRODUCTION, run.world.production_kw[t])):
            forecast_kw = self._outlook.predictors[which](np.array([issued]), leads - (t - self._late < 1))
            then_kw = errors.outlook.predictors[which](trained, leads)
            missed_kw = errors.actual_kw[which].take(trained + leads, mode="clip") - then_kw
            # What sets one forecast apart from another comes true only in part, unless the season does it.
            usual_kw = weights @ then_kw
            missed_kw += (1 - errors.skill[which]) * (
                then_kw - usual_kw + likeness * (usual_kw - forecast_kw)
            )
            missed_kw *= trained + leads < len(errors.training)
            # Today's error fades as errors did in training, and takes the place of each future's own.
            fading = errors.memory[which] ** (leads - 1) * ((forecast_kw > 0) | (leads == 1))
            expected_kw[which] = forecast_kw + fading * (measured_kw - forecast_kw[0])
            drawn_kw[which] = expected_kw[which] + missed_kw - fading * missed_kw[:, :1]
        np.maximum(expected_kw, 0.0, out=expected_kw)
        np.maximum(drawn_kw, 0.0, out=drawn_kw)

        conditions = self._known_conditions(t, steps)
        is_over = steps >= len(period)
        conditions["load_kw"] = np.where(is_over, 0.0, expected_kw[LOAD, self._late :])
        drawn = np.tile(conditions, FUTURES)
        drawn["load_kw"] = drawn_kw[LOAD, :, self._late :].ravel()
        is_down = errors.is_down.take(firsts[:, None] + np.arange(count), mode="clip")
        if run.plant.can_import and not now["import_limit_kw"]:
            is_down |= np.arange(count) < errors.outage_steps[:, None]
        else:
            is_down[:, 0] = False
        for limit, up_kw in zip(_LIMITS, self._up_kw, strict=True):
            drawn[limit] = np.where(is_down.ravel(), 0.0, now[limit] or up_kw)
            conditions[limit] = np.where(weights @ is_down > 0.5, 0.0, now[limit] or up_kw)
        for each in (conditions, drawn):
            each["critical_kw"] = each["load_kw"] * (
                now["critical_kw"] / now["load_kw"] if now["load_kw"] else 0.0
            )

        peaks, windows, capacity_kwh = (table.take(steps, 0, mode="clip") for table in run.world[2:])
        windows[is_over] = 0
        capacity_kwh[:] = capacity_kwh[0]
        repeated = (np.tile(table, (FUTURES, 1)) for table in (peaks, windows, capacity_kwh))
        world = World(drawn, drawn_kw[PRODUCTION, :, self._late :].ravel(), *repeated)
        futures = Futures(world, self._periods(t), weights, errors.memory)
        peaks["share"] = 1 / count  # the LP's window has one peak for each charge
        return World(conditions, expected_kw[PRODUCTION, self._late :], peaks, windows, capacity_kwh), futures

    def _periods(self, t: int) -> np.ndarray:
        period = self._run.period
        per_day, since_midnight = period.steps_per_day, round(period.hour_of_day[t] / period.step_hours)
        days = -(-(since_midnight + self._count) // per_day)
        conditions = self._known_conditions(t, t - since_midnight + np.arange(days * per_day))
        return tariff_periods(conditions, per_day, 0, self._rule)[since_midnight:][: self._count]
