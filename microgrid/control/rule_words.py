"""A rule's settings in the words of an installer."""

import calendar
from collections import defaultdict
from math import inf

import numpy as np

from microgrid.control.rule_loop import CHEAP, DEAR, SELLING, Settings
from microgrid.model.period import Period
from microgrid.model.plant import Plant

_MOST_PATTERNS = 4


def in_words(settings: Settings, plant: Plant, period: Period, flags: np.ndarray) -> list[str]:
    """`flags` are the period's `tariff_periods`. A charge is the state of charge that an inverter shows."""
    batteries = [store for store in plant.stores if not store.is_seasonal]
    floor = batteries[0].min_fill if batteries else 0.0

    def charge(fill: float) -> str:
        return f"{100 * (floor + fill * (1 - floor)):.0f} %"

    def when(is_on: np.ndarray, otherwise: str) -> str:
        return _timetable(period, is_on) or otherwise

    s, lines = settings, []
    if s.cheap_share >= 0 and (s.charge_fill or plant.flexible):
        cheap = when(
            flags & CHEAP > 0,
            f"while the price is in the lowest {100 * s.cheap_share:.0f} % of the day's range",
        )
        lines += [f"Charge the battery from the grid to {charge(s.charge_fill)} {cheap}."] * bool(
            s.charge_fill
        )
        lines += [
            f"Run {load.name} {cheap}, and at the end of its window if it is not yet done."
            for load in plant.flexible
        ]
    if not (flags & DEAR).all():
        held = when(
            flags & DEAR == 0,
            f"while the price is in the lowest {100 * s.dear_share:.0f} % of the day's range",
        )
        lines.append(f"Do not discharge the battery {held}{', except to cut a peak' * (s.peak_kw < inf)}.")
    if s.export_fill < 1 and (flags >= SELLING).any():
        otherwise = (
            f"while the export price is in the top {100 * (1 - s.export_share):.0f} % of the day's range"
        )
        if s.export_hours:
            otherwise = f"in the {s.export_hours:.0f} hours before a cheap period"
        lines.append(
            f"Export from the battery, evenly down to {charge(s.export_fill)}, "
            f"{when(flags >= SELLING, otherwise)}."
        )
    if s.surplus_fill < 1:
        lines.append(f"Once the battery is at {charge(s.surplus_fill)}, export spare PV and wind first.")
    if s.peak_kw < inf:
        floor_kw = f", or under {s.peak_kw:g} kW if that is higher" if s.peak_kw else ""
        lines.append(f"Use the battery to keep import under the peak that is already billed{floor_kw}.")
    if s.peak_fill > s.reserve_fill:
        lines.append(
            f"Keep the battery at {charge(s.peak_fill)} or more for peaks, from the grid if need be."
        )
    if s.charge_limit_kw < inf:
        lines.append(
            f"While the grid is up, put no more than {s.charge_limit_kw:g} kW into storage, "
            "even from spare PV and wind."
        )
    if s.reserve_fill:
        lines.append(f"Keep {charge(s.reserve_fill)} in the battery as a backup, for outages alone.")
    if s.low_fill:
        lines.append(f"Run the fuel cell while the battery is under {charge(s.low_fill)}.")
    if s.high_fill < 1:
        lines.append(f"Run the electrolyser while the battery is over {charge(s.high_fill)}.")
    if s.start_fill:
        lines.append(
            f"Without a grid, run the generator flat out while the battery is under {charge(s.start_fill)}."
        )
    if s.start_load_kw < inf:
        lines.append(
            f"Run the generator while the load is more than {s.start_load_kw:g} kW above PV and wind."
        )
    if s.output_share:
        load = (
            "flat out" if s.output_share > 0.995 else f"at {100 * s.output_share:.0f} % of its size or more"
        )
        lines.append(f"Whenever the generator runs, run it {load}, and charge the battery with the rest.")
    if s.stop_fill:
        lines.append(f"Stop the generator only when the battery reaches {charge(s.stop_fill)}.")
    built = {part.name for part in plant.capacities if part.highest}
    kinds = {"pv": "PV", "wind": "wind"}
    sources = " and ".join(
        dict.fromkeys(kinds.get(each.kind, each.kind) for each in plant.sources if each.name in built)
    )
    stores = [
        f"the {each.kind}"
        for each in plant.stores
        if {each.energy, *(limit.capacity for limit in each.limits)} <= {None, *built}
    ]
    supplies = ["the generator"] * bool(built & {*plant.generators}) + ["the grid"] * plant.can_import
    last = f"the cheaper of {' and '.join(supplies)}" if len(supplies) > 1 else "".join(supplies)
    order = [each for each in (sources, *dict.fromkeys(stores), last) if each]
    follow = f"serve the load from {', then from '.join(order or ['nothing'])}."
    return [*lines, f"Otherwise {follow}" if lines else follow[0].upper() + follow[1:]]


def _timetable(period: Period, is_on: np.ndarray) -> str:
    """Such as "from 00:00 to 06:00 on weekdays", if the steps follow so plain a pattern."""
    stamps, patterns = period.stamps, defaultdict(list)
    minutes = (stamps.hour * 60 + stamps.minute).to_numpy()
    kinds = 2 * stamps.month.to_numpy() + (stamps.day_of_week.to_numpy() >= 5)
    for kind in np.unique(kinds):
        seen = np.bincount(minutes[kinds == kind], minlength=1440)
        share = np.bincount(minutes[kinds == kind], is_on[kinds == kind], 1440)[seen > 0] / seen[seen > 0]
        if ((share > 0.2) & (share < 0.8)).any():
            return ""
        edges = np.append(np.flatnonzero(seen), 1440)[
            np.flatnonzero(np.diff(share > 0.5, prepend=0, append=0))
        ]
        spans = edges.reshape(-1, 2).tolist()
        if len(spans) > 1 and spans[0][0] == 0 and spans[-1][1] == 1440:
            spans[-1][1] = spans.pop(0)[1]
        text = " and ".join(
            "from " + " to ".join(f"{edge // 60:02}:{edge % 60:02}" for edge in span) for span in spans
        )
        patterns[text].append(int(kind))
    phrases, months_seen = [], {kind // 2 for kind in kinds.tolist()}
    for text, members in patterns.items():
        by_days = [[kind // 2 for kind in members if kind % 2 == weekend] for weekend in (0, 1)]
        named = (
            [("", by_days[0])]
            if by_days[0] == by_days[1]
            else zip((" on weekdays", " at weekends"), by_days, strict=True)
        )
        for days, months in named:
            season = (
                ""
                if set(months) == months_seen
                else " in " + ", ".join(calendar.month_abbr[m] for m in months)
            )
            phrases += [f"{text}{days}{season}"] * bool(text and months)
    return "; ".join(phrases) if len(phrases) <= _MOST_PATTERNS else ""
