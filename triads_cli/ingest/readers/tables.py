"""One view of a table, whatever holds it, and its forms for workbooks, Parquet files and data frames."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import TypeAlias

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from triads_cli.errors import InputError
from triads_cli.ingest.codes import coded
from triads_cli.ingest.readers.cells import TOP_ROWS, as_text, find_header
from triads_cli.ingest.spec import Request
from triads_cli.text import quoted

Cells: TypeAlias = pa.ChunkedArray  # a column as the file has it: numbers, or text that is not yet interpreted
Columns: TypeAlias = tuple[list[pd.Categorical], list[Cells]]


def text_cells(texts: Sequence[str]) -> Cells:
    return pa.chunked_array([texts], pa.large_string())


def as_codes(cells: Cells) -> pd.Categorical:
    """Take cells as codes. A null is the empty code."""
    if not pa.types.is_dictionary(cells.type):
        cells = cells.dictionary_encode()
    cells = cells.combine_chunks()
    texts = [*map(as_text, cells.dictionary.to_pylist()), *[""] * bool(cells.null_count)]
    return coded(texts, (cells.indices.fill_null(-1) if cells.null_count else cells.indices).to_numpy())


class Table(ABC):
    """Headings, and columns that are read only on request."""

    name: str
    headings: list[str]  # empty text where a column has none
    point_is_decimal = True  # whether 1.234 can be trusted not to mean 1234
    has_header_row = True  # as opposed to names stored apart from the data

    @abstractmethod
    def read(self, codes: Sequence[int], numbers: Sequence[int] = ()) -> Columns:
        """The columns at these positions: some as codes, and some as numbers or the text of numbers."""

    def row_number(self, row: int) -> int:
        """The number that the user's editor shows beside a row of data."""
        return row + 1

    def place(self, row: int) -> str:
        return f"{self.name}, row {self.row_number(row)}"

    def heading(self, position: int) -> str:
        return self.headings[position] or f"column {position + 1}"


class Worksheet(Table):
    def __init__(self, name: str, cells: Sequence[Sequence[object]], request: Request) -> None:
        filled = [(number, row) for number, row in enumerate(cells, 1) if any(cell != "" for cell in row)]
        if request.matrix and filled:  # whose labels are in its first column, which need not be A
            margin = min(next(column for column, cell in enumerate(row) if cell != "") for _, row in filled)
            filled = [(number, row[margin:]) for number, row in filled]
        self.name = name
        self.headings, start = find_header([list(map(as_text, row)) for _, row in filled[:TOP_ROWS]], request)
        self._rows = filled[start:]

    def read(self, codes: Sequence[int], numbers: Sequence[int] = ()) -> Columns:
        return (
            [coded([as_text(row[position]) for _, row in self._rows]) for position in codes],
            [text_cells([_number_text(row[position]) for _, row in self._rows]) for position in numbers],
        )

    def row_number(self, row: int) -> int:
        return self._rows[row][0]


def _number_text(cell: object) -> str:
    """A true number gets a fourth decimal, so that its point can never be taken for a thousands mark."""
    text = as_text(cell)
    return text + "0" if isinstance(cell, float) and text[-4:-3] == "." and "e" not in text else text


class _TypedTable(Table):
    """A table whose columns have types of their own."""

    has_header_row = False

    @abstractmethod
    def _column(self, position: int) -> Cells: ...

    def read(self, codes: Sequence[int], numbers: Sequence[int] = ()) -> Columns:
        try:
            return [as_codes(self._column(at)) for at in codes], [_numbers_or_text(self._column(at)) for at in numbers]
        except (OSError, pa.ArrowException) as error:
            raise InputError(
                f"{self.name}: a column cannot be read ({error}). Save it again, with columns of text or numbers."
            ) from error


def _numbers_or_text(column: Cells) -> Cells:
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
        return column
    return column.cast(pa.large_string())


class ParquetTable(_TypedTable):
    def __init__(self, path: Path, request: Request) -> None:
        self.name = str(path)
        with pq.ParquetFile(path) as file:
            schema = file.schema_arrow
        # pandas saves its index last: the row labels of a matrix, or else, if it has no name, mere row numbers.
        index = (schema.pandas_metadata or {}).get("index_columns", [])
        if request.matrix:
            self._fields = sorted(schema.names, key=lambda field: field not in index)
        else:
            self._fields = [field for field in schema.names if not field.startswith("__index_level_")]
        self.headings = list(map(as_text, self._fields))

    def _column(self, position: int) -> Cells:
        field = self._fields[position]
        with pq.ParquetFile(self.name, read_dictionary=[field]) as file:
            return file.read([field]).column(0)


class FrameTable(_TypedTable):
    def __init__(self, frame: pd.DataFrame, name: str, request: Request) -> None:
        numbered = frame.index.inferred_type == "integer" and len(frame) != len(frame.columns)
        labelled = any(frame.index.names) or (request.matrix and not numbered)
        self.name = f"the {quoted(name)} data frame"
        self._frame = frame.reset_index(allow_duplicates=True) if labelled else frame
        self.headings = list(map(as_text, self._frame.columns))

    def _column(self, position: int) -> Cells:
        series = self._frame.iloc[:, position]
        if series.dtype == object:  # which may mix text and numbers
            return text_cells(list(map(as_text, series.where(series.notna(), ""))))
        return pa.table({"column": pa.array(series, from_pandas=True)}).column(0)
