"""A user's own function or class as a controller."""

import importlib
import math
import runpy
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from microgrid.control.controller import Briefing, Controller
from microgrid.control.forecast import Forecast
from microgrid.control.observation import Observation
from microgrid.errors import InputError
from microgrid.progress import progress
from microgrid.simulator.run import Run
from microgrid.spelling import suggest


@dataclass
class UserController(Controller):
    """A callable from an `Observation` to kW by part name. A class gets a new instance for each run."""

    decide: Callable[..., Any]
    name: str
    forecast: Forecast | None = None

    def prepare(self, briefing: Briefing) -> UserController:
        return replace(self, forecast=briefing.forecast)

    def drive(self, run: Run) -> None:
        decide = self.decide() if isinstance(self.decide, type) else self.decide
        if not callable(decide):
            raise InputError(f"{self.name} cannot be called. Give it a method __call__(self, observation).")
        outlook = self.forecast.issue(run.period, run.world.production_kw) if self.forecast else None
        position = {name: index for index, name in enumerate(run.plant.command_names)}
        commands_kw = run.automatic_commands()
        for t in progress(range(len(run.period)), self.name):
            commands = decide(Observation.of(run, t, outlook))
            if not isinstance(commands, Mapping):
                raise InputError(
                    f"{self.name} returned {commands!r} at step {t}. Return a dictionary of kW by part "
                    "name, or an empty one to follow the load."
                )
            commands_kw[:] = np.nan
            for name, power_kw in commands.items():
                if name not in position:
                    raise InputError(
                        f"{self.name} commands {name}, which is no part. {suggest(str(name), position)}"
                    )
                if not isinstance(power_kw, Real) or math.isnan(power_kw):
                    raise InputError(
                        f"{self.name} commands {power_kw!r} for {name} at step {t}. Give a number."
                    )
                commands_kw[position[name]] = power_kw
            run.advance(t, commands_kw)


def import_controller(reference: str) -> UserController:
    """From `my_module:MyPolicy`, looked for in the current folder too, or `folder/file.py:my_function`."""
    source, _, name = reference.rpartition(":")
    if source.endswith(".py"):
        if not Path(source).is_file():
            raise InputError(f"There is no file {source}. Check the path in {reference}.")
        members = runpy.run_path(source)
    else:
        if not all(word.isidentifier() for word in source.split(".")):
            raise InputError(f"{reference} is neither a file nor MODULE:NAME. Check its spelling.")
        sys.path.insert(0, str(Path.cwd()))
        try:
            members = vars(importlib.import_module(source))
        except ModuleNotFoundError as error:
            raise InputError(
                f"Cannot import {source}: {error}. Run from its folder, or install it."
            ) from None
        finally:
            sys.path.remove(str(Path.cwd()))
    if not callable(members.get(name)):
        public = [key for key, value in members.items() if callable(value) and not key.startswith("_")]
        raise InputError(f"{source} has no function or class named {name}. {suggest(name, public)}")
    return UserController(members[name], reference)
