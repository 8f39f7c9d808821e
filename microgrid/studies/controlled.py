"""A plant of fixed sizes under one controller: what payback and the pro forma rest on."""

from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from microgrid.control.controller import Briefing, Controller
from microgrid.control.forecast import make_forecast
from microgrid.control.rules import Inverter
from microgrid.control.starts import tank_margins_kwh, training_period, with_battery_starts, with_starts
from microgrid.errors import InputError
from microgrid.lp.result import OptimalOperation
from microgrid.lp.sizing import size
from microgrid.model.economics import Economics
from microgrid.model.period import Period, select_period
from microgrid.model.plant import Plant
from microgrid.model.site import Site
from microgrid.policies.catalogue import PolicyChoice, find_controller
from microgrid.progress import progress
from microgrid.results.base import DispatchResult
from microgrid.studies.readiness import ForecastChoice
from microgrid.timeseries.selection import Years

# The inverter rule has the others as settings. Of rules that do the same, the earlier is the simpler.
RULES = ("load-following", "cycle-charging", "inverter")


@dataclass(frozen=True, eq=False)
class ControlledRun(Economics):
    """A simulated dispatch, with the controller that made it."""

    controller: Controller
    notes: tuple[str, ...] = ()

    @property
    def controller_name(self) -> str:
        """Without a built-in controller's settings."""
        name = self.controller.name
        return name.partition(":")[0] if self.controller.runs_any_plant else name

    @property
    def policy(self) -> str:
        """The controller's name, with any settings that `--policy` needs to run it again."""
        return self.controller.text if isinstance(self.controller, Inverter) else self.controller.name


@runtime_checkable
class HasRun(Protocol):
    """A design, or the best of several."""

    @property
    def run(self) -> ControlledRun: ...


Subject = Site | DispatchResult | ControlledRun | HasRun


def plant_of(design: Subject) -> Plant:
    if isinstance(design, Site):
        return design.plant
    return (design.run if isinstance(design, HasRun) else design).table.plant


def best_rule(plant: Plant, training: Period) -> Controller:
    """The built-in rule, tuned, under which the plant costs least on the training data."""
    rules = [
        find_controller(name).prepare(Briefing(plant, training))
        for name in progress(RULES, "Tuning rules", unit="rule")
    ]
    costs = [Economics(rule.simulate(plant, training)).yearly_cost for rule in rules]
    good_enough = min(costs) + 1e-9 * abs(min(costs))
    return next(rule for rule, cost in zip(rules, costs, strict=True) if cost <= good_enough)


def controlled_run(
    design: Subject,
    years: Years = None,
    policy: PolicyChoice | None = None,
    train_years: Years = None,
    forecast: ForecastChoice = None,
) -> ControlledRun:
    """The design under the policy, by default the best rule. A site with free sizes is sized first."""
    if not isinstance(design, Site) and years is not None:
        raise InputError("A result has its own years. Leave years out, or pass its site.")
    if not isinstance(design, Site | OptimalOperation):
        if any(each is not None for each in (policy, train_years, forecast)):
            raise InputError("A controller's run has its own controller. Pass the site to try another.")
        if isinstance(design, HasRun):
            return design.run
        return ControlledRun(design.table, design.controller, design.notes)  # type: ignore[union-attr]
    controller = None if policy is None else find_controller(policy)
    if isinstance(design, Site) and not all(part.is_fixed for part in design.plant.capacities):
        design = size(design, years)
    if isinstance(design, Site):
        site, period = design, select_period(design, years)
        training = training_period(site, period, train_years)
        plant, notes = with_starts(site, period, training)
    else:
        # Its sizes were chosen on these very data, so other data would make the tuning no fairer.
        site, table, notes = design.site, design.table, []
        period = table.period
        training = period if train_years is None else training_period(site, period, train_years)
        starts_kwh = table.levels_kwh[0] + tank_margins_kwh(table.plant, period, table.levels_kwh)
        levels_kwh = {store.name: kwh for store, kwh in zip(table.plant.stores, starts_kwh, strict=True)}
        plant = with_battery_starts(table.plant, period, levels_kwh)
    asked = make_forecast(forecast, site)
    briefing = Briefing(plant, training, asked and asked.fitted(plant, training))
    controller = controller.prepare(briefing) if controller else best_rule(plant, training)
    if asked and not controller.forecast:
        notes.append(f"{controller.name} reads no forecast, so {asked.name} was not used.")
    all_notes = (*period.notes, *notes, *controller.notes)
    return ControlledRun(controller.simulate(plant, period), controller, all_notes)
