"""A network that kernels can edit in constant time: a list of items, and a table that finds an item by its ends."""

from typing import NamedTuple

import numpy as np

from triads_cli.kernels.arrays import Index, Ints, aligned_zeros
from triads_cli.kernels.intrinsics import lowest_bit, prefetch
from triads_cli.kernels.jit import inlined, kernel
from triads_cli.kernels.lanes import matching
from triads_cli.kernels.patterns import IN, MUTUAL, OUT

_DIRECT_CELLS = 1 << 22
_BUCKET = 16  # cells in a cache line. The last one counts the items that found the others full and went on.
_SLOTS = (1 << _BUCKET - 1) - 1
_ITEMS_IN_BUCKET = 6
_ALL = np.uint32(0xFFFFFFFF)


class Items(NamedTuple):
    """A network as a list: item k goes from the node `ends[2k]` to the node `ends[2k + 1]`. Item 0 is a blank.

    If `by_pair`, the items are the one-way links and then, from `first_mutual` on, the mutual pairs. Otherwise every
    link is an item.
    """

    nodes: int
    ends: Ints
    first_mutual: int
    by_pair: bool


class LinkTable(NamedTuple):
    """`Items`, and the `cells` that find them.

    Small networks have a cell for every ordered pair. It holds 0, or 4 x item + the state from the first node to the
    second. Large ones hash their items into `buckets`. There a cell holds the item under `item_mask`, and in its other
    bits some of the hash.
    """

    nodes: np.uint64
    ends: Ints
    first_mutual: int
    by_pair: bool
    cells: Ints
    buckets: np.uint64
    item_mask: np.uint32


def link_table(items: Items) -> LinkTable:
    """Return a table that holds a copy of these items."""
    nodes, count = items.nodes, len(items.ends) // 2
    buckets = 0 if nodes**2 <= max(_DIRECT_CELLS, 4 * count) else count // _ITEMS_IN_BUCKET + 1
    cells = aligned_zeros(_BUCKET * buckets or nodes**2, np.uint32)
    item_mask = np.uint32((1 << count.bit_length()) - 1)
    ends = np.array(items.ends, np.uint32)
    table = LinkTable(np.uint64(nodes), ends, items.first_mutual, items.by_pair, cells, np.uint64(buckets), item_mask)
    _fill(table)
    return table


@inlined
def ends_of(table: LinkTable, item: Index) -> tuple[np.uint64, np.uint64]:
    """Return an item's two nodes."""
    first = np.uint64(2) * np.uint64(item)
    return np.uint64(table.ends[first]), np.uint64(table.ends[first + np.uint64(1)])


@inlined
def _code(table: LinkTable, i: Index, j: Index) -> np.uint64:
    """The number of the ordered pair, which is its cell in a small network."""
    return np.uint64(i) * table.nodes + np.uint64(j)


@inlined
def _item_code(table: LinkTable, i: Index, j: Index) -> np.uint64:
    """The number by which a large network finds the pair's item."""
    return _code(table, min(i, j), max(i, j)) if table.by_pair else _code(table, i, j)


@inlined
def _hashed(table: LinkTable, i: Index, j: Index) -> tuple[np.uint64, np.uint32]:
    """The first cell of the pair's bucket, and the tag that its cell has beside the item."""
    half = np.uint64(32)
    bits = _item_code(table, i, j) * np.uint64(0x9E3779B97F4A7C15)
    return ((bits >> half) * table.buckets >> half) * np.uint64(_BUCKET), np.uint32(bits & ~table.item_mask)


@inlined
def _next_bucket(table: LinkTable, bucket: np.uint64) -> np.uint64:
    return (bucket + np.uint64(_BUCKET)) % np.uint64(len(table.cells))


@inlined
def fetch(table: LinkTable, i: Index, j: Index) -> None:
    """Start bringing the pair's cell into the cache."""
    prefetch(table.cells, _hashed(table, i, j)[0] if table.buckets else _code(table, i, j))


@inlined
def find(table: LinkTable, i: Index, j: Index) -> int:
    """Return 4 x item + the state from i to j, or 0. Unless `by_pair`, the link j -> i goes unseen."""
    if not table.buckets:
        return int(np.int64(table.cells[_code(table, i, j)]))
    bucket, tag = _hashed(table, i, j)
    while True:
        alike = matching(table.cells, bucket, ~table.item_mask, tag) & _SLOTS
        while alike:
            item = table.cells[bucket + np.uint64(lowest_bit(alike))] & table.item_mask
            first, second = ends_of(table, item)
            if item and _item_code(table, first, second) == _item_code(table, i, j):
                state = MUTUAL if item >= table.first_mutual else OUT if first == np.uint64(i) else IN
                return int(4 * np.int64(item) + state)
            alike &= alike - 1
        if not table.cells[bucket + np.uint64(_BUCKET - 1)]:
            return 0
        bucket = _next_bucket(table, bucket)


@inlined
def _replace(table: LinkTable, bucket: np.uint64, old: np.uint32, new: np.uint32) -> None:
    """Put `new` for `old` in the first bucket from here on that has it. Those on the way update their count."""
    while True:
        found = matching(table.cells, bucket, _ALL, old) & _SLOTS
        if found:
            break
        table.cells[bucket + np.uint64(_BUCKET - 1)] += 1 if new else -1
        bucket = _next_bucket(table, bucket)
    table.cells[bucket + np.uint64(lowest_bit(found))] = new


@inlined
def put(table: LinkTable, item: Index, is_mutual: bool, i: Index, j: Index) -> None:
    """Give an item these ends. Neither the item nor the pair may be in the table."""
    first = np.uint64(2) * np.uint64(item)
    # A mutual pair has one way of being written, so that putting it back changes nothing.
    table.ends[first], table.ends[first + np.uint64(1)] = (min(i, j), max(i, j)) if is_mutual else (i, j)
    if table.buckets:
        bucket, tag = _hashed(table, i, j)
        _replace(table, bucket, np.uint32(0), np.uint32(tag | np.uint32(item)))
    else:
        table.cells[_code(table, i, j)] = 4 * np.int64(item) + (MUTUAL if is_mutual else OUT)
        if table.by_pair:
            table.cells[_code(table, j, i)] = 4 * np.int64(item) + (MUTUAL if is_mutual else IN)


@inlined
def remove(table: LinkTable, item: Index, i: Index, j: Index) -> None:
    """Take out an item that has these ends."""
    if table.buckets:
        bucket, tag = _hashed(table, i, j)
        _replace(table, bucket, np.uint32(tag | np.uint32(item)), np.uint32(0))
    else:
        table.cells[_code(table, i, j)] = 0
        if table.by_pair:
            table.cells[_code(table, j, i)] = 0


@inlined
def state_of(table: LinkTable, i: Index, j: Index) -> int:
    """Return the state from i to j."""
    state = find(table, i, j) & 3
    return state if table.by_pair else state + IN * (find(table, j, i) & 3)


@kernel
def _fill(table: LinkTable) -> None:
    for item in range(1, len(table.ends) // 2):
        i, j = ends_of(table, item)
        put(table, item, item >= table.first_mutual, i, j)
