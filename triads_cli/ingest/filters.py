"""`where`: keeping the rows that match COLUMN=VALUE and COLUMN!=VALUE."""

import logging
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from triads_cli.arrays import Bools
from triads_cli.errors import InputError
from triads_cli.ingest.codes import Codes, as_text
from triads_cli.ingest.columns import find_column, no_such_column
from triads_cli.ingest.header import Request
from triads_cli.ingest.tables import Table
from triads_cli.ingest.wording import listing, quoted

log = logging.getLogger("triads")


@dataclass
class Filter:
    """The conditions on one column."""

    wanted: set[str] = field(default_factory=set)
    unwanted: set[str] = field(default_factory=set)

    def rejects(self, code: str) -> bool:
        return code in self.unwanted or (bool(self.wanted) and code not in self.wanted)


def parse_filters(
    conditions: Sequence[str], table: Table, request: Request, roles: Mapping[str, int]
) -> dict[int, Filter]:
    """The filters by the position of their column. A column may also be called by its role."""
    filters: dict[int, Filter] = {}
    for condition in conditions:
        _, operator, value = _parts(condition, request)
        chosen = filters.setdefault(column_of(condition, table, request, roles), Filter())
        (chosen.unwanted if operator == "!=" else chosen.wanted).add(value)
    return filters


def _parts(condition: str, request: Request) -> tuple[str, str, str]:
    parsed = re.fullmatch(r"(.+?)(?<![<>])(!=|==?)(.*)", condition, re.DOTALL)
    if not parsed:
        example = request.option("where", "year=2010")
        raise InputError(f"The condition {quoted(condition)} is not COLUMN=VALUE or COLUMN!=VALUE, as in {example}.")
    column, operator, value = map(as_text, parsed.groups())
    return column, operator, value


def column_of(condition: str, table: Table, request: Request, roles: Mapping[str, int]) -> int:
    column = _parts(condition, request)[0]
    position = find_column(table, column)
    if position is None and column not in roles:
        raise no_such_column(table, column, f"Correct {request.option('where', condition)}.")
    return roles[column] if position is None else position


def check_values_occur(held: Mapping[str, set[str]], request: Request) -> None:
    """`held` has, for each condition, the values of its column in all files."""
    parts = {condition: _parts(condition, request) for condition in held}
    for condition, (column, operator, value) in parts.items():
        if value in held[condition]:
            continue
        # Someone who names both spellings has made no slip.
        twins = sorted(
            code
            for code in held[condition]
            if _loosely(code) == _loosely(value) and (column, operator, code) not in parts.values()
        )
        absent = f"The condition {quoted(condition)} names a value that {quoted(column)} never holds"
        if twins:
            raise InputError(
                f"{absent}, though it holds {listing(twins)}. Values are compared as text: "
                f"say {request.option('where', column + operator + twins[0])}, or leave the condition out."
            )
        log.warning("%s. Its values are %s.", absent, listing(sorted(held[condition]), 12))


def _loosely(code: str) -> str:
    return re.sub(r"^0+(?=\d)", "", code).casefold()


def rejected(filters: Mapping[int, Filter], columns: Mapping[int, Codes], rows: int) -> Bools:
    marked = np.zeros(rows, bool)
    for position, conditions in filters.items():
        marked |= columns[position].where(conditions.rejects)
    return marked


def nothing_matches(conditions: Sequence[str], table: Table, request: Request, roles: Mapping[str, int]) -> InputError:
    positions = list(parse_filters(conditions, table, request, roles))
    held = "; ".join(
        f"{quoted(table.heading(position))} holds {listing(sorted(filter(None, codes.names)), 12)}"
        for position, codes in zip(positions, table.read(positions)[0], strict=True)
    )
    return InputError(
        f"No row matches {' and '.join(map(quoted, conditions))}. In {table.name}, {held}. "
        "Correct the condition; values are compared as text."
    )
