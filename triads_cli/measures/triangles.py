"""Walks the triangles of a network in O(links^1.5) time and O(links) memory (Chiba and Nishizeki 1985).

Every measure of a triad follows from the triangles: an open triad is two pairs at a node that close none.
"""

from typing import NamedTuple

import numpy as np

from triads_cli.arrays import Floats, Ints
from triads_cli.jit import inlined, kernel
from triads_cli.measures.shapes import LINKED_PAIRS, TRIAD
from triads_cli.network import Batch
from triads_cli.patterns import IN, MUTUAL, NONE, OUT, REVERSED


class Pairs(NamedTuple):
    """Each linked pair once, listed from `starts[node]` under its later node. Hubs come first, so lists are short.

    `state` is seen from the later node. `link` finds the pair in its batch.
    """

    starts: Ints
    earlier: Ints
    state: Ints
    link: Ints
    money: Floats


def pairs_of(batch: Batch, network: int) -> Pairs:
    start, middle, end = batch.offsets[2 * network : 2 * network + 3]
    count = middle - start + (end - middle) // 2
    starts, earlier, link = np.zeros(batch.nodes + 2, np.uint32), *np.empty((2, count), np.uint32)
    state = np.empty(count, np.uint8)
    _list_pairs(batch.source[start:end], batch.target[start:end], middle - start, starts, earlier, state, link)
    money = np.zeros(0)
    if len(batch.weight):
        weight = batch.weight[start:end].astype(float)
        weight[middle - start :: 2] += weight[middle - start + 1 :: 2]
        money = weight[link]
    return Pairs(starts[:-1], earlier, state, link + start, money)


def counts_and_fluxes(batch: Batch) -> Floats:
    """`result[network, statistic, triad]`. Only integers are subtracted, so a tiny flux is exact beside a huge one."""
    result = np.zeros((batch.size, 2, 14))
    for network in range(batch.size):
        pairs = pairs_of(batch, network)
        _census(
            *pairs[:3], pairs.money, workspace(pairs), np.zeros((len(pairs.state), 2, 4), np.uint32), result[network]
        )
    result[:, 0, 1:] /= LINKED_PAIRS
    return result[:, :, 1:]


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


def workspace(pairs: Pairs) -> tuple[Ints, Ints]:
    """What `triangles_at` needs: a mark for each node, and room for the triangles of one."""
    longest = int(np.diff(pairs.starts).max(initial=0))
    return np.zeros(len(pairs.starts), np.uint32), np.empty((min(longest**2, len(pairs.state)) + 1, 3), np.uint32)


@inlined
def triangles_at(u: int, starts: Ints, earlier: Ints, marks: Ints, found: Ints) -> int:
    """Finds the triangles u > v > w, as rows of the pairs (u, v), (u, w) and (v, w)."""
    count = np.uint64(0)
    for uw in range(starts[u], starts[u + 1]):
        marks[earlier[uw]] = uw + 1
    for uv in range(starts[u], starts[u + 1]):
        v = earlier[uv]
        for vw in range(starts[v], starts[v + np.uint32(1)]):
            mark = marks[earlier[vw]]
            found[count, 0], found[count, 1], found[count, 2] = uv, mark - 1, vw
            count += np.uint64(mark > 0)
    for uw in range(starts[u], starts[u + 1]):
        marks[earlier[uw]] = 0
    return int(np.int64(count))


@kernel
def _list_pairs(source: Ints, target: Ints, one_way: int, starts: Ints, earlier: Ints, state: Ints, link: Ints) -> None:
    for pair in range(len(link)):
        at = np.uint64(max(pair, 2 * pair - one_way))
        starts[max(source[at], target[at]) + np.uint32(2)] += 1
    for node in range(2, len(starts)):
        starts[node] += starts[node - 1]
    for pair in range(len(link)):
        at = np.uint64(max(pair, 2 * pair - one_way))
        i, j = source[at], target[at]
        slot = starts[max(i, j) + np.uint32(1)]
        starts[max(i, j) + np.uint32(1)] += 1
        earlier[slot], link[slot] = min(i, j), at
        state[slot] = MUTUAL if pair >= one_way else OUT if i > j else IN


@kernel
def _census(
    starts: Ints, earlier: Ints, state: Ints, money: Floats, work: tuple[Ints, Ints], closed: Ints, result: Floats
) -> None:
    """`closed[pair, end, s]` counts the triangles on a pair whose third node is in state s from that end."""
    marks, found = work
    is_weighted = len(money) > 0
    degrees = np.zeros((len(starts), 4), np.int64)
    for u in range(len(starts) - 1):
        for uv in range(starts[u], starts[u + 1]):
            degrees[u, state[uv]] += 1
            degrees[earlier[uv], REVERSED[state[uv]]] += 1
        for index in range(triangles_at(u, starts, earlier, marks, found)):
            uv, uw, vw = found[index, 0], found[index, 1], found[index, 2]
            triad = TRIAD[state[uv], state[uw], state[vw]]
            result[0, triad] += 3
            if is_weighted:
                result[1, triad] += money[uv] + money[uw] + money[vw]
            closed[uv, 0, state[uw]] += 1
            closed[uv, 1, state[vw]] += 1
            closed[uw, 0, state[uv]] += 1
            closed[uw, 1, REVERSED[state[vw]]] += 1
            closed[vw, 0, REVERSED[state[uv]]] += 1
            closed[vw, 1, REVERSED[state[uw]]] += 1

    for u in range(len(starts) - 1):
        for uv in range(starts[u], starts[u + 1]):
            for end in range(2):
                centre, own = (earlier[uv], REVERSED[state[uv]]) if end else (u, state[uv])
                for other in range(1, 4):
                    open_triads = degrees[centre, other] - (other == own) - closed[uv, end, other]
                    result[0, TRIAD[own, other, NONE]] += open_triads
                    if is_weighted:
                        result[1, TRIAD[own, other, NONE]] += open_triads * money[uv]


@kernel
def _intensities(
    starts: Ints, earlier: Ints, state: Ints, roots: Floats, work: tuple[Ints, Ints], seen: Floats, result: Floats
) -> None:
    """`roots[pair, k]` is the (k + 2)-th root of the product of its weights; `seen` sums those by node and state."""
    marks, found = work
    for u in range(len(starts) - 1):
        for uv in range(starts[u], starts[u + 1]):
            for end in range(2):
                centre, own = (earlier[uv], REVERSED[state[uv]]) if end else (u, state[uv])
                for other in range(1, 4):
                    k = (own == MUTUAL) + (other == MUTUAL)
                    result[TRIAD[own, other, NONE]] += roots[uv, k] * seen[centre, other, k]
                for k in range(3):
                    seen[centre, own, k] += roots[uv, k]
        for index in range(triangles_at(u, starts, earlier, marks, found)):
            uv, uw, vw = found[index, 0], found[index, 1], found[index, 2]
            a, b, c = state[uv] == MUTUAL, state[uw] == MUTUAL, state[vw] == MUTUAL
            k = 1 + a + b + c
            result[TRIAD[state[uv], state[uw], state[vw]]] += roots[uv, k] * roots[uw, k] * roots[vw, k]
            result[TRIAD[state[uv], state[uw], NONE]] -= roots[uv, a + b] * roots[uw, a + b]
            result[TRIAD[state[uv], NONE, state[vw]]] -= roots[uv, a + c] * roots[vw, a + c]
            result[TRIAD[NONE, state[uw], state[vw]]] -= roots[uw, b + c] * roots[vw, b + c]
