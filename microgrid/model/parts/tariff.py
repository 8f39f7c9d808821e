"""The tables inside [grid] that state a tariff: demand charges, ratchets and tiers."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field

from microgrid.schema import Amount, Key, Number, Positive, Share, Table, lower_case
from microgrid.timeseries.clock import DAY, parse_step
from microgrid.timeseries.schedules import TimeOfUse, Times
from microgrid.timeseries.when import When

DEFAULT_PERIOD = "default"


def times_of(**keys: Any) -> Times:
    """The times that hours, weekdays and months state. With none of them, all times."""
    stated = {key: value for key, value in keys.items() if value is not None}
    return When(**stated).times(" or ".join(stated)) if stated else Times()


def _checked(key: str) -> AfterValidator:
    def check(value: Any) -> Any:
        try:
            parse_step(value, key, DAY) if key == "interval" else times_of(**{key: value})
        except ValueError as error:
            raise ValueError(str(error).removeprefix(f"{key}: ")) from None
        return value

    return AfterValidator(check)


Hours = Annotated[Any, _checked("hours")]
Weekdays = Annotated[Any, _checked("weekdays")]
Months = Annotated[Any, _checked("months")]
Interval = Annotated[Any, _checked("interval")]
one_or_more = BeforeValidator(lambda given: given if isinstance(given, list | tuple) else [given])
_bare_share = BeforeValidator(lambda given: {"share": given} if isinstance(given, int | float) else given)
_as_text = BeforeValidator(lambda path: str(path) if isinstance(path, Path) else path)


def hyphenated(words: Any) -> Any:
    return "-".join(words.lower().replace("_", " ").split()) if isinstance(words, str) else words


@dataclass(frozen=True, eq=False, kw_only=True)
class Rates(TimeOfUse):
    """Time-of-use prices whose periods may have names, for tiers and net metering to go by."""

    names: tuple[str | None, ...]

    def scaled(self, factor: float) -> Rates:
        periods = tuple((times, factor * price) for times, price in self.periods)
        return replace(self, settings={}, default=factor * self.default, periods=periods)

    def periods_at(self, wall: np.ndarray) -> np.ndarray:
        """Each time's period: its name, or else its price."""
        labels = [name or f"{price:g}" for name, (_, price) in zip(self.names, self.periods, strict=True)]
        numbered = tuple((times, float(number)) for number, (times, _) in enumerate(self.periods, 1))
        at = replace(self, default=0.0, periods=numbered).at(wall, True).astype(int)
        return np.array([DEFAULT_PERIOD, *labels])[at]


class Span(Table):
    """Some hours, on some weekdays of some months."""

    hours: Annotated[Hours, Key("Hours", "", 'Such as "16-21". By default all day.')] = None
    weekdays: Annotated[Weekdays, Key("Weekdays", "", 'Such as "mon-fri". By default every day.')] = None
    months: Annotated[Months, Key("Months", "", 'Such as "jun-sep". By default all year.')] = None


class Ratchet(Table):
    """A floor under the billed demand, set by the peaks of earlier months."""

    share: Annotated[Share, Key("Ratchet", "%", "The share of an earlier peak that is billed at least.")]
    lookback_months: Annotated[
        Annotated[int, Field(ge=1, le=60)], Key("Ratchet's reach", "months", "How far it looks back.")
    ] = 11
    months: Annotated[Months, Key("Months that set the ratchet", "", "By default every month does.")] = None


class DemandTier(Table):
    """Another price for the demand above a threshold."""

    above_kw: Annotated[Positive, Key("Above", "kW")]
    price_per_kw: Annotated[Amount, Key("Price", "¤/kW")]


class DemandCharge(Span):
    """A price on the highest import within some hours."""

    price_per_kw: Annotated[Amount, Key("Price", "¤/kW", "With tiers, that of the first kW.", True)]
    per: Annotated[
        Literal["month", "year", "day"],
        lower_case,
        Key("Billing window", "", "The price is paid once in each, on its peak."),
    ] = "month"
    periods: Annotated[
        list[Span], Key("Periods", "", "Several spans that share one peak, in place of hours and weekdays.")
    ] = []
    tiers: Annotated[list[DemandTier], one_or_more, Key("Tiers", "", "Other prices above thresholds.")] = []
    interval: Annotated[
        Interval, Key("Averaging interval", "", 'Such as "30min". By default the site\'s step.')
    ] = None
    minimum_kw: Annotated[Amount, Key("Least billed demand", "kW")] = 0.0
    ratchet: Annotated[
        list[Ratchet], one_or_more, _bare_share, Key("Ratchet", "", "A share, a table, or a list of tables.")
    ] = []

    def check(self) -> None:
        self.either("periods", "hours")
        self.either("periods", "weekdays")
        self.needs(["ratchet"], self.per == "month", 'per = "month"')

    @property
    def is_overall(self) -> bool:
        """Whether it is on a month's highest import at any hour."""
        return self.per == "month" and Times() in self.times

    @cached_property
    def times(self) -> tuple[Times, ...]:
        """When the meter is watched. A ratchet watches in the months that are not billed, too."""
        spans = self.periods or [Span(hours=self.hours, weekdays=self.weekdays)]
        return tuple(times_of(**span.document()) for span in spans)


class EnergyTier(Table):
    """Another import price for what a month's import exceeds a threshold by."""

    price: Annotated[Number, Key("Price", "¤/kWh")]
    above_kwh: Annotated[Positive | None, Key("Above", "kWh")] = None
    above_kwh_per_kw: Annotated[
        Positive | None, Key("Above", "kWh/kW", "A threshold that grows with the month's billed demand.")
    ] = None
    per: Annotated[
        Literal["month", "day"],
        lower_case,
        Key("Threshold per", "", "A daily threshold is multiplied by the month's days."),
    ] = "month"
    months: Annotated[Months, Key("Months", "", "By default all year.")] = None
    period: Annotated[
        str | None, Key("Period", "", "The name of a period of `import_price`. By default all of them.")
    ] = None

    def check(self) -> None:
        if len(self.stated("above_kwh", "above_kwh_per_kw")) != 1:
            raise ValueError("give above_kwh or above_kwh_per_kw, and only one of them.")


class TariffFile(Table):
    """A rate of OpenEI's Utility Rate Database (URDB), which is read into the other keys of [grid]."""

    file: Annotated[str, _as_text, Key("File", "", "The rate as JSON.", True)]
    label: Annotated[str | None, Key("Label", "", "It chooses a rate, if the file holds several.")] = None
    ignore: Annotated[
        list[str], one_or_more, Key("Fields left out", "", "Fields of the rate to go on without.")
    ] = []
    name: Annotated[str, Key("Name", "", "By default the utility's and the rate's.")] = ""
    keys: Annotated[list[str] | None, Key("Keys read", "", "Reading fills this in: what the file gave.")] = (
        None
    )
    notes: Annotated[list[str], Key("Notes", "", "Reading fills this in: what was left out.")] = []
