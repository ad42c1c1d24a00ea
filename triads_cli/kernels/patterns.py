"""The states of a pair of nodes, the links of the 13 triads, and the lookup tables that follow from them."""

from itertools import permutations

import numpy as np

from triads_cli.kernels.arrays import Ints

# The state of an ordered pair (i, j): bit 0 is the link i -> j, bit 1 the link j -> i.
NONE, OUT, IN, MUTUAL = range(4)
REVERSED = (NONE, IN, OUT, MUTUAL)

# Triads 1 to 13 on the nodes a, b and c: `a>b` is a one-way link and `a=b` a mutual pair.
LINKS = (
    "a>b a>c",
    "a>b b>c",
    "a=b a>c",
    "b>a c>a",
    "a>b a>c b>c",
    "a=b a>c b>c",
    "a=b c>a",
    "a=b a=c",
    "a>b b>c c>a",
    "a=b b>c c>a",
    "a=b c>a c>b",
    "a=b a=c b>c",
    "a=b a=c b=c",
)


def arcs_of(links: str) -> frozenset[tuple[int, int]]:
    """Return a triad's directed links, with a, b and c as 0, 1 and 2."""
    ends = [("abc".index(first), sign, "abc".index(second)) for first, sign, second in map(tuple, links.split())]
    return frozenset([(i, j) for i, _, j in ends] + [(j, i) for i, sign, j in ends if sign == "="])


def states_of(links: str, i: int, j: int, k: int) -> tuple[int, ...]:
    """Return the states of a triad's pairs (i, j), (i, k) and (j, k)."""
    arcs = arcs_of(links)
    return tuple(OUT * ((a, b) in arcs) + IN * ((b, a) in arcs) for a, b in ((i, j), (i, k), (j, k)))


def _tables() -> tuple[Ints, Ints]:
    triad, position = np.zeros((2, 4, 4, 4), np.int64)
    for number, links in enumerate(LINKS, 1):
        for order in sorted(permutations(range(3)), reverse=True):
            triad[states_of(links, *order)], position[states_of(links, *order)] = number, order[0]
    return triad, position


# Both are indexed by the states of (i, j), (i, k) and (j, k). TRIAD is the triad's number, or 0 if the nodes are not
# connected. POSITION says whether i is a, b or c, as the earliest among equivalent ones.
TRIAD, POSITION = _tables()
LINKED_PAIRS = np.array([len(links.split()) for links in LINKS])
