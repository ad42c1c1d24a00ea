"""What an effect can be about, and what a reader calls it."""

from typing import NamedTuple

from triads_cli.data.patterns import CLOSED, TRIADS

_PLURALS = {
    1: "forks to two users",
    2: "supply chains",
    3: "partnerships with an outside user",
    4: "forks from two suppliers",
    5: "chains with a shortcut",
    6: "partnerships with a common user",
    7: "partnerships with an outside supplier",
    8: "chains of two partnerships",
    9: "one-way cycles",
    10: "cycles through two partners",
    11: "partnerships with a common supplier",
    12: "triangles with two mutual pairs",
    13: "fully mutual triangles",
}


class Topic(NamedTuple):
    """A `measure` and a `triad` of the table `effects`, with 0 for no triad."""

    measure: str
    triad: int = 0

    @property
    def is_money(self) -> bool:
        return self.measure == "money"

    @property
    def test(self) -> str:
        """What a reader calls the test that judges it."""
        return "money" if self.is_money else "counts"

    @property
    def is_open(self) -> bool:
        """Whether it is the count of an open triad. At fixed degrees these follow from the closed ones."""
        return self.triad > 0 and self.triad not in CLOSED

    @property
    def pattern(self) -> str:
        """The pattern in the plural, such as "one-way cycles"."""
        return _PLURALS.get(self.triad, self.measure)

    @property
    def group(self) -> str:
        """The heading under which tables show it."""
        if self.measure == "count":
            return "Open triads" if self.is_open else "Closed triads"
        return "Money in closed triads" if self.is_money else "In all"

    @property
    def title(self) -> str:
        return f"Money in {self.pattern}" if self.is_money else self.pattern.capitalize()


TOTALS = (Topic("mutual pairs"), Topic("triangles"))
COUNTS = tuple(Topic("count", triad.number) for triad in TRIADS)
CLOSED_COUNTS = tuple(topic for topic in COUNTS if not topic.is_open)
MONEY = tuple(Topic("money", triad) for triad in CLOSED)
OPEN_COUNTS = tuple(topic for topic in COUNTS if topic.is_open)
# In the order in which a layer is told. Pages and figures know a topic by its position here.
TOPICS = (*TOTALS, *CLOSED_COUNTS, *MONEY, *OPEN_COUNTS)
