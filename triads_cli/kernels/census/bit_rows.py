"""Counts and fluxes by popcounts, at O(links x nodes / 512) whatever the density.

Each node has three rows of bits: its one-way users, its one-way suppliers and its mutual partners. For a linked
pair, nine popcounts sort the third nodes that are linked to both, and the degrees give those linked to one.
"""

from itertools import permutations
from typing import NamedTuple

import numpy as np

from triads_cli.kernels.arrays import Batch, Floats, Ints, aligned_zeros
from triads_cli.kernels.census.triangles import count_wedges, counts_from
from triads_cli.kernels.jit import inlined, kernel
from triads_cli.kernels.lanes import Lanes, add, add_multiple, join, load, part, shared_count, store, zeros
from triads_cli.kernels.patterns import IN, LINKS, MUTUAL, NONE, OUT, TRIAD, states_of

# A chunk covers 512 third nodes: 8 words for each of the three rows.
_WORDS = 8
_CHUNK = 3 * _WORDS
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
    """Return both as `[network, triad]`."""
    rows = aligned_zeros(batch.nodes * -(-batch.nodes // (64 * _WORDS)) * _CHUNK, np.uint64)
    degrees = aligned_zeros(8 * batch.nodes + 8, np.int64)
    met, wedges = np.zeros((2, batch.size, 14), np.int64)
    fluxes = np.zeros((batch.size, 14))
    _measure(batch.nodes, batch.offsets, batch.source, batch.target, batch.weight, rows, degrees, met, wedges, fluxes)
    return counts_from(met[:, 1:] // _TIMES_MET, wedges[:, 1:]), fluxes[:, 1:]


class _Tables(NamedTuple):
    rows: Ints
    degrees: Ints  # (0, 0, 0, 0, 1, out, in, mutual) for each node, so that two loads and a sum put two in one vector
    counts: Ints
    sums: Floats


@inlined
def _set(rows: Ints, degrees: Ints, stride: np.uint64, node: np.uint64, state: int, other: np.uint64) -> None:
    word = (other >> np.uint64(9)) * np.uint64(_CHUNK) + (other >> np.uint64(6) & np.uint64(7))
    rows[node * stride + np.uint64((state - 1) * _WORDS) + word] |= np.uint64(1) << (other & np.uint64(63))
    degrees[node * np.uint64(8) + np.uint64(4 + state)] += 1


@inlined
def _thrice(lanes: Lanes) -> Lanes:
    return join(join(lanes, lanes), lanes)


@inlined
def _in_chunk(rows: Ints, i: np.uint64, j: np.uint64) -> Lanes:
    outs, ins, mutuals = load(rows, i, 1), load(rows, i + np.uint64(8), 1), load(rows, i + np.uint64(16), 1)
    return shared_count(join(join(_thrice(outs), _thrice(ins)), _thrice(mutuals)), _thrice(load(rows, j, 3)))


@inlined
def _common_neighbours(rows: Ints, i: np.uint64, j: np.uint64, stride: np.uint64) -> Lanes:
    """For the rows at the offsets i and j: eight partial counts for each of 3 x 3 states towards the two nodes."""
    common, chunk = _in_chunk(rows, i, j), np.uint64(_CHUNK)
    while chunk < stride:
        common, chunk = add(common, _in_chunk(rows, i + chunk, j + chunk)), chunk + np.uint64(_CHUNK)
    return common


@inlined
def _sort_into_triads(sums: Floats, state: int, result: Floats) -> None:
    """`sums` has 9 x 8 partial counts, and then (1, out, in, mutual) degrees for i and for j."""
    sums[72 + state] -= sums[72]  # the pair itself is in its ends' degrees
    sums[76 + (MUTUAL if state == MUTUAL else IN)] -= sums[76]
    for case in range(9):
        towards_i, towards_j = case // 3 + 1, case % 3 + 1
        common = 0.0
        for lane in range(8):
            common += sums[8 * case + lane]
        result[TRIAD[state, towards_i, towards_j]] += common
        sums[72 + towards_i] -= common
        sums[76 + towards_j] -= common
    for other in range(1, 4):
        result[TRIAD[state, other, NONE]] += sums[72 + other]
        result[TRIAD[state, NONE, other]] += sums[76 + other]


@inlined
def _money(weight: Floats, link: np.uint64, is_mutual: bool) -> float:
    there = np.float64(weight[link])
    return there + np.float64(weight[link + np.uint64(1)]) if is_mutual else there


@inlined
def _over_pairs(links: range, ends: tuple[Ints, Ints], weight: Floats, tables: _Tables, stride: np.uint64) -> None:
    (source, target), (rows, degrees, counts, sums) = ends, tables
    closed, fluxes = zeros(np.uint64, 5), zeros(np.float64, 10)
    for position in links:
        at = np.uint64(position)
        i, j = np.uint64(source[at]), np.uint64(target[at])
        common = _common_neighbours(rows, i * stride, j * stride, stride)
        closed = add(closed, join(join(part(common, 0, 2), part(common, 3, 5)), part(common, 8, 9)))
        third_nodes = join(common, add(load(degrees, 8 * i + 4, 1), load(degrees, 8 * j, 1)))
        fluxes = add_multiple(fluxes, third_nodes, _money(weight, at, links.step == 2))
    store(counts, 0, closed)
    store(sums, 0, fluxes)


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
    tables = _Tables(rows, degrees, np.empty((len(_COUNTED), 8), np.uint64), np.empty(80))
    for network in range(len(met)):
        rows[:] = 0
        for index in range(len(degrees)):
            degrees[index] = index & 7 == 4
        start, middle, end = offsets[2 * network], offsets[2 * network + 1], offsets[2 * network + 2]
        for link in range(np.uint64(start), np.uint64(middle)):
            i, j = np.uint64(source[link]), np.uint64(target[link])
            _set(rows, degrees, stride, i, OUT, j)
            _set(rows, degrees, stride, j, IN, i)
        for link in range(np.uint64(middle), np.uint64(end)):
            _set(rows, degrees, stride, np.uint64(source[link]), MUTUAL, np.uint64(target[link]))
        count_wedges(degrees[4:], 8, nodes, wedges[network])

        for is_mutual in range(2):
            links = range(middle, end, 2) if is_mutual else range(start, middle, 1)
            _over_pairs(links, (source, target), weight, tables, stride)
            state = MUTUAL if is_mutual else OUT
            _sort_into_triads(tables.sums, state, fluxes[network])
            for case in range(len(_COUNTED)):
                for count in tables.counts[case]:
                    met[network, TRIAD[state, _COUNTED[case, 0], _COUNTED[case, 1]]] += np.int64(count)
