"""The code in the docs runs, their links hold, and their generated parts are current."""

import inspect
import re

import pytest

import microgrid as mg
from docs import generate
from tests.project.examples import ROOT, blocks, commands, read, run_python

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(read(page), "python")], ids=lambda page: page.name
)
def test_python_blocks_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_python(blocks(read(page), "python"))


def test_every_public_function_shows_its_signature():
    """An annotation that names a late import would make `inspect.signature` fail."""
    functions = [each for name in mg.__all__ if inspect.isfunction(each := getattr(mg, name))]
    assert len(functions) > 20 and all(inspect.signature(each) is not None for each in functions)


def test_the_tutorials_commands_run(tmp_path, monkeypatch, run):
    monkeypatch.chdir(tmp_path)
    for arguments in commands(read(ROOT / "docs/tutorial.md")):
        code, _, error = run(*arguments)
        assert code == 0, f"{arguments}: {error}"
    assert (tmp_path / "report.html").stat().st_size < 8e6


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!http|#)([^)#]+)", read(page))
    assert [link for link in links if not (page.parent / link).exists()] == []


@pytest.mark.parametrize("name", ["api.md", "site-file.md"])
def test_generated_pages_are_current(name):
    page = generate.DOCS / name
    assert read(page) == generate.pages()[page], "Run `python -m docs.generate`."


def test_a_table_without_a_block_of_its_own_still_has_every_key_in_the_reference():
    reference = generate.site_file_page("<!-- keys: all others -->\n<!-- end -->")
    assert "## `[battery.NAME]`" in reference
    assert [
        key for _, table in mg.Site.tables() for key in table.model_fields if f"`{key}`" not in reference
    ] == []


def test_every_public_name_has_a_docstring_of_its_own():
    docstrings = {name: getattr(mg, name).__doc__ for name in mg.__all__}
    # A dataclass without one gets its signature in its place.
    assert [name for name, text in docstrings.items() if not text or text.startswith(f"{name}(")] == []
