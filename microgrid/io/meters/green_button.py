"""Green Button XML (NAESB's ESPI), in which North American utilities hand out interval data."""

import datetime as dt
import re
from dataclasses import dataclass
from xml.etree.ElementTree import Element, ParseError
from zoneinfo import ZoneInfo

import pandas as pd

from microgrid.errors import InputError
from microgrid.io.meters.channels import Channels, on_one_step
from microgrid.timeseries import clock

_MOST_CHARACTERS = 100_000_000  # as a tree, the text takes several times its size
_WATT_HOURS, _WATTS = "72", "38"
_FLOWS = {"0": "Delivered", "1": "Delivered", "19": "Received", "4": "Net"}
_RUNNING_TOTALS = ("1", "2", "3")  # codes of accumulationBehaviour
_ELECTRICITY = ("0", "1", "2")  # codes of commodity


@dataclass(frozen=True)
class _Entry:
    """An entry of the feed, which refers to others by address."""

    position: int
    content: Element
    own: str
    related: list[str]

    @property
    def run(self) -> str:
        """The address that the blocks of one channel share."""
        return re.sub(r"(?<=IntervalBlock)/[\da-f-]+$", "", self.own)

    def is_above(self, block: _Entry) -> bool:
        return any(f"{block.own}/".startswith(f"{link}/") for link in (self.own, *self.related) if link)


def read_green_button(text: str, name: str) -> Channels | None:
    """None for a file that is not XML."""
    if not re.match(r"\s*<[?!\w]", text):
        return None
    root = _parsed(text, name)
    entries = [_entry(*each) for each in enumerate(root.iter("entry"))] or [_Entry(0, root, "", [])]
    blocks, types, channels = (
        [each for each in entries if next(each.content.iter(tag), None) is not None]
        for tag in ("IntervalReading", "ReadingType", "MeterReading")
    )
    rows: list[tuple[str, str, int, int, float]] = []
    try:
        for block in blocks:
            kind = _stated_in(block) or _reading_type(block, blocks, types, channels, name)
            rows += _readings(block, kind)
        zone = _local_zone(root, rows[0][2]) if rows else dt.UTC
    except (ValueError, OverflowError) as error:
        if isinstance(error, InputError):
            raise
        raise InputError(f"{name}: a reading's time or value is no number. Download it again.") from None
    frame = on_one_step(pd.DataFrame(rows, columns=["meter", "channel", "start", "seconds", "energy"]), name)
    frame["start"] = pd.to_datetime(frame["start"], unit="s", utc=True).dt.tz_convert(zone)
    taken = next((channel for channel in ("Delivered (kWh)", "Net (kWh)") if channel in frame), None)
    return Channels("Green Button", frame.rename(columns={"start": "Start", "meter": "Meter"}), taken)


def _parsed(text: str, name: str) -> Element:
    from defusedxml import DefusedXmlException, ElementTree

    if len(text) > _MOST_CHARACTERS:
        raise InputError(
            f"{name} is over the limit of 100 MB for XML. Download shorter periods, and list them."
        )
    try:
        root: Element = ElementTree.fromstring(text.lstrip())
    except DefusedXmlException:
        raise InputError(f"{name} declares XML entities, which are not read. Download it again.") from None
    except ParseError as error:
        raise InputError(f"{name} is not well-formed XML ({error}). Download it again.") from None
    for element in root.iter():  # Utilities differ in their namespaces.
        element.tag = element.tag.rpartition("}")[2]
    if root.find(".//IntervalReading") is None:
        raise InputError(f"{name} is XML without Green Button's interval readings. Download the usage data.")
    return root


def _entry(position: int, element: Element) -> _Entry:
    links = [(link.get("rel"), link.get("href", "").rstrip("/")) for link in element.findall("link")]
    own = next((href for wanted in ("self", "up") for rel, href in links if rel == wanted), "")
    return _Entry(position, element, own, [href for rel, href in links if rel == "related"])


def _field(element: Element, path: str, default: str = "") -> str:
    return (element.findtext(path) or "").strip() or default


def _stated_in(block: _Entry) -> dict[str, str]:
    """Some utilities have no reading type, and name the unit and the step in the block itself."""
    power = {"wh": "0", "kwh": "3"}.get(_field(block.content, ".//interval/unitOfMeasure").lower())
    seconds = _field(block.content, ".//interval/secondsPerInterval")
    return {"uom": _WATT_HOURS, "powerOfTenMultiplier": power, "intervalLength": seconds} if power else {}


def _reading_type(
    block: _Entry, blocks: list[_Entry], types: list[_Entry], channels: list[_Entry], name: str
) -> dict[str, str]:
    """What a block's values mean: by its links, or in a feed without them, by the order of the entries."""
    parents = [channel for channel in channels if channel.is_above(block)]
    addresses = {link for each in (block, *parents) for link in each.related}
    found = [each for each in types if each.own in addresses] or types
    if len(found) > 1 and found[0].own not in addresses:
        found = [each for each in types if each.position <= block.position][-1:]
        if types[-1].position < blocks[0].position:  # They all come first, one for each run of blocks.
            runs = list(dict.fromkeys(each.run for each in blocks))
            found = types[runs.index(block.run) :] if len(runs) <= len(types) else []
    if not found:
        raise InputError(f"{name} does not say in what unit its readings are. Download it again, or as CSV.")
    return {each.tag: text for each in found[0].content.iter() if (text := (each.text or "").strip())}


def _readings(block: _Entry, kind: dict[str, str]) -> list[tuple[str, str, int, int, float]]:
    """Meter, channel, start, seconds and kWh. Gas, water, reactive energy and running totals give none."""
    unit, flow = kind.get("uom"), _FLOWS.get(kind.get("flowDirection", "1"))
    if (
        unit not in (_WATT_HOURS, _WATTS)
        or flow is None
        or kind.get("accumulationBehaviour") in _RUNNING_TOTALS
        or kind.get("commodity", "1") not in _ELECTRICITY
    ):
        return []
    meter = re.search(r"UsagePoint/([^/]+)", block.own)
    channel = f"{flow}{' demand' * (unit == _WATTS)} (kWh)"
    factor, rows = 10.0 ** int(kind.get("powerOfTenMultiplier", "0")) / 1000, []
    for reading in block.content.iter("IntervalReading"):
        fields = {each.tag: each.text for each in reading.iter()}
        start = int(float(fields.get("start") or ""))
        seconds = int(float(fields.get("duration") or kind.get("intervalLength", "")))
        if not 0 < start < 5e9:
            raise ValueError(start)
        seconds = round(seconds / 60) * 60  # Some utilities end an hour after 3,599 seconds.
        kwh = (
            float((fields.get("value") or "").strip() or "nan")
            * factor
            * (seconds / clock.HOUR if unit == _WATTS else 1)
        )
        rows.append((meter[1] if meter else "1", channel, start, seconds, kwh))
    return rows


def _local_zone(root: Element, near: int) -> dt.tzinfo:
    """The customer's zone, if the feed states it. Its stamps are UTC either way."""
    local = root.find(".//LocalTimeParameters")
    if local is None:
        return dt.UTC
    offset = int(_field(local, "tzOffset", "0"))
    changes = int(_field(local, "dstOffset", "0")) and _field(local, "dstStartRule").upper() != "FFFFFFFF"
    like = (zone for zone in map(ZoneInfo, clock.COMMON_ZONES) if clock.standard_offset(zone, near) == offset)
    return (next(like, None) if changes else None) or clock.fixed_zone(offset)
