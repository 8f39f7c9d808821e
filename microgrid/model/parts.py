"""The equipment of a site, key by key as a site file states it. docs/site-file.md explains each key."""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field, PlainValidator

from microgrid.model.schema import Amount, Efficiency, Number, Positive, Share, Table, Years, lower_case
from microgrid.model.series import Profile, Quantity, as_series


def _series_of(quantity: Quantity) -> PlainValidator:
    def validate(value: Any) -> Any:
        if quantity == "price" and isinstance(value, int | float) and not isinstance(value, bool):
            if not abs(value) < float("inf"):
                raise ValueError(f"is {value}. Give a finite price.")
            return float(value)
        if isinstance(value, str | int | float):
            raise ValueError(f'is {value!r}, but needs a series, such as {{ file = "data.csv" }}.')
        return as_series(value, quantity, f"the {quantity} series")

    return PlainValidator(validate)


Price = Annotated[float | Profile, _series_of("price")]


class Sized(Table):
    """Something bought by the kW or the kWh. With a size it is fixed; without one it is sized."""

    unit: ClassVar[str]
    life_years: Years | None = None

    def key(self, pattern: str) -> str:
        return pattern.format(self.unit.lower())

    def get(self, pattern: str) -> Any:
        return getattr(self, self.key(pattern))

    @property
    def size_keys(self) -> list[str]:
        bounds = ("size_{}", "min_size_{}", "max_size_{}", "existing_{}", "unit_{}")
        return [self.key(pattern) for pattern in (*bounds, "cost_per_{}", "upkeep_per_{}_year")]

    def check(self) -> None:
        if not self.stated(*map(self.key, ("size_{}", "existing_{}", "cost_per_{}"))):
            raise ValueError(self.key("give size_{0} to fix its size, or cost_per_{0} to have it sized."))
        for low in ("existing_{}", "min_size_{}", "size_{}"):
            for high in ("size_{}", "max_size_{}"):
                if None not in (self.get(low), self.get(high)) and self.get(low) > self.get(high):
                    raise ValueError(f"{self.key(low)} is above {self.key(high)}. Lower it, or remove one.")


class SizedInKw(Sized):
    unit = "kW"
    size_kw: Amount | None = None
    min_size_kw: Amount | None = None
    max_size_kw: Amount | None = None
    existing_kw: Amount | None = None
    unit_kw: Positive | None = None
    cost_per_kw: Amount | None = None
    upkeep_per_kw_year: Amount = 0.0


class SizedInKwh(Sized):
    unit = "kWh"
    size_kwh: Amount | None = None
    min_size_kwh: Amount | None = None
    max_size_kwh: Amount | None = None
    existing_kwh: Amount | None = None
    unit_kwh: Positive | None = None
    cost_per_kwh: Amount | None = None
    upkeep_per_kwh_year: Amount = 0.0


class Load(Table):
    series: Annotated[Profile, _series_of("load")]
    critical_share: Share = 0.0


class PV(SizedInKw):
    output: Annotated[Profile, _series_of("pv")]
    area_m2: Amount | None = None
    m2_per_kw: Positive = 5.0
    ageing_per_year: Annotated[Number, Field(ge=0, lt=1)] = 0.0


class Wind(SizedInKw):
    output: Annotated[Profile, _series_of("wind")]


class Storage(Table):
    charge_efficiency: Efficiency
    discharge_efficiency: Efficiency
    retention_per_month: Efficiency = 1.0
    min_fill: Annotated[Number, Field(ge=0, lt=1)] = 0.0
    wear_cost_per_kwh: Amount = 0.0
    start_fill: Share | None = None
    start_kwh: Amount | None = None

    def check(self) -> None:
        self.either("start_fill", "start_kwh")
        if self.start_fill is not None and self.start_fill < self.min_fill:
            raise ValueError("start_fill is below min_fill. Raise it.")


class Battery(Storage, SizedInKwh):
    power: SizedInKw | None = None
    c_rate: Positive | None = None

    def check(self) -> None:
        SizedInKwh.check(self)
        Storage.check(self)


class Hydrogen(Storage, SizedInKw):
    rated_on: Annotated[Literal["electric", "hydrogen"], lower_case] = "electric"
    electrolyser: SizedInKw | None = None
    fuel_cell: SizedInKw | None = None
    tank: SizedInKwh | None = None
    tank_kwh: Amount | None = None
    value_per_kwh: Amount | None = None
    overdraft: bool = False

    def check(self) -> None:
        Storage.check(self)
        if self.electrolyser and self.fuel_cell:
            for key in self.size_keys:
                self.either("electrolyser", key)
        elif self.electrolyser or self.fuel_cell:
            raise ValueError("electrolyser and fuel_cell go together. Add the other table.")
        else:
            SizedInKw.check(self)
        self.either("tank", "tank_kwh")
        self.needs(["min_fill", "start_fill"], self.stated("tank", "tank_kwh"), "a tank or tank_kwh")
        has_start = self.stated("start_fill", "start_kwh")
        if self.overdraft and not (self.value_per_kwh and has_start and self.retention_per_month == 1):
            raise ValueError(
                "overdraft buys hydrogen, so it needs value_per_kwh, a start (start_kwh) and "
                "retention_per_month = 1: a debt that decays would be free energy."
            )
        if self.overdraft and self.min_fill:
            raise ValueError("overdraft and min_fill exclude each other. Remove one.")


class Generator(SizedInKw):
    running_cost_per_kwh: Amount = 0.0
    fuel_price_per_litre: Amount = 0.0
    fuel_litres_per_kwh: Amount = 0.0
    no_load_litres_per_kw_hour: Amount = 0.0
    min_load_share: Share = 0.0
    co2_kg_per_litre: Amount = 2.68  # diesel

    def check(self) -> None:
        super().check()
        by_the_litre = ["fuel_price_per_litre", "co2_kg_per_litre", "no_load_litres_per_kw_hour"]
        self.needs(by_the_litre, self.fuel_litres_per_kwh, "fuel_litres_per_kwh")
        if not self.stated("running_cost_per_kwh", "fuel_price_per_litre"):
            raise ValueError("it would run for free. Give fuel_price_per_litre or running_cost_per_kwh.")

    def litres_per_hour(self, output_kw: Any, running_kw: Any) -> Any:
        return self.fuel_litres_per_kwh * output_kw + self.no_load_litres_per_kw_hour * running_kw

    @property
    def cost_per_kwh(self) -> float:
        return self.running_cost_per_kwh + self.fuel_price_per_litre * self.litres_per_hour(1.0, 0.0)

    @property
    def cost_per_running_kw_hour(self) -> float:
        return self.fuel_price_per_litre * self.litres_per_hour(0.0, 1.0)


class Grid(Table):
    import_price: Price | None = None
    export_price: Price | None = None
    import_limit_kw: Amount | None = None
    export_limit_kw: Amount | None = None
    demand_charge_per_kw_month: Amount = 0.0
    co2_kg_per_kwh: Amount = 0.0
    outages: Annotated[Profile, _series_of("outage")] | None = None

    def check(self) -> None:
        on_import = ["import_limit_kw", "demand_charge_per_kw_month", "co2_kg_per_kwh"]
        self.needs(on_import, self.import_price is not None, "import_price")
        self.needs(["export_limit_kw"], self.export_price is not None, "export_price")
        self.needs(["outages"], self.stated("import_price", "export_price"), "import_price")
