"""Learned controllers: `python -m benchmarks.learning [belgium forecast tank rye citylearn] [--develop]`.

`belgium` and `forecast` run both learners beside Stable-Baselines3, without and with the exact forecast.
The others run the default learner beside the rules and MPC. `--develop` leaves the test data alone.
Times are of one core. Ours include validation.
"""

import argparse
import shutil
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

import microgrid as mg
from benchmarks.common import REFERENCE, run_python, timed
from benchmarks.peer_sb3 import Trained, train_sb3

CONTROL_CASE = REFERENCE / "cases" / "belgium-control.toml"
OTHERS = ["load-following", "threshold", "mpc"]


def train_ours(site, algorithm, train, validation, **options):
    began = time.process_time()
    policy = mg.train(site, train, validation, algorithm=algorithm, **options)
    return Trained(policy, policy.curve[-1].get("steps"), time.process_time() - began)


def compare(title, site, train, validation, test, given, forecast=None, with_peers=False):
    runs = []
    for algorithm, least in [("value", {"rounds": 1}), *[("dqn", {"epochs": 1})] * with_peers]:
        mg.train(site, train, validation, algorithm=algorithm, **least)  # so that no run pays for compiling
        for seed in range(given.seeds):
            runs.append(train_ours(site, algorithm, train, validation, forecast=forecast, seed=seed))
    for peer in ("DQN", "PPO") * with_peers:
        for seed in range(given.peer_seeds):
            options = {"seconds": given.peer_seconds, "forecast": forecast, "seed": seed}
            runs.append(train_sb3(site, peer, train, validation, **options))
    policies = [*(run.policy for run in runs), *OTHERS]
    evaluation = mg.evaluate(site, policies, test, train_years=train, forecast=forecast)
    show(f"{title}, forecast {forecast or 'none'}", evaluation, runs)


def show(title, evaluation, runs):
    scores = pd.DataFrame(
        [(score.name, score.operating_cost, score.regret) for score in evaluation.policies],
        columns=["controller", "cost", "regret"],
    )
    scores["seconds"] = pd.Series([run.seconds for run in runs])
    scores["steps/s"] = pd.Series([run.steps for run in runs], dtype=float) / scores["seconds"]
    by_controller = scores.groupby("controller", sort=False)
    table = by_controller.mean()
    table.insert(1, "sd", by_controller["cost"].std())
    table["value's regret over its"] = (table.loc["value", "regret"] / table["regret"]).map("{:.2f}".format)
    table["cost by seed"] = by_controller["cost"].agg(lambda costs: ", ".join(map("{:.1f}".format, costs)))
    bound = evaluation.bound
    currency = evaluation.site.project.currency
    print(f"\n{title}: {bound.table.period.label}, bound {bound.operating_cost:,.1f} {currency}/year")
    print(table.to_string(float_format="{:,.1f}".format, na_rep=""))
    if any(score.trained_on_test_data for score in evaluation.policies):
        print("These data were used for training or validation, so the costs are optimistic.")
    sys.stdout.flush()


def belgian_test_year(given):
    return 2 if given.develop else 3


def belgium(given, forecast=None):
    site = mg.load_site(CONTROL_CASE)
    compare("belgium-control", site, 1, 2, belgian_test_year(given), given, forecast, with_peers=True)
    with tempfile.TemporaryDirectory() as folder:
        options = ["--train-years", 1, "--validation-years", 2, "--forecast", forecast or "none"]
        _, seconds, _ = run_python("-m", "microgrid", "train", CONTROL_CASE, *options, "--out", f"{folder}/p")
    print(f"value, as a whole command: {seconds:.1f} s")
    print(f"A year of mpc, with its bound: {timed(mg.evaluate, site, 'mpc', 2, forecast=forecast)[1]:.1f} s")


def forecast(given):
    belgium(given, "perfect")


def tank(given):
    sizes = {"pv.roof.size_kw": 12, "battery.lfp.size_kwh": 15, "hydrogen.h2.size_kw": 1.1}
    site = mg.load_site(REFERENCE / "cases" / "belgium.toml", sizes | {"hydrogen.h2.tank_kwh": 1500})
    compare("Belgium with a real tank", site, 1, 2, belgian_test_year(given), given)


def rye(given):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "rye").symlink_to(REFERENCE / "data" / "sites" / "rye")
        site = mg.load_site(shutil.copy(Path(__file__).parents[1] / "data" / "rye.toml", folder))
    train, test = ("..2020-12-31", "2021-01") if given.develop else ("..2021-01-31", "2021-02-01..")
    compare("Rye", site, train, None, test, given)


def citylearn(given):
    sizes = {"pv.roof.size_kw": 5.657, "battery.home.size_kwh": 11.687}
    site = mg.load_site(REFERENCE / "cases" / "citylearn.toml", sizes)
    # The data run from August: the test is April to July.
    train, test = ("days 1-184", "days 185-243") if given.develop else ("days 1-243", "days 244-365")
    compare("citylearn", site, train, None, test, given)


def main():
    sections = {section.__name__: section for section in (belgium, forecast, tank, rye, citylearn)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sections", nargs="*", help=f"of {', '.join(sections)}; all by default")
    parser.add_argument("--seeds", type=int, default=5, help="how many, from 0")
    parser.add_argument("--peer-seeds", type=int, default=1, help="for Stable-Baselines3; 0 leaves it out")
    parser.add_argument("--peer-seconds", type=float, default=440)
    parser.add_argument("--develop", action="store_true")
    given = parser.parse_args()
    if unknown := set(given.sections) - set(sections):
        parser.error(f"there is no section {unknown.pop()}")
    for name in given.sections or sections:
        sections[name](given)


if __name__ == "__main__":
    main()
