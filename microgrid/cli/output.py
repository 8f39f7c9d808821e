"""Tables, notes and JSON on the terminal."""

import json
import math
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

if TYPE_CHECKING:
    from microgrid.results.base import Result


EXIT_INCOMPLETE = 1
EXIT_INTERRUPTED = 130


def deliver[Shown: Result](
    result: Shown, as_json: bool, out: Path | None, show: Callable[[Shown], None]
) -> None:
    """Save and print what has finished, then say by the exit code if a study is not complete."""
    if out:
        result.save(out)
    print_result(result, as_json, show)
    if result.is_complete:
        return
    from microgrid.parallel.executor import INTERRUPTED

    for point in getattr(result, "points", ()):
        if point.error not in (None, INTERRUPTED):
            name = ", ".join(f"{key}={setting(value)}" for key, value in point.settings.items())
            print(f"Error: {name}: {point.error}", file=sys.stderr)
    cause = "Interrupted" if result.was_interrupted else "Incomplete"
    print(f"{cause}: what finished is {f'in {out}' if out else 'shown'}.", file=sys.stderr)
    raise typer.Exit(EXIT_INTERRUPTED if result.was_interrupted else EXIT_INCOMPLETE)


def print_result[Shown: Result](result: Shown, as_json: bool, show: Callable[[Shown], None]) -> None:
    if as_json:
        print_json(result.to_dict())
    else:
        show(result)


def amount(number: float | None, decimals: int = 1) -> str:
    return "-" if number is None or math.isnan(number) else f"{number:z,.{decimals}f}"


def percent(share: float | None, decimals: int = 2) -> str:
    return amount(None if share is None else 100 * share, decimals)


def setting(value: object) -> str:
    return f"{value:.6g}" if isinstance(value, float) else "none" if value is None else str(value)


def print_json(document: Any) -> None:
    print(json.dumps(document, indent=2, allow_nan=False))


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """The first column holds names and the others numbers. Cells are text, never markup."""
    from rich import box
    from rich.console import Console
    from rich.table import Table

    table = Table(box=box.SIMPLE_HEAD, show_header=any(header), show_edge=False, pad_edge=False)
    for position, name in enumerate(header):
        table.add_column(name, justify="right" if position else "left", overflow="fold")
    for row in rows:
        table.add_row(*row)
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 200
    console.print(title, style="bold")
    console.print(table)
    console.print()


def print_notes(notes: Iterable[str]) -> None:
    for note in notes:
        print(f"Note: {note}")
