"""Series from the tables of a site file."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from microgrid.model.series import Profile, Quantity, TimeSeries, from_stamps


def read_columns(
    settings: Mapping[str, Any], columns: Sequence[str], *, folder: Path, timezone: str | None, key: str
) -> dict[str, TimeSeries]:
    path = (folder / settings["file"]).resolve()
    table = pd.read_csv(path, skiprows=int("," not in path.open().readline()))
    settings = {**settings, "file": str(path)}
    if "step" in settings:
        hours = pd.Timedelta(settings["step"]) / pd.Timedelta(hours=1)
        return {c: TimeSeries(table[c].to_numpy(float), hours, label=key, settings=settings) for c in columns}
    stamps = pd.DatetimeIndex(pd.to_datetime(table.iloc[:, 0]))
    return {c: from_stamps(stamps, table[c], None, label=key, settings=settings) for c in columns}


def read_series(
    settings: Any, quantity: Quantity, *, folder: Path, timezone: str | None, key: str
) -> Profile:
    from dataclasses import replace

    factor = settings.get("scale", 1) * (0.001 if settings.get("unit") == "W/kWp" else 1)
    if "values" in settings:
        hours = pd.Timedelta(settings.get("step", "1h")) / pd.Timedelta(hours=1)
        return TimeSeries(np.array(settings["values"], float) * factor, hours, label=key, settings=settings)
    (read,) = read_columns(settings, [settings["column"]], folder=folder, timezone=timezone, key=key).values()
    return replace(read, values=read.values * factor)
