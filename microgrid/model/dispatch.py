"""The one dispatch table that both the LP and the simulator return."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from microgrid.model.period import Period
from microgrid.model.plant import Plant
from microgrid.model.ratings import Ratings, production_kw, rate

# The last three flows. Before them stand the stores, then the generators.
GRID, LOST, CURTAILED = -3, -2, -1


@dataclass(frozen=True, eq=False)
class Dispatch:
    """Flows are signed, positive towards the bus, so nothing can flow both ways in one step."""

    plant: Plant
    period: Period
    flows_kw: np.ndarray  # step x flow
    levels_kwh: np.ndarray  # (step + 1) x store: each step's start, and the last one's end
    is_relaxed: bool = False  # an LP's generators run at any power and burn no more than at full load

    @cached_property
    def ratings(self) -> Ratings:
        return rate(self.plant, self.period.step_hours)

    @cached_property
    def production_kw(self) -> np.ndarray:
        return production_kw(self.plant, self.period)

    def flow_kw(self, name: str) -> np.ndarray:
        return self.flows_kw[:, self.plant.command_names.index(name)]

    @property
    def import_kw(self) -> np.ndarray:
        return np.maximum(self.flows_kw[:, GRID], 0.0)

    def columns(self) -> dict[str, np.ndarray]:
        """Every flow as a positive number, and each level at its step's end."""
        plant, period = self.plant, self.period
        columns = {"load_kw": period.load_kw}
        for source, output in zip(plant.sources, period.output_per_kw, strict=True):
            columns[f"{source.name}_kw"] = plant.sizes[source.name] * output
        for index, store in enumerate(plant.stores):
            columns[f"{store.name}_charge_kw"] = np.maximum(0.0, 0.0 - self.flows_kw[:, index])
            columns[f"{store.name}_discharge_kw"] = np.maximum(0.0, self.flows_kw[:, index])
            columns[f"{store.name}_level_kwh"] = self.levels_kwh[1:, index]
        columns |= {f"{name}_kw": self.flow_kw(name) for name in plant.generators}
        if plant.can_import:
            columns["import_kw"] = self.import_kw
        if plant.can_export:
            columns["export_kw"] = np.maximum(0.0, 0.0 - self.flows_kw[:, GRID])
        columns["lost_load_kw"] = self.flows_kw[:, LOST]
        columns["curtailed_kw"] = self.flows_kw[:, CURTAILED]
        return columns

    def frame(self) -> pd.DataFrame:
        stamps = self.period.stamps
        if self.period.project_year is None:
            return pd.DataFrame(self.columns(), stamps.rename("time"))
        step = pd.Timedelta(seconds=round(3600 * self.period.step_hours))
        lifetime = pd.date_range(stamps[0], periods=len(stamps), freq=step, name="time")
        return pd.DataFrame(self.columns(), lifetime)
