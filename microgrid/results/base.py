"""What every result can do: show itself, turn into JSON, and be saved and read back."""

import json
from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import pandas as pd

from microgrid.errors import InputError
from microgrid.io.files import write_text
from microgrid.io.site_file import with_settings
from microgrid.model.economics import Economics
from microgrid.model.site import Site
from microgrid.results.bills import Statement

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FORMAT_VERSION = 1
MAX_RESULT_BYTES = 100_000_000


class Result(ABC):
    kind: ClassVar[str]

    @abstractmethod
    def content(self) -> dict[str, Any]:
        """The figures, ready for JSON."""

    @abstractmethod
    def summary(self) -> pd.DataFrame:
        """The main figures, as the table that a notebook shows."""

    @property
    def is_complete(self) -> bool:
        """False for a study of which some runs failed or were stopped."""
        return True

    @property
    def was_interrupted(self) -> bool:
        return False

    def tables(self) -> dict[str, pd.DataFrame]:
        """What a spreadsheet holds, by sheet. A CSV file holds the last one."""
        return {"summary": self.summary()}

    def saved_content(self) -> dict[str, Any]:
        """What a saved file holds beside `to_dict()`."""
        return {}

    def to_dict(self) -> dict[str, Any]:
        return {"format_version": FORMAT_VERSION, "kind": self.kind} | self.content()

    def save(self, path: str | Path) -> None:
        """Write JSON, or CSV or xlsx if the name ends so."""
        if Path(path).suffix.lower() in (".csv", ".xlsx"):
            from microgrid.results.export import export

            export(self, Path(path))
        else:
            write_text(path, json.dumps(self.to_dict() | self.saved_content(), indent=2, allow_nan=False))

    def plot(self, kind: str | None = None, **options: Any) -> Figure:
        """A matplotlib figure. docs/plots.md lists the kinds."""
        from microgrid.report.plots import plot

        return plot(self, kind, **options)

    def _repr_html_(self) -> str:
        return self.summary().to_html(float_format="{:,.6g}".format, na_rep="")

    def __repr__(self) -> str:
        return self.summary().to_string(float_format="{:,.6g}".format, na_rep="")


class DispatchResult(Economics, Result):
    """A result that rests on one dispatch."""

    __repr__ = Result.__repr__

    @property
    def sizes(self) -> dict[str, float]:
        return dict(self.table.plant.sizes)

    @property
    def dispatch(self) -> pd.DataFrame:
        """Mean power over each step, and each store's level at the step's end."""
        return self.table.frame()

    def summary(self) -> pd.DataFrame:
        plant = self.table.plant
        money = plant.project.currency
        rows: dict[str, Any] = {part.name: (plant.sizes[part.name], part.unit) for part in plant.capacities}
        rows |= {
            "LEC": (self.lec, f"{money}/kWh"),
            "Cost per kWh served": (self.cost_per_kwh_served, f"{money}/kWh"),
            "Upfront cost": (self.upfront_cost, money),
            "Net present cost": (self.net_present_cost, money),
            "Operating cost": (self.operating_cost, f"{money}/year"),
            "Lost load": (self.energy_kwh["lost_load"], "kWh/year"),
        }
        return pd.DataFrame.from_dict(rows, orient="index", columns=["value", "unit"])

    def tables(self) -> dict[str, pd.DataFrame]:
        tables = super().tables() | {"cash flow": self.cash_flow}
        if self.table.plant.can_import:
            tables["bills"] = Statement.of(self.table.period, self.table.grid_kw).sheet()
        return tables | {"dispatch": self.dispatch}


def load_result(path: str | Path) -> dict[str, Any]:
    """The figures in a saved JSON result."""
    try:
        if Path(path).stat().st_size > MAX_RESULT_BYTES:
            raise ValueError("it is too large")
        saved = json.loads(Path(path).read_bytes())
        version = int(saved["format_version"])
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except ValueError, KeyError, TypeError:
        raise InputError(
            f"{path} is not a saved result. `microgrid size --out FILE.json` writes one."
        ) from None
    if version > FORMAT_VERSION:
        raise InputError(f"{path} has format version {version}, from a later release. Upgrade microgrid.")
    return saved


def with_saved_sizes(site: Site, path: str | Path, *, keep: Mapping[str, Any] | None = None) -> Site:
    """The site with the sizes of a saved sizing. Sizes among the site keys in `keep` win over saved ones."""
    saved = load_result(path)
    try:
        site = site.with_sizes(saved["sizes"], frozenset(map(int, saved.get("sized_on", "").split())))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except KeyError, TypeError, ValueError, AttributeError:
        raise InputError(f"{path} holds no sizes. `microgrid size --out FILE.json` saves them.") from None
    size_keys = {".".join(part.size_key).lower() for part in site.plant.capacities}
    kept = {key: value for key, value in (keep or {}).items() if key.lower() in size_keys}
    return with_settings(site, kept) if kept else site
