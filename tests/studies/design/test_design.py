import itertools
import json

import numpy as np
import pytest

import microgrid as mg
from microgrid.control.rules import Inverter
from microgrid.control.starts import with_battery_starts
from microgrid.model.economics import Economics
from microgrid.model.period import select_period
from microgrid.studies.design.evolution import Evolution
from microgrid.studies.design.judging import quick_lec
from tests.study_sites import STEPS, cloudy, plain, write_plain

DIESEL = {"generator.diesel": {"cost_per_kw": 300, "running_cost_per_kwh": 0.15, "min_load_share": 0.4}}
TANK = {"hydrogen.h2": {"cost_per_kw": 800, "charge_efficiency": 0.7, "discharge_efficiency": 0.6}}
NIGHT_RATE = {"default": 0.3, "periods": [{"hours": "0-6", "price": 0.05}]}


def design(site, years=None, **options):
    return mg.design(site, years, **{"workers": 1, "hold_out": False} | options)


def replayed(site, each, years=None):
    return mg.evaluate(site.with_sizes(each.sizes), each.controller, years).policies[0]


@pytest.fixture(scope="module")
def village():
    return design(cloudy(DIESEL))


def test_a_plant_that_can_be_solved_by_hand():
    result = design(plain())
    assert result.sizes == {"roof": 2, "bank": 12}
    assert result.lec == pytest.approx(0.03) == pytest.approx(result.floor.lec, rel=1e-4)
    assert (result.best.name, result.best.controller) == ("PV + battery", "load-following")


def test_each_design_is_replayed_to_the_digit_and_lies_above_the_floor(village):
    lecs = [each.lec for each in village.designs]
    assert lecs == sorted(lecs) and lecs[0] > village.floor.lec
    assert {"generator alone", "PV + battery", "PV + generator"} < {each.name for each in village.designs}
    assert [replayed(village.site, each).lec for each in village.designs] == lecs


def test_every_row_is_as_good_as_a_grid_over_its_own_parts(village):
    period = select_period(village.site)
    axes = {"roof": np.arange(1, 13), "bank": np.arange(5, 50, 5), "diesel": np.arange(0.25, 1.6, 0.25)}
    for each in village.designs:
        lecs = []
        for sizes in itertools.product(*(axes[name] if size else [0] for name, size in each.sizes.items())):
            plant = with_battery_starts(
                village.site.plant.with_sizes(dict(zip(axes, sizes, strict=True))), period, {}
            )
            lecs.append(Economics(mg.LoadFollowing().simulate(plant, period)).lec)
        assert each.lec <= 1.001 * min(lecs), each.name


def test_the_check_on_a_year_left_out_does_not_see_it():
    usual = design(cloudy(), hold_out=True)
    columns = usual.site.timeline.columns
    sun = columns["pv.roof.output"] * np.repeat([1, 0.8], STEPS)
    darker = design(plain({}, columns["load.series"], sun), hold_out=True)
    assert darker.held_out.sizes == usual.held_out.sizes and darker.sizes != usual.sizes
    assert replayed(usual.site, usual.held_out, 2).lec == usual.held_out.lec < darker.held_out.lec


def test_threads_do_not_change_the_result():
    site = cloudy(years=1)
    assert design(site, workers=3).to_dict() == design(site).to_dict()


def test_a_schedule_is_found_where_the_night_is_cheap():
    result = design(plain({"pv.roof": None, "grid.import_price": NIGHT_RATE}))
    # 18 kWh are bought in the night for the day, in a battery of 7.3 a kWh and year.
    assert result.sizes["bank"] == pytest.approx(18, rel=0.01)
    assert result.lec == pytest.approx(0.05 + 18 * 7.3 / 8760, rel=0.005)
    assert "00:00 to 06:00" in result.best.instructions[0]
    assert result.designs[-1].name == "grid alone" and result.best.payback.payback_years < 1


def test_fixed_sizes_get_settings_as_good_as_those_of_evaluate():
    site = cloudy({"grid.import_price": NIGHT_RATE}, years=1).with_sizes({"roof": 3, "bank": 10})
    (only,) = design(site).designs
    assert only.lec <= 1.0005 * mg.evaluate(site, "inverter").policies[0].lec
    assert design(site, controller=Inverter(charge_fill=0.2)).best.settings["charge_fill"] == 0.2


def test_a_part_that_does_not_pay_is_left_out_and_named():
    result = design(plain({"grid.import_price": 0.03}))
    assert result.sizes == {"roof": 1, "bank": 0}
    assert all(each.sizes["bank"] == 0 for each in result.designs)
    assert any(line.startswith("PV + battery:") for line in result.skipped)


def test_a_battery_with_a_stated_content_is_always_built():
    result = design(plain({"grid.import_price": 0.03, "battery.bank.start_kwh": 5}))
    assert {each.sizes["bank"] for each in result.designs} == {5}


def test_what_exists_stays_and_adding_to_it_is_optional():
    result = design(plain({"grid.import_price": 0.3, "pv.roof.existing_kw": 0.5}))
    assert result.sizes == {"roof": 2, "bank": 12}
    assert (result.designs[-1].name, result.designs[-1].sizes["roof"]) == ("existing PV + grid", 0.5)


def test_many_parts_are_pruned_by_their_floors():
    engines = {
        f"generator.g{n}": {"cost_per_kw": 900, "running_cost_per_kwh": 0.2 + n / 10} for n in range(4)
    }
    result = design(plain(engines), controller="load-following")
    assert result.lec == pytest.approx(0.03)
    assert result.designs[1].name == "PV + g0"
    assert "none could be best" in result.skipped[-1]


@pytest.mark.parametrize(
    "requirement", [{"max_unserved_share": 0}, {"min_renewable_share": 0.97}, {"reserve_load_share": 0.5}]
)
def test_every_listed_design_meets_the_requirements(requirement):
    site = cloudy(DIESEL | {"requirements": requirement}, years=1)
    assert all(
        replayed(site, each).violations == [] for each in design(site, controller="load-following").designs
    )


def test_an_outage_requirement_is_met_by_sizes_and_a_reserve():
    wanted = {"outage_hours": 12, "min_outage_survival_share": 0.9}
    site = cloudy({"grid.import_price": 0.05, "requirements": wanted}, years=1)
    result = design(site)
    for each in result.designs:
        assert mg.outage_survival(each.site, each.controller).share_surviving(12) >= 0.9
    assert result.best.settings["reserve_fill"] > 0.5 and "backup" in " ".join(result.best.instructions)
    assert any(line.startswith("grid alone: min_outage_survival_share") for line in result.skipped)
    assert "min_outage_survival_share" in mg.evaluate(result.best.site).policies[0].violations[0]
    assert any("outage_hours" in note for note in mg.size(site).notes)


def test_an_outage_of_a_flat_load_takes_its_energy_in_the_battery():
    site = plain({"pv.roof": None, "grid.import_price": 0.1, "battery.bank.start_fill": 1})
    assert design(mg.with_settings(site, {"requirements.outage_hours": 24})).sizes == {"bank": 24}
    with pytest.raises(mg.InputError, match="No design was found.*outage_hours = 24"):
        design(mg.with_settings(site, {"requirements.outage_hours": 24, "battery.bank.max_size_kwh": 20}))


def test_a_robust_design_has_the_worst_years_lec():
    site = cloudy(DIESEL)
    best = design(site, robust=True, controller="cycle-charging").best
    assert best.lec == max(replayed(site, best, year).lec for year in (1, 2))
    assert len(best.scenarios) == 2 and best.controller.startswith("cycle-charging")


def test_scenarios_share_a_design():
    scenarios = [{"name": "usual", "weight": 3}, {"name": "busy", "set": {"load.series.scale": 2}}]
    best = design(plain({"scenario": scenarios, "project.objective": "expected"})).best
    assert best.sizes == pytest.approx({"roof": 4, "bank": 24}, rel=0.01)
    assert best.lec == pytest.approx(0.75 * 0.06 + 0.25 * 0.03, rel=0.01)


def test_a_growing_load_is_served_to_the_last_year():
    site = plain({"project.horizon": "lifetime", "project.load_growth_per_year": 0.05})
    best = design(site).best
    assert best.sizes["bank"] == pytest.approx(12 * 1.05**9, rel=0.01)
    assert replayed(site, best).lec == best.lec


def test_a_tank_starts_as_in_evaluate():
    site = cloudy(TANK | {"battery.bank.cost_per_kwh": 300})
    designs = design(site, 1, controller="threshold").designs
    assert designs[0].sizes["h2"] > 0
    assert [replayed(site, each, 1).lec for each in designs] == [each.lec for each in designs]


def test_the_learned_operator_is_set_against_the_best_rule():
    site = cloudy(TANK)
    result = design(site, controller="value", training={"rounds": 2, "width": 8})
    assert mg.evaluate(result.best.site, result.best.policy).policies[0].lec == result.lec
    saving = (result.best_rule.lec - result.lec) * result.best.demand_kwh
    assert result.worth_per_year == pytest.approx(saving)
    ideal = site.with_sizes(result.floor.sizes)
    theirs = mg.evaluate(ideal, mg.train(ideal, 1, 2, rounds=2, width=8), 2).policies[0]
    assert mg.evaluate(result.best.site, result.best.policy, 2).policies[0].lec <= theirs.lec + 1e-9


def test_an_error_from_on_progress_ends_the_search():
    def stop(progress):
        if progress.runs > 20:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        design(cloudy(), on_progress=stop)


def test_the_quick_lec_is_the_lec():
    grid = {
        "import_price": NIGHT_RATE,
        "export_price": 0.02,
        "demand_charge_per_kw_month": 5,
        "import_limit_kw": 0.5,
    }
    wear = {"battery.bank.life_cycles": 500, "generator.diesel.cost_per_start": 0.1}
    site = cloudy(DIESEL | TANK | {"grid": grid} | wear).with_sizes(
        {"roof": 4, "bank": 5, "h2": 0.2, "diesel": 0.4}
    )
    score = mg.evaluate(site).policies[0]
    assert quick_lec(Economics(score.table)) == pytest.approx(score.lec, rel=1e-12)


def test_the_evolution_follows_a_narrow_valley():
    evolution = Evolution(np.zeros(4), np.full(4, 0.3), seed=1)
    for _ in range(300):
        points = evolution.draw()
        evolution.learn(np.argsort(100 * abs(np.diff(points)).sum(axis=1) + abs(points.sum(axis=1) - 8)))
    assert evolution.mean == pytest.approx(2, abs=1e-3)


def test_the_command_leads_with_the_answer_and_saves_it(run, tmp_path):
    site, saved = (
        write_plain(tmp_path / "site.toml", grid={"import_price": NIGHT_RATE}),
        tmp_path / "design.json",
    )
    code, out, _ = run("design", site, "--out", saved)
    marks = [
        out.index(text) for text in ("What to build", "How to set it", "A kWh costs", "short of power", "LEC")
    ]
    assert code == 0 and marks == sorted(marks)
    best = json.loads(saved.read_text())["designs"][0]
    assert out.endswith(f"use: --sizes {saved} --policy {best['controller']}\n")
    again = json.loads(run("evaluate", site, "--sizes", saved, "--policy", best["controller"], "--json")[1])
    assert again["policies"][0]["lec"] == best["lec"] and again["sized_on_test_data"]
    assert run("design", site, "--controller", "load-following", "--out", tmp_path / "design.xlsx")[0] == 0


@pytest.mark.parametrize("command", [["evaluate"], ["risk", "--draws", 3], ["outages"]])
def test_a_saved_designs_rule_is_the_default_controller(run, tmp_path, command):
    site, saved = write_plain(tmp_path / "site.toml", grid={"import_price": NIGHT_RATE}), tmp_path / "d.json"
    run("design", site, "--controller", "cycle-charging", "--out", saved)
    code, out, _ = run(*command, site, "--sizes", saved)
    assert code == 0 and "cycle-charging" in out and "load-following" not in out


def test_size_shows_what_its_sizes_give_under_a_rule(run, tmp_path):
    out = run("size", write_plain(tmp_path / "site.toml"))[1]
    assert (
        out.startswith("The perfect-foresight optimum")
        and "the best rule" in out
        and "microgrid design" in out
    )


def test_the_rule_for_a_tank_does_not_run_it_dry_in_the_first_winter(shared):
    site = mg.load_site(shared / "cases" / "belgium.toml").with_sizes({"roof": 13.1, "lfp": 24.9, "h2": 1.04})
    rule = "inverter:low_fill=0.25,high_fill=0.5"
    plenty = mg.with_settings(site, {"hydrogen.h2.start_kwh": 1700})
    unstated, stated = (mg.evaluate(each, rule, [1, 2], train_years=[1, 2]) for each in (site, plenty))
    assert unstated.policies[0].lec == pytest.approx(stated.policies[0].lec, rel=2e-3)


def test_espino(shared):
    best = design(mg.load_site(shared / "cases/espino.toml")).best
    assert best.lec < 0.4158 and best.unserved_share < 0.01
