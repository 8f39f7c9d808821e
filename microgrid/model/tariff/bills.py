"""The one billing function: from import and export to monthly bills by item."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from microgrid.model.tariff.layout import Tariff


@dataclass(frozen=True)
class Prices:
    """What a study makes of the stated prices, with VAT and escalation."""

    import_price: np.ndarray  # by step. A tariff with blocks takes theirs instead
    export_price: np.ndarray  # by step
    charge_factor: np.ndarray  # by month, on every stated charge
    credit_factor: np.ndarray  # by month, on every stated credit

    @classmethod
    def stated(cls, tariff: Tariff) -> Prices:
        """Today's prices."""
        with_vat, ones = 1 + tariff.grid.vat_rate, np.ones(len(tariff.fixed))
        return cls(with_vat * tariff.import_price, tariff.export_price, with_vat * ones, ones)


@dataclass(eq=False)
class Bills:
    """Amounts by month, VAT included. Credits are negative."""

    energy: np.ndarray
    demand: dict[str, np.ndarray]  # by charge
    fixed: np.ndarray
    minimum: np.ndarray  # the top-up to the minimum charge
    export: np.ndarray  # earned in the month
    carried: np.ndarray  # credit that is held over for later, less what is brought from earlier
    settlement: np.ndarray
    lapsed: np.ndarray  # credit that the settlement does not pay. It is no item of a bill
    billed_kw: dict[str, np.ndarray]  # by charge and window
    demand_kw: np.ndarray  # what tiers per kW go by
    billed_kwh: np.ndarray = field(init=False)  # by block, if the tariff has any

    @property
    def charges(self) -> np.ndarray:
        return self.energy + sum(self.demand.values()) + self.fixed

    @cached_property
    def total(self) -> np.ndarray:
        return self.charges + self.minimum + self.export + self.carried + self.settlement


def metered(tariff: Tariff, import_kw: np.ndarray, export_kw: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Import and export, after they have cancelled within each netting interval."""
    if (interval := tariff.netting) is None:
        return import_kw, export_kw
    net_kw = (np.bincount(interval, import_kw - export_kw) / np.bincount(interval))[interval]
    return np.maximum(net_kw, 0.0), np.maximum(-net_kw, 0.0)


def monthly_bills(tariff: Tariff, import_kw: np.ndarray, export_kw: np.ndarray, prices: Prices) -> Bills:
    """What a utility would charge for these flows, which are in kW by step and never negative."""
    grid, calendar, blocks, factor = tariff.grid, tariff.calendar, tariff.blocks, prices.charge_factor
    billed_kw = {name: peaks.billed_kw(import_kw) for name, peaks in tariff.peaks.items()}
    demand = {
        name: factor * tariff.peaks[name].cost(kw) for name, kw in billed_kw.items() if name in tariff.charges
    }
    none = np.zeros(len(factor))
    demand_kw = tariff.demand_kw(billed_kw)
    bills = Bills(none, demand, factor * tariff.fixed, none, none, none, none, none, billed_kw, demand_kw)

    import_kw, export_kw = metered(tariff, import_kw, export_kw)
    if grid.nets_months:
        _net_months(tariff, bills, import_kw - export_kw, prices)
    elif grid.can_export:
        bills.export = -calendar.step_hours * calendar.sums(prices.export_price * export_kw)
    if blocks is None:
        bills.energy = calendar.step_hours * calendar.sums(prices.import_price * import_kw)
    else:
        if not grid.nets_months:
            bills.billed_kwh = blocks.kwh(import_kw)
        bills.energy = factor * blocks.cost(bills.billed_kwh, demand_kw)
    if grid.carries_money:
        _carry_money(tariff, bills)
    if tariff.has_minimum:
        _top_up(tariff, bills, factor)
    return bills


def _net_months(tariff: Tariff, bills: Bills, net_kw: np.ndarray, prices: Prices) -> None:
    """Net each block. Its surplus is sold if there is an export price, and is else carried on in kWh."""
    grid, blocks = tariff.grid, tariff.blocks
    assert blocks
    net_kwh = blocks.kwh(net_kw)
    balances_kwh = net_kwh.tolist()
    for block, heir in tariff.block_order:
        if balances_kwh[block] < 0:
            balances_kwh[heir] += balances_kwh[block]
    owed_kwh = np.array(balances_kwh)
    bills.billed_kwh = np.maximum(owed_kwh, 0.0)
    if grid.export_price is not None:
        surplus_kwh = bills.billed_kwh - owed_kwh
        bills.export = -prices.credit_factor * blocks.by_month(tariff.surplus_price * surplus_kwh)
    elif grid.settlement_price:
        # The settlement pays for the site's surplus, and not for one period's while another is short.
        _, settled_kwh = _carried(tariff, blocks.by_month(net_kwh))
        bills.export = -prices.credit_factor * grid.settlement_price * settled_kwh


def _carried(tariff: Tariff, owed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """What each month owes after earlier credit, and the credit that is left at each settlement."""
    due, left, credit = np.zeros(len(owed)), np.zeros(len(owed)), 0.0
    for month in tariff.month_order:
        balance = owed[month] - credit
        due[month], credit = max(balance, 0.0), max(-balance, 0.0)
        if tariff.next_month[month] < 0:
            left[month], credit = credit, 0.0
    return due, left


def _carry_money(tariff: Tariff, bills: Bills) -> None:
    owed = bills.energy + bills.export
    due, left = _carried(tariff, owed)
    bills.carried = due - owed
    bills.settlement = -tariff.grid.settlement_share * left
    bills.lapsed = left + bills.settlement


def counted_bill(tariff: Tariff, bills: Bills) -> np.ndarray:
    """What is held against the minimum charge. A payout for export is kept, so it counts as no bill."""
    charges = bills.charges
    if tariff.grid.export_price is None:
        return charges
    return np.maximum(charges + bills.export + bills.carried, np.minimum(charges, 0.0))


def _top_up(tariff: Tariff, bills: Bills, factor: np.ndarray) -> None:
    counted = counted_bill(tariff, bills)
    bills.minimum = np.maximum(factor * tariff.minimum - counted, 0.0) * tariff.minimum.any()
    if tariff.grid.minimum_charge_per_year:
        short = np.bincount(tariff.calendar.year, factor * tariff.yearly_minimum - counted - bills.minimum)
        bills.minimum[tariff.year_ends] += np.maximum(short, 0.0)
