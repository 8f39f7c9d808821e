"""Reading a site file, and changing a site's keys."""

import dataclasses
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from microgrid.errors import InputError
from microgrid.io.generation import SERIES_TABLES, read_profile
from microgrid.io.text import read_text
from microgrid.io.urdb.grid import forget_tariff_file, read_tariff_file
from microgrid.model import site as model
from microgrid.model.site import series_slots
from microgrid.schema import plain
from microgrid.timeseries.questions import Question, about
from microgrid.timeseries.series import Profile, TimeSeries

MAX_SITE_FILE_BYTES = 20_000_000
Settings = Mapping[str, Any]


class Site(model.Site):
    """A place with its terms, loads and equipment: everything that a study needs.

    It takes the tables of a site file as keywords. A series may be any table that a site file takes, with
    paths relative to the working folder, or a pandas Series or an array: load in kW, output in kW per kW
    installed, and prices per kWh.
    """

    def __init__(self, /, **tables: Any) -> None:
        super().__init__(**_with_series_read(plain(tables), Path.cwd()))

    @classmethod
    def homes_of(cls, key: str) -> list[str]:
        kinds = {kind for kind, table in SERIES_TABLES.items() if key in table.model_fields}
        of_output = kinds <= {"array", "turbine", "weather columns", "download"}
        home = "its output, as in output =" if of_output else "the table of its series, as in"
        return super().homes_of(key) + [f'{home} {{ file = "...", {key} = ... }}'] * bool(kinds)


def load_site(path: str | Path, settings: Settings | None = None) -> Site:
    """Read a TOML site file. `settings` changes keys first, as in {"project.lost_load_cost": 5}."""
    path = Path(path).expanduser()
    try:
        path.stat()
    except FileNotFoundError:
        raise InputError(
            f"Cannot read {path}: there is no such file. `microgrid init` writes a site."
        ) from None
    except OSError:
        pass  # Reading it names the cause.
    try:
        document = tomllib.loads(read_text(path, MAX_SITE_FILE_BYTES))
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"{path} is not valid TOML: {error}. Put text in straight double quotes, paths with /, "
            "and decimals with a point."
        ) from None
    with about(path):
        return site_from(_changed(document, settings or {}), path.resolve().parent)


def site_from(document: dict[str, Any], folder: Path) -> Site:
    """The site that a parsed site file in `folder` describes."""
    site = Site(**_with_series_read(document, folder))
    site._folder = folder
    return _complete(site)


def with_settings(site: model.Site, settings: Settings) -> model.Site:
    """The site with some dotted keys changed. None removes a key or a whole part."""
    return _complete(site.rebuilt(_with_series_read(_changed(site.document(), settings), site.folder)))


def scenario_sites(site: model.Site) -> list[model.Site]:
    """The site as each of its [[scenario]] tables changes it."""
    if len(site._scenario_sites) != len(site.scenario):
        variants = []
        for scenario in site.scenario:
            try:
                variants.append(with_settings(site, {**dict(_dotted(scenario.set)), "scenario": None}))
            except InputError as error:
                raise InputError(f"scenario {scenario.name}: {error}") from None
        site._scenario_sites = variants
    return site._scenario_sites


def parse_value(text: str) -> Any:
    """A value as typed on a command line: TOML, `none` to remove the key, or else plain text."""
    if text.strip().lower() in ("none", "true", "false"):
        return {"none": None, "true": True, "false": False}[text.strip().lower()]
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return text


def set_series_key(table: dict[str, Any], key: str, text: str) -> None:
    """Set a dotted key of a series table to a value as typed. `none` is a value here, as for time_column."""
    value = parse_value(text)
    _set(table, key.strip().split("."), text if value is None else value, key)


def _complete[AnySite: model.Site](site: AnySite) -> AnySite:
    # Errors come at once, and a copy sent to a worker needs no file.
    _ = site.timeline, scenario_sites(site)
    return site


def _dotted(table: Settings, above: str = "") -> list[tuple[str, Any]]:
    """TOML nests unquoted dotted keys. A table under a quoted key stays whole."""
    pairs = []
    for key, value in table.items():
        if isinstance(value, Mapping) and "." not in key:
            pairs += _dotted(value, f"{above}{key}.")
        else:
            pairs.append((above + key, value))
    return pairs


def _with_series_read(document: dict[str, Any], folder: Path) -> dict[str, Any]:
    read_tariff_file(document, folder)
    project = document.get(_find(document, ["project"])[0])
    timezone = project.get(_find(project, ["timezone"])[0]) if isinstance(project, dict) else None
    for table, name, key, quantity in series_slots(document):
        if isinstance(table[name], dict | list):
            try:
                table[name] = read_profile(table[name], quantity, folder=folder, timezone=timezone, key=key)
            except Question as question:
                question.series = key
                raise
    return document


def _changed(document: dict[str, Any], settings: Settings) -> dict[str, Any]:
    for key, value in settings.items():
        if key.lower().split(".")[:2] == ["grid", "tariff"]:
            forget_tariff_file(document)
        if key.lower() == "project.timezone":
            # The zone decides how stamps are read, so files are read again.
            for table, name, _, _ in series_slots(document):
                table[name] = plain(getattr(table[name], "settings", None) or table[name])
        _set(document, key.split("."), plain(value), key)
    return document


def _find(table: Mapping[str, Any], words: Sequence[str]) -> tuple[str, Sequence[str]]:
    """The key that `words` begin with, and the words left. A part's name may hold dots."""
    for count in range(len(words), 0, -1):
        wanted = ".".join(words[:count])
        for key in sorted(table, key=lambda key: key != wanted):
            if key.lower() == wanted.lower():
                return key, words[count:]
    return words[0], words[1:]


def _set(table: dict[str, Any], words: Sequence[str], value: Any, whole_key: str) -> None:
    key, rest = _find(table, words)
    if not rest:
        if value is None:
            table.pop(key, None)
        else:
            table[key] = value
        return
    inner = table.setdefault(key, {})
    if isinstance(inner, Profile) and inner.settings:
        inner = table[key] = plain(inner.settings)
    if isinstance(inner, dict):
        _set(inner, rest, value, whole_key)
    elif (
        isinstance(inner, TimeSeries) and rest == ["scale"] and isinstance(value, int | float) and value >= 0
    ):
        table[key] = dataclasses.replace(inner, values=inner.values * value)
    else:
        raise InputError(f"Cannot set {whole_key}: {key} is not a table. Set {key} itself.")
