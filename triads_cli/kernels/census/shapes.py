"""Lookup tables derived from the 13 link lists, indexed by the states of (i, j), (i, k) and (j, k)."""

from itertools import permutations

import numpy as np

from triads_cli.data.arrays import Ints
from triads_cli.data.patterns import TRIADS


def _tables() -> tuple[Ints, Ints]:
    number, position = np.zeros((2, 4, 4, 4), np.int64)
    for triad in TRIADS:
        for seats in sorted(permutations(range(3)), reverse=True):
            number[triad.states(*seats)], position[triad.states(*seats)] = triad.number, seats[0]
    return number, position


# The triad's number, or 0 if it is not connected; and whether i is a, b or c, the earliest among equivalent ones.
TRIAD, POSITION = _tables()
LINKED_PAIRS = np.array([len(triad.links.split()) for triad in TRIADS])
