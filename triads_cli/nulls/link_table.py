"""A network that kernels can edit in constant time: a list of items, and a table that finds an item by its ends."""

from typing import NamedTuple

import numpy as np

from triads_cli.arrays import Index, Ints
from triads_cli.jit import inlined, prefetch
from triads_cli.network import Network
from triads_cli.patterns import IN, MUTUAL, OUT

_DIRECT_CELLS = 1 << 22
_AHEAD = 24


class LinkTable(NamedTuple):
    """Items are links, numbered from 1.

    If `by_pair`, two nodes have one cell between them and the items from `first_mutual` on are mutual pairs.
    A cell holds 4 x item + the state from the lower node to the higher, or 0. Small networks have a cell for
    every pair. Large ones hash their pairs into `codes`, and `refill` makes room by forgetting unlinked ones.
    """

    ends: Ints
    cells: Ints
    codes: Ints
    nodes: int
    first_mutual: int
    by_pair: bool


def link_table(network: Network, *, by_pair: bool) -> LinkTable:
    """Still to be filled by `refill`."""
    batch = network.batch()
    one_way = int(batch.offsets[1]) if by_pair else network.links
    links = np.column_stack([batch.source, batch.target])
    ends = np.concatenate([np.zeros((1, 2), np.uint32), links[:one_way], links[one_way::2]])
    is_direct = network.nodes**2 <= max(_DIRECT_CELLS, 24 * len(ends))
    size = network.nodes**2 + 1 if is_direct else 1 << (5 * len(ends) + 1000).bit_length()
    cells, codes = np.zeros(size, np.uint32), np.zeros(0 if is_direct else size, np.uint64)
    return LinkTable(ends, cells, codes, network.nodes, one_way + 1, by_pair)


@inlined
def _code(table: LinkTable, i: Index, j: Index) -> np.uint64:
    first, second = (min(i, j), max(i, j)) if table.by_pair else (i, j)
    return np.uint64(first) * np.uint64(table.nodes) + np.uint64(second) + np.uint64(1)  # 0 marks a free cell


@inlined
def _home(table: LinkTable, code: np.uint64) -> np.uint64:
    return (code * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(32) & np.uint64(len(table.codes) - 1)


@inlined
def cell_of(table: LinkTable, i: Index, j: Index) -> np.uint64:
    """In a hashed table this takes up a cell if the pair has none."""
    code = _code(table, i, j)
    if len(table.codes) == 0:
        return code
    cell = _home(table, code)
    while (table.codes[cell] != code) & (table.codes[cell] != 0):
        cell = (cell + np.uint64(1)) & np.uint64(len(table.codes) - 1)
    table.codes[cell] = code
    return cell


@inlined
def fetch(table: LinkTable, i: Index, j: Index) -> None:
    """Starts bringing the pair's cell into the cache."""
    cell = _code(table, i, j)
    if len(table.codes):
        cell = _home(table, cell)
        prefetch(table.codes, cell)
    prefetch(table.cells, cell)


@inlined
def fetch_ahead(table: LinkTable, item: int, is_reversed: bool) -> None:
    """For a loop over the items of a hashed table."""
    if len(table.codes) and item + _AHEAD < len(table.ends):
        fetch(table, table.ends[item + _AHEAD, int(is_reversed)], table.ends[item + _AHEAD, 1 - is_reversed])


@inlined
def turned(table: LinkTable, state: int, i: Index, j: Index) -> int:
    """Turns the state of (i, j) into the state in its cell, or back."""
    return state ^ (MUTUAL * int(table.by_pair & (i > j) & ((state == OUT) | (state == IN))))


@inlined
def state_of(table: LinkTable, i: Index, j: Index) -> int:
    state = turned(table, int(table.cells[cell_of(table, i, j)] & 3), i, j)
    return state if table.by_pair else state + IN * int(table.cells[cell_of(table, j, i)] & 3)


@inlined
def put(table: LinkTable, item: int, i: Index, j: Index) -> None:
    table.ends[item, 0], table.ends[item, 1] = i, j
    table.cells[cell_of(table, i, j)] = 4 * item + turned(table, MUTUAL if item >= table.first_mutual else OUT, i, j)


@inlined
def refill(table: LinkTable) -> None:
    for cell in range(len(table.codes)):
        table.codes[cell] = table.cells[cell] = 0
    for item in range(1, len(table.ends)):
        fetch_ahead(table, item, False)
        put(table, item, table.ends[item, 0], table.ends[item, 1])
