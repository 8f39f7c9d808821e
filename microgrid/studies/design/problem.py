"""What a design is judged on: its LEC over the site's cases, and how far it misses the requirements."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from microgrid.control.controller import Controller
from microgrid.control.starts import tank_margins_kwh, training_period, with_battery_starts, with_starts
from microgrid.io.site_file import scenario_sites
from microgrid.lp.optimum import relaxed_optimum
from microgrid.lp.program import Case
from microgrid.lp.relaxed import RelaxedSizing, relaxed_sizing
from microgrid.lp.scenarios import sizing_cases, tail_mean
from microgrid.lp.solvers import SolverName
from microgrid.model.economics import Economics
from microgrid.model.period import Period, data_period
from microgrid.model.plant import Plant
from microgrid.model.site import Site
from microgrid.studies.design.judging import Verdict, missed_shares, quick_lec
from microgrid.timeseries.selection import Years

TankStarts = Sequence[Mapping[str, float]]  # for each case, the share of a tank that is full, or else its kWh
_MISS_COST = 30.0  # for each share by which a requirement is missed, in multiples of the price of a kWh
_ROUGH_CASES = 3
_LP_STEP_HOURS = 6


@dataclass(frozen=True, eq=False)
class Candidate:
    """Sizes and a controller, run in each case as `evaluate` would run them."""

    controller: Controller
    runs: list[Economics]
    lec: float
    cost: float  # with the penalty on requirements

    @property
    def sizes(self) -> dict[str, float]:
        return self.runs[0].table.plant.sizes

    @property
    def misses(self) -> bool:
        return any(any(missed_shares(run)) for run in self.runs)


@dataclass(frozen=True, eq=False)
class Problem:
    """The cases that share a design. Each has its site, and the data on which `evaluate` starts its tanks."""

    site: Site
    cases: tuple[Case, ...]
    origins: tuple[tuple[Site, Period], ...]
    objective: str | None = None
    tail_share: float = 1.0
    is_rough: bool = False

    @classmethod
    def of(cls, site: Site, years: Years, robust: bool) -> Problem:
        objective, cases, tail_share = sizing_cases(site, years, robust, None)
        sites = scenario_sites(site) or [site] * len(cases)
        origins = [
            (each, training_period(each, case.period)) for each, case in zip(sites, cases, strict=True)
        ]
        return cls(site, tuple(cases), tuple(origins), objective, tail_share)

    def blind(self) -> Problem:
        """The same, with tanks started on the cases' own data, so that no other data shape a design."""
        origins = [
            (site, data_period(site, np.unique(case.period.steps)))
            for (site, _), case in zip(self.origins, self.cases, strict=True)
        ]
        return replace(self, origins=tuple(origins))

    @property
    def plant(self) -> Plant:
        return self.site.plant

    @property
    def period(self) -> Period:
        return self.cases[0].period

    @property
    def step_count(self) -> int:
        return sum(len(case.period) for case in self.cases)

    @property
    def day_marks(self) -> frozenset[int]:
        return frozenset().union(*(case.period.day_marks for case in self.cases))

    @cached_property
    def rough(self) -> Problem:
        """A stand-in that is quick to run: a few cases, each of one year at steps of an hour or more."""
        kept = np.unique(np.linspace(0, len(self.cases) - 1, _ROUGH_CASES).round().astype(int))
        total = sum(self.cases[index].probability for index in kept)
        cases = [
            replace(case, period=_one_year(case.period), probability=case.probability / total)
            for case in (self.cases[index] for index in kept)
        ]
        origins = [(self.origins[index][0], case.period) for index, case in zip(kept, cases, strict=True)]
        return replace(self, cases=tuple(cases), origins=tuple(origins), is_rough=True)

    def combined(self, lecs: Sequence[float]) -> float:
        """The objective: the worst, expected or tail LEC."""
        if len(lecs) == 1:
            return lecs[0]
        return tail_mean(lecs, [case.probability for case in self.cases], self.tail_share)

    def judge(self, runs: Sequence[Economics]) -> Verdict:
        lec = self.combined([quick_lec(run) for run in runs])
        missed = tuple(share for run in runs for share in missed_shares(run, self.is_rough))
        penalty = self._price_per_kwh * (0.02 + _MISS_COST * sum(missed)) if any(missed) else 0.0
        return Verdict(lec + penalty, lec, missed)

    @cached_property
    def _price_per_kwh(self) -> float:
        """Roughly what a kWh can cost here: from the grid, or from any part used for 1,000 hours a year."""
        owning = [part.yearly_price / 1000 for part in self.plant.capacities]
        fuel = map(self.plant.full_load_cost_per_kwh, self.plant.generators)
        return max(*owning, *fuel, float(self.period.conditions["import_price"].mean()), 1e-9)

    def run(self, plants: Sequence[Plant], controller: Controller) -> list[Economics]:
        return [
            Economics(controller.simulate(plant, case.period))
            for plant, case in zip(plants, self.cases, strict=True)
        ]

    def candidate(self, plants: Sequence[Plant], controller: Controller) -> Candidate:
        runs = self.run(plants, controller)
        return Candidate(controller, runs, self.combined([run.lec for run in runs]), self.judge(runs).cost)

    def started(self, sizes: Mapping[str, float]) -> list[Plant]:
        """Each case's plant, exactly as `evaluate` starts it. A tank that is built takes an LP."""
        if not _tanks_to_start(self.plant, sizes):
            return self.nearly_started(sizes, [{}] * len(self.cases))
        return [
            with_starts(site.with_sizes(sizes), case.period, training)[0]
            for (site, training), case in zip(self.origins, self.cases, strict=True)
        ]

    def nearly_started(self, sizes: Mapping[str, float], tanks: TankStarts) -> list[Plant]:
        """The same without an LP: tanks start as they do in a design nearby."""
        built, plants = _tanks_to_start(self.plant, sizes), []
        for case, starts in zip(self.cases, tanks, strict=True):
            tank_kwh = {
                store.name: starts.get(store.name, 0.0) * (sizes[store.energy] if store.energy else 1.0)
                if store.name in built
                else 0.0
                for store in case.plant.stores
            }
            plants.append(with_battery_starts(case.plant.with_sizes(sizes), case.period, tank_kwh))
        return plants

    def tank_starts(self, sizes: Mapping[str, float]) -> TankStarts:
        """Where an LP on long steps starts the tanks. It sees only the cases' own data, as a search must."""
        if not _tanks_to_start(self.plant, sizes):
            return [{}] * len(self.cases)
        starts = []
        for case in self.cases:
            plant = case.plant.with_sizes(sizes).without_requirements()
            data = case.period if case.period.project_year is None else _one_year(case.period)
            optimum = relaxed_optimum([Case("start", plant, _long_steps(data))], 1.0, "auto").dispatches[0]
            margins_kwh = tank_margins_kwh(plant, data, optimum.levels_kwh)
            starts.append(tank_shares(plant, optimum.levels_kwh[0] + margins_kwh))
        return starts

    def floor(self, solver: SolverName = "auto") -> RelaxedSizing:
        """The LEC that no design can beat, and the sizes with which the linear program reaches it."""
        return relaxed_sizing(self.site, list(self.cases), self.tail_share, solver)

    def quick_floor(self, fixed: Mapping[str, float]) -> RelaxedSizing:
        """With these sizes fixed. Where prices are flat it takes long steps, which only lower the cost."""
        cases = []
        for case in self.cases:
            period, now = case.period, case.period.conditions
            is_flat = not (np.ptp(now["import_price"]) or np.ptp(now["export_price"]))
            period = _long_steps(period) if is_flat else period
            cases.append(replace(case, plant=case.plant.with_sizes(fixed), period=period))
        return replace(self, cases=tuple(cases)).floor()


def tank_shares(plant: Plant, levels_kwh: np.ndarray) -> dict[str, float]:
    """These levels of its stores, as an entry of `TankStarts`."""
    sizes = plant.sizes
    return {
        store.name: float(level_kwh) / ((sizes[store.energy] or 1.0) if store.energy else 1.0)
        for store, level_kwh in zip(plant.stores, levels_kwh, strict=True)
    }


def _tanks_to_start(plant: Plant, sizes: Mapping[str, float]) -> list[str]:
    return [
        store.name
        for store in plant.stores
        if store.is_seasonal and store.is_cyclic and any(sizes[limit.capacity] for limit in store.limits)
    ]


def _long_steps(period: Period, hours: float = _LP_STEP_HOURS) -> Period:
    factor = int(hours / period.step_hours + 1e-9)
    return period.coarsened(factor) if factor > 1 else period


def _one_year(period: Period) -> Period:
    """The first data year, or the middle one of a lifetime."""
    if period.years > 1.5:
        year = period.project_year
        kept = (
            np.arange(365 * period.steps_per_day)
            if year is None
            else np.flatnonzero(year == (year[-1] + 1) // 2)
        )
        period = replace(
            period,
            steps=period.steps[kept],
            conditions=period.conditions[kept],
            output_per_kw=period.output_per_kw.take(kept, 1),
            weight=period.weight[kept] * period.weight.sum() / period.weight[kept].sum(),
            project_year=None if year is None else year[kept],
        )
    return _long_steps(period, 1.0)
