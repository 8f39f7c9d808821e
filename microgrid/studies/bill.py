"""The monthly bills without the project, and with it."""

from __future__ import annotations  # so that `inspect.signature` needs no name that is imported late

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd

from microgrid.errors import InputError
from microgrid.model.period import Period, select_period
from microgrid.model.plant import Plant
from microgrid.model.requirements import Requirements
from microgrid.model.site import Site
from microgrid.results.base import DispatchResult, Result
from microgrid.results.bills import ITEMS, Statement
from microgrid.timeseries.selection import Years

if TYPE_CHECKING:
    from microgrid.policies.catalogue import PolicyChoice
    from microgrid.studies.controlled import ControlledRun
    from microgrid.studies.readiness import ForecastChoice


@dataclass(frozen=True, eq=False, repr=False)
class Bill(Result):
    """Monthly bills by item at today's prices: `before` the project and, if its sizes are fixed, `after`."""

    kind: ClassVar[str] = "bill"
    before: Statement
    after: Statement | None
    policy: str | None
    currency: str
    data: str
    notes: tuple[str, ...]

    @property
    def savings(self) -> float | None:
        """How much lower a year's bills are after, in the site's currency."""
        return self.before.annual - self.after.annual if self.after else None

    @property
    def statements(self) -> dict[str, Statement]:
        return {"before": self.before} | ({"after": self.after} if self.after else {})

    def content(self) -> dict[str, Any]:
        content: dict[str, Any] = {name: each.content() for name, each in self.statements.items()}
        if self.after:
            content |= {"savings": self.savings, "policy": self.policy}
        return content | {"currency": self.currency, "data": self.data, "notes": list(self.notes)}

    def summary(self) -> pd.DataFrame:
        used = {item for each in self.statements.values() for item in each.items}
        yearly = pd.DataFrame({name: each.yearly for name, each in self.statements.items()})
        return yearly.drop(index=[item for item in ITEMS if item not in used])

    def tables(self) -> dict[str, pd.DataFrame]:
        sheets = pd.concat({name: each.sheet() for name, each in self.statements.items()}, names=["bill"])
        return super().tables() | {"bills": sheets.reset_index("bill")}


def bill(
    design: Site | DispatchResult | ControlledRun,
    years: Years = None,
    *,
    policy: PolicyChoice | None = None,
    train_years: Years = None,
    forecast: ForecastChoice = None,
) -> Bill:
    """The monthly bills of a site over its data `years`, or of a sizing or a controller's run.

    `before` is the load with only the equipment that is stated as existing. `after` needs fixed sizes, and
    is run by `policy`, by default the best built-in rule. Money is in the site's currency, at stated prices.
    """
    plant = design.plant if isinstance(design, Site) else design.table.plant
    if not plant.can_import:
        raise InputError("A bill needs a tariff. Add import_price or tariff to [grid].")
    free = [".".join(part.size_key) for part in plant.capacities if not part.is_fixed]
    if isinstance(design, Site) and (free or not (plant.capacities or plant.flexible)):
        cure = f"For the bills after the project, state {', '.join(free) or 'its parts'}, or add --sizes."
        if any(given is not None for given in (policy, train_years, forecast)):
            raise InputError(f"A controller has nothing to run. {cure}")
        period, after, name = select_period(design, years), None, None
        notes = [*period.notes, *[cure] * bool(free)]
    else:
        from microgrid.studies.controlled import controlled_run  # the bills before need no solver

        run = controlled_run(design, years, policy, train_years, forecast)
        period, name, notes = run.table.period, run.policy, [*run.notes]
        after = Statement.of(period, run.table.grid_kw)
    if period.project_year is not None:
        notes.append("These are the bills of the project's first year.")
    elif not period.is_whole_years:
        notes.append("The data are not whole years, so the yearly figures are scaled from their months.")
    before = Statement.of(period, _grid_before_kw(plant, period))
    return Bill(before, after, name, plant.project.currency, period.label, tuple(notes))


def _grid_before_kw(plant: Plant, period: Period) -> np.ndarray:
    existing = {part.name: part.existing for part in plant.capacities}
    if not (any(existing.values()) or plant.flexible):
        return np.minimum(period.load_kw, period.conditions["import_limit_kw"])
    from microgrid.control.rules import LoadFollowing

    stores = tuple(
        replace(store, start_kwh=None, start_fill=store.min_fill)
        for store in plant.stores
        if existing.get(store.energy or "")
    )
    standing = replace(plant.with_sizes(existing), stores=stores, requirements=Requirements())
    return LoadFollowing().simulate(standing, period).grid_kw
