"""The terms of a study: money, time, requirements and scenarios."""

import datetime
from typing import Annotated, Any, Literal

from microgrid.model.schema import Amount, Efficiency, Positive, Rate, Share, Table, Years, lower_case

YEARLY_REQUIREMENTS = ("max_unserved_share", "min_renewable_share", "max_co2_kg_per_year")


class Project(Table):
    name: str = ""
    years: Years = 20
    discount_rate: Rate
    lost_load_cost: Amount
    critical_lost_load_cost: Amount | None = None
    currency: str = "EUR"
    fixed_cost: Amount = 0.0
    horizon: Annotated[Literal["representative", "lifetime"], lower_case] = "representative"
    price_escalation_per_year: Rate = 0.0
    load_growth_per_year: Rate = 0.0
    objective: Annotated[Literal["worst", "expected", "cvar"], lower_case] | None = None
    cvar_share: Efficiency = 0.2
    timezone: str | None = None
    step: str | None = None
    start: datetime.date | None = None

    def check(self) -> None:
        if self.critical_lost_load_cost is not None and self.critical_lost_load_cost < self.lost_load_cost:
            raise ValueError("critical_lost_load_cost is below lost_load_cost. Raise it.")
        if self.load_growth_per_year:
            self.needs(["load_growth_per_year"], self.horizon == "lifetime", 'horizon = "lifetime"')

    def annuity_factor(self, years: int | None = None) -> float:
        """A(n): the present value of 1 paid at the end of each of n years, by default the project's."""
        count = self.years if years is None else years
        return sum((1 + self.discount_rate) ** -year for year in range(1, count + 1))

    def escalation(self, year: int) -> float:
        """Energy prices in a project year, counted from 1, over the stated ones."""
        return (1 + self.price_escalation_per_year) ** (year - 1)

    @property
    def levelised_escalation(self) -> float:
        """The constant factor on energy prices that has the same present value as their rise."""
        years = range(1, self.years + 1)
        present = sum(self.escalation(year) * (1 + self.discount_rate) ** -year for year in years)
        return present / self.annuity_factor()


class Requirements(Table):
    max_unserved_share: Share | None = None
    min_renewable_share: Share | None = None
    max_co2_kg_per_year: Amount | None = None
    budget: Amount | None = None
    max_pv_area_m2: Amount | None = None


class Scenario(Table):
    """The site with some keys changed, on some of its data years."""

    name: str
    weight: Positive = 1.0
    years: int | list[int] | str | None = None
    set: dict[str, Any] = {}
