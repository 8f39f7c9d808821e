"""Everything that the page says, worked out and ready for JSON."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd

from microgrid.control.rules import Inverter, Rule
from microgrid.errors import InputError
from microgrid.model.site import Site
from microgrid.parallel.executor import attempt
from microgrid.policies.catalogue import PolicyChoice, find_controller
from microgrid.report.assumptions import assumptions, series_used
from microgrid.report.side_studies import SIDE_STUDIES, Brief, run_side_studies
from microgrid.report.style import capacity_label, lower_first, part_label
from microgrid.results.base import Result
from microgrid.studies.design.result import Design, Designs
from microgrid.studies.design.study import design
from microgrid.studies.evaluation import Evaluation, Score, evaluate
from microgrid.studies.readiness import ForecastChoice
from microgrid.timeseries.selection import Years

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class Report(Result):
    """`site` is as given, and `evaluation.site` has every size fixed. The first controller leads the page."""

    kind: ClassVar[str] = "report"
    site: Site
    design: Designs | None  # None if there was nothing to choose
    evaluation: Evaluation
    studies: dict[str, Result]
    left_out: dict[str, str]  # why a side study is missing

    @property
    def lead(self) -> Score:
        return self.evaluation.policies[0]

    def _parts(self) -> list[dict[str, object]]:
        sizes = self.lead.sizes
        return [
            {
                "name": part.name,
                "label": capacity_label(part),
                "kind": lower_first(capacity_label(part).partition(" (")[0]),
                "size": sizes[part.name],
                "unit": part.unit,
                "existing": part.existing,
                "life_years": part.life_years,
                "upfront_cost": part.price * (sizes[part.name] - part.existing),
            }
            for part in self.lead.capacities
        ]

    def _unpriced_tanks(self) -> list[dict[str, object]]:
        """A store without a size still needs one to be built: the most that it holds."""
        table = self.lead.table
        return [
            {
                "name": store.name,
                "label": part_label(store.kind, store.name, "tank"),
                "needed_kwh": float(kwh),
            }
            for store, kwh in zip(table.plant.stores, np.ptp(table.levels_kwh, axis=0), strict=True)
            if store.energy is None and kwh > 0
        ]

    def _controllers(self) -> list[dict[str, object]]:
        site, scores = self.evaluation.site, self.evaluation.policies
        plants = [Design(each.table, site, each.controller, each.name, 0.0, each.lec, {}) for each in scores]
        labels = [each.controller_name for each in plants]
        return [
            {
                "label": label if labels.count(label) == 1 else each.controller,
                "instructions": each.instructions,
                "violations": each.violations,
            }
            for each, label in zip(plants, labels, strict=True)
        ]

    def _notes(self) -> list[str]:
        notes = [*(self.design.notes if self.design else ()), *self.evaluation.notes]
        # A rule's notes are its settings, which have their own place.
        scores = [score for score in self.evaluation.policies if not isinstance(score.controller, Rule)]
        notes += [f"{score.name}: {note}" for score in scores for note in score.notes]
        return [note for note in dict.fromkeys(notes) if note not in self.site.timeline.notes]

    def content(self) -> dict[str, Any]:
        project, timeline = self.site.project, self.site.timeline
        return {
            "name": project.name,
            "currency": project.currency,
            "project_years": project.years,
            "fixed_cost": project.fixed_cost,
            "lost_load_cost": project.lost_load_cost,
            "step_minutes": 60 * timeline.step_hours,
            "evaluated_days": 365 * self.lead.table.period.years,
            "sized_here": _has_free_sizes(self.site),
            "parts": self._parts(),
            "unpriced_tanks": self._unpriced_tanks(),
            "controllers": self._controllers(),
            "design": self.design and self.design.to_dict(),
            "sizing": self.design and asdict(self.design.floor),
            "evaluation": self.evaluation.to_dict(),
            "cash_flow": self.lead.cash_flow.reset_index().to_dict("records"),
            **dict.fromkeys(SIDE_STUDIES),
            **{name: study.to_dict() for name, study in self.studies.items()},
            "left_out": self.left_out,
            "assumptions": list(map(asdict, assumptions(self.site))),
            "series": list(map(asdict, series_used(self.site))),
            "data_notes": list(timeline.notes),
            "notes": self._notes(),
        }

    def summary(self) -> pd.DataFrame:
        bound, lead = self.evaluation.bound.summary(), self.lead.summary()
        columns = [lead["value"], bound["value"], bound["unit"]]
        return pd.concat(columns, axis=1, keys=[self.lead.name, "bound", "unit"])

    def plot(self, kind: str | None = None, **options: object) -> Figure:
        """One of the evaluation's plots. `design` and each of `studies` have their own."""
        return self.evaluation.plot(kind, **options)

    def tables(self) -> dict[str, pd.DataFrame]:
        sheets = super().tables() | ({"designs": self.design.summary()} if self.design else {})
        sheets["controllers"] = self.evaluation.summary()
        for name, study in self.studies.items():
            own = study.tables() if name in ("bill", "pro_forma") else {"summary": study.summary()}
            sheets |= {name.replace("_", " ") if key == "summary" else key: own[key] for key in own}
        return sheets | {"cash flow": self.lead.cash_flow, "dispatch": self.lead.dispatch}


def study_site(
    given: Site | Designs,
    policies: PolicyChoice | Sequence[PolicyChoice] | None = None,
    years: Years = None,
    train_years: Years = None,
    forecast: ForecastChoice = None,
    robust: bool = False,
) -> Report:
    """Design the site unless that is done, score the controllers, and run the side studies."""
    choices = [*policies] if isinstance(policies, Sequence) and not isinstance(policies, str) else [policies]
    if not choices:
        raise InputError('A report needs a controller. Give one, such as "load-following".')
    site, designs = (given.site, given) if isinstance(given, Designs) else (given, None)
    first = None if designs else choices.pop(0)
    others = [find_controller(choice) for choice in choices if choice is not None]
    design_years = _design_years(site, years, train_years)
    if not designs and (_has_free_sizes(site) or robust or site.scenario or site.project.objective):
        designs = design(
            site,
            design_years,
            controller=first,
            robust=robust,
            hold_out=train_years is None,
            forecast=forecast,
        )
    built, lead = (designs.best.site, designs.best.policy) if designs else (site, first or Inverter())
    evaluation = evaluate(built, [lead, *others], years, train_years=train_years, forecast=forecast)
    return Report(
        site, designs, evaluation, *run_side_studies(Brief(evaluation, years, train_years, forecast))
    )


def _has_free_sizes(site: Site) -> bool:
    return not all(part.is_fixed for part in site.plant.capacities)


def _design_years(site: Site, years: Years, train_years: Years) -> Years:
    """The training data, else the evaluated data, if they hold the whole year that a design needs."""
    for each in (train_years, years):
        site.timeline.select(each)  # a mistyped choice is refused before any work
    for each in (train_years, years):
        if each is not None and not attempt(site.timeline.select_whole_years, each).error:
            return each
    return None
