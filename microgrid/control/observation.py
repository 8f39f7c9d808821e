"""What a controller may know at one step, whether the step is simulated or measured."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from microgrid.control.controller import PRICES_AHEAD_HOURS
from microgrid.control.forecast import LOAD, PRODUCTION, Outlook
from microgrid.model.ratings import Ratings, World
from microgrid.simulator.run import Run

FORECAST_HOURS = 48


@dataclass(eq=False, repr=False)
class Observation:
    """One step as a controller sees it. Powers are in kW, energy in kWh and prices per kWh."""

    step: int
    steps_left: float  # with this one; infinite unless the run has an end
    _names: Sequence[str]  # of the commands
    _sizes: dict[str, float]
    _ratings: Ratings
    _world: World
    _stamps: pd.DatetimeIndex
    _state: np.ndarray
    _outlook: Outlook | None = None

    @classmethod
    def of(cls, run: Run, step: int, outlook: Outlook | None = None) -> Observation:
        plant, period = run.plant, run.period
        scene = (plant.command_names, plant.sizes, run.ratings, run.world, period.stamps)
        return cls(step, len(period) - step, *scene, run.states[step], outlook)

    @property
    def time(self) -> pd.Timestamp:
        """The step's start, on the site's clock."""
        return self._stamps[self.step]

    @property
    def step_hours(self) -> float:
        return float(self._ratings.terms["step_hours"][0])

    @property
    def sizes(self) -> dict[str, float]:
        return dict(self._sizes)

    @property
    def state(self) -> np.ndarray:
        """The simulator's state at the step's start."""
        return self._state.copy()

    @property
    def present(self) -> World:
        """This step's rows of the simulator's tables."""
        return self._world.at(np.array([self.step]))

    def _now(self, condition: str) -> float:
        return float(self._world.conditions[condition][self.step])

    @property
    def load_kw(self) -> float:
        return self._now("load_kw")

    @property
    def critical_load_kw(self) -> float:
        return self._now("critical_kw")

    @property
    def production_kw(self) -> float:
        """What all PV and wind can give in this step."""
        return float(self._world.production_kw[self.step])

    @property
    def levels_kwh(self) -> dict[str, float]:
        """Each store's level at the step's start."""
        return {
            self._names[each["flow"]]: float(self._state[each["level_at"]]) for each in self._ratings.stores
        }

    @property
    def fill(self) -> dict[str, float]:
        """Level over size, for each store that has a size in kWh."""
        levels = zip(self.levels_kwh.items(), self._ratings.stores["capacity_kwh"].tolist(), strict=True)
        return {name: level / size if size else 0.0 for (name, level), size in levels if size < np.inf}

    @property
    def owed_kwh(self) -> dict[str, float]:
        """What each flexible load still needs in its present window."""
        loads = zip(self._ratings.flexible, self._world.windows[self.step], strict=True)
        return {
            self._names[load["flow"]]: float(self._state[load["owed_at"]] + window["arriving_kwh"])
            for load, window in loads
        }

    @property
    def hours_to_deadline(self) -> dict[str, float]:
        """For how long each flexible load's window is still open, this step included."""
        loads = zip(self._ratings.flexible, self._world.windows[self.step], strict=True)
        return {
            self._names[load["flow"]]: float(
                (window["later_kwh"] + window["most_kw"] * self.step_hours) / load["max_kw"]
            )
            for load, window in loads
        }

    @property
    def running_kw(self) -> dict[str, float]:
        """Each generator's capacity that ran in the last step."""
        generators = self._ratings.generators
        return {self._names[each["flow"]]: float(self._state[each["running_at"]]) for each in generators}

    @property
    def import_price(self) -> float:
        return self._now("import_price")

    @property
    def export_price(self) -> float:
        return self._now("export_price")

    @property
    def import_limit_kw(self) -> float:
        """0 without a grid, and during an outage."""
        return self._now("import_limit_kw")

    @property
    def export_limit_kw(self) -> float:
        return self._now("export_limit_kw")

    @property
    def peak_import_kw(self) -> float:
        """The highest import so far in this month."""
        return float(self._state[self._ratings.terms["peak_at"][0]])

    def _published(self, price: str) -> np.ndarray:
        end = self.step + 1 + round(PRICES_AHEAD_HOURS / self.step_hours)
        return self._world.conditions[price][self.step + 1 : end].copy()

    @property
    def import_prices_ahead(self) -> np.ndarray:
        """The next 24 hours, or up to the data's end."""
        return self._published("import_price")

    @property
    def export_prices_ahead(self) -> np.ndarray:
        return self._published("export_price")

    def _past(self, values: np.ndarray) -> np.ndarray:
        past = values[: self.step]
        past.flags.writeable = False
        return past

    @property
    def past_load_kw(self) -> np.ndarray:
        """Every earlier step, oldest first."""
        return self._past(self._world.conditions["load_kw"])

    @property
    def past_production_kw(self) -> np.ndarray:
        return self._past(self._world.production_kw)

    def _expected(self, which: int) -> np.ndarray | None:
        steps = round(FORECAST_HOURS / self.step_hours)
        return None if self._outlook is None else self._outlook.ahead_kw(which, self.step, steps)

    @property
    def forecast_load_kw(self) -> np.ndarray | None:
        """The next 48 hours, or None without a forecast."""
        return self._expected(LOAD)

    @property
    def forecast_production_kw(self) -> np.ndarray | None:
        return self._expected(PRODUCTION)
