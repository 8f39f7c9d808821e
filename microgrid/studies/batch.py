"""Sizing many sites into one table."""

from __future__ import annotations  # so that `inspect.signature` needs no name that is imported late

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import pandas as pd

from microgrid.errors import InputError
from microgrid.io.site_file import Settings, load_site, with_settings
from microgrid.model.equipment import HOURS_PER_YEAR
from microgrid.model.site import Site
from microgrid.parallel.executor import Executor, raise_if_all_failed
from microgrid.studies.points import Points, as_points, size_each
from microgrid.timeseries.selection import Years

if TYPE_CHECKING:
    from microgrid.lp.solvers import SolverName

SiteChoice = Site | str | Path


@dataclass(frozen=True, eq=False, repr=False)
class Batch(Points):
    """A point a site, whose one setting is its name, `site`. `currency` is empty if the sites differ."""

    kind: ClassVar[str] = "batch"
    files: frozenset[Path] = frozenset()  # everything that was read

    @property
    def notes(self) -> list[str]:
        return [f"{p.settings['site']}: {note}" for p in self.points for note in p.figures.get("notes", [])]

    def to_frame(self) -> pd.DataFrame:
        frame = super().to_frame()
        frame.insert(2, "currency", [point.figures.get("currency", "") for point in self.points])
        return frame

    def content(self) -> dict[str, Any]:
        sites = [{"site": point.settings["site"]} | point.content() for point in self.points]
        return {"complete": self.is_complete, "sites": [_without(site, "settings") for site in sites]}


def _without(table: dict[str, Any], key: str) -> dict[str, Any]:
    return {name: value for name, value in table.items() if name != key}


def site_files(folder: Path) -> list[Path]:
    try:
        files = [f for f in sorted(folder.iterdir()) if f.suffix.lower() == ".toml" and f.name[0] != "."]
    except OSError as error:
        raise InputError(f"Cannot read the folder {folder}: {error.strerror}.") from None
    if not files:
        raise InputError(f"{folder} holds no site files (*.toml). `microgrid init` writes one.")
    return files


def size_many(
    sites: str | Path | Iterable[SiteChoice] | Mapping[str, SiteChoice],
    years: Years = None,
    *,
    settings: Settings | None = None,
    robust: bool = False,
    solver: SolverName = "auto",
    workers: int | None = None,
    scheduler: str | None = None,
) -> Batch:
    """Size each site file in a folder, or each of some sites or files, which a dictionary can name.

    A site that fails keeps its error, and Ctrl-C returns what has finished: see `is_complete`.
    """
    if isinstance(sites, str | Path):
        sites = {file.name: file for file in site_files(Path(sites).expanduser())}
    if isinstance(sites, Mapping):
        names, choices = list(map(str, sites)), list(sites.values())
    else:
        choices = list(sites)
        names = [
            each.project.name or f"site {number}" if isinstance(each, Site) else str(each)
            for number, each in enumerate(choices, 1)
        ]
    if not choices:
        raise InputError("There is no site to size. Give a folder, site files or sites.")
    files: set[Path] = set()

    def opened(choice: SiteChoice) -> Site:
        site = (
            with_settings(choice, settings or {}) if isinstance(choice, Site) else load_site(choice, settings)
        )
        files.update(site.files)
        return site

    outcomes = size_each(
        choices, opened, 2 * HOURS_PER_YEAR, years, robust, solver, Executor(workers, scheduler)
    )
    raise_if_all_failed(outcomes)
    currencies = {outcome.value["currency"] for outcome in outcomes if outcome.value}
    points = as_points([{"site": name} for name in names], outcomes)
    return Batch(points, currencies.pop() if len(currencies) == 1 else "", frozenset(files))
