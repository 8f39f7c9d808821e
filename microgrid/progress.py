"""Progress on stderr, for work that turns out to last more than two seconds."""

import sys
from collections.abc import Iterable
from typing import Any

from tqdm import tqdm

QUIET_SECONDS = 2.0


def progress(
    items: Iterable[Any] | None, description: str, *, total: int | None = None, unit: str = "step"
) -> tqdm[Any]:
    """A bar over `items`, or one to `update()` by hand if `items` is None."""
    return tqdm(
        items,
        desc=description,
        total=total,
        unit=unit,
        delay=QUIET_SECONDS,
        leave=False,
        position=None if sys.stderr.isatty() else 0,  # a bar within a bar would move the cursor
        # A log file gets a line now and then, not ten a second.
        mininterval=0.1 if sys.stderr.isatty() else QUIET_SECONDS,
    )
