"""Count the triangles that have one of the first nodes, the hubs, by popcounts.

A node's row has bits for the hubs before it, so a triangle is met once: at the pair of its two later nodes.
One cache line has in its first half hubs that the node supplies, and in its second those hubs as its suppliers.
"""

import numpy as np

from triads_cli.kernels.arrays import Batch, Ints, aligned_zeros
from triads_cli.kernels.census.triangles import count_wedges
from triads_cli.kernels.intrinsics import mask_of, prefetch
from triads_cli.kernels.jit import inlined, kernel
from triads_cli.kernels.lanes import (
    BITS_IN_WORD,
    Lanes,
    add,
    bit_for,
    counts_of,
    join,
    load,
    partial_counts,
    rearranged,
    shared_bits,
    store,
    zeros,
)
from triads_cli.kernels.patterns import IN, MUTUAL, OUT, TRIAD

LINE_HUBS = 4 * BITS_IN_WORD
_CACHED_NODES = 8192
_AHEAD = 24
_HALVES_SWAPPED = "45670123"
_RUN = 2048  # pairs taken at once
# What the halves of `_in_line` count: which links each of the two nodes has, at least, with a third.
_CASES = np.array(
    [[OUT, IN, OUT, IN, MUTUAL, MUTUAL, OUT, IN, MUTUAL], [OUT, IN, IN, OUT, OUT, IN, MUTUAL, MUTUAL, MUTUAL]]
)


def triangles_and_wedges(batch: Batch, lines: int) -> tuple[Ints, Ints]:
    """Count, as `[network, triad]`, the triangles with one of the first `lines` x LINE_HUBS nodes, and all wedges."""
    triangles, wedges = np.zeros((2, batch.size, 14), np.int64)
    rows = aligned_zeros(8 * lines * batch.nodes, np.uint64)
    _count(batch.nodes, batch.offsets, batch.source, batch.target, rows, triangles, wedges)
    return triangles[:, 1:], wedges[:, 1:]


@inlined
def _set(rows: Ints, nodes: np.uint64, source: np.uint64, target: np.uint64) -> None:
    """A link without a hub sets no bit in one of the first words, since a branch could not be predicted."""
    earlier, eight = min(source, target), np.uint64(8)
    line = (earlier // np.uint64(LINE_HUBS) * nodes + max(source, target)) * eight
    is_hub = line < len(rows)
    word = line + np.uint64(4 * (source < target)) + (earlier // np.uint64(BITS_IN_WORD) & np.uint64(3))
    rows[word & (mask_of(is_hub) | np.uint64(255))] |= bit_for(earlier) & mask_of(is_hub)


@inlined
def _in_line(rows: Ints, i: np.uint64, j: np.uint64) -> Lanes:
    first, second = load(rows, i, 1, 8), load(rows, j, 1, 8)
    turned = rearranged(second, _HALVES_SWAPPED)
    first_mutual, second_mutual = shared_bits(first, rearranged(first, _HALVES_SWAPPED)), shared_bits(second, turned)
    return partial_counts(
        join(join(join(first, first), join(first_mutual, first)), first_mutual),
        join(join(join(second, turned), join(second, second_mutual)), second_mutual),
    )


@inlined
def _sort_into_triads(sums: Ints, state: int, cases: Ints, triangles: Ints) -> None:
    """A mutual pair has both bits, so its cases are first taken out of the one-way ones."""
    for half in range(9):
        cases[_CASES[0, half], _CASES[1, half]] = sums[half, 0] + sums[half, 1] + sums[half, 2] + sums[half, 3]
    for one_way in (OUT, IN):
        for other in range(1, 4):
            cases[one_way, other] -= cases[MUTUAL, other]
    for first in range(1, 4):
        for second in range(1, 4):
            exactly = cases[first, second] - (second != MUTUAL) * cases[first, MUTUAL]
            triangles[TRIAD[state, first, second]] += exactly


@inlined
def _over_pairs(rows: Ints, nodes: int, pairs: Ints, sums: Ints) -> None:
    """Line by line, each time keeping the pairs that can have a hub before them in the next."""
    counts, left, half, eight = zeros(np.uint64, 5, 8), np.uint64(len(pairs)), np.uint64(32), np.uint64(8)
    for line in range(len(rows) // (8 * nodes)):
        lines, kept, beyond = rows[8 * nodes * line :], np.uint64(0), np.uint64(LINE_HUBS * (line + 1))
        for index in range(left):
            if nodes > _CACHED_NODES:
                ahead = pairs[min(index + np.uint64(_AHEAD), left - np.uint64(1))]
                prefetch(lines, eight * (ahead >> half))
                prefetch(lines, eight * np.uint32(ahead))
            pair = pairs[kept] = pairs[index]
            i, j = pair >> half, np.uint64(np.uint32(pair))
            counts = add(counts, counts_of(_in_line(lines, eight * i, eight * j)))
            kept += np.uint64(min(i, j) > beyond)
        left = kept
    store(sums, 0, counts)


@kernel
def _count(nodes: int, offsets: Ints, source: Ints, target: Ints, rows: Ints, triangles: Ints, wedges: Ints) -> None:
    degrees, sums, cases = np.empty((nodes, 4), np.uint32), np.empty((10, 4), np.uint64), np.empty((4, 4), np.int64)
    pairs = np.empty(_RUN, np.uint64)
    for network in range(len(triangles)):
        rows[:] = 0
        degrees.ravel()[:] = 0
        start, middle, end = offsets[2 * network], offsets[2 * network + 1], offsets[2 * network + 2]
        for link in range(np.uint64(start), np.uint64(middle)):
            _set(rows, np.uint64(nodes), np.uint64(source[link]), np.uint64(target[link]))
            degrees[source[link], OUT] += 1
            degrees[target[link], IN] += 1
        for link in range(np.uint64(middle), np.uint64(end)):
            _set(rows, np.uint64(nodes), np.uint64(source[link]), np.uint64(target[link]))
            degrees[source[link], MUTUAL] += 1
        count_wedges(degrees.ravel(), 4, nodes, wedges[network])

        for state, first, last, step in ((OUT, start, middle, 1), (MUTUAL, middle, end, 2)):
            for run in range(first, last, step * _RUN):
                count = min((last - run) // step, _RUN)
                for index in range(count):
                    at = np.uint64(run + step * index)
                    pairs[index] = np.uint64(source[at]) << np.uint64(32) | target[at]
                _over_pairs(rows, nodes, pairs[:count], sums)
                _sort_into_triads(sums, state, cases, triangles[network])
