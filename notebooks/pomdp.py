"""The thesis's experiment on random POMDPs (eqs. 9-13). Nothing in the microgrid package uses it.

A history of length h is the last h observations and the h - 1 actions between them, coded as one
mixed-radix number with the newest observation last. Before a trajectory starts, all of them count as 0.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numba import njit

STEPS = 100


class POMDP(NamedTuple):
    """The first state is uniformly random."""

    transitions: np.ndarray  # [state, action, next state]
    rewards: np.ndarray  # [state, action, next state]
    observations: np.ndarray  # [state, observation]


class Trajectories(NamedTuple):
    observations: np.ndarray  # [trajectory, step], with one step more than the others
    actions: np.ndarray
    rewards: np.ndarray


class Tally(NamedTuple):
    """All that a data set says about histories of one length."""

    counts: np.ndarray  # [history, action, next observation]
    reward_sums: np.ndarray  # [history, action]


Learner = Callable[[Sequence[Tally], float], Sequence[np.ndarray]]


def random_pomdp(rng: np.random.Generator, states: int = 5, actions: int = 2) -> POMDP:
    """A quarter of the transitions can happen, and a state shows its own observation half of the time."""
    shape = (states, actions, states)
    possible = rng.random(shape) < 0.25
    possible |= (
        ~possible.any(2, keepdims=True) & np.eye(states, dtype=bool)[rng.integers(states, size=shape[:2])]
    )
    transitions = possible * rng.random(shape)
    others = rng.random((states, states)) * (1 - np.eye(states))
    return POMDP(
        transitions / transitions.sum(2, keepdims=True),
        rng.uniform(-1, 1, shape),
        (np.eye(states) + others / others.sum(1, keepdims=True)) / 2,
    )


@njit(cache=True)
def _draw(chances, chance):
    for outcome in range(len(chances) - 1):
        chance -= chances[outcome]
        if chance < 0:
            return outcome
    return len(chances) - 1


@njit(cache=True)
def sample(model, count, rng):
    """Trajectories under uniformly random actions."""
    states, choices, _ = model.transitions.shape
    seen, actions = np.empty((count, STEPS + 1), np.int64), np.empty((count, STEPS), np.int64)
    rewards = np.empty((count, STEPS))
    for run in range(count):
        state = int(states * rng.random())
        seen[run, 0] = _draw(model.observations[state], rng.random())
        for step in range(STEPS):
            action = int(choices * rng.random())
            following = _draw(model.transitions[state, action], rng.random())
            actions[run, step], rewards[run, step] = action, model.rewards[state, action, following]
            seen[run, step + 1] = _draw(model.observations[following], rng.random())
            state = following
    return Trajectories(seen, actions, rewards)


@njit(cache=True)
def successors(histories, actions, observations):
    """The history that follows each [history, action, observation]."""
    return (np.arange(histories * actions * observations) % histories).reshape(
        histories, actions, observations
    )


@njit(cache=True)
def tally(model, data, count, length):
    """Count the first `count` trajectories. Only the model's dimensions are read."""
    actions, observations = model.transitions.shape[1], model.observations.shape[1]
    histories = observations * (actions * observations) ** (length - 1)
    after = successors(histories, actions, observations)
    counts, reward_sums = np.zeros(after.shape), np.zeros((histories, actions))
    for run in range(count):
        history = data.observations[run, 0]
        for step in range(data.actions.shape[1]):
            action, seen = data.actions[run, step], data.observations[run, step + 1]
            counts[history, action, seen] += 1
            reward_sums[history, action] += data.rewards[run, step]
            history = after[history, action, seen]
    return Tally(counts, reward_sums)


@njit(cache=True)
def frequentist_q(tallied, discount):
    """Solve the MDP of the observed frequencies. Untried actions earn the mean and lead anywhere."""
    histories, actions, observations = tallied.counts.shape
    after, visits = successors(histories, actions, observations), tallied.counts.sum(2)
    mean_reward = tallied.reward_sums.sum() / visits.sum()
    q, values = np.zeros((histories, actions)), np.zeros(histories)
    while True:
        untried = mean_reward + discount * values.mean()
        best = np.full(histories, -np.inf)
        for history in range(histories):
            for action in range(actions):
                worth = untried
                if visits[history, action]:
                    later = 0.0
                    for seen in range(observations):
                        later += tallied.counts[history, action, seen] * values[after[history, action, seen]]
                    worth = (tallied.reward_sums[history, action] + discount * later) / visits[
                        history, action
                    ]
                q[history, action], best[history] = worth, max(best[history], worth)
        change, values = best - values, best
        # Once all values move alike, the rest is a geometric series.
        if np.ptp(change) < 1e-6:
            return q + change.mean() * discount / (1 - discount)


def frequentist(tallies: Sequence[Tally], discount: float) -> list[np.ndarray]:
    return [frequentist_q(tallied, discount).argmax(1) for tallied in tallies]


def neural(tallies: Sequence[Tally], discount: float, width: int = 16, targets: int = 15) -> np.ndarray:
    """Fitted Q-iteration on one-hot histories, with one hidden layer. Each tally has its own network."""
    import torch

    counts, reward_sums = (
        torch.tensor(np.array(each), dtype=torch.float32) for each in zip(*tallies, strict=True)
    )
    networks, histories, actions, observations = counts.shape
    after = torch.from_numpy(successors(histories, actions, observations))
    inputs = torch.tensor(_one_hot(histories, actions, observations), dtype=torch.float32)
    visits = counts.sum(3)
    shares = visits / visits.sum((1, 2), keepdim=True)
    generator = torch.Generator().manual_seed(0)
    first = (0.3 * torch.randn(networks, width, inputs.shape[0], generator=generator)).requires_grad_()
    last = torch.zeros(networks, actions, width, requires_grad=True)
    optimiser = torch.optim.Adam([first, last], lr=0.02, fused=True)

    def q():
        return (last @ (first @ inputs).relu()).mT

    for _ in range(targets):
        values = q().detach().amax(2)
        values -= (shares.sum(2) * values).sum(1, keepdim=True)  # A common shift changes no choice.
        wanted = (reward_sums + discount * (counts * values[:, after]).sum(3)) / visits.clamp(min=1)
        for _ in range(8):
            optimiser.zero_grad()
            (shares * (q() - wanted).square()).sum().backward()
            optimiser.step()
    return q().argmax(2).numpy()


def _one_hot(histories: int, actions: int, observations: int) -> np.ndarray:
    """[input, history]"""
    radices = [observations]
    while np.prod(radices) < histories:
        radices += [actions, observations]
    digits = np.unravel_index(np.arange(histories), radices)
    return np.vstack([np.eye(radix)[:, digit] for radix, digit in zip(radices, digits, strict=True)])


@njit(cache=True)
def score(model, policy):
    """The expected sum of rewards over a trajectory, exactly. `policy` holds an action for each history."""
    states, actions, _ = model.transitions.shape
    observations = model.observations.shape[1]
    after = successors(len(policy), actions, observations)
    mean_rewards = (model.transitions * model.rewards).sum(2)
    chances = np.zeros((len(policy), states))
    chances[:observations] = model.observations.T / states
    # Histories that differ only in what is about to be forgotten have the same successors.
    kept = max(len(policy) // (actions * observations), 1)
    total = 0.0
    for _ in range(STEPS):
        merged = np.zeros((kept, actions, states))
        for history in range(len(policy)):
            rest, action = history % kept, policy[history]
            for state in range(states):
                merged[rest, action, state] += chances[history, state]
                total += chances[history, state] * mean_rewards[state, action]
        chances[:] = 0
        for rest in range(kept):
            for action in range(actions):
                for following in range(states):
                    chance = 0.0
                    for state in range(states):
                        chance += merged[rest, action, state] * model.transitions[state, action, following]
                    for seen in range(observations):
                        chances[after[rest, action, seen], following] += (
                            chance * model.observations[following, seen]
                        )
    return total


def experiment(
    learner: Learner,
    pomdps: int,
    data_sets: int,
    trajectories: Sequence[int],
    lengths: Sequence[int] = (1, 2, 3),
    discounts: Sequence[float] = (0.95,),
    states: int = 5,
) -> pd.DataFrame:
    """One row for each policy learned. POMDP number n and its data come from seed n, whatever the learner."""
    rows = []
    for seed in range(pomdps):
        rng = np.random.default_rng(seed)
        model = random_pomdp(rng, states)
        data = [sample(model, max(trajectories), rng) for _ in range(data_sets)]
        cases = [(number, count) for number in range(data_sets) for count in trajectories]
        for length in lengths:
            tallies = [tally(model, data[number], count, length) for number, count in cases]
            for discount in discounts:
                for case, policy in zip(cases, learner(tallies, discount), strict=True):
                    rows.append((seed, *case, length, discount, score(model, policy)))
    return pd.DataFrame(rows, columns=["pomdp", "data set", "trajectories", "history", "discount", "score"])


def mean_and_spread(runs: pd.DataFrame, lines: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Eq. 12 and the root of eq. 13, each averaged over the POMDPs."""
    each = runs.groupby(["trajectories", lines, "pomdp"])["score"].agg(["mean", "std"])
    both = each.groupby(["trajectories", lines]).mean()
    return both["mean"].unstack(), both["std"].unstack()
