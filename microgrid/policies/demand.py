"""A site's demand charges as a policy remembers them: whole prices, where a short run pays only its part."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from microgrid.model.grid_tables import PEAK
from microgrid.model.parts.tariff import DemandCharge, times_of
from microgrid.model.period import Period
from microgrid.model.tariff.calendar import Calendar
from microgrid.model.tariff.peaks import Peaks

OVERALL = "month"  # names the peak that all charges on the month's highest import share


@dataclass(frozen=True)
class Demand:
    """Its columns are those of `Period.peaks`: the month's overall peak, then each of `charges`."""

    charges: dict[str, DemandCharge]
    prices: list[list[float]]  # per kW: month of the year x column

    @classmethod
    def of(cls, period: Period) -> Demand:
        """With tiers, the price is that of the load's highest kW."""
        grid, highest_kw = period.grid, period.load_kw.max()
        own = {name: charge for name, charge in grid.demand_charges.items() if not charge.is_overall}
        prices = np.zeros((12, 1 + len(own)))
        for name, charge in grid.demand_charges.items():
            tiers = sorted((tier.above_kw, tier.price_per_kw) for tier in charge.tiers)
            price = [charge.price_per_kw, *(price for above_kw, price in tiers if highest_kw > above_kw)][-1]
            months = np.array(times_of(months=charge.months).months) - 1
            prices[months, 1 + [*own].index(name) if name in own else 0] += price
        return cls(own, (prices * import_factor(period)).tolist())

    @classmethod
    def from_document(cls, document: dict[str, Any]) -> Demand:
        charges = {name: DemandCharge(**keys) for name, keys in document["charges"].items()}
        return cls(charges, np.array(document["prices"], float).reshape(12, 1 + len(charges)).tolist())

    def document(self) -> dict[str, Any]:
        return {
            "charges": {name: each.document() for name, each in self.charges.items()},
            "prices": self.prices,
        }

    @property
    def names(self) -> list[str]:
        return [OVERALL, *self.charges]

    @property
    def highest_prices(self) -> np.ndarray:
        return np.max(self.prices, axis=0)

    def priced(self, peaks: np.ndarray, stamps: pd.DatetimeIndex) -> np.ndarray:
        """A copy of a `PEAK` table, at these prices."""
        table = peaks.copy()
        table["price_per_kw"] = np.array(self.prices)[stamps.month - 1]
        return table

    def table(self, stamps: pd.DatetimeIndex, step_hours: float) -> np.ndarray:
        """A `PEAK` table for these steps, in which no window ends."""
        peaks = np.zeros((len(stamps), len(self.names)), PEAK)
        peaks["counts"] = True
        if self.charges:
            month = np.cumsum(np.diff(stamps.month, prepend=stamps.month[0]) != 0)
            calendar = Calendar(stamps, step_hours, month, np.zeros(len(stamps)), False)
            for column, charge in enumerate(self.charges.values(), 1):
                peaks["counts"][:, column] = Peaks(charge, calendar).counts
        return self.priced(peaks, stamps)

    def windows(self, time: pd.Timestamp, began: pd.Timestamp) -> np.ndarray:
        """For each column, a number that changes with its billing window. Years count from `began`."""
        month = 12 * (time.year - began.year) + time.month - began.month
        numbers = {"day": time.toordinal(), "month": month, "year": month // 12}
        return np.array([month, *(numbers[charge.per] for charge in self.charges.values())])


def import_factor(period: Period) -> float:
    """From a stated import price to what is paid, levelised and with VAT."""
    return float(period.project.price_factor("import", None)) * (1 + period.grid.vat_rate)
