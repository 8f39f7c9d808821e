"""Seeded random plants on synthetic series, for the tests and for timing on sites that nobody tuned to."""

import numpy as np
from scipy.signal import lfilter

import microgrid as mg


def synthetic_series(rng, days, step_hours=1.0):
    """Load in kW, PV and wind in kW/kW, and a price per kWh, each with a day, a season and weather."""
    hours = np.arange(round(days * 24 / step_hours)) * step_hours
    clock, summer = hours % 24, -np.cos(2 * np.pi * hours / 8760)

    def weather(memory_hours):
        keep = np.exp(-1 / memory_hours)
        hourly = lfilter([np.sqrt(1 - keep**2)], [1, -keep], rng.standard_normal(round(days * 24) + 200))
        return np.interp(hours, np.arange(len(hourly) - 200), hourly[200:])

    peaks = np.exp(-(((clock - 8) / 2) ** 2)) + 1.5 * np.exp(-(((clock - 19) / 2.5) ** 2))
    sun = np.maximum(np.cos((clock - 12) * np.pi / 12) - 0.1 + 0.25 * summer, 0.0)
    return {
        "load": (0.5 + peaks) * (1 - 0.15 * summer) * np.exp(0.15 * weather(3)),
        "pv": 0.8 * sun / (1 + np.exp(-0.7 - 1.5 * weather(30))),
        "wind": np.clip(0.25 - 0.07 * summer + 0.3 * weather(20), 0.0, 1.0),
        "price": 0.2 + 0.1 * peaks + 0.03 * np.tanh(weather(50)),
    }


def random_site(seed, days=7, *, step_hours=1.0, every_part=False, fixed=False, odd_prices=False):
    """A site with a random choice of parts and options. With `fixed`, every size is stated."""
    rng = np.random.default_rng(seed)
    data = synthetic_series(np.random.default_rng([seed, 1]), days, step_hours)
    step = f"{round(step_hours * 60)}min"

    def has(chance=0.5):
        return bool(rng.random() < chance) or every_part

    def sometimes(chance=0.35, **keys):
        return keys if has(chance) else {}

    def about(value):
        return value * rng.uniform(0.6, 1.4)

    def series(values, unit):
        return mg.series(values, unit=unit, step=step)

    def sized(unit, cost, size):
        table = {f"cost_per_{unit}": about(cost), "life_years": int(rng.integers(8, 30))}
        table |= sometimes(**{f"upkeep_per_{unit}_year": about(0.01 * cost)})
        choice = 1.0 if every_part else rng.random()
        if fixed or choice < 0.15:
            return table | {f"size_{unit}": about(size)}
        if choice < 0.3:
            return table | {f"existing_{unit}": about(0.2 * size)}
        if choice < 0.45:
            return table | {f"min_size_{unit}": about(0.1 * size), f"max_size_{unit}": about(size)}
        return table

    def storage(efficiency):
        ways = {f"{way}_efficiency": efficiency + rng.uniform(-0.05, 0.05) for way in ("charge", "discharge")}
        return (
            ways
            | sometimes(retention_per_month=rng.uniform(0.9, 1))
            | sometimes(wear_cost_per_kwh=about(0.02))
        )

    def battery():
        table = sized("kwh", 350, 8) | storage(0.92) | sometimes(min_fill=about(0.15))
        return table | sometimes(c_rate=about(0.5)) | sometimes(power=sized("kw", 150, 3))

    def hydrogen():
        table = storage(0.6) | {"rated_on": str(rng.choice(["electric", "hydrogen"]))}
        apart = {"electrolyser": sized("kw", 900, 1), "fuel_cell": sized("kw", 1200, 0.7)}
        return table | (apart if has() else sized("kw", 2000, 1)) | sometimes(0.6, tank=sized("kwh", 4, 60))

    def generator():
        fuel = {"fuel_price_per_litre": about(1.6), "fuel_litres_per_kwh": about(0.28)}
        return sized("kw", 500, 1.2) | fuel | sometimes(running_cost_per_kwh=about(0.03))

    def grid():
        is_down = np.repeat(rng.random(days * 4) < 0.05, round(6 / step_hours))
        price = data["price"] - (0.3 * (data["wind"] > 0.45) if odd_prices else 0)
        return (
            {"import_price": series(price, "per kWh"), "co2_kg_per_kwh": about(0.4)}
            | sometimes(0.7, export_price=about(0.25 if odd_prices else 0.05), export_limit_kw=about(2))
            | sometimes(import_limit_kw=about(1.5))
            | sometimes(demand_charge_per_kw_month=about(10))
            | sometimes(outages=mg.series(is_down.astype(float), step=step))
        )

    def named(name, make, first, second):
        return {
            f"{name}{n}": make()
            for n, chance in ((1, first), (2, second))
            if rng.random() < chance or (every_part and n == 1)
        }

    def array():
        output = np.roll(data["pv"], round(rng.integers(-2, 3) / step_hours))
        return sized("kw", 1000, 5) | {"output": series(output, "kW/kWp")}

    is_critical = has(0.3)
    site = {
        "project": {
            "years": int(rng.integers(10, 30)),
            "discount_rate": about(0.05),
            "lost_load_cost": about(2),
        }
        | sometimes(fixed_cost=about(2000))
        | sometimes(price_escalation_per_year=about(0.02))
        | ({"critical_lost_load_cost": 10.0} if is_critical else {}),
        "load": {"series": series(data["load"], "kW"), "critical_share": 0.3 * is_critical},
        "pv": named("pv", array, 0.95, 0.3),
        "wind": named(
            "wind", lambda: sized("kw", 2500, 2) | {"output": series(data["wind"], "kW/kW")}, 0.4, 0
        ),
        "battery": named("battery", battery, 0.9, 0.25),
        "hydrogen": named("hydrogen", hydrogen, 0.5, 0.15),
        "generator": named("generator", generator, 0.4, 0.15),
        "grid": grid() if has() or odd_prices else {},
    }
    if not fixed and has(0.5):
        if not every_part:
            # A requirement needs parts that can grow to meet it.
            site["pv"]["spare"] = {"cost_per_kw": 1500, "output": series(data["pv"], "kW/kWp")}
            site["battery"]["reserve"] = {"cost_per_kwh": 600} | storage(0.9)
        site["requirements"] = (
            sometimes(0.5, max_unserved_share=about(0.002))
            | sometimes(0.5, min_renewable_share=rng.uniform(0.5, 0.9))
            | sometimes(0.5, max_co2_kg_per_year=about(800))
        )
    return mg.Site(**site)
