"""The default learner: `python -m benchmarks.learning [belgium tank rye citylearn peer] [--develop]`.

It needs the reference cases, in the folder that MICROGRID_REFERENCE names. `--develop` scores on data that
are not the test data. `peer` times one whole `microgrid train` command, imports and all, and gives
Stable-Baselines3 ten times as long.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

import microgrid as mg

REFERENCE = Path(os.environ.get("MICROGRID_REFERENCE", Path(__file__).parents[2] / "shared")).resolve()
CONTROL_CASE = REFERENCE / "cases" / "belgium-control.toml"
RULES = ["load-following", "threshold"]
PEER_TIME_RATIO = 10


def show(title, evaluation, seconds):
    rows = [(score.name, score.operating_cost, score.regret) for score in evaluation.policies]
    runs = pd.DataFrame(rows, columns=["controller", "cost", "regret"]).groupby("controller", sort=False)
    table = runs.mean()
    table.insert(1, "sd", runs["cost"].std())
    table["value's regret over its"] = (table.loc["value", "regret"] / table["regret"]).map("{:.2f}".format)
    period, bound = evaluation.bound.table.period, evaluation.bound.operating_cost
    print(f"\n{title}: {period.label}, bound {bound:,.1f} {evaluation.site.project.currency}/year")
    print(table.to_string(float_format="{:,.1f}".format, na_rep=""))
    by_seed = ", ".join(f"{cost:,.1f}" for name, cost, _ in rows if name == "value")
    print(f"value by seed: {by_seed}; {seconds:.0f} s each")
    if any(score.trained_on_test_data for score in evaluation.policies):
        print("These data were used for training or validation, so the costs are optimistic.")
    sys.stdout.flush()


def compare(title, site, train, validation, test, others, given, forecast=None):
    began = time.process_time()
    policies = [
        mg.train(site, train, validation, forecast=forecast, seed=seed, **given.options)
        for seed in range(given.seeds)
    ]
    seconds = (time.process_time() - began) / given.seeds
    evaluation = mg.evaluate(site, [*policies, *others], test, train_years=train, forecast=forecast)
    show(f"{title}, forecast {forecast or 'none'}", evaluation, seconds)


def belgian_test_year(given):
    return 2 if given.develop else 3


def belgium(given):
    site = mg.load_site(CONTROL_CASE)
    for forecast in (None, "perfect"):
        compare("belgium-control", site, 1, 2, belgian_test_year(given), RULES, given, forecast)


def tank(given):
    sizes = {"pv.roof.size_kw": 12, "battery.lfp.size_kwh": 15, "hydrogen.h2.size_kw": 1.1}
    site = mg.load_site(REFERENCE / "cases" / "belgium.toml", sizes | {"hydrogen.h2.tank_kwh": 1500})
    compare("Belgium with a real tank", site, 1, 2, belgian_test_year(given), [*RULES, "mpc"], given)


def rye(given):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "rye").symlink_to(REFERENCE / "data" / "sites" / "rye")
        site = mg.load_site(shutil.copy(Path(__file__).parents[1] / "data" / "rye.toml", folder))
    train, test = ("..2020-12-30", "2021-01") if given.develop else ("..2021-01-30", "2021-02-01..")
    compare("Rye", site, train, None, test, [*RULES, "mpc"], given)


def citylearn(given):
    sizes = {"pv.roof.size_kw": 5.657, "battery.home.size_kwh": 11.687}
    site = mg.load_site(REFERENCE / "cases" / "citylearn.toml", sizes)
    # The data run from August: the test is April to July.
    train, test = ("days 1-184", "days 185-243") if given.develop else ("days 1-243", "days 244-365")
    compare("citylearn", site, train, None, test, [*RULES, "mpc"], given)


def peer(given):
    from benchmarks.sb3 import train_sb3

    site = mg.load_site(CONTROL_CASE)
    mg.train(site, 1, 2, rounds=1)  # fills numba's cache
    for forecast in (None, "perfect"):
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "value")
            command = [sys.executable, "-m", "microgrid", "train", CONTROL_CASE, "--out", file]
            command += ["--train-years", "1", "--validation-years", "2", "--forecast", forecast or "none"]
            command += [f"--option={key}={value}" for key, value in given.options.items()]
            began = time.perf_counter()
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
            seconds = time.perf_counter() - began
            policies = [mg.load_policy(file)]
        for algorithm in ("DQN", "PPO"):
            budget = PEER_TIME_RATIO * seconds
            policies.append(train_sb3(site, algorithm, 1, 2, seconds=budget, forecast=forecast).policy)
        evaluation = mg.evaluate(site, policies, belgian_test_year(given), train_years=1, forecast=forecast)
        title = f"Stable-Baselines3 with {PEER_TIME_RATIO}x the time, forecast {forecast or 'none'}"
        show(title, evaluation, seconds)


def main():
    sections = {section.__name__: section for section in (belgium, tank, rye, citylearn, peer)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sections", nargs="*", help=f"of {', '.join(sections)}; all by default")
    parser.add_argument("--seeds", type=int, default=5, help="how many, from 0")
    parser.add_argument("--rounds", type=int, help="in place of the learner's default")
    parser.add_argument("--develop", action="store_true")
    given = parser.parse_args()
    if unknown := set(given.sections) - set(sections):
        parser.error(f"there is no section {unknown.pop()}")
    given.options = {"rounds": given.rounds} if given.rounds else {}
    for name in given.sections or sections:
        sections[name](given)


if __name__ == "__main__":
    main()
