"""The synergy paper's figures as Vega-Lite specs without data: the page and `triads plot` each add the rows."""

from triads_cli.report import theme
from triads_cli.report.theme import Spec, category, mark, quantity, tooltip

_P_TICKS = [0.0001, 0.001, 0.01, 0.1, 1]


def signal(alpha: float, lags: int) -> Spec:
    """Figs. 1 to 3, from rows of `signal` that also carry the region's `name`."""
    step = min(240, 760 // lags)
    legend = {"columns": 3, "labelLimit": 260}
    lag = {"field": "lag", "type": "ordinal", "title": "lag from technology to product (years)"}
    series = {
        "x": lag | {"axis": {"labelAngle": 0}, "scale": {"paddingInner": 0.6, "paddingOuter": 0.3}},
        "xOffset": category("name", sort=None),
        "color": category("name", sort=None, scale={"range": theme.SERIES}, legend=legend),
    }
    phi = quantity("phi", "share of triples that are significant (φ)", axis={"format": "~%", "tickCount": 6})
    points = {
        "shape": category("name", sort=None, scale={"range": theme.SHAPES}, legend=legend),
        "tooltip": [*tooltip(name="region", lag="lag", year_pairs="year pairs"), quantity("phi", "φ", format=".2%")],
    }
    level = {"y": {"datum": alpha, "type": "quantitative"}}
    once = {"data": {"values": [{}]}}
    return {
        "transform": [
            {"calculate": "max(0, datum.phi - datum.phi_std)", "as": "low"},
            {"calculate": "min(1, datum.phi + datum.phi_std)", "as": "high"},
        ],
        "width": max(420, step * lags),
        "height": 300,
        "layer": [
            mark("rule", level, color=theme.INK, strokeDash=[3, 3]) | once,
            mark("text", level, text=f"chance, α = {alpha:g}", x="width", dx=6, align="left") | once,  # noqa: RUF001
            mark("rule", series | {"y": phi | {"field": "low"}, "y2": {"field": "high"}}, opacity=0.6, strokeWidth=1.5),
            mark("line", series | {"y": phi}, strokeWidth=1.5),
            mark("point", series | points | {"y": phi}, filled=True, size=70, opacity=1),
        ],
    }


def links(shape: tuple[int, int], samples: int) -> Spec:
    """The heat map, from `HeatMap.cells`."""
    rows, columns = shape
    least = 1 / (samples + 1)
    axis = {"labelLimit": 220, "labelFontSize": 10, "ticks": False, "domain": False, "labelPadding": 4}
    colour = quantity(
        "p",
        "least mean p in the cell",
        scale={"type": "log", "domain": [least, 1], "clamp": True, "range": ["#1b1150", "#2c7fb8", "#c7e9e0", "white"]},
        legend={"values": [tick for tick in _P_TICKS if tick >= least], "format": "~g", "gradientLength": 260},
    )
    cells = {
        "x": category("product", "products", sort=None, axis=axis | {"labelAngle": -55, "labelLimit": 170}),
        "y": category("technology", "technologies", sort=None, axis=axis),
        "color": colour,
        "tooltip": tooltip(technology="technology", product="product", p="least mean p"),
    }
    size = {"width": min(26, 800 // columns) * columns, "height": min(22, 520 // rows) * rows}
    return mark("rect", cells, stroke=theme.GRID, strokeWidth=0.4) | size


def triples(count: int) -> Spec:
    """Table 1, from `SynergyStudy.best_triples`."""
    row = {"y": category("rank", axis=None)}
    row_height, upper, lower = 42, -8, 8
    headings = {"Mean p": 0, "Product": 70, "Technologies": 370, "Link's own p": 740, "Countries": 825}
    p, product, technology, link, countries = headings.values()

    def cell(text: Spec, x: int, **style: object) -> Spec:
        return mark("text", row | {"text": text}, x=x, align="left", **style)

    heading = {"text": category("heading"), "x": quantity("x", scale=None)}
    return {
        "width": 880,
        "height": row_height * count,
        "layer": [
            mark("text", heading, y=-12, align="left", fontWeight="bold")
            | {"data": {"values": [{"heading": text, "x": x} for text, x in headings.items()]}},
            mark("rule", row, yOffset=-row_height / 2, color=theme.PALE),
            cell(quantity("p", format=".2~r"), p),
            cell(category("product"), product, limit=technology - product - 15),
            cell(category("technology_a"), technology, dy=upper, limit=link - technology - 15),
            cell(category("technology_b"), technology, dy=lower, limit=link - technology - 15),
            cell(quantity("p_a", format=".2~r"), link, dy=upper),
            cell(quantity("p_b", format=".2~r"), link, dy=lower),
            cell(quantity("countries", format=".1~f"), countries),
        ],
    }
