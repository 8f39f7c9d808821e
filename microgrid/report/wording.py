"""What a client reads first, and the library's notes without instructions.

Sentences are HTML in which users' text is escaped. `.striptags()` gives them as plain text.
"""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from markupsafe import Markup

from microgrid.model.site import Site
from microgrid.report.meanings import describe_key
from microgrid.report.numbers import amount, as_stated
from microgrid.report.style import in_full, lower_first, rounded

Figures = Mapping[str, Any]

_OF_THE_TOOL = r"`|(?<!\w)--[a-z]|\w = |\bproject\.[a-z]|\[\[?[a-z.]+\]"
_INSTRUCTION = re.compile(rf"{_OF_THE_TOOL}|^(?:(?:If|To|For) .*, )?(?i:set|add|give|state|use) ")
_NUMBER = r"-?\d+(?:\.\d+)?(?:e[+-]\d+)?"
_BROKEN = re.compile(rf"(\w+) is ({_NUMBER})(?: for outage_hours = ({_NUMBER}))?, but this gives ({_NUMBER})")


class Headline(NamedTuple):
    title: str
    figure: Markup
    meaning: Markup


def headlines(run: Figures, payback: Figures | None, currency: str, years: int) -> list[Headline]:
    """A kWh's cost, the hours short of power and the cost to build, from a run's and a payback's JSON."""
    hours, upfront = run["lost_load_hours"], run["upfront_cost"]
    cost = Markup("All that is paid over {}, equipment included.").format(as_stated(years, "years"))
    if payback and payback["net_present_value"] and payback["base_cost_per_kwh_served"]:
        cost += Markup(" Without this plant: {}.").format(
            amount(payback["base_cost_per_kwh_served"], currency)
        )
    unmet = Markup("In whole or in part: {} of the demand is not met.").format(
        amount(run["unserved_share"], "%", digits=2)
    )
    paid = Markup("Paid at the start." if upfront else "Nothing is bought.")
    return [
        Headline("Cost of a kWh", amount(run["cost_per_kwh_served"], currency), cost),
        Headline(
            "Hours short of power",
            amount(hours, "a year", 0 if hours >= 1 else None, 1),
            unmet if hours else Markup("All of the demand is met."),
        ),
        Headline(
            "To build",
            amount(upfront, currency, 0),
            repaid(payback, upfront, currency) if payback and payback["net_present_value"] else paid,
        ),
    ]


def repaid(payback: Figures, upfront_cost: float, currency: str) -> Markup:
    """A payback's JSON in one sentence, with the sum that is repaid and the alternative."""
    extra, years = payback["extra_investment"], payback["payback_years"]
    if years == 0:
        sentence = "It never costs more than {alternative}."
    elif extra <= 0:
        sentence = "It is no dearer at the start than {alternative}, "
        sentence += "but costs more in the end." if years is None else "and is ahead for good after {years}."
    else:
        sum_repaid = "the {sum}" if abs(extra - upfront_cost) < 0.5 else "the extra {sum}"
        if abs(extra + payback["base_upfront_cost"] - upfront_cost) >= 0.5:
            sum_repaid += ", after grants,"
        outcome = "do not repay {} within the project's life." if years is None else "repay {} in {{years}}."
        has_relief = payback["savings"][1] > 1.01 * max(payback["first_year_saving"], 0.0) + 1
        sentence = "Savings against {alternative}" + (", with tax relief, " if has_relief else " ")
        sentence += outcome.format(sum_repaid)
    words = {"alternative": as_stated(payback["alternative"]), "years": amount(years, "years", 1)}
    return Markup(sentence).format(sum=amount(extra, currency, 0), **words)


def for_client(site: Site, note: str) -> str:
    """The note without its sentences about the site file or the command line, which may be all of it."""
    currency = site.project.currency

    def broken(found: re.Match[str]) -> str:
        label, unit = describe_key(f"requirements.{found[1]}", currency)
        limit, reached = (float(found[at]) * (100 if unit == "%" else 1) for at in (2, 4))
        label = lower_first(label) + (f" (of {found[3]} hours)" if found[3] else "")
        return f"{label} is {in_full(limit)} {unit}, but this gives {rounded(reached)} {unit}"

    sentences = re.split(r"(?<=\.) ", _BROKEN.sub(broken, note))
    note = " ".join(each for each in sentences if not _INSTRUCTION.search(each))
    for key in site.series:
        note = note.replace(key, describe_key(key, currency)[0])
    for key in site.requirements.document():
        label = describe_key(f"requirements.{key}", currency)[0]
        note = re.sub(rf"\b(requirements\.)?{key}\b", f"“{label}”", note)
    return note
