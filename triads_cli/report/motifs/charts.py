"""The charts of effects as Vega-Lite specs: layers by triads, one layer's ratios, and ratios over time."""

from collections.abc import Sequence
from itertools import groupby
from math import log

from triads_cli.report import theme
from triads_cli.report.motifs.sentences import interval_text, ratio_text, rounded
from triads_cli.report.motifs.topics import TOPICS, TOTALS, Topic, glyph
from triads_cli.report.results import Row
from triads_cli.report.theme import Spec, category, guide, mark, placed, quantity, renamed, rule_at, tooltip, with_rows
from triads_cli.text import amount

_SIDES = {"motif": theme.ABOVE, "anti-motif": theme.BELOW}
_OUTCOMES = {
    "motif": "more than expected",
    "anti-motif": "less than expected",
    "weak motif": "more, weak",
    "weak anti-motif": "less, weak",
    "none": "no finding",
}
_CELL_WIDTH, _CELL_HEIGHT, _GAP = 42, 24, 12
_LETTER_WIDTH = 6.6


def matrix(names: Sequence[str], topics: Sequence[Topic], cells: list[Row]) -> Spec:
    """Draw layers by topics. A cell has its `row` among the names, and `topic`, `ratio`, `size` and `outcome`."""
    margin = min(250, _LETTER_WIDTH * max(map(len, names)) + 20)
    left, groups, x = {}, [], margin
    for title, members in groupby(topics, key=lambda topic: topic.group):
        start = x
        for topic in members:
            left[topic], x = x, x + _CELL_WIDTH
        groups.append({"x": start, "x2": x - 2, "text": title})
        x += _GAP
    boxes = [
        _box(cell, left[TOPICS[cell["topic"]]], cell["row"] * _CELL_HEIGHT)
        for cell in cells
        if TOPICS[cell["topic"]] in left
    ]
    heads = [(topic, {"x": x + _CELL_WIDTH / 2 - 1}) for topic, x in left.items()]
    triads = [head | {"shape": glyph(topic.triad), "text": topic.triad} for topic, head in heads if topic.triad]
    totals = [head | {"text": topic.measure.split()} for topic, head in heads if not topic.triad]
    rows = [{"y": (row + 0.5) * _CELL_HEIGHT, "text": name} for row, name in enumerate(names)]
    height = len(names) * _CELL_HEIGHT
    return {
        "width": x - _GAP,
        "height": height,
        "layer": [
            placed("text", groups, "x", "text", y=-66, align="left", fontWeight="bold"),
            placed("rule", groups, "x", "x2", y=-55, color=theme.PALE),
            placed("point", triads, "x", "shape", y=-35, size=27**2, **theme.INKED),
            placed("text", triads, "x", "text", y=-10, fontSize=11, color=theme.MUTED),
            placed("text", totals, "x", "text", y=-24, fontSize=10, color=theme.MUTED),
            placed("text", rows, "y", "text", x=0, align="left", limit=margin - 10),
            *_boxes(boxes),
            *_matrix_key(topics, height + 16, margin, any("weak" in cell["outcome"] for cell in cells)),
        ],
    }


def ratios(effects: list[Row]) -> Spec:
    """Draw one layer's rows of `effects` as a table, with each ratio and its interval on a logarithmic axis."""
    sizes = [abs(log(row["ratio"])) for row in effects if row["ratio"]]
    reach = next(
        end for end in (2, 4, 10, 25, *(10**power for power in range(2, 300))) if log(end) >= max(sizes, default=0)
    )
    rows, headings, y = [], [], 0
    for title, members in groupby(effects, key=lambda row: TOPICS[row["topic"]].group):
        headings.append({"y": (y := y + 30) - 10, "text": title})
        rows += [_ratio_row(row, reach) | {"y": (y := y + 24) - 12} for row in members]
    columns = {"Observed": 370, "Expected": 450, "Ratio": 505, "95% interval": 605}
    ticks = [0.25, 0.5, 1, 2, 4] if reach == 4 else [1 / reach, 1, reach]
    scale = {"type": "log", "domain": [1 / reach, reach], "clamp": True, "nice": False, "range": [635, 900]}
    x = quantity("ratio", None, scale=scale, axis={"values": ticks, "format": ",~g", "labelFlush": False})
    at = {"y": quantity("y", scale=None)}
    look = _outcome_look({row["outcome"] for row in effects})
    ends = {"x": x | {"field": "low"}, "x2": {"field": "high"}}
    interval = mark("rule", at | ends | {"stroke": look["stroke"]}, strokeWidth=1.5)
    point = mark("point", at | look | {"x": x}, size=80, opacity=1, strokeWidth=1.5)
    return {
        "width": 900,
        "height": y + 4,
        "layer": [
            placed("text", headings, "y", "text", x=0, align="left", fontWeight="bold"),
            placed("point", [row for row in rows if row["shape"]], "y", "shape", x=32, size=21**2, **theme.INKED),
            with_rows(mark("text", at | {"text": category("triad")}, x=14, align="right", color=theme.MUTED), rows),
            placed("text", rows, "y", "text", x=52, align="left"),
            *(
                guide("text", {}, text=name, x=end, y=4, align="right", color=theme.MUTED)
                for name, end in columns.items()
            ),
            *(
                with_rows(mark("text", at | {"text": category(name)}, x=end, align="right"), rows)
                for name, end in columns.items()
            ),
            with_rows(mark("rule", {"x": x}, color=theme.MUTED), [{"ratio": 1}]),
            with_rows(interval, [row for row in rows if row["Ratio"] and row["95% interval"]]),
            with_rows(point, [row for row in rows if row["ratio"]]),
        ],
    }


def trend(periods: Sequence[str], *, is_typical: bool = False, has_weak: bool = False) -> Spec:
    """Draw ratios over time under the layer's size, without data: the page and `triads plot` each add the rows.

    A row has `period`, `links`, `topic`, `ratio`, `low`, `high` and `outcome`. Mutual pairs and triangles always have
    a panel, and another topic has one if it has a finding in at least a tenth of the periods.
    """
    labelled = periods[:: -max(1, -(-len(periods) * (max(map(len, periods)) + 3) // 30))]
    axis = {"values": list(labelled), "labelAngle": 0, "labelFontSize": 10}
    x = {"field": "period", "type": "ordinal", "title": None, "scale": {"domain": list(periods)}, "axis": axis}
    size = {"width": 195, "height": 125}
    links = quantity(
        "links", None, aggregate="max", scale={"nice": 4}, axis={"tickCount": 4, "format": ",d", "minExtent": 40}
    )
    y = quantity("ratio", None, scale={"zero": False, "nice": 4}, axis={"tickCount": 4, "minExtent": 40})
    look = _outcome_look(set(_OUTCOMES) if has_weak else set())
    spread = "lower quartile" if is_typical else "low", "upper quartile" if is_typical else "high"
    points = {"x": x, "y": y, **look, "tooltip": tooltip(period="period", ratio="ratio", low=spread[0], high=spread[1])}
    titles = {str(position): topic.title for position, topic in enumerate(TOPICS)}
    header: Spec = {"labelExpr": renamed(titles), "labelAnchor": "start"}
    header |= {"labelFontSize": 10.5, "labelFontWeight": "bold", "labelColor": theme.INK, "labelPadding": 4}
    totals = [{"op": "sum", "field": "found", "as": "findings"}, {"op": "max", "field": "ratio", "as": "most_ratio"}]
    # The interval of a rare triad can reach so high that it would flatten the rest.
    top = "min(isValid(datum.high) ? datum.high : MAX_VALUE, 2 * max(1, datum.most_ratio))"
    marks = [
        rule_at("y", 1, color=theme.MUTED),
        mark("rule", {"x": x, "y": y | {"field": "low"}, "y2": {"field": "top"}}, color=theme.PALE, strokeWidth=3),
        mark("line", {"x": x, "y": y}, color=theme.MUTED, strokeWidth=1),
        mark("point", points, size=50 if len(periods) < 15 else 16, opacity=1, strokeWidth=1),
    ]
    panels = {
        "transform": [
            {"filter": "isValid(datum.ratio)"},
            {"calculate": "datum.outcome == 'none' ? 0 : 1", "as": "found"},
            {"joinaggregate": totals, "groupby": ["topic"]},
            {"filter": f"10 * datum.findings >= {len(periods)} || datum.topic < {len(TOTALS)}"},
            {"calculate": top, "as": "top"},
        ],
        "facet": {"field": "topic", "type": "ordinal", "title": None, "header": header},
        "columns": 4,
        "spacing": {"row": 20, "column": 10},
        "spec": size | {"layer": marks},
        "resolve": {"scale": {"y": "independent"}, "axis": {"x": "independent"}},
    }
    bars = [
        mark("bar", {"x": x, "y": links}, color=theme.PALE),
        rule_at("y", 4, opacity=0),  # keeps the ticks on whole numbers
    ]
    title = {"text": "Links in the median layer" if is_typical else "Links", "fontSize": 10.5, "frame": "group"}
    return {"vconcat": [size | {"height": 80, "title": title, "layer": bars}, panels]}


def message(text: str) -> Spec:
    """Draw only a sentence, in the place of a chart that would be empty."""
    return placed("text", [{"text": text}], "text", x=0, align="left", fontSize=13) | {"width": 500, "height": 40}


def _outcome_look(present: set[str]) -> dict[str, Spec]:
    """Encode the outcome: a finding is a filled mark in its side's colour, and a weak one is hollow."""
    outcomes = [name for name in _OUTCOMES if name in present or "weak" not in name]
    strokes = [_SIDES.get(name.removeprefix("weak "), theme.MUTED) for name in outcomes]
    looks = {
        "stroke": strokes,
        "fill": [_SIDES.get(name, theme.PAPER) for name in outcomes],
        "shape": [
            "circle" if name == "none" else f"triangle-{'down' if 'anti' in name else 'up'}" for name in outcomes
        ],
    }
    legend = {"labelExpr": renamed(_OUTCOMES), "symbolSize": 80, "symbolStrokeWidth": 1.5}
    return {
        channel: category("outcome", scale={"domain": outcomes, "range": look}, legend=legend)
        for channel, look in looks.items()
    }


def _ratio_row(effect: Row, reach: float) -> Row:
    topic, has_ratio = TOPICS[effect["topic"]], effect["ratio"] is not None
    interval = "not testable" if effect["outcome"] == "untested" else ""
    if has_ratio:
        interval = interval_text(effect["ratio_low"], effect["ratio"], effect["ratio_high"])
    return {
        "triad": topic.triad or "",
        "shape": topic.triad and glyph(topic.triad),
        "text": topic.pattern,
        "Observed": amount(effect["observed"]),
        "Expected": "" if effect["expected"] is None else rounded(effect["expected"]),
        "Ratio": ratio_text(effect["ratio"]) if has_ratio else "",
        "95% interval": interval,
        "ratio": effect["ratio"],
        "low": max(effect["ratio_low"] or 0, 1 / reach),
        "high": min(effect["ratio_high"] or reach, reach),
        "outcome": effect["outcome"],
    }


def _box(cell: Row, x: float, y: float) -> Row:
    """Place one cell of the matrix. The larger a finding, the deeper its tint. triads.js does the same."""
    outcome, ratio = cell["outcome"], cell["ratio"]
    return {
        **{"x": x, "x2": x + _CELL_WIDTH - 2, "y": y + 1, "y2": y + _CELL_HEIGHT - 1},
        "outcome": outcome,
        "color": _SIDES.get(outcome.removeprefix("weak "), theme.GRID),
        "opacity": min(0.62, 0.17 + 0.3 * cell["size"]) if outcome in _SIDES else 0.35,
        "text": "" if ratio is None else ratio_text(ratio),
    }


def _boxes(boxes: list[Row]) -> list[Spec]:
    """Draw the cells with their ratios. A weak finding is only outlined."""
    corners = ("x", "x2", "y", "y2")
    weak = [box | {"stroke": box["color"]} for box in boxes if "weak" in box["outcome"]]
    tinted = [box for box in boxes if box["outcome"] in (*_SIDES, "none")]
    texts = [
        {
            "x": (box["x"] + box["x2"]) / 2,
            "y": (box["y"] + box["y2"]) / 2 + 1,
            "text": box["text"],
            "color": "#8792a0" if box["outcome"] == "none" else theme.INK,
        }
        for box in boxes
    ]
    return [
        placed("rect", tinted, *corners, "color", "opacity", cornerRadius=2),
        placed("rect", weak, *corners, "stroke", fill=None, strokeDash=[2, 2], strokeWidth=1, cornerRadius=2),
        placed("text", texts, "x", "y", "text", "color", fontSize=11),
    ]


def _matrix_key(topics: Sequence[Topic], y: float, margin: float, has_weak: bool) -> list[Spec]:
    examples = [(name, ratio, _OUTCOMES[name]) for name, ratio in (("motif", 2.0), ("anti-motif", 0.5), ("none", 1.1))]
    examples += [("weak motif", 2.0, "weak, so it may be chance")] if has_weak else []
    boxes, texts, x = [], [], margin
    for outcome, ratio, meaning in examples:
        boxes.append(_box({"outcome": outcome, "ratio": ratio, "size": 0.5}, x, y))
        texts.append({"x": x + _CELL_WIDTH + 4, "y": y + 13, "text": meaning})
        x += _CELL_WIDTH + 20 + 5.4 * len(meaning)
    patterns = {topic.triad: topic.pattern for topic in topics if topic.triad}
    lines = -(-len(patterns) // 3)
    texts += [
        {"x": margin + place // lines * 225, "y": y + 44 + place % lines * 15, "text": f"{triad}: {pattern}"}
        for place, (triad, pattern) in enumerate(patterns.items())
    ]
    return [*_boxes(boxes), placed("text", texts, "x", "y", "text", align="left", fontSize=11, color=theme.MUTED)]
