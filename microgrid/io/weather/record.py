"""What every weather format is read into."""

from dataclasses import dataclass

import pandas as pd

HOUR = pd.Timedelta(hours=1)
MISSING_CODE = -999.0


@dataclass(frozen=True, eq=False)
class Weather:
    """One file's rows, indexed by the start of each step.

    The columns are some of `ghi`, `dni`, `dhi` and `poa` (W/m²), `temp_air` (°C), `wind_speed` (m/s),
    and `pv` or `wind` (ready-made output, kW per kW). NaN is a blank, and MISSING_CODE the file's own code.
    """

    format: str
    table: pd.DataFrame
    step: pd.Timedelta
    latitude: float | None = None
    longitude: float | None = None
    elevation_m: float = 0.0
    typical: bool = False
    # How long after its step's start a snapshot was taken. None for means over the step.
    snapshot_after: pd.Timedelta | None = None
    # The plane of `poa`, where the file states it.
    tilt: float | None = None
    azimuth: float | None = None
    wind_height_m: float | None = None
    capacity_kw: float = 1.0

    @property
    def moments(self) -> pd.DatetimeIndex:
        """The instant for which each row stands."""
        return self.table.index + (self.step / 2 if self.snapshot_after is None else self.snapshot_after)

    @property
    def known(self) -> pd.DataFrame:
        """The table with NaN for its missing-value codes."""
        return self.table.mask(self.table <= MISSING_CODE)

    @property
    def sunlight(self) -> pd.Series | None:
        """The column that best shows when the sun is up, in W/m² or the like."""
        for name, factor in (("ghi", 1), ("poa", 1), ("pv", 1000)):
            if name in self.table:
                return self.known[name] * factor
        return None
