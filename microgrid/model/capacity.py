"""One size of a plant, with its bounds and what it costs."""

from dataclasses import dataclass, replace

from microgrid.model.purchase import Purchase


@dataclass(frozen=True)
class Capacity:
    """One size, with its bounds and its price. It is fixed when the bounds meet."""

    name: str
    kind: str
    size_key: tuple[str, ...]
    unit: str
    lowest: float
    highest: float
    existing: float
    unit_size: float | None
    purchase: Purchase  # of a unit that is added
    renewal: Purchase  # of a unit that exists
    yearly_upkeep: float  # levelised, for a unit of either kind

    @property
    def price(self) -> float:
        """Per unit, before grants."""
        return self.purchase.price

    @property
    def life_years(self) -> float:
        return self.purchase.life_years

    @property
    def yearly_price(self) -> float:
        """The levelised cost of owning an added unit, with its replacements, salvage, incentives and tax."""
        return self.purchase.yearly_cost

    def worn_out_in(self, years: float) -> Capacity:
        """This capacity, where use ends each unit's life after so many years if age has not."""
        renewal = self.renewal.worn_out_in(years) if self.existing else self.renewal
        return replace(self, purchase=self.purchase.worn_out_in(years), renewal=renewal)

    @property
    def is_fixed(self) -> bool:
        return self.lowest == self.highest

    def describe(self) -> str:
        return f"{self.name} {self.lowest:g} {self.unit}" if self.is_fixed else f"{self.name} to be sized"
