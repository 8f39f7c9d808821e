"""Sizing the site again for each value of one key."""

from microgrid.app import tasks
from microgrid.app.checks import dotted, site_fields
from microgrid.app.screens.results import result_area
from microgrid.app.screens.tab import Tab
from microgrid.app.screens.widgets import box, choice, entry, text
from microgrid.errors import InputError
from microgrid.report.meanings import describe_key
from microgrid.studies.sensitivity import LOST_LOAD_COST
from microgrid.studies.sweep import listed


def section(tab: Tab) -> None:
    document = tab.document
    keys = {
        dotted(path): (path, field)
        for path, field in site_fields(document.values)
        if not any(isinstance(word, int) for word in path)
    }
    # The keys that the site states come first.
    names = {
        key: describe_key(key, "")[0]
        for key in sorted(keys, key=lambda key: document.get(keys[key][0]) is None)
    }

    def suggest() -> None:
        if key.value in keys:
            values.error = None
            path, field = keys[key.value]
            now = document.get(path) or field.value(field.default_text)
            is_amount = isinstance(now, int | float) and not isinstance(now, bool)
            around = [now * factor for factor in (0.5, 0.75, 1, 1.25, 1.5)] if is_amount else []
            fitting = [each for each in field.choices or around if not field.problem(each)]
            values.value = ", ".join(dict.fromkeys(map(field.text, fitting)))
            values.props["suffix"] = field.meaning.unit.replace("¤", tab.currency)

    def start() -> None:
        try:
            if key.value not in keys:
                raise InputError("Pick a key first.")
            field = keys[key.value][1]
            typed = listed("The sweep", values.value)
            chosen = [field.value(str(each)) if type(each) in (int, float, str) else each for each in typed]
            values.error = next(filter(None, map(field.problem, chosen)), None)
        except InputError as error:
            values.error = str(error)
        if not values.error:
            tab.start("sweep", "Sweeping", tasks.sweep, key=key.value, values=chosen)

    with box("card stack", "section"):
        text("Sweep a key", tag="h2")
        text(
            "The site is sized again at each value, with perfect foresight. That is the least it could cost."
        )
        with box("fields wide"):
            key = choice(
                "Key",
                names,
                LOST_LOAD_COST if LOST_LOAD_COST in names else None,
                with_input=True,
                on_change=suggest,
            )
            values = entry("Values", hint="Between commas, or a range: 1..5/9 is nine values from 1 to 5.")
        suggest()
        tab.remembered("swept key", key)
        tab.remembered("swept values", values)
        with box("line wrapping"):
            tab.job_button("Sweep", start, is_main=True)
            tab.job_button(
                "LEC against the cost of lost load", lambda: tab.start("sweep", "Sizing", tasks.lost_load)
            )
        result_area(tab, "sweep", "")
