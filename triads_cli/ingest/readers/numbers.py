"""Columns of numbers, under one decimal mark."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from triads_cli.data.arrays import Bools, Floats
from triads_cli.errors import InputError
from triads_cli.ingest.readers.cells import GROUPING, NUMBER, OTHER_MARK
from triads_cli.ingest.readers.tables import Cells, Table
from triads_cli.ingest.spec import Request
from triads_cli.text import quoted

_FLAGS = r"\s+(n|b?c?d?e?f?i?p?r?s?u?z?)$"  # Eurostat's, in their order: 1047 p is provisional


def parse_numbers(cells: Cells, table: Table, request: Request) -> Floats:
    """Return the values of a column, with NaN for each cell that holds no finite number."""
    is_text = pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type)
    values = None
    if not is_text or _point_is_decimal(cells, table, request):
        with suppress(pa.ArrowInvalid):  # the usual case needs no rewriting
            values = _as_floats(cells)
    if values is None:
        values = _as_floats(_in_plain_digits(_without_flags(cells, table, request), table, request))
    values[np.isinf(values)] = np.nan
    return values


def _as_floats(cells: Cells) -> Floats:
    def convert(chunk: pa.Array) -> Floats:
        return np.asarray(chunk.cast(pa.float64(), safe=False))

    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        return np.concatenate([np.empty(0), *pool.map(convert, cells.chunks)])


def _point_is_decimal(text: Cells, table: Table, request: Request) -> bool:
    """Whether a point is known to be the decimal mark, or does not occur, without parsing the whole column."""
    if request.spec.decimal or table.point_is_decimal:
        return request.spec.decimal != ","
    return bool(_proofs(text.slice(0, 1000))["."]) or not _contains(text, ".")


def _without_flags(cells: Cells, table: Table, request: Request) -> Cells:
    text = pc.replace_substring(pc.utf8_trim_whitespace(cells), "\u2212", "-")  # a typesetter's minus
    if not _contains(text, " "):
        return text
    if not table.has_flags and len(flagged := np.flatnonzero(_matches(text, rf"\d{_FLAGS}"))):
        request.warnings.append(
            f"{table.place(int(flagged[0]))}: the letters in {quoted(text[flagged[0]].as_py())} were taken for a flag, "
            f"such as p for provisional, and not for a unit (such values in all: {len(flagged):,})."
        )
    return pc.replace_substring_regex(text, _FLAGS, "")


def _in_plain_digits(text: Cells, table: Table, request: Request) -> Cells:
    """Rewrite numbers with a decimal point and without thousands marks. Other cells become null."""
    only_points = _point_is_decimal(text, table, request) and not _contains(text, ",")
    mark = "." if only_points else _decimal_mark(text, table, request)
    numbers = pc.if_else(pc.match_substring_regex(text, NUMBER[mark]), text, None)
    return pc.replace_substring(pc.replace_substring_regex(numbers, f"[{OTHER_MARK[mark]}{GROUPING}]", ""), ",", ".")


def _contains(text: Cells, mark: str) -> bool:
    return bool(pc.any(pc.match_substring(text, mark)).as_py())


def _matches(text: Cells, pattern: str) -> Bools:
    return np.asarray(pc.match_substring_regex(text, pattern).fill_null(False), bool)


def _proofs(text: Cells) -> dict[str, list[int]]:
    """List, for each decimal mark, the rows that are numbers under it alone."""
    fits = {mark: _matches(text, pattern) for mark, pattern in NUMBER.items()}
    return {mark: np.flatnonzero(fits[mark] & ~fits[other]).tolist() for mark, other in OTHER_MARK.items()}


def _decimal_mark(text: Cells, table: Table, request: Request) -> str:
    """Choose one mark for the whole column, proven by a cell that can be read in only one way."""
    proofs = _proofs(text)
    mark = request.spec.decimal or ("," if len(proofs[","]) > len(proofs["."]) else ".")
    if against := proofs[OTHER_MARK[mark]]:
        row = against[0]
        basis = request.option("decimal", mark) if request.spec.decimal else "other rows"
        raise InputError(
            f"{table.place(row)}: {quoted(text[row].as_py())} does not fit the decimal mark {quoted(mark)} of {basis}. "
            "Use one decimal mark throughout."
        )
    if not request.spec.decimal and not proofs[mark]:
        doubtful = np.flatnonzero(
            _matches(text, NUMBER[mark]) & _matches(text, "," if table.point_is_decimal else "[.,]")
        )
        if len(doubtful):
            row = int(doubtful[0])
            raise InputError(
                f"{table.place(row)}: {quoted(text[row].as_py())} is ambiguous, since its mark may set off decimals or "
                f"thousands and no other row shows which. Name the decimal mark with {request.option('decimal', '.')} "
                f"or with {request.option('decimal', ',')}"
            )
    return mark
