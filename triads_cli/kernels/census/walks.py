"""Fluxes and intensities from a walk over the triangles, for large sparse networks and for observed ones."""

import numpy as np

from triads_cli.kernels.arrays import Batch, Floats, Ints
from triads_cli.kernels.census.triangles import Work, pairs_of, reversed_state, sides, triangles_at, workspace
from triads_cli.kernels.jit import kernel
from triads_cli.kernels.lanes import add, add_multiple, load, store, subtract
from triads_cli.kernels.patterns import LINKED_PAIRS, MUTUAL, NONE, REVERSED, TRIAD


def counts_and_fluxes(batch: Batch) -> tuple[Floats, Floats]:
    """Return both as `[network, triad]`. Only integers are subtracted, so a tiny flux is exact beside a huge one."""
    result = np.zeros((batch.size, 2, 14))
    for network in range(batch.size):
        pairs = pairs_of(batch, network)
        closed = np.zeros((len(pairs.link), 2, 4), np.int32)
        _census(*pairs[:3], pairs.money(batch.weight), workspace(pairs), closed, result[network])
    return result[:, 0, 1:] / LINKED_PAIRS, result[:, 1, 1:]


@kernel
def _census(starts: Ints, earlier: Ints, state: Ints, money: Floats, work: Work, closed: Ints, result: Floats) -> None:
    """`closed[pair, end, s]` counts the triangles on a pair whose third node is in state s from that end."""
    degrees = np.zeros((len(starts), 3, 4), np.int32)  # between zeros, so that two loads and a sum join two nodes
    by_states = np.zeros((64, 2))
    tally, sums = closed.ravel(), by_states.ravel()
    one, two, four, eight = np.uint64(1), np.uint64(2), np.uint64(4), np.uint64(8)
    for u in range(len(starts) - 1):
        for pair in range(starts[u], starts[u + 1]):
            degrees[u, 1, state[pair]] += 1
            degrees[earlier[pair], 1, reversed_state(state[pair])] += 1
        for index in range(triangles_at(u, starts, earlier, work)):
            uv, uw, vw = sides(index, earlier, work)
            a, b, c = np.uint64(state[uv]), np.uint64(state[uw]), np.uint64(state[vw])
            kind = ((a * four + b) * four + c) * two
            sums[kind] += 3
            sums[kind + one] += money[uv] + money[uw] + money[vw]
            tally[eight * uv + b] += 1
            tally[eight * uv + four + c] += 1
            tally[eight * uw + a] += 1
            tally[eight * uw + four + reversed_state(c)] += 1
            tally[eight * vw + reversed_state(a)] += 1
            tally[eight * vw + four + reversed_state(b)] += 1
    for states, triad in enumerate(TRIAD.ravel()):
        for row in range(2):
            result[row, triad] += by_states[states, row]

    # Eight lanes: the third node's state from the later end, and from the earlier one.
    open_sums, itself = np.zeros((4, 2, 2, 4)), np.zeros((4, 2, 4), np.int32)
    for own in range(1, 4):
        itself[own, 0, own] = itself[own, 1, REVERSED[own]] = 1
    for u in range(len(starts) - 1):
        for pair in range(starts[u], starts[u + 1]):
            own = int(np.int64(state[pair]))
            arms = add(load(degrees, 12 * u + 4, 1), load(degrees, 12 * earlier[pair], 1))
            third_nodes = subtract(arms, add(load(closed, 8 * pair, 1), load(itself, 8 * own, 1)))
            for row in range(2):
                factor, at = money[pair] if row else 1.0, 16 * own + 8 * row
                store(open_sums, at, add_multiple(load(open_sums, at, 1), third_nodes, factor))
    for own in range(1, 4):
        for other in range(1, 4):
            for row in range(2):
                result[row, TRIAD[own, other, NONE]] += open_sums[own, row, 0, other]
                result[row, TRIAD[own, NONE, other]] += open_sums[own, row, 1, other]


def intensities(batch: Batch) -> Floats:
    """`result[network, triad]`: the sum over triads of the geometric mean of their weights."""
    result = np.zeros((batch.size, 14))
    for network in range(batch.size):
        pairs = pairs_of(batch, network)
        _intensities(*pairs[:3], _roots(pairs.state, pairs.link, batch.weight), workspace(pairs), result[network])
    return result[:, 1:]


@kernel
def _roots(state: Ints, link: Ints, weight: Floats) -> Floats:
    """`result[pair, k]` is the (k + 2)-th root of the product of its weights, for triads of two to six links."""
    roots = np.empty((len(link), 5))
    for pair in range(len(link)):
        logarithm = np.log(np.float64(weight[link[pair]]))
        if state[pair] == MUTUAL:
            logarithm += np.log(np.float64(weight[link[pair] + 1]))
        twelfth = np.exp(logarithm / 12)
        sixth = twelfth * twelfth
        roots[pair, 0], roots[pair, 1], roots[pair, 2] = sixth * sixth * sixth, sixth * sixth, sixth * twelfth
        roots[pair, 3], roots[pair, 4] = np.exp(logarithm / 5), sixth
    return roots


@kernel
def _intensities(starts: Ints, earlier: Ints, state: Ints, roots: Floats, work: Work, result: Floats) -> None:
    """Adds every wedge, and takes back the three of each triangle."""
    seen = np.zeros((len(starts), 4, 3))  # the roots of a node's pairs so far, by their state
    wedges, by_states = np.zeros((4, 4)), np.zeros((4, 4, 4, 4))
    for u in range(len(starts) - 1):
        for pair in range(starts[u], starts[u + 1]):
            for centre, own in (
                (np.uint64(u), np.uint64(state[pair])),
                (np.uint64(earlier[pair]), reversed_state(state[pair])),
            ):
                for other in range(1, 4):
                    k = np.uint64((own == MUTUAL) + (other == MUTUAL))
                    wedges[own, other] += roots[pair, k] * seen[centre, other, k]
                for root in range(3):
                    seen[centre, own, root] += roots[pair, root]
        for index in range(triangles_at(u, starts, earlier, work)):
            uv, uw, vw = sides(index, earlier, work)
            sums = by_states[state[uv], state[uw], state[vw]]
            a, b, c = np.uint64(state[uv] == MUTUAL), np.uint64(state[uw] == MUTUAL), np.uint64(state[vw] == MUTUAL)
            k = np.uint64(1) + a + b + c
            sums[0] += roots[uv, k] * roots[uw, k] * roots[vw, k]
            sums[1] += roots[uv, a + b] * roots[uw, a + b]
            sums[2] += roots[uv, a + c] * roots[vw, a + c]
            sums[3] += roots[uw, b + c] * roots[vw, b + c]
    for first in range(1, 4):
        for second in range(1, 4):
            result[TRIAD[first, second, NONE]] += wedges[first, second]
            for third in range(1, 4):
                sums = by_states[first, second, third]
                result[TRIAD[first, second, third]] += sums[0]
                result[TRIAD[first, second, NONE]] -= sums[1]
                result[TRIAD[first, NONE, third]] -= sums[2]
                result[TRIAD[NONE, second, third]] -= sums[3]
