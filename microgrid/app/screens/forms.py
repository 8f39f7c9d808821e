"""Forms, made from the tables' own keys, labels, units and help."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from nicegui import ui

from microgrid.app.checks import dotted, holds_tables, tables_at
from microgrid.app.fields import Field, fields_of
from microgrid.app.screens.tab import Tab
from microgrid.app.screens.widgets import box, button, choice, entry, text
from microgrid.app.sources import quantity_at
from microgrid.app.toml_edit import KeyPath, spelt

Editor = Callable[[Tab, KeyPath, Field], None]
_FEWEST_FOLDED = 4


def form(
    tab: Tab,
    path: KeyPath,
    fields: Sequence[Field],
    series: Editor | None = None,
    folded: Sequence[str] = (),
    more: str = "More settings",
) -> None:
    """The common keys and those that are stated, and the rest behind a fold. `series` draws a series."""

    def is_first(field: Field) -> bool:
        is_stated = tab.document.get((*path, field.key)) is not None
        return (field.meaning.is_common and field.key not in folded) or field.is_required or is_stated

    def draw(some: Sequence[Field]) -> None:
        for field in some:
            if series and quantity_at((*path, field.key)):
                series(tab, (*path, field.key), field)
        with box("fields"):
            for field in some:
                if not (quantity_at((*path, field.key)) or holds_tables(field)):
                    one_field(tab, (*path, field.key), field)
        for field in some:
            if holds_tables(field):
                tables(tab, (*path, field.key), field)

    def unfold() -> None:
        if not fold.default_slot.children:
            with fold:
                draw(rest)

    problem_line(tab, path)
    rest = [field for field in fields if not is_first(field)]
    rest = rest if len(rest) >= _FEWEST_FOLDED else []
    draw([field for field in fields if field not in rest])
    if rest:
        fold = ui.expansion(f"{more} ({len(rest)})", on_value_change=unfold).props(
            "dense switch-toggle-side duration=0"
        )


def problem_line(tab: Tab, path: KeyPath) -> None:
    line = text("", "wrong of-table").props("role=alert")
    tab.anchor(path, line, line.set_text)


def one_field(tab: Tab, path: KeyPath, field: Field, hint: str = "") -> None:
    meaning, shown = field.meaning, field.text(tab.document.get(path))
    hint = hint or field.help
    made: ui.select | ui.input
    if field.choices:
        options = {} if field.is_required else {"": f"{field.default_text or 'not set'} (default)"}
        options |= {each: each for each in (*map(field.text, field.choices), shown) if each not in options}
        made = choice(meaning.label, options, shown)
        made.props["hint"] = hint
    else:
        made = entry(meaning.label, shown, hint, meaning.unit.replace("¤", tab.currency))
        made.props["placeholder"] = field.default_text
        if "¤" in meaning.unit:
            tab.watch(
                made,
                lambda: tab.currency,
                lambda: made.props.update(suffix=meaning.unit.replace("¤", tab.currency)),
            )
    # Messages and the manual go by the key.
    made.props.update({"data-key": dotted(path), "title": dotted(path)})

    def typed() -> None:
        with tab.editing():
            tab.document.type(path, field.value(made.value or ""), tab)

    if field.key in ("latitude", "longitude"):
        made.on("change", typed)  # Half a number would start a download for another place.
    else:
        made.on_value_change(typed)
    tab.anchor(path, made, lambda problem: setattr(made, "error", problem or None))


def tables(tab: Tab, path: KeyPath, field: Field) -> None:
    """The table that a key holds, or its tables by name or in a list, with buttons to add and remove."""
    label = field.meaning.label
    many = field.nested(dict) or field.nested(list)
    one = " ".join(re.findall("[A-Z][a-z]*", many.__name__)).capitalize() if many else label

    def held() -> list[tuple[KeyPath, Any]]:
        return list(tables_at(path, field, tab.document.get(path)))

    def draw() -> None:
        problem_line(tab, path)
        if many and many.__doc__ and not held():
            text(many.__doc__.partition("\n")[0].replace("`", ""), "aside")
        for at, table in held():
            name = label if at == path else f"{one} ({dotted(at[-1:])})"
            with section(tab, at, name, "h3").classes("inner"):
                form(tab, at, fields_of(table))
        if field.nested(dict):
            _add_by_name(tab, path, one.lower())
        elif field.nested(list):
            button(f"Add {one.lower()}", append)
        elif not held():
            button(f"Add {label.lower()}", lambda: tab.change((path, {}, False)))

    def append() -> None:
        value = tab.document.get(path)
        if isinstance(value, list):
            tab.change(((*path, len(value)), {}, False))
        else:
            tab.change((path, [*([value] if isinstance(value, Mapping) else []), {}], len(path) > 1))

    tab.live(held, draw)


def section(tab: Tab, path: KeyPath, name: str, tag: str = "h2") -> ui.element:
    """A table that can be removed."""
    with box("stack", "section") as made, box("line"):
        text(name, "grow", tag)
        button("Remove", partial(tab.change, (path, None, False)), name=f"Remove {name}", is_quiet=True)
    made.props["aria-label"] = name
    return made


def _add_by_name(tab: Tab, path: KeyPath, what: str) -> None:
    def add() -> None:
        taken, name = tab.document.get(path) or {}, named.value.strip()
        if not name or spelt(taken, name) in taken:
            named.error = "That name is taken." if name else "Give it a name first."
        else:
            tab.change(((*path, name), {}, False))

    with box("line adding"):
        named = entry("Name").on("keydown.enter", add)
        named.props["aria-label"] = f"Name of the {what} to add"
        button(f"Add {what}", add)
