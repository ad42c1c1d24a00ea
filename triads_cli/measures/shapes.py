"""Lookup tables derived from the 13 link lists, indexed by the states of (i, j), (i, k) and (j, k)."""

from itertools import permutations

import numpy as np

from triads_cli.arrays import Floats, Ints
from triads_cli.patterns import NONE, TRIADS


def _tables() -> tuple[Ints, Ints]:
    number, position = np.zeros((2, 4, 4, 4), np.int64)
    for triad in TRIADS:
        for seats in sorted(permutations(range(3)), reverse=True):
            number[triad.states(*seats)], position[triad.states(*seats)] = triad.number, seats[0]
    return number, position


def _wedges() -> Ints:
    wedges = np.zeros((len(TRIADS), len(TRIADS)), np.int64)
    for index in np.flatnonzero(LINKED_PAIRS == 3):
        for seats in ((0, 1, 2), (1, 2, 0), (2, 0, 1)):
            wedges[index, TRIAD[(*TRIADS[index].states(*seats)[:2], NONE)] - 1] += 1
    return wedges


# The triad's number, or 0 if it is not connected; and whether i is a, b or c, the earliest among equivalent ones.
TRIAD, POSITION = _tables()
LINKED_PAIRS = np.array([len(triad.links.split()) for triad in TRIADS])
_WEDGES = _wedges()  # how often a triangle, in the row, turns into each open triad when it loses a pair


def counts_from(triangles: Ints, wedges: Ints) -> Floats:
    """A wedge is any two pairs at one node. Those that are no part of a triangle are the open triads."""
    return np.asarray(triangles + wedges - triangles @ _WEDGES, float)
