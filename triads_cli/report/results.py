"""What a page, a figure or a summary is made from: a report's tables and its record."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from triads_cli.data.arrays import Floats

Tables = Mapping[str, pd.DataFrame]
Record = Mapping[str, Any]
Row = dict[str, Any]


@dataclass(frozen=True)
class Results:
    """The tables of a finished analysis, and the record of how they were made."""

    tables: Tables
    record: Record

    @property
    def settings(self) -> Record:
        settings: Record = self.record["settings"]
        return settings

    @cached_property
    def alpha(self) -> float:
        return float(self.settings["alpha"])

    def rows(self, table: str) -> list[Row]:
        """The rows of a table; none for a table that this report lacks."""
        return records(self.tables[table]) if table in self.tables else []


def records(frame: pd.DataFrame) -> list[Row]:
    """Turn a table into rows of plain Python values, with None for whatever is missing."""
    rows: list[Row] = pa.Table.from_pandas(frame, preserve_index=False, nthreads=1).to_pylist()
    return rows


def matching(rows: Iterable[Row], **wanted: object) -> list[Row]:
    """Keep the rows that have all the wanted values."""
    return [row for row in rows if all(row[name] == value for name, value in wanted.items())]


def distinct(rows: Iterable[Row], column: str) -> list[Any]:
    """List a column's values, each once, in the order of the rows."""
    return list(dict.fromkeys(row[column] for row in rows))


def packed(frame: pd.DataFrame, digits: int = 4) -> dict[str, list[Any]]:
    """Turn a table into columns for a page's JSON, with short floats. `rowsOf` in page.js reads them."""
    return {
        str(name): shortened(column.to_numpy(float, na_value=np.nan), digits)
        if pd.api.types.is_float_dtype(column)
        else pa.array(column, from_pandas=True).to_pylist()
        for name, column in frame.items()
    }


def shortened(values: Floats, digits: int = 4) -> list[float]:
    """Round to significant digits, but never the digits before the point."""
    with np.errstate(all="ignore"):
        decimals = digits - 1 - np.floor(np.log10(np.abs(values)))
        scale = 10.0 ** np.clip(np.nan_to_num(decimals), 0, 22)
        short: list[float] = (np.round(values * scale) / scale).tolist()
    return short
