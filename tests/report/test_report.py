import base64
import json
import re
from functools import reduce
from html.parser import HTMLParser
from operator import getitem

import numpy as np
import pytest
from markupsafe import Markup

import microgrid as mg
from microgrid.cli.options import saved_rule
from microgrid.report import explorer, page, side_studies
from tests.report_sites import PV, SCRIPT, awkward_site, fixed


class Page(HTMLParser):
    """A page's marked numbers, the text that it quotes from the JSON, and the rest of its text."""

    def __init__(self, path):
        super().__init__()
        self.open, self.numbers, self.quoted, self.prose = [], [], "", ""
        self.html = path.read_text(encoding="utf-8")
        self.feed(self.html)

    def handle_starttag(self, tag, attributes):
        if tag not in ("meta", "link", "img", "source", "br"):
            self.open.append((tag, dict(attributes)))

    def handle_endtag(self, tag):
        assert self.open.pop()[0] == tag

    def handle_data(self, text):
        tag, attributes = self.open[-1] if self.open else ("", {})
        if tag == "data":
            self.numbers.append((json.loads(attributes["data-keys"]), text, "data-percent" in attributes))
        elif "data-text" in attributes:
            self.quoted += text
        elif tag not in ("script", "style", "title", "time"):
            self.prose += text


def assert_numbers_are_the_jsons(path, figures):
    shown = Page(path)
    assert len(shown.numbers) > 50
    for keys, text, is_share in shown.numbers:
        assert keys, text
        value = reduce(getitem, keys, figures) * (100 if is_share else 1)
        last_digit = 10.0 ** -len(text.partition(".")[2])
        assert float(text.replace(",", "").replace("−", "-")) == pytest.approx(value, abs=0.5001 * last_digit)
    assert not re.findall(r"\S*[0-9]\S*", re.sub("P50|P90", "", shown.prose))
    assert "A picture is missing" not in shown.prose
    return shown


@pytest.fixture
def no_pictures(monkeypatch):
    monkeypatch.setattr(page, "picture", lambda *_, **__: "")


def test_every_number_on_the_page_is_the_jsons(written):
    path, report = written
    figures = json.loads(json.dumps(report.to_dict(), allow_nan=False))
    shown = assert_numbers_are_the_jsons(path, figures)
    assert not report.left_out
    sections = {"parts", "design", "evaluation", "cash_flow", "payback", "outage_survival", "risk", "tornado"}
    assert {keys[0] for keys, *_ in shown.numbers} >= sections | {"assumptions", "series"}
    assert not re.search(r"--[a-z]|microgrid [a-z]+ |[Rr]efill", shown.prose + shown.quoted)


def test_the_design_is_for_the_first_controller_on_the_training_year_and_is_tested_on_the_other(written):
    report, figures = written[1], written[1].to_dict()
    best = report.design.best
    assert best.controller == "load-following" and report.design.data == "year 1"
    assert (
        figures["sizing"]["lec"] < best.lec and best.sizes == report.lead.sizes != figures["sizing"]["sizes"]
    )
    assert figures["evaluation"]["data"] == "year 2" and not figures["evaluation"]["sized_on_test_data"]
    evaluation = mg.evaluate(best.site, ["load-following", "cycle-charging"], 2)
    lecs = [each["lec"] for each in figures["evaluation"]["policies"]]
    assert lecs == pytest.approx([each.lec for each in evaluation.policies])
    assert sum(part["upfront_cost"] for part in figures["parts"]) == pytest.approx(best.upfront_cost)


def test_cash_figures_agree_and_put_no_price_on_unserved_load(written):
    figures = written[1].to_dict()
    lead, flow = figures["evaluation"]["policies"][0], figures["cash_flow"]
    assert lead["penalty_cost"] > 0.1 and not {"lost_load", "refill"} & flow[0].keys()
    assert lead["first_year_operating_cost"] == pytest.approx(flow[1]["total"])
    assert lead["net_present_cash_cost"] == pytest.approx(sum(year["present_value"] for year in flow))
    base, *moved = figures["tornado"]["points"]
    assert base["cost_per_kwh_served"] == pytest.approx(lead["cost_per_kwh_served"])
    dearer_pv = next(
        each for each in moved if each["settings"] == {"key": f"pv.{PV}.cost_per_kw", "factor": 1.2}
    )
    assert dearer_pv["lec"] - base["lec"] == pytest.approx(0.2 * lead["lec_breakdown"]["investment"][PV])


def test_a_design_that_is_at_hand_leads_the_page_with_its_settings_bills_and_loan(tmp_path, no_pictures):
    night = {"default": 0.4, "periods": [{"hours": "0-6", "price": 0.05}]}
    changes = {"hydrogen": None, "generator": None, "grid.import_price": night}
    changes["project.loan"] = {"share": 0.5, "interest_rate": 0.05, "years": 5}
    designs = mg.design(mg.with_settings(awkward_site(365), changes))
    report = mg.write_report(designs, tmp_path / "r.html")
    figures = report.to_dict()
    shown = assert_numbers_are_the_jsons(tmp_path / "r.html", figures)
    assert report.design is designs and report.lead.lec == pytest.approx(designs.lec)
    assert "Charge the battery from the grid" in shown.quoted and "Least debt service cover" in shown.prose
    assert all(f"{place}. {each.name}" in shown.quoted for place, each in enumerate(designs.designs, 1))
    assert figures["bill"]["after"]["annual"] == pytest.approx(figures["cash_flow"][1]["import"])
    header = Markup(shown.html.partition("<header>")[2].partition("</header>")[0]).striptags()
    repaid = f"repay the {designs.best.upfront_cost:,.0f} $ in {designs.best.payback.payback_years:.1f} years"
    assert f"Savings against buying from the grid alone {repaid}" in header
    assert {"designs", "bills", "pro forma", "assumptions", "dispatch"} <= report.tables().keys()


def test_every_stated_key_is_listed(written):
    def keys(table, above=""):
        for key, value in table.items():
            yield from keys(value, f"{above}{key}.") if isinstance(value, dict) else [above + key]

    figures = written[1].to_dict()
    rows = [*figures["series"], *(row for group in figures["assumptions"] for row in group["rows"])]
    assert set(keys(awkward_site().document())) - {row["key"] for row in rows} == {"project.name"}


def test_a_short_site_file_with_a_gap_through_the_command_line(run, tmp_path, no_pictures):
    rows = [f"2021-03-{1 + h // 24:02} {h % 24:02}:00,{1 + h % 5}\n" for h in range(240) if h != 30]
    (tmp_path / "meter.csv").write_text("time,kw\n" + "".join(rows))
    (tmp_path / "site.toml").write_text(
        "project = { discount_rate = 0.05, lost_load_cost = 2 }\ngrid.import_price = 0.2\n"
        'load.series = { file = "meter.csv", column = "kw", unit = "kW" }\n'
    )
    arguments = ["report", tmp_path / "site.toml", "--set", "grid.import_price=0.3", "--out"]
    code, out, _ = run(*arguments, tmp_path / "r.html", "--json")
    figures = json.loads(out)
    assert code == 0 and figures["evaluation"]["bound"]["lec"] == pytest.approx(0.3)
    shown = assert_numbers_are_the_jsons(tmp_path / "r.html", figures)
    assert "scaled up from" in shown.prose and figures["design"] is None and not figures["left_out"]
    assert "gap" in shown.quoted and "meter.csv" in shown.quoted and str(tmp_path) not in shown.html
    code, _, error = run(*arguments, tmp_path / "r.pdf")
    assert code == 2 and "End the name with .html" in error


def test_scenarios_of_given_sizes_and_a_failing_study(tmp_path, monkeypatch, no_pictures):
    monkeypatch.setattr(side_studies, "risk", lambda *_, **__: 1 / 0)
    scenarios = [{"name": "usual"}, {"name": SCRIPT, "set": {"load.series.scale": 2}}]
    site = fixed(awkward_site(365, scenario=scenarios, requirements={"budget": 1e6}))
    figures = mg.write_report(site, tmp_path / "r.html").to_dict()
    shown = assert_numbers_are_the_jsons(tmp_path / "r.html", figures)
    assert [each["name"] for each in figures["design"]["designs"][0]["scenarios"]] == ["usual", SCRIPT]
    assert figures["risk"] is None and list(figures["left_out"]) == ["risk"]
    assert "ZeroDivisionError" in shown.quoted and figures["tornado"]["complete"]


def test_a_saved_design_brings_its_rule_and_never_code(tmp_path):
    for saved, taken in (("inverter:start_fill=0.3", "inverter:start_fill=0.3"), ("my_module:Mine", None)):
        (tmp_path / "d.json").write_text(json.dumps({"format_version": 1, "controller": saved}))
        assert saved_rule(tmp_path / "d.json") == taken


def test_a_broken_requirement_is_said_at_the_top(tmp_path, no_pictures):
    site = fixed(awkward_site(20, requirements={"max_unserved_share": 0.0}))
    mg.write_report(site, tmp_path / "r.html")
    assert "A requirement is not met" in Page(tmp_path / "r.html").html.partition("</header>")[0]


def test_the_chart_holds_every_step_until_it_would_grow_too_large(monkeypatch):
    def load_kw(data):
        return np.frombuffer(base64.b64decode(data["load"]["codes"]), "<u2") * data["load"]["scale"]

    table = mg.evaluate(fixed(awkward_site(30, 1))).policies[0].table
    assert load_kw(explorer.explorer_data([("a", table)])) == pytest.approx(table.period.load_kw, abs=2e-5)
    monkeypatch.setattr(explorer, "MOST_VALUES", 2000)
    data = explorer.explorer_data([("a", table)])
    assert data["is_averaged"] and len(json.dumps(data)) < 2000 * 8 / 3 + 2500
    means = table.period.load_kw.reshape(-1, round(data["step_hours"])).mean(axis=1)
    assert load_kw(data) == pytest.approx(means, abs=2e-5)


def test_the_page_stays_under_8_mb_with_the_most_chart_data(written):
    assert written[0].stat().st_size + explorer.MOST_VALUES * 8 / 3 < 8e6
