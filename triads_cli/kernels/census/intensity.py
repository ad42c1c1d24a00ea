"""Intensities from a walk over the triangles."""

import numpy as np

from triads_cli.data.arrays import Floats, Ints
from triads_cli.data.network import Batch
from triads_cli.data.patterns import MUTUAL, NONE
from triads_cli.kernels.census.shapes import TRIAD
from triads_cli.kernels.census.triangles import Work, pairs_of, reversed_state, sides, triangles_at, workspace
from triads_cli.kernels.jit import kernel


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
