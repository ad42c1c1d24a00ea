"""The rows of an input on their way through the checks, with the losses so far."""

import math
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from triads_cli.data.arrays import Array, Bools, Floats, Index, Ints
from triads_cli.ingest.codes import Codes, index_type
from triads_cli.ingest.ledger import Entry
from triads_cli.ingest.tables import Table
from triads_cli.ingest.threads import gather, in_blocks, in_threads


@dataclass(frozen=True)
class Part:
    """One file of an input."""

    table: Table
    positions: dict[str, int]  # of each role's column
    start: int  # the number of rows in the files before it


@dataclass(frozen=True)
class Rows:
    keys: dict[str, Codes]  # by role, in sorting order, each with sorted names
    value: Floats
    origin: Ints  # each row's position among all that were read
    parts: Sequence[Part]
    weighted: bool  # if not, each row was given the value 1
    count_read: int
    losses: tuple[Entry, ...] = ()

    def __len__(self) -> int:
        return len(self.value)

    def locate(self, row: Index) -> tuple[Part, int]:
        """The file from which a row came, and its position there."""
        origin = int(self.origin[row])
        part = self.parts[bisect_right(self.parts, origin, key=lambda part: part.start) - 1]
        return part, origin - part.start

    def place(self, row: Index) -> str:
        part, position = self.locate(row)
        return part.table.place(position)

    def first(self, marked: Bools) -> int:
        """The marked row that the user meets first in the files."""
        rows = np.flatnonzero(marked)
        return int(rows[self.origin[rows].argmin()])

    def take(self, rows: Ints) -> "Rows":
        return self._rebuilt([gather(array, rows) for array in self._arrays()])

    def select(self, marked: Bools) -> "Rows":
        return self._rebuilt(in_threads(lambda array: array[marked], self._arrays()))

    def _arrays(self) -> list[Array]:
        return [self.value, self.origin, *(codes.index for codes in self.keys.values())]

    def _rebuilt(self, arrays: list[Array]) -> "Rows":
        value, origin, *indices = arrays
        keys = {role: Codes(self.keys[role].names, index) for role, index in zip(self.keys, indices, strict=True)}
        return replace(self, keys=keys, value=value, origin=origin)

    def with_keys(self, keys: Mapping[str, Codes]) -> "Rows":
        return replace(self, keys={**self.keys, **keys})

    def noting(self, *losses: Entry) -> "Rows":
        return replace(self, losses=(*self.losses, *losses))

    def drop(self, reasons: Mapping[str, Bools]) -> "Rows":
        """Without the marked rows, each of which is booked under the first reason that marks it."""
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
        return np.asarray(self.keys["source"].index == self.keys["target"].index)

    def sorted(self) -> tuple["Rows", Bools]:
        """The rows in the order of their keys, and which of them repeat the keys of the row before."""
        key = combined(list(self.keys.values()))
        rows = self
        if (key[1:] < key[:-1]).any():
            order, key = _sort(key)
            rows = self.take(order)
        return rows, np.concatenate([np.zeros(min(len(key), 1), bool), key[1:] == key[:-1]])

    def merged(self, repeats: Bools, item: str) -> "Rows":
        """Sorted rows with each run of repeats added up, smallest first, so that no last bit depends on row order."""
        if not repeats.any():
            return self
        by_value = self.value.argsort()
        by_run, _ = _sort(np.cumsum(~repeats, dtype=np.int64)[by_value])
        sums = np.add.reduceat(self.value[by_value[by_run]], np.flatnonzero(~repeats))
        return replace(self.select(~repeats), value=sums).noting(Entry(item, int(repeats.sum()), 0.0))


def combined(columns: Sequence[Codes]) -> Ints:
    """One integer for each row, which sorts as the tuple of its codes does."""
    if math.prod(len(codes.names) for codes in columns) >= 2**63:
        ranks = np.unique(np.stack([codes.index for codes in columns]), axis=1, return_inverse=True)[1]
        return ranks.ravel()  # NumPy 2.0.0 gives it a second axis
    key = np.zeros(len(columns[0].index), np.int64)

    def fill(block: slice) -> None:
        for codes in columns:
            key[block] *= len(codes.names)
            key[block] += codes.index[block]

    in_blocks(fill, len(key))
    return key


def _sort(key: Ints) -> tuple[Ints, Ints]:
    """The stable order of non-negative keys, and the keys in that order. Overwrites `key`."""
    row_bits = len(key).bit_length()
    if int(key.max()).bit_length() + row_bits > 63:
        by_key = key.argsort(kind="stable")
        return by_key, key[by_key]
    order = np.empty(len(key), index_type(len(key)))

    def pack(block: slice) -> None:
        key[block] = key[block] << row_bits | np.arange(block.start, block.stop)

    def unpack(block: slice) -> None:
        order[block] = key[block] & (1 << row_bits) - 1
        key[block] >>= row_bits

    # Sorting values, with the row in their low bits, is several times faster than an argsort.
    in_blocks(pack, len(key))
    key.sort()
    in_blocks(unpack, len(key))
    return order, key
