"""The one door through which every series table of a site file is read."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from microgrid.io.series import read_series
from microgrid.model.series import Profile, Quantity


def read_profile(
    settings: Mapping[str, Any], quantity: Quantity, *, folder: Path, timezone: str | None, key: str
) -> Profile:
    return read_series(settings, quantity, folder=folder, timezone=timezone, key=key)


def describe_weather_file(path: str | Path) -> dict[str, Any] | None:
    return None
