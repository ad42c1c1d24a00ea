"""Counts and fluxes by popcounts, at O(links x nodes / 128) or better whatever the density.

Each node has three rows of bits: its one-way users, its one-way suppliers and its mutual partners. For a linked
pair, nine popcounts sort the third nodes that are linked to both, and the degrees give those linked to one.
"""

from itertools import permutations
from typing import NamedTuple

import numpy as np

from triads_cli.kernels.arrays import Batch, Floats, Ints, aligned_zeros
from triads_cli.kernels.census.triangles import count_wedges, counts_from
from triads_cli.kernels.jit import inlined, kernel
from triads_cli.kernels.lanes import (
    BITS_IN_WORD,
    MOST_PARTIAL_COUNTS,
    WORDS_IN_VECTOR,
    Lanes,
    add,
    add_multiple,
    bit_for,
    counts_of,
    join,
    load,
    part,
    partial_counts,
    store,
    zeros,
)
from triads_cli.kernels.patterns import IN, LINKS, MUTUAL, NONE, OUT, TRIAD, states_of

# A chunk has one vector of each of the three rows.
_WORDS = WORDS_IN_VECTOR
_CHUNK = 3 * _WORDS
_CHUNK_NODES = _WORDS * BITS_IN_WORD
# Five of the nine cases meet every kind of triangle, and so are enough for the counts.
_COUNTED = np.array([[OUT, OUT], [OUT, IN], [IN, OUT], [IN, IN], [MUTUAL, MUTUAL]])


def _times_met() -> Ints:
    """How often those cases meet one triangle of each kind. A mutual pair is listed one way round only."""
    met = np.zeros(len(LINKS))
    for index, links in enumerate(LINKS):
        for state, *towards in (states_of(links, *order) for order in permutations(range(3))):
            met[index] += (towards in _COUNTED.tolist()) * {OUT: 1, MUTUAL: 0.5}.get(state, 0)
    return np.maximum(met, 1).astype(np.int64)


_TIMES_MET = _times_met()


def counts_and_fluxes(batch: Batch) -> tuple[Floats, Floats]:
    """Return the triads' counts and their fluxes, both as `[network, triad]`."""
    rows = aligned_zeros(batch.nodes * -(-batch.nodes // _CHUNK_NODES) * _CHUNK, np.uint64)
    degrees = aligned_zeros(4 * batch.nodes, np.int64)
    met, wedges = np.zeros((2, batch.size, 14), np.int64)
    fluxes = np.zeros((batch.size, 14))
    _measure(batch.nodes, batch.offsets, batch.source, batch.target, batch.weight, rows, degrees, met, wedges, fluxes)
    return counts_from(met[:, 1:] // _TIMES_MET, wedges[:, 1:]), fluxes[:, 1:]


class _Tables(NamedTuple):
    rows: Ints
    degrees: Ints  # (1, out, in, mutual) for each node
    last_neighbour: Ints
    counts: Ints
    sums: Floats


@inlined
def _set(tables: _Tables, stride: np.uint64, node: np.uint64, state: int, other: np.uint64) -> None:
    chunk, word = other // np.uint64(_CHUNK_NODES), other // np.uint64(BITS_IN_WORD) % np.uint64(_WORDS)
    tables.rows[node * stride + chunk * np.uint64(_CHUNK) + np.uint64((state - 1) * _WORDS) + word] |= bit_for(other)
    tables.degrees[node * np.uint64(4) + np.uint64(state)] += 1
    tables.last_neighbour[node] = max(tables.last_neighbour[node], other)


@inlined
def _thrice(lanes: Lanes) -> Lanes:
    return join(join(lanes, lanes), lanes)


@inlined
def _in_chunk(rows: Ints, i: np.uint64, j: np.uint64) -> Lanes:
    own = load(rows, i, 3, _WORDS)
    each_thrice = join(join(_thrice(part(own, 0, 1)), _thrice(part(own, 1, 2))), _thrice(part(own, 2, 3)))
    return partial_counts(each_thrice, _thrice(load(rows, j, 3, _WORDS)))


@inlined
def _common_neighbours(rows: Ints, i: np.uint64, j: np.uint64, last: np.uint64) -> Lanes:
    """Count them for the rows at the offsets i and j, in one vector for each of the 3 x 3 states towards the two.

    Most nodes link only to hubs, so it pays to stop at the `last` node that can be common.
    """
    step = np.uint64(_CHUNK)
    partial, chunk, final = _in_chunk(rows, i, j), step, last // np.uint64(_CHUNK_NODES) * step
    while chunk <= min(final, np.uint64((MOST_PARTIAL_COUNTS - 1) * _CHUNK)):
        partial, chunk = add(partial, _in_chunk(rows, i + chunk, j + chunk)), chunk + step
    common = counts_of(partial)
    while chunk <= final:
        common, chunk = add(common, counts_of(_in_chunk(rows, i + chunk, j + chunk))), chunk + step
    return common


@inlined
def _sort_into_triads(sums: Floats, state: int, result: Floats) -> None:
    """`sums` has, weighted by money, the 9 vectors of common neighbours, and then the degrees of i and of j."""
    of_i, of_j = 9 * _WORDS, 9 * _WORDS + 4
    sums[of_i + state] -= sums[of_i]  # the pair itself is in its ends' degrees
    sums[of_j + (MUTUAL if state == MUTUAL else IN)] -= sums[of_j]
    for case in range(9):
        towards_i, towards_j = case // 3 + 1, case % 3 + 1
        common = 0.0
        for lane in range(_WORDS):
            common += sums[_WORDS * case + lane]
        result[TRIAD[state, towards_i, towards_j]] += common
        sums[of_i + towards_i] -= common
        sums[of_j + towards_j] -= common
    for other in range(1, 4):
        result[TRIAD[state, other, NONE]] += sums[of_i + other]
        result[TRIAD[state, NONE, other]] += sums[of_j + other]


@inlined
def _money(weight: Floats, link: np.uint64, is_mutual: bool) -> float:
    there = np.float64(weight[link])
    return there + np.float64(weight[link + np.uint64(1)]) if is_mutual else there


@inlined
def _over_pairs(links: range, ends: tuple[Ints, Ints], weight: Floats, tables: _Tables, stride: np.uint64) -> None:
    (source, target), (rows, degrees, last_neighbour, counts, sums) = ends, tables
    closed, fluxes, by_degree = zeros(np.uint64, 5, _WORDS), zeros(np.float64, 9, _WORDS), zeros(np.float64, 2, 4)
    for position in links:
        at = np.uint64(position)
        i, j, money = np.uint64(source[at]), np.uint64(target[at]), _money(weight, at, links.step == 2)
        common = _common_neighbours(rows, i * stride, j * stride, min(last_neighbour[i], last_neighbour[j]))
        closed = add(closed, join(join(part(common, 0, 2), part(common, 3, 5)), part(common, 8, 9)))
        fluxes = add_multiple(fluxes, common, money)
        by_degree = add_multiple(by_degree, join(load(degrees, 4 * i, 1, 4), load(degrees, 4 * j, 1, 4)), money)
    store(counts, 0, closed)
    store(sums, 0, fluxes)
    store(sums, 9 * _WORDS, by_degree)


@kernel
def _measure(
    nodes: int,
    offsets: Ints,
    source: Ints,
    target: Ints,
    weight: Floats,
    rows: Ints,
    degrees: Ints,
    met: Ints,
    wedges: Ints,
    fluxes: Floats,
) -> None:
    stride = np.uint64(len(rows) // nodes)
    counts, sums = np.empty((len(_COUNTED), _WORDS), np.uint64), np.empty(9 * _WORDS + 8)
    tables = _Tables(rows, degrees, np.empty(nodes, np.uint64), counts, sums)
    for network in range(len(met)):
        rows[:] = 0
        tables.last_neighbour[:] = 0
        for index in range(len(degrees)):
            degrees[index] = index & 3 == 0
        start, middle, end = offsets[2 * network], offsets[2 * network + 1], offsets[2 * network + 2]
        for link in range(np.uint64(start), np.uint64(middle)):
            i, j = np.uint64(source[link]), np.uint64(target[link])
            _set(tables, stride, i, OUT, j)
            _set(tables, stride, j, IN, i)
        for link in range(np.uint64(middle), np.uint64(end)):
            _set(tables, stride, np.uint64(source[link]), MUTUAL, np.uint64(target[link]))
        count_wedges(degrees, 4, nodes, wedges[network])

        for is_mutual in range(2):
            links = range(middle, end, 2) if is_mutual else range(start, middle, 1)
            _over_pairs(links, (source, target), weight, tables, stride)
            state = MUTUAL if is_mutual else OUT
            _sort_into_triads(tables.sums, state, fluxes[network])
            for case in range(len(_COUNTED)):
                for count in tables.counts[case]:
                    met[network, TRIAD[state, _COUNTED[case, 0], _COUNTED[case, 1]]] += np.int64(count)
