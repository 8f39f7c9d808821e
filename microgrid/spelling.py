"""Telling a slip of the pen from a name for something that does not exist."""

import re
from collections.abc import Iterable
from os.path import commonprefix

_UNIT_WORDS = re.compile(
    r"(per|kwh?|kwp|m2?|kg|litres?|share|cost|rate|(year|month|day|hour|minute)s?|deg|c|s)"
)


def suggest(word: str, choices: Iterable[str]) -> str:
    """The cure for an unknown name."""
    choices = list(choices)
    meant = nearest(word, choices)
    return f"Did you mean {meant}?" if meant else f"Choose from: {', '.join(choices)}."


def nearest(word: str, choices: Iterable[str]) -> str | None:
    """The choice that `word` misspells, or gives without its unit.

    Mere likeness is not enough: whoever is told to write `discount_rate` for `loan_rate` gets a wrong result.
    """
    typed = _words(word)
    matches = []
    for choice in choices:
        words = _words(choice)
        if _is_within_a_slip("".join(typed), "".join(words)):
            matches.append((0, "".join(typed) != "".join(words), choice))
        elif (
            0 < len(typed) <= len(words)
            and all(map(_is_within_a_slip, typed, words, strict=False))
            and all(map(_UNIT_WORDS.fullmatch, words[len(typed) :]))
        ):
            matches.append((1, typed != words[: len(typed)], choice))
    return min(matches, key=lambda match: match[:2])[2] if matches else None


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", name.lower())


def _is_within_a_slip(first: str, second: str) -> bool:
    """Whether the two differ by at most one letter, or by two neighbours that changed places."""
    for _ in ("from the front", "from the back"):
        same = len(commonprefix([first, second]))
        first, second = first[same:][::-1], second[same:][::-1]
    return max(len(first), len(second)) <= 1 or (len(first) == 2 and first == second[::-1])
