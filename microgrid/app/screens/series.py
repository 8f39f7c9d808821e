"""One series of a site: where it comes from, its keys, how it was read, and the reader's questions."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from nicegui import background_tasks, ui

from microgrid.app import data_files
from microgrid.app.checks import dotted, fingerprint
from microgrid.app.fields import Field, answer_label
from microgrid.app.folder import DATA
from microgrid.app.project import read
from microgrid.app.screens import forms
from microgrid.app.screens.tab import Tab
from microgrid.app.screens.widgets import blocks, box, button, choice, drop_zone, entry, text, waiting
from microgrid.app.sources import SOURCES, Source, equipment_keys, fields_for, quantity_at, source_of
from microgrid.app.starters import comment_on, for_the_templates_load, template_of
from microgrid.app.toml_edit import Change, KeyPath, get
from microgrid.io.site_file import parse_value
from microgrid.io.text import MAX_FILE_BYTES
from microgrid.parallel.executor import attempt
from microgrid.report.meanings import describe_key
from microgrid.timeseries.questions import Question

_WHAT_TO_DROP = {
    "load": "your meter's export: CSV, a spreadsheet, NEM12 or Green Button",
    "pv": "weather or PV output: EPW, TMY3, PVGIS, NSRDB or a table",
    "wind": "weather or wind output: EPW, TMY3, PVGIS or a table",
    "price": "a table of prices",
    "outage": "a table of outages",
}
_ZONE: KeyPath = ("project", "timezone")


class SeriesEditor:
    def __init__(self, tab: Tab, path: KeyPath, field: Field) -> None:
        self.tab, self.path, self.field, self.redraws = tab, path, field, 0
        self.quantity = quantity_at(path) or "load"
        self.source = source_of(self.value, self.quantity)
        with box("stack series", "section") as whole:
            tab.live(lambda: self.redraws, self._draw)
        whole.props["data-series"] = dotted(path)

    @property
    def value(self) -> Any:
        return self.tab.document.get(self.path)

    @property
    def _is_stated(self) -> bool:
        """False while a source is picked that has yet to get its file."""
        return self.value is not None and source_of(self.value, self.quantity) is self.source

    def _draw(self) -> None:
        tab, sources = self.tab, {each.label: each for each in (*SOURCES[self.quantity], self.source)}
        if self.path[0] == "grid":
            text(self.field.meaning.label, tag="h3")
        with box("fields"):
            label = f"{self.field.meaning.label} come{'s' * (self.quantity != 'outage')} from"
            choice(
                label,
                list(sources),
                self.source.label,
                on_change=lambda event: self._pick(sources[event.value]),
            )
            if not self.source.tables:
                forms.one_field(tab, self.path, self.field, self.source.hint)
        if self.source.mark == "file" or self.quantity in ("load", "pv", "wind"):
            words = f"or drop here {_WHAT_TO_DROP[self.quantity]}."
            drop_zone(words, tab.project.folder, [DATA], MAX_FILE_BYTES, self._take)
        if not self._is_stated:
            return
        asking = box("stack")
        if self.source.mark == "example" and self.quantity != "load":
            text("This is another place's weather. Put in your own before you rely on a result.", "caution")
        if self.source.tables:
            forms.form(tab, self.path, fields_for(self.source, self.quantity), folded=self.source.folded)
        _Preview(self, asking)

    def _own_equipment(self) -> dict[str, Any]:
        """The array's or turbine's keys. The template's tilt and azimuth are for the template's place."""
        keys = equipment_keys(self.value, self.quantity)
        lent = get(template_of(self.tab.document.text), self.path) or {}
        return {key: each for key, each in keys.items() if self.quantity == "wind" or lent.get(key) != each}

    def _pick(self, source: Source) -> None:
        self.source = source
        if source.start is not None:
            self._replace(source.start | self._own_equipment())
        elif not source.tables and isinstance(self.value, Mapping):
            self._replace(None)
        self.redraws += 1

    def _replace(self, value: Any, *others: Change) -> None:
        document = self.tab.document
        unfit = for_the_templates_load(document.text, document.values) if self.quantity == "load" else []
        is_inline = "survey" not in (value or {})
        changes = [(self.path, value, is_inline), *others, *((path, None, False) for path in unfit)]
        self.tab.change(*changes, outdated=comment_on(document.text, self.path))
        if unfit:
            names = "; ".join(describe_key(dotted(path), "")[0] for path in unfit)
            self.tab.tell(f"These suited only the template's load, so they are now empty: {names}.")

    async def _take(self, file: Path) -> None:
        await self.settle(
            {"file": file.relative_to(self.tab.project.folder).as_posix()} | self._own_equipment()
        )

    async def settle(self, table: dict[str, Any]) -> None:
        """Put in a file's table, with all that the reader can work out from it."""
        zone = self.tab.document.get(_ZONE)
        table, found = await read(data_files.understood, table, self.quantity, self.tab.project.folder, zone)
        self._replace(table, *[(_ZONE, found, False)] * bool(found and not zone))
        if found and not zone:
            self.tab.tell(f"The site's time zone is now {found}, from the weather's place.")
            self.tab.redraw()
        elif found and found != zone:
            self.tab.tell(f"This weather is from {found}, but the site's time zone is {zone}.")
        self.source = source_of(table, self.quantity)
        self.redraws += 1


class _Preview:
    """It follows the series once typing has paused."""

    def __init__(self, editor: SeriesEditor, asking: ui.element) -> None:
        self._editor, self._project, self._asking = editor, editor.tab.project, asking
        self._box, self._shown = box("stack"), ""
        editor.tab.watch(
            self._box, lambda: (self._project.is_checking, self._project.checked.fingerprint), self._follow
        )

    def _follow(self) -> None:
        editor, project = self._editor, self._project
        value, zone, site = editor.value, project.document.get(_ZONE), project.checked.site
        is_one_file = isinstance(value, Mapping) and isinstance(value.get("file"), str)
        if is_one_file:
            draw = partial(data_files.file_preview, value, editor.quantity, project.folder, zone)
        elif site and isinstance(value, Mapping | list):
            draw = partial(data_files.site_preview, site, editor.path)
        else:
            draw = partial(data_files.Preview)
        clock = site and not is_one_file and [site.timeline.stamps[0], len(site.timeline.stamps)]
        mark = fingerprint([editor.path, value, zone, clock], project.folder)
        if project.is_checking and self._shown or mark == self._shown:
            return
        self._shown = "" if project.is_checking else mark
        self._asking.clear()
        with self._box.clear():
            waiting("Reading…")
        if self._shown:
            background_tasks.create(self._show(mark, draw))

    async def _show(self, mark: str, draw: partial[data_files.Preview]) -> None:
        previews = self._project.previews
        if (outcome := previews.get(self._editor.path, {}).get(mark)) is None:
            outcome = await read(attempt, lambda _: draw(), None)
            previews[self._editor.path] = {mark: outcome}
        if mark != self._shown or self._box.is_deleted:
            return
        with self._box.clear():
            if refusal := outcome.error or outcome.value.refusal:
                text(refusal, "caution refusal")
                return
            blocks(outcome.value.blocks)
        if outcome.value.question:
            with self._asking:
                self._ask(outcome.value.question)

    def _ask(self, question: Question) -> None:
        async def answer(value: Any) -> None:
            await self._editor.settle({**self._editor.value, question.key: value})

        async def answer_typed() -> None:
            if words := typed.value.strip():
                await answer(parse_value(words))

        with box("question stack").props('role=group aria-label="A question about the file"'):
            text("The file leaves a question", tag="h3")
            text(str(question).replace(f"{self._project.folder}/", ""))
            with box("line wrapping adding"):
                for each in question.choices:
                    button(answer_label(each), partial(answer, each), is_main=True)
                if question.key and not question.choices:
                    typed = entry(question.key.replace("_", " ").capitalize()).on(
                        "keydown.enter", answer_typed
                    )
                    button("Answer", answer_typed, is_main=True)
