"""The app as its user meets it."""

import importlib.util
import json
import re
import shlex
import shutil
import signal
import tomllib
import zipfile

import numpy as np
import pandas as pd
import pytest

import microgrid as mg
from tests.app.serving import Server, write_table

api = pytest.importorskip("playwright.sync_api")
pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on PATH")

from tests.app.browsing import (  # noqa: E402
    drop,
    expect,
    field,
    launch,
    pick,
    press,
    saved,
    step,
    visit,
)

MARKUP = "<img src=x onerror=alert(1)>{{ 7*7 }}"
SUN = [round(max(0.0, 0.6 * float(np.sin((hour - 6) * np.pi / 12))), 3) for hour in range(24)]
SHOP = f"""\
# A shop
[project]
discount_rate = 0.05  # from the bank
lost_load_cost = 2
currency = "EUR"

[load]
series = {{ file = "meter.csv", unit = "kW" }}

[pv.roof]
output = {{ day = {SUN} }}
cost_per_kw = 900

[battery."{MARKUP}"]
size_kwh = 8
charge_efficiency = 0.95
discharge_efficiency = 0.95

[grid]
import_price = 0.3
"""


@pytest.fixture(scope="module")
def browser():
    with api.sync_playwright() as driver:
        context = launch(driver).new_context(viewport={"width": 1100, "height": 800})
        context.set_default_timeout(120_000)
        yield context


@pytest.fixture
def page(browser):
    """In every test the page asks nothing of another host, and no script fails or opens a dialog."""
    page, problems, hosts = browser.new_page(), [], set()
    page.on("pageerror", lambda error: problems.append(error))
    page.on("dialog", lambda dialog: problems.append(dialog.message))
    page.on("console", lambda line: "Content Security Policy" in line.text and problems.append(line.text))
    for event in ("request", "websocket"):
        page.on(event, lambda request: hosts.update(re.findall(r"^\w+://([^/:]+)", request.url)))
    yield page
    page.close()
    assert (problems, hosts) == ([], {"127.0.0.1"})


@pytest.fixture
def shop(server, request):
    """A site file of the test's own, and the address of its pages."""
    path = server.folder / f"{request.node.name[5:25]}.toml"
    path.write_text(SHOP)
    return path, f"{server.url}/site/{path.name}"


def stated(path):
    return tomllib.loads(path.read_text())


def eventually(page, is_true):
    for _ in range(1200):
        if is_true():
            return
        page.wait_for_timeout(50)
    raise AssertionError("It never came true.")


def downloaded(page, name, folder):
    with page.expect_download() as download:
        page.get_by_text(name, exact=True).click()
    download.value.save_as(path := folder / download.value.suggested_filename)
    return path


def fits_a_phone(page):
    page.set_viewport_size({"width": 360, "height": 700})
    page.wait_for_function("document.documentElement.scrollWidth <= 360")
    page.set_viewport_size({"width": 1100, "height": 800})


def test_a_template_takes_files_and_answers(server, page, tmp_path):
    visit(page, server.url)
    press(page, "Start from the business template")
    expect(page.get_by_text("250,000 kWh/year")).to_be_visible()
    site, hours = server.folder / "business.toml", np.arange(8760)
    meter = 2.0 + hours % 2
    meter[100:104] = np.nan
    drop(page, "load.series", write_table(tmp_path / "my meter.csv", Main=meter))
    press(page.get_by_role("group", name="A question about the file"), "kW")
    expect(page.get_by_text("21,890.000 kWh")).to_be_visible()
    expect(page.get_by_text("Filled 1 gap")).to_be_visible()
    sun = np.tile(SUN, 365) * 1000
    drop(page, "pv.roof.output", write_table(tmp_path / "weather.csv", **{"POA (W/m2)": sun}))
    expect(page.get_by_role("cell", name="data/weather.csv")).to_be_visible()
    expect(page.get_by_role("img", name="by day and hour")).to_have_count(2)
    fits_a_phone(page)
    eventually(page, lambda: "weather.csv" in site.read_text())
    assert stated(site)["load"]["series"] == {"file": "data/my meter.csv", "column": "Main", "unit": "kW"}
    assert "import_limit_kw" not in stated(site)["grid"] and "Greensboro" not in site.read_text()

    pick(page, "Demand comes from", "A survey")
    field(page, "load.series.survey.homes.count").fill("50")
    expect(page.get_by_text("the appliances of 50 customers")).to_be_visible()

    step(page, "Grid")
    pick(page, "Export price comes from", "A file")
    drop(page, "grid.export_price", write_table(tmp_path / "spot.csv", **{"EUR/MWh": 40.0 + hours % 24}))
    expect(page.get_by_text("0.04 to 0.063")).to_be_visible()
    always = [[0] * 24] * 12
    rate = {"name": "Flat 1", "energyratestructure": [[{"rate": 0.21}]]}
    rate |= {"energyweekdayschedule": always, "energyweekendschedule": always, "fixedmonthlycharge": 17}
    (tmp_path / "rate.json").write_text(json.dumps(rate))
    drop(page, "grid.tariff", tmp_path / "rate.json")
    expect(page.get_by_text("Read as Flat 1.")).to_be_visible()
    expect(page.get_by_role("row", name="Monthly fixed charge")).to_contain_text("17 USD")
    saved(page)
    assert set(stated(site)["grid"]) == {"tariff", "export_price"}


def test_forms_explain_bad_values_and_lose_nothing(shop, page):
    site, url = shop
    visit(page, f"{url}/terms")
    rate = field(page, "project.discount_rate")
    rate.fill("150")
    field(page, "requirements.budget").fill("9,000")
    for _ in ("as typed", "after a reload"):
        expect(page.locator(".q-field", has=rate)).to_contain_text("Give less than 100 %.")
        expect(field(page, "requirements.budget")).to_have_value("9,000")
        assert site.read_text() == SHOP
        visit(page, page.url)
    press(page, "Undo")
    expect(field(page, "requirements.budget")).to_have_value("")
    rate.fill("7")
    eventually(page, lambda: site.read_text() == SHOP.replace("rate = 0.05", "rate = 0.07"))

    # By keyboard alone: a new part takes the focus, and its folded keys open.
    step(page, "Equipment")
    page.get_by_role("button", name="Add generator").press("Enter")
    expect(field(page, "generator.generator1.cost_per_kw")).to_be_focused()
    field(page, "generator.generator1.size_kw").fill("12")
    page.get_by_role("region", name="generator1").get_by_role("button", name="More settings").press("Enter")
    field(page, "generator.generator1.max_size_kw").fill("5")
    assert page.locator(".q-expansion-item .fields").bounding_box()["width"] > 900
    size = page.locator(".q-field", has=field(page, "generator.generator1.size_kw"))
    expect(size).to_contain_text("size_kw is above max_size_kw")
    field(page, "generator.generator1.max_size_kw").fill("")
    fits_a_phone(page)
    page.get_by_role("button", name=f"Remove Battery ({MARKUP})").press("Enter")
    eventually(page, lambda: "battery" not in stated(site))
    assert stated(site)["generator"]["generator1"]["size_kw"] == 12


def test_two_tabs_and_an_editor_see_each_others_changes(shop, page, browser):
    site, url = shop
    visit(page, f"{url}/file")
    visit(other := browser.new_page(), f"{url}/terms")
    field(other, "project.lost_load_cost").fill("4")
    expect(page.get_by_text("changed in another tab")).to_be_visible()
    expect(page.get_by_label("Site file")).to_have_value(SHOP.replace("cost = 2", "cost = 4"))
    page.get_by_label("Site file").fill("[project")
    expect(other.get_by_role("link", name="Mend the site file")).to_be_visible()
    site.write_text(SHOP.replace("cost = 2", "cost = 6"))
    expect(field(other, "project.lost_load_cost")).to_have_value("6")
    expect(other.get_by_text("Another program changed")).to_be_visible()
    other.close()


def test_from_a_design_to_the_clients_files(shop, page, run, tmp_path, monkeypatch):
    site, url = shop
    visit(page, f"{url}/design")
    press(page, "Run the design")
    expected = mg.design(mg.load_site(site))
    rows = page.locator("[data-result=design] table").first.locator("tbody tr")
    expect(rows).to_have_count(len(expected.designs))
    expect(rows.first).to_contain_text(f"{expected.lec:.3f}")
    for name in ("Dispatch", "Bills", "Cash flow", "Outages"):
        page.get_by_role("tab", name=name).click()
        expect(page.get_by_role("tabpanel").last.get_by_role("img").first).to_be_visible()
    page.get_by_role("tab", name="Settings").click()
    expect(page.get_by_text(expected.best.instructions[0])).to_be_visible()
    rows.nth(1).get_by_role("button").click()
    expect(page.locator("[data-result=opened] .large").last).to_have_text("0 EUR")
    fits_a_phone(page)

    def repeated(command):
        return json.loads(run(*shlex.split(command)[1:], "--json")[1])

    step(page, "What if")
    monkeypatch.chdir(site.parent)
    lec, chart = page.locator("[data-result=what-if] .large").first, page.locator("canvas")
    expect(lec).to_have_text(f"{expected.lec:.4f}")
    drawn = chart.evaluate("canvas => canvas.toDataURL()")
    page.get_by_role("slider", name="Solar PV").press("PageDown")
    expect(lec).not_to_have_text(f"{expected.lec:.4f}")
    expect(lec).to_have_text(f"{repeated(page.locator('code').inner_text())['policies'][0]['lec']:.4f}")
    eventually(page, lambda: chart.evaluate("canvas => canvas.toDataURL()") != drawn)
    pick(page, "Key", "Discount rate")
    page.get_by_label("Values").fill("2, 8")
    moved = lec.inner_text()
    eventually(page, lambda: "2, 8" in (site.parent / ".microgrid" / site.name / "choices.json").read_text())
    visit(page, page.url)
    expect(lec).to_have_text(moved)
    expect(page.get_by_label("Values")).to_have_value("2, 8")
    press(page, "Sweep")
    expect(page.locator("[data-result=sweep] code")).to_contain_text("project.discount_rate=0.02,0.08")
    press(page, "LEC against the cost of lost load")
    expect(page.locator("[data-result=sweep] tbody tr")).to_have_count(10)

    step(page, "Train")
    page.get_by_label("Rounds").fill("5000")
    press(page, "Train the operator")
    expect(page.get_by_role("img", name="Live learning curve")).to_be_visible()
    press(page, "Cancel")
    expect(page.get_by_text("No operator has been trained yet.")).to_be_visible()
    page.get_by_label("Rounds").fill("2")
    press(page, "Train the operator")
    expect(page.locator("tbody th")).to_have_text(
        [re.compile(each) for each in ("learned", "inverter", "following", "bound")]
    )
    expect(page.get_by_text("The learned operator costs")).to_be_visible()

    step(page, "Download")
    press(page, "Write the report")
    assert (
        f"{expected.best.cost_per_kwh_served:.3f}"
        in downloaded(page, "Download the report", tmp_path).read_text()
    )
    assert (
        "designs"
        in pd.ExcelFile(downloaded(page, "Download the spreadsheet", tmp_path), "calamine").sheet_names
    )
    assert len(mg.load_policy(downloaded(page, "Download the policy", tmp_path)).curve) >= 2
    zipfile.ZipFile(downloaded(page, "Download the archive", tmp_path)).extractall(tmp_path / "away")
    monkeypatch.chdir(tmp_path / "away")
    again = f"microgrid evaluate {site.name} --sizes best-design.json --policy {expected.best.controller}"
    assert repeated(f"{again} --policy operator.policy")["policies"][0]["lec"] == pytest.approx(expected.lec)

    site.write_text(SHOP.replace("900", "800"))
    expect(page.get_by_text("Out of date")).to_have_count(2)
    step(page, "Design")
    expect(page.get_by_text("Out of date")).to_be_visible()
    press(page, "Undo")
    expect(page.get_by_text("Out of date")).to_have_count(0)
    press(page, "Fix these sizes in the site")
    eventually(page, lambda: "size_kw" in stated(site)["pv"]["roof"])
    assert mg.load_site(site).plant.sizes == pytest.approx(expected.sizes)


@pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="torch is not installed")
def test_a_refusal_stays_on_its_page_and_goes_with_its_inputs(shop, page):
    site, url = shop
    visit(page, f"{url}/train")
    pick(page, "Learner", "Deep Q-network")
    press(page, "Train the operator")
    expect(refusal := page.get_by_text("no hydrogen system")).to_be_visible()
    step(page, "Design")  # which the training ran first
    expect(page.get_by_role("tab", name="Summary")).to_be_visible()
    step(page, "Download")
    expect(page.get_by_text("There is none until you train")).to_be_visible()
    step(page, "Train")
    expect(refusal).to_be_visible()
    site.write_text(SHOP.replace("900", "800"))
    expect(refusal).to_have_count(0)


def test_a_killed_server_ends_its_job_and_loses_no_work(server, page, tmp_path):
    shutil.copy(server.folder / "meter.csv", tmp_path)
    (tmp_path / "shop.toml").write_text(SHOP)
    first = Server(tmp_path, "shop.toml")
    try:
        visit(page, f"{first.url}/site/shop.toml/what-if")
        page.get_by_label("Values").fill("1, 2")
        press(page, "Sweep")
        expect(page.locator("tbody tr")).to_have_count(2)
        page.get_by_label("Values").fill("1..2/5000")
        press(page, "Sweep")
        step(page, "Terms")
        field(page, "project.years").fill("twenty")
        expect(page.locator("footer")).to_contain_text(re.compile("Sizing.*Kept, but not yet saved"))
    finally:
        first.stop(signal.SIGKILL)  # which returns only once the worker has gone too
    second = Server(tmp_path, "shop.toml", before="sys.modules['torch'] = None")
    try:
        visit(page, second.url)
        step(page, "Terms")
        expect(field(page, "project.years")).to_have_value("twenty")
        field(page, "project.years").fill("")
        saved(page)
        step(page, "What if")
        expect(page.locator("tbody tr")).to_have_count(2)
        expect(page.get_by_text("Out of date")).to_have_count(0)
        step(page, "Train")
        pick(page, "Learner", "Deep Q-network")
        expect(page.get_by_text("pip install torch")).to_be_visible()
        expect(page.get_by_role("button", name="Train the operator")).to_be_disabled()
    finally:
        second.stop()
