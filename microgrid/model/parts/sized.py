"""The keys of anything that has a size and a price."""

import math
from dataclasses import replace
from typing import Annotated, Any, ClassVar

from pydantic import Field

from microgrid.model.capacity import Capacity
from microgrid.model.incentives import DEPRECIATION_KEYS, Incentives
from microgrid.model.project import Project
from microgrid.model.purchase import Purchase
from microgrid.schema import Amount, Key, Number, Positive

Life = Annotated[Number, Field(ge=0.1, le=100)]
# A part whose life is stated in hours or cycles still ages when it stands idle.
_IDLE_LIFE_YEARS = 30


class Sized(Incentives):
    """Something bought by the kW or the kWh. With a size it is fixed; without one it is sized."""

    unit: ClassVar[str]
    life_years: Annotated[
        Life | None,
        Key("Life", "years", "By default it is the project's. Replacement and salvage follow from it.", True),
    ] = None
    replacement_life_years: Annotated[
        Life | None, Key("Life of a replacement", "years", "By default it is `life_years`.")
    ] = None
    remaining_life_years: Annotated[
        Life | None,
        Key("Life left in what exists", "years", "It is then replaced. Without this it does not age."),
    ] = None

    def key(self, pattern: str) -> str:
        return pattern.format(self.unit.lower())

    def get(self, pattern: str) -> Any:
        return getattr(self, self.key(pattern))

    @property
    def size_keys(self) -> list[str]:
        bounds = ("size_{}", "min_size_{}", "max_size_{}", "existing_{}", "unit_{}")
        prices = ("cost_per_{}", "upkeep_per_{}_year", "replacement_cost_per_{}", "grant_per_{}")
        return [self.key(pattern) for pattern in (*bounds, *prices)]

    def check(self) -> None:
        if not self.stated(*map(self.key, ("size_{}", "existing_{}", "cost_per_{}"))):
            raise ValueError(self.key("give size_{0} to fix its size, or cost_per_{0} to have it sized."))
        for low in ("existing_{}", "min_size_{}", "size_{}"):
            for high in ("size_{}", "max_size_{}"):
                if None not in (self.get(low), self.get(high)) and self.get(low) > self.get(high):
                    raise ValueError(f"{self.key(low)} is above {self.key(high)}. Lower it, or remove one.")
        prices = [self.key("cost_per_{}"), self.key("replacement_cost_per_{}")]
        self.needs([self.key("grant_per_{}")], self.stated(prices[0]), prices[0])
        self.needs(["remaining_life_years"], self.stated(self.key("existing_{}")), self.key("existing_{}"))
        self.needs(["remaining_life_years"], self.stated(*prices), prices[1])

    def _purchases(self, project: Project, whole: Sized) -> tuple[Purchase, Purchase]:
        """What a new unit costs, and what one that exists does. A piece takes the keys of its whole."""
        if not project.stated("income_tax_rate"):
            self.needs(DEPRECIATION_KEYS, False, "project.income_tax_rate")
        keys = Incentives.model_fields
        stated = {key: getattr(each, key) for each in (project, whole, self) for key in each.stated(*keys)}
        incentives = Incentives.model_construct(**stated)
        is_worn_by_use = self.stated("life_hours", "life_cycles")
        usual_life = max(project.years, _IDLE_LIFE_YEARS) if is_worn_by_use else project.years
        life = self.life_years or whole.life_years or usual_life
        price, replacement_price = self.get("cost_per_{}") or 0.0, self.get("replacement_cost_per_{}")
        grant = incentives.grant_share * price + self.get("grant_per_{}")
        if grant > price:
            raise ValueError(f"its grants are more than its price. Lower {self.key('grant_per_{}')}.")
        renewal = Purchase(
            project,
            life_years=self.remaining_life_years or whole.remaining_life_years or math.inf,
            replacement_price=price if replacement_price is None else replacement_price,
            replacement_life_years=self.replacement_life_years or whole.replacement_life_years or life,
        )
        purchase = replace(
            renewal,
            life_years=life,
            price=price,
            grant=grant,
            tax_credit_share=incentives.tax_credit_share,
            depreciation_shares=incentives.depreciation_shares(life),
        )
        return purchase, renewal

    def capacity(
        self,
        path: tuple[str, ...],
        project: Project,
        whole: Sized | None = None,
        most: float = math.inf,
    ) -> Capacity:
        size, existing, price = self.get("size_{}"), self.get("existing_{}") or 0.0, self.get("cost_per_{}")
        if size is None and price is None:
            size = existing
        lowest = max(existing, self.get("min_size_{}") or 0.0) if size is None else size
        if lowest > most * (1 + 1e-9):
            raise ValueError(f"{'.'.join(path)}: {lowest:g} kW does not fit on its area_m2. Change one.")
        ceiling = self.get("max_size_{}")
        highest = max(lowest, min(most, math.inf if ceiling is None else ceiling)) if size is None else size
        if unit := self.get("unit_{}"):
            lowest_units = math.ceil((lowest - existing) / unit - 1e-6)
            if existing + lowest_units * unit > highest + 1e-6 * unit:
                raise ValueError(
                    f"{'.'.join(path)}: no whole number of {self.key('unit_{}')} = {unit:g} gives its size. "
                    "Change the size or the unit."
                )
        try:
            purchase, renewal = self._purchases(project, whole or self)
        except ValueError as error:
            raise ValueError(f"{'.'.join(path)}: {error}") from None
        return Capacity(
            name=".".join(path[1:]),
            kind=path[0],
            size_key=(*path, self.key("size_{}")),
            unit=self.unit,
            lowest=lowest,
            highest=highest,
            existing=existing,
            unit_size=unit,
            purchase=purchase,
            renewal=renewal,
            yearly_upkeep=self.get("upkeep_per_{}_year") * float(project.price_factor("upkeep", None)),
        )


class SizedInKw(Sized):
    """Something bought by the kW. With a size it is fixed; without one it is sized."""

    unit = "kW"
    size_kw: Annotated[
        Amount | None, Key("Fixed size", "kW", "Without it the part is sized, and needs a price.", True)
    ] = None
    cost_per_kw: Annotated[Amount | None, Key("Price", "¤/kW", "The investment, installed.", True)] = None
    upkeep_per_kw_year: Annotated[
        Amount,
        Key("Yearly upkeep", "¤/kW", "It is paid on the whole size, existing equipment included.", True),
    ] = 0.0
    replacement_cost_per_kw: Annotated[
        Amount | None, Key("Replacement price", "¤/kW", "By default it is the first price.")
    ] = None
    grant_per_kw: Annotated[Amount, Key("Grant", "¤/kW", "It adds to `grant_share`.")] = 0.0
    min_size_kw: Annotated[Amount | None, Key("Least size", "kW")] = None
    max_size_kw: Annotated[Amount | None, Key("Greatest size", "kW")] = None
    existing_kw: Annotated[
        Amount | None, Key("Already installed", "kW", "It is free. With a price, more may be added.")
    ] = None
    unit_kw: Annotated[
        Positive | None, Key("Comes in units of", "kW", "What is added comes in whole units.")
    ] = None


class SizedInKwh(Sized):
    """Something bought by the kWh. With a size it is fixed; without one it is sized."""

    unit = "kWh"
    size_kwh: Annotated[
        Amount | None, Key("Fixed size", "kWh", "Without it the part is sized, and needs a price.", True)
    ] = None
    cost_per_kwh: Annotated[Amount | None, Key("Price", "¤/kWh", "The investment, installed.", True)] = None
    upkeep_per_kwh_year: Annotated[
        Amount,
        Key("Yearly upkeep", "¤/kWh", "It is paid on the whole size, existing equipment included.", True),
    ] = 0.0
    replacement_cost_per_kwh: Annotated[
        Amount | None, Key("Replacement price", "¤/kWh", "By default it is the first price.")
    ] = None
    grant_per_kwh: Annotated[Amount, Key("Grant", "¤/kWh", "It adds to `grant_share`.")] = 0.0
    min_size_kwh: Annotated[Amount | None, Key("Least size", "kWh")] = None
    max_size_kwh: Annotated[Amount | None, Key("Greatest size", "kWh")] = None
    existing_kwh: Annotated[
        Amount | None, Key("Already installed", "kWh", "It is free. With a price, more may be added.")
    ] = None
    unit_kwh: Annotated[
        Positive | None, Key("Comes in units of", "kWh", "What is added comes in whole units.")
    ] = None
