"""What an agent's action commands: the thesis's three hydrogen actions, or a number for each part."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from microgrid.errors import InputError
from microgrid.model.plant import Plant
from microgrid.model.ratings import Ratings, Record, rate
from microgrid.policies.live import Decider, Moment
from microgrid.schema import suggest
from microgrid.simulator.jit import compiled_inner
from microgrid.simulator.limits import (
    feasible_generator_kw,
    feasible_store_kw,
    most_charge_kw,
    most_discharge_kw,
)

HYDROGEN_ACTIONS = ("discharge", "idle", "charge")
ACTION_KINDS = ("discrete", "continuous")


class Actions(NamedTuple):
    is_discrete: bool  # one of `HYDROGEN_ACTIONS` for all the driven parts, or else a number for each
    driven: np.ndarray  # positions among the commands; every other part balances the bus

    def checked(self, given: Any, count: int) -> np.ndarray:
        """The actions of `count` plants, a row each."""
        width = 1 if self.is_discrete else len(self.driven)
        try:
            rows = np.array(np.asarray(given), float, order="C").reshape(count, width)
            if _are_actions(rows, self.is_discrete):
                return rows
        except ValueError, TypeError:
            pass
        wanted = "0 (discharge), 1 (idle) or 2 (charge)"
        if not self.is_discrete:
            wanted = f"{width} number{'s' * (width > 1)} from -1 to 1"
        raise InputError(
            f"The action is {given!r}. Give {wanted}{f' for each of {count} plants' * (count > 1)}."
        )

    def commands_kw(self, ratings: Ratings, action: Any, short_kw: float, state: np.ndarray) -> np.ndarray:
        """One plant's commands, where the load exceeds the production by `short_kw`."""
        commands_kw = np.empty(ratings.terms["flow_count"][0] - 1)
        set_commands(ratings, self, self.checked(action, 1)[0], short_kw, state, commands_kw)
        return commands_kw

    def live(self, agent: Callable[[Moment], Any]) -> Decider:
        """A `Policy.decider`, from a function that gives an action. That holds for the policy's step."""
        action = None

        def decide(moment: Moment) -> np.ndarray:
            nonlocal action
            action, seen = agent(moment) if moment.begins_step else action, moment.seen
            return self.commands_kw(moment.ratings, action, seen.load_kw - seen.production_kw, seen.state)

        return decide


@compiled_inner
def _are_actions(rows: np.ndarray, is_discrete: bool) -> bool:
    for row in rows:
        for value in row:
            if not math.isfinite(value) or (is_discrete and value not in (0.0, 1.0, 2.0)):
                return False
    return True


def choose_actions(plant: Plant, choice: str | None) -> Actions:
    """By default the three actions, where the plant has hydrogen for them to drive."""
    default = "discrete" if len(_working_hydrogen(plant)) else "continuous"
    kind = default if choice is None else str(choice).strip().lower()
    if kind not in ACTION_KINDS:
        raise InputError(f"There are no {choice} actions. {suggest(kind, ACTION_KINDS)}")
    if kind == "discrete":
        return hydrogen_actions(plant, 'Use actions="continuous".')
    return Actions(False, _parts_with_a_choice(plant))


def _working_hydrogen(plant: Plant) -> np.ndarray:
    """The position, among the commands, of each hydrogen system that has any power."""
    stores = rate(plant, 1.0).stores
    has_power = stores["charge_limit_kw"] + stores["discharge_limit_kw"] > 0
    return np.flatnonzero(stores["is_seasonal"] & has_power & (stores["capacity_kwh"] > stores["lowest_kwh"]))


def hydrogen_actions(plant: Plant, cure: str) -> Actions:
    if not len(driven := _working_hydrogen(plant)):
        raise InputError(
            "The three actions (discharge, idle, charge) drive hydrogen, and this site has no hydrogen "
            f"system with a size above 0. {cure}"
        )
    return Actions(True, driven)


def _parts_with_a_choice(plant: Plant) -> np.ndarray:
    """The part behind each continuous action: hydrogen, then generators, flexible loads and batteries."""
    stores, generators, flexible, _ = rate(plant, 1.0)
    driven = [*_working_hydrogen(plant), *generators["flow"][generators["size_kw"] > 0]]
    driven += [*flexible["flow"]]
    batteries = np.flatnonzero(~stores["is_seasonal"] & (stores["capacity_kwh"] > 0))
    # Otherwise a battery does best to take whatever the other parts leave, and an action could only harm.
    has_choice = plant.can_import or plant.can_export or plant.project.critical_lost_load_cost is not None
    if has_choice or len(batteries) > 1 or not driven:
        driven += [*batteries]
    if not driven:
        raise InputError("This site has no store or generator, so an agent has nothing to decide. Add one.")
    return np.array(driven, int)


@compiled_inner
def set_commands(
    plant: Ratings,
    actions: Actions,
    action: np.ndarray,
    short_kw: float,
    state: np.ndarray,
    commands_kw: np.ndarray,
) -> None:
    """`action` is a row of `Actions.checked`, and `short_kw` the load less the production."""
    commands_kw[:] = np.nan
    for position, flow in enumerate(actions.driven):
        share = 1.0 - action[0] if actions.is_discrete else min(max(action[position], -1.0), 1.0)
        for generator in plant.generators:
            if generator.flow == flow and share > 0.0:
                commands_kw[flow] = feasible_generator_kw(generator, share * generator.size_kw)
                short_kw -= commands_kw[flow]
        for load in plant.flexible:
            if load.flow == flow and share > 0.0:
                commands_kw[flow] = -share * load.max_kw
        for store in plant.stores:
            if store.flow == flow:
                commands_kw[flow] = _store_kw(store, state[store.level_at], share, short_kw)
                short_kw -= commands_kw[flow]


@compiled_inner
def _store_kw(store: Record, level_kwh: float, share: float, short_kw: float) -> float:
    if store.is_seasonal:
        rating_kw = store.discharge_limit_kw if share > 0.0 else store.charge_limit_kw
        return feasible_store_kw(store, level_kwh, share * rating_kw)
    # 0 follows the load, which a share of the rating could never match exactly.
    following_kw = feasible_store_kw(store, level_kwh, short_kw)
    end_kw = most_discharge_kw(store, level_kwh) if share > 0.0 else -most_charge_kw(store, level_kwh)
    return following_kw + abs(share) * (end_kw - following_kw)
