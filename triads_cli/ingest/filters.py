"""`where`: keeping the rows that match COLUMN=VALUE and COLUMN!=VALUE."""

import logging
import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from triads_cli.data.arrays import Bools
from triads_cli.errors import InputError
from triads_cli.ingest.cells import as_text
from triads_cli.ingest.codes import Codes
from triads_cli.ingest.columns import find_column, no_such_column
from triads_cli.ingest.request import InputRequest, Request
from triads_cli.ingest.tables import Table
from triads_cli.text import listing, quoted

log = logging.getLogger("triads")


class Condition(NamedTuple):
    column: str
    operator: str  # = or !=
    value: str

    def __str__(self) -> str:
        return "".join(self)


def locate_conditions(table: Table, request: InputRequest, roles: Mapping[str, int]) -> dict[Condition, int]:
    """The conditions of `where`, each with the position of its column. A column may also be called by its role."""
    located = {}
    for text in request.spec.where:
        condition = _parsed(text, request)
        position = find_column(table, condition.column)
        if position is None and condition.column not in roles:
            raise no_such_column(table, condition.column, f"Correct {request.option('where', text)}.")
        located[condition] = roles[condition.column] if position is None else position
    return located


def _parsed(text: str, request: Request) -> Condition:
    parts = re.fullmatch(r"(.+?)(?<![<>])(!=|==?)(.*)", text, re.DOTALL)
    if not parts:
        example = request.option("where", "year=2010")
        raise InputError(f"The condition {quoted(text)} is not COLUMN=VALUE or COLUMN!=VALUE, as in {example}.")
    return Condition(as_text(parts[1]), parts[2].replace("==", "="), as_text(parts[3]))


def rejected(conditions: Mapping[Condition, int], columns: Mapping[int, Codes], rows: int) -> Bools:
    """Several = on one column mean any of them. All else must hold together."""
    marked = np.zeros(rows, bool)
    for position in set(conditions.values()):
        here = [condition for condition, at in conditions.items() if at == position]
        wanted = {condition.value for condition in here if condition.operator == "="} or set(columns[position].names)
        wanted -= {condition.value for condition in here if condition.operator == "!="}
        marked |= ~columns[position].where(wanted.__contains__)
    return marked


def nothing_matches(name: str, held: Mapping[Condition, list[str]]) -> InputError:
    """`held` has, for each condition, the values of its column in the table of this name."""
    by_column = {condition.column: codes for condition, codes in held.items()}
    contents = "; ".join(f"{quoted(column)} holds {_shown(codes)}" for column, codes in by_column.items())
    return InputError(
        f"No row matches {' and '.join(quoted(str(condition)) for condition in held)}. In {name}, {contents}. "
        "Correct the condition; values are compared as text."
    )


def check_values_occur(held: Mapping[Condition, set[str]], request: Request) -> None:
    """`held` has, for each condition, the values of its column in all files."""
    for condition, codes in held.items():
        if condition.value in codes:
            continue
        absent = f"The condition {quoted(str(condition))} names a value that {quoted(condition.column)} never holds"
        near = [condition._replace(value=code) for code in sorted(codes) if _loosely(code) == _loosely(condition.value)]
        if meant := [other for other in near if other not in held]:  # someone who names both has made no slip
            raise InputError(
                f"{absent}, though it holds {listing(other.value for other in meant)}. Values are compared as text: "
                f"say {request.option('where', str(meant[0]))}, or leave the condition out."
            )
        log.warning("%s. Its values are %s.", absent, _shown(codes))


def _shown(codes: Iterable[str]) -> str:
    return listing(sorted(filter(None, codes)), 12)


def _loosely(code: str) -> str:
    return re.sub(r"^0+(?=\d)", "", code).casefold()
