"""Each triad as one filled SVG path in the square from -1 to 1, for the page and for Vega's point shapes."""

from triads_cli.data.patterns import TRIADS, Triad

# Points are complex numbers, so that one multiplication turns a shape along its link.
_CORNERS = (-0.72j, -0.83 + 0.72j, 0.83 + 0.72j)
_NODE_RADIUS = 0.16
_CLEARANCE = 0.19
_SHAFT = 0.04j
_HEAD_WIDTH = 0.2j
_HEAD_LENGTH = 0.42


def glyph(triad: Triad) -> str:
    """Three dots, with arrows from supplier to user."""
    arcs = triad.arcs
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
    return {str(triad.number): glyph(triad) for triad in TRIADS} | {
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
