"""The look that every chart shares, and the small Vega-Lite pieces that they are built from."""

from collections.abc import Mapping
from typing import Any

Spec = dict[str, Any]

PAPER = "#ffffff"
INK = "#1f2933"
MUTED = "#5f6b76"
PALE = "#d5dbe1"
GRID = "#eceff2"
# Chosen to stay apart under the common kinds of colour blindness. Shape or position repeats what they say.
ABOVE = "#c44e00"
BELOW = "#0072b2"
SERIES = ("#332288", "#44aa99", "#ddaa33", "#882255", "#88ccee", "#117733", "#cc6677", "#999933")
# One fewer than the colours, so that the two cycles together tell 56 series apart.
SHAPES = ("circle", "square", "diamond", "triangle-up", "triangle-down", "cross", "triangle-left")
# Each colour on paper and on a dark screen. Pages know them as CSS variables, such as --ink.
COLOURS = {
    "paper": (PAPER, "#14181d"),
    "ink": (INK, "#e4e8ec"),
    "muted": (MUTED, "#9da8b3"),
    "pale": (PALE, "#414b56"),
    "grid": (GRID, "#262d35"),
    "above": (ABOVE, "#f59a56"),
    "below": (BELOW, "#62b5ee"),
    "indigo": (SERIES[0], "#a79bf2"),
    "wine": (SERIES[3], "#d873a5"),
    "green": (SERIES[5], "#4fb872"),
}
# The style of a point whose shape is a glyph.
INKED: Spec = {"filled": True, "opacity": 1, "color": INK}

_LABELS = {"labelColor": INK, "labelFontSize": 11, "titleColor": MUTED, "titleFontSize": 12, "titleFontWeight": 400}
CONFIG: Spec = {
    "font": "Helvetica, Arial, Liberation Sans, sans-serif",
    "background": PAPER,
    "padding": 8,
    "view": {"stroke": None},
    "concat": {"spacing": 24},
    "axis": {**_LABELS, "gridColor": GRID, "domainColor": PALE, "tickColor": PALE, "titlePadding": 8},
    "legend": {**_LABELS, "labelFontSize": 12, "labelLimit": 380, "orient": "bottom", "columnPadding": 18},
    "text": {"color": INK, "fontSize": 12},
    "title": {"color": INK, "subtitleColor": MUTED, "anchor": "start", "fontSize": 13, "limit": 860},
}


def quantity(field: str, title: str | None = None, **options: Any) -> Spec:
    return {"field": field, "type": "quantitative", "title": title, **options}


def category(field: str, title: str | None = None, **options: Any) -> Spec:
    return {"field": field, "type": "nominal", "title": title, **options}


def mark(kind: str, encoding: Spec, *, where: str | None = None, **style: Any) -> Spec:
    """One layer of a chart. `where` is a Vega expression, so it must never hold a user's text."""
    spec: Spec = {"mark": {"type": kind, **style}, "encoding": encoding}
    return spec | ({"transform": [{"filter": where}]} if where else {})


def guide(kind: str, encoding: Spec, **style: Any) -> Spec:
    """A layer that is drawn once, whatever the data."""
    return with_rows(mark(kind, encoding, **style), [{}])


def rule_at(axis: str, value: float, **style: Any) -> Spec:
    """A line across the chart, at this value of "x" or "y"."""
    return guide("rule", {axis: {"datum": value, "type": "quantitative"}}, **style)


def tooltip(**titles: str) -> list[Spec]:
    """Show these fields, under these titles, to a reader who points at a mark."""
    return [category(field, title) for field, title in titles.items()]


def placed(kind: str, rows: list[dict[str, Any]], *channels: str, **style: Any) -> Spec:
    """A layer whose rows hold these channels' values as they are drawn: pixels, colours, shapes or text."""
    encoding = {name: {"field": name} for name in channels}
    for name in encoding.keys() - {"x2", "y2", "text"}:
        encoding[name] = (quantity if name in ("x", "y", "opacity") else category)(name, scale=None)
    return with_rows(mark(kind, encoding, **style), rows)


def panel_title(text: str) -> Spec:
    return {"text": text, "frame": "group", "offset": 8}


def renamed(names: Mapping[str, str]) -> str:
    """A legend's `labelExpr` that shows our own fixed keys by their names."""
    return f"{dict(names)!r}[datum.value]"


def with_rows(spec: Spec, rows: list[dict[str, Any]]) -> Spec:
    return spec | {"data": {"values": rows}}
