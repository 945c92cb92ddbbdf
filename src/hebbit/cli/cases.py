"""What `predict`, `sweep` and `compare` share: the help of their options, and tables as text or JSON."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

if TYPE_CHECKING:
    import pandas as pd

NEURONS = "The bits of a pattern."
PATTERNS = "How many random patterns are stored."
DISTANCE = "The wrong bits in a cue."
KEEP = "Prune to this share of the connections, the largest."
OPEN = "The chance that a connection reads 0."
STUCK = "The chance that a connection is stuck at the top level, with either sign."
FLIPPED = "The chance that a connection has the wrong sign."

Method = Annotated[
    str, Option(metavar="NAME", help="auto, or one form of the equations: correlated, independent, moments, classical.")
]


def records(table: pd.DataFrame) -> list[dict[str, Any]]:
    return table.astype(object).where(table.notna(), None).to_dict("records")


def say_table(columns: dict[str, list[str]], left: int = 0) -> None:
    """The first `left` columns are aligned to the left."""
    widths = [max(map(len, [name, *cells])) for name, cells in columns.items()]
    for row in [list(columns), *zip(*columns.values(), strict=True)]:
        cells = (f"{cell:{'<' if place < left else '>'}{widths[place]}}" for place, cell in enumerate(row))
        print("  ".join(cells).rstrip())
