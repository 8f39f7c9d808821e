"""Replaying a scored run through the live interface."""

import numpy as np

from microgrid.control.forecast import PRODUCTION


def live_flows(policy, site, table):
    """The policy's live answers, to the measurements of a dispatch."""
    period, market = table.period, site.timeline.columns["grid.import_price"][table.period.steps]
    live = policy.start(end=period.stamps[-1] + (period.stamps[1] - period.stamps[0]))
    outlook = policy.forecast and policy.forecast.issue(period, table.production_kw)
    expected_kw = outlook and np.transpose([outlook.mean_kw(PRODUCTION, hours) for hours in (24, 48)])
    answers = [
        live.step(
            period.stamps[t],
            now["load_kw"],
            table.production_kw[t],
            dict(zip(policy.plant.store_names, table.levels_kwh[t], strict=True)),
            import_price=market[t:],
            grid_is_up=now["import_limit_kw"] > 0,
            critical_load_kw=now["critical_kw"],
            forecast_kw=expected_kw[t] if outlook else None,
        )
        for t, now in enumerate(period.conditions)
    ]
    return np.array([list(answer.values()) for answer in answers])
