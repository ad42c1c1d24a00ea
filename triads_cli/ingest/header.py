"""Finding the column names among the titles, comments and notes at the top of a sheet."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import multimode

from triads_cli.ingest.codes import as_text
from triads_cli.ingest.spec import TableSpec
from triads_cli.ingest.wording import option

TOP_ROWS = 200


def folded(heading: str) -> str:
    """A column name without the differences that nobody means: letter case, padding, `_` for a space."""
    return re.sub(r"[\s_]+", " ", heading).strip().casefold()


@dataclass(frozen=True)
class Request:
    """What is wanted from a file."""

    spec: TableSpec
    section: str  # of the config, for messages
    roles: tuple[str, ...]
    matrix: bool = False

    def option(self, key: str, value: str | int) -> str:
        return option(self.section, key, value)

    def recognised(self, headings: Iterable[str]) -> int:
        """How many of the wanted columns these headings name."""
        if self.matrix or not self.spec.header:
            return 0
        wanted = (self.spec.columns.get(role, role) for role in self.roles)
        return len({folded(name) for name in wanted if isinstance(name, str)} & set(map(folded, headings)))


class QuotedCode(str):
    """The first cell of a row that its quotes mark as data, whatever it starts with."""


def is_comment(cells: Sequence[str]) -> bool:
    """Whether a row looks like a comment. A lone # is the heading of a column of row numbers."""
    if isinstance(cells[0], QuotedCode):
        return False
    first = cells[0].strip()
    return first.startswith(("#", "%", "```")) and (first != "#" or reach(cells) == 1)


def reach(cells: Sequence[str]) -> int:
    """The number of cells up to the last one that is filled."""
    return next((end for end in range(len(cells), 0, -1) if cells[end - 1].strip()), 0)


def find_header(top: Sequence[Sequence[str]], request: Request) -> tuple[list[str], int]:
    """The headings, and how many of the non-blank rows `top` come before the data."""
    plain = [position for position, row in enumerate(top) if not is_comment(row)]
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
