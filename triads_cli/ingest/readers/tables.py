"""One view of a table, whatever holds it, and its forms for workbooks, Parquet files and data frames."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TypeAlias

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from triads_cli.errors import InputError
from triads_cli.ingest.codes import Codes, coded
from triads_cli.ingest.readers.cells import TOP_ROWS, as_text, count_footer, find_header, reach
from triads_cli.ingest.spec import Request

Cells: TypeAlias = pa.ChunkedArray  # a column as the file has it: numbers, or text that is not yet interpreted
Columns: TypeAlias = tuple[list[Codes], list[Cells]]
Merged: TypeAlias = tuple[tuple[int, int], tuple[int, int]]  # the row and column of the first cell, and of the last

MOST_COLUMNS = 20_000
MOST_ROWS = 500_000_000


def refuse_too_wide(name: str, columns: int) -> None:
    if columns > MOST_COLUMNS:
        raise InputError(
            f"{name} has {columns:,} columns, and the limit is {MOST_COLUMNS:,}. "
            "Check that its rows end with line breaks, or save it with one row for each value."
        )


def text_cells(texts: Sequence[str]) -> Cells:
    return pa.chunked_array([texts], pa.large_string())


def as_codes(cells: Cells) -> Codes:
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
    has_flags = False  # whether its publisher is known to put flags after values
    titles: Sequence[str] = ()  # the lines above the data of a text file
    footer = ""  # the first of the notes below the data
    joined: frozenset[int] = frozenset()  # the columns that are parts of a longer code

    @abstractmethod
    def read(self, codes: Sequence[int], numbers: Sequence[int] = ()) -> Columns:
        """Read the columns at these positions: some as codes, and some as numbers or the text of numbers."""

    def row_number(self, row: int) -> int:
        """Return the number that the user's editor shows beside a row of data."""
        return row + 1

    def place(self, row: int) -> str:
        """Name the file and the row, for a message."""
        return f"{self.name}, row {self.row_number(row)}"

    def heading(self, position: int) -> str:
        return self.headings[position] or f"column {position + 1}"


class Worksheet(Table):
    """A sheet of a workbook. A cell that is merged downwards gives its code to all its rows, and its number to one."""

    def __init__(
        self, name: str, cells: Sequence[Sequence[object]], merged: Sequence[Merged], request: Request
    ) -> None:
        margin = 0
        filled = [(number, row) for number, row in enumerate(cells, 1) if any(cell != "" for cell in row)]
        if request.matrix and filled:  # whose labels are in its first column, which need not be A
            margin = min(next(column for column, cell in enumerate(row) if cell != "") for _, row in filled)
            filled = [(number, row[margin:]) for number, row in filled]
        self.name = name
        self.headings, start = find_header([list(map(as_text, row)) for _, row in filled[:TOP_ROWS]], request)
        self._rows = filled[start:]
        self._merged = {
            (row + 1, column - margin): cells[top][column]
            for (top, column), (bottom, _) in merged
            if top < len(cells) and column < len(cells[top])
            for row in range(top + 1, min(bottom + 1, len(cells)))
        }
        last = [list(map(as_text, row)) for _, row in self._rows[-TOP_ROWS:]]
        if notes := count_footer(last, min(3, sum(map(bool, self.headings)) or reach(last[0]) if last else 0)):
            self.footer, self._rows = next(filter(None, last[-notes])), self._rows[:-notes]

    def read(self, codes: Sequence[int], numbers: Sequence[int] = ()) -> Columns:
        return (
            [coded([as_text(self._merged.get((number, at), row[at])) for number, row in self._rows]) for at in codes],
            [text_cells([_number_text(row[position]) for _, row in self._rows]) for position in numbers],
        )

    def row_number(self, row: int) -> int:
        return self._rows[row][0]


def _number_text(cell: object) -> str:
    """Write a cell as text. A true number with three decimals gets a fourth, lest its point pass for thousands."""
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
            reason = " ".join(str(error).split())
            raise InputError(
                f"{self.name}: a column is damaged, or holds neither text nor numbers ({reason}). Save it again."
            ) from error


def _numbers_or_text(column: Cells) -> Cells:
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
        return column
    return column.cast(pa.large_string())


class ParquetTable(_TypedTable):
    def __init__(self, name: str, content: pa.Buffer, request: Request) -> None:
        self.name, self._content = name, content
        with pq.ParquetFile(content) as file:
            schema, rows = file.schema_arrow, file.metadata.num_rows
        refuse_too_wide(name, len(schema))
        if rows > MOST_ROWS:
            raise InputError(
                f"{name} has {rows:,} rows, and the limit is {MOST_ROWS:,}. Save only those that you need."
            )
        # pandas saves its index last: the row labels of a matrix, or else, if it has no name, mere row numbers.
        index = (schema.pandas_metadata or {}).get("index_columns", [])
        if request.matrix:
            self._fields = sorted(schema.names, key=lambda field: field not in index)
        else:
            self._fields = [field for field in schema.names if not field.startswith("__index_level_")]
        self.headings = list(map(as_text, self._fields))

    def _column(self, position: int) -> Cells:
        field = self._fields[position]
        with pq.ParquetFile(self._content, read_dictionary=[field], page_checksum_verification=True) as file:
            return file.read([field]).column(0)


class FrameTable(_TypedTable):
    def __init__(self, frame: pd.DataFrame, name: str, request: Request) -> None:
        refuse_too_wide(name, len(frame.columns))
        if request.matrix and frame.columns.nlevels > 1:
            rows, columns = (["_".join(map(as_text, levels)) for levels in axis] for axis in frame.axes)
            frame = frame.set_axis(rows).set_axis(columns, axis=1)
        numbered = frame.index.inferred_type == "integer" and len(frame) != len(frame.columns)
        labelled = any(frame.index.names) or (request.matrix and not numbered)
        self.name = name
        self._frame = frame.reset_index(allow_duplicates=True) if labelled else frame
        self.headings = list(map(as_text, self._frame.columns))

    def _column(self, position: int) -> Cells:
        series = self._frame.iloc[:, position]
        if isinstance(series.dtype, pd.PeriodDtype):
            series = series.astype(str).where(series.notna())
        if isinstance(series.dtype, pd.CategoricalDtype) and series.dtype.categories.dtype == object:
            series = series.astype(object)
        if series.dtype == object:  # which may mix text and numbers
            return text_cells(list(map(as_text, series.where(series.notna(), ""))))
        return pa.table({"column": pa.array(series, from_pandas=True)}).column(0)
