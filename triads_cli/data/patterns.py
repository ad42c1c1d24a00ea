"""The 13 connected three-node patterns, numbered as in Di Vece, Pijpers and Garlaschelli (2024)."""

from typing import NamedTuple

from triads_cli.kernels.patterns import IN, LINKS, MUTUAL, NONE, OUT, REVERSED, arcs_of, states_of

__all__ = ["CLOSED", "IN", "MUTUAL", "NONE", "OUT", "REVERSED", "TRIADS", "Triad"]


class Triad(NamedTuple):
    """One pattern on the nodes a, b and c. In `links`, `a>b` is a one-way link and `a=b` a mutual pair."""

    number: int
    code: str
    description: str

    @property
    def links(self) -> str:
        return LINKS[self.number - 1]

    @property
    def arcs(self) -> frozenset[tuple[int, int]]:
        """The directed links, with a, b and c as 0, 1 and 2."""
        return arcs_of(self.links)

    def states(self, i: int, j: int, k: int) -> tuple[int, ...]:
        """Return the states of the pairs (i, j), (i, k) and (j, k)."""
        return states_of(self.links, i, j, k)


TRIADS = (
    Triad(1, "021D", "one supplier, two users"),
    Triad(2, "021C", "a supply chain"),
    Triad(3, "111U", "two partners, one supplies a third"),
    Triad(4, "021U", "two suppliers, one user"),
    Triad(5, "030T", "a chain with a shortcut"),
    Triad(6, "120U", "two partners, both supply a third"),
    Triad(7, "111D", "two partners, one buys from a third"),
    Triad(8, "201", "one node with two partners"),
    Triad(9, "030C", "a one-way cycle"),
    Triad(10, "120C", "a cycle through two partners"),
    Triad(11, "120D", "two partners, both buy from a third"),
    Triad(12, "210", "two partnerships closed by a one-way link"),
    Triad(13, "300", "three mutual partners"),
)
# The numbers of the triads in which all three pairs are linked.
CLOSED = tuple(triad.number for triad in TRIADS if len(triad.links.split()) == 3)
