"""`microgrid init`, the built-in sites and the site files in data/."""

import json
import shutil
import tomllib
from pathlib import Path

import numpy as np
import pytest

from microgrid.io.examples import EXAMPLES, example_site
from microgrid.io.site_file import load_site
from microgrid.timeseries.household import household_load_kw
from tests import weather_files as made

DATA = Path(__file__).parents[2] / "data"


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_meter(days=365, header="time,Load (kW)", dates="%Y-%m-%d %H:%M"):
    stamps = made.hours(days=days)
    Path("my meter.csv").write_text(f"{header}\n" + made.rows(stamps.strftime(dates), 1 + stamps.hour / 10))
    return "my meter.csv"


def test_the_household_has_two_peaks_and_days_within_a_quarter_of_18_kwh():
    days = household_load_kw(seed=1, years=3).reshape(-1, 24)
    assert 13.5 <= days.sum(axis=1).min() < 14 and 22 < days.sum(axis=1).max() <= 22.5
    mean = days.mean(axis=0)
    assert (mean[:11].argmax(), mean.argmax()) == (7, 19)
    assert np.array_equal(days[:365].ravel(), household_load_kw(seed=1))
    assert not np.allclose(days[:365], days[365:730])
    assert not np.allclose(household_load_kw(seed=1), household_load_kw(seed=2))


def test_plain_init_writes_a_home_that_builds_all_three_parts(run):
    assert run("init")[0] == 0
    code, out, _ = run("size", "site.toml", "--years", "1", "--json")
    assert code == 0 and min(json.loads(out)["sizes"][name] for name in ("roof", "lfp", "h2")) > 0.3
    timeline = example_site().timeline
    assert len(timeline.whole_years) == 3 and "synthetic" in " ".join(timeline.notes)


@pytest.mark.parametrize("name", EXAMPLES)
def test_each_template_is_an_example_site(run, name):
    assert run("init", "new.toml", "--template", name)[0] == 0
    assert "illustrative" in Path("new.toml").read_text()
    assert repr(load_site("new.toml")) == repr(example_site(name))


def test_init_overwrites_only_with_force_and_never_the_data(run):
    Path("site.toml").write_text("mine")
    assert (run("init")[0], Path("site.toml").read_text()) == (2, "mine")
    assert run("init", "--force", "--load", "absent.csv")[0] == 2
    assert [path.read_text() for path in Path().iterdir()] == ["mine"]
    assert run("init", "--force")[0] == 0 and "[project]" in Path("site.toml").read_text()
    meter = write_meter()
    assert "is your data" in run("init", meter, "--load", meter, "--force")[2]


@pytest.mark.parametrize("write, template", [(made.pvgis_typical, "home"), (made.epw, "island")])
def test_init_lines_up_a_meter_and_weather_without_being_told_the_zone(run, write, template):
    Path("weather.csv").write_text(write())
    assert run("init", "--load", write_meter(), "--weather", "weather.csv", "--template", template)[0] == 0
    assert "example" not in Path("site.toml").read_text()
    site = load_site("site.toml")
    assert site.project.timezone == "Europe/Madrid"
    (sun,) = (values for key, values in site.timeline.columns.items() if key.startswith("pv"))
    # Solar noon at 6° west is 13:24 in winter, when the load's hour from 13:00 is 2.3 kW.
    assert site.timeline.columns["load.series"][sun[:24].argmax()] == pytest.approx(2.3)


def test_init_asks_for_what_a_file_does_not_say_and_repeats_a_short_load(run):
    meter = write_meter(days=10, header="time,Load", dates="%d/%m/%Y %H:%M")
    code, _, error = run("init", "--load", meter)
    assert code == 2 and "date_order" in error and "--set load.KEY" in error
    assert run("init", "--load", meter, "--unit", "kW", "--set", "load.date_order=day-first")[0] == 0
    series = tomllib.loads(Path("site.toml").read_text())["load"]["series"]
    assert (series["file"], series["extend"]) == (meter, "repeat")


def test_init_finds_the_columns_of_a_plain_table_and_copes_with_codes_at_the_end(run):
    Path("logger.csv").write_text(made.plain(header="time,GHI,Temperature"))
    place = ("--set", "weather.latitude=40", "--set", "weather.longitude=-6")
    assert run("init", "--weather", "logger.csv", *place)[0] == 0
    output = load_site("site.toml").pv["roof"].output.settings
    assert (output["ghi_column"], output["temperature_column"], output["tilt"]) == ("GHI", "Temperature", 40)
    Path("nasa.csv").write_text(made.nasa() + "2020,1,1,0,-999,-999,-999\n")
    assert run("init", "--force", "--weather", "nasa.csv")[0] == 0
    assert 'invalid = "fill"' in Path("site.toml").read_text()


def test_a_templates_limits_do_not_bind_the_users_own_load(run):
    assert run("init", "--template", "business", "--load", write_meter())[0] == 0
    site = load_site("site.toml")
    assert (site.grid.import_limit_kw, site.grid.export_limit_kw, site.pv["roof"].area_m2) == (None,) * 3


def test_the_cabin_needs_no_data():
    columns = load_site(DATA / "cabin.toml").timeline.columns
    assert columns["pv.pole.output"].sum() > columns["pv.roof.output"].sum() > 0


@pytest.mark.parametrize(
    "name, data, load_kwh",
    [("el-espino.toml", "el_espino", 84_429.226), ("ouessant-wind.toml", "ouessant.csv", 6_774_979)],
)
def test_real_sites_load_from_their_files_as_they_are(shared, name, data, load_kwh):
    Path(data).symlink_to(shared / "data/sites" / data)
    timeline = load_site(shutil.copy(DATA / name, name)).timeline
    first_year = timeline.columns["load.series"][timeline.whole_years[0]]
    assert first_year.sum() * timeline.step_hours == pytest.approx(load_kwh)


def test_init_leads_on_to_the_design(run):
    assert run("init")[1].endswith("Next: microgrid design site.toml\n")
