"""Three sweeps that people ask for by name: investment strategies, reliability's price, and a tornado."""

from __future__ import annotations  # so that `inspect.signature` needs no name that is imported late

import dataclasses
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd

from microgrid.errors import InputError
from microgrid.model.site import Site
from microgrid.parallel.executor import Executor
from microgrid.spelling import suggest
from microgrid.studies.points import Points
from microgrid.studies.sweep import listed, size_variants
from microgrid.timeseries.selection import Years
from microgrid.timeseries.series import Profile, Schedule, TimeSeries

if TYPE_CHECKING:
    from microgrid.lp.solvers import SolverName

LOST_LOAD_COST = "project.lost_load_cost"
UNSERVED_CAP = "requirements.max_unserved_share"
LOST_LOAD_COSTS = (0.1, 0.3, 0.5, 1.0, 2.0, 5.0)
UNSERVED_SHARES = (0.1, 0.05, 0.02, 0.01, 0.005, 0.002, 0.001, 0.0001)
_UNCERTAIN = {"cost_per_kw", "cost_per_kwh", "fuel_price_per_litre", "running_cost_per_kwh", "value_per_kwh"}
_UNCERTAIN |= {"import_price", "export_price", "demand_charge_per_kw_month", "demand", "series", "output"}
_UNCERTAIN |= {"discount_rate", "lost_load_cost", "fixed_cost"}


@dataclass(frozen=True, eq=False, repr=False)
class Strategies(Points):
    """Each point's settings are its `strategy` and its `project.lost_load_cost`."""

    kind: ClassVar[str] = "strategies"

    def curves(self) -> pd.DataFrame:
        """LEC, with a row for each lost-load cost and a column for each strategy."""
        frame = self.to_frame().drop_duplicates(self.keys)
        return frame.pivot(index=LOST_LOAD_COST, columns="strategy", values="lec")[frame["strategy"].unique()]


@dataclass(frozen=True, eq=False, repr=False)
class Frontier(Points):
    """The cheapest plant for each cap on unserved energy: `cost_per_kwh_served` against `unserved_share`."""

    kind: ClassVar[str] = "frontier"


@dataclass(frozen=True, eq=False, repr=False)
class Tornado(Points):
    """The site as it is, then each key lowered and raised. A point's settings are `key` and `factor`."""

    kind: ClassVar[str] = "tornado"
    change: float

    @property
    def base_lec(self) -> float | None:
        return self.points[0].lec

    @property
    def notes(self) -> list[str]:
        return self.points[0].figures.get("notes", [])

    def summary(self) -> pd.DataFrame:
        """The LEC with each key lowered and raised, the widest swing first."""
        pairs = zip(self.points[1::2], self.points[2::2], strict=True)
        rows = {low.settings["key"]: (low.lec, high.lec) for low, high in pairs}
        bars = pd.DataFrame.from_dict(rows, orient="index", columns=["lec_low", "lec_high"], dtype=float)
        bars["swing"] = (bars["lec_high"] - bars["lec_low"]).abs()
        return bars.rename_axis("key").sort_values("swing", ascending=False, kind="stable")

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"points": super().summary()} | super().tables()

    def content(self) -> dict[str, Any]:
        bars = self.summary().reset_index().astype(object)
        rows = bars.where(bars.notna(), None).to_dict("records")
        return {"base_lec": self.base_lec, "change": self.change, "bars": rows} | super().content()


def strategies(
    site: Site,
    lost_load_costs: Iterable[float] | str = LOST_LOAD_COSTS,
    years: Years = None,
    *,
    robust: bool = False,
    solver: SolverName = "auto",
    workers: int | None = None,
    scheduler: str | None = None,
) -> Strategies:
    """LEC against the cost of lost load: without storage, with batteries, with hydrogen, and with both."""
    kinds = [kind for kind in ("battery", "hydrogen") if getattr(site, kind)]
    if not kinds:
        raise InputError(f"Strategies differ in storage, and the site has none. Sweep {LOST_LOAD_COST}.")
    supplies = {"PV": site.pv, "wind": site.wind, "generator": site.generator, "grid": site.plant.can_import}
    rest = " + ".join(name for name, is_there in supplies.items() if is_there)
    labels, changes = [], []
    for kept in [[], *([kind] for kind in kinds), *[kinds] * (len(kinds) > 1)]:
        name = " + ".join([rest, *kept]) if kept else f"{rest} alone"
        for cost in listed(LOST_LOAD_COST, lost_load_costs):
            labels.append({"strategy": name, LOST_LOAD_COST: cost})
            changes.append({LOST_LOAD_COST: cost} | {kind: None for kind in kinds if kind not in kept})
    points = size_variants(site, labels, changes, years, robust, solver, Executor(workers, scheduler))
    return Strategies(points, site.project.currency)


def frontier(
    site: Site,
    unserved_shares: Iterable[float] | str = UNSERVED_SHARES,
    years: Years = None,
    *,
    robust: bool = False,
    solver: SolverName = "auto",
    workers: int | None = None,
    scheduler: str | None = None,
) -> Frontier:
    """What reliability costs. The cap replaces the price on lost load, but critical load keeps its own."""
    labels = [{UNSERVED_CAP: share} for share in listed(UNSERVED_CAP, unserved_shares)]
    changes = [label | {LOST_LOAD_COST: 0.0} for label in labels]
    points = size_variants(site, labels, changes, years, robust, solver, Executor(workers, scheduler))
    return Frontier(points, site.project.currency)


def tornado(
    site: Site,
    keys: Iterable[str] | None = None,
    years: Years = None,
    *,
    change: float = 0.2,
    robust: bool = False,
    solver: SolverName = "auto",
    workers: int | None = None,
    scheduler: str | None = None,
) -> Tornado:
    """Size again with each key lowered and raised by the share `change`, one key at a time.

    By default the keys are the prices, the discount rate, the cost of lost load, the load and each output.
    """
    if not 0 < change < 1:
        raise InputError(f"change is {change:g}, but it is a fraction of 1. For 20 %, write 0.2.")
    labels, changes = variations(site, keys, change)
    points = size_variants(site, labels, changes, years, robust, solver, Executor(workers, scheduler))
    return Tornado(points, site.project.currency, change)


def variations(
    site: Site, keys: Iterable[str] | None, change: float
) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
    """The labels and the settings of a tornado's points: none changed, then each key lowered and raised."""
    stated = dict(_scalable(site.document())) | ({"grid.demand": 1.0} if site.grid.demand else {})
    if keys is None:
        chosen = [key for key, value in stated.items() if key.split(".")[-1] in _UNCERTAIN and value != 0]
    else:
        chosen = list(dict.fromkeys(_stated_key(key, stated) for key in listed("keys", keys)))
    labels: list[dict[str, Any]] = [{"key": "base", "factor": 1.0}]
    changes: list[dict[str, Any]] = [{}]
    for key in chosen:
        for factor in (1 - change, 1 + change):
            labels.append({"key": key, "factor": round(factor, 12)})
            changes.append({key: _scaled(key, stated[key], factor)} | site.grid.scaled(key, factor))
    return labels, changes


def _scalable(table: Mapping[str, Any], above: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        if isinstance(value, Mapping):
            yield from _scalable(value, f"{above}{key}.")
        elif isinstance(value, int | float | Profile) and not isinstance(value, bool) and key != "outages":
            yield above + key, value


def _stated_key(key: str, stated: Mapping[str, Any]) -> str:
    wanted = str(key).removesuffix(".scale")
    for known in sorted(stated, key=lambda known: known != wanted):
        if known.lower() == wanted.lower():
            return known
    raise InputError(f"The site states no number or series at {key}. {suggest(wanted, stated)}")


@dataclass(frozen=True, eq=False, kw_only=True)
class _Scaled(Schedule):
    schedule: Schedule
    factor: float

    @property
    def resolution_seconds(self) -> int:
        return self.schedule.resolution_seconds

    @property
    def is_weekly(self) -> bool:
        return self.schedule.is_weekly

    @property
    def has_own_peaks(self) -> bool:
        return self.schedule.has_own_peaks

    def at(self, wall: np.ndarray, dated: bool) -> np.ndarray:
        return self.factor * self.schedule.at(wall, dated)


def _scaled(key: str, value: Any, factor: float) -> Any:
    if isinstance(value, TimeSeries):
        return dataclasses.replace(value, values=value.values * factor)
    if isinstance(value, Schedule):
        return _Scaled(label=value.label, settings={}, notes=value.notes, schedule=value, factor=factor)
    if isinstance(value, int):
        return max(1, round(value * factor))
    is_share = key.endswith(("_efficiency", "_share", "_fill", ".retention_per_month"))
    return min(value * factor, 1.0) if is_share else value * factor
