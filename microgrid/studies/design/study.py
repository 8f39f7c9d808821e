"""`design`: the ranked list of plants that can really be built and run."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from microgrid.control.controller import Controller
from microgrid.control.rules import Inverter, Rule
from microgrid.control.starts import with_starts
from microgrid.errors import InputError
from microgrid.lp.matrix import Infeasible
from microgrid.lp.relaxed import RelaxedSizing
from microgrid.lp.solvers import SolverName, check_solver
from microgrid.model.economics import Economics
from microgrid.model.period import data_period, select_period
from microgrid.model.site import Site
from microgrid.policies.catalogue import PolicyChoice
from microgrid.studies.design.by_controller import Operator, improve
from microgrid.studies.design.by_rule import RuleSearch, policy_text
from microgrid.studies.design.combinations import bought, left_out
from microgrid.studies.design.problem import Candidate, Problem
from microgrid.studies.design.ranking import rank
from microgrid.studies.design.result import Design, Designs, Floor, HeldOut
from microgrid.studies.design.split import last_year_apart
from microgrid.studies.design.work import Progress, working
from microgrid.studies.readiness import ForecastChoice
from microgrid.timeseries.selection import Years


def design(
    site: Site,
    years: Years = None,
    *,
    controller: PolicyChoice | None = None,
    robust: bool = False,
    hold_out: bool = True,
    forecast: ForecastChoice = None,
    solver: SolverName = "auto",
    seed: int = 0,
    training: Mapping[str, Any] | None = None,
    workers: int | None = None,
    on_progress: Callable[[Progress], object] | None = None,
) -> Designs:
    """What to build and how to set it: each combination of the site's optional parts, ranked by its LEC.

    Sizes (kW, kWh) and settings are searched together in the simulator, on the whole data `years`. Each of
    `designs` has `lec` in money per kWh, `sizes`, and `controller`, the text that `evaluate` takes.
    `controller` is by default the inverter rule. It may be another rule, `mpc`, your own, or a learner
    (`value`, `dqn`), which is trained with `seed` and the options in `training`. `robust` and scenarios work
    as in `size`. With several years, `hold_out` also designs without the last one, and judges that on it.
    `workers` counts threads. `on_progress` is called often, and an error that it raises ends the search.
    """
    check_solver(solver)
    operator = Operator(Inverter() if controller is None else controller, forecast, seed, training or {})
    given = operator.checked(site.plant)
    problem, apart = Problem.of(site, years, robust), last_year_apart(site, years)
    rule = given if isinstance(given, Rule) else Inverter()
    with working(problem.step_count, workers, on_progress) as work:
        work.begin(0.0, "Finding the floor")
        floor = _floor(problem, solver)
        search = RuleSearch(problem, rule, work)
        checks = bool(hold_out and apart and rule is given and not site.scenario and _is_free(site))
        ranking = rank(
            search, floor.sizes, 0.3 if rule is not given else 0.8 if checks else 1.0, rule is given
        )
        designs = [_design(problem, each, floor.floor_lec) for each in ranking.candidates]
        best_rule = held_out = None
        if rule is not given:
            best_rule = designs[0]
            work.begin(0.3, "Sizing for the controller")
            operator = replace(operator, train_years=apart[0] if apart else years)
            operator = replace(operator, validation_years=apart and apart[1])
            first = operator.fit(problem, floor.sizes if given is None else best_rule.sizes)
            best = improve(problem, operator, first, [best_rule.sizes, floor.sizes], work)
            designs = [_design(problem, best, floor.floor_lec, operator.choice)]
        designs, unfit = _meeting_requirements(designs, site)
        if checks and apart:
            work.begin(0.8, "Checking on a year left out")
            held_out = _held_out(search, designs[0], *apart, robust)
        work.begin(1.0, "Done")
    return Designs(
        site,
        tuple(designs),
        Floor(floor.floor_lec, floor.sizes),
        ", ".join(dict.fromkeys(case.period.label for case in problem.cases)),
        problem.objective,
        (*unfit, *(ranking.skipped if best_rule is None else ())),
        held_out,
        best_rule,
        work.progress.runs,
        _notes(problem, designs[0], forecast),
    )


def _is_free(site: Site) -> bool:
    return not all(part.is_fixed for part in site.plant.capacities)


def _floor(problem: Problem, solver: SolverName) -> RelaxedSizing:
    try:
        return problem.floor(solver)
    except Infeasible:
        if _is_free(problem.site):
            raise
        cases = [replace(case, plant=case.plant.without_requirements()) for case in problem.cases]
        return replace(problem, cases=tuple(cases)).floor(solver)


def _design(
    problem: Problem, found: Candidate, floor_lec: float, choice: PolicyChoice | None = None
) -> Design:
    site, runs = problem.site, found.runs
    return Design(
        max(runs, key=lambda run: run.lec).table,
        site.with_sizes(found.sizes, problem.day_marks if _is_free(site) else None),
        found.controller,
        str(choice) if isinstance(choice, str | Path) else policy_text(found.controller),
        floor_lec,
        found.lec,
        {case.name: run for case, run in zip(problem.cases, runs, strict=True) if problem.objective},
    )


def _meeting_requirements(designs: list[Design], site: Site) -> tuple[list[Design], list[str]]:
    """The designs that do, and why the others do not. A plant of fixed sizes is listed whatever it breaks."""
    if not _is_free(site):
        return designs, []
    unfit = [f"{each.name}: {'; '.join(each.violations)}." for each in designs if each.violations]
    if len(unfit) == len(designs):
        raise InputError(
            f"No design was found that meets the requirements. The nearest is {unfit[0]} "
            "Relax them, allow larger sizes, or add a part."
        )
    return [each for each in designs if not each.violations], unfit


def _held_out(search: RuleSearch, best: Design, earlier: str, last: str, robust: bool) -> HeldOut:
    site = search.problem.site
    problem, parts = Problem.of(site, earlier, robust).blind(), bought(site.plant, best.sizes)
    search = replace(search, problem=problem)
    sizes = problem.rough.quick_floor(left_out(site.plant, parts)).sizes
    choice = search.best_of(parts, sizes).choice
    period, training = select_period(site, last), data_period(site, site.timeline.select(earlier))
    rule = search.final_controller(choice)

    def run(sizes: Mapping[str, float], controller: Controller) -> Economics:
        return Economics(
            controller.simulate(with_starts(site.with_sizes(sizes), period, training)[0], period)
        )

    blind = run(choice.sizes, rule)
    figures = (blind.lec, blind.unserved_share, blind.violations, run(best.sizes, best.policy).lec)
    return HeldOut(training.label, period.label, choice.sizes, policy_text(rule), *figures)


def _notes(problem: Problem, best: Design, forecast: ForecastChoice) -> tuple[str, ...]:
    notes = [note for case in problem.cases for note in case.period.notes]
    if forecast not in (None, "none") and not best.policy.forecast:
        notes.append(f"{best.policy.name} reads no forecast, so none was used.")
    if best.unserved_share > 0.5 and _is_free(problem.site):
        notes.append("Most of the load costs less to lose than to serve. Check project.lost_load_cost.")
    return tuple(dict.fromkeys(notes))
