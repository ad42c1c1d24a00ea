"""Walk the triangles of a network in O(links^1.5) time and O(links) memory (Chiba and Nishizeki 1985).

Every measure of a triad follows from the triangles: an open triad is two pairs at a node that close none. Any two
pairs at a node are a wedge.
"""

from typing import NamedTuple

import numpy as np

from triads_cli.kernels.arrays import Batch, Floats, Index, Ints
from triads_cli.kernels.intrinsics import prefetch
from triads_cli.kernels.jit import inlined, kernel
from triads_cli.kernels.lanes import counting_from, store
from triads_cli.kernels.patterns import IN, LINKED_PAIRS, LINKS, MUTUAL, NONE, OUT, TRIAD, states_of

_STRIDE_VECTORS = 4  # of candidates listed at once: writing too many is cheaper than a mispredicted branch
_STRIDE = 8 * _STRIDE_VECTORS
_PROBED = 16
_AHEAD = 8


def _wedges_in_triangles() -> Floats:
    wedges = np.zeros((len(LINKS), len(LINKS)))
    for index in np.flatnonzero(LINKED_PAIRS == 3):
        for order in ((0, 1, 2), (1, 2, 0), (2, 0, 1)):
            wedges[index, TRIAD[(*states_of(LINKS[index], *order)[:2], NONE)] - 1] += 1
    return wedges


_IN_TRIANGLES = _wedges_in_triangles()


class Pairs(NamedTuple):
    """Each linked pair once, listed from `starts[node]` under its later node. Hubs come first, so lists are short.

    `state` is seen from the later node. `link` finds the pair in its batch.
    """

    starts: Ints
    earlier: Ints
    state: Ints
    link: Ints

    def money(self, weight: Floats) -> Floats:
        """Return the weight on each pair's one or two links."""
        return _pair_money(self.state, self.link, weight)


class Work(NamedTuple):
    """The buffers of the walk at a node u. A candidate is a pair (u, v) and a pair (v, w), in one word."""

    marks: Ints  # for a node w, 1 + the latest pair (u, w)
    candidates: Ints
    found: Ints


def pairs_of(batch: Batch, network: int, first_node: int = 0) -> Pairs:
    """List one network's linked pairs among the nodes from `first_node` on."""
    offsets = batch.offsets[2 * network : 2 * network + 3]
    packed = np.empty((2, offsets[2] - offsets[0] + 1), np.uint64)
    return Pairs(*_list_pairs(batch.nodes, first_node, offsets, batch.source, batch.target, packed))


def triangles_beyond(batch: Batch, first_node: int) -> Ints:
    """Count, as `result[network, triad]`, the triangles that have none of the nodes before `first_node`."""
    result = np.zeros((batch.size, 14), np.int64)
    for network in range(batch.size):
        pairs = pairs_of(batch, network, first_node)
        _count(pairs.starts, np.append(pairs.earlier, np.zeros(_PROBED, np.uint32)), pairs.state, result[network])
    return result[:, 1:]


def workspace(pairs: Pairs) -> Work:
    """Make the buffers for one walk over these pairs."""
    room = min(int(np.diff(pairs.starts).max(initial=0)) ** 2, len(pairs.state)) + _STRIDE
    return Work(np.zeros(len(pairs.starts), np.uint32), np.empty(room, np.uint64), np.empty(room, np.uint64))


@inlined
def triangles_at(u: int, starts: Ints, earlier: Ints, work: Work) -> int:
    """Find the triangles u > v > w for `sides`. Call it for the nodes in their order: old marks are never erased."""
    marks, candidates, found = work
    first, listed, count = starts[u], np.uint64(0), np.uint64(0)
    for uv in range(np.uint64(first), np.uint64(starts[u + 1])):
        v = earlier[uv]
        marks[v] = uv + np.uint64(1)
        candidate, last = uv << np.uint64(32) | starts[v], listed + np.uint64(starts[v + np.uint32(1)] - starts[v])
        while True:
            store(candidates, listed, counting_from(candidate, _STRIDE_VECTORS, 8))
            candidate, listed = candidate + np.uint64(_STRIDE), listed + np.uint64(_STRIDE)
            if listed >= last:
                break
        listed = last
    for index in range(listed):
        candidate = found[count] = candidates[index]
        count += np.uint64(marks[earlier[np.uint32(candidate)]] > first)
    return int(np.int64(count))


@inlined
def sides(index: int, earlier: Ints, work: Work) -> tuple[np.uint64, np.uint64, np.uint64]:
    """Return the pairs (u, v), (u, w) and (v, w) of a triangle just found."""
    vw = np.uint64(np.uint32(work.found[index]))
    return work.found[index] >> np.uint64(32), np.uint64(work.marks[earlier[vw]]) - np.uint64(1), vw


@kernel
def _list_pairs(
    nodes: int, first_node: int, offsets: Ints, source: Ints, target: Ints, packed: Ints
) -> tuple[Ints, Ints, Ints, Ints]:
    """A counting sort, of one word a pair: each further array would cost a cache miss."""
    chosen, ordered, count = packed[0], packed[1], np.uint64(0)
    for is_mutual in range(2):
        for position in range(offsets[is_mutual], offsets[is_mutual + 1], 1 + is_mutual):
            at = np.uint64(position)
            chosen[count] = at << np.uint64(32) | max(source[at], target[at])
            count += np.uint64(min(source[at], target[at]) >= first_node)
    starts = np.zeros(nodes + 2, np.uint32)
    for pair in range(count):
        starts[np.uint32(chosen[pair]) + np.uint32(2)] += 1
    for node in range(2, len(starts)):
        starts[node] += starts[node - 1]
    for pair in range(count):
        at, later = chosen[pair] >> np.uint64(32), np.uint32(chosen[pair]) + np.uint32(1)
        i, j = source[at], target[at]
        seen = MUTUAL if at >= np.uint64(offsets[1]) else OUT + (i < j)
        ordered[starts[later]] = at << np.uint64(32) | np.uint64(4 * min(i, j) + seen)
        starts[later] += 1
    earlier, state, link = np.empty(count, np.uint32), np.empty(count, np.uint8), np.empty(count, np.uint32)
    for pair in range(count):
        word = ordered[pair]
        earlier[pair], state[pair], link[pair] = np.uint32(word) >> 2, word & np.uint64(3), word >> np.uint64(32)
    return starts[:-1], earlier, state, link


@kernel
def _pair_money(state: Ints, link: Ints, weight: Floats) -> Floats:
    money = np.empty(len(link))
    for pair in range(len(link)):
        is_mutual = np.uint32(state[pair] == MUTUAL)
        there, back = np.float64(weight[link[pair]]), np.float64(weight[link[pair] + is_mutual])
        money[pair] = there + is_mutual * back
    return money


@kernel
def _count(starts: Ints, earlier: Ints, state: Ints, result: Ints) -> None:
    """For pairs that seldom close a triangle: a first look at a fixed number of candidates needs no branch."""
    towards = np.zeros(len(starts), np.uint8)
    for u in range(len(starts) - 1):
        own = range(np.uint64(starts[u]), np.uint64(starts[u + 1]))
        for uw in own:
            towards[earlier[uw]] = state[uw]
        for uv in own:
            prefetch(starts, earlier[uv + np.uint64(2 * _AHEAD)])
            prefetch(earlier, starts[earlier[uv + np.uint64(_AHEAD)]])
            v = np.uint64(earlier[uv])
            first, stop, seen = np.uint64(starts[v]), np.uint64(starts[v + np.uint64(1)]), np.uint8(0)
            for run in range(first, stop, np.uint64(_PROBED)):
                for k in range(_PROBED):
                    seen |= towards[earlier[run + np.uint64(k)]]
            if seen:
                for vw in range(first, stop):
                    if towards[earlier[vw]]:
                        result[TRIAD[state[uv], towards[earlier[vw]], state[vw]]] += 1
        for uw in own:
            towards[earlier[uw]] = NONE


@inlined
def reversed_state(state: Index) -> np.uint64:
    """Return a pair's state as seen from its other node, without a look-up."""
    return np.uint64(state) >> np.uint64(1) | (np.uint64(state) & np.uint64(1)) << np.uint64(1)


def counts_from(triangles: Ints, wedges: Ints) -> Floats:
    """Count the 13 triads, with all arrays as `[network, triad]`. The wedges outside triangles are the open ones."""
    return np.asarray(triangles + wedges - triangles.astype(float) @ _IN_TRIANGLES)


@inlined
def count_wedges(degrees: Ints, spacing: int, nodes: int, wedges: Ints) -> None:
    """Count the wedges of each triad. A node's degree in each state is at `spacing` x node + state."""
    outs = ins = mutuals = out_in = out_mutual = in_mutual = 0
    for node in range(nodes):
        at = np.uint64(spacing * node)
        out, into = int(np.int64(degrees[at + np.uint64(OUT)])), int(np.int64(degrees[at + np.uint64(IN)]))
        mutual = int(np.int64(degrees[at + np.uint64(MUTUAL)]))
        outs, ins, mutuals = outs + out * (out - 1), ins + into * (into - 1), mutuals + mutual * (mutual - 1)
        out_in, out_mutual, in_mutual = out_in + out * into, out_mutual + out * mutual, in_mutual + into * mutual
    for first, second, total in ((OUT, OUT, outs // 2), (IN, IN, ins // 2), (MUTUAL, MUTUAL, mutuals // 2)):
        wedges[TRIAD[first, second, NONE]] = total
    for first, second, total in ((OUT, IN, out_in), (OUT, MUTUAL, out_mutual), (IN, MUTUAL, in_mutual)):
        wedges[TRIAD[first, second, NONE]] = total
