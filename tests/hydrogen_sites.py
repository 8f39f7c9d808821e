"""Small synthetic sites for the tests of the environment and the DQN."""

import numpy as np

import microgrid as mg
from benchmarks.plants import synthetic_series


def weather(days=10, step_hours=1.0):
    return synthetic_series(np.random.default_rng(0), days, step_hours)


def small_site(data=None, step="1h", *, project=None, battery_kwh=8, **parts):
    """PV, a battery, and hydrogen that is bought and sold at 0.1 a kWh."""
    data = data or weather()
    battery = {"size_kwh": battery_kwh, "charge_efficiency": 1, "discharge_efficiency": 1, "start_fill": 0}
    hydrogen = {"size_kw": 1, "charge_efficiency": 0.5, "discharge_efficiency": 0.5}
    tables = {
        "project": {"discount_rate": 0.02, "lost_load_cost": 2} | (project or {}),
        "load": {"series": mg.series(data["load"], unit="kW", step=step)},
        "pv": {"roof": {"size_kw": 10, "output": mg.series(data["pv"], unit="kW/kWp", step=step)}},
        "battery": {"lfp": battery},
        "hydrogen": {"h2": hydrogen | {"start_kwh": 0, "value_per_kwh": 0.1, "overdraft": True}},
    }
    return mg.Site(**tables | parts)


def tiny_site():
    """Every day: 1 kW of load, and 4 kW of sun from 8:00 to 16:00, with a battery of 8 kWh."""
    hour = np.arange(14 * 24) % 24
    return small_site({"load": np.ones(len(hour)), "pv": 0.4 * ((hour >= 8) & (hour < 16))})
