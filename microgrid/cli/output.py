"""Tables, notes and JSON on the terminal."""

import json
from collections.abc import Iterable, Sequence
from typing import Any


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
