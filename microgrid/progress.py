"""Progress on stderr, for work that turns out to last more than two seconds."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from tqdm import tqdm

QUIET_SECONDS = 2.0


def progress(
    items: Iterable[Any] | None, description: str, *, total: int | None = None, unit: str = "step"
) -> "tqdm[Any]":
    """A bar over `items`, or one to `update()` by hand if `items` is None."""
    return tqdm(
        items,
        desc=description,
        total=total,
        unit=unit,
        delay=QUIET_SECONDS,
        leave=False,
        # A log file gets a line now and then, not ten a second.
        mininterval=0.1 if sys.stderr.isatty() else QUIET_SECONDS,
    )


@contextmanager
def waiting(description: str, *, is_long: bool) -> Iterator[None]:
    """Say what is going on during one long call. A solver holds the interpreter, so nothing can tick."""
    with tqdm(desc=description, bar_format="{desc} ...", leave=False, disable=not is_long):
        yield
