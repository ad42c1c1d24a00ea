"""A matrix with its labels, seen as a table with one row for each cell."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from triads_cli.errors import InputError
from triads_cli.ingest.codes import coded, holds, is_total_name
from triads_cli.ingest.readers.tables import Columns, Table, as_codes
from triads_cli.ingest.spec import Request
from triads_cli.text import listing, quoted


class Matrix(Table):
    """Three columns: the row's label, the column's label and the cell. The cells come column by column."""

    has_header_row = False

    def __init__(self, grid: Table, request: Request, square: bool) -> None:
        if not request.spec.header:
            raise InputError(f"{grid.name}: a matrix needs its column labels. Drop {request.option('header', False)}.")
        self.name, self.point_is_decimal = grid.name, grid.point_is_decimal
        self.headings = list(request.roles[-3:])
        self._grid = grid
        positions = [position for position, heading in enumerate(grid.headings) if position and heading]
        (self._rows,), self._cells = grid.read([0], positions)
        self._columns = coded([grid.headings[position] for position in positions])
        self._check_labels(square)

    def read(self, codes: Sequence[int], numbers: Sequence[int] = ()) -> Columns:
        height, width = len(self._rows), len(self._columns)
        rows = self._rows.take(np.tile(np.arange(height), width))
        columns = self._columns.take(np.repeat(np.arange(width), height))
        # A blank row has no label, and must stay blank.
        columns = coded([*columns.categories, ""], np.where(holds(rows, bool), columns.codes, -1))
        types = {column.type for column in self._cells}
        common = types.pop() if len(types) == 1 else pa.large_string()
        cells = pa.chunked_array([chunk for column in self._cells for chunk in column.cast(common).chunks], common)
        return [[rows, columns][p] if p < 2 else as_codes(cells) for p in codes], [cells for _ in numbers]

    def place(self, row: int) -> str:
        column, row = divmod(row, len(self._rows))
        return f"{self._grid.place(row)}, column {quoted(self._columns[column])}"

    def _check_labels(self, square: bool) -> None:
        rows, columns = (
            {name for name in side.categories if name and not is_total_name(name)}
            for side in (self._rows, self._columns)
        )
        if not columns or (square and rows != columns):
            raise InputError(
                f"{self.name} is not a square matrix. Labels of rows only: {listing(sorted(rows - columns))}; "
                f"of columns only: {listing(sorted(columns - rows))}. "
                "Put the same labels in the first row and the first column."
            )
