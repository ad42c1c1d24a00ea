"""Tables of other shapes, seen as having one row for each value: matrices, years across, and codes in parts."""

import difflib
import re
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from triads_cli.errors import InputError
from triads_cli.ingest.codes import Codes, coded, holds, is_total_name, joined, unpadded
from triads_cli.ingest.readers.cells import as_text, is_number
from triads_cli.ingest.readers.tables import Cells, Columns, Table, as_codes
from triads_cli.ingest.spec import JOIN, InputRequest, folded
from triads_cli.text import listing, quoted

_MOST_LEVELS = 6  # rows or columns of labels
_MARGINS = re.compile(r"added|\bVA\b|wage|compens|tax|import|export|final|househ|consum|invest", re.IGNORECASE)


class _View(Table):
    def __init__(self, table: Table) -> None:
        self._table = table
        self.name, self.headings, self.has_header_row = table.name, table.headings, table.has_header_row
        self.point_is_decimal, self.has_flags = table.point_is_decimal, table.has_flags
        self.titles, self.footer = table.titles, table.footer


def _stacked(columns: Sequence[Cells]) -> Cells:
    types = {column.type for column in columns}
    common = types.pop() if len(types) == 1 else pa.large_string()
    return pa.chunked_array([chunk for column in columns for chunk in column.cast(common).chunks], common)


class JoinedCodes(_View):
    """A table with more columns, such as `country+industry`, each of which joins the codes of several."""

    def __init__(self, table: Table, parts: Mapping[str, Sequence[int]]) -> None:
        super().__init__(table)
        self.headings = [*table.headings, *parts]
        self.joined = frozenset(position for positions in parts.values() for position in positions)
        self._parts = [*([position] for position in range(len(table.headings))), *parts.values()]

    def read(self, codes: Sequence[int], numbers: Sequence[int] = ()) -> Columns:
        if any(position >= len(self._table.headings) for position in numbers):
            raise InputError(f"{self.name}: {JOIN} joins columns of codes. Give one column of values.")
        wanted = sorted({part for position in codes for part in self._parts[position]})
        columns, cells = self._table.read(wanted, numbers)
        parts = [[columns[wanted.index(part)] for part in self._parts[position]] for position in codes]
        return [joined(each) if len(each) > 1 else each[0] for each in parts], cells

    def place(self, row: int) -> str:
        return self._table.place(row)


class PeriodsAcross(_View):
    """A table with a column for each period. In their place it gets a column of periods and one of values."""

    def __init__(self, table: Table, periods: Mapping[int, str], period_heading: str, value_heading: str) -> None:
        super().__init__(table)
        self._others = [position for position in range(len(table.headings)) if position not in periods]
        self._periods = periods
        # Eurostat's last heading before the periods reads geo\TIME_PERIOD.
        self.headings = [*(table.headings[at].partition("\\")[0] for at in self._others), period_heading, value_heading]
        columns = table.read([], list(periods))[1]
        is_filled = [pc.not_equal(cells.cast(pa.large_string()), "").fill_null(False) for cells in columns]
        self._rows = np.concatenate([np.flatnonzero(marks) for marks in is_filled])
        self._values = _stacked([cells.filter(marks) for cells, marks in zip(columns, is_filled, strict=True)])
        self._column = np.repeat(np.arange(len(periods), dtype=np.int16), list(map(np.count_nonzero, is_filled)))

    def read(self, codes: Sequence[int], numbers: Sequence[int] = ()) -> Columns:
        width = len(self._others)
        wanted = sorted({position for position in [*codes, *numbers] if position < width})
        own = self._table.read([self._others[position] for position in wanted])[0] if wanted else []
        columns = {position: column[self._rows] for position, column in zip(wanted, own, strict=True)}
        columns[width] = coded(list(self._periods.values()), self._column)
        return (
            [columns[at] if at <= width else as_codes(self._values) for at in codes],
            [pa.chunked_array([columns[at]]).cast(pa.string()) if at <= width else self._values for at in numbers],
        )

    def place(self, row: int) -> str:
        heading = self._table.headings[list(self._periods)[self._column[row]]]
        return f"{self._table.place(int(self._rows[row]))}, column {quoted(heading)}"


def periods_among(headings: Sequence[str], pattern: str) -> dict[int, str]:
    """Find the columns whose heading matches a pattern, each with the period that the pattern's group gives."""
    matches = (re.fullmatch(pattern, heading, re.IGNORECASE) for heading in headings)
    return {position: match[1] for position, match in enumerate(matches) if match}


class Matrix(_View):
    """A matrix seen as three columns: the row's label, the column's label and the cell, column by column."""

    def __init__(self, grid: Table, request: InputRequest) -> None:
        if not request.spec.header:
            raise InputError(f"{grid.name}: a matrix needs its column labels. Drop {request.option('header', False)}.")
        super().__init__(grid)
        self.headings, self.has_header_row = list(request.roles[-3:]), False
        self._skipped = 0  # rows of labels below the first
        (self._rows,), cells = grid.read([0], range(1, len(grid.headings)))
        labels = grid.headings[1:]
        if request.is_network and len(cells) > 1 and _has_levels(self._rows, labels, cells[0]):
            labels, cells = self._read_levels(cells) or (labels, cells)
        self._cells = [column for label, column in zip(labels, cells, strict=True) if label]
        self._columns = coded(list(filter(None, labels)))
        if not self._cells or (request.is_network and not request.spec.input_output):
            self._check_labels(request)

    def read(self, codes: Sequence[int], numbers: Sequence[int] = ()) -> Columns:
        height, width = len(self._rows), len(self._columns)
        rows = coded(list(self._rows.categories), np.tile(self._rows.codes, width))
        # A blank row has no label, and must stay blank.
        positions = np.where(holds(rows, bool), np.repeat(self._columns.codes, height), -1)
        columns, cells = coded([*self._columns.categories, ""], positions), _stacked(self._cells)
        return [[rows, columns][at] if at < 2 else as_codes(cells) for at in codes], [cells for _ in numbers]

    def place(self, row: int) -> str:
        column, row = divmod(row, len(self._rows))
        return f"{self._table.place(self._skipped + row)}, column {quoted(str(self._columns[column]))}"

    def _read_levels(self, cells: list[Cells]) -> tuple[list[str], list[Cells]] | None:
        """Join labels that take several rows and columns. A column of labels goes with the row that repeats it."""
        grid = self._table
        left = [column.tolist() for column in grid.read(range(min(_MOST_LEVELS, len(cells))))[0]]
        below = zip(*(map(as_text, column.slice(0, _MOST_LEVELS).to_pylist()) for column in cells), strict=True)
        top = [grid.headings, *(["", *row] for row in below)]
        width = max(1, next((at for at, column in enumerate(left) if _is_numeric(column[_MOST_LEVELS:] or column)), 1))
        levels: dict[int, int] = {}  # the row of labels for each column of labels
        for at, column in enumerate(left):
            shared = [len((set(column[row:]) & set(top[row][at + 1 :])) - {""}) for row in range(len(top))]
            row = int(np.argmax(shared))
            is_needed = at < width or (at == width == len(levels) and row == at and _repeats(_join(left[:at])[at:]))
            if is_needed and shared[row] and row not in levels.values():
                levels[at], width = row, max(width, at + 1)
        if not levels:
            return None
        self._skipped = max(levels.values())
        while self._skipped < len(top) - 1 and not any(map(is_number, top[self._skipped + 1][width:])):
            self._skipped += 1
        sides = {at: (left[at][self._skipped :], top[row][width:]) for at, row in levels.items()}
        rows, columns = zip(*_fewest_levels(list(sides.values())), strict=True)
        self._rows = coded(_join(rows))
        return _join(columns), [column.slice(self._skipped) for column in cells[width - 1 :]]

    def _check_labels(self, request: InputRequest) -> None:
        """Refuse rows and columns whose labels differ by a slip, and not by final use and value added."""
        rows, columns = (
            [label for label in side if label and not is_total_name(label)] for side in (self._rows, self._columns)
        )
        common = set(rows) & set(columns)
        rows_only, columns_only = ([label for label in side if label not in common] for side in (rows, columns))
        interrupted = [not common.issuperset(side[: len(common)]) for side in (rows, columns)]
        spellings = {folded(unpadded(label)) for label in columns_only}
        is_misspelt = len(rows_only) * len(spellings) < 10_000 and any(
            difflib.get_close_matches(folded(unpadded(label)), spellings, 1, 0.85) for label in rows_only
        )
        is_small = len(common) < (3 if rows_only or columns_only else 1)
        is_renamed = len(rows_only) == len(columns_only) > 0 and not _MARGINS.search(" ".join(rows_only + columns_only))
        if is_small or all(interrupted) or is_misspelt or is_renamed:
            raise InputError(
                f"{self.name} is not a square matrix, nor one with final use on its right and value added below. "
                f"Labels of rows only: {listing(rows_only)}; of columns only: {listing(columns_only)}. "
                "Give each node the same label in its row and in its column. If none of these is a node, say "
                f"{request.option('input_output', True)}."
            )


def _has_levels(rows: Codes, labels: Sequence[str], first: Cells) -> bool:
    """Whether the labels may take more than the first row and column. `first` is the column beside them."""
    texts = [as_text(cell) for cell in first.to_pylist()]
    return _repeats(rows.tolist()) or _repeats(labels) or not labels[0] or (any(texts) and not _is_numeric(texts))


def _repeats(labels: Sequence[str]) -> bool:
    filled = list(filter(None, labels))
    return len(set(filled)) < len(filled)


def _is_numeric(texts: Sequence[str]) -> bool:
    return 2 * sum(map(is_number, texts)) > sum(map(bool, texts))


def _join(levels: Sequence[Sequence[str]]) -> list[str]:
    """Join the levels into one label for each row or column. A blank outer label means the one before."""
    *outer, inner = levels
    filled = (pd.Series([label or None for label in level], dtype="string").ffill().fillna("") for level in outer)
    return [
        "_".join(filter(None, labels if labels[-1] else own))
        for labels, own in zip(zip(*filled, inner, strict=True), zip(*levels, strict=True), strict=True)
    ]


def _fewest_levels(levels: list[tuple[list[str], list[str]]]) -> list[tuple[list[str], list[str]]]:
    """Order the levels from outer to inner, without those, such as descriptions, that tell no more labels apart."""

    def changes(level: tuple[list[str], list[str]]) -> int:
        labels = np.array([label for label in level[0] if label])
        return int((labels[1:] != labels[:-1]).sum())

    def shared(some: list[tuple[list[str], list[str]]]) -> int:
        rows, columns = zip(*some, strict=True)
        return len(set(_join(rows)) & set(_join(columns)))

    kept = sorted(levels, key=changes)
    for level in sorted(levels, key=lambda level: -sum(map(len, level[0]))):
        others = [other for other in kept if other is not level]
        if others and shared(others) >= shared(kept):
            kept = others
    return kept
