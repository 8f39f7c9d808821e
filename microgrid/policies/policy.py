"""A trained controller, and its file: safetensors with a JSON header, so loading one runs no code."""

import importlib
import json
import math
import zlib
from abc import abstractmethod
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
import safetensors
import safetensors.numpy

from microgrid.control.controller import Briefing, Controller
from microgrid.control.forecast import Climatology, Forecast, Supplied, make_forecast
from microgrid.control.rules import Inverter
from microgrid.errors import InputError
from microgrid.io.files import atomic_path
from microgrid.policies.live import Decider, LiveController
from microgrid.policies.live_rule import rule_decider
from microgrid.policies.plant_card import PlantCard
from microgrid.simulator.run import Run

FORMAT_VERSION = 2
MAX_POLICY_BYTES = 100_000_000
ALGORITHMS = {"value": ("value.policy", "ValuePolicy"), "dqn": ("dqn_policy", "DQNPolicy")}
_HEADER = "microgrid_policy"
_CLIMATOLOGY = "forecast.table_kw"
_MOST_DIFFERENCES = 4


@dataclass(eq=False, repr=False)
class Policy(Controller):
    """A trained controller. Pass it to `evaluate`, `save` it, or run it live from `start`, in kW."""

    # A subclass adds no fields: all that it learned is in `weights` and `details`.
    algorithm: ClassVar[str]
    kind: ClassVar[str] = "policy"
    runs_finer_data: ClassVar[bool] = False
    plant: PlantCard
    weights: dict[str, np.ndarray]
    details: dict[str, Any]  # for JSON: at least `inputs`, their names, and `scaling`
    forecast: Forecast | None = None
    name: str = ""
    seed: int = 0
    learned_from: frozenset[int] = frozenset()
    curve: list[dict[str, Any]] = field(default_factory=list)
    training_notes: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    decides_ahead: bool = False  # it was trained to fix set points before each step
    rule: Inverter | None = None  # it runs in place of what was learned, which it beat in validation
    validation_costs: dict[str, float] = field(default_factory=dict)  # yearly, of "learned" and "rule"

    def __post_init__(self) -> None:
        self.name = self.name or self.algorithm

    @abstractmethod
    def drive_learned(self, run: Run) -> None:
        """Advance the run through every step, by the weights."""

    @abstractmethod
    def decider(self) -> Decider:
        """A fresh function from each measurement, in turn, to the commands that `drive_learned` gives."""

    def drive(self, run: Run) -> None:
        (self.rule.drive if self.rule else self.drive_learned)(run)

    @property
    def learned(self) -> Self:
        """What was learned, even where the tuned rule beat it."""
        return replace(self, rule=None)

    def check(self) -> None:
        """Raise ValueError or KeyError unless `weights` and `details` fit each other and the plant."""

    def start(self, end: Any = None) -> LiveController:
        """Begin to run the plant live. Given an `end`, it refills the stores by then, as when scored."""
        decide = rule_decider(self.rule.settings, self.plant.step_hours) if self.rule else self.decider()
        return LiveController(self.plant, decide, self.forecast is not None, self.decides_ahead, end)

    def prepare(self, briefing: Briefing) -> Self:
        hours = briefing.training.step_hours
        finer = round(self.plant.step_hours / hours) if self.runs_finer_data or self.rule else 1
        if differences := self.plant.differences(briefing.plant, hours * max(finer, 1)):
            raise InputError(
                f"{self.name} was trained for another plant: {'; '.join(differences[:_MOST_DIFFERENCES])}. "
                "Train a policy for this one, or give the site and --sizes that it was trained with."
            )
        trained, asked, notes = self.forecast, briefing.forecast, list(self.notes)
        here = PlantCard.of(briefing.plant, briefing.training).usual
        for price in ("import_price", "export_price"):
            if price in self.plant.usual and here.get(price) != self.plant.usual[price]:
                notes.append(f"It was trained at another, flat, {price}, and does not plan for this one.")
        if (rate := self.plant.usual.get("highest_rate")) and here.get("highest_rate") != rate:
            notes.append("It was trained on another tariff. `microgrid train --update` teaches it this one.")
        if self.rule:
            words = " ".join(self.rule.in_words(briefing.plant, briefing.training))
            notes.append(f"It runs the tuned rule, which beat what it learned. {words}")
        elif finer > 1:
            notes.append(f"It renews its prices every {self.plant.step_hours:g} h, and answers every step.")
        if self.decides_ahead != briefing.decides_ahead:
            ways = ("now", "ahead") if briefing.decides_ahead else ("ahead", "now")
            notes.append("It was trained with --decide {}, and runs here with --decide {}.".format(*ways))
        if isinstance(trained, Climatology) and trained.table_kw is not None:
            trained = replace(trained, table_kw=trained.table_kw.repeat(finer, axis=2))
        if asked is None and isinstance(trained, Supplied):
            raise InputError(
                f"{self.name} was trained on the forecast in {trained.name}. Give a forecast for these "
                "data, as in --forecast FILE."
            )
        if trained and asked and asked.name != trained.name:
            notes.append(f"It was trained with the forecast {trained.name}, and runs here with {asked.name}.")
        elif not isinstance(trained, Supplied):
            asked = trained
        return replace(self, forecast=asked, notes=tuple(notes))

    @property
    def learning_curve(self) -> pd.DataFrame:
        """One row for each time that training scored it: `round` or `epoch`, `seconds`, `validation_cost`."""
        return pd.DataFrame(self.curve)

    @property
    def validation_cost(self) -> float:
        """The yearly operating cost on the validation data, of the round or the rule that was kept."""
        kept = self.validation_costs.get("rule" if self.rule else "learned")
        return min(row["validation_cost"] for row in self.curve) if kept is None else kept

    def plot(self, kind: str | None = None, **options: Any) -> Any:
        """The learning curve, as a matplotlib figure."""
        from microgrid.report.plots import plot

        return plot(self, kind, **options)

    def _repr_html_(self) -> str:
        return self.learning_curve.to_html(index=False, float_format="{:,.6g}".format, na_rep="")

    def __repr__(self) -> str:
        return self.learning_curve.to_string(index=False, float_format="{:,.6g}".format, na_rep="")

    def to_dict(self) -> dict[str, Any]:
        return {
            "format_version": FORMAT_VERSION,
            "kind": self.kind,
            "algorithm": self.algorithm,
            "forecast": self.forecast.name if self.forecast else "none",
            "seed": self.seed,
            "decide": "ahead" if self.decides_ahead else "now",
            "rule": self.rule and {key: value for key, value in self.rule.stated.items() if value < math.inf},
            "validation_costs": self.validation_costs,
            "learning_curve": self.curve,
            "notes": list(self.training_notes),
        }

    def save(self, path: str | Path) -> None:
        tensors = dict(self.weights)
        if isinstance(self.forecast, Climatology) and self.forecast.table_kw is not None:
            tensors[_CLIMATOLOGY] = self.forecast.table_kw
        tensors = {name: np.array(tensor, order="C") for name, tensor in tensors.items()}
        header = self.to_dict() | {
            "forecast_is_file": isinstance(self.forecast, Supplied),
            "plant": self.plant.document(),
            "details": self.details,
            "learned_from": sorted(self.learned_from),
        }
        text = json.dumps(header)
        content = safetensors.numpy.save(tensors, {_HEADER: text, "crc32": _checksum(text, tensors)})
        with atomic_path(path) as draft:
            draft.write_bytes(content)


def _checksum(header: str, tensors: dict[str, np.ndarray]) -> str:
    checksum = zlib.crc32(header.encode())
    for name, tensor in sorted(tensors.items()):
        checksum = zlib.crc32(f"{name}{tensor.shape}{tensor.dtype}".encode() + tensor.tobytes(), checksum)
    return f"{checksum:08x}"


def load_policy(path: str | Path) -> Policy:
    """Read what `Policy.save` or `microgrid train` wrote. It needs no torch."""
    path = Path(path)
    if not path.is_file():
        raise InputError(f"There is no policy file {path}. `microgrid train SITE --out FILE` writes one.")
    if path.stat().st_size > MAX_POLICY_BYTES:
        raise InputError(
            f"{path} is over {MAX_POLICY_BYTES // 10**6} MB, which no policy is. Check the name."
        )
    try:
        with safetensors.safe_open(path, "numpy") as file:
            metadata = file.metadata()
            header = json.loads(metadata[_HEADER])
            if header["format_version"] > FORMAT_VERSION or header["algorithm"] not in ALGORITHMS:
                raise InputError(f"{path} is a policy from a later release. Upgrade microgrid.")
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        if metadata["crc32"] != _checksum(metadata[_HEADER], tensors):
            raise ValueError("its checksum is wrong")
        return _rebuild(header, tensors, path.name)
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from None
    except safetensors.SafetensorError, ValueError, LookupError, TypeError, AttributeError, RecursionError:
        raise InputError(
            f"{path} is not a policy, or it is damaged. Copy it again, or write one with "
            "`microgrid train SITE --out FILE`."
        ) from None


def _rebuild(header: dict[str, Any], tensors: dict[str, np.ndarray], name: str) -> Policy:
    learned_from = frozenset(map(int, header["learned_from"]))
    forecast: Forecast | None
    if header["forecast_is_file"]:
        forecast = Supplied(label=header["forecast"])
    elif header["forecast"] == Climatology.kind:
        forecast = Climatology(tensors.pop(_CLIMATOLOGY), learned_from)
    else:
        forecast = make_forecast(header["forecast"])
    module, class_name = ALGORITHMS[header["algorithm"]]
    policy = getattr(importlib.import_module(f"microgrid.policies.{module}"), class_name)(
        PlantCard.from_document(header["plant"]),
        tensors,
        header["details"],
        forecast,
        name,
        header["seed"],
        learned_from,
        header["learning_curve"],
        tuple(header["notes"]),
        decides_ahead=header.get("decide") == "ahead",
        rule=None if header.get("rule") is None else Inverter().with_values(header["rule"]),
        validation_costs=header.get("validation_costs", {}),
    )
    policy.check()
    return policy
