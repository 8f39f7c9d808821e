"""A dispatch's monthly bills, as a customer would get them at today's prices."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from microgrid.model.period import Period
from microgrid.model.tariff.bills import Prices, monthly_bills

ITEMS = {
    "energy": "Energy",
    "demand": "Demand",
    "fixed": "Fixed",
    "minimum": "Top-up to minimum",
    "vat": "VAT",
    "export": "Export credit",
    "carried": "Credit carried",
    "settlement": "Settlement",
}


def _month_names(period: Period) -> pd.Index:
    calendar = period.tariff.calendar
    names = calendar.stamps[calendar.starts].strftime("%Y-%m" if period.timeline.dated else "%b")
    if not (period.timeline.dated or names.is_unique) and period.project_year is None:
        names += [f" of year {year + 1}" for year in calendar.year]
    return pd.Index(names, name="month")


@dataclass(frozen=True, eq=False)
class Statement:
    """Monthly bills. The items of `table` add up to its total, and credits are negative."""

    table: pd.DataFrame  # by month: import_kwh, export_kwh, peak_kw, the `ITEMS` and total
    demand_charges: pd.DataFrame  # by month: the demand item, by the name of each charge
    weight: np.ndarray  # of each month in a year

    @classmethod
    def of(cls, period: Period, grid_kw: np.ndarray) -> Statement:
        """The bills for an import less export in kW. Of the lifetime horizon, they are the first year's."""
        tariff, import_kw, export_kw = period.tariff, np.maximum(grid_kw, 0.0), np.maximum(-grid_kw, 0.0)
        calendar, vat_rate = tariff.calendar, tariff.grid.vat_rate
        bills = monthly_bills(tariff, import_kw, export_kw, Prices.stated(tariff))
        months = _month_names(period)
        demand = pd.DataFrame(bills.demand, months) / (1 + vat_rate)
        columns = {
            "import_kwh": period.step_hours * calendar.sums(import_kw),
            "export_kwh": period.step_hours * calendar.sums(export_kw),
            "peak_kw": np.maximum.reduceat(import_kw, calendar.starts),
            "energy": bills.energy / (1 + vat_rate),
            "demand": demand.to_numpy(float).sum(axis=1),
            "fixed": bills.fixed / (1 + vat_rate),
            "minimum": bills.minimum / (1 + vat_rate),
            "vat": (bills.charges + bills.minimum) * vat_rate / (1 + vat_rate),
            "export": bills.export,
            "carried": bills.carried,
            "settlement": bills.settlement,
            "total": bills.total,
        }
        shown = slice(None) if period.project_year is None else period.project_year[calendar.starts] == 1
        weight = (calendar.sums(period.weight) / calendar.lengths)[shown]
        weight *= 12 / (weight @ calendar.share[shown])
        return cls(pd.DataFrame(columns, months)[shown] + 0.0, demand[shown], weight)

    @property
    def yearly(self) -> pd.Series:
        """The columns of `table` for one year. The peak is the highest of all."""
        yearly = self.table.mul(self.weight, axis=0).sum()
        yearly["peak_kw"] = self.table["peak_kw"].max()
        return yearly

    @property
    def annual(self) -> float:
        """The bill for one year."""
        return float(self.yearly["total"])

    @property
    def months(self) -> list[dict[str, Any]]:
        """Each month's row of `table`, with its `month` and its `demand_charges`."""
        rows, charges = self.table.reset_index().to_dict("records"), self.demand_charges
        by_charge = [dict(zip(charges.columns, row, strict=True)) for row in charges.to_numpy().tolist()]
        return [{**row, "demand_charges": each} for row, each in zip(rows, by_charge, strict=True)]

    @property
    def items(self) -> list[str]:
        """The items that some month has."""
        return [item for item in ITEMS if (self.table[item].abs() >= 0.005).any()]

    def sheet(self) -> pd.DataFrame:
        """`table`, and each demand charge on its own if there are several."""
        several = self.demand_charges.shape[1] > 1
        return pd.concat([self.table, *[self.demand_charges.add_prefix("demand: ")] * several], axis=1)

    def content(self) -> dict[str, Any]:
        return {"annual": self.annual, "yearly": self.yearly.to_dict(), "months": self.months}
