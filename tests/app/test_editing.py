"""The document and its fields, without a browser."""

import tomllib
import zipfile

import pytest

import microgrid as mg
from microgrid.app.archive import write_archive
from microgrid.app.checks import Checker, fingerprint, site_fields
from microgrid.app.document import Document
from microgrid.app.fields import Field, answer_label
from microgrid.app.folder import free_path, inside
from microgrid.app.sources import SOURCES, source_of
from microgrid.app.starters import new_part
from microgrid.app.toml_edit import get, put
from microgrid.io.examples import EXAMPLES, example_path
from microgrid.io.file_settings import FileSettings
from microgrid.model.site import PART_KINDS

SITE = """\
# The shop
[project]
Discount_Rate = 0.05  # from the bank
lost_load_cost = 2

[load]
series = { profile = "flat", daily_kwh = 24 }

[battery.old]
size_kwh = 5
charge_efficiency = 0.9
discharge_efficiency = 0.9

# The tariff of 2024
[grid]
import_price = 0.2
"""
RATE, COST = ("project", "discount_rate"), ("project", "lost_load_cost")


@pytest.fixture
def document(tmp_path):
    (tmp_path / "site.toml").write_text(SITE)
    return Document(tmp_path / "site.toml")


def test_an_edit_changes_its_value_and_nothing_else():
    assert put(SITE, RATE, 0.07) == SITE.replace("0.05", "0.07")
    assert put(SITE, ("load", "series", "daily_kwh"), 30) == SITE.replace("24 }", "30 }")


def test_removing_keeps_the_comments_on_other_things():
    assert "# Discount_Rate = 0.05  # from the bank\n" in put(SITE, RATE, None)
    without = put(SITE, ("battery", "old"), None)
    assert without == SITE[: SITE.index("[battery")] + SITE[SITE.index("# The tariff") :]


@pytest.mark.parametrize("name", EXAMPLES)
def test_every_field_of_a_template_can_be_set_and_emptied(name):
    text = example_path(name).read_text(encoding="utf-8")
    values = tomllib.loads(text)
    fields = list(site_fields(values))
    for path, field in fields:
        assert field.value(field.text(get(values, path))) == get(values, path)
        assert field.problem(get(values, path)) is None
    for path, _ in [each for at, each in enumerate(fields) if get(values, each[0]) or not at % 20]:
        changed = put(text, path, 0.123, True)
        assert get(tomllib.loads(changed), path) == 0.123
        assert get(tomllib.loads(put(changed, path, None)), path) is None


@pytest.mark.parametrize(
    ("key", "typed", "value", "problem"),
    [
        ("charge_efficiency", "92.5 %", 0.925, None),
        ("charge_efficiency", "150", 1.5, "Give 100 % or less."),
        ("charge_efficiency", "", None, "Fill this in."),
        ("cost_per_kwh", ".5", 0.5, None),
        ("cost_per_kwh", "-1", -1, "Give 0 or more."),
        ("cost_per_kwh", "1,200", "1,200", "Give a number, with a point for decimals and no commas."),
        ("cost_per_kwh", "nan", "nan", "Give a number, with a point for decimals and no commas."),
        ("depreciation_years", "2.5", 2.5, "Give a whole number."),
    ],
)
def test_typing_means_what_the_unit_says(key, typed, value, problem):
    field = Field(mg.Battery, key)
    assert (field.value(typed), field.problem(field.value(typed))) == (value, problem)


@pytest.mark.parametrize(
    ("change", "place"),
    [
        ((("battery", "old", "max_size_kwh"), 1), ("battery", "old", "size_kwh")),
        ((("battery", "old", "size_kwh"), None), ("battery", "old", "size_kwh")),
        ((("load", "series", "daily_kwh"), None), ("load", "series", "annual_kwh")),
        ((("load", "series"), {"file": "absent.csv"}), ("load", "series")),
        ((("grid", "export_limit_kw"), 5), ("grid", "export_limit_kw")),
        ((("pv",), 3), ()),
    ],
)
def test_a_refusal_is_placed_at_the_key_that_it_names(tmp_path, change, place):
    assert list(Checker(tmp_path).check(tomllib.loads(put(SITE, *change))).problems) == [place]


def test_each_new_part_and_each_source_gives_a_site(tmp_path):
    text, checker = SITE, Checker(tmp_path)
    for kind in PART_KINDS:
        part = new_part({}, kind, Field(mg.Site, kind).nested(dict))
        text = put(text, (kind, f"new {kind}"), part)
    assert checker.check(tomllib.loads(text)).problems == {}
    for quantity, path in {"load": ("load", "series"), "price": ("grid", "import_price")}.items():
        for source in filter(lambda source: source.start, SOURCES[quantity]):
            assert source_of(source.start, quantity) is source
            start = source.start | ({"annual_kwh": 100} if source.mark == "profile" else {})
            assert checker.check(tomllib.loads(put(SITE, path, start))).problems == {}


def test_emptying_and_retyping_a_field_is_one_step(document):
    for typed in (None, 0.0, 0.08):
        document.type(RATE, typed, "tab")
    assert document.text == SITE.replace("0.05", "0.08")
    document.undo("tab")
    assert (document.text, document.is_saved, document.can_undo) == (SITE, True, False)


def test_another_programs_change_is_never_overwritten(document):
    document.type(COST, 9, "tab")
    typed, theirs = document.text, SITE.replace("0.2", "0.33")
    document.path.write_text(theirs)
    document.save(typed)
    assert document.path.read_text() == document.text == theirs
    assert (document.folder / "site-unsaved.toml").read_text() == typed
    assert "site-unsaved.toml" in document.notice


def test_a_draft_outlives_the_app_but_yields_to_a_newer_file(document):
    document.type(COST, "two", "tab")
    assert Document(document.path).get(COST) == "two"
    document.path.write_text(SITE + "export_price = 0.1\n")
    assert Document(document.path).get(COST) == 2
    assert "two" in (document.folder / "site-unsaved.toml").read_text()


def test_the_whole_text_is_not_replaced_from_an_old_copy(document):
    document.type(COST, 9, "one tab")
    with pytest.raises(mg.InputError, match="changed elsewhere"):
        document.rewrite(SITE + "# more", SITE, "another")
    assert document.get(COST) == 9


def test_results_follow_values_and_data_but_not_comments(tmp_path):
    def mark(text):
        return fingerprint(tomllib.loads(text), tmp_path)

    text = put(SITE, ("load", "series"), {"file": "meter.csv"})
    (tmp_path / "meter.csv").write_text("1\n")
    first = mark(text)
    assert mark(f"# a note\n{text}") == first != mark(put(text, COST, 3))
    (tmp_path / "meter.csv").write_text("1\n2\n")
    assert mark(text) != first


@pytest.mark.parametrize("name", ["../../up.csv", "..\\up.csv", "/etc/up.csv", ".up.csv", "up.csv"])
def test_an_upload_stays_in_the_folder_and_replaces_nothing(tmp_path, name):
    inside(tmp_path, "data", "up.csv").write_text("mine")
    assert free_path(tmp_path, "data", name) == tmp_path / "data" / "up-2.csv"


def test_no_link_leads_out_of_the_folder(tmp_path):
    (project := tmp_path / "project").mkdir()
    (project / "data").symlink_to(tmp_path)
    with pytest.raises(mg.InputError, match="leads out"):
        free_path(project, "data", "meter.csv")


def test_the_archive_gathers_files_from_anywhere(tmp_path):
    for folder, kw in (("project", 1), ("elsewhere", 3)):
        inside(tmp_path, folder, "meter.csv").write_text("kW\n" + f"{kw}\n" * 8760)
    text = put(SITE, ("load", "series"), {"file": "meter.csv"}, True)
    text += '[[scenario]]\nname = "more"\nset = { "load.series.file" = "../elsewhere/meter.csv" }\n'
    write_archive(tmp_path / "site.zip", tmp_path / "project" / "site.toml", text, [])
    zipfile.ZipFile(tmp_path / "site.zip").extractall(unpacked := tmp_path / "far" / "away")
    site = mg.load_site(unpacked / "site.toml")
    assert site.timeline.columns["load.series"].mean() == 1
    assert (unpacked / site.scenario[0].set["load.series.file"]).read_text().endswith("3\n")
    assert "# from the bank" in (unpacked / "site.toml").read_text()


def test_time_of_use_forms_have_the_readers_own_keys():
    values = {"grid": {"import_price": {"default": 0.2, "periods": [{"hours": "16-21", "price": 0.3}]}}}
    labels = {path[2:]: each.meaning.label for path, each in site_fields(values) if "import_price" in path}
    assert labels[("offset",)] == "Offset" and labels[("periods", 0, "name")] == "Name"


def test_help_names_other_keys_as_the_forms_do():
    assert Field(FileSettings, "offset").help == "Is added to prices, after “Scale”."


@pytest.mark.parametrize(
    ("answer", "label"),
    [({"Meter": 7, "Register": ["Day", "Night"]}, "Day + Night"), (False, "no"), (",", "comma"), (4, "4")],
)
def test_answers_are_in_words(answer, label):
    assert answer_label(answer) == label
