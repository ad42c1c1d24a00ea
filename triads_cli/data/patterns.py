"""The 13 connected three-node patterns, numbered as in Di Vece, Pijpers and Garlaschelli (2024)."""

from typing import NamedTuple

# The state of an ordered pair (i, j): bit 0 is the link i -> j, bit 1 the link j -> i.
NONE, OUT, IN, MUTUAL = range(4)
REVERSED = (NONE, IN, OUT, MUTUAL)


class Triad(NamedTuple):
    """One pattern on the nodes a, b and c. In `links`, `a>b` is a one-way link and `a=b` a mutual pair."""

    number: int
    code: str
    links: str
    description: str

    @property
    def arcs(self) -> frozenset[tuple[int, int]]:
        """The directed links, with a, b and c as 0, 1 and 2."""
        ends = [
            ("abc".index(first), sign, "abc".index(second)) for first, sign, second in map(tuple, self.links.split())
        ]
        return frozenset([(i, j) for i, _, j in ends] + [(j, i) for i, sign, j in ends if sign == "="])

    def states(self, i: int, j: int, k: int) -> tuple[int, ...]:
        """Of the pairs (i, j), (i, k) and (j, k)."""
        return tuple(OUT * ((a, b) in self.arcs) + IN * ((b, a) in self.arcs) for a, b in ((i, j), (i, k), (j, k)))


TRIADS = (
    Triad(1, "021D", "a>b a>c", "one supplier, two users"),
    Triad(2, "021C", "a>b b>c", "a supply chain"),
    Triad(3, "111U", "a=b a>c", "two partners, one supplies a third"),
    Triad(4, "021U", "b>a c>a", "two suppliers, one user"),
    Triad(5, "030T", "a>b a>c b>c", "a chain with a shortcut"),
    Triad(6, "120U", "a=b a>c b>c", "two partners, both supply a third"),
    Triad(7, "111D", "a=b c>a", "two partners, one buys from a third"),
    Triad(8, "201", "a=b a=c", "one node with two partners"),
    Triad(9, "030C", "a>b b>c c>a", "a one-way cycle"),
    Triad(10, "120C", "a=b b>c c>a", "a cycle through two partners"),
    Triad(11, "120D", "a=b c>a c>b", "two partners, both buy from a third"),
    Triad(12, "210", "a=b a=c b>c", "two partnerships closed by a one-way link"),
    Triad(13, "300", "a=b a=c b=c", "three mutual partners"),
)
# The numbers of the triads in which all three pairs are linked.
CLOSED = tuple(triad.number for triad in TRIADS if len(triad.links.split()) == 3)
