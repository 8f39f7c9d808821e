"""The ranked designs, and one of them opened."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from nicegui import background_tasks, ui

from microgrid.app import tasks
from microgrid.app.project import Project
from microgrid.app.screens.results import result_area
from microgrid.app.screens.tab import Tab
from microgrid.app.screens.widgets import blocks, box, button, table, text, title, waiting
from microgrid.app.shown import Rows, Shown
from microgrid.model.site import series_slots
from microgrid.report.meanings import describe_key

RANKING = "design"
_CAUTIONS = {
    "example": "These are still examples, and not this site's own data",
    "extend": "These are repeated to fill a year, so they may miss whole seasons",
}


async def _design_and_open(project: Project) -> bool:
    return await project.run(RANKING, "Designing", tasks.design) and await project.run(
        _opened_name(0), "Drawing the design", tasks.open_design, place=0
    )


def after_design(tab: Tab, name: str, doing: str, task: Callable[..., Shown], **options: Any) -> None:
    """Start a job that is about the best design. One that it needs first is kept, as if it were asked for."""
    project = tab.project

    async def run() -> None:
        await project.settled()
        if project.is_current(RANKING) or await _design_and_open(project):
            await project.run(name, doing, task, **options)

    background_tasks.create(run())


def design_button(tab: Tab) -> None:
    tab.job_button(
        "Run the design", lambda: background_tasks.create(_design_and_open(tab.project)), is_main=True
    )


def _opened_name(place: int) -> str:
    return f"design-{place + 1}"


def keep_sizes(tab: Tab, sizes: Mapping[str, float]) -> None:
    if site := tab.project.checked.site:
        parts = [part for part in site.plant.capacities if part.name in sizes]
        tab.change(*((part.size_key, float(f"{sizes[part.name]:.10g}"), True) for part in parts))
        tab.tell("The sizes are now fixed in Equipment. Run the design again to tune the settings for them.")


def screen(tab: Tab) -> None:
    title(
        "Design", "Each combination of your equipment gets its best sizes and settings, and they are ranked."
    )
    slots = series_slots(tab.document.values)
    tables = {key: holder[name] for holder, name, key, _ in slots if isinstance(holder[name], dict)}
    for mark, caution in _CAUTIONS.items():
        if names := [describe_key(key, "")[0] for key, keys in tables.items() if mark in keys]:
            text(f"{caution}: {'; '.join(names)}.", "caution")
    design_button(tab)
    result_area(
        tab,
        RANKING,
        "There is no design yet. A run usually takes under a minute.",
        partial(_ranking, tab),
    )


def _ranking(tab: Tab, ranking: Shown) -> None:
    project, opened = tab.project, [0]

    def is_drawn(place: int) -> bool:
        shown = project.result(_opened_name(place))
        return bool(shown and shown.fingerprint == ranking.fingerprint)

    def open_design(place: int) -> None:
        opened[0] = place
        if not is_drawn(place) and project.is_current(RANKING):
            tab.start(_opened_name(place), "Drawing the design", tasks.open_design, place=place)

    def opener(place: int, name: str) -> None:
        made = tab.job_button(name, partial(open_design, place), is_quiet=True)
        tab.watch(
            made,
            lambda: opened[0],
            lambda: made.props.update({"aria-pressed": str(opened[0] == place).lower()}),
        )

    def draw_opened() -> None:
        place, name = opened[0], _opened_name(opened[0])
        design = ranking.facts["designs"][place]
        text(f"{place + 1}. {design['name']}", tag="h2")
        if is_drawn(place):
            _tabs(project.result(name) or Shown())
            with box("line wrapping"):
                tab.link("Next: Download the report", "download").classes("next")
                button("Fix these sizes in the site", partial(keep_sizes, tab, design["sizes"]))
            if place:
                text("The report is about the best design. For one about this, fix its sizes first.", "aside")
        elif project.job:
            waiting("Drawing…")
        else:
            cure = (
                "Pick it in the table to open it."
                if project.is_current(RANKING)
                else "Run the design again to open it."
            )
            text(project.failure(name) or cure, "empty")

    rows, *rest = ranking.sections[""]
    with box("card stack", "section"):
        text("The designs, from the cheapest. Pick one to open it.", tag="h2")
        if isinstance(rows, Rows):
            table(rows, opener)
        blocks(rest[:1])
        with ui.expansion("Notes on the data and the search").props("dense switch-toggle-side duration=0"):
            blocks(rest[1:-1])
        blocks(rest[-1:])
    with box("card", "section").props("data-result=opened"):
        tab.live(lambda: (opened[0], is_drawn(opened[0]) or (bool(project.job),)), draw_opened)


def _tabs(shown: Shown) -> None:
    with ui.tabs().props("no-caps dense align=left outside-arrows mobile-arrows") as tabs:
        for name in shown.sections:
            ui.tab(name)
    with ui.tab_panels(tabs, value=next(iter(shown.sections)), animated=False):
        for name, section in shown.sections.items():
            with ui.tab_panel(name).classes("stack"):
                blocks(section)
