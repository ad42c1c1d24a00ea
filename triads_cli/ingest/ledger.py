"""The rows of an input on their way through the checks, and its ledger: what was read is kept or a named loss."""

import math
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import cast

import numpy as np
import pandas as pd
from msgspec import Struct

from triads_cli.data.arrays import Bools, Floats, Index, Ints
from triads_cli.ingest.codes import Codes, coded, combined, holds, on_common_names
from triads_cli.ingest.readers.tables import Table

_MOST_CLASSES = 6_000  # different values in the first 20,000 rows of a column that classifies
_MANY_ROWS = 250_000  # for which threads pay


class Entry(Struct, frozen=True):
    """One line of the ledger. It appears in reports that are passed on, so `item` never quotes the data."""

    item: str
    rows: int
    value: float


@dataclass(frozen=True)
class File:
    """One table of an input."""

    table: Table
    positions: dict[str, int]  # of each role's column
    start: int  # the number of rows in the files before it

    def spare_columns(self, is_wanted: Callable[[str], object]) -> list[tuple[str, Codes]]:
        """Read the columns that play no role. Those of amounts or serial numbers would be slow, and are left out."""
        table, taken = self.table, {*self.positions.values(), *self.table.joined}
        headings = {at: heading or str(at + 1) for at, heading in enumerate(table.headings) if at not in taken}
        spare = [at for at, heading in headings.items() if is_wanted(heading)]
        cells = table.read([], spare)[1] if spare else []
        spare = [at for at, column in zip(spare, cells, strict=True) if len(column[:20_000].unique()) <= _MOST_CLASSES]
        return list(zip(map(headings.__getitem__, spare), table.read(spare)[0], strict=True)) if spare else []


@dataclass(frozen=True)
class Rows:
    """A data frame that knows where each row came from, and books every row that leaves it."""

    frame: pd.DataFrame  # columns of codes, and `value`; the index is each row's position among all that were read
    keys: tuple[str, ...]  # the columns that identify a row, in sorting order
    files: Sequence[File]
    weighted: bool  # if not, each row was given the value 1
    count_read: int
    losses: tuple[Entry, ...] = ()

    def __len__(self) -> int:
        return len(self.frame)

    def __getitem__(self, column: str) -> Codes:
        return cast(Codes, self.frame[column].array)

    def code(self, column: str, row: int) -> str:
        return str(self[column][row])

    def __contains__(self, column: str) -> bool:
        return column in self.frame.columns

    def numbers(self, columns: Iterable[str]) -> Ints:
        """Return a number for each row that sorts as its codes do, in those of these columns that are keys."""
        keys = [self[column] for column in columns if column in self.keys]
        return combined(keys) if keys else np.zeros(len(self), np.int64)

    def period_numbers(self) -> Ints:
        return self.numbers(["period", "year"])

    def holding(self, columns: Iterable[str], test: Callable[[str], object]) -> Bools:
        """Mark the rows in which the code of any of these columns passes a test. Absent columns are skipped."""
        marked = np.zeros(len(self), bool)
        for column in columns:
            if column in self:
                marked |= holds(self[column], test)
        return marked

    def heading(self, role: str) -> str:
        """Return the heading of a role's column in the first file, or "" if it has no such column."""
        file = self.files[0]
        return file.table.heading(file.positions[role]) if role in file.positions else ""

    @property
    def value(self) -> Floats:
        return self.frame["value"].to_numpy()

    @property
    def name(self) -> str:
        """The input, for messages."""
        first, *others = self.files
        return first.table.name + (f" (with {len(others)} more)" if others else "")

    def locate(self, row: Index) -> tuple[File, int]:
        """Return the file from which a row came, and its position there."""
        origin = int(self.frame.index[int(row)])
        file = self.files[bisect_right(self.files, origin, key=lambda file: file.start) - 1]
        return file, origin - file.start

    def place(self, row: Index) -> str:
        file, position = self.locate(row)
        return file.table.place(position)

    def spare_columns(self, is_wanted: Callable[[str], object] = bool) -> Iterator[tuple[str, Codes]]:
        """Read the columns that play no role but classify the rows, by heading. Where a file lacks one, it is empty."""
        found: dict[str, list[tuple[File, Codes]]] = {}
        for file in self.files:
            for heading, column in file.spare_columns(is_wanted):
                found.setdefault(heading, []).append((file, column))
        origin = self.frame.index.to_numpy()
        for heading, parts in found.items():
            empty, *pieces = on_common_names([coded([""]), *(column for _, column in parts)])
            codes = np.zeros(len(self), np.int32)
            for (file, _), piece in zip(parts, pieces, strict=True):
                inside = (origin >= file.start) & (origin < file.start + len(piece))
                codes[inside] = piece.codes[origin[inside] - file.start]
            yield heading, coded(list(empty.categories), codes)

    def first(self, marked: Bools) -> int:
        """Return the marked row that the user meets first in the files."""
        rows = np.flatnonzero(marked)
        return int(rows[self.frame.index[rows].argmin()])

    def select(self, rows: Bools | Ints | slice) -> "Rows":
        """Take some rows, without booking the others."""
        if isinstance(rows, slice) or len(self) < _MANY_ROWS:
            return replace(self, frame=self.frame.iloc[rows])
        with ThreadPoolExecutor() as pool:
            index = pool.submit(self.frame.index.__getitem__, rows)
            columns = pool.map(lambda name: self.frame[name].values[rows], self.frame.columns)
            frame = pd.DataFrame(dict(zip(self.frame.columns, columns, strict=True)), index.result(), copy=False)
        return replace(self, frame=frame)

    def assign(self, **columns: Codes | Floats) -> "Rows":
        return replace(self, frame=self.frame.assign(**columns))

    def noting(self, *losses: Entry) -> "Rows":
        """Add lines to the ledger."""
        return replace(self, losses=(*self.losses, *losses))

    def drop(self, reasons: Mapping[str, Bools]) -> "Rows":
        """Leave out the marked rows, each of which is booked under the first reason that marks it."""
        lost, losses = np.zeros(len(self), bool), []
        for item, marked in reasons.items():
            if not marked.any():
                continue
            values = np.sort(self.value[marked & ~lost])  # so that the sum does not depend on the order of the rows
            losses.append(Entry(item, len(values), float(np.nansum(values))))
            lost |= marked
        return (self.select(~lost) if losses else self).noting(*losses)

    def self_loops(self) -> Bools:
        if "source" not in self.keys:
            return np.zeros(len(self), bool)
        return np.asarray(self["source"].codes == self["target"].codes)

    def sorted(self) -> tuple["Rows", Bools]:
        """Return the rows in the order of their keys, and which of them repeat the keys of the row before."""
        key = self.numbers(self.keys)
        rows = self
        if (key[1:] < key[:-1]).any():
            order, key = _sort(key)
            rows = self.select(order)
        return rows, np.concatenate([np.zeros(min(len(key), 1), bool), key[1:] == key[:-1]])

    def merged(self, repeats: Bools, item: str) -> "Rows":
        """Add up each run of repeats in sorted rows, smallest first, so that no last bit depends on row order."""
        if not repeats.any():
            return self
        by_value = self.value.argsort()
        by_run, _ = _sort(np.cumsum(~repeats, dtype=np.int64)[by_value])
        sums = np.add.reduceat(self.value[by_value[by_run]], np.flatnonzero(~repeats))
        return self.select(~repeats).assign(value=sums).noting(Entry(item, int(repeats.sum()), 0.0))

    def ledger(self) -> list[Entry]:
        """Return the whole ledger, with one line for each kind of loss that occurred."""
        lines = []
        for item in dict.fromkeys(loss.item for loss in self.losses if loss.rows):
            parts = [loss for loss in self.losses if loss.item == item]
            lines.append(Entry(item, sum(part.rows for part in parts), sum(part.value for part in parts)))
        lines.append(Entry("kept", len(self), float(self.value.sum())))
        # Adding up the file from top to bottom would make the last bits depend on the order of its rows.
        lines.insert(0, Entry("read", self.count_read, math.fsum(line.value for line in lines)))
        return lines if self.weighted else [Entry(line.item, line.rows, 0.0) for line in lines]


def _sort(key: Ints) -> tuple[Ints, Ints]:
    """Return the stable order of non-negative keys, and the keys in that order. Overwrites `key`."""
    row_bits = len(key).bit_length()
    if int(key.max()).bit_length() + row_bits > 63:
        order = key.argsort(kind="stable")
        return order, key[order]
    # Sorting values, with the row in their low bits, is several times faster than an argsort.
    key <<= row_bits
    key |= np.arange(len(key))
    key.sort()
    order = key & (1 << row_bits) - 1
    key >>= row_bits
    return order, key
