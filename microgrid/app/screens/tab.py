"""A browser tab on a site: its edits, and its watch on what jobs, other tabs and other programs change."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from nicegui import background_tasks, ui

from microgrid.app.document import DISK
from microgrid.app.project import Project
from microgrid.app.screens.widgets import button
from microgrid.app.shown import Shown
from microgrid.app.toml_edit import Change, KeyPath
from microgrid.errors import InputError
from microgrid.model.site import PART_KINDS

STEPS = {
    "data": "Data",
    "equipment": "Equipment",
    "grid": "Grid",
    "terms": "Terms",
    "design": "Design",
    "what-if": "What if",
    "train": "Train",
    "download": "Download",
    "file": "Site file",
}


def address(name: str, screen: str) -> str:
    return f"/site/{quote(name, safe='')}/{screen}"


def screen_of(path: KeyPath) -> str:
    """The page on which a key is edited."""
    if not path:
        return "file"
    if path[0] == "load" or (path[0] in PART_KINDS and path[2:3] == ("output",)):
        return "data"
    return "equipment" if path[0] in PART_KINDS else "grid" if path[0] == "grid" else "terms"


@dataclass
class _Watch:
    owner: ui.element
    look: Callable[[], object]
    react: Callable[[], object]
    seen: object


class Tab:
    """One browser tab. It holds nothing that a reload would lose."""

    def __init__(self, project: Project, screen: str) -> None:
        self.project, self.document, self.screen = project, project.document, screen
        self._watches: list[_Watch] = []
        self._anchors: dict[KeyPath, ui.element] = {}
        self.notices: list[str] = []
        self._revision, self.redraws = self.document.revision, 0

    @property
    def currency(self) -> str:
        site = self.project.checked.site
        return str(self.document.get(("project", "currency")) or (site.project.currency if site else "money"))

    def link(self, label: str, screen: str) -> ui.link:
        return ui.link(label, address(self.project.name, screen))

    def watch(self, owner: ui.element, look: Callable[[], object], react: Callable[[], object]) -> None:
        """React now, and whenever `look` sees something else, for as long as `owner` is on the page."""
        self._watches.append(_Watch(owner, look, react, look()))
        react()

    def live(self, look: Callable[[], object], draw: Callable[[], object]) -> ui.element:
        """A part of the page that is drawn again whenever `look` sees something else."""
        box = ui.element("div").classes("stack")

        def redraw() -> None:
            with box.clear():
                draw()

        self.watch(box, look, redraw)
        return box

    def remembered[Made: ui.input | ui.select](self, name: str, made: Made) -> Made:
        """A field that is no key of the site, and still outlasts a reload or a restart."""
        was = self.project.recall(name)
        if isinstance(was, str) and (not isinstance(made, ui.select) or was in made.options):
            made.value = was
        made.on_value_change(lambda: self.project.remember(name, made.value))
        return made

    def anchor(self, path: KeyPath, element: ui.element, show: Callable[[str], object]) -> None:
        """Show here the problem of this key, or of any below it that has no place of its own."""

        def problem() -> str:
            found = self.project.checked.problems.items()
            return next((message for at, message in found if self._place_of(at) == path), "")

        self._anchors[path] = element
        self._watches.append(_Watch(element, problem, lambda: show(problem()), ""))

    def _place_of(self, path: KeyPath) -> KeyPath | None:
        places = (path[:end] for end in range(len(path), 0, -1) if screen_of(path) == self.screen)
        return next((at for at in places if at in self._anchors and not self._anchors[at].is_deleted), None)

    @contextmanager
    def editing(self) -> Iterator[None]:
        """Make a change as this tab. One that others made just before it is still noticed."""
        try:
            self.document.follow_disk()
            is_up_to_date = self._revision == self.document.revision
            yield
            if is_up_to_date:
                self._revision = self.document.revision
        except InputError as error:
            self.tell(str(error))

    def change(self, *changes: Change, outdated: str = "") -> None:
        with self.editing():
            self.document.change(changes, self, outdated)

    def tell(self, notice: str) -> None:
        """It stays in the bar until it is dismissed."""
        self.notices = [*(each for each in self.notices[-1:] if each != notice), notice]

    def redraw(self) -> None:
        self.redraws += 1

    def start(self, name: str, doing: str, task: Callable[..., Shown], **options: Any) -> None:
        """Start a job, which goes on if the tab is closed."""
        background_tasks.create(self.project.run(name, doing, task, **options))

    def job_button(
        self,
        label: str,
        on_click: Callable[[], object],
        is_possible: Callable[[], bool] = lambda: True,
        **look: Any,
    ) -> ui.button:
        def can_start() -> bool:
            return is_possible() and not self.project.is_busy

        made = button(label, on_click, **look)
        self.watch(made, can_start, lambda: made.set_enabled(can_start()))
        return made

    def look(self) -> None:
        """Catch up with the project."""
        document = self.document
        if self._revision != document.revision and document.is_at_rest:
            self._revision = document.revision
            self.tell(document.notice if document.author == DISK else "The site was changed in another tab.")
            self.redraw()
        for watch in list(self._watches):
            if watch.owner.is_deleted:
                self._watches.remove(watch)
            elif (now := watch.look()) != watch.seen:
                watch.seen = now
                watch.react()
