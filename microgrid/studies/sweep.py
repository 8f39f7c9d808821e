"""Sizing a site once for each value of some of its keys."""

from __future__ import annotations  # so that `inspect.signature` needs no name that is imported late

import itertools
import json
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from microgrid.errors import InputError
from microgrid.io.site_file import Settings, parse_value, with_settings
from microgrid.model.equipment import HOURS_PER_YEAR
from microgrid.model.site import Site
from microgrid.parallel.executor import Executor, raise_if_all_failed
from microgrid.studies.points import Point, Points, as_points, check_count, size_each
from microgrid.timeseries.selection import Years

if TYPE_CHECKING:
    from microgrid.lp.solvers import SolverName

_NUMBER = r"\s*([-+]?(?:\d+(?:\.\d+)?|\.\d+)(?:e[-+]?\d+)?)\s*"
_STEPPED = re.compile(rf"{_NUMBER}:{_NUMBER}:{_NUMBER}", re.IGNORECASE)
_COUNTED = re.compile(rf"{_NUMBER}\.\.{_NUMBER}(?:/\s*(\d+)\s*(log)?)?", re.IGNORECASE)
_RANGES = "Write a range as FIRST:LAST:STEP, FIRST..LAST/COUNT or FIRST..LAST/COUNTlog."
_DEFAULT_COUNT = 5


@dataclass(frozen=True, eq=False, repr=False)
class Sweep(Points):
    """One sizing for each combination of values. The last key changes fastest."""

    kind: ClassVar[str] = "sweep"


def sweep(
    site: Site,
    vary: Mapping[str, Iterable[Any] | str],
    years: Years = None,
    *,
    robust: bool = False,
    solver: SolverName = "auto",
    workers: int | None = None,
    scheduler: str | None = None,
) -> Sweep:
    """Size the site for every combination of values, as in {"project.lost_load_cost": [0.5, 1, 2]}.

    A point that fails keeps its error, and Ctrl-C returns what has finished: see `is_complete`.
    """
    if not isinstance(vary, Mapping) or not vary:
        raise InputError('Say what to vary, as in {"project.lost_load_cost": [0.5, 1, 2]}.')
    axes = {key: listed(key, values) for key, values in vary.items()}
    check_count(math.prod(map(len, axes.values())))
    grid = [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]
    points = size_variants(site, grid, grid, years, robust, solver, Executor(workers, scheduler))
    return Sweep(points, site.project.currency)


def size_variants(
    site: Site,
    labels: Sequence[dict[str, Any]],
    changes: Sequence[Settings],
    years: Years,
    robust: bool,
    solver: SolverName,
    executor: Executor,
) -> tuple[Point, ...]:
    """Size the site under each of `changes`. `labels` become the points' settings."""
    steps = float(len(site.timeline.select(years)))
    if site.project.horizon == "lifetime":
        steps = site.project.years * HOURS_PER_YEAR / site.timeline.step_hours
    steps *= max(1, len(site.scenario))
    outcomes = size_each(changes, partial(with_settings, site), steps, years, robust, solver, executor)
    raise_if_all_failed(outcomes)
    return as_points(
        [json.loads(json.dumps(label, default=_named), parse_constant=str) for label in labels], outcomes
    )


def _named(value: Any) -> str:
    """What stands in a table for a value that JSON lacks, such as a date or a series."""
    return str(getattr(value, "name", None) or type(value).__name__) if np.ndim(value) else str(value)


def listed(key: str, values: Any) -> list[Any]:
    """Values as plain Python objects, from a sequence, one value or the text of a command line."""
    if isinstance(values, str):
        values = parse_values(values)
    elif isinstance(values, Mapping) or not isinstance(values, Iterable):
        values = [values]
    if not (values := [each.item() if isinstance(each, np.generic) else each for each in values]):
        raise InputError(f"{key} has no values. Give some, separated by commas.")
    return values


def parse_values(text: str) -> list[Any]:
    """Values and ranges between commas. A comma inside brackets, braces or quotes divides nothing."""
    pieces, depth = [""], 0
    for token in re.findall(r""""[^"]*"|'[^']*'|.""", text, re.DOTALL):
        depth += (token in "[{") - (token in "]}")
        if token == "," and depth == 0:
            pieces.append("")
        else:
            pieces[-1] += token
    pieces = [piece.strip() for piece in pieces if piece.strip()]
    values = [value for piece in pieces for value in _range(piece) or [_value(piece)]]
    return values[0] if len(values) == 1 and isinstance(values[0], list) else values


def _value(text: str) -> Any:
    value = parse_value(text)
    # TOML lacks .5 and 05.
    return float(text) if value == text and re.fullmatch(_NUMBER, text, re.IGNORECASE) else value


def _range(text: str) -> list[float] | None:
    if match := _STEPPED.fullmatch(text):
        first, last, step = map(float, match.groups())
        if step == 0 or not 0 <= (last - first) / step < math.inf or 0 < abs(last - first) < abs(step):
            raise InputError(f"The step of {text} does not lead from {first:g} to {last:g}. {_RANGES}")
        count = math.floor((last - first) / step + 1e-9) + 1
        check_count(count)
        values = first + step * np.arange(count)
    elif match := _COUNTED.fullmatch(text):
        first, last, count = float(match[1]), float(match[2]), int(match[3] or _DEFAULT_COUNT)
        if count < 2 or (match[4] and min(first, last) <= 0):
            raise InputError(f"{text} needs a count of 2 or more and, with log, ends above 0. {_RANGES}")
        check_count(count)
        values = (np.geomspace if match[4] else np.linspace)(first, last, count)
    else:
        return None
    rounded = [float(f"{value:.12g}") for value in values.round(12)]
    return [int(value) if value.is_integer() else value for value in rounded]
