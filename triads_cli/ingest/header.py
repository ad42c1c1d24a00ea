"""Finding the column names among the titles, comments and notes at the top of a sheet."""

from collections.abc import Sequence
from statistics import multimode

from triads_cli.ingest.cells import as_text, may_be_comment, reach
from triads_cli.ingest.request import Request

TOP_ROWS = 200  # among which the header is sought


def find_header(top: Sequence[Sequence[str]], request: Request) -> tuple[list[str], int]:
    """The headings, and how many of the non-blank rows `top` come before the data."""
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
        header = next(position for position in tabular if reach(top[position]) >= usual - request.matrix)
    return _as_headings(top[header]), header + 1


def _as_headings(row: Sequence[str]) -> list[str]:
    first = as_text(row[0])
    return [first.removeprefix("#").lstrip() or first, *map(as_text, row[1:])]
