"""Arrow tables as plain Python, without importing pandas, which alone takes longer than a page does."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa

from triads_cli.data.arrays import Bools, Floats, Ints
from triads_cli.pipeline import columns

Row = dict[str, Any]
Columns = dict[str, list[Any]]


def matching(rows: Iterable[Row], **wanted: object) -> list[Row]:
    return [row for row in rows if all(row[name] == value for name, value in wanted.items())]


def rows_of(table: Columns) -> list[Row]:
    return [dict(zip(table, values, strict=True)) for values in zip(*table.values(), strict=True)]


def categories(column: pa.ChunkedArray) -> tuple[list[Any], Ints]:
    """The sorted distinct values of a column without nulls, and each row's position among them."""
    encoded = column.combine_chunks().dictionary_encode()
    values, positions = np.unique(np.array(encoded.dictionary.to_pylist(), dtype=object), return_inverse=True)
    return values.tolist(), positions.astype(np.int32)[columns.values(encoded.indices)]


def shortened(values: Floats, digits: int = 4) -> list[float]:
    """Round to significant digits, keeping whole numbers whole, so that the page's JSON is short."""
    with np.errstate(all="ignore"):
        decimals = digits - 1 - np.floor(np.log10(np.abs(values)))
        scale = 10.0 ** np.clip(np.nan_to_num(decimals), 0, 22)
        short: list[float] = (np.round(values * scale) / scale).tolist()
    return short


def packed(table: pa.Table, names: Iterable[str]) -> Columns:
    """Columns for the page, with short floats. A null float is NaN here and null again in JSON."""
    return {
        name: shortened(columns.values(table[name]))
        if pa.types.is_floating(table[name].type)
        else table[name].to_pylist()
        for name in names
    }


def least_p(table: pa.Table, among: Bools, most: int) -> pa.Table:
    """Up to `most` of the marked rows, by rising p. Ties keep the table's order."""
    rows = np.flatnonzero(among)
    if not len(rows):
        return table.slice(0, 0)
    table = table.slice(rows[0], rows[-1] + 1 - rows[0])  # one lag's rows lie together, and there may be millions
    rows -= rows[0]
    p = columns.values(table["p"])[rows]
    if len(p) > most:
        kept = ~(p > np.partition(p, most)[most])
        rows, p = rows[kept], p[kept]
    return table.take(columns.numbers(rows[np.argsort(p, kind="stable")[:most]]))
