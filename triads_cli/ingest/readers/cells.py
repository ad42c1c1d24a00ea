"""Cells and rows as their author meant them: text, numbers, comments, and the header among the titles."""

import datetime
import re
import unicodedata
from collections.abc import Sequence
from statistics import multimode

import numpy as np

from triads_cli.ingest.spec import Request

TOP_ROWS = 200  # among which the header is sought
GROUPING = " '\u2019\u00a0\u202f\u2009"  # may set off thousands, whatever the decimal mark
OTHER_MARK = {".": ",", ",": "."}
NUMBER = {
    mark: rf"^[+-]?(([1-9]\d{{0,2}}([{other}{GROUPING}]\d{{3}})+|\d+)([{mark}]\d*)?|[{mark}]\d+)([eE][+-]?\d+)?$"
    for mark, other in OTHER_MARK.items()
}
SPREADSHEET_ERRORS = {"#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!", "#SPILL!", "#CALC!"}
NO_CODE = {"", *SPREADSHEET_ERRORS}
_NOTE = re.compile(r"(sources?|notes?|bron|quelle|fuente|fonte)\s*:|©|\*+ ", re.IGNORECASE)


def as_text(cell: object) -> str:
    """Return a cell as its author sees it: no padding, one form of each accent, and 11 for a stored 11.0."""
    if isinstance(cell, str):
        return unicodedata.normalize("NFC", cell.strip().strip("\0\ufeff\u200b"))
    if cell is None or (not isinstance(cell, np.ndarray) and cell != cell):
        return ""
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    if isinstance(cell, bytes):
        return as_text(cell.decode(errors="backslashreplace"))
    return str(cell).removesuffix(" 00:00:00") if isinstance(cell, datetime.date) else str(cell)


def is_number(text: str) -> bool:
    """Whether the text is a number as people write them: 1234.5, 1,234.5, 1.234,5 or 1 234,5."""
    return any(re.match(pattern, text) for pattern in NUMBER.values())


def reach(cells: Sequence[str]) -> int:
    """Count the cells up to the last one that is filled."""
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


def find_header(top: Sequence[Sequence[str]], request: Request) -> tuple[list[str], int]:
    """Return the headings, and how many of the non-blank rows `top` come before the data."""
    plain = [position for position, row in enumerate(top) if not may_be_comment(row)]
    if not plain:
        return [], len(top)
    tabular = [position for position in plain if sum(bool(cell.strip()) for cell in top[position]) > 1] or plain
    if not request.spec.header:
        return [""] * len(top[tabular[0]]), tabular[0]
    usual = max(multimode(reach(top[position]) for position in tabular))
    # Edge lists often keep their header in a comment.
    commented = [position for position in range(tabular[0]) if reach(top[position]) == usual]
    header = max([*plain, *commented], key=lambda position: request.recognised(_as_headings(top[position])))
    if request.recognised(_as_headings(top[header])) < 2:
        # The first row as wide as most; a matrix may have no cell above its row labels.
        header = next(
            position
            for position in tabular
            if reach(top[position]) >= usual - request.matrix
            or (request.matrix and not top[position][0].strip() and 2 * reach(top[position]) > usual + 1)
        )
    return _as_headings(top[header]), header + 1


def count_footer(rows: Sequence[Sequence[str]], width: int) -> int:
    """Count the notes that end a table of this width, such as its source. `rows` are its last rows of data.

    A row that could be the start of a row of data is no note: the file may have been cut short.
    """
    start = len(rows)
    for position in range(len(rows) - 1, 0, -1):
        filled = [cell.strip() for cell in rows[position] if cell.strip()]
        if len(filled) >= width or (filled and is_number(filled[-1]) and not _NOTE.match(filled[0])):
            break
        is_sentence = len(filled) == 1 and re.search(r"[ :]", filled[0]) and not may_be_comment(filled)
        if (is_sentence or (filled and _NOTE.match(filled[0]))) and not any(
            cell.strip().startswith(filled[0]) for row in rows[:position] for cell in row
        ):
            start = position
    return len(rows) - start


def _as_headings(row: Sequence[str]) -> list[str]:
    first = as_text(row[0])
    return [first.removeprefix("#").lstrip() or first, *map(as_text, row[1:])]
