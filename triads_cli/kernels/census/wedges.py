"""The counts of all 13 triads follow from the triangles and the degrees. A wedge is any two pairs at one node."""

import numpy as np

from triads_cli.data.arrays import Floats, Ints
from triads_cli.data.patterns import IN, MUTUAL, NONE, OUT, TRIADS
from triads_cli.kernels.census.shapes import LINKED_PAIRS, TRIAD
from triads_cli.kernels.jit import inlined


def _wedges_in_triangles() -> Ints:
    wedges = np.zeros((len(TRIADS), len(TRIADS)), np.int64)
    for index in np.flatnonzero(LINKED_PAIRS == 3):
        for seats in ((0, 1, 2), (1, 2, 0), (2, 0, 1)):
            wedges[index, TRIAD[(*TRIADS[index].states(*seats)[:2], NONE)] - 1] += 1
    return wedges


_IN_TRIANGLES = _wedges_in_triangles()


def counts_from(triangles: Ints, wedges: Ints) -> Floats:
    """All are `[network, triad]`. The wedges that are no part of a triangle are the open triads."""
    return np.asarray(triangles + wedges - triangles @ _IN_TRIANGLES, float)


@inlined
def count_wedges(degrees: Ints, spacing: int, nodes: int, wedges: Ints) -> None:
    """A node's degree in each state is at `spacing` x node + state."""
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
