"""The triads that hold each link of one network: their number, and the link's part of their intensity."""

from itertools import product

import numpy as np

from triads_cli.kernels.arrays import Batch, Floats, Ints
from triads_cli.kernels.census.triangles import Pairs, Work, pairs_of, reversed_state, sides, triangles_at, workspace
from triads_cli.kernels.intrinsics import popcount
from triads_cli.kernels.jit import kernel
from triads_cli.kernels.patterns import IN, LINKS, MUTUAL, NONE, OUT, REVERSED, TRIAD, arcs_of

_STATES = (OUT, IN, MUTUAL)
# Which triad a pair (u, v) in one state forms with a third node, by the states of (u, third) and (v, third).
_TRIAD_INDEX = np.array([TRIAD[own, from_u, from_v] - 1 for own, from_u, from_v in product(range(4), repeat=3)])
_REVERSED = np.array(REVERSED)
_LINKS = np.array([len(arcs_of(links)) for links in LINKS])


def triads_by_link(batch: Batch) -> Ints:
    """`result[triad, link]`: how many triads of each type hold each link of the batch's first network.

    It takes O(links^1.5) time at worst, and O(links x nodes / 64) in a dense network.
    """
    pairs = pairs_of(batch, 0)
    result = np.zeros((len(LINKS), len(batch.source)), np.int32)
    _triads_by_link(*pairs, _triangles_by_pair(pairs, batch.nodes), result)
    return result


def intensity_by_link(batch: Batch) -> Floats:
    """`result[triad, link]`: each link's part of the intensity, with a triad's geometric mean shared out equally.

    Open triads come from differences, which leave rounding errors at links that lie in none.
    """
    pairs = pairs_of(batch, 0)
    is_mutual, logs = pairs.state == MUTUAL, np.log(batch.weight, dtype=float)
    of_pairs = logs[pairs.link] + is_mutual * logs[pairs.link + is_mutual]
    roots = np.exp(of_pairs[:, None] / np.arange(2, 7))
    others = np.zeros((len(roots), len(LINKS)))
    _products_of_others(pairs.starts, pairs.earlier, pairs.state, roots, workspace(pairs), others)
    result = np.empty((len(LINKS), len(logs)))
    result[:, pairs.link] = result[:, pairs.link + is_mutual] = (others * roots[:, _LINKS - 2] / _LINKS).T
    return np.maximum(result, 0)


def _triangles_by_pair(pairs: Pairs, nodes: int) -> Ints:
    """`result[pair, s - 1, t - 1]`: the third nodes to which its later end is in state s, and its earlier end in t."""
    result = np.zeros((len(pairs.state), len(_STATES), len(_STATES)), np.int32)
    if len(pairs.state) >= nodes**2 / 40:
        _intersect_rows(pairs.starts, pairs.earlier, pairs.state, result)
    else:
        _walk_triangles(pairs.starts, pairs.earlier, pairs.state, workspace(pairs), result)
    return result


@kernel
def _intersect_rows(starts: Ints, earlier: Ints, state: Ints, result: Ints) -> None:
    nodes, one = len(starts) - 1, np.uint64(1)
    rows = np.zeros((nodes, 3, (nodes + 63) // 64), np.uint64)
    for u in range(nodes):
        for pair in range(starts[u], starts[u + 1]):
            v = earlier[pair]
            rows[u, state[pair] - 1, v // 64] |= one << np.uint64(v % 64)
            rows[v, _REVERSED[state[pair]] - 1, u // 64] |= one << np.uint64(u % 64)
    for u in range(nodes):
        for pair in range(starts[u], starts[u + 1]):
            for from_u in range(3):
                for from_v in range(3):
                    shared = 0
                    for word in range(rows.shape[2]):
                        shared += popcount(rows[u, from_u, word] & rows[earlier[pair], from_v, word])
                    result[pair, from_u, from_v] = shared


@kernel
def _walk_triangles(starts: Ints, earlier: Ints, state: Ints, work: Work, result: Ints) -> None:
    one = np.uint64(1)
    for u in range(len(starts) - 1):
        for index in range(triangles_at(u, starts, earlier, work)):
            uv, uw, vw = sides(index, earlier, work)
            result[uv, state[uw] - one, state[vw] - one] += 1
            result[uw, state[uv] - one, reversed_state(state[vw]) - one] += 1
            result[vw, reversed_state(state[uv]) - one, reversed_state(state[uw]) - one] += 1


@kernel
def _triads_by_link(starts: Ints, earlier: Ints, state: Ints, link: Ints, triangles: Ints, result: Ints) -> None:
    """An end's other pairs form open triads with the pair, unless they close a triangle."""
    degrees = np.zeros((len(starts), 4), np.int32)
    for u in range(len(starts) - 1):
        for pair in range(starts[u], starts[u + 1]):
            degrees[u, state[pair]] += 1
            degrees[earlier[pair], _REVERSED[state[pair]]] += 1
    triad = _TRIAD_INDEX.reshape(4, 4, 4)
    counts = np.zeros(len(result), np.int32)
    for u in range(len(starts) - 1):
        for pair in range(starts[u], starts[u + 1]):
            own = state[pair]
            counts[:] = 0
            for first in range(1, 4):
                counts[triad[own, first, NONE]] += degrees[u, first] - (first == own)
                counts[triad[own, NONE, first]] += degrees[earlier[pair], first] - (first == _REVERSED[own])
                for second in range(1, 4):
                    closing = triangles[pair, first - 1, second - 1]
                    counts[triad[own, first, second]] += closing
                    counts[triad[own, first, NONE]] -= closing
                    counts[triad[own, NONE, second]] -= closing
            for at in range(link[pair], link[pair] + 1 + (own == MUTUAL)):
                for index in range(len(counts)):
                    result[index, at] = counts[index]


@kernel
def _products_of_others(starts: Ints, earlier: Ints, state: Ints, roots: Floats, work: Work, result: Floats) -> None:
    """`result[pair, triad]`: over its triads of k links, the sum of the products of the others' `roots[:, k - 2]`."""
    triad = _TRIAD_INDEX.reshape(4, 4, 4)
    arms = np.zeros((len(starts), 4, 3))  # the roots of a node's pairs, by their state
    for u in range(len(starts) - 1):
        for pair in range(starts[u], starts[u + 1]):
            for root in range(3):
                arms[u, state[pair], root] += roots[pair, root]
                arms[earlier[pair], _REVERSED[state[pair]], root] += roots[pair, root]
    for u in range(len(starts) - 1):
        for pair in range(starts[u], starts[u + 1]):
            for centre, own in ((u, np.int64(state[pair])), (np.int64(earlier[pair]), _REVERSED[state[pair]])):
                for other in range(1, 4):
                    wedge = triad[own, other, NONE]
                    root = _LINKS[wedge] - 2
                    result[pair, wedge] += arms[centre, other, root] - (other == own) * roots[pair, root]
        for index in range(triangles_at(u, starts, earlier, work)):
            uv, uw, vw = sides(index, earlier, work)
            a, b, c = np.int64(state[uv]), np.int64(state[uw]), np.int64(state[vw])
            closed = triad[a, b, c]
            root = _LINKS[closed] - 2
            for one, two, opposite, wedge in (
                (uv, uw, vw, triad[a, b, NONE]),
                (uv, vw, uw, triad[a, NONE, c]),
                (uw, vw, uv, triad[NONE, b, c]),
            ):
                result[opposite, closed] += roots[one, root] * roots[two, root]
                result[one, wedge] -= roots[two, _LINKS[wedge] - 2]
                result[two, wedge] -= roots[one, _LINKS[wedge] - 2]
