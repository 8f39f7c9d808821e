"""The simulator and the controllers, on cases that can be followed by hand."""

import numpy as np
import pandas as pd
import pytest

import microgrid as mg
from benchmarks.plants import random_site
from microgrid.control.forecast import LOAD, PRODUCTION
from microgrid.model.period import select_period
from microgrid.model.ratings import production_kw
from tests.sites import LOSSLESS, prices, tiny_site, total_cost

approx = pytest.approx
FUEL = {
    "size_kw": 4,
    "fuel_price_per_litre": 1,
    "fuel_litres_per_kwh": 0.25,
    "no_load_litres_per_kw_hour": 0.1,
}


def battery(size_kwh, **keys):
    return {"b": {"size_kwh": size_kwh, "start_fill": 0} | LOSSLESS | keys}


def dispatch(site, policy="load-following", **options):
    return mg.evaluate(site, policy, **options).policies[0].dispatch


def test_load_following_uses_the_battery_before_hydrogen():
    tank = {"h": {"size_kw": 1, "start_kwh": 0} | LOSSLESS}
    flows = dispatch(tiny_site([1, 1, 3], [1, 0, 0], array={"size_kw": 5}, battery=battery(2), hydrogen=tank))
    assert flows["b_level_kwh"].tolist() == [2, 1, 0]
    assert flows["h_level_kwh"].tolist() == [1, 1, 0]
    assert flows["curtailed_kw"].tolist() == [1, 0, 0]
    assert flows["lost_load_kw"].tolist() == [0, 0, 1]


def test_the_cheaper_of_grid_and_generator_goes_first():
    site = tiny_site(
        [1, 1],
        generator={"g": {"size_kw": 1, "running_cost_per_kwh": 0.5}},
        grid={"import_price": prices([0.2, 0.9])},
    )
    assert dispatch(site)["g_kw"].tolist() == [0, 1]


def test_minimum_load_and_no_load_fuel_are_exact_in_the_bound_too():
    site = tiny_site([1, 1], battery=battery(5), generator={"g": FUEL | {"min_load_share": 0.5}})
    result = mg.evaluate(site)
    assert result.policies[0].dispatch["g_kw"].tolist() == [2, 0]
    assert total_cost(result.policies[0]) == approx(0.25 * 2 + 0.1 * 4)
    assert total_cost(result.bound) == approx(0.25 * 2 + 0.1 * 4)


def test_only_the_units_that_are_needed_run():
    site = tiny_site([0.2, 2.5], generator={"g": FUEL | {"unit_kw": 1, "min_load_share": 0.5}})
    score = mg.evaluate(site).policies[0]
    assert score.dispatch["g_kw"].tolist() == [0.5, 2.5]
    assert total_cost(score) == approx(0.25 * 3 + 0.1 * (1 + 3))


def test_cycle_charging_runs_flat_out_up_to_its_set_point():
    site = tiny_site([1] * 6, battery=battery(10), generator={"g": FUEL})
    assert dispatch(site, "cycle-charging")["g_kw"].tolist() == [4, 4, 4, 0, 0, 0]
    assert dispatch(site, "cycle-charging:stop_fill=0.5")["g_kw"].tolist() == [4, 4, 0, 0, 0, 0]


def test_threshold_is_tuned_on_training_data_and_flagged_without_any():
    site = random_site(0, days=60, fixed=True, every_part=True)
    site = mg.with_settings(site, {"grid": None})
    held_out = mg.evaluate(site, "threshold", "days 31-60")
    assert not held_out.policies[0].trained_on_test_data
    seen = mg.evaluate(site, ["threshold", "load-following"])
    assert seen.policies[0].trained_on_test_data and "evaluated data" in " ".join(seen.notes)
    assert seen.policies[0].regret <= seen.policies[1].regret


def test_commands_are_clipped_and_an_electrolyser_never_sheds_load():
    tank = {"h": {"size_kw": 3, "start_kwh": 0} | LOSSLESS}
    site = tiny_site([1, 1], [1, 0], array={"size_kw": 2}, hydrogen=tank)
    flows = dispatch(site, lambda seen: {"h": -100 if seen.step == 0 else np.inf})
    assert flows["h_level_kwh"].tolist() == [1, 0]
    assert flows["lost_load_kw"].tolist() == [0, 0]


def test_a_store_without_a_start_begins_half_full_and_owes_what_is_missing():
    site = tiny_site(
        [1, 1], battery={"b": {"size_kwh": 10, "charge_efficiency": 1, "discharge_efficiency": 0.5}}
    )
    result = mg.evaluate(site)
    assert result.to_dict()["start_kwh"] == {"b": 5}
    assert total_cost(result.policies[0]) == approx(4 * 0.5 * 2)
    assert result.policies[0].regret == approx(0, abs=1e-6)


def test_a_tank_starts_at_its_lowest_cyclic_level():
    site = tiny_site(
        [1, 1, 0, 0], [0, 0, 1, 1], array={"size_kw": 9}, hydrogen={"h": {"size_kw": 9} | LOSSLESS}
    )
    assert mg.evaluate(site).to_dict()["start_kwh"] == approx({"h": 2})


def seasonal_site(**tank):
    """A load of 1 kW, no sun in the year's first 100 and last 50 days, and a lossless tank."""
    day = np.arange(8760) // 24
    hydrogen = {"h": {"size_kw": 9} | LOSSLESS | tank}
    return tiny_site(
        np.ones(8760), 1.0 * ((day >= 100) & (day < 315)), array={"size_kw": 2}, hydrogen=hydrogen
    )


@pytest.mark.parametrize(
    ("tank", "start_kwh"),
    [
        # The least is 2,400 kWh. A year gains 5,160 - 3,600, and the cushion is a fifth of that swing.
        ({}, 2400 + 1560 + 720),
        ({"tank_kwh": 6000}, 2400 + 840),  # any more would spill at the end of summer
        ({"tank_kwh": 3600}, 2400),
    ],
)
def test_over_a_year_a_tank_starts_with_a_margin_where_it_has_room(tank, start_kwh):
    result = mg.evaluate(seasonal_site(**tank))
    assert result.to_dict()["start_kwh"] == approx({"h": start_kwh}, abs=1)
    assert result.policies[0].operating_cost == approx(0, abs=0.01)


def test_a_controller_sees_the_past_and_published_prices_and_a_forecast_only_if_given():
    site = tiny_site(np.arange(1, 41), grid={"import_price": prices(np.arange(40) / 100)})
    seen = []

    class Watcher:
        def __call__(self, now):
            if now.step == 2:
                seen.append(
                    (
                        now.past_load_kw.tolist(),
                        now.import_prices_ahead[-1],
                        now.peak_import_kw,
                        now.forecast_load_kw,
                    )
                )
            return {}

    assert mg.evaluate(site, Watcher).policies[0].forecast == "none"
    assert seen[0] == ([1, 2], 0.26, 2, None)
    assert mg.evaluate(site, Watcher, forecast="perfect").policies[0].forecast == "perfect"
    assert seen[1][3][:2].tolist() == [4, 5]


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        (lambda now: {"bb": 1}, "no part. Did you mean b"),
        (lambda now: {"b": float("nan")}, "Give a number"),
        (lambda now: 1.0, "Return a dictionary"),
        ("treshold", "Did you mean threshold"),
        ("mpc:window=3", "Did you mean window_hours"),
        ("no_such_module:Policy", "Cannot import"),
    ],
)
def test_a_faulty_controller_gets_a_message(policy, message):
    with pytest.raises(mg.InputError, match=message):
        mg.evaluate(tiny_site([1, 1], battery=battery(1)), policy)


def test_violations_are_reported_even_where_the_bound_cannot_comply():
    result = mg.evaluate(tiny_site([1, 1], [1, 0], requirements={"max_unserved_share": 0.1}))
    assert (
        result.policies[0].violations
        == result.bound.violations
        == ["max_unserved_share is 0.1, but this gives 0.5"]
    )


@pytest.mark.parametrize("seed", range(1, 9))
def test_mpc_that_sees_everything_meets_the_bound(seed):
    site = random_site(seed, days=2, fixed=True)
    result = (
        mg.evaluate(site, "mpc", forecast="perfect")
        if not site.plant.can_import
        else mg.evaluate(site, "mpc", "days 1-1", forecast="perfect")
    )
    assert result.policies[0].lec == approx(result.bound.lec, rel=2e-3)


def test_mpc_keeps_hydrogen_for_the_load_rather_than_selling_it():
    tank = {"h": {"size_kw": 5, "start_kwh": 10} | LOSSLESS}
    site = tiny_site([0.01] * 99 + [0.5], hydrogen=tank, grid={"export_price": 0.05})

    assert dispatch(site, "mpc:window_hours=6")["h_level_kwh"].iloc[90] > 9


def _issued(choice, site):
    period = select_period(site)
    forecast = mg.make_forecast(choice, site).fitted(site.plant, period)
    return forecast.issue(period, production_kw(site.plant, period))


def test_forecasts():
    site = tiny_site(np.repeat([1, 2, 6, 4], 24), np.tile([0] * 6 + [1] * 12 + [0] * 6, 4))
    assert _issued("perfect", site).mean_kw(LOAD, 48)[23] == 4
    assert _issued("persistence", site).ahead_kw(LOAD, 47, 30).tolist() == [2] * 30
    assert _issued("persistence:3", site).mean_kw(LOAD, 24)[71] == 3
    assert _issued("climatology", site).mean_kw(PRODUCTION, 24)[0] == approx(0.5)
    assert _issued("climatology", site).ahead_kw(LOAD, 0, 1) == approx([3.25])


def test_noise_is_seeded_and_has_the_stated_spread():
    site = tiny_site(np.ones(8760))
    first, again, other = (_issued(f"noisy:0.2:{seed}", site) for seed in (1, 1, 2))
    day_ahead = [
        np.array([each.ahead_kw(LOAD, t, 24)[-1] for t in range(0, 8760, 24)])
        for each in (first, again, other)
    ]
    assert (day_ahead[0] == day_ahead[1]).all() and (day_ahead[0] != day_ahead[2]).any()
    assert (day_ahead[0].mean(), day_ahead[0].std()) == approx((1, 0.2), abs=0.03)


def test_a_forecast_file(tmp_path):
    site = tiny_site(np.ones(72))
    pd.DataFrame({"production_kw": np.arange(72.0)}).to_csv(tmp_path / "mine.csv", index=False)
    outlook = _issued(tmp_path / "mine.csv", site)
    assert outlook.ahead_kw(PRODUCTION, 10, 2).tolist() == [11, 12]
    assert outlook.ahead_kw(LOAD, 10, 1).tolist() == [1]
    pd.DataFrame({"production_kw": np.arange(30.0)}).to_csv(tmp_path / "short.csv", index=False)
    with pytest.raises(mg.InputError):
        mg.make_forecast(tmp_path / "short.csv", site)
