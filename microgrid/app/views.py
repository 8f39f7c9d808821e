"""The library's results as text and pictures, in the report's words and with its plots."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from microgrid.app.shown import Block, Headlines, Picture, Rows, Text
from microgrid.model.site import Site
from microgrid.parallel.executor import attempt
from microgrid.report.meanings import describe_key
from microgrid.report.pictures import svg_url
from microgrid.report.style import BOUND, capacity_label, fixed, in_full, lower_first, rounded
from microgrid.report.wording import for_client, headlines
from microgrid.studies.bill import bill
from microgrid.studies.design.result import Design, Designs
from microgrid.studies.evaluation import Evaluation
from microgrid.studies.points import Points
from microgrid.studies.resilience import outage_survival

WIDTHS_INCHES = (8.4, 3.9)


def picture(result: Any, kind: str, description: str, **options: object) -> list[Block]:
    def draw(widths: Sequence[float]) -> list[str]:
        return [svg_url(result.plot(kind, title="", width=width, **options)) for width in widths]

    drawn = attempt(draw, WIDTHS_INCHES)
    return [
        Text(description, "heading"),
        Text(drawn.error, "aside") if drawn.error else Picture(description, drawn.value),
    ]


def asides(notes: Iterable[str]) -> list[Block]:
    return [Text(note, "aside") for note in dict.fromkeys(notes) if note]


def _number(value: float | None, decimals: int | None = None, factor: float = 1.0) -> str:
    if value is None:
        return "–"
    return rounded(factor * value) if decimals is None else fixed(factor * value, decimals)


def _without_empty_columns(headings: list[str], rows: list[list[str]]) -> Rows:
    kept = [at for at in range(len(headings)) if any(row[at] != "–" for row in rows)]
    return Rows([headings[at] for at in kept], [[row[at] for at in kept] for row in rows])


def _payback_years(design: Design) -> str:
    payback = design.payback
    if not payback or payback.extra_investment <= 0:
        return "–"
    return "never" if payback.payback_years is None else fixed(payback.payback_years, 1)


def ranking(result: Designs) -> list[Block]:
    site = result.site
    parts, money = site.plant.capacities, site.project.currency
    headings = ["Design", f"LEC\n{money}/kWh", *(f"{capacity_label(part)}\n{part.unit}" for part in parts)]
    headings += [f"Cost of a kWh\n{money}", f"To build\n{money}"]
    headings += ["Short of power\nhours a year", "Renewable\n%", "Payback\nyears"]
    rows = [
        [
            f"{place}. {each.name}",
            _number(each.lec),
            *(_number(each.sizes[part.name] or None) for part in parts),
            _number(each.cost_per_kwh_served),
            _number(each.upfront_cost, 0),
            _number(each.lost_load_hours, 0),
            _number(each.renewable_share, 0, 100),
            _payback_years(each),
        ]
        for place, each in enumerate(result.designs, 1)
    ]
    meaning = (
        "The levelised energy cost (LEC) ranks them. It is the cost of a kWh when each one that is not "
        f"served also counts, at {in_full(site.project.lost_load_cost)} {money}. The floor is "
        f"{rounded(result.best.floor_lec)} {money}: no plant could cost less, even knowing the future."
    )
    skipped = [f"Not listed: {words}" for line in result.skipped if (words := for_client(site, line))]
    return [
        _without_empty_columns(headings, rows),
        *asides([meaning, *skipped, result.held_out.in_words if result.held_out else ""]),
        *asides(for_client(site, note) for note in result.notes),
    ]


def design_sections(design: Design) -> dict[str, list[Block]]:
    """One design, by the tab that shows each part of it."""
    sections: dict[str, Callable[[Design], list[Block]]] = {
        "Summary": _summary,
        "Dispatch": _dispatch,
        **({"Bills": _bills} if design.table.plant.can_import else {}),
        "Cash flow": _cash_flow,
        "Outages": _outages,
        "Settings": _settings,
    }
    outcomes = {name: attempt(section, design) for name, section in sections.items()}
    return {name: each.value or asides([each.error or ""]) for name, each in outcomes.items()}


def _summary(design: Design) -> list[Block]:
    figures, project = design.to_dict(), design.site.project
    said = headlines(figures, figures["payback"], project.currency, project.years)
    built = [
        [capacity_label(part), f"{rounded(design.sizes[part.name])} {part.unit}"]
        for part in design.table.plant.capacities
        if design.sizes[part.name]
    ]
    return [
        Headlines([(title, figure.striptags(), meaning.striptags()) for title, figure, meaning in said]),
        *(
            Text(f"A requirement is not met: {for_client(design.site, each)}.", "caution")
            for each in design.violations
        ),
        Rows(["Equipment", "Size"], built) if built else Text("Nothing is built."),
        *picture(design, "costs", "The cost of a kWh, by part and by item", cash=True),
    ]


def _dispatch(design: Design) -> list[Block]:
    return [
        *picture(design, "dispatch", "Power in the hardest week"),
        *picture(design, "monthly", "Energy by month"),
    ]


def _bills(design: Design) -> list[Block]:
    bills, money = bill(design.run), design.site.project.currency
    before, after = (fixed(each.annual, 0) for each in bills.statements.values())
    return [
        Text(f"At today's prices, a year's bills are {before} {money} before, and {after} {money} after."),
        *picture(bills, "bills", "Each month's bill, before and after"),
    ]


def _cash_flow(design: Design) -> list[Block]:
    blocks = picture(design, "cash-flow", "Costs in each project year")
    if design.payback and not design.payback.changes_nothing:
        blocks += picture(design.payback, "payback", f"Savings against {design.payback.alternative}")
    return blocks


def _outages(design: Design) -> list[Block]:
    survival = outage_survival(design)
    labels = {part.name: f"its {lower_first(capacity_label(part))}" for part in design.table.plant.capacities}
    failed = " and ".join(labels.get(name, f"the {name}") for name in survival.failed)
    median = "at least " * bool(survival.hours.median() >= survival.max_hours)
    return [
        Text(
            f"Suppose that the site loses {failed} at a random moment. Half of the "
            f"time, the rest carries the {survival.load} load for {median}{survival.hours.median():g} hours."
        ),
        *picture(survival, "survival", "The share of outages survived, by their length"),
        *asides(for_client(design.site, note) for note in survival.notes),
    ]


def _settings(design: Design) -> list[Block]:
    if not design.instructions:
        return [Text("There is nothing to set.")]
    return [
        Text("The figures hold with these settings, which an installer can make on an ordinary inverter."),
        *(Text(sentence, "item") for sentence in design.instructions),
    ]


def swept(result: Points, site: Site) -> list[Block]:
    money, parts = result.currency, site.plant.capacities
    named = {key: describe_key(key, money) for key in result.keys}

    def setting(key: str, value: Any) -> str:
        is_number = isinstance(value, int | float) and not isinstance(value, bool)
        return in_full(value * (100 if named[key][1] == "%" else 1)) if is_number else str(value)

    headings = [f"{label}\n{unit}" for label, unit in named.values()] + [f"LEC\n{money}/kWh"]
    headings += [*(f"{capacity_label(part)}\n{part.unit}" for part in parts), "Unserved\n%"]
    rows = [
        [
            *(setting(key, value) for key, value in point.settings.items()),
            _number(point.lec),
            *(_number(round(point.sizes.get(part.name, 0), 6) or None) for part in parts),
            _number(point.figures.get("unserved_share"), 2, 100),
        ]
        for point in result.points
    ]
    return [
        *picture(result, "curves", "The least LEC at each value, with perfect foresight"),
        _without_empty_columns(headings, rows),
        *(Text(error, "caution") for error in dict.fromkeys(p.error for p in result.points) if error),
    ]


def _verdict(result: Evaluation, labels: Sequence[str]) -> str:
    """The first controller against the best of the others."""
    own, *others = (run.regret for run in result.policies)
    least, rival = min(zip(others, labels[1:], strict=True), key=lambda each: each[0])
    amount = fixed(abs(own - least), 0)
    if amount == "0":
        return f"{labels[0]} costs the same as {lower_first(rival)}."
    more = "more" if own > least else "less"
    return (
        f"{labels[0]} costs {amount} {result.site.project.currency} a year {more} than {lower_first(rival)}."
    )


def compared(result: Evaluation, labels: Sequence[str]) -> list[Block]:
    """Controllers beside the bound. `labels` are for `result.policies`."""
    money, bound = result.site.project.currency, result.bound
    headings = ["Operator", f"LEC\n{money}/kWh", f"Above the bound\n{money} a year", "Unserved\nkWh a year"]
    runs = [*zip(labels, result.policies, strict=True), (f"{BOUND} (the bound)", bound)]
    rows = [
        [
            label,
            _number(run.lec, 4),
            _number(getattr(run, "regret", 0.0), 0),
            _number(run.energy_kwh["lost_load"], 0),
        ]
        for label, run in runs
    ]
    seen = (
        f"{labels[0]} was trained on these same data, so its score is optimistic. Two years would avoid that."
    )
    return [
        Text(f"Beside the rules and the bound, on {bound.table.period.label}", "heading"),
        Text(_verdict(result, labels)),
        Rows(headings, rows),
        *[Text(seen, "caution")] * result.policies[0].trained_on_test_data,
        *picture(result, "regret", "Operating cost above perfect foresight", names=list(labels)),
    ]
