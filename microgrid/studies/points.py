"""Many sizings as one table: what sweeps, sensitivities and batches have in common."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import pandas as pd

from microgrid.errors import InputError
from microgrid.model.site import Site
from microgrid.parallel.executor import INTERRUPTED, LP_SECONDS_PER_STEP, Executor, Outcome
from microgrid.results.base import Result
from microgrid.timeseries.selection import Years

if TYPE_CHECKING:
    from microgrid.lp.solvers import SolverName

MAX_POINTS = 10_000
FIGURES = (
    "cost_per_kwh_served",
    "upfront_cost",
    "net_present_cost",
    "operating_cost",
    "lost_load_kwh",
    "unserved_share",
    "renewable_share",
)


@dataclass(frozen=True)
class Point:
    """One sizing: what sets it apart, and `size`'s JSON or why there is none."""

    settings: dict[str, Any]
    figures: dict[str, Any]
    error: str | None = None

    @property
    def lec(self) -> float | None:
        return self.figures.get("lec")

    @property
    def sizes(self) -> dict[str, float]:
        return self.figures.get("sizes", {})

    def content(self) -> dict[str, Any]:
        failure: dict[str, Any] = {"lec": None, "sizes": {}, "error": self.error} if self.error else {}
        return {"settings": self.settings} | self.figures | failure


@dataclass(frozen=True, eq=False, repr=False)
class Points(Result):
    """Every point that was asked for, in order, finished or not."""

    points: tuple[Point, ...]
    currency: str

    @property
    def keys(self) -> list[str]:
        return list(self.points[0].settings)

    @property
    def is_complete(self) -> bool:
        return not any(point.error for point in self.points)

    @property
    def was_interrupted(self) -> bool:
        return any(point.error == INTERRUPTED for point in self.points)

    @property
    def size_units(self) -> dict[str, str]:
        return {name: unit for p in self.points for name, unit in p.figures.get("size_units", {}).items()}

    @property
    def notes(self) -> list[str]:
        return list(dict.fromkeys(note for point in self.points for note in point.figures.get("notes", [])))

    def to_frame(self) -> pd.DataFrame:
        """A row a point: its settings, `lec`, each size as NAME_kw or NAME_kwh, and the main figures."""
        sizes = [
            {f"{name}_{p.figures['size_units'][name].lower()}": size for name, size in p.sizes.items()}
            for p in self.points
        ]
        settings = pd.DataFrame([{key: _cell(v) for key, v in p.settings.items()} for p in self.points])
        figures = pd.DataFrame([p.figures for p in self.points], columns=["lec", *FIGURES], dtype=float)
        frame = pd.concat([settings, figures[["lec"]], pd.DataFrame(sizes), figures[[*FIGURES]]], axis=1)
        return frame if self.is_complete else frame.assign(error=[p.error or "" for p in self.points])

    def summary(self) -> pd.DataFrame:
        return self.to_frame().set_index(self.keys)

    def content(self) -> dict[str, Any]:
        return {
            "keys": self.keys,
            "currency": self.currency,
            "complete": self.is_complete,
            "points": [point.content() for point in self.points],
        }


def _cell(value: Any) -> Any:
    return "none" if value is None else json.dumps(value) if isinstance(value, dict | list) else value


def check_count(count: int) -> None:
    if count > MAX_POINTS:
        raise InputError(f"That is {count:,} sizings, and the limit is {MAX_POINTS:,}. Ask for fewer.")


def _size(site: Site, years: Years, robust: bool, solver: SolverName) -> dict[str, Any]:
    from microgrid.lp.sizing import size
    from microgrid.studies.finance import with_payback

    return with_payback(size(site, years, robust=robust, solver=solver, workers=1)).to_dict()


def size_each(
    items: Sequence[Any],
    to_site: Callable[[Any], Site],
    steps_each: float,
    years: Years,
    robust: bool,
    solver: SolverName,
    executor: Executor,
) -> list[Outcome]:
    """Each item's site is built here, when its turn comes, and sized by a worker."""
    check_count(len(items))
    return executor.run(
        partial(_size, years=years, robust=robust, solver=solver),
        items,
        "Sizing",
        unit="sizing",
        seconds_each=steps_each * LP_SECONDS_PER_STEP * (20 if solver == "highs" else 1),
        prepare=to_site,
    )


def as_points(settings: Sequence[dict[str, Any]], outcomes: Sequence[Outcome]) -> tuple[Point, ...]:
    pairs = zip(settings, outcomes, strict=True)
    return tuple(Point(each, outcome.value or {}, outcome.error) for each, outcome in pairs)
