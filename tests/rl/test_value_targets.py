"""What the value learner's targets and episodes are made of, by hand."""

import numpy as np
import pytest

from microgrid.policies.value.hedging import HEDGE, expected_grid_cost
from microgrid.rl.task import make_task
from microgrid.rl.value.episodes import _price_level_spread
from tests.sites import prices, tiny_site


@pytest.mark.parametrize(
    ("kw", "cost"), [(0, 0), (4, 4 * 0.2), (12, 10 * 0.2 + 2 * 5), (-8, -5 * 0.2 - 3 * 0.1)]
)
def test_the_expected_cost_of_an_import_is_the_area_under_its_prices(kw, cost):
    hedge = np.zeros(1, HEDGE)
    hedge["edges_kw"], hedge["prices"] = 1e9, 5
    hedge["edges_kw"][0, :3], hedge["prices"][0, :2] = (-np.inf, -5, 10), (0.1, 0.2)
    assert expected_grid_cost(hedge[0], float(kw)) == pytest.approx(cost)


@pytest.mark.parametrize(("rise", "spread"), [(1, 0.3), (np.e, 0.5), (100, 0.7)])
def test_market_prices_vary_as_much_as_their_months_did(rise, spread):
    day = np.arange(59 * 24) // 24
    price = np.random.default_rng(0).uniform(0.099, 0.101, len(day)) * np.where(day < 31, 1, rise)
    site = tiny_site(np.ones(len(day)), grid={"import_price": prices(price)})
    assert _price_level_spread(make_task(site)) == pytest.approx(spread, abs=0.01)
