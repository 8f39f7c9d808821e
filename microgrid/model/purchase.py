"""What owning one unit of something costs over the project. The LEC and the cash flow both come from here."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from microgrid.model.project import Project

Flows = dict[str, np.ndarray]  # by item, then by project year from 0. Costs are positive
# What does not count against income in the year in which it is paid.
_NOT_DEDUCTED = ("investment", "grant", "tax_credit")


def after_tax(flows: Mapping[str, np.ndarray], tax_rate: float) -> Flows:
    """The flows as cash: depreciation, which nobody pays, gives way to the tax that all deductions save."""
    deducted = np.sum([cost for item, cost in flows.items() if item not in _NOT_DEDUCTED], axis=0)
    cash = {item: cost for item, cost in flows.items() if item != "depreciation"}
    return cash | {"income_tax": 0.0 - tax_rate * deducted}


def cash_total(flows: Mapping[str, np.ndarray], tax_rate: float) -> np.ndarray:
    return np.sum([*after_tax(flows, tax_rate).values()], axis=0)


@dataclass(frozen=True)
class Purchase:
    """A unit that is bought on the first day, replaced as often as needed, and salvaged at the end."""

    project: Project
    life_years: float
    replacement_price: float
    replacement_life_years: float
    price: float = 0.0
    grant: float = 0.0
    tax_credit_share: float = 0.0
    depreciation_shares: tuple[float, ...] = ()

    @cached_property
    def flows(self) -> Flows:
        """In the money of each year, with depreciation and before income tax."""
        project, last = self.project, self.project.years
        investment, grant, salvage, tax_credit = np.zeros((4, last + 1))
        investment[0], grant[0] = self.price, 0.0 - self.grant
        credit = self.tax_credit_share * (self.price - self.grant)
        tax_credit[1] -= credit
        basis = self.price - self.grant - project.credit_off_basis_share * credit
        # What is not yet written off when the project ends is written off then.
        rows = np.minimum(np.arange(1, len(self.depreciation_shares) + 1), last)
        depreciation = basis * np.bincount(rows, self.depreciation_shares, last + 1)
        count = math.ceil(max(0.0, last - self.life_years) / self.replacement_life_years - 1e-9)
        times = self.life_years + self.replacement_life_years * np.arange(count)
        rises = project.rise(project.escalation_rate("replacement"), np.append(times, last))
        salvage[last] -= self._salvage_value(count) * rises[-1]
        return {
            "investment": investment,
            "grant": grant,
            "replacement": self._booked(times, self.replacement_price * rises[:-1]),
            "salvage": salvage,
            "tax_credit": tax_credit,
            "depreciation": depreciation,
        }

    @cached_property
    def yearly_cost(self) -> float:
        """The yearly payment, deductible like fuel, that would cost the owner as much after tax."""
        project = self.project
        cash = cash_total(self.flows, project.income_tax_rate)
        return float((cash * project.discount_factors).sum()) / project.after_tax_present_value(1.0)

    def worn_out_in(self, years: float) -> Purchase:
        """The purchase with no life longer than this."""
        first, later = min(self.life_years, years), min(self.replacement_life_years, years)
        if not self.replacement_price or (first, later) == (self.life_years, self.replacement_life_years):
            return self
        worn = replace(self, life_years=first, replacement_life_years=later)
        # Where prices outrun the discount rate, buying early could pay. The LP's floor must hold there too.
        return worn if worn.yearly_cost >= self.yearly_cost else self

    def _salvage_value(self, replacements: int) -> float:
        """At the stated prices. The first unit is never worth more than its owner paid for it."""
        project = self.project
        if replacements:
            life, value = self.replacement_life_years, self.replacement_price
        else:
            life, value = self.life_years, min(self.replacement_price, self.price - self.grant)
        if project.salvage == "none" or value <= 0:
            return 0.0
        left = max(0.0, self.life_years + replacements * self.replacement_life_years - project.years)
        if project.salvage == "straight-line":
            return value * left / life
        return value * project.annuity_factor(left) / project.annuity_factor(life)

    def _booked(self, times: np.ndarray, amounts: np.ndarray) -> np.ndarray:
        """A payment between two year ends is split between them, so that its sum and present value hold."""
        before, growth = np.floor(times).astype(int), math.log1p(self.project.nominal_discount_rate)
        late = np.expm1(-growth * (times - before)) / math.expm1(-growth) if growth else times - before
        rows = self.project.years + 1
        early_part = np.bincount(before, amounts * (1 - late), rows)
        return early_part.astype(float) + np.bincount(before + 1, amounts * late, rows)


@lru_cache(maxsize=64)
def site_costs(project: Project) -> tuple[Purchase, float]:
    """What the project costs whatever is built: its fixed cost less its lump-sum grant, and yearly upkeep."""
    purchase = Purchase(
        project,
        life_years=project.years,
        replacement_price=0.0,
        replacement_life_years=project.years,
        price=project.fixed_cost,
        grant=project.grant + project.grant_share * project.fixed_cost,
        tax_credit_share=project.tax_credit_share,
        depreciation_shares=project.depreciation_shares(project.years),
    )
    return purchase, project.fixed_cost_per_year * float(project.price_factor("upkeep", None))
