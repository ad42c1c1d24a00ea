"""Counts and fluxes from a walk over the triangles, for large sparse networks and for observed ones."""

import numpy as np

from triads_cli.data.arrays import Floats, Ints
from triads_cli.data.network import Batch
from triads_cli.data.patterns import NONE, REVERSED
from triads_cli.kernels.census.shapes import LINKED_PAIRS, TRIAD
from triads_cli.kernels.census.triangles import Work, pairs_of, reversed_state, sides, triangles_at, workspace
from triads_cli.kernels.jit import kernel
from triads_cli.kernels.lanes import add, add_multiple, load, store, subtract


def counts_and_fluxes(batch: Batch, weights: Floats) -> tuple[Floats, Floats]:
    """As in `bit_rows`. Only integers are subtracted, so a tiny flux is exact beside a huge one."""
    result = np.zeros((batch.size, 3, 14))
    for network in range(batch.size):
        pairs = pairs_of(batch, network)
        closed = np.zeros((len(pairs.link), 2, 4), np.int32)
        _census(*pairs[:3], pairs.money(weights), workspace(pairs), closed, result[network])
    return result[:, 0, 1:] / LINKED_PAIRS, result[:, 1 : 1 + len(weights), 1:].swapaxes(0, 1)


@kernel
def _census(starts: Ints, earlier: Ints, state: Ints, money: Floats, work: Work, closed: Ints, result: Floats) -> None:
    """`closed[pair, end, s]` counts the triangles on a pair whose third node is in state s from that end."""
    degrees = np.zeros((len(starts), 3, 4), np.int32)  # between zeros, so that two loads and a sum join two nodes
    by_states = np.zeros((64, 4))
    tally, amounts, sums = closed.ravel(), money.ravel(), by_states.ravel()
    one, two, four, eight = np.uint64(1), np.uint64(2), np.uint64(4), np.uint64(8)
    for u in range(len(starts) - 1):
        for pair in range(starts[u], starts[u + 1]):
            degrees[u, 1, state[pair]] += 1
            degrees[earlier[pair], 1, reversed_state(state[pair])] += 1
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
            tally[eight * uw + four + reversed_state(c)] += 1
            tally[eight * vw + reversed_state(a)] += 1
            tally[eight * vw + four + reversed_state(b)] += 1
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
