"""A project's yearly accounts, from revenue down to what is left for its owners."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from microgrid.model.cash_flow import item_label
from microgrid.model.project import Project
from microgrid.model.purchase import Flows, site_costs

# The lines that are plain sums of others. The spreadsheet's formulas come from this table too.
_SUMS = {
    "ebitda": ("revenue", "operating_costs"),
    "taxable_before_interest": ("ebitda", "replacement", "salvage", "depreciation"),
    "taxable_income": ("taxable_before_interest", "interest"),
    "cash_before_tax": ("ebitda", "investment", "grant", "replacement", "salvage"),
    "project_cash_flow": ("cash_before_tax", "tax_without_loan", "tax_credit"),
    "debt_service": ("interest", "principal"),
    "equity_cash_flow": ("cash_before_tax", "income_tax", "tax_credit", "loan_drawn", "debt_service"),
}
TAXED_ON = {"tax_without_loan": "taxable_before_interest", "income_tax": "taxable_income"}
_AFTER_COSTS = (
    *("operating_costs", "ebitda", "investment", "grant", "replacement", "salvage", "cash_before_tax"),
    *("depreciation", "taxable_before_interest", "tax_without_loan", "tax_credit", "project_cash_flow"),
    *("loan_drawn", "interest", "principal", "debt_service", "loan_owed"),
    *("taxable_income", "income_tax", "equity_cash_flow", "cash_for_debt_service", "debt_service_cover"),
)
_LABELS = {
    "served_kwh": "Energy served, kWh",
    "tariff_index": "Customers' prices over the stated ones",
    "energy_sales": "Energy sold to customers",
    "avoided_costs": "Running costs of the alternative",
    "revenue": "Revenue and avoided costs",
    "ebitda": "Operating profit (EBITDA)",
    "cash_before_tax": "Cash flow before tax and loan",
    "depreciation": "Depreciation (not cash)",
    "taxable_before_interest": "Taxable income before interest",
    "tax_without_loan": "Income tax without the loan",
    "project_cash_flow": "Project cash flow, after tax",
    "loan_owed": "Loan owed at the year's end",
    "equity_cash_flow": "Equity cash flow, after tax and loan",
    "cash_for_debt_service": "Cash available for debt service",
}


def line_label(line: str) -> str:
    """A line of the accounts, in words."""
    return _LABELS.get(line) or item_label(line)


@dataclass(frozen=True, eq=False)
class Accounts:
    """The inputs are costs by project year. In `lines`, money that comes in is positive."""

    project: Project
    served_kwh: np.ndarray
    running: Flows
    capital: Flows
    avoided_costs: np.ndarray | None = None  # the revenue of a site that has no customers

    def at_tariff(self, price_per_kwh: float) -> Accounts:
        customers = self.project.customers and self.project.customers.model_copy(
            update={"price_per_kwh": price_per_kwh}
        )
        return replace(self, project=self.project.model_copy(update={"customers": customers}))

    def with_lump_sum_grant(self, grant: float) -> Accounts:
        project = self.project.model_copy(update={"grant": grant})
        old, new = site_costs(self.project)[0].flows, site_costs(project)[0].flows
        capital = {item: costs - old[item] + new[item] for item, costs in self.capital.items()}
        return replace(self, project=project, capital=capital)

    @property
    def net_investment(self) -> float:
        """What the owner and the lender pay on the first day."""
        return float(self.capital["investment"][0] + self.capital["grant"][0])

    @cached_property
    def sums(self) -> dict[str, tuple[str, ...]]:
        """Each total, with the lines that it adds up."""
        return {"revenue": tuple(self._income), "operating_costs": tuple(self.running)} | _SUMS

    @cached_property
    def lines(self) -> Flows:
        """Every line by project year, in the order of a pro forma."""
        lines = self._volumes | self._income | self._loan
        lines |= {item: 0.0 - costs for item, costs in (self.running | self.capital).items()}
        taxes = {taxable: tax for tax, taxable in TAXED_ON.items()}
        for total, terms in self.sums.items():
            lines[total] = np.sum([lines[term] for term in terms], axis=0)
            if total in taxes:
                lines[taxes[total]] = self._tax_on(lines[total])
        # A lender counts on no refund of tax.
        available = lines["ebitda"] + lines["replacement"] + np.minimum(lines["income_tax"], 0.0)
        due = np.where(lines["debt_service"] < 0, -lines["debt_service"], np.nan)
        lines |= {"cash_for_debt_service": available, "debt_service_cover": available / due}
        order = (*self._volumes, *self._income, "revenue", *self.running, *_AFTER_COSTS)
        return {line: lines[line] for line in order}

    @cached_property
    def _volumes(self) -> Flows:
        project, volumes = self.project, {"served_kwh": self.served_kwh}
        if project.customers:
            index = project.rise(project.customers.price_escalation_per_year, project.year_numbers)
            volumes["tariff_index"] = index * (project.year_numbers > 0)
        return volumes

    @cached_property
    def _income(self) -> Flows:
        income = {} if self.avoided_costs is None else {"avoided_costs": self.avoided_costs}
        if customers := self.project.customers:
            collected = customers.collected_share * self._volumes["tariff_index"]
            income["energy_sales"] = customers.price_per_kwh * self.served_kwh * collected
            income["monthly_charges"] = 12 * customers.count * customers.charge_per_month * collected
            is_first = self.project.year_numbers == 1
            income["connection_fees"] = customers.count * customers.connection_fee * is_first
        return income

    @property
    def _loan(self) -> Flows:
        loan, years = self.project.loan, self.project.year_numbers
        owed = loan.borrowed(self.net_investment) * loan.owed_shares(years) if loan else 0.0 * years
        owed_before = np.append(0.0, owed[:-1])
        return {
            "loan_drawn": owed * (years == 0),
            "interest": 0.0 - owed_before * (loan.interest_rate if loan else 0.0),
            "principal": (owed - owed_before) * (years > 0),
            "loan_owed": owed,
        }

    def _tax_on(self, taxable: np.ndarray) -> np.ndarray:
        if self.project.tax_losses == "carry-forward":
            # Tax falls due only when the profit since the start reaches a new high.
            taxable = np.diff(np.maximum.accumulate(np.append(0.0, taxable.cumsum())))
        return 0.0 - self.project.income_tax_rate * taxable
