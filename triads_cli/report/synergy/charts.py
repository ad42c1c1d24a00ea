"""The synergy paper's figures as Vega-Lite specs without data: the page and `triads plot` each add the rows."""

from typing import Any

from triads_cli.report import theme
from triads_cli.report.results import Row
from triads_cli.report.theme import Spec, category, guide, mark, quantity, tooltip, with_rows

_HEAT = ["#ffffff", "#e3f2ee", "#5fb0c8", "#2561a8", "#1b1150"]
_LETTER_WIDTH = 7


def signal(rows: list[Row], alpha: float) -> Spec:
    """Figs. 1 to 3, from rows of `signal` that also carry the region's `name`."""
    names, lags = list(dict.fromkeys(row["name"] for row in rows)), len({row["lag"] for row in rows})
    legend = {"columns": 4, "labelLimit": 200, "symbolOpacity": 1}
    lag = {"field": "lag", "type": "ordinal", "title": "lag from technology to product (years)"}
    series = {
        "x": lag | {"axis": {"labelAngle": 0}, "scale": {"paddingInner": 0.6, "paddingOuter": 0.3}},
        "xOffset": category("name", scale={"domain": names}),
        "color": category("name", scale={"domain": names, "range": theme.SERIES}, legend=legend),
    }
    phi = quantity("phi", "share of triples that are significant (φ)", axis={"format": "~%", "tickCount": 6})
    points = {
        "shape": category("name", scale={"domain": names, "range": theme.SHAPES}, legend=legend),
        "tooltip": [*tooltip(name="region", lag="lag", year_pairs="year pairs"), quantity("phi", "φ", format=".2%")],
    }
    level = {"y": {"datum": alpha, "type": "quantitative"}}
    return {
        "transform": [
            {"calculate": "max(0, datum.phi - datum.phi_std)", "as": "low"},
            {"calculate": "min(1, datum.phi + datum.phi_std)", "as": "high"},
        ],
        "width": max(420, min(240, 760 // lags) * lags),
        "height": 300,
        "layer": [
            guide("rule", level, color=theme.INK, strokeDash=[3, 3]),
            guide("text", level, text=f"chance, α = {alpha:g}", x="width", dx=6, align="left"),  # noqa: RUF001
            mark("rule", series | {"y": phi | {"field": "low"}, "y2": {"field": "high"}}, opacity=0.6, strokeWidth=1.5),
            mark("line", series | {"y": phi}, strokeWidth=1.5),
            mark("point", series | points | {"y": phi}, filled=True, size=70, opacity=1),
        ],
    }


def links(shape: tuple[int, int], alpha: float) -> Spec:
    """The heat map, from `HeatMap.cells`."""
    rows, columns = shape
    axis = {"labelLimit": 220, "labelFontSize": 10, "ticks": False, "domain": False, "labelPadding": 4}
    # The scale reaches well past chance even where the data do not, so that noise stays pale.
    scale = {"domain": {"unionWith": [0, min(1, 10 * alpha)]}, "range": _HEAT, "interpolate": "rgb", "type": "sqrt"}
    legend = {"format": "~%", "gradientLength": 320, "tickCount": 5, "titleLimit": 320}
    legend |= {"labelOverlap": "greedy", "labelSeparation": 10}  # the square root crowds the upper ticks
    colour = quantity("share", "share of link tests that are significant", scale=scale, legend=legend)
    cells = {
        "x": category("product", "products", sort=None, axis=axis | {"labelAngle": -55, "labelLimit": 170}),
        "y": category("technology", "technologies", sort=None, axis=axis),
        "color": colour,
        "tooltip": [
            *tooltip(technology="technology", product="product"),
            quantity("share", "significant", format="~%"),
        ],
    }
    size = {"width": min(26, 800 // columns) * columns, "height": min(22, 520 // rows) * rows}
    return mark("rect", cells, stroke=theme.GRID, strokeWidth=0.4) | size


def triples(rows: list[Row]) -> Spec:
    """Table 1, from `SynergyResults.best_triples`."""
    row = {"y": category("rank", axis=None)}
    row_height, upper, lower = 42, -8, 8
    p, product = 0, 70
    technology = product + _column_width(rows, "product", most=300)
    link = technology + _column_width(rows, "technology_a", "technology_b", most=460)
    countries = link + 90
    headings = {
        "Mean p": p,
        "Product": product,
        "Technologies": technology,
        "Link's own p": link,
        "Countries": countries,
    }

    def cell(text: Spec, x: int, **style: Any) -> Spec:
        return mark("text", row | {"text": text}, x=x, align="left", **style)

    place = {"text": category("heading"), "x": quantity("x", scale=None)}
    heading = mark("text", place, y=-12, align="left", fontWeight="bold")
    return {
        "width": countries + 58,
        "height": row_height * len(rows),
        "layer": [
            with_rows(heading, [{"heading": text, "x": x} for text, x in headings.items()]),
            mark("rule", row, yOffset=-row_height / 2, color=theme.PALE),
            cell(quantity("p", format=".2r"), p),
            cell(category("product"), product, limit=technology - product - 15),
            cell(category("technology_a"), technology, dy=upper, limit=link - technology - 15),
            cell(category("technology_b"), technology, dy=lower, limit=link - technology - 15),
            cell(quantity("p_a", format=".2r"), link, dy=upper),
            cell(quantity("p_b", format=".2r"), link, dy=lower),
            cell(quantity("countries", format=".1f"), countries),
        ],
    }


def _column_width(rows: list[Row], *fields: str, most: int) -> int:
    longest = max((len(row[field]) for row in rows for field in fields), default=0)
    return min(most, max(100, 20 + _LETTER_WIDTH * longest))
