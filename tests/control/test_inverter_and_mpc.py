"""The rule with settings, MPC against it, and deciding ahead."""

import numpy as np
import pytest

import microgrid as mg
from benchmarks.plants import random_site, synthetic_series
from microgrid.errors import SolverError
from microgrid.lp.window import Window
from tests.sites import LOSSLESS, prices, tiny_site, total_cost

approx = pytest.approx
NIGHT = [0.1] * 6 + [0.2] * 10 + [0.4] * 8


def battery(size_kwh, **keys):
    return {"b": {"size_kwh": size_kwh, "start_fill": 0} | LOSSLESS | keys}


def score(site, policy, **options):
    return mg.evaluate(site, policy, **options).policies[0]


def test_a_schedule_charges_holds_and_discharges():
    site = tiny_site(np.ones(48), battery=battery(8), grid={"import_price": prices(NIGHT * 2)})
    tuned = score(site, "inverter")
    assert total_cost(tuned) == approx(2 * (14 * 0.1 + 10 * 0.2))
    assert "from the grid to 100 % from 00:00 to 06:00" in tuned.notes[0]
    assert "Do not discharge the battery from 00:00 to 16:00" in tuned.notes[0]
    again = score(site, tuned.controller.text)
    assert again.lec == tuned.lec and not again.trained_on_test_data


def test_it_exports_evenly_before_the_cheap_period():
    grid = {"import_price": prices(NIGHT), "export_price": 0.15, "export_limit_kw": 9}
    site = tiny_site(np.ones(24), battery=battery(24), grid=grid)
    settings = "charge_fill=1,cheap_share=0,dear_share=0,surplus_fill=1,export_fill=0,export_hours=2"
    assert score(site, f"inverter:{settings}").dispatch["export_kw"].tolist() == [0] * 22 + [3, 3]


def test_it_shaves_peaks():
    site = tiny_site(
        np.tile([2] * 18 + [6, 6] + [2] * 4, 31),
        battery=battery(4, start_fill=1),
        grid={"import_price": 0.1, "demand_charge_per_kw_month": 10},
    )
    assert score(site, "inverter").dispatch["import_kw"].max() == approx(4, abs=0.1)
    assert score(site, "load-following").dispatch["import_kw"].max() == 6


def test_it_keeps_a_reserve_for_outages():
    grid = {"import_price": 0.1, "outages": {"periods": [{"hours": "20-23"}]}}
    site = tiny_site(np.ones(72), battery=battery(6), grid=grid)
    assert score(site, "inverter:reserve_fill=0.25").unserved_share == approx(1.5 / 24)
    assert score(site, "inverter").unserved_share == 0


def test_generators_start_and_stop_at_their_levels():
    site = tiny_site(
        np.ones(9),
        battery=battery(10, start_fill=0.4),
        generator={"g": {"size_kw": 3, "running_cost_per_kwh": 0.3}},
    )
    run = score(site, "inverter:start_fill=0.25,stop_fill=0.75,output_share=1,start_load_kw=inf")
    assert run.dispatch["b_level_kwh"].tolist() == [3, 2, 4, 6, 8, 7, 6, 5, 4]


@pytest.mark.parametrize("text", ["inverter:charge_fill=80", "inverter:peak_kw=-1", "inverter:peak_kw=nan"])
def test_impossible_settings_are_refused(text):
    with pytest.raises(mg.InputError, match=text[9:13]):
        score(tiny_site([1]), text)


@pytest.mark.parametrize("seed", range(6))
def test_on_its_training_data_the_tuned_rule_is_no_worse_than_the_others(seed):
    result = mg.evaluate(
        random_site(seed, days=10, fixed=True),
        ["inverter", "load-following", "cycle-charging:stop_fill=0.75"],
    )
    assert result.policies[0].lec <= min(each.lec for each in result.policies) * (1 + 1e-3)


def test_the_reference_schedule(shared):
    site = mg.load_site(shared / "cases/night-tariff.toml")
    assert score(site, "inverter", years=1, train_years=2).operating_cost <= 82


@pytest.mark.parametrize("supply", ["generator", "weak grid"])
def test_mpc_keeps_up_with_the_tuned_rule(supply):
    rng = np.random.default_rng(0)
    data = synthetic_series(rng, 80)
    diesel = {"size_kw": 4, "fuel_price_per_litre": 1, "fuel_litres_per_kwh": 0.25}
    diesel |= {"no_load_litres_per_kw_hour": 0.08, "min_load_share": 0.3}
    outages = mg.series(np.repeat(rng.random(640) < 0.06, 3).astype(float), step="1h")
    grid = {"import_price": prices(NIGHT * 80), "outages": outages}
    tables = {"generator": {"g": diesel}} if supply == "generator" else {"grid": grid}
    site = tiny_site(
        data["load"],
        data["pv"],
        array={"size_kw": 6},
        battery=battery(10, c_rate=0.5),
        project={"lost_load_cost": 10},
        **tables,
    )
    result = mg.evaluate(site, ["mpc", "inverter", "load-following"], train_years="days 1-50")
    assert result["mpc"].operating_cost < min(
        1.02 * result["inverter"].operating_cost, 0.95 * result["load-following"].operating_cost
    )


def test_deciding_ahead_acts_on_the_last_step_and_the_grid_takes_the_difference():
    site = tiny_site([2, 1, 3], battery=battery(10, start_fill=1), grid={"import_price": 1})
    table = score(site, "load-following", decide="ahead").dispatch
    assert table["b_discharge_kw"].tolist() == [0, 2, 1]
    assert (table["import_kw"].tolist(), table["curtailed_kw"].tolist()) == ([2, 0, 2], [0, 1, 0])
    off_grid = tiny_site([2, 1, 3], battery=battery(10, start_fill=1))
    assert score(off_grid, "load-following", decide="ahead").unserved_share == 0
    with pytest.raises(mg.InputError, match="ahead"):
        score(site, "load-following", decide="later")


@pytest.mark.parametrize("policy", ["inverter", "mpc", lambda now: {"b": now.load_kw - now.production_kw}])
def test_a_set_point_never_depends_on_its_own_step(policy):
    data = synthetic_series(np.random.default_rng(1), 6)

    def powers(factor):
        load = data["load"] * np.where(np.arange(144) >= 114, factor, 1)
        site = tiny_site(
            load, data["pv"], battery=battery(50, start_fill=1), grid={"import_price": prices(NIGHT * 6)}
        )
        return score(site, policy, train_years="days 1-3", decide="ahead").table.flow_kw("b")

    first, second = powers(1), powers(2)
    assert (first[:43] == second[:43]).all() and (first != second).any()


def test_the_charge_limit_holds_for_all_stores_together_while_the_grid_is_up():
    site = tiny_site(
        np.ones(3),
        np.ones(3),
        array={"size_kw": 9},
        battery=battery(4),
        hydrogen={"h": {"size_kw": 9, "start_kwh": 0} | LOSSLESS},
        grid={"import_price": 1, "outages": {"periods": [{"hours": "2-3"}]}},
    )
    run = score(site, "inverter:charge_limit_kw=3,low_fill=0,high_fill=1,reserve_fill=0")
    assert run.dispatch["b_charge_kw"].tolist() == [3, 1, 0]
    assert run.dispatch["h_charge_kw"].tolist() == [0, 2, 8]
    assert "no more than 3 kW into storage" in run.controller.in_words(site.plant, run.table.period)[0]


def gusty_site():
    """Production is 20 times the load, until it stops without warning."""
    output = np.repeat(np.random.default_rng(0).random(480) < 0.3, 3).astype(float)
    grid = {"import_price": 0.2, "demand_charge_per_kw_month": 10}
    return tiny_site(np.ones(1440), output, array={"size_kw": 20}, battery=battery(100), grid=grid)


def test_deciding_ahead_beats_idle_stores_where_a_surplus_may_vanish():
    controllers = ["inverter", "mpc", "load-following", lambda now: {"b": 0}]
    result = mg.evaluate(gusty_site(), controllers, train_years="days 1-30", decide="ahead")
    rule, mpc, following, idle = (each.operating_cost for each in result.policies)
    assert max(rule, mpc) < idle < following


def test_the_charge_limit_is_tuned_only_for_deciding_ahead_and_leaves_a_whole_rule_alone():
    site = gusty_site()
    text = score(site, "inverter").controller.text
    assert "charge_limit_kw" not in text
    assert score(site, text, decide="ahead").controller.text == text
    assert score(site, "inverter", decide="ahead").controller.charge_limit_kw < 5


def test_mpc_values_a_battery_by_the_season():
    """Only winter has dark spells, and they outlast the window. A slow generator has to fill up for them."""
    day = np.arange(365 * 24) // 24
    is_dark = (day < 45) & (day % 5 >= 3)
    site = tiny_site(
        np.where(is_dark, 1.0, 0.1),
        (day >= 45).astype(float),
        array={"size_kw": 1},
        battery=battery(24),
        generator={"g": {"size_kw": 0.5, "running_cost_per_kwh": 0.3}},
        project={"lost_load_cost": 2},
    )
    result = mg.evaluate(site, "mpc:window_hours=12", "days 1-30", train_years=1, forecast="perfect")
    winter, summer = result.policies[0].controller._lessons.worth.per_kwh[0, [0, 4]]
    assert winter.min() > 0.2 and not summer.any()


def test_mpc_buys_no_hydrogen_for_a_time_after_its_run():
    grid = {"import_price": prices(np.repeat([0.1, 1.0], [80 * 24, 10 * 24]))}
    tank = {"h": {"size_kw": 5, "tank_kwh": 200, "start_kwh": 0} | LOSSLESS | {"charge_efficiency": 0.5}}
    site = tiny_site(np.where(np.arange(90 * 24) < 80 * 24, 1e-3, 1.0), hydrogen=tank, grid=grid)
    run = score(site, "mpc", years="days 1-10", train_years="days 11-90")
    assert run.dispatch["h_charge_kw"].sum() == approx(0, abs=1e-6)


def test_mpc_plans_afresh_if_the_solver_cannot_go_on_from_the_last_plan(monkeypatch):
    site = tiny_site(np.ones(48), battery=battery(8), grid={"import_price": prices(NIGHT * 2)})
    plan, used = Window.plan, []

    def only_once(window, *arguments):
        if window in used:
            raise SolverError("no answer")
        used.append(window)
        return plan(window, *arguments)

    monkeypatch.setattr(Window, "plan", only_once)
    assert total_cost(score(site, "mpc")) == approx(2 * (14 * 0.1 + 10 * 0.2))
