"""Text for people at a terminal."""

from collections.abc import Callable, Sequence
from typing import Any

Show = Callable[[str], None]
_WIDEST_CELL = 60


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def aligned(header: Sequence[str], rows: Sequence[Sequence[Any]]) -> str:
    """A table with text on the left and numbers on the right of their columns."""
    cells = [list(header), *([_cell(value) for value in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    sides = ["<" if any(isinstance(row[index], str) for row in rows) else ">" for index in range(len(header))]
    return "\n".join(
        "  ".join(f"{cell:{side}{width}}" for cell, side, width in zip(line, sides, widths, strict=True)).rstrip()
        for line in cells
    )


def _cell(value: Any) -> str:
    if isinstance(value, str):
        # A control character in a name must not steer the terminal.
        text = "".join(character if character.isprintable() else " " for character in value)
        return text if len(text) <= _WIDEST_CELL else text[: _WIDEST_CELL - 3] + "..."
    if value is None or value != value:
        return "-"
    return f"{value:,.0f}" if abs(value) >= 1000 or value == int(value) else f"{value:.3g}"
