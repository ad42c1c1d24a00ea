"""A Markov chain that is uniform over networks with exactly a model's degrees.

Two moves, each as likely as its reverse, with a rejected move counting as a step:
- Take two links i -> j and k -> m, or two mutual pairs. If (i, m) and (k, j) are in one state, most often unlinked,
  the two couples of pairs trade states.
- Redraw the links among four nodes from all arrangements that give them the same degrees. This reverses cycles.
"""

from collections.abc import Iterator
from functools import cache
from itertools import combinations

import numpy as np

from triads_cli.data.arrays import Ints, classes_of
from triads_cli.data.network import Batch, Network
from triads_cli.data.patterns import IN, MUTUAL, NONE, OUT, REVERSED
from triads_cli.kernels.chain.link_table import (
    LinkTable,
    Trade,
    fetch,
    find,
    put,
    remove,
    state_of,
    table_of,
    trade_if,
)
from triads_cli.kernels.intrinsics import prefetch
from triads_cli.kernels.jit import inlined, kernel
from triads_cli.kernels.streams import random_bits
from triads_cli.nulls.keys import Key
from triads_cli.nulls.models import MODELS, Model
from triads_cli.nulls.sampling import batch_size

_QUARTET = tuple(combinations(range(4), 2))
_TRADES_AT_ONCE = 512
_CACHED_ITEMS = 20_000
_AHEAD = 12


def rewired(start: Batch, model: Model, key: Key, samples: int) -> Iterator[Batch]:
    """`samples` successive networks of a chain that starts at the one network in `start`."""
    if not samples:
        return
    nodes, links = start.nodes, len(start.source)
    # In a dense network few trades change anything, but its complement is sparse and has fixed degrees too.
    is_dense = links > nodes * (nodes - 1) / 2
    table = table_of(_complement(start) if is_dense else start, by_pair=model.fixes_reciprocity)
    effort = _effort(table.first_mutual - 1, len(table.ends) - table.first_mutual)
    lottery = table.ends[1:].flatten()  # nodes in proportion to their degree, which no move changes
    size = batch_size(links)
    for first in range(0, samples, size):
        count = min(size, samples - first)
        offsets = np.arange(2 * count + 1) // 2 * links
        source, target = np.empty((2, count * links + 1), np.uint32)
        _run(table, _arrangements(model.name), lottery, effort, key, first, is_dense, offsets, source, target)
        yield Batch(nodes, offsets, source[:-1], target[:-1], np.empty(0, np.float32))


def _effort(one_way: int, mutual: int) -> tuple[int, int, int]:
    """The tries between two samples, for each kind of move. Few links are cheap, and get more tries each."""
    links = one_way + 2 * mutual
    return one_way + min(2 * one_way, 100), 2 * mutual + min(8 * mutual, 200), 4 + min(links // 8, 6 + links // 256)


def _complement(network: Batch) -> Batch:
    absent = ~np.eye(network.nodes, dtype=bool)
    absent[network.source, network.target] = False
    source, target = np.nonzero(absent)
    return Network(network.nodes, source, target).batch()


@cache
def _arrangements(model: str) -> Ints:
    """For the 4096 networks on four nodes, coded in two bits a pair: rows of start, count and the sorted codes.

    The codes from start to start + count are the networks with the same degrees.
    """
    codes = np.arange(4096)
    degrees = np.zeros((4, 4, len(codes)))
    for pair, (i, j) in enumerate(_QUARTET):
        state = codes >> 2 * pair & 3
        degrees[i, state, codes] += 1
        degrees[j, np.array(REVERSED)[state], codes] += 1
    _, kind, sizes = classes_of((MODELS[model].design.T @ degrees[:, 1:]).reshape(-1, len(codes)))
    return np.array([(np.cumsum(sizes) - sizes)[kind], sizes[kind], np.argsort(kind, kind="stable")], np.int64)


@inlined
def _below(bits: np.uint64, limit: int) -> np.uint32:
    """From the low 32 bits. Its slight unevenness does no harm: a move and its reverse pick the same places."""
    return np.uint32((np.uint64(np.uint32(bits)) * np.uint64(limit)) >> np.uint64(32))


@inlined
def _specialised_trades(table: LinkTable, is_mutual: bool, key: Key, steps: range, picks: Ints) -> None:
    """Given constants, the compiler drops the other cases from the loop, which halves its time on small networks."""
    ends, cells, nodes, item_mask, first_mutual, buckets, by_pair = table
    if buckets:
        _trades(table, is_mutual, key, steps, picks)
    elif by_pair:
        small = LinkTable(ends, cells, nodes, item_mask, first_mutual, np.uint64(0), True)
        _trades(small, is_mutual, key, steps, picks)
    else:
        small = LinkTable(ends, cells, nodes, item_mask, first_mutual, np.uint64(0), False)
        _trades(small, False, key, steps, picks)


@inlined
def _trades(table: LinkTable, is_mutual: bool, key: Key, steps: range, picks: Ints) -> None:
    """Items are picked in advance. In a large table, their ends and then their cells are fetched ahead."""
    ends, is_large = table.ends, len(table.ends) > _CACHED_ITEMS
    exchanges = 1 << 5 * IN | 1 << 5 * (OUT if is_mutual else MUTUAL)  # a bit for each two states, for one branch
    first, last = (table.first_mutual, len(ends)) if is_mutual else (1, table.first_mutual)
    for index in range(len(steps) + 2 * _AHEAD):
        bits = random_bits(key, steps.start + index)
        picks[0, index] = first + _below(bits, last - first)
        other = first + _below(bits >> np.uint64(32), last - first)
        picks[1, index] = 2 * other + np.uint32(bits & np.uint64(is_mutual))
    for index in range(len(steps)):
        if is_large:
            prefetch(ends, 2 * picks[0, index + 2 * _AHEAD])
            prefetch(ends, picks[1, index + 2 * _AHEAD])
            _, _, i, j, k, m = _picked(ends, picks, index + _AHEAD)
            fetch(table, i, m)
            fetch(table, k, j)
            fetch(table, i, j)
            fetch(table, k, m)
        _, _, i, j, k, m = trade = _picked(ends, picks, index)
        across, back = find(table, i, m), find(table, k, j)
        state = across & 3
        if table.by_pair and exchanges >> (4 * state + (back & 3)) & 1:
            remove(table, across >> 2, i, m)
            remove(table, back >> 2, k, j)
            trade_if(table, True, is_mutual, trade)
            put(table, across >> 2, j if state == IN else i, i if state == IN else j)
            put(table, back >> 2, m if state == IN else k, k if state == IN else m)
        else:
            trade_if(table, (across | back == NONE) & (i != m) & (k != j), is_mutual, trade)


@inlined
def _picked(ends: Ints, picks: Ints, index: int) -> Trade:
    """Two items and their ends. A mutual pair can be picked either way round."""
    e, end, one = np.uint64(picks[0, index]), np.uint64(picks[1, index]), np.uint64(1)
    f, side = end >> one, end & one
    return e, f, np.uint64(ends[e, 0]), np.uint64(ends[e, 1]), np.uint64(ends[f, side]), np.uint64(ends[f, side ^ one])


@inlined
def _redraw_quartet(table: LinkTable, arrangements: Ints, lottery: Ints, key: Key, nodes: Ints, freed: Ints) -> None:
    for seat in range(4):
        nodes[seat] = lottery[_below(random_bits(key, seat), len(lottery))]
        for earlier in range(seat):
            if nodes[earlier] == nodes[seat]:
                nodes[seat] = -1  # an empty seat, which keeps its degree of zero
    old = 0
    for pair in range(6):
        i, j = nodes[_QUARTET[pair][0]], nodes[_QUARTET[pair][1]]
        if min(i, j) >= 0:
            old |= state_of(table, i, j) << 2 * pair
    new = arrangements[2, arrangements[0, old] + _below(random_bits(key, 4), arrangements[1, old])]
    if new == old:
        return
    # Take the old items out, then hand their numbers to new ones of the same kind.
    freed[0, 0] = freed[1, 0] = 0
    for step in range(24):
        is_new, pair, is_back = step >= 12, step % 12 // 2, step % 2
        state = (new if is_new else old) >> 2 * pair & 3
        kind = int(table.by_pair and state == MUTUAL)
        if state >> is_back & 1 and not (kind and is_back):
            i, j = nodes[_QUARTET[pair][is_back]], nodes[_QUARTET[pair][1 - is_back]]
            if is_new:
                put(table, freed[kind, freed[kind, 0]], i, j)
                freed[kind, 0] -= 1
            else:
                freed[kind, 0] += 1
                freed[kind, freed[kind, 0]] = item = find(table, i, j) >> 2
                remove(table, item, i, j)


@inlined
def _write(table: LinkTable, is_complement: bool, pairs: Ints, start: int, source: Ints, target: Ints) -> int:
    """Writes the one-way links, and then the mutual pairs, which wait in `pairs`. Returns where those begin."""
    at, mutuals = np.uint64(start), np.uint64(0)
    i = j = np.uint32(0)
    nodes = np.int64(table.nodes)
    for item in range(1, 1 + nodes * (nodes - 1) // 2 if is_complement else len(table.ends)):
        if is_complement:
            i, j = (i, np.uint32(j + 1)) if j + 1 < i else (np.uint32(i + 1), np.uint32(0))
            state = MUTUAL - state_of(table, i, j)
            first, second = (j, i) if state == IN else (i, j)
            is_one_way, is_mutual = (state == OUT) | (state == IN), state == MUTUAL
        else:
            if not table.by_pair and item + 3 * _AHEAD < len(table.ends):
                fetch(table, table.ends[item + 3 * _AHEAD, 1], table.ends[item + 3 * _AHEAD, 0])
            first, second = table.ends[item, 0], table.ends[item, 1]
            is_one_way = item < table.first_mutual if table.by_pair else not find(table, second, first)
            is_mutual = (not is_one_way) & (table.by_pair | (first < second))
        source[at], target[at], pairs[mutuals, 0], pairs[mutuals, 1] = first, second, first, second
        at, mutuals = at + np.uint64(is_one_way), mutuals + np.uint64(is_mutual)
    middle = np.int64(at)
    for pair in range(mutuals):
        source[at] = target[at + np.uint64(1)] = pairs[pair, 0]
        target[at] = source[at + np.uint64(1)] = pairs[pair, 1]
        at += np.uint64(2)
    return int(middle)


@kernel
def _run(
    table: LinkTable,
    arrangements: Ints,
    lottery: Ints,
    effort: tuple[int, int, int],
    key: Key,
    first_sample: int,
    is_complement: bool,
    offsets: Ints,
    source: Ints,
    target: Ints,
) -> None:
    nodes, freed = np.empty(4, np.int64), np.empty((2, 13), np.int64)
    pairs = np.empty((offsets[2] // 2 + 1, 2), np.uint32)
    picks = np.empty((2, _TRADES_AT_ONCE + 2 * _AHEAD), np.uint32)
    for sample in range(len(offsets) // 2):
        # The phases read the same backwards, which makes the whole step reversible.
        for phase in range(5 if len(lottery) else 0):
            phase_key = random_bits(random_bits(key, first_sample + sample), phase)
            if phase == 2:
                for step in range(effort[2]):
                    _redraw_quartet(table, arrangements, lottery, random_bits(phase_key, step), nodes, freed)
                continue
            steps = (effort[phase % 2] + 1) // 2
            for start in range(0, steps, _TRADES_AT_ONCE):
                run = range(start, min(start + _TRADES_AT_ONCE, steps))
                _specialised_trades(table, phase % 2 == 1, phase_key, run, picks)
        offsets[2 * sample + 1] = _write(table, is_complement, pairs, offsets[2 * sample], source, target)
