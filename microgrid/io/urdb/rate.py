"""A rate's file: its wrappers, its spellings, and the shape of its fields."""

import json
import re
from collections.abc import Mapping
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from microgrid.errors import InputError
from microgrid.io.text import read_text

MAX_BYTES = 20_000_000
_OF_A_RATE = r"^(label|name|eiaid|fixed.*charge.*)$|(rate|demand)stru(x|cture)$"
# The bulk download and older versions of the API, in lower case, against today's API.
_SPELLINGS = {
    "strux$": "structure",
    "sched$": "schedule",
    "^coincidentrateschedule": "coincidentschedule",
    "^(flatdemand|demandrate|coincidentrate)units": r"\1unit",
    "^demandreact.*": "demandreactivepowercharge",
    "^demandratchetpct": "demandratchetpercentage",
    "^(rate|utility)name": lambda match: "name" if match[1] == "rate" else "utility",
}
# Who may take the rate, and where it came from: nothing that changes a bill on one meter.
_DESCRIPTIVE = re.compile(
    r"_id|eiaid|utility_?id|approved|is_?default|revisions|latest_update|.*date(_\d)?|.*labels?"
    r"|super[sc]edes|peakkw.*|(voltage|service)(min|max).*|(demand|energy)(min|max|hist)"
    r"|(min|max)(demand|energy)|fixedchargeeaaddl|coincidentschedule|.*(attrs|keyvals)"
    r"|source.*|description|.*comments|phasewiring|voltagecategory|version|flatdemandmonth_?\w+"
)


def _tiers(period: Any) -> Any:
    """The bulk download puts a period's tiers under a key of their own."""
    if isinstance(period, Mapping):
        return next((tiers for key, tiers in period.items() if key.lower().endswith("tiers")), [period])
    return period or []


class _Fields(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, defer_build=True, extra="allow")

    def unknown(self) -> list[str]:
        """The fields that hold an amount, and that nothing here knows."""
        extra = self.model_extra or {}
        return [key for key, value in extra.items() if _has_amount(value) and not _DESCRIPTIVE.fullmatch(key)]


class Tier(_Fields):
    rate: float = 0.0
    adj: float = 0.0
    sell: float = 0.0
    max: float = 0.0  # none
    unit: str = ""

    @property
    def price(self) -> float:
        return round(self.rate + self.adj, 12)

    @property
    def ends(self) -> bool:
        return 0 < self.max < 1e30


def _rising(tiers: list[Tier]) -> list[Tier]:
    for below, tier in pairwise(tiers):
        if below.unit.lower() == tier.unit.lower() and below.ends and tier.ends and tier.max < below.max:
            raise ValueError(f"a tier ends at {tier.max:g}, below the one before it")
    return tiers


Structure = list[Annotated[list[Tier], BeforeValidator(_tiers), AfterValidator(_rising)]]
_TWELVE = Field(min_length=12, max_length=12)
Day = Annotated[list[int], Field(min_length=24, max_length=24)]
Schedule = Annotated[list[Day], _TWELVE] | None
Monthly = Annotated[list[float], _TWELVE] | None


class Rate(_Fields):
    """The fields that are read, as today's API spells them."""

    utility: str = ""
    name: str = ""
    country: str = "USA"
    servicetype: str = ""
    energyratestructure: Structure = []
    energyweekdayschedule: Schedule = None
    energyweekendschedule: Schedule = None
    fueladjustmentsmonthly: Monthly = None
    flatdemandstructure: Structure = []
    flatdemandmonths: Annotated[list[int], _TWELVE] | None = None
    flatdemandunit: str = "kW"
    demandratestructure: Structure = []
    demandweekdayschedule: Schedule = None
    demandweekendschedule: Schedule = None
    demandrateunit: str = "kW"
    demandwindow: float = 0.0
    demandratchetpercentage: Monthly = None
    lookbackpercent: float = 0.0
    lookbackrange: int = 0
    lookbackmonths: Monthly = None
    demandreactivepowercharge: float = 0.0
    coincidentratestructure: Structure = []
    fixedchargefirstmeter: float = 0.0
    fixedchargeunits: str = "$/month"
    fixedmonthlycharge: float = 0.0
    mincharge: float = 0.0
    minchargeunits: str = "$/month"
    minmonthlycharge: float = 0.0
    annualmincharge: float = 0.0
    dgrules: str = ""
    usenetmetering: bool = False


def _has_amount(value: Any) -> bool:
    if isinstance(value, Mapping | list):
        return any(map(_has_amount, value.values() if isinstance(value, Mapping) else value))
    try:
        return bool(float(value))
    except TypeError, ValueError, OverflowError:
        return False


def spelt(field: str) -> str:
    """A field's name as today's API has it."""
    field = field.strip().lower()
    for pattern, spelling in _SPELLINGS.items():
        field = re.sub(pattern, spelling, field)  # type: ignore[call-overload]
    return field


def _label(rate: Mapping[str, Any]) -> str:
    label = rate.get("label") or rate.get("_id") or ""
    return str(label.get("$oid") if isinstance(label, Mapping) else label)


def _loaded(text: str) -> object:
    content = json.loads(
        text, object_pairs_hook=lambda pairs: {k: v for k, v in pairs if v not in (None, "", [])}
    )
    return _loaded(content) if isinstance(content, str) else content  # a response that was saved as a string


def _rates_in(content: object) -> list[Mapping[str, Any]]:
    """Every table that has a rate's fields, however it is wrapped."""
    if isinstance(content, Mapping):
        if any(re.search(_OF_A_RATE, key.lower()) for key in content):
            return [content]
        content = list(content.values())
    return [rate for each in content for rate in _rates_in(each)] if isinstance(content, list) else []


def _chosen(content: object, label: str | None, path: Path) -> Mapping[str, Any]:
    if isinstance(content, Mapping) and "error" in content:
        raise InputError(f"{path} holds an error, not a rate: {content['error']!s:.200}. Download it again.")
    rates = _rates_in(content)
    chosen = [each for each in rates if label in (None, _label(each))]
    if len(chosen) == 1:
        return chosen[0]
    if not rates:
        raise InputError(f"{path} holds no rate. Download one from the Utility Rate Database as JSON.")
    listed = "; ".join(f"{_label(each)} ({each.get('name') or each.get('rateName')})" for each in rates[:10])
    cause = f"has no single rate with the label {label}" if label else f"holds {len(rates)} rates"
    raise InputError(f'{path} {cause}. Choose one with label = "...": {listed}.')


def read_rate(path: Path, label: str | None, ignored: set[str]) -> Rate:
    """The rate in a file, without the ignored fields."""
    text = read_text(path, MAX_BYTES)
    try:
        content = _loaded(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not JSON: {error}. Download the rate as JSON.") from None
    fields = {spelt(key): value for key, value in _chosen(content, label, path).items()}
    try:
        return Rate.model_validate({key: value for key, value in fields.items() if key not in ignored})
    except ValidationError as error:
        first = error.errors()[0]
        field, *inside = first["loc"]
        where = "".join(f"[{part}]" for part in inside)
        raise InputError(f"{path}: {field}{where} cannot be read: {first['msg']}. Correct it.") from None
