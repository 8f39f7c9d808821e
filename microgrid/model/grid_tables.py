"""The grid as tables with a record for each step: the prices, limits and peaks that controllers steer by."""

import math
from typing import TYPE_CHECKING

import numpy as np

from microgrid.model.parts import Grid
from microgrid.model.parts.tariff import DemandCharge
from microgrid.model.project import PriceStream
from microgrid.model.tariff.bills import Prices
from microgrid.model.tariff.calendar import Calendar
from microgrid.model.tariff.layout import Tariff
from microgrid.model.tariff.peaks import Peaks
from microgrid.timeseries.clock import HOUR, parse_duration, say_duration

if TYPE_CHECKING:
    from microgrid.model.period import Period

GRID_WAYS: tuple[PriceStream, ...] = ("import", "export")
# One record for each step and demand charge. The first charge is on the month's peak, even at no price.
PEAK = np.dtype(
    [
        ("price_per_kw", float),  # of one more kW on the peak of the step's billing window
        ("share", float),  # of that price, booked at this step
        ("counts", bool),  # whether this step's import can set the peak
        ("ends", bool),  # whether the window closes after this step
    ],
    align=True,
)


def tariff_of(period: Period) -> Tariff:
    def stated(way: PriceStream) -> np.ndarray:
        price = getattr(period.grid, f"{way}_price") or 0.0
        if isinstance(price, float):
            return np.full(len(period), price)
        return period.timeline.columns[f"grid.{way}_price"][period.steps]

    repeats = period.project_year is None
    calendar = Calendar(period.stamps, period.step_hours, period.month, period.month_share, repeats)
    return Tariff(period.grid, calendar, *map(stated, GRID_WAYS))


def _factor(period: Period, way: PriceStream) -> np.ndarray:
    """By step: escalation, and VAT on what is bought."""
    with_vat = 1 + period.grid.vat_rate * (way == "import")
    return np.broadcast_to(with_vat * period.project.price_factor(way, period.project_year), len(period))


def prices_of(period: Period) -> Prices:
    now, starts = period.conditions, period.tariff.calendar.starts
    by_step = (np.ascontiguousarray(now[f"{way}_price"]) for way in GRID_WAYS)
    return Prices(*by_step, *(_factor(period, way)[starts] for way in GRID_WAYS))


def grid_conditions(period: Period) -> dict[str, np.ndarray]:
    """Each step's prices and limits, by the names of `period.CONDITIONS`.

    With tiers, the import price is that of one more kWh on top of the load. Net metering credits the same.
    """
    grid, found = period.grid, {}
    if grid.import_price is None and not grid.can_export:
        return {}
    tariff = period.tariff
    import_price = tariff.import_price
    if (blocks := tariff.blocks) and grid.energy_tiers:
        demand_kw = tariff.demand_kw(
            {name: each.billed_kw(period.load_kw) for name, each in tariff.peaks.items()}
        )
        import_price = (
            import_price + blocks.extra_price(blocks.kwh(period.load_kw), demand_kw)[blocks.of_step]
        )
    found["import_price"] = import_price * _factor(period, "import")
    found["export_price"] = (
        found["import_price"] if grid.nets_months else tariff.export_price * _factor(period, "export")
    )
    # A step that is down in part counts as down: the plant has to be able to carry it.
    is_up = period.timeline.columns["grid.outages"][period.steps] <= 0 if grid.outages is not None else True
    for way, is_open in zip(GRID_WAYS, (grid.import_price is not None, grid.can_export), strict=True):
        limit_kw = getattr(grid, f"{way}_limit_kw")
        found[f"{way}_limit_kw"] = np.where(is_up & is_open, math.inf if limit_kw is None else limit_kw, 0.0)
    return found


def lasting_export_price(period: Period) -> np.ndarray:
    """By step: what a kWh of export earns when there is so much of it that no charge is left to offset."""
    grid = period.grid
    stated = grid.settlement_price if grid.export_price is None else period.tariff.export_price
    return stated * grid.settlement_share * _factor(period, "export")


def _peak_columns(grid: Grid) -> dict[str, int]:
    """The charges on the month's overall peak share the first column."""
    own = [name for name, charge in grid.demand_charges.items() if not charge.is_overall]
    return dict.fromkeys(grid.demand_charges, 0) | {name: column for column, name in enumerate(own, 1)}


def peak_count(grid: Grid) -> int:
    return 1 + max(_peak_columns(grid).values(), default=0)


def peak_table(period: Period) -> np.ndarray:
    """Step x demand charge. With tiers, the price is that of the last kW of the load's own peak."""
    table, tariff = np.zeros((len(period), peak_count(period.grid)), PEAK), period.tariff

    def lay_out(column: np.ndarray, peaks: Peaks) -> None:
        column["counts"], column["ends"] = peaks.counts, np.diff(peaks.window, append=-1) != 0
        column["share"] = 1 / np.bincount(peaks.window)[peaks.window]

    lay_out(table[:, 0], Peaks(DemandCharge(price_per_kw=0), tariff.calendar))
    for name, at in _peak_columns(period.grid).items():
        if peaks := tariff.peaks.get(name):
            if at:
                lay_out(table[:, at], peaks)
            price = peaks.price_per_kw(peaks.billed_kw(period.load_kw))
            table["price_per_kw"][:, at] += price[peaks.window] * _factor(period, "import")
    return table


def grid_notes(grid: Grid, step_hours: float) -> list[str]:
    """What the bills leave out."""
    notes = [f"In the tariff's file, {note}." for note in grid.tariff.notes] if grid.tariff else []
    intervals = [parse_duration(each.interval, "interval") for each in grid.demand.values() if each.interval]
    if (shortest := min(intervals, default=math.inf)) < step_hours * HOUR:
        notes.append(
            f"Demand is metered over {say_duration(shortest)}, but the steps last "
            f"{say_duration(step_hours * HOUR)}, so real peaks and their charges can be higher."
        )
    return notes
