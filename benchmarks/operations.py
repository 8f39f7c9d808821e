"""Every public operation, through the library and the command line: `python -m benchmarks.operations`.

The small site is the built-in business: one hourly year. The large one is the built-in island: three years,
with PV, wind, battery, hydrogen and diesel. The solver was tuned on neither. Cold is a command that has
nothing compiled yet, and is timed on the small site alone, since compiling does not depend on the site.
"""

import os
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import microgrid as mg
from benchmarks.common import run_python, timed

SITES = {"small": "business", "large": "island"}
SIZED = ["--sizes", "sizes.json"]
COSTS = [0.5, 1, 2, 5]
# The command's arguments after the site, the same call in the library, and whether it compiles anything.
OPERATIONS = {
    "size": (["--out", "sizes.json"], lambda site, design: mg.size(site), False),
    "operate": (SIZED, lambda site, design: mg.operate(design), False),
    "evaluate": (SIZED, lambda site, design: mg.evaluate(design), True),
    "evaluate mpc, one year": (
        [*SIZED, "--policy", "mpc", "--years", "1"],
        lambda site, design: mg.evaluate(design, "mpc", 1),
        False,
    ),
    "train 10 rounds": (
        [*SIZED, "--option", "rounds=10", "--out", "policy"],
        lambda site, design: mg.train(design, rounds=10),
        True,
    ),
    "sweep 4 points, one year": (
        ["--years", "1", "--vary", f"project.lost_load_cost={','.join(map(str, COSTS))}"],
        lambda site, design: mg.sweep(site, {"project.lost_load_cost": COSTS}, 1),
        False,
    ),
    "size for load-following": (
        ["--controller", "load-following"],
        lambda site, design: mg.size_for_controller(site),
        False,
    ),
    "risk": (SIZED, lambda site, design: mg.risk(design), False),
    "outages": (SIZED, lambda site, design: mg.outage_survival(design), True),
    "report one year": (
        [*SIZED, "--years", "1", "--out", "page.html"],
        lambda site, design: mg.write_report(design, site.folder / "page.html", years=1),
        False,
    ),
}


def measure(template, folder, with_cold):
    def command(*arguments, **environment):
        return run_python("-m", "microgrid", *arguments, cwd=folder, env=os.environ | environment)[1]

    seconds = {"--help": {"command": command("--help")}}
    seconds["init"] = {"command": command("init", "site.toml", "--template", template)}
    site = mg.load_site(folder / "site.toml")
    seconds["init"]["library"] = timed(mg.example_site, template)[1]
    load_kw = site.timeline.columns[next(iter(site.loads))]
    stamps = pd.date_range("2021-01-01", periods=4 * len(load_kw), freq="15min", name="time")
    pd.DataFrame({"load (kW)": np.repeat(load_kw, 4).round(3)}, stamps).to_csv(folder / "meter.csv")
    inspect = mg.inspect_file
    seconds["inspect"] = {
        "library": timed(inspect, folder / "meter.csv")[1],
        "command": command("inspect", "meter.csv"),
    }
    sizes = mg.size(site).sizes
    for name, (arguments, call, compiles) in OPERATIONS.items():
        words = [name.split()[0], "site.toml", *arguments]
        seconds[name] = {}
        if compiles and with_cold:
            with tempfile.TemporaryDirectory() as cache:
                seconds[name]["cold"] = command(*words, NUMBA_CACHE_DIR=cache)
            call(site, site.with_sizes(sizes))  # loads the compiled code
        seconds[name]["library"] = timed(call, site, site.with_sizes(sizes))[1]
        seconds[name]["command"] = command(*words)
        print(template, name, {way: round(each, 2) for way, each in seconds[name].items()}, flush=True)
    return pd.DataFrame(seconds).T


def main():
    tables = {}
    for label, template in SITES.items():
        with tempfile.TemporaryDirectory() as folder:
            tables[label] = measure(template, Path(folder), label == "small")
    print("\nSeconds\n" + pd.concat(tables, axis=1).to_string(float_format="{:.2f}".format, na_rep=""))


if __name__ == "__main__":
    main()
