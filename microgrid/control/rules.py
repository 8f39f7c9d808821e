"""The built-in rules: what an installer can set on an ordinary inverter."""

import itertools
from dataclasses import dataclass, field, replace
from typing import ClassVar

import numpy as np

from microgrid.control.controller import Briefing, Controller
from microgrid.control.rule_loop import Settings, run_rule, tariff_periods
from microgrid.control.rule_words import in_words
from microgrid.control.tuning import setting_ranges, tune
from microgrid.errors import InputError
from microgrid.model.economics import Economics
from microgrid.model.period import Period
from microgrid.model.plant import Plant
from microgrid.simulator.run import Run


class Rule(Controller):
    """A controller that is all in its `settings`."""

    runs_any_plant: ClassVar[bool] = True

    @property
    def settings(self) -> Settings:
        return Settings()

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if name not in Settings._fields or value is None or value == Settings._field_defaults[name]:
                continue
            if name.endswith(("_fill", "_share")) and not 0 <= value <= 1:
                raise InputError(f"{name} is {value:g}, but it is a share, from 0 to 1.")
            if not value >= 0:
                raise InputError(f"{name} is {value:g}. Give 0 or more.")

    def periods(self, period: Period) -> np.ndarray:
        skipped = round(float(period.hour_of_day[0]) / period.step_hours)
        return tariff_periods(period.conditions, period.steps_per_day, skipped, self.settings)

    def drive(self, run: Run) -> None:
        if self.settings == Settings():
            run.follow(run.automatic_commands())
        else:
            run_rule(run.trace, self.settings, self.periods(run.period), run.automatic_commands())

    def in_words(self, plant: Plant, period: Period) -> list[str]:
        """The settings as sentences for an installer."""
        return in_words(self.settings, plant, period, self.periods(period))


@dataclass
class LoadFollowing(Rule):
    """Batteries first, then hydrogen, then the cheaper of generators and grid, for the load alone."""

    name: str = field(default="load-following", kw_only=True)


@dataclass
class Threshold(Rule):
    """Below `low_fill`, fuel cells and generators refill the batteries. Above `high_fill`, the batteries
    feed the electrolysers. Between them it follows the load. A threshold left out is tuned.
    """

    low_fill: float | None = None
    high_fill: float | None = None
    name: str = field(default="threshold", kw_only=True)

    @property
    def settings(self) -> Settings:
        if self.low_fill is None or self.high_fill is None:
            raise ValueError("prepare() tunes the thresholds first")
        return Settings(float(self.low_fill), float(self.high_fill), start_fill=float(self.low_fill))

    def prepare(self, briefing: Briefing) -> Threshold:
        if self.low_fill is not None and self.high_fill is not None:
            return self
        plant, training = briefing.plant, briefing.training
        grid = np.linspace(0, 1, 21).tolist()
        has_tank = any(store.is_seasonal for store in plant.stores)
        lows = (
            [self.low_fill] if self.low_fill is not None else grid if has_tank or plant.generators else [0.0]
        )
        highs = [self.high_fill] if self.high_fill is not None else grid[::-1] if has_tank else [1.0]
        pairs = [(low, high) for low, high in itertools.product(lows, highs) if low <= high]
        best = min(
            (replace(self, low_fill=low, high_fill=high) for low, high in pairs),
            key=lambda rule: Economics(rule.simulate(plant, training, briefing.decides_ahead)).operating_cost,
        )
        if len(pairs) > 1:
            best.learned_from = training.day_marks
            best.notes = (f"Tuned on {training.label}: fills of {best.low_fill:g} and {best.high_fill:g}.",)
        else:
            best.notes = ("It has no hydrogen or generator to switch, so it follows the load.",)
        return best


@dataclass
class CycleCharging(Rule):
    """A generator that has to start runs flat out, until the batteries reach `stop_fill`."""

    stop_fill: float = 0.8
    name: str = field(default="cycle-charging", kw_only=True)

    @property
    def settings(self) -> Settings:
        return Settings(stop_fill=float(self.stop_fill), output_share=1.0)


@dataclass
class Inverter(Rule):
    """A schedule, peak shaving, a backup reserve, and levels at which generators and hydrogen switch.

    Fills and shares run from 0 to 1, and powers are in kW. docs/controllers.md explains each setting. One
    that is left out is tuned on the training data, if it bears on the plant.
    """

    low_fill: float | None = None
    high_fill: float | None = None
    start_fill: float | None = None
    stop_fill: float | None = None
    output_share: float | None = None
    start_load_kw: float | None = None
    reserve_fill: float | None = None
    peak_kw: float | None = None
    peak_fill: float | None = None
    charge_fill: float | None = None
    cheap_share: float | None = None
    dear_share: float | None = None
    surplus_fill: float | None = None
    export_fill: float | None = None
    export_share: float | None = None
    export_hours: float | None = None
    charge_limit_kw: float | None = None
    name: str = field(default="inverter", kw_only=True)

    @property
    def stated(self) -> dict[str, float]:
        return {name: float(value) for name in Settings._fields if (value := getattr(self, name)) is not None}

    @property
    def settings(self) -> Settings:
        return Settings(**self.stated)

    @property
    def text(self) -> str:
        """What `--policy` takes to run it again."""
        options = ",".join(f"{name}={value!r}".removesuffix(".0") for name, value in self.stated.items())
        return f"inverter:{options}" if options else "inverter"

    def with_values(self, values: dict[str, float]) -> Inverter:
        return replace(self, **values)  # type: ignore[arg-type]

    def prepare(self, briefing: Briefing) -> Inverter:
        plant, training = briefing.plant, briefing.training
        # A rule that is whole, such as a design's, runs as it stands when it decides ahead too.
        is_whole = self.stated and setting_ranges(plant, training).keys() <= self.stated.keys()
        ranges = setting_ranges(plant, training, briefing.decides_ahead)
        free = {name: each for name, each in ranges.items() if name not in self.stated}
        if is_whole or not free:
            return self

        def cost(values: dict[str, float]) -> float:
            return Economics(
                self.with_values(values).simulate(plant, training, briefing.decides_ahead)
            ).yearly_cost

        best = self.with_values(tune(cost, free))
        best.learned_from = training.day_marks
        best.notes = (f"Tuned on {training.label}. {' '.join(best.in_words(plant, training))}",)
        return best
