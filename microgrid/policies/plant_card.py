"""What a policy remembers of its plant: enough to run it without a site file, and to refuse another."""

import math
from dataclasses import asdict, dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from microgrid.model.equipment import FlexibleLoad
from microgrid.model.period import Period
from microgrid.model.plant import Plant
from microgrid.model.ratings import TABLES, Ratings, laid_out, rate
from microgrid.policies.demand import Demand, import_factor
from microgrid.timeseries.schedules import Times

_STORE_KEYS = (
    "charge_efficiency",
    "discharge_efficiency",
    "retention_per_month",
    "min_fill",
    "wear_cost_per_kwh",
    "value_per_kwh",
    "overdraft",
)
# A size copied from a printed table is still the same size.
_SAME_WITHIN = 1e-3
_MOST_RATES = 24


def is_market(prices: np.ndarray) -> bool:
    """Whether they have more values than a tariff has."""
    return len(np.unique(prices)) > _MOST_RATES


def _facts(plant: Plant, ratings: Ratings) -> dict[str, Any]:
    facts: dict[str, Any] = {"the step in hours": float(ratings.terms["step_hours"][0])}
    facts |= {".".join(each.size_key): plant.sizes[each.name] for each in plant.capacities}
    for store, rating in zip(plant.stores, ratings.stores, strict=True):
        part = f"{store.kind}.{store.name}"
        facts |= {f"{part}.{key}": getattr(store, key) for key in _STORE_KEYS}
        for way in ("charge", "discharge"):
            limit_kw = float(rating[f"{way}_limit_kw"])
            facts[f"the {way} limit of {part} in kW"] = limit_kw if math.isfinite(limit_kw) else None
    for (name, generator), rating in zip(plant.generators.items(), ratings.generators, strict=True):
        facts[f"generator.{name}.unit_kw"] = generator.unit_kw
        for key in ("min_load_share", "cost_per_kwh", "cost_per_running_kw_hour"):
            facts[f"generator.{name}.{key}"] = float(rating[key])
    for key in ("lost_load_cost", "critical_lost_load_cost"):
        facts[f"project.{key}"] = getattr(plant.project, key)
    facts |= {"grid import": plant.can_import, "grid export": plant.can_export}
    for key in ("import_limit_kw", "export_limit_kw", "demand_charge_per_kw_month"):
        facts[f"grid.{key}"] = getattr(plant.grid, key)
    # These count only where they are in use, so that a policy from before a key was known still fits.
    in_use = {
        f"flexible.{load.name}.{key}": getattr(load, key)
        for load in plant.flexible
        for key in ("energy_kwh", "max_kw")
    }
    for name, generator in plant.generators.items():
        in_use |= {
            f"generator.{name}.{key}": getattr(generator, key) for key in ("cost_per_start", "min_run_hours")
        }
    for key in ("reserve_load_share", "reserve_production_share"):
        in_use[f"requirements.{key}"] = getattr(plant.requirements, key)
    facts |= {key: value for key, value in in_use.items() if value} | plant.grid.terms
    return facts


def _say(value: Any) -> str:
    if value is None or isinstance(value, bool):
        return "present" if value else "absent"
    return value if isinstance(value, str) else f"{value:g}"


@dataclass(frozen=True, eq=False)
class PlantCard:
    command_names: list[str]
    ratings: Ratings
    facts: dict[str, Any]  # all that has to be the same in a plant that the policy runs
    usual: dict[str, float]  # the conditions that never changed in training, and the critical share
    currency: str
    timezone: str | None
    flexible: tuple[FlexibleLoad, ...]
    demand: Demand

    @classmethod
    def of(cls, plant: Plant, training: Period) -> PlantCard:
        ratings, conditions = rate(plant, training.step_hours), training.conditions
        usual = {
            key: float(conditions[key][0])
            for key in ("import_price", "export_price", "escalation")
            if np.ptp(conditions[key]) == 0
        }
        if "import_price" not in usual and not is_market(conditions["import_price"]):
            usual["highest_rate"] = float(conditions["import_price"].max())
        usual["import_price_factor"] = import_factor(training)
        usual["export_price_factor"] = float(plant.project.price_factor("export", None))
        usual["critical_share"] = float(conditions["critical_kw"].sum() / training.load_kw.sum())
        zone = training.stamps.tz
        facts = _facts(plant, ratings)
        return cls(
            plant.command_names,
            ratings,
            facts,
            usual,
            plant.project.currency,
            zone and str(zone),
            plant.flexible,
            Demand.of(training),
        )

    @property
    def step_hours(self) -> float:
        return float(self.ratings.terms["step_hours"][0])

    @property
    def store_names(self) -> list[str]:
        return self.command_names[: len(self.ratings.stores)]

    @property
    def peak_count(self) -> int:
        return len(self.demand.names)

    def slots(self, stamps: pd.DatetimeIndex) -> np.ndarray:
        """For each time, a number for the policy's step that it falls in."""
        seconds = stamps.tz_localize(None).as_unit("s").to_numpy().astype(np.int64)
        return seconds // round(3600 * self.step_hours)

    def begins_step(self, period: Period) -> np.ndarray:
        """Which steps of these data, which may be finer, are the first in one of the policy's."""
        if period.step_hours > 0.9 * self.step_hours:
            return np.ones(len(period), bool)
        return np.append(True, np.diff(self.slots(period.stamps)) != 0)

    def ratings_over(self, hours: float) -> Ratings:
        """The ratings for a step of another length."""
        stores, terms, share = self.ratings.stores.copy(), self.ratings.terms.copy(), hours / self.step_hours
        terms["step_hours"] = hours
        stores["retention"] **= share
        for way in ("charge", "discharge"):
            stores[f"kwh_per_{way}_kw"] *= share
            stores[f"{way}_kw_per_kwh"] /= share
        return self.ratings._replace(stores=stores, terms=terms)

    def grid_limit_kw(self, way: str) -> float:
        """For `import` or `export`, while the grid is up."""
        limit_kw = self.facts[f"grid.{way}_limit_kw"]
        return 0.0 if not self.facts[f"grid {way}"] else math.inf if limit_kw is None else limit_kw

    def differences(self, plant: Plant, step_hours: float) -> list[str]:
        here, found = _facts(plant, rate(plant, step_hours)), []
        for key in self.facts | here:
            trained, given = self.facts.get(key), here.get(key)
            are_numbers = isinstance(trained, Real) and isinstance(given, Real)
            if trained != given and not (are_numbers and math.isclose(trained, given, rel_tol=_SAME_WITHIN)):  # type: ignore[arg-type]
                found.append(f"{key} is {_say(given)} here and was {_say(trained)} in training")
        if not found and plant.command_names != self.command_names:
            found.append(f"its parts stood in the order {', '.join(self.command_names[:-2])}")
        return found

    def document(self) -> dict[str, Any]:
        """Ready for JSON. Ratings may be infinite, so they are written as text."""
        ratings = {
            name: [{key: str(float(record[key])) for key in records.dtype.names or ()} for record in records]
            for name, records in self.ratings._asdict().items()
        }
        flexible = [asdict(load) for load in self.flexible]
        return vars(self) | {"ratings": ratings, "flexible": flexible, "demand": self.demand.document()}

    @classmethod
    def from_document(cls, document: dict[str, Any]) -> PlantCard:
        """A rating that the file lacks is 0, and where each record stands is worked out afresh."""
        usual = document["usual"]
        monthly = document["facts"]["grid.demand_charge_per_kw_month"] * usual.get("escalation", 1.0)
        document = {"flexible": [], "demand": {"charges": {}, "prices": [monthly] * 12}, **document}
        demand = Demand.from_document(document["demand"])
        stores, generators, flexible, (terms,) = (
            [
                dict.fromkeys(table.names, 0.0) | _upgraded(name, row)
                for row in document["ratings"].get(name, [])
            ]
            for name, table in zip(Ratings._fields, TABLES, strict=True)
        )
        loads = tuple(
            FlexibleLoad(
                **load | {"times": Times(**{key: tuple(each) for key, each in load["times"].items()})}
            )
            for load in document["flexible"]
        )
        parts = len(stores) + len(generators) + len(flexible)
        if len(document["command_names"]) != parts + 2 or len(loads) != len(flexible):
            raise ValueError("its parts and ratings disagree")
        ratings = laid_out(stores, generators, flexible, terms, len(demand.names))
        built: dict[str, Any] = {"ratings": ratings, "flexible": loads, "demand": demand}
        return cls(**document | built)


def _upgraded(table: str, saved: dict[str, str]) -> dict[str, float]:
    """A saved record, with what format 1 left unsaid."""
    row = {key: float(value) for key, value in saved.items()}
    if "is_battery" in row:
        row["is_seasonal"] = not row["is_battery"]
    if table == "generators":
        row.setdefault("full_load_cost_per_kwh", row["cost_per_kwh"] + row["cost_per_running_kw_hour"])
    if table == "terms":
        row = {"charges_from_grid": True, "exports_from_storage": True} | row
    return row
