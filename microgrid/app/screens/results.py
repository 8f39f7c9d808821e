"""A job's result on a page, in each of its states: none yet, running, failed, current and out of date."""

from collections.abc import Callable, Sequence

from microgrid.app.screens.tab import Tab
from microgrid.app.screens.widgets import blocks, box, text, waiting
from microgrid.app.shown import Shown

OUT_OF_DATE = "Out of date: the inputs have changed since this was worked out."


def result_area(
    tab: Tab,
    name: str,
    empty: str,
    draw: Callable[[Shown], object] = lambda shown: blocks(shown.sections[""]),
    failed: Sequence[str] | None = None,
) -> None:
    """`failed` names the jobs whose refusals are shown here, if that is not just this one."""
    project = tab.project

    def failure() -> str:
        return next(filter(None, map(project.failure, (name,) if failed is None else failed)), "")

    def is_running() -> bool:
        return bool(project.job and project.job.name == name)

    def is_stale() -> bool:
        return bool(project.result(name)) and project.has_been_checked and not project.is_current(name)

    def draw_state() -> None:
        if is_running():
            waiting("Working. You can go to other pages, or close this one.")
        elif failure():
            text(failure(), "caution").props("role=alert")
        elif not project.result(name) and empty:
            text(empty, "empty")
        if is_stale():
            text(OUT_OF_DATE, "caution")

    def draw_result() -> None:
        if shown := project.result(name):
            draw(shown)

    with box("stack") as area:
        tab.live(
            lambda: (is_running(), failure(), is_stale(), not project.result(name)),
            draw_state,
        )
        result = tab.live(lambda: project.result(name), draw_result)
    area.props["data-result"] = name
    tab.watch(result, is_stale, lambda: result.classes(**{"add" if is_stale() else "remove": "stale"}))
