"""Optimal sizing (thesis eq. 16), and sizing over scenarios (eq. 17)."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from microgrid.errors import InputError, MicrogridError
from microgrid.lp.matrix import Infeasible
from microgrid.lp.operation import case_result
from microgrid.lp.program import Case, Optimum, Program
from microgrid.lp.result import OptimalOperation, Sizing
from microgrid.lp.scenarios import scenario_cases, tail_mean
from microgrid.lp.solvers import SolverName, check_solver
from microgrid.model.period import Years, select_period
from microgrid.model.site import Site
from microgrid.progress import progress, waiting

_SAME_LEC = 1e-7
Mapper = Callable[[Any, Any], Iterable[Any]]


def size(
    site: Site,
    years: Years = None,
    *,
    robust: bool = False,
    solver: SolverName = "auto",
    map_cases: Mapper = map,
) -> Sizing:
    """The sizes with the least LEC on whole data years, with perfect foresight.

    `robust` minimises the worst LEC over the site's scenarios or, without any, over its data years.
    `project.objective` chooses the expected LEC or its CVaR instead. Scenarios are operated through
    `map_cases`, which may spread them over workers.
    """
    check_solver(solver)
    objective = "worst" if robust else site.project.objective or ("worst" if site.scenario else None)
    if robust and site.project.objective not in (None, "worst"):
        raise InputError(
            f"A robust sizing contradicts project.objective = {site.project.objective}. Drop one."
        )
    if site.project.stated("cvar_share") and objective != "cvar":
        raise InputError(
            'project.cvar_share has no effect without objective = "cvar". Add that, or remove it.'
        )
    if objective is None:
        cases = [Case("sizing", site.plant, select_period(site, years, whole_years=True))]
    else:
        cases = scenario_cases(site, years)
    tail_share = {"worst": 0.0, "cvar": site.project.cvar_share}.get(objective or "", 1.0)
    optimum, results = _size_cases(site, cases, tail_share, solver, map_cases)

    sized_on = frozenset().union(*(case.period.day_marks for case in cases))
    is_optimised = not all(part.is_fixed for part in site.plant.capacities)
    design = site.with_sizes(optimum.sizes, sized_on if is_optimised else None)
    worst = max(results, key=lambda result: result.lec)
    notes = tuple(dict.fromkeys(note for result in results for note in (*result.notes, *optimum.notes)))
    sizing = Sizing(worst.table, design, "sizing", optimum.solver, optimum.slack, notes)
    if objective is None:
        return sizing
    probabilities = tuple(case.probability for case in cases)
    return replace(
        sizing,
        objective=objective,
        scenarios=tuple(replace(result, site=design) for result in results),
        probabilities=probabilities,
        objective_lec=tail_mean([result.lec for result in results], probabilities, tail_share),
    )


def _size_cases(
    site: Site, cases: list[Case], tail_share: float, solver: SolverName, map_cases: Mapper
) -> tuple[Optimum, list[OptimalOperation]]:
    """Size on the cases that can matter, operate the others, and add any that turn out to matter too.

    The worst case usually rests on one or two of many scenarios, so the LP stays small.
    """
    active = _likely_worst(cases, tail_share)
    while True:
        steps = sum(len(cases[index].period) for index in active)
        with waiting(f"Sizing over {steps:,} steps", is_long=steps > 20_000 or solver == "highs"):
            optimum = Program([cases[index] for index in active], tail_share).solve(solver)
        # A case that does not bear on the objective is left with an arbitrary dispatch.
        results = {
            index: case_result(site, cases[index], optimum, position)
            for position, index in enumerate(active)
            if optimum.counts[position]
        }
        level = min(result.lec for result in results.values())
        others = [index for index in range(len(cases)) if index not in results]
        fixed = [
            replace(cases[index], plant=cases[index].plant.with_sizes(optimum.sizes)) for index in others
        ]
        answers = map_cases(partial(_operate_case, solver=solver), fixed)
        lecs = dict.fromkeys(others, np.inf)
        for index, answer in zip(progress(others, "Operating", unit="scenario"), answers, strict=True):
            if isinstance(answer, Optimum):
                results[index] = case_result(site, cases[index], answer)
                lecs[index] = results[index].lec
            elif not isinstance(answer, Infeasible):
                raise answer
            elif index in active:
                # It meets a requirement with nothing to spare, and the sizing's own dispatch shows how.
                results[index] = case_result(site, cases[index], optimum, active.index(index))
        worse = [i for i, lec in lecs.items() if i not in active and lec > level + _SAME_LEC * abs(level)]
        if not worse:
            return optimum, [results[index] for index in range(len(cases))]
        active += sorted(worse, key=lambda index: -lecs[index])[: 1 + len(cases) // 20]


def _operate_case(case: Case, solver: SolverName) -> Optimum | MicrogridError:
    try:
        # A failure only moves the case into the sizing LP, so it needs no slow proof.
        return Program([case]).solve(solver, prove=False)
    except MicrogridError as error:
        return error


def _likely_worst(cases: list[Case], tail_share: float) -> list[int]:
    """Enough cases to fill the tail, those with the longest lull in production first."""
    if tail_share == 1:
        return list(range(len(cases)))

    def lull(index: int) -> float:
        period = cases[index].period
        output = period.output_per_kw.sum(axis=0) / max(
            cases[0].period.output_per_kw.sum(axis=0).mean(), 1e-9
        )
        shortfall = np.cumsum(period.load_kw / cases[0].period.load_kw.mean() - 2 * output)
        return float((shortfall - np.minimum.accumulate(shortfall)).max() / period.load_kw.mean())

    order = sorted(range(len(cases)), key=lull, reverse=True)
    covered = np.cumsum([cases[index].probability for index in order])
    return order[: int(np.searchsorted(covered, tail_share + 1e-9)) + 1]
