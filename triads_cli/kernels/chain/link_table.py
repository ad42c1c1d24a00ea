"""A network that kernels can edit in constant time: a list of items, and a table that finds an item by its ends."""

from typing import NamedTuple

import numpy as np

from triads_cli.data.arrays import Index, Ints, aligned_zeros
from triads_cli.data.network import Batch, Network
from triads_cli.data.patterns import IN, MUTUAL, OUT
from triads_cli.kernels.intrinsics import lowest_bit, mask_of, prefetch
from triads_cli.kernels.jit import inlined, kernel
from triads_cli.kernels.lanes import matching

_DIRECT_CELLS = 1 << 22
_BUCKET = 16  # cells in a cache line. The last one counts the items that found the others full and went on.
_SLOTS = (1 << _BUCKET - 1) - 1
_ITEMS_IN_BUCKET = 6
_ALL = np.uint32(0xFFFFFFFF)

Trade = tuple[np.uint64, np.uint64, np.uint64, np.uint64, np.uint64, np.uint64]


class LinkTable(NamedTuple):
    """Items are links, numbered from 1. If `by_pair`, those from `first_mutual` on are mutual pairs.

    Small networks have a cell for every ordered pair, or if `by_pair` for every two nodes. It holds 0, or 4 x item
    + the state from the first node to the second. Large ones hash their items into `buckets`. There a cell holds
    the item under `item_mask`, and in its other bits some of the hash.
    """

    ends: Ints
    cells: Ints
    nodes: np.uint64
    item_mask: np.uint32
    first_mutual: int
    buckets: np.uint64
    by_pair: bool


def link_table(network: Network, *, by_pair: bool) -> LinkTable:
    """The table of a network's links."""
    return table_of(network.batch(), by_pair=by_pair)


def table_of(batch: Batch, *, by_pair: bool) -> LinkTable:
    """The table of the one network in a batch."""
    one_way = int(batch.offsets[1 if by_pair else 2])
    links = np.column_stack([batch.source, batch.target])
    ends = np.concatenate([np.zeros((1, 2), np.uint32), links[:one_way], links[one_way::2]])
    buckets = 0 if batch.nodes**2 <= max(_DIRECT_CELLS, 4 * len(ends)) else len(ends) // _ITEMS_IN_BUCKET + 1
    cells = aligned_zeros(_BUCKET * buckets or batch.nodes**2, np.uint32)
    item_mask = np.uint32((1 << len(ends).bit_length()) - 1)
    table = LinkTable(ends, cells, np.uint64(batch.nodes), item_mask, one_way + 1, np.uint64(buckets), by_pair)
    _fill(table)
    return table


@inlined
def _code(table: LinkTable, i: Index, j: Index) -> np.uint64:
    first, second = (min(i, j), max(i, j)) if table.by_pair else (i, j)
    return np.uint64(first) * table.nodes + np.uint64(second)


@inlined
def _hashed(table: LinkTable, i: Index, j: Index) -> tuple[np.uint64, np.uint32]:
    """The first cell of the pair's bucket, and the tag that its cell has beside the item."""
    half, odd = np.uint64(32), np.uint64(0x9E3779B97F4A7C15)
    bits = _code(table, i, j) * odd
    bits = (bits ^ bits >> half) * odd
    return ((bits >> half) * table.buckets >> half) * np.uint64(_BUCKET), np.uint32(bits & ~table.item_mask)


@inlined
def _next_bucket(table: LinkTable, bucket: np.uint64) -> np.uint64:
    return (bucket + np.uint64(_BUCKET)) % np.uint64(len(table.cells))


@inlined
def _turned(table: LinkTable, cell: Index, i: Index, j: Index) -> int:
    """Turns the state of (i, j) into the state in its cell, or back."""
    return int(cell ^ (MUTUAL * ((cell ^ cell >> 1) & int(table.by_pair & (i > j)))))


@inlined
def _cell(table: LinkTable, item: Index, is_mutual: bool, i: Index, j: Index) -> int:
    return int(4 * np.int64(item) + (MUTUAL if is_mutual else OUT + (table.by_pair & (i > j))))


@inlined
def fetch(table: LinkTable, i: Index, j: Index) -> None:
    """Starts bringing the pair's cell into the cache."""
    prefetch(table.cells, _hashed(table, i, j)[0] if table.buckets else _code(table, i, j))


@inlined
def find(table: LinkTable, i: Index, j: Index) -> int:
    """4 x item + the state from i to j, or 0. Unless `by_pair`, the link j -> i is another item and goes unseen."""
    if not table.buckets:
        return _turned(table, np.int64(table.cells[_code(table, i, j)]), i, j)
    bucket, tag = _hashed(table, i, j)
    while True:
        alike = matching(table.cells, bucket, ~table.item_mask, tag) & _SLOTS
        while alike:
            item = table.cells[bucket + np.uint64(lowest_bit(alike))] & table.item_mask
            if item and _code(table, table.ends[item, 0], table.ends[item, 1]) == _code(table, i, j):
                state = MUTUAL if item >= table.first_mutual else OUT if table.ends[item, 0] == i else IN
                return int(4 * np.int64(item) + state)
            alike &= alike - 1
        if not table.cells[bucket + np.uint64(_BUCKET - 1)]:
            return 0
        bucket = _next_bucket(table, bucket)


@inlined
def _replace(table: LinkTable, bucket: np.uint64, old: np.uint32, new: np.uint32) -> None:
    """In the first bucket from here on that has `old`. Those on the way count an item more, or one less."""
    while True:
        found = matching(table.cells, bucket, _ALL, old) & _SLOTS
        if found:
            break
        table.cells[bucket + np.uint64(_BUCKET - 1)] += 1 if new else -1
        bucket = _next_bucket(table, bucket)
    table.cells[bucket + np.uint64(lowest_bit(found))] = new


@inlined
def put(table: LinkTable, item: Index, i: Index, j: Index) -> None:
    """Neither the item nor the pair may be in the table."""
    table.ends[item, 0], table.ends[item, 1] = i, j
    if table.buckets:
        bucket, tag = _hashed(table, i, j)
        _replace(table, bucket, np.uint32(0), np.uint32(tag | np.uint32(item)))
    else:
        table.cells[_code(table, i, j)] = _cell(table, item, int(item) >= table.first_mutual, i, j)


@inlined
def remove(table: LinkTable, item: Index, i: Index, j: Index) -> None:
    if table.buckets:
        bucket, tag = _hashed(table, i, j)
        _replace(table, bucket, np.uint32(tag | np.uint32(item)), np.uint32(0))
    else:
        table.cells[_code(table, i, j)] = 0


@inlined
def trade_if(table: LinkTable, is_allowed: bool, is_mutual: bool, trade: Trade) -> None:
    """Turns the items e = (i, j) and f = (k, m) into (i, m) and (k, j).

    Small networks refuse many trades, and a mispredicted branch costs them more than writing what was there.
    """
    e, f, i, j, k, m = trade
    mask, cells = mask_of(is_allowed), table.cells
    if not table.buckets:
        across, back, first, second = _code(table, i, m), _code(table, k, j), _code(table, i, j), _code(table, k, m)
        cells[across] |= np.uint64(_cell(table, e, is_mutual, i, m)) & mask
        cells[back] |= np.uint64(_cell(table, f, is_mutual, k, j)) & mask
        cells[first] &= ~mask
        cells[second] &= ~mask
    elif is_allowed:
        remove(table, e, i, j)
        remove(table, f, k, m)
        put(table, e, i, m)
        put(table, f, k, j)
    change = (j ^ m) & mask
    table.ends[e, 1], table.ends[f, 0], table.ends[f, 1] = j ^ change, k, m ^ change


@inlined
def state_of(table: LinkTable, i: Index, j: Index) -> int:
    state = find(table, i, j) & 3
    return state if table.by_pair else state + IN * (find(table, j, i) & 3)


@kernel
def _fill(table: LinkTable) -> None:
    for item in range(1, len(table.ends)):
        put(table, item, table.ends[item, 0], table.ends[item, 1])
