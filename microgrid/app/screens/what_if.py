"""Sliders for the sizes, which the figures and the dispatch follow, and sweeps of any key."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from nicegui import background_tasks, ui

from microgrid.app.project import CANNOT_RUN
from microgrid.app.screens import design, sweep
from microgrid.app.screens.tab import Tab
from microgrid.app.screens.widgets import (
    box,
    button,
    chart,
    choice,
    command_box,
    headline,
    text,
    title,
    waiting,
)
from microgrid.app.tasks import replay_command
from microgrid.app.what_if import WhatIf
from microgrid.model.capacity import Capacity
from microgrid.model.dispatch import Dispatch
from microgrid.parallel.executor import attempt
from microgrid.report.flows import block_means, notable_weeks, power_layers
from microgrid.report.style import INK, capacity_label, rounded
from microgrid.studies.design.problem import Candidate

_MOST_POINTS = 400
_SLIDERS = "sliders"


def screen(tab: Tab) -> None:
    project = tab.project
    title(
        "What if",
        "Drag a size, and all of the data are run again under the best design's settings. The levelised "
        "energy cost (LEC) is the cost of a kWh when lost load is counted as a cost too.",
    )

    def draw() -> None:
        site, ranking = project.checked.site, project.result(design.RANKING)
        if not project.has_been_checked:
            waiting("Reading the site…")
        elif not site:
            text(CANNOT_RUN, "empty")
        elif not site.plant.capacities:
            text("The site has no equipment, so there is no size to try.", "empty")
        elif not ranking:
            text("The sliders start from the best design, and there is none yet.", "empty")
            design.design_button(tab)
            text(project.failure(design.RANKING), "caution")
        else:
            if not project.is_current(design.RANKING):
                text(
                    "The figures are for the inputs as they are now, but the design is out of date.",
                    "caution",
                )
            with box("stack") as place:
                waiting("Getting ready…")
            best = ranking.facts["designs"][0]
            background_tasks.create(prepare(partial(WhatIf, site, best["sizes"], best["controller"]), place))

    async def prepare(make: Callable[[], WhatIf], place: ui.element) -> None:
        outcome = await asyncio.to_thread(attempt, lambda _: make(), None)
        if not place.is_deleted:
            with place.clear():
                text(outcome.error, "caution") if outcome.error else _Sliders(tab, outcome.value)

    def state() -> object:
        return (
            project.has_been_checked,
            project.checked.fingerprint,
            project.result(design.RANKING),
            project.failure(design.RANKING),
        )

    tab.live(state, draw).classes("card")
    sweep.section(tab)
    tab.link("Next: Train", "train").classes("next")


class _Sliders:
    def __init__(self, tab: Tab, what_if: WhatIf) -> None:
        self._tab, self._what_if = tab, what_if
        self._sizes, self._shown = dict(what_if.sizes), what_if.base
        self._weeks = notable_weeks(what_if.base.runs[0].table)
        with box("headlines four").props("data-result=what-if"):
            self._figures = {name: headline(name) for name in self._figures_of(what_if.base)}
        with box("beside"):
            with box("stack"):
                self._sliders = {part.name: self._slider(part) for part in what_if.parts}
                with box("line wrapping"):
                    button("Back to the design", self._reset)
                    button("Fix these sizes in the site", lambda: design.keep_sizes(tab, self._sizes))
            with box("stack"):
                spans = {name: f"The {name} week" for name in self._weeks} | {
                    "": "All the data, as daily means"
                }
                self._span = choice(
                    "Dispatch in", spans, "hardest", on_change=lambda: self._show(self._shown)
                )
                self._chart = chart("Power from and to each part", "Day", "kW")
        self._command = command_box("")
        tab.remembered("dispatch span", self._span)
        self._show(what_if.base)
        self._restore()

    def _slider(self, part: Capacity) -> ui.slider:
        span, size = self._what_if.span(part), self._sizes[part.name]

        def moved(event: Any) -> None:
            self._sizes[part.name] = float(event.value)
            amount.set_text(f"{rounded(event.value)} {part.unit}")
            background_tasks.create_lazy(self._follow(), name=f"what if {id(self)}")

        with box(""):
            with box("line"):
                text(capacity_label(part), "grow", "span")
                amount = text(f"{rounded(size)} {part.unit}", tag="b")
            slider = ui.slider(
                min=span.lowest, max=max(span.highest, size), step=span.step, value=size, on_change=moved
            )
        slider.props["aria-label"] = capacity_label(part)
        return slider

    def _restore(self) -> None:
        """The sliders go back to where they were left, unless they now start from another design."""
        left = self._tab.project.recall(_SLIDERS) or {}
        if left.get("design") == self._what_if.sizes:
            for name, slider in self._sliders.items():
                slider.value = min(max(left["sizes"][name], slider.props["min"]), slider.props["max"])

    def _reset(self) -> None:
        for name, slider in self._sliders.items():
            slider.value = self._what_if.sizes[name]

    async def _follow(self) -> None:
        """Moves that come while this runs are merged into one more run."""
        sizes = dict(self._sizes)
        self._tab.project.remember(_SLIDERS, {"design": self._what_if.sizes, "sizes": sizes})
        self._show(await asyncio.to_thread(self._what_if.quickly, sizes), is_exact=not self._what_if.has_tank)
        if self._what_if.has_tank:
            background_tasks.create_lazy(self._refine(sizes), name=f"exactly {id(self)}")

    async def _refine(self, sizes: dict[str, float]) -> None:
        await asyncio.sleep(0.5)
        if sizes == self._sizes:
            exact = await asyncio.to_thread(self._what_if.exactly, sizes)
            if sizes == self._sizes:
                self._show(exact)

    def _figures_of(self, found: Candidate) -> dict[str, tuple[float | None, str]]:
        run, money = max(found.runs, key=lambda each: each.lec), self._what_if.site.project.currency
        return {
            "LEC": (found.lec, f"{money}/kWh"),
            "Cost of a kWh": (run.cost_per_kwh_served, money),
            "Lost load": (run.energy_kwh["lost_load"], "kWh a year"),
            "To build": (run.upfront_cost, money),
        }

    def _show(self, found: Candidate, is_exact: bool = True) -> None:
        if self._chart.is_deleted:
            return
        self._shown, base = found, self._figures_of(self._what_if.base)
        for name, (value, unit) in self._figures_of(found).items():
            figure, meaning = self._figures[name]
            was = base[name][0]
            digits = 3 if name == "Lost load" else 4
            figure.set_text("–" if value is None else "≈" * (not is_exact) + rounded(value, digits))
            meaning.set_text(unit + ("" if was is None else f". The design: {rounded(was, digits)}"))
        what_if = self._what_if
        self._command.set_text(
            replay_command(self._tab.project.name, what_if.site, found.sizes, what_if.controller).text
        )
        table = found.runs[0].table
        self._chart.options.update(
            _dispatch(table, self._weeks.get(self._span.value, range(len(table.period))))
        )


def _dispatch(table: Dispatch, steps: range) -> dict[str, Any]:
    """The report's layers and colours, as the options of a chart."""
    per_day = table.period.steps_per_day
    is_week = len(steps) <= 7 * per_day
    block = max(1, per_day // 24) if is_week else per_day * -(-len(steps) // (per_day * _MOST_POINTS))

    def line(name: str, colour: str, values_kw: np.ndarray) -> dict[str, Any]:
        means = block_means(values_kw[steps.start : steps.stop], block).round(4).tolist()
        return {
            "type": "line",
            "name": name,
            "color": colour,
            "data": means,
            "symbol": "none",
            "step": "end",
            "silent": True,
        }

    series = [
        line(layer.label, layer.colour, sign * layer.values)
        | {"stack": str(sign), "stackStrategy": "all", "areaStyle": {"opacity": 1}, "lineStyle": {"width": 0}}
        for sign, layers in zip((1, -1), power_layers(table), strict=True)
        for layer in layers
    ]
    series.append(line("Load", INK, table.period.load_kw) | {"lineStyle": {"width": 1.3}})
    stamps = table.period.stamps[steps.start : steps.stop : block].strftime("%d %b")
    labels = {"hideOverlap": True} | ({"interval": per_day // block - 1} if is_week else {})
    return {
        "series": series,
        "xAxis": {"type": "category", "data": list(stamps), "boundaryGap": False, "axisLabel": labels},
    }
