"""The controller: what it takes from the training data, and its loop over windows."""

from dataclasses import dataclass, field, replace
from typing import ClassVar

import numpy as np

from microgrid.control.controller import Briefing, Controller
from microgrid.control.forecast import MOST_HOURS_AHEAD, Forecast, Persistence
from microgrid.control.mpc.futures import Errors, Foresight
from microgrid.control.mpc.trials import Trials, run_steps
from microgrid.control.mpc.worth import EndWorth
from microgrid.control.rule_loop import Settings
from microgrid.control.rules import Inverter
from microgrid.errors import InputError, SolverError
from microgrid.lp.window import Window
from microgrid.progress import progress
from microgrid.simulator.run import Run

_PLANS_PER_WINDOW = 12  # between two plans, the moves answer what is measured


@dataclass(frozen=True)
class _Lessons:
    """From the training data."""

    rule: Settings
    errors: Errors
    worth: EndWorth


@dataclass
class MPC(Controller):
    """Plans `window_hours` ahead. Unless given a forecast, it expects the mean of the last seven days."""

    runs_any_plant: ClassVar[bool] = True
    window_hours: float = 48
    name: str = field(default="mpc", kw_only=True)
    forecast: Forecast | None = field(default=None, kw_only=True)
    _lessons: _Lessons | None = field(default=None, kw_only=True, repr=False)

    def __post_init__(self) -> None:
        if not 0 < self.window_hours <= MOST_HOURS_AHEAD:
            raise InputError(f"window_hours is {self.window_hours:g}. Give up to {MOST_HOURS_AHEAD}.")

    def prepare(self, briefing: Briefing) -> MPC:
        plant, training = briefing.plant, briefing.training
        forecast = (self.forecast or briefing.forecast or Persistence(days=7)).fitted(plant, training)
        rule = Inverter().prepare(briefing)
        worth = EndWorth.under(rule, plant, training, briefing.decides_ahead)
        lessons = _Lessons(rule.settings, Errors.of(forecast, plant, training), worth)
        ready = replace(self, forecast=forecast, _lessons=lessons)
        ready.learned_from = training.day_marks
        return ready

    def drive(self, run: Run) -> None:
        if self.forecast is None or self._lessons is None:
            raise ValueError("prepare() learns from the training data first")
        period, lessons = run.period, self._lessons
        count = min(len(period), max(1, round(self.window_hours / period.step_hours)))
        window = Window(run.plant, period, count, lessons.worth.tier_count)
        foresight = Foresight(run, self.forecast, lessons.errors, lessons.rule, count)
        # An outage, or its end, calls for a new plan at once.
        is_switched = np.diff(period.conditions["import_limit_kw"] > 0, prepend=False)
        is_due = np.arange(len(period)) % max(1, count // _PLANS_PER_WINDOW) == 0
        firsts = np.flatnonzero(is_switched | is_due).tolist()
        for first, end in zip(
            progress(firsts, self.name, unit="plan"), [*firsts[1:], len(period)], strict=True
        ):
            expected, futures = foresight.at(first)
            steps_left = len(period) - first
            tiers = lessons.worth.tiers(run, first, count)
            free_peaks_kw = lessons.worth.free_peaks_kw(run, first, count)
            state = run.states[first].copy()
            peaks_kw = state[run.ratings.terms["peak_at"][0] :][: len(free_peaks_kw)]
            np.maximum(peaks_kw, free_peaks_kw, out=peaks_kw)
            try:
                plan = window.plan(expected, state, *tiers, steps_left)
            except SolverError:  # rarely, HiGHS finds no way on from the last plan's basis
                window = Window(run.plant, period, count, lessons.worth.tier_count)
                plan = window.plan(expected, state, *tiers, steps_left)
            trials = Trials(futures, plan, lessons.rule, *tiers, free_peaks_kw, min(count, steps_left))
            run_steps(run.trace, first, end, trials)
