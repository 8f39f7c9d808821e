"""The pages on which a site is described."""

from collections.abc import Callable
from functools import partial, wraps
from pathlib import Path

from nicegui import background_tasks, ui

from microgrid.app.checks import tables_at
from microgrid.app.data_files import tariff_preview
from microgrid.app.fields import Field, fields_of
from microgrid.app.folder import DATA
from microgrid.app.project import read
from microgrid.app.screens import forms
from microgrid.app.screens.series import SeriesEditor
from microgrid.app.screens.tab import STEPS, Tab, screen_of
from microgrid.app.screens.widgets import blocks, box, button, drop_zone, text, title
from microgrid.app.starters import new_part
from microgrid.app.toml_edit import KeyPath
from microgrid.io.urdb.rate import MAX_BYTES
from microgrid.model.parts import Grid, Load
from microgrid.model.parts.grid import FIXED_KEYS, MINIMUM_KEYS
from microgrid.model.project import Project
from microgrid.model.site import PART_KINDS, Site
from microgrid.report.style import kind_label, lower_first, part_label
from microgrid.schema import Table

Screen = Callable[[Tab], None]
_CHARGES = (
    "import_price",
    "demand_charge_per_kw_month",
    "demand",
    "energy_tiers",
    *FIXED_KEYS,
    *MINIMUM_KEYS,
)


def _step(heading: str, lead: str) -> Callable[[Screen], Screen]:
    """A page of forms, with the way on below it."""

    def decorate(draw: Screen) -> Screen:
        @wraps(draw)
        def screen(tab: Tab) -> None:
            title(heading, lead)
            if tab.document.syntax_error:
                text(tab.document.syntax_error, "caution")
                tab.link("Mend the site file", "file")
                return
            draw(tab)
            following = list(STEPS)[list(STEPS).index(tab.screen) + 1]
            tab.link(f"Next: {STEPS[following]}", following).classes("next")

        return screen

    return decorate


def _series(tab: Tab, path: KeyPath, field: Field) -> None:
    SeriesEditor(tab, path, field)


def _held(tab: Tab, *keys: str) -> list[tuple[KeyPath, type[Table]]]:
    return [each for key in keys for each in tables_at((key,), Field(Site, key), tab.document.get((key,)))]


@_step(
    "Data", "What the site uses, and what sun and wind can give. Check each picture against what you know."
)
def data(tab: Tab) -> None:
    with box("card fields", "section"):  # The files are read by it, so it is here as well as in Terms.
        forms.one_field(tab, ("project", "timezone"), Field(Project, "timezone"))
    for path, table in _held(tab, "load") or [(("load",), Load)]:
        with box("card stack", "section"):
            text(part_label("load", str(path[1])) if path[1:] else "Load", tag="h2")
            forms.form(tab, path, fields_of(table), _series)
    for path, table in _held(tab, *PART_KINDS):
        if "output" in table.model_fields:
            with box("card stack", "section"):
                text(f"Weather for {lower_first(part_label(*map(str, path)))}", tag="h2")
                _series(tab, (*path, "output"), Field(table, "output"))


@_step(
    "Equipment",
    "List all that could be built, with its prices. The design leaves out what does not pay, and chooses "
    "each size that you leave empty. The prices that a part starts with are only illustrative.",
)
def equipment(tab: Tab) -> None:
    def parts() -> None:
        for path, table in _held(tab, *PART_KINDS):
            with forms.section(tab, path, part_label(*map(str, path))).classes("card"):
                prices_first = sorted(fields_of(table), key=lambda field: "¤" not in field.meaning.unit)
                forms.form(tab, path, prices_first)
                if "output" in table.model_fields:
                    tab.link("Its weather and its output are in Data", "data")
        if not _held(tab, *PART_KINDS):
            text("There is no equipment yet. Add some below.", "empty")

    def add(kind: str) -> None:
        taken = {str(path[1]).lower() for path, _ in _held(tab, *PART_KINDS)}
        name = next(each for number in range(1, 999) if (each := f"{kind}{number}") not in taken)
        keys = new_part(tab.document.values, kind, Field(Site, kind).nested(dict) or Table)
        tab.change(
            ((kind, name), {}, False), *(((kind, name, key), each, True) for key, each in keys.items())
        )
        added.append(name)

    def draw() -> None:
        parts()
        if added:
            ui.run_javascript(
                f"setTimeout(() => document.querySelector('[data-key*=\".{added.pop()}.\"]')?.focus(), 50)"
            )

    added: list[str] = []
    tab.live(lambda: _held(tab, *PART_KINDS), draw)
    with box("line wrapping"):
        for kind in PART_KINDS:
            button(f"Add {lower_first(kind_label(kind))}", partial(add, kind))


@_step(
    "Grid", "Leave the prices empty for a site off the grid. Otherwise type in the tariff, or drop in a file."
)
def grid(tab: Tab) -> None:
    async def take(file: Path) -> None:
        # The file's prices cannot stand beside those of another tariff.
        name = file.relative_to(tab.project.folder).as_posix()
        old = [(("grid", key), None, False) for key in _CHARGES]
        tab.change(*old, (("grid", "tariff"), {"file": name}, True))
        tab.redraw()

    def tariff_as_read() -> None:
        site = tab.project.checked.site
        if site and site.grid.tariff:
            background_tasks.create(show_tariff(site, box("stack")))

    async def show_tariff(site: Site, place: ui.element) -> None:
        preview = await read(tariff_preview, site)
        if not place.is_deleted:
            with place:
                blocks(preview.blocks)

    def disconnect() -> None:
        tab.change((("grid",), None, False))
        tab.redraw()

    with box("card stack", "section"):
        text("Prices and limits", tag="h2")
        forms.form(tab, ("grid",), fields_of(Grid), _series, more="Other charges and limits")
        remove = button("Take the site off the grid", disconnect)
        tab.watch(
            remove,
            lambda: bool(tab.document.get(("grid",))),
            lambda: remove.set_visibility(bool(tab.document.get(("grid",)))),
        )
    with box("card stack", "section").props("data-series=grid.tariff"):
        text("A tariff from a file", tag="h2")
        words = "or drop here a rate from the Utility Rate Database (JSON). It replaces the charges above."
        drop_zone(words, tab.project.folder, [DATA], MAX_BYTES, take)
        tab.live(lambda: tab.project.checked.fingerprint, tariff_as_read)


@_step("Terms", "How money is counted, and what the plant has to meet whatever it costs.")
def terms(tab: Tab) -> None:
    for field in fields_of(Site):
        if screen_of((field.key,)) == "terms":
            with box("card stack", "section"):
                text(field.meaning.label, tag="h2")
                if table := field.nested():
                    forms.form(tab, (field.key,), fields_of(table))
                else:
                    forms.tables(tab, (field.key,), field)


def site_file(tab: Tab) -> None:
    title(
        "Site file", "All the forms edit this text, and the command line reads it. You can edit it here too."
    )
    base = tab.document.text

    def typed() -> None:
        nonlocal base
        with tab.editing():
            tab.document.rewrite(area.value, base, tab)
            base = area.value

    area = ui.textarea(value=base, on_change=typed).classes("source")
    area.props('outlined autogrow spellcheck=false aria-label="Site file"')
    problems = text("", "wrong")
    tab.watch(
        problems,
        lambda: tab.project.checked.problems,
        lambda: problems.set_text(tab.project.checked.problems.get((), "")),
    )
