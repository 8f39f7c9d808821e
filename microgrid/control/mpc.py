"""Model predictive control: the operation LP over a window that moves one step at a time."""

from dataclasses import dataclass, field, replace

import numpy as np

from microgrid.control.controller import PRICES_AHEAD_HOURS, Briefing, Controller
from microgrid.control.forecast import (
    LOAD,
    MOST_HOURS_AHEAD,
    PRODUCTION,
    Forecast,
    Perfect,
    Persistence,
    same_time_before,
)
from microgrid.errors import InputError
from microgrid.lp.window import Window
from microgrid.model.dispatch import GRID
from microgrid.progress import progress
from microgrid.simulator.run import Run

# Energy left at the window's end, as a share of the supply that it could replace. A battery's four
# quarters differ, so that it keeps a reserve and yet leaves room for tomorrow's surplus.
_BATTERY_WORTH = np.array([0.5, 0.4, 0.15, 0.03])
_TANK_WORTH = 0.3
# With nothing to fall back on, a plan that trusts its forecast runs the battery too low. So a reserve
# earns a share of the lost-load cost. With its worth at the end that is under 1: load comes first.
_RESERVE_FILL = 0.5
_RESERVE_WORTH = 0.4
_REFILL_MARGIN = 3  # a store that owes energy starts to refill this many charging times before the end


@dataclass
class MPC(Controller):
    """Plans `window_hours` ahead. Unless given a forecast, it expects the mean of the last seven days."""

    window_hours: float = 48
    name: str = field(default="mpc", kw_only=True)
    forecast: Forecast | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        if not 0 < self.window_hours <= MOST_HOURS_AHEAD:
            raise InputError(f"window_hours is {self.window_hours:g}. Give up to {MOST_HOURS_AHEAD}.")

    def prepare(self, briefing: Briefing) -> "MPC":
        forecast = self.forecast or briefing.forecast or Persistence(days=7)
        return replace(self, forecast=forecast.fitted(briefing.plant, briefing.training))

    def drive(self, run: Run) -> None:
        if self.forecast is None:
            raise ValueError("prepare() chooses the forecast first")
        plant, period, stores = run.plant, run.period, run.ratings.stores
        count = min(len(period), max(1, round(self.window_hours / period.step_hours)))
        is_exposed = not (plant.can_import or plant.generators or isinstance(self.forecast, Perfect))
        reserve_worth = is_exposed * _RESERVE_WORTH * plant.project.lost_load_cost
        window = Window(plant, period, count, len(_BATTERY_WORTH) + 1, _RESERVE_FILL, reserve_worth)
        outlook = self.forecast.issue(period, run.production_kw)
        published = round(PRICES_AHEAD_HOURS / period.step_hours)
        has_min_load = np.flatnonzero(run.ratings.generators["min_load_share"]) + len(stores)
        has_demand_charge = bool(plant.grid.demand_charge_per_kw_month)
        peak_kw = 0.0
        for t in progress(range(len(period)), self.name):
            last_known = min(t + published, len(period) - 1)
            known = same_time_before(np.arange(t, t + count), last_known, period.steps_per_day)
            ahead = period.conditions[np.maximum(known, 0)]
            now = period.conditions[t]
            ahead["load_kw"][1:] = outlook.ahead_kw(LOAD, t, count - 1)
            critical_share = now["critical_kw"] / now["load_kw"] if now["load_kw"] else 0.0
            ahead["critical_kw"] = critical_share * ahead["load_kw"]
            # Outages come unannounced, and are expected to last.
            for limit in ("import_limit_kw", "export_limit_kw"):
                ahead[limit] = now[limit]
            production_kw = np.concatenate(
                [run.production_kw[t : t + 1], outlook.ahead_kw(PRODUCTION, t, count - 1)]
            )
            steps_left = len(period) - t
            peak_share = 0.0
            if has_demand_charge:
                is_same_month = t > 0 and period.month[t] == period.month[t - 1]
                peak_kw = max(peak_kw, run.flows_kw[t - 1, GRID]) if is_same_month else 0.0
                month_start, month_end = np.searchsorted(period.month, [period.month[t], period.month[t] + 1])
                # A higher peak is paid for once and serves the rest of the month, though not every window.
                peak_share = (
                    min(1.0, count / (month_end - t)) ** 0.5
                    * (month_end - month_start)
                    * period.month_share[t]
                )
            worth = self._worth_of_leftovers(run, t, ahead, count)
            commands_kw = window.first_step(
                ahead, production_kw, run.levels_kwh[t], *worth, peak_kw, peak_share, steps_left
            )
            if now["import_price"] >= 0:
                commands_kw[GRID + 1] = np.nan
            if (commands_kw[has_min_load] > 0).any():
                # The plan ignores minimum load, so batteries take up the difference.
                commands_kw[: len(stores)][stores["is_battery"]] = np.nan
            run.advance(t, commands_kw)

    @staticmethod
    def _worth_of_leftovers(run: Run, t: int, ahead: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """For each store, the width in kWh and the worth per kWh of each tier of its final level."""
        stores, generators, terms = run.ratings
        supply_costs = [terms["lost_load_cost"][0] or np.inf]
        supply_costs += [
            g["cost_per_kwh"] + g["cost_per_running_kw_hour"] for g in generators if g["size_kw"]
        ]
        supply_costs += [max(ahead["import_price"].mean(), 0.0)] if ahead["import_limit_kw"][0] else []
        replaced = np.nan_to_num(min(supply_costs), posinf=0.0)
        steps_left = len(run.period) - t
        width_kwh, worth = np.zeros((2, len(stores), len(_BATTERY_WORTH) + 1))
        for index, (store, part) in enumerate(zip(stores, run.plant.stores, strict=True)):
            missing_kwh = max(run.levels_kwh[0, index] - run.levels_kwh[t, index], 0.0)
            charging_steps = missing_kwh * store["charge_kw_per_kwh"] / max(store["charge_limit_kw"], 1e-12)
            if steps_left <= count + _REFILL_MARGIN * charging_steps:
                width_kwh[index, 0] = max(run.levels_kwh[0, index] - store["floor_kwh"], 0.0)
                worth[index, 0] = store["refill_cost_per_kwh"]
            if steps_left > count and not part.value_per_kwh:
                width_kwh[index, 1:] = (store["capacity_kwh"] - store["floor_kwh"]) / len(_BATTERY_WORTH)
                shares = _BATTERY_WORTH if store["is_battery"] else _TANK_WORTH
                worth[index, 1:] = shares * part.discharge_efficiency * replaced
        return width_kwh, worth
