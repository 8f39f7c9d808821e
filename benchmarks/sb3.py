"""Our DQN beside Stable-Baselines3's DQN and PPO, with the thesis's three actions and the same inputs.

    python -m benchmarks.sb3 data/belgium-control.toml --test-years 3 --seeds 0 1 2 3 4 --forecast perfect

Times are of one core. Ours include validation, and Stable-Baselines3's leave it out.
"""

import argparse
import copy
import math
import time
from typing import NamedTuple

import pandas as pd
import torch
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_vec_env

import microgrid as mg
from microgrid.rl import dqn

COPIES = 8
EPISODE_HOURS = 30 * 24


class Trained(NamedTuple):
    policy: mg.Policy
    steps: int
    seconds: float
    samples: int  # transitions that passed through a gradient step, counted each time


class _Selection(BaseCallback):
    """Stops at the budget, and keeps the weights that cost least on the validation years."""

    def __init__(self, validation, seconds, steps, checks):
        super().__init__()
        self.validation, self.budget, self.checks = validation, (seconds, steps), checks
        self.seconds = self.done = self.checked = 0
        self.best_cost, self.best = math.inf, None

    def _on_training_start(self):
        self.began = time.process_time()

    def _on_step(self):
        self.seconds = time.process_time() - self.began
        self.done = min(max(self.seconds / self.budget[0], self.num_timesteps / self.budget[1]), 1.0)
        if self.done >= (self.checked + 1) / self.checks:
            self.checked += 1
            if (cost := self._validation_cost()) < self.best_cost:
                self.best_cost, self.best = cost, copy.deepcopy(self.model.policy.state_dict())
            self.began = time.process_time() - self.seconds
        return self.done < 1

    def _validation_cost(self):
        (observation, _), cost, is_over = self.validation.reset(), 0.0, False
        while not is_over:
            action, _ = self.model.predict(observation, deterministic=True)
            observation, reward, _, is_over, _ = self.validation.step(action)
            cost -= reward
        return cost


def train_sb3(
    site,
    algorithm,
    train_years,
    validation_years,
    *,
    seconds=None,
    steps=None,
    forecast=None,
    seed=0,
    checks=20,
):
    """Train "DQN" or "PPO" for `seconds` of CPU or for `steps`, and keep the best of `checks` validations."""
    if seconds is None and steps is None:
        raise ValueError("give seconds or steps")
    torch.set_num_threads(1)
    shared = {"actions": "discrete", "forecast": forecast}
    env = make_vec_env(
        lambda: mg.make_env(site, train_years, episode_hours=EPISODE_HOURS, **shared), COPIES, seed
    )
    validation = mg.make_env(site, validation_years, train_years=train_years, **shared)
    selection = _Selection(validation, seconds or math.inf, steps or math.inf, checks)

    # The schedules follow the budget, which Stable-Baselines3 could only count in steps.
    common = {"gamma": 0.98, "seed": seed, "learning_rate": lambda _: 1e-3 * 0.1**selection.done}
    if algorithm == "DQN":
        # A batch of 64 every 8 steps is its default of 8 samples a step, at half the overhead.
        model = DQN(
            "MlpPolicy",
            env,
            buffer_size=200_000,
            batch_size=64,
            train_freq=1,
            target_update_interval=2000,
            **common,
        )
        model.exploration_schedule = lambda _: max(0.05, 1 - 5 * selection.done)
        samples_per_step = model.batch_size / COPIES
    else:
        model = PPO("MlpPolicy", env, n_steps=512, batch_size=256, **common)
        samples_per_step = model.n_epochs
    model.learn(10**12, selection)
    model.policy.load_state_dict(selection.best)
    policy = validation.as_policy(model, f"sb3-{algorithm.lower()}")
    return Trained(
        policy, model.num_timesteps, selection.seconds, round(model.num_timesteps * samples_per_step)
    )


def train_ours(site, train_years, validation_years, **options):
    began = time.process_time()
    policy = mg.train(site, train_years, validation_years, algorithm="dqn", **options)
    seconds, last = time.process_time() - began, policy.curve[-1]
    samples = last["epoch"] * dqn.TARGETS_PER_EPOCH * dqn.UPDATES_PER_TARGET * dqn.BATCH_SIZE
    return Trained(policy, int(last["steps"]), seconds, samples)


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("site")
    parser.add_argument("--train-years", default="1")
    parser.add_argument("--validation-years", default="2")
    parser.add_argument("--test-years", required=True)
    parser.add_argument("--forecast")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument("--peers", nargs="*", choices=["DQN", "PPO"], default=["DQN", "PPO"])
    parser.add_argument("--seconds", type=float, default=440, help="for each run of a peer")
    parser.add_argument("--checks", type=int, default=20, help="validations in each run of a peer")
    parser.add_argument("--epochs", type=int, help="for our DQN, in place of its default")
    given = parser.parse_args(arguments)

    site, years = mg.load_site(given.site), (given.train_years, given.validation_years)
    train_ours(site, *years, epochs=1)  # so that no run pays for compiling and importing
    rows = []
    for seed in given.seeds:
        common = {"forecast": given.forecast, "seed": seed}
        runs = [train_ours(site, *years, **common, **({"epochs": given.epochs} if given.epochs else {}))]
        for peer in given.peers:
            runs.append(train_sb3(site, peer, *years, seconds=given.seconds, checks=given.checks, **common))
        result = mg.evaluate(site, [run.policy for run in runs], given.test_years, train_years=years[0])
        for run, score in zip(runs, result.policies, strict=True):
            rates = (run.steps / run.seconds, run.samples / run.seconds)
            rows.append((score.name, score.operating_cost, run.seconds, *rates))
            print(f"seed {seed}, {score.name}: {score.operating_cost:.1f} in {run.seconds:.0f} s", flush=True)

    by_learner = pd.DataFrame(rows, columns=["learner", "cost", "seconds", "steps/s", "samples/s"]).groupby(
        "learner"
    )
    table = by_learner.mean()
    table.insert(1, "cost sd", by_learner["cost"].std())
    for rate in ("steps/s", "samples/s"):
        table[f"our {rate} over its"] = table.loc["dqn", rate] / table[rate]
    bound = result.bound.operating_cost
    print(f"\nYears {given.test_years}, forecast {given.forecast or 'none'}, bound {bound:.1f}")
    print(table.to_string(float_format="{:,.1f}".format, na_rep=""))
    if any(score.trained_on_test_data for score in result.policies):
        print("These years were used for training or validation, so the costs are optimistic.")


if __name__ == "__main__":
    main()
