"""What a controller is, and what it may know before it runs."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Literal, get_args

from microgrid.control.forecast import Forecast
from microgrid.errors import InputError
from microgrid.model.dispatch import Dispatch
from microgrid.model.period import Period
from microgrid.model.plant import Plant
from microgrid.simulator.run import Run

Decide = Literal["now", "ahead"]
PRICES_AHEAD_HOURS = 24  # how far ahead grid prices count as published


@dataclass(frozen=True)
class Briefing:
    """`training` is the evaluated period itself where the site has no other data."""

    plant: Plant  # with every size and start fixed
    training: Period
    forecast: Forecast | None = None  # the one that the user asked for
    decides_ahead: bool = False  # set points come before each step's measurements


def is_ahead(decide: str) -> bool:
    if decide not in get_args(Decide):
        raise InputError(
            f"decide is {decide!r}. Choose now, which sees each step's load, or ahead, which does not."
        )
    return decide == "ahead"


class Controller(ABC):
    name: str
    forecast: Forecast | None = None  # the one that it reads
    learned_from: frozenset[int] = frozenset()  # `Period.day_marks` of the data that shaped it
    notes: tuple[str, ...] = ()
    runs_any_plant: ClassVar[bool] = False  # it was not made for one set of parts and sizes

    def prepare(self, briefing: Briefing) -> Controller:
        """The controller, ready for this plant: tuned, checked or copied. `self` does not change."""
        return self

    @abstractmethod
    def drive(self, run: Run) -> None:
        """Advance the run through every step."""

    def simulate(self, plant: Plant, period: Period, decides_ahead: bool = False) -> Dispatch:
        run = Run(plant, period, decides_ahead=decides_ahead)
        self.drive(run)
        return run.dispatch()
