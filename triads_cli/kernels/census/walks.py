"""Fluxes and intensities from a walk over the triangles, for large sparse networks and for observed ones."""

import numpy as np

from triads_cli.kernels.arrays import Batch, Floats, Ints, aligned_zeros
from triads_cli.kernels.census.triangles import Work, pairs_of, reversed_state, sides, triangles_at, workspace
from triads_cli.kernels.jit import inlined, kernel
from triads_cli.kernels.lanes import (
    Lanes,
    add,
    add_floats,
    add_multiple,
    filled_with,
    join,
    load,
    multiply,
    rearranged,
    store,
    subtract,
    zeros,
)
from triads_cli.kernels.patterns import LINKED_PAIRS, MUTUAL, NONE, REVERSED, TRIAD


def counts_and_fluxes(batch: Batch) -> tuple[Floats, Floats]:
    """Return the triads' counts and their fluxes, both as `[network, triad]`.

    Only integers are subtracted, so a tiny flux is exact beside a huge one.
    """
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
            arms = add(load(degrees, 12 * u + 4, 1, 8), load(degrees, 12 * earlier[pair], 1, 8))
            third_nodes = subtract(arms, add(load(closed, 8 * pair, 1, 8), load(itself, 8 * own, 1, 8)))
            for row in range(2):
                factor, at = money[pair] if row else 1.0, 16 * own + 8 * row
                store(open_sums, at, add_multiple(load(open_sums, at, 1, 8), third_nodes, factor))
    for own in range(1, 4):
        for other in range(1, 4):
            for row in range(2):
                result[row, TRIAD[own, other, NONE]] += open_sums[own, row, 0, other]
                result[row, TRIAD[own, NONE, other]] += open_sums[own, row, 1, other]


def intensities(batch: Batch) -> Floats:
    """Return, as `[network, triad]`, the sum over triads of the geometric mean of their weights."""
    result, marks = np.zeros((batch.size, 14)), aligned_zeros((2, 2, batch.nodes, 3, 4), np.float64)
    for network in range(batch.size):
        pairs = pairs_of(batch, network)
        order, starts = _by_state(pairs.starts, pairs.state)
        state = pairs.state[order]
        earlier, roots = pairs.earlier[order], _roots(state, pairs.link[order], batch.weight)
        _add_wedges(pairs.starts, earlier, state, roots, result[network])
        _add_triangles(starts, earlier, state, roots, marks, result[network])
    return result[:, 1:]


@kernel
def _by_state(starts: Ints, state: Ints) -> tuple[Ints, Ints]:
    """Order each node's pairs by their state. Those in state s then start at `result[3 * node + s - 1]`."""
    order, bounds, count = np.empty(len(state) + 1, np.uint32), np.zeros(3 * len(starts) - 2, np.uint32), 0
    for node in range(len(starts) - 1):
        for wanted in range(1, 4):
            for pair in range(starts[node], starts[node + 1]):
                order[count] = pair
                count += state[pair] == wanted
            bounds[3 * node + wanted] = count
    return order[:-1], bounds


@kernel
def _roots(state: Ints, link: Ints, weight: Floats) -> Floats:
    """`result[pair, k]` is the (k + 2)-th root of the product of its weights, for triads of two to six links."""
    roots = np.empty((len(link), 5))
    for pair in range(len(link)):
        logarithm = np.log(np.float64(weight[link[pair]]))
        if state[pair] == MUTUAL:
            logarithm += np.log(np.float64(weight[link[pair] + 1]))
        sixtieth = np.exp(logarithm / 60)
        twelfth, twentieth = sixtieth**5, sixtieth**3
        sixth = twelfth * twelfth
        roots[pair, 0], roots[pair, 1], roots[pair, 2] = sixth * sixth * sixth, sixth * sixth, sixth * twelfth
        roots[pair, 3], roots[pair, 4] = twentieth**4, sixth
    return roots


@kernel
def _add_wedges(starts: Ints, earlier: Ints, state: Ints, roots: Floats, result: Floats) -> None:
    """Add every wedge as if it were an open triad."""
    seen = np.zeros((len(starts), 4, 3))  # the roots of a node's pairs so far, by their state
    wedges = np.zeros((4, 4))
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
    for first in range(1, 4):
        for second in range(1, 4):
            result[TRIAD[first, second, NONE]] += wedges[first, second]


@inlined
def _mark(marks: Floats, w: np.uint32, state: np.uint8, roots: Floats, uw: int, factor: float) -> None:
    """Write what the pair (u, w) adds to a triangle u > v > w, whose pairs (u, v) and (v, w) are mutual if a and c.

    `marks[a, c, w]` has rows for the triangle, its wedge at w and its wedge at u, with a lane for each state of (u, w).
    The first lane of the first row is for the wedge at v.
    """
    b = state // MUTUAL
    for a in range(2):
        for c in range(2):
            marks[a, c, w, 0, 0], marks[a, c, w, 0, state] = factor, factor * roots[uw, 1 + a + b + c]
            marks[a, c, w, 1, state], marks[a, c, w, 2, state] = factor * roots[uw, b + c], factor * roots[uw, a + b]


@inlined
def _with_third_node(vw: int, mark_at: Ints, roots: Floats, marks: Floats, a: int, c: int) -> Lanes:
    """Multiply the marks at w by the roots of (v, w) that they need."""
    own = load(roots, 5 * vw + c, 1, 4)
    for_triangle = rearranged(own, "1223") if a else rearranged(own, "0112")
    factors = join(join(for_triangle, rearranged(own, "0001")), filled_with(1.0, 1, 4))
    return multiply(factors, load(marks, mark_at[np.uint64(vw)], 3, 4))


@inlined
def _over_third_nodes(start: int, stop: int, mark_at: Ints, roots: Floats, marks: Floats, a: int, c: int) -> Lanes:
    even = odd = zeros(np.float64, 3, 4)  # two sums, so that one need not wait for the other
    while start + 1 < stop:
        even = add_floats(even, _with_third_node(start, mark_at, roots, marks, a, c))
        odd = add_floats(odd, _with_third_node(start + 1, mark_at, roots, marks, a, c))
        start += 2
    if start < stop:
        even = add_floats(even, _with_third_node(start, mark_at, roots, marks, a, c))
    return add_floats(even, odd)


@kernel
def _add_triangles(starts: Ints, earlier: Ints, state: Ints, roots: Floats, marks: Floats, result: Floats) -> None:
    """Add each triangle u > v > w, and take back its three wedges.

    Every pair (v, w) is tried, against marks that are 0 where u has no link to w: that needs no branch.
    """
    sums, mark_at = np.empty((3, 4)), np.empty(len(earlier), np.uint32)
    for pair in range(len(earlier)):
        mark_at[pair] = 12 * earlier[pair]
    closed, at_w, at_u, at_v = np.zeros((4, 4, 4)), np.zeros((4, 4)), np.zeros((4, 4)), np.zeros((4, 4))
    for u in range(len(starts) // 3):
        own = range(starts[3 * u], starts[3 * u + 3])
        for uw in own:
            _mark(marks, earlier[uw], state[uw], roots, uw, 1.0)
        for third in range(1, 4):
            c = third // MUTUAL
            one_way_marks, mutual_marks = marks[0, c], marks[1, c]
            for uv in own:
                first, a, place = state[uv], state[uv] // MUTUAL, 3 * np.int64(earlier[uv]) + third
                start, stop = int(np.int64(starts[place - 1])), int(np.int64(starts[place]))
                if start == stop:
                    continue
                if a:
                    store(sums, 0, _over_third_nodes(start, stop, mark_at, roots, mutual_marks, 1, c))
                else:
                    store(sums, 0, _over_third_nodes(start, stop, mark_at, roots, one_way_marks, 0, c))
                at_v[first, third] += roots[uv, a + c] * sums[0, 0]
                for second in range(1, 4):
                    b = second // MUTUAL
                    closed[first, second, third] += roots[uv, 1 + a + b + c] * sums[0, second]
                    at_w[second, third] += sums[1, second]
                    at_u[first, second] += roots[uv, a + b] * sums[2, second]
        for uw in own:
            _mark(marks, earlier[uw], state[uw], roots, uw, 0.0)
    for first in range(1, 4):
        for second in range(1, 4):
            result[TRIAD[first, second, NONE]] -= at_u[first, second]
            result[TRIAD[first, NONE, second]] -= at_v[first, second]
            result[TRIAD[NONE, first, second]] -= at_w[first, second]
            for third in range(1, 4):
                result[TRIAD[first, second, third]] += closed[first, second, third]
