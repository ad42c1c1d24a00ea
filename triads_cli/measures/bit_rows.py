"""The census for networks of up to a few thousand nodes, at O(links x nodes / 512) whatever their density.

Each node has three rows of bits: its one-way users, its one-way suppliers and its mutual partners. For a linked
pair, nine popcounts sort the third nodes that are linked to both, and the degrees give those linked to one.
"""

import numpy as np

from triads_cli.arrays import Floats, Ints
from triads_cli.jit import inlined, kernel
from triads_cli.measures.lanes import Lanes, add, add_multiple, join, load, shared_bits, store, zeros
from triads_cli.measures.shapes import LINKED_PAIRS, TRIAD
from triads_cli.network import Batch
from triads_cli.patterns import IN, MUTUAL, NONE, OUT

# A chunk covers 512 third nodes: 8 words for each of the three rows.
_WORDS = 8
_CHUNK = 3 * _WORDS


def counts_and_fluxes(batch: Batch) -> Floats:
    """`result[network, statistic, triad]`"""
    chunks = -(-batch.nodes // (64 * _WORDS))
    spare = np.zeros(batch.nodes * chunks * _CHUNK + _WORDS, np.uint64)
    rows = spare[-spare.ctypes.data // 8 % _WORDS :][: batch.nodes * chunks * _CHUNK]  # aligned to cache lines
    through_pairs = np.zeros((batch.size, 2, 14))
    weight = batch.weight.astype(np.float32, copy=False)
    _measure(batch.nodes, batch.offsets, batch.source, batch.target, weight, rows, through_pairs)
    through_pairs[:, 0, 1:] /= LINKED_PAIRS
    return through_pairs[:, :, 1:]


@inlined
def _set(rows: Ints, degrees: Ints, stride: np.uint64, node: np.uint64, state: int, other: np.uint64) -> None:
    word = (other >> np.uint64(9)) * np.uint64(_CHUNK) + (other >> np.uint64(6) & np.uint64(7))
    rows[node * stride + np.uint64((state - 1) * _WORDS) + word] |= np.uint64(1) << (other & np.uint64(63))
    degrees[node * np.uint64(8) + np.uint64(4 + state)] += 1


@inlined
def _thrice(lanes: Lanes) -> Lanes:
    return join(join(lanes, lanes), lanes)


@inlined
def _common_neighbours(rows: Ints, i: np.uint64, j: np.uint64) -> Lanes:
    """For the chunks at offsets i and j: eight partial counts for each of 3 x 3 states towards i and towards j."""
    outs, ins, mutuals = load(rows, i, 1), load(rows, i + np.uint64(8), 1), load(rows, i + np.uint64(16), 1)
    return shared_bits(join(join(_thrice(outs), _thrice(ins)), _thrice(mutuals)), _thrice(load(rows, j, 3)))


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


@kernel
def _measure(nodes: int, offsets: Ints, source: Ints, target: Ints, weight: Floats, rows: Ints, result: Floats) -> None:
    stride = np.uint64(len(rows) // nodes)
    # (0, 0, 0, 0, 1, out, in, mutual) for each node, so that two loads and a sum put two nodes in one vector.
    degrees = np.empty(8 * nodes + 4, np.int64)
    sums = np.empty(80)
    is_weighted = len(weight) > 0
    for network in range(len(result)):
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

        for is_mutual in range(2):
            counts, fluxes = zeros(np.int64, 10), zeros(np.float64, 10)
            first, last = (middle, end) if is_mutual else (start, middle)
            for position in range(first, last, 1 + is_mutual):
                at = np.uint64(position)
                i, j = np.uint64(source[at]), np.uint64(target[at])
                common = _common_neighbours(rows, i * stride, j * stride)
                chunk = np.uint64(_CHUNK)
                while chunk < stride:
                    common = add(common, _common_neighbours(rows, i * stride + chunk, j * stride + chunk))
                    chunk += np.uint64(_CHUNK)
                third_nodes = join(common, add(load(degrees, 8 * i + 4, 1), load(degrees, 8 * j, 1)))
                counts = add(counts, third_nodes)
                if is_weighted:
                    money = np.float64(weight[at]) + is_mutual * np.float64(weight[at + np.uint64(is_mutual)])
                    fluxes = add_multiple(fluxes, third_nodes, money)
            state = MUTUAL if is_mutual else OUT
            store(sums, 0, add_multiple(zeros(np.float64, 10), counts, 1.0))
            _sort_into_triads(sums, state, result[network, 0])
            store(sums, 0, fluxes)
            _sort_into_triads(sums, state, result[network, 1])
