"""Weather from the European Commission's PVGIS service, kept as files in PVGIS's own JSON layout."""

import json
import os
import sys
from pathlib import Path
from typing import Any

from microgrid.errors import InputError, MicrogridError
from microgrid.io.files import write_text

TIMEOUT_SECONDS = 60.0


class DownloadError(MicrogridError):
    """A server could not be reached, or did not send what was asked for."""


def cache_folder() -> Path:
    from platformdirs import user_cache_path

    return Path(os.environ.get("MICROGRID_CACHE") or user_cache_path("microgrid"))


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot create the folder {folder}: {error.strerror}. Choose another.") from error


def cached_weather(latitude: float, longitude: float, years: tuple[int, int] | None, key: str) -> Path:
    """The file of a place's typical year, or of real years, downloaded the first time it is asked for."""
    period = f"{years[0]}-{years[1]}" if years else "typical"
    path = cache_folder() / "pvgis" / f"{latitude:.4f}_{longitude:.4f}_{period}.json"
    if not path.exists():
        make_folder(path.parent)
        write_text(path, download(latitude, longitude, years, key))
    return path


def download(
    latitude: float, longitude: float, years: tuple[int, int] | None, key: str, tilt: float = 0
) -> str:
    """PVGIS's typical year, or its hourly irradiance in `years` on a south-facing plane, as JSON text."""
    import requests
    from pvlib.iotools import pvgis

    url = os.environ.get("MICROGRID_PVGIS_URL", pvgis.URL).rstrip("/") + "/"
    print(f"Downloading weather for {latitude:g}, {longitude:g} from {url}", file=sys.stderr)
    options: dict[str, Any] = {"url": url, "timeout": TIMEOUT_SECONDS, "map_variables": False}
    try:
        if years:
            table, meta = pvgis.get_pvgis_hourly(latitude, longitude, *years, surface_tilt=tilt, **options)
        else:
            table, meta = pvgis.get_pvgis_tmy(latitude, longitude, coerce_year=None, **options)
    except (requests.RequestException, KeyError, ValueError, TypeError) as error:
        if isinstance(error, requests.HTTPError) and error.response is None:  # PVGIS's own explanation.
            raise InputError(f"{key}: PVGIS refused: {error} Check latitude, longitude and years.") from error
        cause = "sent no weather"
        if isinstance(error, requests.Timeout):
            cause = f"did not answer within {TIMEOUT_SECONDS:g} s"
        elif isinstance(error, requests.ConnectionError):
            cause = "cannot be reached"
        raise DownloadError(
            f"{key}: PVGIS at {url} {cause}. Try again later, or download a weather file and give it as file."
        ) from error
    rows = table.assign(**{"time" if years else "time(UTC)": table.index.strftime("%Y%m%d:%H%M")})
    outputs = {"hourly" if years else "tmy_hourly": rows.to_dict("records")}
    if not years:
        outputs["months_selected"] = meta["months_selected"]
    inputs = {name: value for name, value in meta["inputs"].items() if name != "descriptions"}
    return json.dumps({"inputs": inputs, "outputs": outputs, "meta": {"inputs": {}}})
