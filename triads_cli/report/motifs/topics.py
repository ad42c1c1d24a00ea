"""What an effect can be about, what a reader calls it, and its glyph on the page and in the charts."""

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
# The points of a glyph are complex numbers, so that one multiplication turns a shape along its link.
_CORNERS = (-0.72j, -0.83 + 0.72j, 0.83 + 0.72j)
_NODE_RADIUS = 0.16
_CLEARANCE = 0.19
_SHAFT = 0.04j
_HEAD_WIDTH = 0.2j
_HEAD_LENGTH = 0.42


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


def glyph(triad: int) -> str:
    """Draw a triad as one filled SVG path in the square from -1 to 1: three dots, and arrows from supplier to user."""
    arcs = TRIADS[triad - 1].arcs
    arrows = [
        _arrow(_CORNERS[i], _CORNERS[j], heads=1 + ((j, i) in arcs))
        for i, j in sorted(arcs)
        if i < j or (j, i) not in arcs
    ]
    return "".join([*map(_dot, _CORNERS), *arrows])


def glyphs() -> dict[str, str]:
    """Return the paths of the 13 triads by number, of a mutual pair, and of a triangle whose links may run any way."""
    left, right = _CORNERS[1].real, _CORNERS[2].real
    sides = [_arrow(_CORNERS[i], _CORNERS[i - 1], heads=0) for i in range(3)]
    return {str(triad.number): glyph(triad.number) for triad in TRIADS} | {
        "mutual-pairs": _dot(left) + _dot(right) + _arrow(left, right, heads=2),
        "triangles": "".join([*map(_dot, _CORNERS), *sides]),
    }


def _dot(centre: complex) -> str:
    left, right = _point(centre - _NODE_RADIUS), _point(centre + _NODE_RADIUS)
    half_circle = f"A{_NODE_RADIUS},{_NODE_RADIUS} 0 1 0 "
    return f"M{left}{half_circle}{right}{half_circle}{left}Z"


def _arrow(source: complex, target: complex, *, heads: int) -> str:
    along = (target - source) / abs(target - source)
    start, end = source + _CLEARANCE * along, target - _CLEARANCE * along
    tip = _head(end, along) if heads else _stump(end, along)
    tail = _head(start, -along) if heads == 2 else _stump(start, -along)
    return "M" + "L".join(map(_point, [*tip, *tail])) + "Z"


def _stump(end: complex, along: complex) -> list[complex]:
    return [end + _SHAFT * along, end - _SHAFT * along]


def _head(tip: complex, along: complex) -> list[complex]:
    base = -_HEAD_LENGTH
    outline = (base + _SHAFT, base + _HEAD_WIDTH, 0j, base - _HEAD_WIDTH, base - _SHAFT)
    return [tip + offset * along for offset in outline]


def _point(point: complex) -> str:
    return f"{point.real:.2f},{point.imag:.2f}"
