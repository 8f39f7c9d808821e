"""A small synthetic site whose names are as awkward as users can make them."""

import numpy as np
import pandas as pd

import microgrid as mg

SCRIPT = "<script>alert(1)</script>"
PV, BATTERY, TANK, DIESEL = f"{SCRIPT}roof", "_$a$ & b", '"><img src=x>', "</script><b>$\\x{"


def awkward_site(days=730, step_hours=6, **tables):
    stamps = pd.date_range("2021-01-01", periods=days * 24, freq="h")
    hour, day = stamps.hour.to_numpy() + 0.5, stamps.day_of_year.to_numpy()
    cloud = np.random.default_rng(0).uniform(0.2, 1, days).repeat(24)
    sun = (
        np.maximum(np.sin((hour - 6) / 12 * np.pi), 0) * (0.55 - 0.3 * np.cos(day / 365 * 2 * np.pi)) * cloud
    )
    noise = np.random.default_rng(1).uniform(0, 0.3, len(stamps))
    load = pd.Series(0.9 + 0.5 * np.sin(hour / 24 * 2 * np.pi) + noise, stamps)
    storage = {"charge_efficiency": 0.9, "discharge_efficiency": 0.9}
    document = {
        "project": {"name": SCRIPT, "years": 10, "discount_rate": 0.04, "lost_load_cost": 2, "currency": "$"}
        | {"step": f"{step_hours}h"},
        "load": {"series": load},
        "pv": {PV: {"output": pd.Series(sun, stamps), "cost_per_kw": 600}},
        "battery": {BATTERY: {"cost_per_kwh": 150, "life_years": 7} | storage},
        "hydrogen": {TANK: {"size_kw": 0.1, "cost_per_kw": 3000} | storage},
        "generator": {DIESEL: {"cost_per_kw": 400, "running_cost_per_kwh": 0.6}},
    }
    return mg.Site(**document | tables)


def fixed(site):
    return site.with_sizes({PV: 8, BATTERY: 15, DIESEL: 0.3})
