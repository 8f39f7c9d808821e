"""Searching sizes under a controller that is slow to run or has to be trained: MPC, your own, a learner."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from microgrid.control.controller import Briefing, Controller
from microgrid.control.forecast import make_forecast
from microgrid.errors import InputError
from microgrid.model.economics import Economics
from microgrid.model.plant import Plant
from microgrid.policies.catalogue import PolicyChoice, find_controller
from microgrid.policies.plant_card import PlantCard
from microgrid.policies.policy import ALGORITHMS, Policy
from microgrid.studies.design.judging import Verdict
from microgrid.studies.design.problem import Candidate, Problem, tank_shares
from microgrid.studies.design.search import Search
from microgrid.studies.design.space import Choice, Space
from microgrid.studies.design.work import Work
from microgrid.studies.readiness import ForecastChoice
from microgrid.timeseries.selection import Years

_LEARNER_RUNS, _OTHER_RUNS = 24, 20  # for each size
_UPDATE_ROUNDS = 15
_MOST_FITS = 2
_WORTH_FITTING = 1e-3  # of the LEC


def learner_named(controller: PolicyChoice | None) -> str | None:
    name = controller.strip().lower() if isinstance(controller, str) else None
    return "value" if name == "learned" else name if name in ALGORITHMS else None


@dataclass(frozen=True)
class Operator:
    """Who runs the plant: a controller as `evaluate` takes it, or the name of a learner."""

    choice: PolicyChoice
    forecast: ForecastChoice = None
    seed: int = 0
    training: Mapping[str, Any] = field(default_factory=dict)
    train_years: Years = None
    validation_years: Years = None

    def checked(self, plant: Plant) -> Controller | None:
        """The controller, or None for a learner."""
        if learner_named(self.choice):
            return None
        found = find_controller(self.choice)
        if isinstance(found, Policy) and not all(part.is_fixed for part in plant.capacities):
            raise InputError(
                f"{found.name} was trained for one set of sizes. Name its learner, {found.algorithm}, "
                "and a policy is trained for the sizes that the search finds."
            )
        if self.training or self.seed:
            raise InputError(
                f"{found.name} is not trained, so it takes no seed or training options. Remove them."
            )
        return found

    def fit(
        self, problem: Problem, sizes: Mapping[str, float], earlier: Controller | None = None
    ) -> Candidate:
        """These sizes, with the controller tuned or trained for them. `value` builds on `earlier`."""
        plants, (site, training) = problem.started(sizes), problem.origins[0]
        if algorithm := learner_named(self.choice):
            from microgrid.rl.training import train

            options = {"algorithm": algorithm, "forecast": self.forecast, "seed": self.seed, **self.training}
            if earlier and algorithm == "value":
                options = {"rounds": _UPDATE_ROUNDS, **options, "update": earlier}
            built = problem.site.with_sizes(sizes)
            controller: Controller = train(built, self.train_years, self.validation_years, **options)
        else:
            controller = find_controller(self.choice)
        asked = make_forecast(self.forecast, site)
        briefing = Briefing(plants[0], training, asked and asked.fitted(plants[0], training))
        return problem.candidate(plants, controller.prepare(briefing))


def improve(
    problem: Problem, operator: Operator, first: Candidate, hints: Sequence[Mapping[str, float]], work: Work
) -> Candidate:
    """Search with the best controller so far, and fit it anew to the sizes found, while that pays.

    New sizes win only if they cost less, and under a learner only if they do so on its validation data too.
    """
    best, is_learner = first, isinstance(first.controller, Policy)
    for done in range(_MOST_FITS if is_learner else 1):
        work.begin(0.5 + done / _MOST_FITS / 2, "Sizing for the controller")
        runs = (_LEARNER_RUNS if is_learner else _OTHER_RUNS) // (1 + done)
        search = _search_near(problem, best, hints, work, runs)
        if search.cost > best.cost - _WORTH_FITTING * (1 + 4 * done) * abs(best.cost):
            break
        fitted, hints = operator.fit(problem, search.best.sizes, best.controller), []
        holds = not is_learner or best.misses or _validation_cost(fitted) <= _validation_cost(first)
        if fitted.cost >= best.cost or not holds:
            break
        best = fitted
    return best


def _search_near(
    problem: Problem, centre: Candidate, hints: Sequence[Mapping[str, float]], work: Work, runs_per_size: int
) -> Search:
    space = Space(problem.plant, problem.period, {}, centre.sizes)
    tanks = [tank_shares(run.table.plant, run.table.levels_kwh[0]) for run in centre.runs]

    def judge(choice: Choice) -> Verdict:
        plants = problem.nearly_started(choice.sizes, tanks)
        runs = [
            Economics(_moved(centre.controller, plant, problem).simulate(plant, case.period))
            for plant, case in zip(plants, problem.cases, strict=True)
        ]
        return problem.judge(runs)

    alone = not isinstance(centre.controller, Policy) or centre.controller.forecast is not None
    search = Search(space, lambda choices: work.map(judge, choices, alone))
    if len(space):
        search.attempt([search.nearest(Choice(dict(sizes), {})) for sizes in (centre.sizes, *hints)])
        search.descend(search.begin(search.best, 0.06, 0.0), runs_per_size * len(space))
        search.polish(len(space))
    return search


def _moved(controller: Controller, plant: Plant, problem: Problem) -> Controller:
    """A policy's inputs are shares of its plant's sizes, so it can run a plant that is much like its own."""
    if isinstance(controller, Policy):
        return replace(controller, plant=PlantCard.of(plant, problem.period))
    return controller


def _validation_cost(candidate: Candidate) -> float:
    """Money a year, with the plant's own costs."""
    run = candidate.runs[0]
    return run.yearly_cost - run.operating_cost + candidate.controller.validation_cost  # type: ignore[attr-defined]
