"""Deep value learning: networks learn what one more stored kWh is worth, using the plant's known physics."""

import math
from collections import deque
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

from microgrid.control.value_network import LAYERS, STATE_INPUTS, learned_axes
from microgrid.control.value_policy import AXIS_KEYS, Player, ValuePolicy
from microgrid.errors import InputError
from microgrid.rl.keeper import Keeper
from microgrid.rl.task import TrainingTask
from microgrid.rl.value_episodes import episodes
from microgrid.rl.value_setup import first_shares, make_axes, make_observer, make_paces
from microgrid.rl.value_targets import look_back

_HOURS_PER_ROUND = 3 * 8760
_ROUNDS_REMEMBERED = 4
_UPDATES_PER_ROUND = 100
_BATCH = 512
_AVERAGED_SHARE = 0.15


class Networks(torch.nn.Module):
    """One network for each learned axis, run side by side. Each gives a logit for every cell."""

    def __init__(self, axes: np.ndarray, shares: np.ndarray, known: int, width: int, cells: int) -> None:
        super().__init__()
        count = len(axes)
        sizes = [(known + STATE_INPUTS * count, width), (width, width), (width, cells)]
        self.layers = torch.nn.ParameterList()
        for inputs, outputs in sizes:
            self.layers.append(torch.randn(count, inputs, outputs) / math.sqrt(inputs))
            self.layers.append(torch.zeros(count, 1, outputs))
        self.layers[-2].data *= 0.1
        self.layers[-1].data += torch.logit(torch.tensor(shares, dtype=torch.float32))[:, None, None]
        # A curve does not depend on its own level, and only a fast axis reads the slow ones' prices.
        self.sees = torch.ones(count, sizes[0][0], 1)
        for network, is_fast in enumerate(axes["is_fast"]):
            self.sees[network, known + 2 :: STATE_INPUTS, 0] = torch.tensor(is_fast & ~axes["is_fast"])
            self.sees[network, known + STATE_INPUTS * network :][:STATE_INPUTS] = 0.0
        # Neighbouring cells share what they learn. A slow axis has a target in one cell at a time.
        reach = torch.tensor(np.where(axes["is_fast"], 0.5, 1.5), dtype=torch.float32)[:, None, None]
        apart = torch.arange(cells) - torch.arange(cells)[:, None]
        self.smoothing = torch.softmax(-0.5 * (apart / reach) ** 2, dim=1)

    def folded(self) -> list[torch.Tensor]:
        """The `LAYERS` of plain networks that do the same."""
        first, *middle, last, bias = self.layers
        return [first * self.sees, *middle, last @ self.smoothing, bias @ self.smoothing]

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        weight_1, bias_1, weight_2, bias_2, weight_3, bias_3 = self.folded()
        hidden = torch.baddbmm(bias_1, inputs.expand(len(weight_1), -1, -1), weight_1).relu_()
        return torch.baddbmm(bias_3, torch.baddbmm(bias_2, hidden, weight_2).relu_(), weight_3)


def learn(
    task: TrainingTask,
    keeper: Keeper,
    rounds: int = 60,
    width: int = 64,
    cells: int = 24,
    learning_rate: float = 0.003,
) -> None:
    """Each round plays new synthetic episodes, works out their targets, and fits the networks to them."""
    _check_ranges(rounds=(rounds, 1, 10_000), width=(width, 4, 512), cells=(cells, 4, 200))
    _check_ranges(learning_rate=(learning_rate, 1e-6, 0.1))
    rng = np.random.default_rng(task.seed)
    axes, observer = make_axes(task, cells), make_observer(task)
    learned, paces = learned_axes(axes), make_paces(task, axes)
    networks = Networks(axes[learned], first_shares(task, axes)[learned], len(observer.names), width, cells)
    details = {
        "inputs": observer.names,
        "scaling": {key: getattr(observer, key).tolist() for key in ("mean", "spread", "usual_prices")},
        "axes": [{key: axis[key].item() for key in AXIS_KEYS} for axis in axes],
        "mean_load_kw": float(task.training.load_kw.mean()),
    }

    def as_policy(layers: list[torch.Tensor]) -> ValuePolicy:
        weights = {name: layer.detach().numpy() for name, layer in zip(LAYERS, layers, strict=True)}
        return task.policy(ValuePolicy, weights | {"clear_sky_kw": observer.clear_kw}, details)

    average = [layer.detach().clone() for layer in networks.folded()]
    if not len(learned):
        # With nothing to carry from one step to the next, the merit order is already the best there is.
        for _ in keeper.rounds(1):
            keeper.offer(as_policy(average))
        return
    optimiser = torch.optim.AdamW(
        networks.parameters(), learning_rate, eps=1e-12, weight_decay=0.01, fused=True
    )
    supply, memory = episodes(task, observer, rng), deque(maxlen=_ROUNDS_REMEMBERED)  # type: ignore[var-annotated]
    steps = _HOURS_PER_ROUND / math.sqrt(max(task.training.step_hours, 0.25))
    for done in keeper.rounds(rounds):
        player = Player(as_policy(networks.folded()), task.card.ratings)
        memory.append(_experience(player, paces, supply, steps, rng))
        optimiser.param_groups[0]["lr"] = learning_rate * (1 - 0.9 * (done - 1) / rounds)
        _fit(networks, optimiser, memory, rng)
        # The average of recent weights is steadier than the last ones.
        for mean, layer in zip(average, networks.folded(), strict=True):
            mean.lerp_(layer.detach(), 1 / max(1.0, _AVERAGED_SHARE * done))
        keeper.offer(as_policy(average))


def _check_ranges(**options: tuple[float, float, float]) -> None:
    for name, (value, least, most) in options.items():
        if not least <= value <= most:
            raise InputError(f"The option {name} is {value:g}. Give {least:g} to {most:g}.")


def _experience(
    player: Player, paces: np.ndarray, supply: Iterator[Any], steps: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The inputs and targets of episodes that start from random states."""
    axes, learned, cells = player.axes, player.networks[0], player.networks[-2].shape[2]
    all_inputs, all_targets = [], []
    while steps > 0:
        series = next(supply)
        count = len(series[0])
        fill = rng.random(len(axes))
        fill[-1] **= 2
        state = np.append(player.ratings.stores["start_kwh"], 0.0)
        state[learned] = (axes["low"] + fill * cells * axes["cell"])[learned]
        states, inputs, curves, _ = player.play(series, state, kept_steps=count)
        targets = np.full((count, len(learned), cells), np.nan, np.float32)
        look_back(player.plant, learned, paces, series, states, curves, targets)
        all_inputs.append(inputs)
        all_targets.append(targets)
        steps -= count
    return np.concatenate(all_inputs), np.concatenate(all_targets)


def _fit(networks: Networks, optimiser: torch.optim.Optimizer, memory: Any, rng: np.random.Generator) -> None:
    """Logistic loss: its minimum is the mean return, and it is as exact for small prices as for large."""
    for _ in range(_UPDATES_PER_ROUND):
        picks = [rng.integers(len(inputs), size=_BATCH // len(memory)) for inputs, _ in memory]
        inputs, targets = (
            torch.from_numpy(
                np.concatenate([kept[part].take(at, axis=0) for kept, at in zip(memory, picks, strict=True)])
            )
            for part in (0, 1)
        )
        logits = networks(inputs)
        optimiser.zero_grad()
        shares = logits.detach().sigmoid()
        slope = (shares - targets.transpose(0, 1)).nan_to_num_(0.0)
        logits.backward(slope)
        optimiser.step()
