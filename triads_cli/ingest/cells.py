"""Cells and rows of cells, as their author meant them."""

import datetime
import re
import unicodedata
from collections.abc import Sequence


def as_text(cell: object) -> str:
    """A cell as its author sees it: no padding, one form of each accent, and 11 where a workbook stores 11.0."""
    if isinstance(cell, str):
        return unicodedata.normalize("NFC", cell.strip().strip("\0\ufeff\u200b"))
    if cell is None or cell != cell:
        return ""
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    if isinstance(cell, bytes):
        return as_text(cell.decode(errors="backslashreplace"))
    return str(cell).removesuffix(" 00:00:00") if isinstance(cell, datetime.date) else str(cell)


def folded(heading: str) -> str:
    """A column name without the differences that nobody means: letter case, padding, `_` for a space."""
    return re.sub(r"[\s_]+", " ", heading).strip().casefold()


def reach(cells: Sequence[str]) -> int:
    """The number of cells up to the last one that is filled."""
    return next((end for end in range(len(cells), 0, -1) if cells[end - 1].strip()), 0)


class QuotedCode(str):
    """The first cell of a row that its quotes mark as data, whatever it starts with."""


def is_comment(cells: Sequence[str]) -> bool:
    """Whether a row starts with # and a space, as a code hardly ever does."""
    return cells[0].startswith("# ") and not isinstance(cells[0], QuotedCode)


def may_be_comment(cells: Sequence[str]) -> bool:
    """Whether a row starts with any mark of a comment. A lone # is the heading of a column of row numbers."""
    if isinstance(cells[0], QuotedCode):
        return False
    first = cells[0].strip()
    return first.startswith(("#", "%", "```")) and (first != "#" or reach(cells) == 1)
