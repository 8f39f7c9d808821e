"""Write api.md, and the key tables of site-file.md, from the source: `python -m docs.generate`."""

import inspect
import json
import re
from itertools import groupby
from pathlib import Path
from typing import Literal, get_args, get_origin

import microgrid as mg
from microgrid.io.files import write_text
from microgrid.schema import Table

DOCS = Path(__file__).parent
KEYS_BLOCK = re.compile(r"<!-- keys: (.*?) -->\n.*?<!-- end -->", re.DOTALL)
OTHERS = "all others"
API_OPENING = """# Python reference

Every name here is in `microgrid`, which the manual imports as `mg`. The [glossary](model.md#glossary) defines
the terms.

<!-- `python -m docs.generate` writes this page from the docstrings. Edit those. -->

Power is in kW, energy in kWh, and money in the site's currency. Shares and rates are fractions. `years` takes
a data year, a list of them, or [any text that `--years` takes](timeline.md#choosing-years).

A result prints as a table, and has `summary()`, `to_dict()` and `save(path)`. Most have
[`plot()`](plots.md).
"""
TABLES = "Each takes the keys of [its table in a site file](site-file.md), and is passed to `Site`."
API_SECTIONS = {
    "Sites": ("io", "model", "timeseries"),
    "Sizing and operation with perfect foresight": ("lp",),
    "Controllers": ("control", "policies"),
    "Learning": ("rl",),
    "Studies": ("studies",),
    "Results and errors": (),  # and whatever has no other place
}


def api_page():
    def section(name):
        folder = getattr(mg, name).__module__.split(".")[1]
        found = (title for title, folders in API_SECTIONS.items() if folder in folders)
        return next(found, list(API_SECTIONS)[-1])

    names = sorted(mg.__all__, key=lambda name: (list(API_SECTIONS).index(section(name)), name))
    paragraphs = [API_OPENING.strip()]
    for title, members in groupby(names, section):
        paragraphs.append(f"## {title}")
        tables = []
        for name in members:
            public = getattr(mg, name)
            if _is_table(public) and public is not mg.Site:
                tables.append(f"`{name}`")
            else:
                paragraphs += [f"**`{name}{_parameters(public)}`**", _docstring(public)]
        if tables:
            paragraphs += [f"**{', '.join(tables)}**", TABLES]
    return "\n\n".join(paragraphs) + "\n"


def _docstring(public):
    return inspect.cleandoc(public.__doc__ or "")


def _is_table(public):
    return isinstance(public, type) and issubclass(public, Table)


def _parameters(public):
    if _is_table(public):
        return "(**keys)"
    if isinstance(public, type) and (issubclass(public, Exception) or inspect.isabstract(public)):
        return ""
    parameters = inspect.signature(public).parameters.values()
    private = [each for each in parameters if each.name.startswith("_")]
    if any(each.default is each.empty for each in private):
        return ""  # only the toolkit makes one
    untyped = [each.replace(annotation=each.empty) for each in parameters if each not in private]
    return str(inspect.Signature(untyped))


def site_file_page(page):
    """Fill the blocks. `keys: CLASS ...` gets a table, and `keys: under NAME` a section for each table there.

    A table that neither kind shows goes into the block of all others.
    """
    headings = {}
    for heading, table in mg.Site.tables():
        headings.setdefault(table, heading)
    classes = {base.__name__: base for table in headings for base in table.__mro__}
    blocks = KEYS_BLOCK.findall(page)
    placed = [classes[name] for block in blocks if block[0].isupper() for name in block.split()]

    def block_of(heading):
        under = f"under {heading.strip('[]').partition('.')[0]}"
        return under if under in blocks else OTHERS

    def fill(match):
        block, level = match[1], "##" if match[1] == OTHERS else "###"
        if block[0].isupper():
            text = _key_table([classes[name] for name in block.split()], placed)
        else:
            text = "\n".join(
                f"{level} `{heading}`\n\n{_docstring(table)}\n\n{_key_table([table], placed)}"
                for table, heading in headings.items()
                if table not in placed and block_of(heading) == block
            )
        return f"<!-- keys: {block} -->\n\n{text}\n<!-- end -->"

    return KEYS_BLOCK.sub(fill, page)


def _key_table(tables, placed):
    """Common keys come first, twins in kW and kWh share a row, and what a base's table shows is left out."""
    rows = {}
    for table in tables:
        inherited = {key for base in table.__mro__[1:] if base in placed for key in base.model_fields}
        for key, field in table.model_fields.items():
            if key not in inherited:
                meaning = table.meaning(key)
                text = f"{meaning.label}. {meaning.help} {_choices(field.annotation)}".replace("|", "\\|")
                row = (meaning.is_common, key.replace("_kwh", "_kw"), _default(field), " ".join(text.split()))
                unit = "fraction" if meaning.unit == "%" else meaning.unit.replace("¤", "money")
                rows.setdefault(row, {})[f"`{key}`"] = unit
    lines = [
        f"| {', '.join(units)} | {', '.join(dict.fromkeys(units.values()))} | {default} | {text} |\n"
        for (_, _, default, text), units in sorted(rows.items(), key=lambda row: not row[0][0])
    ]
    return "| Key | Unit | Default | Meaning |\n|---|---|---|---|\n" + "".join(lines)


def _default(field):
    if field.is_required():
        return "required"
    if isinstance(field.default, bool) or (isinstance(field.default, str) and field.default):
        return f"`{json.dumps(field.default)}`"
    return f"{field.default:g}" if isinstance(field.default, int | float) else ""


def _choices(annotation):
    if get_origin(annotation) is Literal:
        *first, last = (f"`{json.dumps(choice)}`" for choice in get_args(annotation))
        return f"Give {', '.join(first)} or {last}." if first else f"Give {last}."
    return " ".join(map(_choices, get_args(annotation)))


def pages():
    site_file = DOCS / "site-file.md"
    return {DOCS / "api.md": api_page(), site_file: site_file_page(site_file.read_text(encoding="utf-8"))}


if __name__ == "__main__":
    for path, text in pages().items():
        write_text(path, text)
