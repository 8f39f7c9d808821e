"""What `design` returns."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import pandas as pd

from microgrid.control.controller import Controller
from microgrid.control.rule_loop import Settings
from microgrid.control.rules import Inverter, Rule
from microgrid.model.economics import Economics
from microgrid.model.site import Site
from microgrid.policies.policy import Policy
from microgrid.results.base import DispatchResult, Result
from microgrid.simulator.outages import all_violations
from microgrid.studies.base_case import possible_bases
from microgrid.studies.controlled import ControlledRun
from microgrid.studies.design.space import part_name, part_words
from microgrid.studies.finance import Payback, payback


@dataclass(frozen=True, eq=False, repr=False)
class Design(DispatchResult):
    """One plant under its controller. With scenarios, the dispatch and its figures are the worst one's."""

    kind: ClassVar[str] = "one_design"
    site: Site  # with these sizes fixed
    policy: Controller  # ready to run this plant
    controller: str  # what `--policy` takes to run it again
    floor_lec: float
    objective_lec: float
    scenarios: dict[str, Economics]  # empty without any

    @property
    def lec(self) -> float:
        """Money per kWh of demand, with lost load priced in. Over scenarios it is what was minimised."""
        return self.objective_lec

    @property
    def name(self) -> str:
        """Such as "PV + battery + generator". Parts of which the site has several go by their names."""
        plant = self.table.plant
        words = part_words(plant)
        built = [part for part in plant.capacities if plant.sizes[part.name]]
        added = {part_name(part) for part in built if plant.sizes[part.name] > part.existing}
        names = [
            words[name] if name in added else f"existing {words[name]}"
            for name in dict.fromkeys(map(part_name, built))
        ]
        names += ["grid"] * plant.can_import
        return " + ".join(names) + " alone" * (len(names) == 1) if names else "nothing"

    @property
    def controller_name(self) -> str:
        """A few words for a client."""
        if isinstance(self.policy, Inverter):
            return "tuned inverter settings"
        if isinstance(self.policy, Rule):
            return self.policy.name.partition(":")[0].replace("-", " ")
        return "the learned operator" if isinstance(self.policy, Policy) else self.policy.name

    @property
    def instructions(self) -> list[str]:
        """How to set the controller, in sentences for an installer. Only rules have any."""
        return self._rule.in_words(self.table.plant, self.table.period) if self._rule else []

    @property
    def settings(self) -> dict[str, float]:
        """A rule's settings, without those that are off."""
        stated = self._rule.settings if self._rule else Settings()
        return {name: value for name, value in stated._asdict().items() if value != getattr(Settings(), name)}

    @property
    def _rule(self) -> Rule | None:
        """A policy runs the tuned rule where that beat what it learned."""
        policy = self.policy
        return policy.rule if isinstance(policy, Policy) else policy if isinstance(policy, Rule) else None

    @property
    def cost_above_floor(self) -> float:
        """Money a year, beyond the best plant under perfect foresight."""
        return (self.lec - self.floor_lec) * self.table.period.levelised_demand_kwh

    @property
    def above_floor(self) -> float | None:
        """The same as a share of the floor. None where that is not above 0."""
        return self.lec / self.floor_lec - 1 if self.floor_lec > 0 else None

    @cached_property
    def violations(self) -> list[str]:
        runs = self.scenarios or {"": Economics(self.table)}
        return [
            f"{name}: {broken}" if name else broken
            for name, run in runs.items()
            for broken in all_violations(run)
        ]

    @cached_property
    def run(self) -> ControlledRun:
        return ControlledRun(self.table, self.policy, self.table.period.notes)

    @cached_property
    def payback(self) -> Payback | None:
        """Against the grid alone, or generators alone. None if the site has neither."""
        return payback(self.run) if possible_bases(self.table.plant) else None

    def content(self) -> dict[str, Any]:
        keys = ("lec", "cost_per_kwh_served", "operating_cost", "unserved_share", "lost_load_hours")
        scenarios = [
            {"name": name} | {key: getattr(run, key) for key in keys} for name, run in self.scenarios.items()
        ]
        return (
            {"name": self.name}
            | self.figures()
            | {
                "controller": self.controller,
                "controller_name": self.controller_name,
                "settings": self.settings,
                "instructions": self.instructions,
                "above_floor": self.above_floor,
                "cost_above_floor": self.cost_above_floor,
                "payback_years": self.payback and self.payback.payback_years,
                "payback": self.payback and self.payback.content(),
            }
            | ({"scenarios": scenarios} if scenarios else {})
        )

    def saved_content(self) -> dict[str, Any]:
        return {"sized_on": " ".join(map(str, sorted(self.site.sized_on)))}


@dataclass(frozen=True)
class Floor:
    """The linear program's optimum: no plant has a lower LEC, even with perfect foresight."""

    lec: float
    sizes: dict[str, float]


@dataclass(frozen=True)
class HeldOut:
    """The best combination, designed again without the last year, and then run on it."""

    training_data: str
    data: str
    sizes: dict[str, float]
    controller: str
    lec: float
    unserved_share: float
    violations: list[str]
    chosen_lec: float  # of the best design on that year, which it has seen

    @property
    def in_words(self) -> str:
        excess = (self.lec - self.chosen_lec) / (abs(self.chosen_lec) or 1.0)
        compared = f"{100 * abs(excess):.1f} % {'more' if excess >= 0 else 'less'} than"
        compared = compared if abs(excess) >= 5e-4 else "what"
        return (
            f"Designed on {self.training_data} alone, the same parts cost {self.lec:,.4f} a kWh on "
            f"{self.data} and leave {100 * self.unserved_share:.2f} % unserved. That is "
            f"{compared} this design costs there."
            + "".join(f" In that year {broken}." for broken in self.violations)
        )


@dataclass(frozen=True, eq=False, repr=False)
class Designs(Result):
    """The best design of each combination of parts, from the cheapest."""

    kind: ClassVar[str] = "design"
    site: Site  # as it was given
    designs: tuple[Design, ...]
    floor: Floor
    data: str
    objective: str | None
    skipped: tuple[str, ...]  # the combinations that are not listed, and why
    held_out: HeldOut | None
    best_rule: Design | None  # what a controller that is no rule has to beat
    runs: int
    notes: tuple[str, ...]

    @property
    def best(self) -> Design:
        return self.designs[0]

    @property
    def sizes(self) -> dict[str, float]:
        return self.best.sizes

    @property
    def lec(self) -> float:
        return self.best.lec

    @property
    def run(self) -> ControlledRun:
        return self.best.run

    @property
    def worth_per_year(self) -> float | None:
        """The money that the best design saves over `best_rule`. It can be negative."""
        return self.best_rule.cost_above_floor - self.best.cost_above_floor if self.best_rule else None

    def summary(self) -> pd.DataFrame:
        keys = ("lec", "cost_per_kwh_served", "upfront_cost", "unserved_share", "lost_load_hours")
        keys += ("renewable_share", "fuel_litres", "payback_years", "above_floor", "controller")  # type: ignore[assignment]
        parts = self.site.plant.capacities
        rows = [
            {"design": figures["name"]}
            | {f"{part.name}_{part.unit.lower()}": figures["sizes"][part.name] for part in parts}
            | {key: figures[key] for key in keys}
            for figures in (each.content() for each in self.designs)
        ]
        return pd.DataFrame(rows).set_index("design")

    def tables(self) -> dict[str, pd.DataFrame]:
        settings = pd.DataFrame({"instruction": self.best.instructions}).rename(lambda row: row + 1)
        best = {"settings": settings, "cash flow": self.best.cash_flow, "dispatch": self.best.dispatch}
        return best | {"designs": self.summary()}

    def content(self) -> dict[str, Any]:
        content = {
            "lec": self.lec,
            "sizes": self.sizes,
            "controller": self.best.controller,
            "size_units": {part.name: part.unit for part in self.site.plant.capacities},
            "currency": self.site.project.currency,
            "data": self.data,
            "objective": self.objective,
            "designs": [each.content() for each in self.designs],
            "floor": vars(self.floor),
            "skipped": list(self.skipped),
            "held_out": self.held_out and vars(self.held_out),
        }
        if self.best_rule:
            content |= {"best_rule": self.best_rule.content(), "worth_per_year": self.worth_per_year}
        return content | {"runs": self.runs, "notes": list(self.notes)}

    def saved_content(self) -> dict[str, Any]:
        return self.best.saved_content()
