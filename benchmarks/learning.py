"""Controllers on data that they never saw: `python -m benchmarks.learning [SECTION ...]`.

Every score is added to a file as soon as it is known, and is not worked out again, so sections can be run
apart. Delete the file when the code has changed. `--times` times training, the demo and MPC instead.
"""

import argparse
import json
import os
import tempfile
import time
from pathlib import Path

import pandas as pd
import platformdirs

import microgrid as mg
from benchmarks.common import run_python, timed
from benchmarks.control_cases import CASES, SECTIONS, rye_bill

LEARNERS = ("value", "dqn", "ppo")
FIXED = ("load-following", "inverter", "mpc")
PEER_STEPS = 2_000_000
TITLES = {
    "homes": "Yearly regret, from one month of data",
    "grids": "Per cent above perfect foresight",
    "rye": "NOK by the hackathon's rules",
    "generator": "Yearly operating cost",
    "tank": "Yearly operating cost",
    "belgium": "Yearly operating cost",
}


def trained(case, site, name, seed):
    options = {"forecast": case.forecast, "decide": case.decide, "seed": seed}
    if name == "ppo":
        from benchmarks.peer_sb3 import train_sb3

        return train_sb3(
            site, "PPO", case.train, case.validation or case.train, steps=PEER_STEPS, **options
        ).policy
    return (
        mg.train(site, case.train, case.validation, algorithm=name, **options) if name in LEARNERS else name
    )


def read(file):
    return [json.loads(line) for line in file.read_text().splitlines()] if file.exists() else []


def run(cases, controllers, seeds, file):
    """One seed of every case comes before the next, so that a run that is cut short is still even."""
    done = {(row["case"], row["controller"], row["seed"]) for row in read(file)}
    for seed in range(max(seeds.values())):
        for label, case in cases.items():
            for name in controllers:
                if seed >= seeds.get(name, 1) or (label, name, seed) in done:
                    continue
                site, began = case.site(), time.process_time()
                controller = trained(case, site, name, seed)
                row = {
                    "case": label,
                    "controller": name,
                    "seed": seed,
                    "seconds": time.process_time() - began,
                }
                row["cost"], row["bound"] = case.score(site, controller)
                row["runs_rule"] = bool(getattr(controller, "rule", None))
                with file.open("a") as lines:
                    print(json.dumps(row), file=lines)


def show(section, file):
    cases, rows = (
        SECTIONS[section],
        pd.DataFrame(read(file), columns=["case", "controller", "seed", "cost", "bound"]),
    )
    rows = rows[rows["case"].isin(cases)]
    if rows.empty:
        return
    regret, digits = rows["cost"] - rows["bound"], {"grids": 2, "rye": 0, "generator": 0}.get(section, 1)
    rows = rows.assign(
        figure={"homes": regret, "grids": 100 * regret / rows["bound"]}.get(section, rows["cost"])
    )
    if section == "homes":
        sums = rows.groupby(["controller", "seed"])["figure"].sum(min_count=len(cases)).dropna()
        rows = pd.concat([rows, sums.reset_index().assign(case="sum")])

    def spread(figures):
        mean = f"{figures.mean():,.{digits}f}"
        return f"{mean} ± {figures.std():,.{digits}f} ({len(figures)})" if len(figures) > 1 else mean

    table = rows.groupby(["case", "controller"])["figure"].agg(spread).unstack()
    table = table.reindex([each for each in (*cases, "sum") if each in table.index])
    table = table[[name for name in (*LEARNERS, *FIXED) if name in table]]
    table["published"] = pd.Series({label: case.published for label, case in cases.items()})
    if section not in ("homes", "grids"):
        table["bound"] = rows.groupby("case")["bound"].last().astype(float).round(digits)
    print(f"\n{section}. {TITLES[section]}: mean ± standard deviation (seeds)")
    print(table.dropna(axis=1, how="all").rename_axis(index=None, columns=None).to_string(na_rep=""))
    if section == "rye":
        print(f"Doing nothing costs {rye_bill(0.0):,.2f}.")


def show_times():
    """Of whole commands, with nothing compiled yet and then again. MPC's are of the library."""
    with tempfile.TemporaryDirectory() as folder:
        years = ("--train-years", 1, "--validation-years", 2)
        commands = {
            "Training on the Belgian year": (
                "train",
                CASES / "belgium-control.toml",
                *years,
                "--out",
                "policy",
            ),
            "The demo": ("demo",),
        }
        for label, command in commands.items():
            options = {"cwd": folder, "env": os.environ | {"NUMBA_CACHE_DIR": f"{folder}/{command[0]}"}}
            first, later = (run_python("-m", "microgrid", *command, **options)[1] for _ in range(2))
            print(f"{label} takes {later:.1f} s. The first run compiles for {first - later:.1f} s more.")
    for name in ("belgium", "generator"):
        site = SECTIONS[name][name].site()
        mg.evaluate(site, "mpc", "days 1-2", train_years="days 3-40")
        seconds = timed(mg.evaluate, site, "mpc", 2, train_years=1)[1]
        print(f"A year of MPC, with its tuning and the bound, on {name}: {seconds:.1f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sections", nargs="*", help=f"of {', '.join(SECTIONS)}; all by default")
    parser.add_argument(
        "--controllers",
        default=",".join(("value", *FIXED)),
        help="by default %(default)s. Also dqn, on sites with hydrogen, and Stable-Baselines3's ppo",
    )
    parser.add_argument("--seeds", type=int, default=5, help="how many, from 0; 0 only shows what is known")
    parser.add_argument("--peer-seeds", type=int, default=3)
    cached = platformdirs.user_cache_path("microgrid", ensure_exists=True) / "learning.jsonl"
    parser.add_argument("--results", type=Path, default=cached, help="by default %(default)s")
    parser.add_argument("--times", action="store_true")
    given = parser.parse_args()
    if unknown := set(given.sections) - set(SECTIONS):
        parser.error(f"there is no section {unknown.pop()}")
    if given.times:
        show_times()
        return
    seeds = {"value": given.seeds, "dqn": given.seeds, "ppo": given.peer_seeds}
    for section in given.sections or SECTIONS:
        if given.seeds:
            run(SECTIONS[section], given.controllers.split(","), seeds, given.results)
        show(section, given.results)


if __name__ == "__main__":
    main()
