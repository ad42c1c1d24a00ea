"""Walks the triangles of a network in O(links^1.5) time and O(links) memory (Chiba and Nishizeki 1985).

Every measure of a triad follows from the triangles: an open triad is two pairs at a node that close none.
"""

from typing import NamedTuple

import numpy as np

from triads_cli.arrays import Floats, Index, Ints
from triads_cli.jit import inlined, kernel
from triads_cli.lanes import add, add_multiple, counting_from, load, store, subtract
from triads_cli.measures.shapes import LINKED_PAIRS, TRIAD
from triads_cli.network import Batch
from triads_cli.patterns import MUTUAL, NONE, OUT, REVERSED

_STRIDE_VECTORS = 4  # of candidates listed at once: writing too many is cheaper than a mispredicted branch
_STRIDE = 8 * _STRIDE_VECTORS


class Pairs(NamedTuple):
    """Each linked pair once, listed from `starts[node]` under its later node. Hubs come first, so lists are short.

    `state` is seen from the later node. `link` finds the pair in its batch.
    """

    starts: Ints
    earlier: Ints
    state: Ints
    link: Ints

    def money(self, weights: Floats) -> Floats:
        """`result[pair, k]`: the weight on its links under the first and the last row of `weights`."""
        return _pair_money(self.state, self.link, weights)


class Work(NamedTuple):
    """For the walk at a node u. A candidate is a pair (u, v) and a pair (v, w), in one word."""

    marks: Ints  # for a node w, 1 + the latest pair (u, w)
    candidates: Ints
    found: Ints


def pairs_of(batch: Batch, network: int, first_node: int = 0) -> Pairs:
    """Those among the nodes from `first_node` on."""
    offsets = batch.offsets[2 * network : 2 * network + 3]
    packed = np.empty((2, offsets[2] - offsets[0] + 1), np.uint64)
    return Pairs(*_list_pairs(batch.nodes, first_node, offsets, batch.source, batch.target, packed))


def counts_and_fluxes(batch: Batch, weights: Floats) -> tuple[Floats, Floats]:
    """As in `bit_rows`. Only integers are subtracted, so a tiny flux is exact beside a huge one."""
    result = np.zeros((batch.size, 3, 14))
    for network in range(batch.size):
        pairs = pairs_of(batch, network)
        closed = np.zeros((len(pairs.link), 2, 4), np.int32)
        _census(*pairs[:3], pairs.money(weights), workspace(pairs), closed, result[network])
    return result[:, 0, 1:] / LINKED_PAIRS, result[:, 1 : 1 + len(weights), 1:].swapaxes(0, 1)


def triangles_beyond(batch: Batch, first_node: int) -> Ints:
    """`result[network, triad]`: the triangles that have none of the nodes before `first_node`."""
    result = np.zeros((batch.size, 14), np.int64)
    for network in range(batch.size):
        pairs = pairs_of(batch, network, first_node)
        _count(*pairs[:3], workspace(pairs), result[network])
    return result[:, 1:]


def intensities(batch: Batch) -> Floats:
    """`result[network, triad]`: the sum over triads of the geometric mean of their weights."""
    result = np.zeros((batch.size, 14))
    for network in range(batch.size):
        pairs = pairs_of(batch, network)
        is_mutual = pairs.state == MUTUAL
        logs = np.log(batch.weight[pairs.link], dtype=float)
        logs[is_mutual] += np.log(batch.weight[pairs.link[is_mutual] + 1], dtype=float)
        roots = np.exp(logs[:, None] / np.arange(2, 7))  # for triads of two to six links
        _intensities(*pairs[:3], roots, workspace(pairs), np.zeros((batch.nodes, 4, 3)), result[network])
    return np.maximum(result[:, 1:], 0)


def workspace(pairs: Pairs) -> Work:
    room = min(int(np.diff(pairs.starts).max(initial=0)) ** 2, len(pairs.state)) + _STRIDE
    return Work(np.zeros(len(pairs.starts), np.uint32), np.empty(room, np.uint64), np.empty(room, np.uint64))


@inlined
def triangles_at(u: int, starts: Ints, earlier: Ints, work: Work) -> int:
    """Finds the triangles u > v > w for `sides`. Call it for the nodes in their order: old marks are never erased."""
    marks, candidates, found = work
    first, listed, count = starts[u], np.uint64(0), np.uint64(0)
    for uv in range(np.uint64(first), np.uint64(starts[u + 1])):
        v = earlier[uv]
        marks[v] = uv + np.uint64(1)
        candidate, last = uv << np.uint64(32) | starts[v], listed + np.uint64(starts[v + np.uint32(1)] - starts[v])
        while True:
            store(candidates, listed, counting_from(candidate, _STRIDE_VECTORS))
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
    """The pairs (u, v), (u, w) and (v, w) of a triangle just found."""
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
def _pair_money(state: Ints, link: Ints, weights: Floats) -> Floats:
    money = np.empty((len(link), 2))
    for column in range(2):
        weight = weights[column % len(weights)]
        for pair in range(len(link)):
            is_mutual = np.uint32(state[pair] == MUTUAL)
            money[pair, column] = np.float64(weight[link[pair]]) + is_mutual * np.float64(
                weight[link[pair] + is_mutual]
            )
    return money


@kernel
def _count(starts: Ints, earlier: Ints, state: Ints, work: Work, result: Ints) -> None:
    for u in range(len(starts) - 1):
        for index in range(triangles_at(u, starts, earlier, work)):
            uv, uw, vw = sides(index, earlier, work)
            result[TRIAD[state[uv], state[uw], state[vw]]] += 1


@inlined
def _reversed(state: Index) -> np.uint64:
    return np.uint64(state) >> np.uint64(1) | (np.uint64(state) & np.uint64(1)) << np.uint64(1)


@kernel
def _census(starts: Ints, earlier: Ints, state: Ints, money: Floats, work: Work, closed: Ints, result: Floats) -> None:
    """`closed[pair, end, s]` counts the triangles on a pair whose third node is in state s from that end."""
    degrees, by_states = np.zeros((len(starts), 3, 4), np.int32), np.zeros((64, 4))
    tally, amounts, sums = closed.ravel(), money.ravel(), by_states.ravel()
    one, two, four, eight = np.uint64(1), np.uint64(2), np.uint64(4), np.uint64(8)
    for u in range(len(starts) - 1):
        for pair in range(starts[u], starts[u + 1]):
            degrees[u, 1, state[pair]] += 1
            degrees[earlier[pair], 1, _reversed(state[pair])] += 1
        for index in range(triangles_at(u, starts, earlier, work)):
            uv, uw, vw = sides(index, earlier, work)
            a, b, c = np.uint64(state[uv]), np.uint64(state[uw]), np.uint64(state[vw])
            kind = ((a * four + b) * four + c) * four
            sums[kind] += 3
            sums[kind + one] += amounts[two * uv] + amounts[two * uw] + amounts[two * vw]
            sums[kind + two] += amounts[two * uv + one] + amounts[two * uw + one] + amounts[two * vw + one]
            tally[eight * uv + b] += 1
            tally[eight * uv + four + c] += 1
            tally[eight * uw + a] += 1
            tally[eight * uw + four + _reversed(c)] += 1
            tally[eight * vw + _reversed(a)] += 1
            tally[eight * vw + four + _reversed(b)] += 1
    for states, triad in enumerate(TRIAD.ravel()):
        for row in range(3):
            result[row, triad] += by_states[states, row]

    # Eight lanes: the third node's state from the later end, and from the earlier one.
    open_sums, itself = np.zeros((4, 3, 2, 4)), np.zeros((4, 2, 4), np.int32)
    for own in range(1, 4):
        itself[own, 0, own] = itself[own, 1, REVERSED[own]] = 1
    for u in range(len(starts) - 1):
        for pair in range(starts[u], starts[u + 1]):
            own = int(np.int64(state[pair]))
            arms = add(load(degrees, 12 * u + 4, 1), load(degrees, 12 * earlier[pair], 1))
            third_nodes = subtract(arms, add(load(closed, 8 * pair, 1), load(itself, 8 * own, 1)))
            for row in range(3):
                factor, at = money[pair, row - 1] if row else 1.0, 24 * own + 8 * row
                store(open_sums, at, add_multiple(load(open_sums, at, 1), third_nodes, factor))
    for own in range(1, 4):
        for other in range(1, 4):
            for row in range(3):
                result[row, TRIAD[own, other, NONE]] += open_sums[own, row, 0, other]
                result[row, TRIAD[own, NONE, other]] += open_sums[own, row, 1, other]


@kernel
def _intensities(
    starts: Ints, earlier: Ints, state: Ints, roots: Floats, work: Work, seen: Floats, result: Floats
) -> None:
    """`roots[pair, k]` is the (k + 2)-th root of the product of its weights; `seen` sums those by node and state."""
    for u in range(len(starts) - 1):
        for pair in range(starts[u], starts[u + 1]):
            for end in range(2):
                centre, own = (earlier[pair], REVERSED[state[pair]]) if end else (u, state[pair])
                for other in range(1, 4):
                    k = (own == MUTUAL) + (other == MUTUAL)
                    result[TRIAD[own, other, NONE]] += roots[pair, k] * seen[centre, other, k]
                for k in range(3):
                    seen[centre, own, k] += roots[pair, k]
        for index in range(triangles_at(u, starts, earlier, work)):
            uv, uw, vw = sides(index, earlier, work)
            a, b, c = state[uv] == MUTUAL, state[uw] == MUTUAL, state[vw] == MUTUAL
            k = 1 + a + b + c
            result[TRIAD[state[uv], state[uw], state[vw]]] += roots[uv, k] * roots[uw, k] * roots[vw, k]
            result[TRIAD[state[uv], state[uw], NONE]] -= roots[uv, a + b] * roots[uw, a + b]
            result[TRIAD[state[uv], NONE, state[vw]]] -= roots[uv, a + c] * roots[vw, a + c]
            result[TRIAD[NONE, state[uw], state[vw]]] -= roots[uw, b + c] * roots[vw, b + c]
