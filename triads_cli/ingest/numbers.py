"""Numbers as people write them: 1234.5, 1,234.5, 1.234,5 or 1 234,5."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from triads_cli.data.arrays import Bools, Floats
from triads_cli.errors import InputError
from triads_cli.ingest.arrow import Column, joined
from triads_cli.ingest.request import Request
from triads_cli.ingest.tables import Table
from triads_cli.text import quoted

_GAPS = " '\u2019\u00a0\u202f\u2009"
_OTHER_MARK = {".": ",", ",": "."}
_GRAMMAR = {
    mark: rf"^[+-]?(([1-9]\d{{0,2}}([{other}{_GAPS}]\d{{3}})+|\d+)([{mark}]\d*)?|[{mark}]\d+)([eE][+-]?0*\d\d?)?$"
    for mark, other in _OTHER_MARK.items()
}


def is_number(text: str) -> bool:
    return any(re.match(grammar, text) for grammar in _GRAMMAR.values())


def parse_numbers(column: Column, table: Table, request: Request) -> Floats:
    """The values of a column, with NaN for each cell that holds no finite number."""
    values = _parse_plain(column, table, request)
    if values is None:
        values = _parse_written(pc.utf8_trim_whitespace(column), table, request)
    values[np.isinf(values)] = np.nan
    return values


def _parse_plain(column: Column, table: Table, request: Request) -> Floats | None:
    """The usual case, in one pass: typed numbers, or bare digits with a decimal point."""
    is_text = pa.types.is_string(column.type) or pa.types.is_large_string(column.type)
    if is_text and not _point_is_decimal(column, table, request):
        return None
    try:
        return joined(column, np.float64, null=np.nan)
    except pa.ArrowInvalid:
        return None


def _point_is_decimal(text: Column, table: Table, request: Request) -> bool:
    if request.spec.decimal or table.point_is_decimal:
        return request.spec.decimal != ","
    fits = _fits(text.slice(0, 1000))
    return bool((fits["."] & ~fits[","]).any()) or not pc.any(pc.match_substring(text, ".")).as_py()


def _parse_written(text: Column, table: Table, request: Request) -> Floats:
    fits = _fits(text)
    mark = _decimal_mark(text, fits, table, request)
    digits = text.filter(pc.match_substring_regex(text, _GRAMMAR[mark]))
    digits = pc.replace_substring_regex(digits, f"[{_OTHER_MARK[mark]}{_GAPS}]", "")
    values = np.full(len(text), np.nan)
    values[fits[mark]] = joined(pc.replace_substring(digits, ",", "."), np.float64)
    return values


def _fits(text: Column) -> dict[str, Bools]:
    """For each decimal mark, the cells that are numbers under it."""
    return {mark: _matches(text, grammar) for mark, grammar in _GRAMMAR.items()}


def _matches(text: Column, pattern: str) -> Bools:
    return joined(pc.match_substring_regex(text, pattern), np.bool_)


def _decimal_mark(text: Column, fits: dict[str, Bools], table: Table, request: Request) -> str:
    """One mark for the whole column, proven by a cell that can be read in only one way."""
    proofs = {mark: np.flatnonzero(fits[mark] & ~fits[other]) for mark, other in _OTHER_MARK.items()}
    mark = request.spec.decimal or ("," if len(proofs[","]) > len(proofs["."]) else ".")
    if len(against := proofs[_OTHER_MARK[mark]]):
        row = int(against[0])
        basis = request.option("decimal", mark) if request.spec.decimal else "other rows"
        raise InputError(
            f"{table.place(row)}: {quoted(text[row].as_py())} does not fit the decimal mark {quoted(mark)} of {basis}. "
            "Use one decimal mark throughout."
        )
    if not request.spec.decimal and not len(proofs[mark]):
        doubtful = np.flatnonzero(fits[mark] & _matches(text, "," if table.point_is_decimal else "[.,]"))
        if len(doubtful):
            row = int(doubtful[0])
            raise InputError(
                f"{table.place(row)}: {quoted(text[row].as_py())} is ambiguous, since its mark may set off decimals or "
                f"thousands and no other row shows which. Name the decimal mark with {request.option('decimal', '.')} "
                f"or with {request.option('decimal', ',')}"
            )
    return mark
