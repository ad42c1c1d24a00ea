"""The synergy figures as Vega-Lite specs without data: the page and `triads plot` each add the rows."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from triads_cli.report import theme
from triads_cli.report.results import Row
from triads_cli.report.theme import Spec, category, guide, mark, quantity, rule_at, tooltip, with_rows

_HEAT = ["rgba(46, 143, 208, 0)", "rgba(46, 143, 208, 1)"]  # translucent, to suit paper and a dark screen alike
_LETTER_WIDTH = 7
_PHI = quantity("phi", "share of triples with p ≤ α (φ)", axis={"format": "~%", "tickCount": 6})  # noqa: RUF001


def region() -> Spec:
    """Draw the countries behind a region's correlation, from rows of `scores`."""
    axis = {"axis": {"tickMinStep": 1, "tickCount": 6, "format": "d"}, "scale": {"nice": 4}}
    place = {
        "x": quantity("technology_score", "its technologies (standard deviations)", **axis),
        "y": quantity("product_score", "its products (standard deviations)", **axis),
    }
    points = place | {"tooltip": tooltip(country="country")}
    names = place | {"text": category("country")}
    return {
        "width": 440,
        "height": 360,
        "layer": [
            *(rule_at(side, 0, color=theme.PALE) for side in place),
            mark("point", points, where="!datum.carries", color=theme.MUTED, size=45, strokeWidth=1.2),
            mark("point", points, where="datum.carries", color=theme.ABOVE, size=70, filled=True, opacity=1),
            mark("text", names, where="datum.carries", dx=7, align="left", fontSize=10, limit=110),
        ],
    }


def signal(names: Sequence[str], lags: int, alpha: float, width: int = 760) -> Spec:
    """Draw phi by lag (Figs. 1 to 3), from rows of `lags` that also carry one of the regions' `names`."""
    lag = {"field": "lag", "type": "ordinal", "title": "lag from technology to product (years)"}
    place = {
        "x": lag | {"axis": {"labelAngle": 0}, "scale": {"paddingInner": 0.6, "paddingOuter": 0.3}},
        "xOffset": category("name", scale={"domain": names}),
    }
    spread = place | {"y": _PHI | {"field": "low"}, "y2": {"field": "high"}, "color": _series(names, theme.SERIES)}
    return {
        "transform": [
            {"calculate": "max(0, datum.phi - datum.phi_std)", "as": "low"},
            {"calculate": "min(1, datum.phi + datum.phi_std)", "as": "high"},
        ],
        "width": min(max(420, 240 * lags), width),
        "height": 300,
        "layer": [mark("rule", spread, opacity=0.6, strokeWidth=1.5), *_lines(place, names, alpha)],
    }


def years(names: Sequence[str], alpha: float) -> Spec:
    """Draw phi by year, from one lag's rows of `years` that also carry one of the regions' `names`."""
    axis = {"labelAngle": 0, "labelOverlap": "parity", "labelSeparation": 6}
    year = {"field": "product_year", "type": "ordinal", "title": "year of the products", "axis": axis}
    return {"width": 640, "height": 280, "layer": _lines({"x": year}, names, alpha)}


def links(cells: pd.DataFrame, alpha: float) -> Spec:
    """Draw the heat map of `SynergyResults.link_cells`."""
    rows, columns = cells["technology"].nunique(), cells["product"].nunique()
    axis = {"labelLimit": 220, "labelFontSize": 10, "ticks": False, "domain": False, "labelPadding": 4}
    # The scale reaches well past alpha even where the data do not, so that noise stays pale.
    scale = {"domain": {"unionWith": [0, min(1, 10 * alpha)]}, "range": _HEAT, "interpolate": "rgb", "type": "sqrt"}
    legend = {"format": "~%", "gradientLength": 320, "tickCount": 5, "titleLimit": 320}
    legend |= {"labelOverlap": "greedy", "labelSeparation": 10}  # the square root crowds the upper ticks
    place = {
        "x": category("product", "products", sort=None, axis=axis | {"labelAngle": -55, "labelLimit": 170}),
        "y": category("technology", "technologies", sort=None, axis=axis),
    }
    colour = {
        "color": quantity("share", "share of year pairs with p ≤ α", scale=scale, legend=legend),  # noqa: RUF001
        "tooltip": [*tooltip(technology="technology", product="product"), quantity("share", "share", format="~%")],
    }
    return {
        "width": min(26, 800 // columns) * columns,
        "height": min(22, 520 // rows) * rows,
        "layer": [
            mark("rect", place | colour, stroke=theme.GRID, strokeWidth=0.4),
            mark("circle", place, where="datum.validated > 0", color=theme.INK, size=35, opacity=1),
        ],
    }


def triples(rows: list[Row]) -> Spec:
    """Draw Table 1, from `SynergyResults.best_triples`. A scan's has its links' adjusted p."""
    link_p, link_heading = ("p_adjusted", "Link's adjusted p") if rows[0].get("p_adjusted_a") else ("p", "Link's own p")
    row = {"y": category("rank", axis=None)}
    row_height, upper, lower = 42, -8, 8
    p, product = 0, 70
    technology = product + _column_width(rows, "product", most=300)
    link = technology + _column_width(rows, "technology_a", "technology_b", most=460)
    countries = link + 115
    headings = {
        "Mean p": p,
        "Product": product,
        "Technologies": technology,
        link_heading: link,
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
            cell(quantity(f"{link_p}_a", format=".2r"), link, dy=upper),
            cell(quantity(f"{link_p}_b", format=".2r"), link, dy=lower),
            cell(quantity("countries", format=".1f"), countries),
        ],
    }


def _series(names: Sequence[str], styles: Sequence[str]) -> Spec:
    legend = {"columns": 3, "labelLimit": 200, "symbolOpacity": 1}
    return category("name", scale={"domain": names, "range": styles}, legend=legend)


def _lines(place: Spec, names: Sequence[str], alpha: float) -> list[Spec]:
    """Return the layers of a line of phi for each region, over a dashed one at alpha."""
    line = place | {"y": _PHI, "color": _series(names, theme.SERIES)}
    level = {"y": {"datum": alpha, "type": "quantitative"}}
    details = [*tooltip(name="region", lag="lag"), quantity("phi", "φ", format=".2%")]
    points = line | {"shape": _series(names, theme.SHAPES), "tooltip": details}
    return [
        guide("rule", level, color=theme.INK, strokeDash=[3, 3]),
        guide("text", level, text=f"α = {alpha:g}", x="width", dx=6, align="left"),  # noqa: RUF001
        mark("line", line, strokeWidth=1.5),
        mark("point", points, filled=True, size=70, opacity=1),
    ]


def _column_width(rows: list[Row], *fields: str, most: int) -> int:
    longest = max((len(row[field]) for row in rows for field in fields), default=0)
    return min(most, max(100, 20 + _LETTER_WIDTH * longest))
