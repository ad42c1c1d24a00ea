"""A Markov chain that is uniform over networks with exactly a model's degrees.

It has two moves, each as likely as its reverse:
- A trade. Take two links i -> j and k -> m, or two mutual pairs. If (i, m) and (k, j) are in one state, most often
  unlinked, the two couples of pairs trade states. A sweep pairs off the items, so that each gets one try.
- Redraw the links among four nodes from all arrangements that give them the same degrees. This reverses cycles.

Sweeps go through the items in their order, so the chain is only reversible from items in a random order.
"""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from triads_cli.kernels.arrays import Index, Ints, Key
from triads_cli.kernels.chain.link_table import LinkTable, ends_of, fetch, find, put, remove, state_of
from triads_cli.kernels.intrinsics import mask_of
from triads_cli.kernels.jit import inlined, kernel
from triads_cli.kernels.patterns import IN, MUTUAL, NONE, OUT
from triads_cli.kernels.streams import random_bits

QUARTET_PAIRS = tuple(combinations(range(4), 2))
_TRADES_AT_ONCE = 512
_AHEAD = 8
_CACHED_ITEMS = 30_000


class Effort(NamedTuple):
    """What one step does: sweeps over the one-way items and over the mutual pairs, and redraws of four nodes."""

    one_way_sweeps: int
    mutual_sweeps: int
    quartets: int


@kernel
def shuffle(ends: Ints, first: int, last: int, key: Key) -> None:
    """Put the items from `first` to `last` in random order."""
    for item in range(first + 1, last):
        other = first + np.int64(random_bits(key, item) % np.uint64(item - first + 1))
        for end in range(2):
            ends[2 * item + end], ends[2 * other + end] = ends[2 * other + end], ends[2 * item + end]


@kernel
def take_steps(
    table: LinkTable,
    arrangements: Ints,
    by_degree: Ints,
    effort: Effort,
    key: Key,
    first_step: int,
    is_complement: bool,
    offsets: Ints,
    source: Ints,
    target: Ints,
) -> None:
    """Take a step for each network of a batch, and write there the table's links, or if `is_complement` all others.

    `by_degree` lists each node once for each of its items. `arrangements` groups the networks on four nodes by their
    degrees. `first_step` is the number of steps that the chain has already taken.
    """
    nodes, freed = np.empty(4, np.int64), np.empty((2, 13), np.int64)
    pairs = np.empty(offsets[2] + 2, np.uint32)
    picks = np.empty((2, _TRADES_AT_ONCE + _AHEAD), np.uint32)
    sweeps = effort.one_way_sweeps + effort.mutual_sweeps
    for step in range(len(offsets) // 2):
        step_key = random_bits(key, first_step + step)
        # Running through the phases either way round with equal chance makes the whole step reversible.
        for turn in range(sweeps + 1 if len(by_degree) else 0):
            phase, phase_key = turn if step_key & np.uint64(1) else sweeps - turn, random_bits(step_key, turn)
            if phase == effort.one_way_sweeps:
                for quartet in range(effort.quartets):
                    _redraw_quartet(table, arrangements, by_degree, random_bits(phase_key, quartet), nodes, freed)
            else:
                _specialised_sweep(table, phase > effort.one_way_sweeps, phase_key, picks[0], picks[1])
        start = offsets[2 * step]
        if is_complement:
            offsets[2 * step + 1] = _write_complement(table, pairs, start, source, target)
        else:
            offsets[2 * step + 1] = _specialised_write(table, pairs, start, source, target)


@inlined
def below(bits: np.uint64, limit: Index) -> np.uint32:
    """A random number below `limit`. Its slight unevenness does no harm: a move and its reverse pick alike."""
    return np.uint32((np.uint64(np.uint32(bits)) * np.uint64(limit)) >> np.uint64(32))


@inlined
def _with(table: LinkTable, by_pair: bool, buckets: np.uint64) -> LinkTable:
    """The same table, with constants in place of two fields. Only helpers can call it, as it counts no references."""
    return LinkTable(table.nodes, table.ends, table.first_mutual, by_pair, table.cells, buckets, table.item_mask)


@inlined
def _specialised_sweep(table: LinkTable, is_mutual: bool, key: Key, firsts: Ints, seconds: Ints) -> None:
    """Sweep with a loop of its own for each kind of table: given constants, the compiler drops the other cases."""
    if table.buckets and table.by_pair:
        _sweep(_with(table, True, table.buckets), is_mutual, key, firsts, seconds)
    elif table.buckets:
        _sweep(_with(table, False, table.buckets), False, key, firsts, seconds)
    elif table.by_pair:
        _sweep(_with(table, True, np.uint64(0)), is_mutual, key, firsts, seconds)
    else:
        _sweep(_with(table, False, np.uint64(0)), False, key, firsts, seconds)


@inlined
def _sweep(table: LinkTable, is_mutual: bool, key: Key, firsts: Ints, seconds: Ints) -> None:
    """Try a trade for every item of one kind. The cells of a large table are fetched ahead."""
    first, last = (table.first_mutual, len(table.ends) // 2) if is_mutual else (1, table.first_mutual)
    # Leaving out a trade half of the time keeps the chain from going round in circles.
    trades = (last - first) // 2 - int(np.int64(key & np.uint64(1)))
    for done in range(0, trades, _TRADES_AT_ONCE):
        count = min(_TRADES_AT_ONCE, trades - done)
        _pair_off(first, last - first, is_mutual, key, trades, done, firsts, seconds)
        for index in range(np.uint64(count)):
            if table.buckets:
                ahead = min(index + np.uint64(_AHEAD), np.uint64(count - 1))
                i, j, k, m = _nodes_at(table, firsts[ahead], seconds[ahead])
                fetch(table, i, m)
                fetch(table, k, j)
                fetch(table, i, j)
                fetch(table, k, m)
            _try_trade(table, is_mutual, np.uint64(firsts[index]), np.uint64(seconds[index]))


@inlined
def _pair_off(
    first: int, items: int, is_mutual: bool, key: Key, trades: int, done: int, firsts: Ints, seconds: Ints
) -> None:
    """List the next trades of a sweep, as the places in `ends` at which their two items start.

    The items form a ring that is cut in two at a random place. One half is turned by a random amount and laid along
    the other, and the sweep runs along them in a random direction. A mutual pair starts at a random end.
    """
    half, bits, is_backward = np.int32(items // 2), random_bits(key, 0), key & np.uint64(2)
    cut, turn = np.int32(below(bits, items)), np.int32(below(bits >> np.uint64(32), half))
    start, direction = (np.int32(trades - 1 - done), np.int32(-1)) if is_backward else (np.int32(done), np.int32(1))
    for index in range(min(_TRADES_AT_ONCE, trades - done)):
        place = np.int32(start + direction * np.int32(index))
        across = np.int32(half + _wrapped(np.int32(place + turn), half))
        one, other = _wrapped(np.int32(place + cut), np.int32(items)), _wrapped(np.int32(across + cut), np.int32(items))
        firsts[index], seconds[index] = 2 * (first + one), 2 * (first + other)
    if is_mutual:
        for index in range(min(_TRADES_AT_ONCE, trades - done)):
            coins = random_bits(key, 2 + done + index // 32) >> np.uint64(2 * (index % 32))
            firsts[index] += coins & np.uint64(1)
            seconds[index] += coins >> np.uint64(1) & np.uint64(1)


@inlined
def _wrapped(place: np.int32, size: np.int32) -> np.int32:
    """The remainder of a place below twice the size, in a form that vectorises."""
    return np.int32(place - size) if place >= size else place


@inlined
def _nodes_at(table: LinkTable, first: np.uint64, second: np.uint64) -> tuple[np.uint64, ...]:
    """The nodes of the two items that start at these places in `ends`."""
    ends, one = table.ends, np.uint64(1)
    return np.uint64(ends[first]), np.uint64(ends[first ^ one]), np.uint64(ends[second]), np.uint64(ends[second ^ one])


@inlined
def _try_trade(table: LinkTable, is_mutual: bool, first: np.uint64, second: np.uint64) -> None:
    """Turn the items (i, j) and (k, m), which start at these places in `ends`, into (i, m) and (k, j), if allowed."""
    i, j, k, m = _nodes_at(table, first, second)
    e, f = first >> np.uint64(1), second >> np.uint64(1)
    across, back = find(table, i, m), find(table, k, j)
    is_free = (across | back == NONE) & (i != m) & (k != j)
    # A bit for each two states in which other items can make way, so that one branch decides.
    exchanges = 1 << 5 * IN | 1 << 5 * (OUT if is_mutual else MUTUAL)
    if table.by_pair and exchanges >> (4 * (across & 3) + (back & 3)) & 1:
        state = across & 3
        remove(table, across >> 2, i, m)
        remove(table, back >> 2, k, j)
        remove(table, e, i, j)
        remove(table, f, k, m)
        put(table, e, is_mutual, i, m)
        put(table, f, is_mutual, k, j)
        put(table, across >> 2, state == MUTUAL, j if state == IN else i, i if state == IN else j)
        put(table, back >> 2, state == MUTUAL, m if state == IN else k, k if state == IN else m)
    elif (not table.buckets and len(table.ends) < 2 * _CACHED_ITEMS) or is_free:
        # Within the cache a refused trade puts its items back, which costs less than a mispredicted branch.
        swap = (j ^ m) & mask_of(is_free)
        remove(table, e, i, j)
        remove(table, f, k, m)
        put(table, e, is_mutual, i, j ^ swap)
        put(table, f, is_mutual, k, m ^ swap)


@inlined
def _redraw_quartet(table: LinkTable, arrangements: Ints, by_degree: Ints, key: Key, nodes: Ints, freed: Ints) -> None:
    """Redraw the links among four random nodes. A node that is drawn twice takes part once."""
    for place in range(4):
        nodes[place] = by_degree[below(random_bits(key, place), len(by_degree))]
        for earlier in range(place):
            if nodes[earlier] == nodes[place]:
                nodes[place] = -1  # no node, which keeps its degree of zero
    old = 0
    for pair in range(6):
        i, j = nodes[QUARTET_PAIRS[pair][0]], nodes[QUARTET_PAIRS[pair][1]]
        if min(i, j) >= 0:
            old |= state_of(table, i, j) << 2 * pair
    new = arrangements[2, arrangements[0, old] + below(random_bits(key, 4), arrangements[1, old])]
    if new == old:
        return
    # Take the old items out, then hand their numbers to new ones of the same kind. `freed[kind, 0]` counts them.
    freed[0, 0] = freed[1, 0] = 0
    for step in range(24):
        is_new, pair, is_back = step >= 12, step % 12 // 2, step % 2
        state = (new if is_new else old) >> 2 * pair & 3
        kind = int(table.by_pair and state == MUTUAL)
        if state >> is_back & 1 and not (kind and is_back):
            i, j = nodes[QUARTET_PAIRS[pair][is_back]], nodes[QUARTET_PAIRS[pair][1 - is_back]]
            if is_new:
                put(table, freed[kind, freed[kind, 0]], kind == 1, i, j)
                freed[kind, 0] -= 1
            else:
                freed[kind, 0] += 1
                freed[kind, freed[kind, 0]] = item = find(table, i, j) >> 2
                remove(table, item, i, j)


@inlined
def _specialised_write(table: LinkTable, pairs: Ints, start: int, source: Ints, target: Ints) -> int:
    """Write the one-way links, and then the mutual pairs. Returns where those begin."""
    if table.by_pair:
        one_way = table.first_mutual - 1
        sources, targets, ends = source[start:], target[start:], table.ends[2:]
        for link in range(one_way):
            sources[link], targets[link] = ends[2 * link], ends[2 * link + 1]
        return write_pairs(ends[2 * one_way :], start + one_way, source, target)
    if table.buckets:
        return _write_links(_with(table, False, table.buckets), pairs, start, source, target)
    return _write_links(_with(table, False, np.uint64(0)), pairs, start, source, target)


@inlined
def _write_links(table: LinkTable, pairs: Ints, start: int, source: Ints, target: Ints) -> int:
    """Write a table in which every link is an item, so that each has to look for its reverse."""
    at, waiting, items = np.uint64(start), np.uint64(0), np.uint64(len(table.ends) // 2)
    for item in range(np.uint64(1), items):
        if table.buckets:
            i, j = ends_of(table, min(item + np.uint64(4 * _AHEAD), items - np.uint64(1)))
            fetch(table, j, i)
        i, j = ends_of(table, item)
        is_mutual = find(table, j, i) != NONE
        source[at], target[at], pairs[waiting], pairs[waiting + np.uint64(1)] = i, j, i, j
        at, waiting = at + np.uint64(not is_mutual), waiting + np.uint64(2 * (is_mutual & (i < j)))
    return write_pairs(pairs[:waiting], int(np.int64(at)), source, target)


@inlined
def _write_complement(table: LinkTable, pairs: Ints, start: int, source: Ints, target: Ints) -> int:
    """Write the links that the table lacks: the one-way ones, and then the mutual pairs. Returns where those begin."""
    at, waiting = np.uint64(start), np.uint64(0)
    for i in range(table.nodes):
        for j in range(i + np.uint64(1), table.nodes):
            state = MUTUAL - state_of(table, i, j)
            source[at], target[at] = (j, i) if state == IN else (i, j)
            pairs[waiting], pairs[waiting + np.uint64(1)] = i, j
            at, waiting = at + np.uint64((state == OUT) | (state == IN)), waiting + np.uint64(2 * (state == MUTUAL))
    return write_pairs(pairs[:waiting], int(np.int64(at)), source, target)


@inlined
def write_pairs(pairs: Ints, start: int, source: Ints, target: Ints) -> int:
    """Write both links of each mutual pair from `start` on, and return that place."""
    sources, targets = source[start:], target[start:]
    for pair in range(len(pairs) // 2):
        sources[2 * pair] = targets[2 * pair + 1] = pairs[2 * pair]
        targets[2 * pair] = sources[2 * pair + 1] = pairs[2 * pair + 1]
    return start
