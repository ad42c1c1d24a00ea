"""Columns of codes. Text is handled once per distinct code; the rows only ever hold integers."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from triads_cli.data.arrays import Bools, Index, Ints
from triads_cli.ingest.arrow import Column, assembled, to_numpy
from triads_cli.ingest.cells import as_text
from triads_cli.ingest.threads import gather, in_blocks

_PLAIN_PUNCTUATION = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014\u00a0\u202f", "''\"\"--  ")


def index_type(count: int) -> np.dtype[np.signedinteger]:
    """The narrowest type that can count this far. Sorting millions of rows is limited by the bytes that it moves."""
    return np.min_scalar_type(-count - 1)


@dataclass(frozen=True)
class Codes:
    """Row i holds `names[index[i]]`. The names are distinct; some may be unused."""

    names: list[str]
    index: Ints

    @classmethod
    def of(cls, cells: Iterable[str]) -> "Codes":
        positions: dict[str, int] = {}
        index = np.fromiter((positions.setdefault(cell, len(positions)) for cell in cells), np.int32)
        return cls(list(positions), index.astype(index_type(len(positions))))

    @classmethod
    def constant(cls, name: str, rows: int) -> "Codes":
        return cls([name], np.zeros(rows, index_type(1)))

    @classmethod
    def from_arrow(cls, column: Column) -> "Codes":
        if not pa.types.is_dictionary(column.type):
            column = column.dictionary_encode()
        # Each chunk has a dictionary of its own. Only their distinct entries become Python strings.
        dictionaries = [chunk.dictionary for chunk in column.chunks]
        entries = (
            pa.chunked_array(dictionaries, column.type.value_type)
            .combine_chunks()
            .dictionary_encode(null_encoding="encode")
        )
        cells = [*map(as_text, entries.dictionary.to_pylist()), *[""] * bool(column.null_count)]
        distinct = cls.of(cells).against(sorted(set(cells)))
        positions = np.split(
            distinct.index[to_numpy(entries.indices, np.int32)], np.cumsum(list(map(len, dictionaries)), dtype=int)
        )

        def convert(number: int) -> Ints:
            # A null takes the position -1, and so the empty code that ends `cells`.
            return np.append(positions[number], distinct.index[-1:]).take(
                to_numpy(column.chunk(number).indices, np.int32, null=-1)
            )

        return cls(distinct.names, assembled(column, distinct.index.dtype, convert))

    def __getitem__(self, row: Index) -> str:
        return self.names[int(self.index[row])]

    def to_list(self) -> list[str]:
        return [self.names[position] for position in self.index.tolist()]

    def to_int32(self) -> Ints:
        return self.index.astype(np.int32)

    def take(self, rows: Ints) -> "Codes":
        return Codes(self.names, gather(self.index, rows))

    def where(self, test: Callable[[str], object]) -> Bools:
        """The rows whose code passes a test."""
        passes = np.array([bool(test(name)) for name in self.names], bool)
        return gather(passes, self.index) if passes.any() else np.zeros(len(self.index), bool)

    def used(self) -> list[str]:
        """The names that some row holds."""
        held = np.zeros(len(self.names), bool)

        def mark(block: slice) -> None:
            if not held.all():
                held[self.index[block]] = True

        in_blocks(mark, len(self.index))
        return [self.names[position] for position in np.flatnonzero(held).tolist()]

    def renamed(self, rename: Callable[[str], str]) -> "Codes":
        """The same rows under other names, sorted; several codes may become one."""
        names = [rename(name) for name in self.names]
        return Codes(names, self.index).against(sorted(set(names)))

    def against(self, names: list[str]) -> "Codes":
        """The same rows, indexing another list, which holds at least every name in use."""
        if names == self.names:
            return self
        positions = {name: position for position, name in enumerate(names)}
        moved = np.array([positions.get(name, -1) for name in self.names], index_type(len(names)))
        return Codes(names, gather(moved, self.index))


def on_common_names(columns: Sequence[Codes]) -> list[Codes]:
    """The columns, all indexing one sorted list.

    A code that occurs both plain and with a word processor's apostrophes, dashes or spaces is one code.
    """
    names = {name for column in columns for name in column.names}
    retyped = {name: name.translate(_PLAIN_PUNCTUATION) for name in names if not name.isascii()}
    twins = {name: plain for name, plain in retyped.items() if plain != name and plain in names}
    common = sorted(names - twins.keys())
    return [Codes([twins.get(name, name) for name in c.names], c.index).against(common) for c in columns]
