"""The pieces of which messages and summaries are made."""

import json
from collections.abc import Callable, Iterable, Sequence
from typing import Any

Show = Callable[[str], None]
_WIDEST_CELL = 60


def quoted(text: str) -> str:
    """Quote a cell or a name, cut short enough for a message."""
    return json.dumps(_shortened(text), ensure_ascii=False)


def listing(texts: Iterable[str], most: int = 8) -> str:
    """Quote the first few of the user's texts, and count the rest."""
    texts = list(texts)
    rest = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(map(quoted, texts[:most])) + rest or "none"


def listed(items: Iterable[object]) -> str:
    """Join words as in `a, b and c`."""
    words = [str(item) for item in items]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def counted(number: int, noun: str) -> str:
    """Write a number with its noun, as in `1 layer` or `1,200 layers`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def amount(number: float | None) -> str:
    """Write a number whole from 100 upwards, and with three significant digits below."""
    if number is None or number != number:
        return ""
    return f"{number:,.0f}" if abs(number) >= 100 else f"{number:.3g}"


def percent(share: float) -> str:
    """Write a share as in `0.52%` or `37.5%`."""
    return f"{amount(float(f'{100 * share:.2g}') if share < 0.1 else 100 * share)}%"


def aligned(header: Sequence[str], rows: Sequence[Sequence[Any]]) -> str:
    """Lay out a table with text on the left and numbers on the right of their columns."""
    cells = [list(header), *([_cell(value) for value in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    sides = ["<" if any(isinstance(row[index], str) for row in rows) else ">" for index in range(len(header))]
    return "\n".join(
        "  ".join(f"{cell:{side}{width}}" for cell, side, width in zip(line, sides, widths, strict=True)).rstrip()
        for line in cells
    )


def printable(text: str) -> str:
    """Blank the control characters, so that a name cannot steer the terminal."""
    return "".join(character if character.isprintable() else " " for character in text)


def _shortened(text: str) -> str:
    return text if len(text) <= _WIDEST_CELL else text[: _WIDEST_CELL - 3] + "..."


def _cell(value: Any) -> str:
    if isinstance(value, str):
        return _shortened(printable(value))
    if value is None or value != value:
        return "-"
    return f"{value:,.0f}" if abs(value) >= 1000 or value == int(value) else f"{value:.3g}"
