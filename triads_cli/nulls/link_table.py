"""A network that kernels can edit in constant time: a list of items, and a table that finds an item by its ends."""

from typing import NamedTuple

import numpy as np

from triads_cli.arrays import Index, Ints
from triads_cli.jit import inlined
from triads_cli.network import Network
from triads_cli.patterns import IN, MUTUAL, OUT

_DIRECT_CELLS = 1 << 22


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
    size = network.nodes**2 if is_direct else 1 << (5 * len(ends) + 1000).bit_length()
    cells, codes = np.zeros(size, np.uint32), np.zeros(0 if is_direct else size, np.uint64)
    return LinkTable(ends, cells, codes, network.nodes, one_way + 1, by_pair)


@inlined
def cell_of(table: LinkTable, i: Index, j: Index) -> np.uint64:
    """In a hashed table this takes up a cell if the pair has none."""
    first, second = (min(i, j), max(i, j)) if table.by_pair else (i, j)
    code = np.uint64(first) * np.uint64(table.nodes) + np.uint64(second)
    if len(table.codes) == 0:
        return code
    code += np.uint64(1)
    mask = np.uint64(len(table.codes) - 1)
    cell = (code * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(32) & mask
    while (table.codes[cell] != code) & (table.codes[cell] != 0):
        cell = (cell + np.uint64(1)) & mask
    table.codes[cell] = code
    return cell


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
        put(table, item, table.ends[item, 0], table.ends[item, 1])
