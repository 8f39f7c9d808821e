"""The best design of each combination of parts under a rule."""

from collections.abc import Mapping
from dataclasses import dataclass

from microgrid.studies.design.by_rule import Found, RuleSearch
from microgrid.studies.design.combinations import Combinations, Parts, bought
from microgrid.studies.design.problem import Candidate
from microgrid.studies.design.space import part_words

_CONTENDING = 0.02  # of the least cost: within this, a combination gets the longer search
_WORTH_A_PART = 1e-3  # of the cost
_MOST_CONTENDERS = 3
_EXPLORED, _REFINED = 0.5, 0.9  # shares of the work


@dataclass(frozen=True)
class Ranking:
    candidates: list[Candidate]  # from the cheapest
    skipped: list[str]


def rank(search: RuleSearch, sizes: dict[str, float], share: float, lists_all: bool = True) -> Ranking:
    """Explore each combination from `sizes`, then refine all or the contenders, as `share` of the work."""
    plant, work = search.problem.plant, search.work
    combinations = Combinations(search.problem.rough, sizes)
    searched: list[Parts] = []
    explored: dict[Parts, Found] = {}

    def say(parts: Parts) -> str:
        return " + ".join(part_words(plant)[name] for name in parts) or "no new part"

    def keep(kept: dict[Parts, Found], found: Found) -> None:
        parts = bought(plant, found.choice.sizes)
        kept[parts] = min(found, kept.get(parts, found), key=lambda each: each.cost)

    for parts, start in combinations.to_search(lambda: min(each.cost for each in explored.values())):
        work.begin(
            share * _EXPLORED * min(len(searched) / combinations.expected_count, 1), f"Trying {say(parts)}"
        )
        searched.append(parts)
        fewer = [found for other, found in explored.items() if set(other) < set(parts)]
        keep(explored, search.explore(parts, start, min(fewer, key=lambda each: each.cost, default=None)))

    refined: dict[Parts, Found] = {}
    in_order = sorted(explored.items(), key=lambda item: item[1].cost)
    least = in_order[0][1].cost
    for place, (parts, found) in enumerate(in_order):
        work.begin(
            share * (_EXPLORED + (_REFINED - _EXPLORED) * place / len(in_order)), f"Refining {say(parts)}"
        )
        is_contender = place < _MOST_CONTENDERS and found.cost <= least + _CONTENDING * abs(least)
        if not (is_contender or lists_all):
            break
        keep(refined, search.refine(search.challenge(found, sizes) if is_contender else found, is_contender))

    work.begin(share * _REFINED, "Running the designs")
    finished = {parts: search.finish(found) for parts, found in refined.items() if _pays(parts, refined)}
    listed = {parts: each for parts, each in finished.items() if _pays(parts, finished)}
    skipped = [
        f"{say(parts)}: a design with fewer of these parts does as well."
        for parts in searched
        if parts not in listed and any(set(other) < set(parts) for other in listed)
    ]
    return Ranking(sorted(listed.values(), key=lambda each: each.cost), skipped + combinations.skipped)


def _pays(parts: Parts, rivals: Mapping[Parts, Found | Candidate]) -> bool:
    """Whether a design beats every one that has only some of its parts."""
    cost = rivals[parts].cost + _WORTH_A_PART * abs(rivals[parts].cost)
    return all(cost < rival.cost for other, rival in rivals.items() if set(other) < set(parts))
