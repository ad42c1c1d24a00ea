"""Lookup tables derived from the 13 link lists, indexed by the states of (i, j), (i, k) and (j, k)."""

from itertools import permutations

import numpy as np

from triads_cli.arrays import Ints
from triads_cli.patterns import TRIADS, Triad


def _placements(triad: Triad) -> dict[tuple[int, ...], int]:
    """The states for each way to seat i, j and k in the triad, with the first seat that i can then have."""
    seats: dict[tuple[int, ...], int] = {}
    for i, j, k in permutations(range(3)):
        pairs = (i, j), (i, k), (j, k)
        seats.setdefault(tuple(((a, b) in triad.arcs) + 2 * ((b, a) in triad.arcs) for a, b in pairs), i)
    return seats


def _tables() -> tuple[Ints, Ints]:
    number, position = np.zeros((2, 4, 4, 4), np.int64)
    for triad in TRIADS:
        for states, seat in _placements(triad).items():
            number[states], position[states] = triad.number, seat
    return number, position


# The triad's number, or 0 if it is not connected; and whether i is a, b or c, the earliest among equivalent ones.
TRIAD, POSITION = _tables()
LINKED_PAIRS = np.array([len(triad.links.split()) for triad in TRIADS])
