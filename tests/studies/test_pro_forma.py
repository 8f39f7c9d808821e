"""The pro forma by hand, against PySAM, and recalculated by a spreadsheet."""

import json
import shutil
import subprocess

import numpy as np
import openpyxl
import pytest
from PySAM import Cashloan, Singleowner, Utilityrate5
from pytest import approx

import microgrid as mg
from microgrid.model.accounts import line_label
from tests.money_sites import random_money_site, steady_site
from tests.study_sites import plain, write_plain

CUSTOMERS = {"price_per_kwh": 0.5, "count": 4, "charge_per_month": 2, "connection_fee": 30}
LOAN = {"share": 0.6, "interest_rate": 0.09, "years": 7, "grace_years": 1}


def financed(seed, settings=None):
    terms = {
        "project.loan": LOAN | {"repayment": ("annuity", "equal-principal")[seed // 2 % 2]},
        "project.customers": CUSTOMERS | {"collected_share": 0.9} if seed % 3 else None,
        "project.tax_losses": ("carry-forward", "offset")[seed % 2],
        "project.target_return": 0.15,
    }
    return mg.with_settings(random_money_site(seed), terms | (settings or {}))


def test_a_mini_grid_by_hand():
    loan = {"share": 0.5, "interest_rate": 0.1, "years": 3, "grace_years": 1, "repayment": "equal-principal"}
    settings = {"project.customers": CUSTOMERS | {"price_per_kwh": 0.2}, "project.loan": loan}
    result = mg.pro_forma(steady_site(settings | {"project.grant": 1000}))
    # 8,760 kWh and four customers bring in 1,848 a year, and the grid's half of the energy costs 876.
    assert result.by_year["project_cash_flow"].tolist() == approx([-2000, 972 + 120, *[972] * 9])
    assert result.by_year["equity_cash_flow"][:5].tolist() == approx([-1000, 992, 372, 422, 972])
    assert result.headlines["least_debt_service_cover"] == approx(972 / 600)
    assert (result.tariff_for_target, result.grant_for_target) == approx((0.2 - 7590 / 87600, 0))


def test_losses_that_are_carried_forward_wait_for_profits():
    tax = {"income_tax_rate": 0.5, "depreciation_years": 1, "tax_losses": "carry-forward"}
    result = mg.pro_forma(steady_site({f"project.{key}": value for key, value in tax.items()}))
    assert result.by_year["income_tax"][:6].tolist() == approx([0, 0, 0, 0, -(4 * 876 - 3000) / 2, -438])


@pytest.mark.parametrize("seed", range(4))
def test_without_customers_the_project_earns_what_payback_saves(seed):
    site = mg.with_settings(random_money_site(seed), {"project.loan": LOAN})
    result, payback = mg.pro_forma(site), mg.payback(site)
    np.testing.assert_allclose(result.by_year["project_cash_flow"], payback.cash_flow["saving"], atol=1e-9)
    assert result.headlines["project_npv"] == approx(payback.net_present_value)


@pytest.mark.parametrize("seed", [1, 2, 4])
def test_the_tariff_or_the_grant_that_is_named_meets_the_target(seed):
    site = financed(seed, {"project.customers.price_per_kwh": 0.1})
    tariff = mg.pro_forma(site).tariff_for_target
    fair = mg.pro_forma(mg.with_settings(site, {"project.customers.price_per_kwh": tariff}))
    assert fair.equity_irr == approx(0.15)
    site = mg.with_settings(site, {"project.customers.price_per_kwh": 0.97 * tariff})
    helped = mg.pro_forma(mg.with_settings(site, {"project.grant": mg.pro_forma(site).grant_for_target}))
    assert helped.equity_irr == approx(0.15)


def test_the_cost_per_kwh_served_is_the_tariff_that_breaks_even():
    site = mg.with_settings(
        random_money_site(2), {"project.customers.price_per_kwh": 1, "project.rates": "real"}
    )
    result = mg.pro_forma(site)
    assert result.tariff_for_target == approx(result.design.cost_per_kwh_served)


def sam_case(seed):
    """The same random project for both programs. SAM's rates are in per cent, and its escalations real."""
    rng = np.random.default_rng(seed)
    inflation, discount, tax, credit, grant, share, interest, rise, upkeep_rise, price = rng.uniform(
        [0, 0.02, 0.1, 0, 0, 0.2, 0.03, 0, 0, 0.1], [0.05, 0.1, 0.4, 0.4, 0.3, 0.8, 0.12, 0.04, 0.02, 0.3]
    )
    years = int(rng.integers(16, 31))
    term = int(rng.integers(5, years))
    project = {"years": years, "rates": "nominal", "inflation_rate": inflation, "income_tax_rate": tax}
    project |= {"discount_rate": (1 + discount) * (1 + inflation) - 1, "fixed_cost_per_year": 50}
    project |= {"upkeep_escalation_per_year": inflation + upkeep_rise, "price_escalation_per_year": rise}
    project |= {"loan": {"share": share, "interest_rate": interest, "years": term}}
    pv = {"upkeep_per_kw_year": 30, "tax_credit_share": credit, "grant_share": grant}
    settings = {f"project.{key}": value for key, value in project.items()} | {"grid.import_price": price}
    sam = {
        "analysis_period": years,
        "inflation_rate": 100 * inflation,
        "real_discount_rate": 100 * discount,
        "federal_tax_rate": [100 * tax],
        "state_tax_rate": [0],
        "system_capacity": 1,
        "total_installed_cost": 3000,
        "om_capacity": [30],
        "om_capacity_escal": 100 * upkeep_rise,
        "om_fixed": [50],
        "om_fixed_escal": 100 * upkeep_rise,
        "itc_fed_percent": [100 * credit],
        "ptc_fed_amount": [0],
        "ibi_fed_percent": 100 * grant,
        "ibi_fed_percent_maxvalue": 1e38,
        "ibi_fed_percent_tax_fed": 0,
        "ibi_fed_percent_deprbas_fed": 1,
        "degradation": [0],
        "system_use_lifetime_output": 0,
        "gen": [0.5] * 8760,
    }
    return steady_site(settings | {f"pv.roof.{key}": value for key, value in pv.items()}), sam


def depreciated(model, schedule, bonus_share=0.0):
    """SAM's inputs that write the whole plant off by one schedule."""
    inputs = {key: 0 for key in model.Depreciation.export() if "alloc" in key}
    inputs |= {f"depr_alloc_{schedule}_percent": 100, f"depr_itc_fed_{schedule}": 1, "depr_en_basis_mat": 0}
    return inputs | {"depr_bonus_fed": 100 * bonus_share}


def run_sam(model, inputs):
    for key, value in inputs.items():
        model.value(key, value)
    model.execute()
    return model.Outputs.export()


@pytest.mark.parametrize("seed", range(10))
def test_a_business_against_cashloan(seed):
    site, sam = sam_case(seed)
    project, straight_years = site.project, (seed % 2) * (3 + seed)
    method = {
        "depreciation_years": straight_years or 5,
        "depreciation": "straight-line" if seed % 2 else "macrs",
    }
    result = mg.pro_forma(mg.with_settings(site, {f"pv.roof.{key}": value for key, value in method.items()}))
    meter = Utilityrate5.default("PVWattsCommercial")
    # SAM adds a price's escalation to inflation.
    bill = {"rate_escalation": [100 * (project.price_escalation_per_year - project.inflation_rate)]}
    shared = ("analysis_period", "inflation_rate", "degradation", "system_use_lifetime_output", "gen")
    bill |= {key: sam[key] for key in shared}
    bill |= {"load": [1] * 8760, "ur_ec_tou_mat": [[1, 1, 1e38, 0, site.grid.import_price, 0]]}
    bill |= {
        "ur_ec_sched_weekday": [[1] * 24] * 12,
        "ur_ec_sched_weekend": [[1] * 24] * 12,
        "ur_dc_enable": 0,
    }
    run_sam(meter, bill)
    sam |= {"loan_term": project.loan.years}
    sam |= {"debt_fraction": 100 * project.loan.share, "loan_rate": 100 * project.loan.interest_rate}
    savings = {
        key: meter.value(key) for key in ("utility_bill_w_sys", "utility_bill_wo_sys", "annual_energy_value")
    }
    model = Cashloan.from_existing(meter, "PVWattsCommercial")
    sam |= depreciated(model, "custom" if straight_years else "macrs_5")
    if straight_years:
        sam["depr_custom_schedule"] = [100 / straight_years] * straight_years
    theirs = run_sam(model, sam | savings)
    ours = result.by_year
    assert ours["equity_cash_flow"].tolist() == approx(theirs["cf_after_tax_cash_flow"], abs=0.005)
    assert (-ours["interest"]).tolist() == approx(theirs["cf_debt_payment_interest"], abs=0.005)
    assert (-ours["depreciation"]).tolist() == approx(theirs["cf_feddepr_total"], abs=0.005)
    assert result.headlines["equity_npv"] == approx(theirs["npv"], abs=0.005)


@pytest.mark.parametrize("seed", range(10))
def test_a_mini_grid_against_singleowner(seed):
    site, sam = sam_case(seed)
    project, bonus, grace, is_even = site.project, seed / 12, seed % 3, seed % 2
    tariff, rise, macrs_years = site.grid.import_price, project.price_escalation_per_year, (5, 15)[seed // 5]
    settings = {
        "grid": None,
        "project.customers": {"price_per_kwh": tariff, "price_escalation_per_year": rise},
    }
    settings |= {"project.depreciation": "macrs", "project.depreciation_years": macrs_years}
    settings |= {"project.bonus_depreciation_share": bonus, "project.loan.grace_years": grace}
    settings |= {"project.loan.repayment": "equal-principal" if is_even else "annuity"}
    result = mg.pro_forma(mg.with_settings(site, settings))
    model = Singleowner.default("PVWattsSingleOwner")
    unused = ["construction_financing_cost", "cost_debt_fee", "dscr_reserve_months", "equip1_reserve_cost"]
    sam |= dict.fromkeys([*unused, "months_working_reserve"], 0)
    sam |= depreciated(model, f"macrs_{macrs_years}", bonus)
    sam |= {"ppa_price_input": [tariff], "ppa_escalation": 100 * rise, "debt_option": 0}
    sam |= {"debt_percent": 100 * project.loan.share, "term_int_rate": 100 * project.loan.interest_rate}
    sam |= {"term_tenor": project.loan.years, "loan_moratorium": grace, "payment_option": is_even}
    theirs = run_sam(model, sam)
    ours = result.by_year
    assert ours["equity_cash_flow"].tolist() == approx(theirs["cf_project_return_aftertax"], abs=0.005)
    assert result.headlines["equity_npv"] == approx(theirs["project_return_aftertax_npv"], abs=0.005)
    # SAM finds no IRR in three of these cases, so ours is put to its cash flow.
    worth = np.polynomial.polynomial.polyval(
        1 / (1 + result.equity_irr), theirs["cf_project_return_aftertax"]
    )
    assert worth == approx(0, abs=0.005)
    # SAM's cover is before tax.
    paying = ours[ours["debt_service"] < 0]
    before_tax = paying["debt_service_cover"] * paying["ebitda"] / paying["cash_for_debt_service"]
    assert before_tax.min() == approx(theirs["min_dscr"])


def edited(path, changes):
    """Saved by openpyxl, a workbook keeps its formulas and loses their stored results."""
    book = openpyxl.load_workbook(path)
    for row in book["assumptions"].iter_rows():
        row[1].value = changes.get(row[3].value, row[1].value)
    book.save(path)


def sheet_rows(path, name):
    sheet = openpyxl.load_workbook(path, data_only=True)[name]
    return {label: values for label, *values in sheet.iter_rows(min_row=2, values_only=True)}


def assert_holds(path, result):
    rows = sheet_rows(path, "pro forma")
    for line, values in result.by_year.items():
        shown = [np.nan if value in (None, "") else value for value in rows[line_label(line)]]
        assert shown == approx(values.tolist(), abs=1e-4, nan_ok=True), line
    for key, label, value, _ in result.headline_rows:
        shown, _, note = sheet_rows(path, "returns")[label]
        assert note or (shown or None) == approx(value or None, abs=1e-4), key


@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice is not installed")
def test_libreoffice_recalculates_the_workbook_after_its_inputs_change(tmp_path):
    expected = {}
    for seed in range(4):
        changes = {"project.income_tax_rate": 0.31, "project.loan.share": 0.4, "project.loan.years": 5}
        changes |= {"project.loan.interest_rate": 0.06 * (seed > 0), "project.loan.grace_years": 2}
        changes |= {"project.customers.price_per_kwh": 0.4, "project.customers.count": 9} if seed % 3 else {}
        result, path = mg.pro_forma(financed(seed)), tmp_path / f"{seed}.xlsx"
        result.save(path)
        assert_holds(path, result)
        edited(path, changes)
        assert sheet_rows(path, "pro forma")[line_label("ebitda")][1] is None
        expected[path] = mg.pro_forma(financed(seed, changes))
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", "xlsx", "--outdir", tmp_path / "new"]
    subprocess.run([*command, *expected], check=True, capture_output=True, timeout=180)
    for path, result in expected.items():
        assert_holds(tmp_path / "new" / path.name, result)


def test_users_text_stays_text_beside_the_formulas(tmp_path):
    mg.pro_forma(steady_site({"project.name": "=1+1", "project.currency": "=2+2"})).save(tmp_path / "a.xlsx")
    book = openpyxl.load_workbook(tmp_path / "a.xlsx")
    cells = [cell for sheet in book for row in sheet.iter_rows() for cell in row]
    typed = [cell for cell in cells if str(cell.value).startswith(("=1+1", "=2+2"))]
    assert len(typed) > 3 and {cell.data_type for cell in typed} == {"s"}
    assert sum(cell.data_type == "f" for cell in cells) > 100


def test_a_site_with_free_sizes_gets_its_best_design():
    site = plain({"grid.import_price": 0.1, "battery": None})
    designs = mg.design(site)
    assert mg.pro_forma(site).to_dict() == mg.pro_forma(designs).to_dict()
    assert mg.pro_forma(designs.best).project_irr == approx(mg.payback(designs).irr)


def test_the_command(run, tmp_path):
    site = write_plain(tmp_path / "site.toml", grid={"import_price": 0.1})
    assert json.loads(run("finance", site, "--json")[1])["payback_years"] == approx(3, rel=0.02)
    loan = "project.loan={share=0.5,interest_rate=0.05,years=5}"
    code, shown, _ = run("finance", site, "--set", loan, "--out", tmp_path / "a.csv")
    assert code == 0 and "Equity IRR" in shown and "buying from the grid alone" in shown
    assert "Loan drawn" in (tmp_path / "a.csv").read_text(encoding="utf-8-sig")
    assert "needs an income" in run("finance", site, "--set", "grid=none")[2]
