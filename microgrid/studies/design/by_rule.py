"""Searching a combination's sizes and a rule's settings together."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from microgrid.control.controller import Controller
from microgrid.control.rule_loop import Settings
from microgrid.control.rules import Inverter, LoadFollowing, Rule, Threshold
from microgrid.control.tuning import Range, first_guesses, setting_ranges, tune
from microgrid.studies.design.combinations import Parts, bought, left_out
from microgrid.studies.design.judging import Verdict
from microgrid.studies.design.problem import Candidate, Problem, TankStarts, tank_shares
from microgrid.studies.design.search import Search
from microgrid.studies.design.space import Choice, Space
from microgrid.studies.design.work import Work

# Runs for each size and setting. They were set on the sites of benchmarks/design.py.
_HEAT_RUNS, _LONG_HEAT_RUNS, _STAGE_RUNS = 6, 12, 20
_MOST_STAGES = 12
_MOST_STEPS = 100_000_000  # simulated in one refinement, which holds a lifetime to about ten seconds
_MOST_FINISHES = 4


def _effort(space: Space) -> int:
    """What runs are in proportion to. Even one size takes some generations to find from afar."""
    return max(len(space), 3)


def policy_text(controller: Controller) -> str:
    """A rule as `--policy` takes it, with its settings. Any other controller goes by its name."""
    if not isinstance(controller, Rule):
        return controller.name
    stated = {
        name: value for name in Settings._fields if (value := getattr(controller, name, None)) is not None
    }
    options = ",".join(f"{name}={float(value)!r}".removesuffix(".0") for name, value in stated.items())
    return controller.name.partition(":")[0] + f":{options}" * bool(options)


@dataclass(frozen=True)
class Found:
    choice: Choice
    cost: float


@dataclass(frozen=True)
class RuleSearch:
    """The settings that `rule` leaves open are searched with the sizes."""

    problem: Problem
    rule: Rule
    work: Work

    def ranges(self, sizes: Mapping[str, float]) -> dict[str, Range]:
        """The open settings that bear on a plant with these sizes fixed."""
        ranges: dict[str, Range] = {}
        for case, (_, training) in zip(self.problem.cases, self.problem.origins, strict=True):
            for period in dict.fromkeys((training, case.period)):
                ranges |= setting_ranges(case.plant.with_sizes(sizes), period)
        if isinstance(self.rule, Threshold) and "start_fill" in ranges:
            ranges["low_fill"] = ranges["start_fill"]
        return {name: each for name, each in ranges.items() if getattr(self.rule, name, 0.0) is None}

    def controller(self, settings: Mapping[str, float]) -> Rule:
        if isinstance(self.rule, Threshold):
            off = Settings()._asdict()
            settings = {name: off[name] for name in vars(self.rule) if getattr(self.rule, name) is None} | {
                **settings
            }
        return replace(self.rule, **settings)  # type: ignore[type-var]

    def final_controller(self, choice: Choice) -> Rule:
        """With every setting stated that `evaluate` would otherwise tune, and no other."""
        ranges = self.ranges(choice.sizes)
        rule = self.controller({name: choice.settings.get(name, each.off) for name, each in ranges.items()})
        if isinstance(rule, Inverter) and rule.settings == Settings():
            return LoadFollowing()
        rule.learned_from = self.problem.day_marks if ranges else frozenset()
        return rule

    def _search(
        self, problem: Problem, parts: Parts, near: Mapping[str, float], tanks: TankStarts = ()
    ) -> Search:
        absent = left_out(problem.plant, parts)
        space = Space(problem.plant.with_sizes(absent), problem.period, self.ranges(absent), near)
        # A tank that is not built yet needs a start too.
        usual = space.choice(space.highest.clip(max=1.0)).sizes
        tanks = tanks or problem.tank_starts(
            {name: near[name] or size for name, size in usual.items()} | absent
        )

        def judge(choice: Choice) -> Verdict:
            plants = problem.nearly_started(choice.sizes, tanks)
            return problem.judge(problem.run(plants, self.controller(choice.settings)))

        return Search(space, lambda choices: self.work.map(judge, choices))

    def explore(self, parts: Parts, sizes: dict[str, float], rival: Found | None = None) -> Found:
        """On the rough problem, race descents from each way of running the plant, and from a rival."""
        search = self._search(self.problem.rough, parts, sizes)
        space, effort = search.space, _effort(search.space)
        search.attempt([search.nearest(Choice(sizes, {}))])
        if len(space):
            usual = space.choice(space.highest.clip(max=0.7)).sizes
            sizes = usual | {
                name: sizes[name] for name, (low, _) in space.bounds.items() if sizes[name] > low
            }
            starts = [Choice(sizes, settings) for settings in first_guesses(space.ranges)]
            descents = [
                search.begin(start, 0.15, 0.2) for start in starts + ([rival.choice] if rival else [])
            ]
            search.descend(search.race(descents, _HEAT_RUNS * effort), _STAGE_RUNS * effort)
            search.polish(2 * effort)
        return Found(search.best, search.cost)

    def challenge(self, found: Found, ideal: dict[str, float]) -> Found:
        """A longer race, against the best tunings of its own sizes and of those of perfect foresight."""
        start = found.choice
        search = self._search(self.problem.rough, bought(self.problem.plant, start.sizes), start.sizes)
        space, effort, descents = search.space, _effort(search.space), []
        search.attempt([search.nearest(start)])
        if space.ranges:
            ideal = {name: ideal[name] or size for name, size in start.sizes.items()}
            for sizes in (start.sizes, ideal) if space.parts else (start.sizes,):
                tuned = [search.tuned(Choice(sizes, settings)) for settings in first_guesses(space.ranges)]
                tuned.sort(key=lambda each: each[1])
                descents += [
                    search.begin(each, 0.08, 0.1) for each, _ in tuned[: 4 if search.is_constrained else 2]
                ]
            search.descend(search.race(descents, _LONG_HEAT_RUNS * effort), _LONG_HEAT_RUNS * effort)
        return Found(search.best, search.cost)

    def best_of(self, parts: Parts, sizes: dict[str, float]) -> Found:
        """The whole search, for one combination."""
        return self.refine(self.challenge(self.explore(parts, sizes), sizes), is_contender=True)

    def refine(self, found: Found, is_contender: bool, tanks: TankStarts = ()) -> Found:
        """On all the data, among the parts that it has."""
        problem, start = self.problem, found.choice
        search = self._search(problem, bought(problem.plant, start.sizes), start.sizes, tanks)
        search.attempt([search.nearest(start)])
        if len(search.space):
            runs = _STAGE_RUNS * _effort(search.space)
            stages = min(
                _MOST_STAGES if is_contender else 3, max(_MOST_STEPS // (problem.step_count * runs), 2)
            )
            descent = search.begin(start, 0.06, 0.08, 2.5 if is_contender else 1.0)
            search.descend_while_it_pays(descent, runs, stages, is_patient=is_contender)
            search.polish(runs / 2)
        if is_contender and search.space.ranges:
            # So that `evaluate`, tuning the rule for these sizes, finds nothing better.
            sizes = search.best.sizes
            tune(lambda settings: search.attempt([Choice(sizes, settings)])[0], search.space.ranges)
        return Found(*search.simplest())

    def finish(self, found: Found) -> Candidate:
        """Run as `evaluate` would. A tank then starts a little elsewhere, and a miss is made up for."""
        for _ in range(_MOST_FINISHES):
            plants = self.problem.started(found.choice.sizes)
            candidate = self.problem.candidate(plants, self.final_controller(found.choice))
            if not candidate.misses or candidate.cost == found.cost:
                break
            tanks = [tank_shares(run.table.plant, run.table.levels_kwh[0]) for run in candidate.runs]
            found = self.refine(found, False, tanks)
        return candidate
