"""The commands as a user runs them, and what bad input gets."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

SITE = """
[project]
discount_rate = 0.05
lost_load_cost = 2
step = "6h"
[load]
series = { file = "data.csv", column = "load", unit = "kW", step = "1h" }
[pv.roof]
output = { file = "data.csv", column = "pv", unit = "kW/kWp", step = "1h" }
cost_per_kw = 1000
[battery.lfp]
cost_per_kwh = 300
charge_efficiency = 0.9
discharge_efficiency = 0.9
"""


@pytest.fixture
def data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    hours = np.arange(2 * 8760)
    sun = np.maximum(np.sin((hours % 24 - 6) * np.pi / 12), 0) * np.repeat(
        np.random.default_rng(0).uniform(0.3, 0.8, 730), 24
    )
    frame = pd.DataFrame({"load": 1 + (hours % 24 > 17), "pv": sun.round(4)}, dtype=float)
    frame.to_csv("data.csv", index=False)
    (tmp_path / "site.toml").write_text(SITE)
    return frame


def test_size_then_operate_and_evaluate_with_the_saved_sizes(data, run, tmp_path):
    code, table, _ = run("size", "site.toml", "--years", "1", "--out", "sizes.json")
    saved = json.loads((tmp_path / "sizes.json").read_text())
    assert code == 0 and f"{saved['lec']:.4f}" in table and saved["format_version"] == 1
    operated = json.loads(run("operate", "site.toml", "--years", "1", "--sizes", "sizes.json", "--json")[1])
    assert operated["lec"] == pytest.approx(saved["lec"], rel=1e-6)

    (tmp_path / "my_module.py").write_text(
        "class MyPolicy:\n    def __call__(self, now):\n        return {}\n"
    )
    evaluate = [
        "evaluate",
        "site.toml",
        "--sizes",
        "sizes.json",
        "--policy",
        "my_module:MyPolicy",
        "--policy",
        "load-following",
    ]
    held_out = json.loads(run(*evaluate, "--years", "2", "--json")[1])
    assert [each["name"] for each in held_out["policies"]] == ["my_module:MyPolicy", "load-following"]
    assert held_out["policies"][0]["lec"] == held_out["policies"][1]["lec"] >= held_out["bound"]["lec"] - 1e-9
    assert not held_out["sized_on_test_data"]
    assert "optimised on evaluated data" in run(*evaluate, "--years", "1")[1]


def test_a_robust_sizing_lists_each_year_and_names_the_worst(data, run):
    result = json.loads(run("size", "site.toml", "--robust", "--json")[1])
    worst = max(result["scenarios"], key=lambda scenario: scenario["lec"])
    assert (result["worst"], result["lec"]) == (worst["name"], worst["lec"])
    assert f"worst scenario: {worst['name']}" in run("size", "site.toml", "--robust")[1]


def test_a_site_typed_in_another_case_with_a_byte_order_mark(data, run, tmp_path):
    typed = (
        SITE.replace("[project]", "[Project]").replace("cost_per_kwh", "Cost_per_kWh").replace("\n", "\r\n")
    )
    (tmp_path / "typed.toml").write_bytes(typed.encode("utf-8-sig"))
    assert run("size", "typed.toml", "--json")[1] == run("size", "site.toml", "--json")[1]


def refusal(run, *arguments):
    code, out, error = run(*arguments)
    assert (code, out) == (2, "") and error.count("Error:") == 1
    return error


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (
            "size site.toml --set battery.lfp.charge_efficiency=90",
            ["battery.lfp.charge_efficiency", "write 0.9"],
        ),
        (
            "size site.toml --set pv.roof.cost_per_kwp=1",
            ["site.toml", "pv.roof", "Did you mean cost_per_kw?"],
        ),
        ("size site.toml --set project.discount_rate=none", ["project.discount_rate is missing"]),
        ("size site.toml --set pv.roof.cost_per_kw=nan", ["pv.roof.cost_per_kw", "finite"]),
        ("size site.toml --set pv.roof.ageing_per_year=0.01", ["ageing_per_year", "lifetime"]),
        (
            "size site.toml --set grid.export_price=0.5",
            ["unbounded", "pv.roof.max_size_kw", "export_limit_kw"],
        ),
        (
            "size site.toml --set grid.export_price=0.5 --set pv.roof.size_kw=1 "
            "--set generator.g={cost_per_kw=1,running_cost_per_kwh=0.1}",
            ["unbounded", "generator.g.max_size_kw"],
        ),
        (
            "size site.toml --years 1 --set requirements.budget=10 --set requirements.max_unserved_share=0",
            ["infeasible", "requirements.budget = 10"],
        ),
        ("size site.toml --years 3", ["3"]),
        ("size site.toml --set years", ["KEY=VALUE"]),
        ("size missing.toml", ["missing.toml", "microgrid init"]),
        ("size data.csv", ["not valid TOML"]),
        ("size site.toml --out data.csv", ["overwrite"]),
        ("size site.toml --out nowhere/sizes.json", ["no folder"]),
        ("operate site.toml", ["pv.roof.size_kw", "--sizes"]),
        ("operate site.toml --sizes site.toml", ["not a saved result"]),
    ],
)
def test_bad_input_gets_one_message(data, run, arguments, words):
    error = refusal(run, *arguments.split())
    assert all(word in error for word in words), error


def test_bad_data_get_one_message(data, run):
    data.assign(load=data["load"].mask(data.index.isin(range(100, 900)))).to_csv("data.csv", index=False)
    assert "data.csv" in refusal(run, "size", "site.toml")
    data.assign(load=data["load"].mask(data.index == 100, -5)).to_csv("data.csv", index=False)
    assert "negative" in refusal(run, "size", "site.toml")
    data[:3000].to_csv("data.csv", index=False)
    assert "extend" in refusal(run, "size", "site.toml")
    data.to_csv("long.csv", index=False)
    assert "pv.roof.output" in refusal(run, "size", "site.toml", "--set", "load.series.file=long.csv")


def test_a_result_from_a_later_release_is_refused(data, run, tmp_path):
    (tmp_path / "later.json").write_text('{"format_version": 99, "sizes": {}}')
    assert "Upgrade" in refusal(run, "operate", "site.toml", "--sizes", "later.json")


def test_help_imports_nothing_heavy():
    shown = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "microgrid", "--help"],
        capture_output=True,
        text=True,
        check=True,
    )
    imported = {line.rpartition("|")[2].strip() for line in shown.stderr.splitlines()}
    assert "evaluate" in shown.stdout and "typer" in imported
    assert not imported & {"torch", "pyomo", "highspy", "piqp", "numba", "pandas", "numpy"}


def test_the_demo_sizes_and_scores(run):
    shown = json.loads(run("demo", "--no-train", "--json")[1])
    assert min(shown["sizing"]["sizes"].values()) > 0
    regrets = {each["name"]: each["regret"] for each in shown["evaluation"]["policies"]}
    assert 0 < regrets["mpc"] < regrets["load-following"]
    assert not shown["evaluation"]["sized_on_test_data"]


def test_a_rules_settings_leave_room_for_its_figures(data, run):
    rule = "inverter:peak_kw=inf,peak_fill=0,charge_fill=0,cheap_share=-1,dear_share=0,surplus_fill=1"
    sizes = ["--set", "pv.roof.size_kw=5", "--set", "battery.lfp.size_kwh=10"]
    code, out, _ = run("evaluate", "site.toml", *sizes, "--years", "1", "--policy", rule)
    table = out.partition("Note:")[0]
    assert code == 0 and "surplus_fill=1" in table
    assert max(map(len, table.splitlines())) <= 80
