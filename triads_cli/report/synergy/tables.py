"""Arrow tables as plain Python, without importing pandas, which alone takes longer than a page does."""

from typing import Any

import numpy as np
import pyarrow as pa

from triads_cli.data.arrays import Bools, Ints
from triads_cli.pipeline import columns
from triads_cli.report.results import Row

Columns = dict[str, list[Any]]


def rows_of(table: Columns) -> list[Row]:
    return [dict(zip(table, values, strict=True)) for values in zip(*table.values(), strict=True)]


def categories(column: pa.ChunkedArray) -> tuple[list[Any], Ints]:
    """The sorted distinct values of a column without nulls, and each row's position among them."""
    encoded = column.combine_chunks().dictionary_encode()
    values, positions = np.unique(np.array(encoded.dictionary.to_pylist(), dtype=object), return_inverse=True)
    return values.tolist(), positions.astype(np.int32)[columns.values(encoded.indices)]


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
