"""The triad paper's figures as Vega-Lite specs without data: the page and `triads plot` each add the rows."""

from collections.abc import Sequence
from typing import Any

from triads_cli.data.patterns import TRIADS
from triads_cli.nulls.models import MODELS
from triads_cli.report import theme
from triads_cli.report.motifs.topics import glyph
from triads_cli.report.theme import (
    Spec,
    category,
    mark,
    panel_title,
    quantity,
    renamed,
    rule_at,
    tooltip,
    with_rows,
)

RULES = {"verdict": "Calibrated test", "band": "Published band"}
_ROW_HEIGHT = 33
_HEIGHT = _ROW_HEIGHT * len(TRIADS)
_PANELS_WIDTH = 660
_TRIAD_ROWS = category("triad", scale={"domain": [triad.number for triad in TRIADS]}, axis=None)
_PATTERNS = [{"triad": each.number, "description": each.description, "glyph": glyph(each.number)} for each in TRIADS]
_GLYPH = category("glyph", scale=None)
_Z_TICKS = (3, 10, 30, 100, *(10**power for power in range(3, 10)))


def patterns() -> Spec:
    """Draw the 13 triads (Fig. 1b). Arrows run from supplier to user."""
    place = {"x": category("column", axis=None), "y": category("row", axis=None)}
    return {
        "data": {"values": _PATTERNS},
        "transform": [
            {"calculate": "(datum.triad - 1) % 5", "as": "column"},
            {"calculate": "floor((datum.triad - 1) / 5)", "as": "row"},
            # Two lines, broken where the description has its joint.
            {"calculate": "split(replace(datum.description, /(,| closed| with| through) /, '$1|'), '|')", "as": "text"},
        ],
        "width": 750,
        "height": 420,
        "layer": [
            mark("point", place | {"shape": _GLYPH}, size=66**2, yOffset=-28, **theme.INKED),
            mark("text", place | {"text": category("triad")}, dy=18, fontWeight="bold", fontSize=14),
            mark("text", place | {"text": category("text")}, dy=36, lineHeight=15),
        ],
    }


def profile(models: Sequence[str], rule: str, title: str = "") -> Spec:
    """Draw z-scores (Figs. 3 and 5), from rows of `motifs` of one layer and statistic. `title` replaces a model's."""
    layers = _profile_layers(rule)
    panels = {
        title or _title(model): {"transform": [{"filter": {"field": "model", "equal": model}}], "layer": layers}
        for model in models
    }
    return _beside_triads(panels, shared=("x", "color", "shape"))


def shares(statistics: Sequence[str]) -> Spec:
    """Draw each triad's share of the total (Fig. 2), from rows of `motifs` that also carry the layer's `name`."""
    axis, scale = {"format": "~%", "tickCount": 5}, {"nice": 5}
    bars = {
        "x": quantity("share", "share of the layer's total", aggregate="max", axis=axis, scale=scale),
        "yOffset": category("name", sort=None),
        "color": category("name", sort=None, scale={"range": theme.SERIES}, legend={"columns": 2, "labelLimit": 300}),
        "tooltip": [category("name", "layer"), quantity("share", "share", aggregate="max", format=".2%")],
    }
    panels = {
        name.capitalize(): _bars(bars, where=f"datum.statistic == '{name}' && isValid(datum.share)")
        for name in statistics
    }
    return _beside_triads(panels)


def prevalence(models: Sequence[str], layers: int) -> Spec:
    """Draw in how many layers each triad deviates (Figs. 4b, c and 6b, c), from one statistic's and rule's rows."""
    titles = {"c_h": "Layers where it is a motif (c_h)", "c_l": "Layers where it is an anti-motif (c_l)"}
    ticks = min(layers, 5) or 1  # with no more ticks than the axis is long, they fall on whole numbers
    axis = {"tickCount": ticks, "format": ",d"}
    panels = {
        title: _bars(
            {
                "x": quantity(field, "layers", axis=axis, scale={"nice": ticks}),
                "yOffset": category("model"),
                "color": _by_model(models, theme.SERIES),
                "tooltip": tooltip(model="model", **{field: "layers"}),
            }
        )
        for field, title in titles.items()
    }
    for panel in panels.values():
        panel["layer"].append(rule_at("x", ticks, opacity=0))
    return _beside_triads(panels)


def deviations(models: Sequence[str], rules: Sequence[str]) -> Spec:
    """Draw how many triads deviate in a layer (Figs. 4a and 6a), from one statistic's rows of `deviations`."""
    axis = {"values": list(range(len(TRIADS) + 1)), "format": "d", "grid": False}
    curve = {
        "x": quantity("deviating", "deviating triads", scale={"domain": [0, len(TRIADS)], "nice": False}, axis=axis),
        "y": quantity(
            "share_at_least", "layers with at least that many", scale={"domain": [0, 1]}, axis={"format": "%"}
        ),
        "color": _by_model(models, theme.SERIES),
    }
    points = curve | {
        "shape": _by_model(models, theme.SHAPES),
        "tooltip": [*tooltip(model="model", deviating="triads"), quantity("share_at_least", "at least", format=".1%")],
    }
    layers = [mark("line", curve, strokeWidth=1.5), mark("point", points, filled=True, size=55, opacity=1)]
    panel = {"width": 410, "height": 230, "layer": layers}
    return {
        "hconcat": [
            panel | {"title": panel_title(RULES[rule]), "transform": [{"filter": f"datum.rule == '{rule}'"}]}
            for rule in rules
        ],
        "resolve": {"scale": {"color": "shared", "shape": "shared"}},
    }


def _profile_layers(rule: str) -> list[Spec]:
    """Draw one test alone: the published z and band, or the calibrated z and verdict."""
    if rule == "band":
        score, details = "z", tooltip(observed="observed", mean="ensemble's mean", z="z", band="published band")
    else:
        score, details = "calibrated_z", tooltip(calibrated_z="z", p_adjusted="adjusted p", verdict="verdict")
    row = {"y": _TRIAD_ROWS, "tooltip": details}
    outcome = row | {channel: category(rule) | options for channel, options in _profile_key(rule).items()}
    outcome["size"] = {"condition": {"test": f"datum.{rule} == 'none'", "value": 60}, "value": 210}
    marker: Spec = {"filled": True, "opacity": 1, "stroke": theme.PAPER, "strokeWidth": 0.7}
    layers = [
        rule_at("x", 0, color=theme.MUTED),
        mark("point", outcome | {"x": _z_axis(score)}, where=f"isValid(datum.{rule})", **marker),
        _beyond_the_scale(rule, score, "motif", "above every sample", x="width", align="right", color=theme.ABOVE),
        _beyond_the_scale(rule, score, "anti-motif", "below every sample", x=4, align="left", color=theme.BELOW),
        *(rule_at("x", z, opacity=0) for z in (-_Z_TICKS[0], _Z_TICKS[0])),  # so that small z-scores look small
        _next_ticks([score, "z_low", "z_high"] if rule == "band" else [score]),
    ]
    if rule == "band":
        band = row | {"x": _z_axis("z_low"), "x2": {"field": "z_high"}}
        return [mark("bar", band, color=theme.PALE, height=17), *layers]
    ring: Spec = {"size": 440, "color": theme.INK, "strokeWidth": 1, "strokeDash": [2, 2]}
    return [*layers, mark("point", row | {"x": _z_axis(score)}, where="datum.borderline", **ring)]


def _profile_key(rule: str) -> dict[str, Spec]:
    """Make one legend for the markers and the band, though only the markers take their look from it."""
    names = {
        "verdict": {"motif": "motif", "anti-motif": "anti-motif", "none": "no finding"},
        "band": {"motif": "above the band", "anti-motif": "below it", "none": "within it", "band": "published band"},
    }[rule]
    looks = {
        "color": [theme.ABOVE, theme.BELOW, theme.MUTED, theme.PALE],
        "shape": ["triangle-up", "triangle-down", "circle", "M-1.3,-0.9H1.3V0.9H-1.3Z"],
    }
    legend = {"labelExpr": renamed(names), "symbolSize": 120}
    return {
        channel: {"scale": {"domain": list(names), "range": look}, "legend": legend} for channel, look in looks.items()
    }


def _z_axis(field: str) -> Spec:
    # Logarithmic beyond 2, or one z of 60 would shrink every band to a line.
    scale = {"type": "symlog", "constant": 2, "padding": 14, "nice": False}
    ticks = sorted([0, *_Z_TICKS, *(-tick for tick in _Z_TICKS)])
    label = "format(datum.value, '~s')"  # an axis's own format gives every tick the unit of the largest, as in 0k
    axis = {"values": ticks, "labelExpr": label, "labelOverlap": False, "labelFlush": False, "labelFontSize": 10}
    return quantity(field, "z-score (compressed scale)", scale=scale, axis=axis)


def _next_ticks(fields: list[str]) -> Spec:
    """Stretch the axis to the tick beyond every value, with marks that are not seen."""
    beyond = "".join(f"abs(datum.value) <= {tick} ? {tick} : " for tick in _Z_TICKS) + "abs(datum.value)"
    transform = [{"fold": fields}, {"calculate": f"(datum.value < 0 ? -1 : 1) * ({beyond})", "as": "tick"}]
    return mark("rule", {"x": _z_axis("tick")}, opacity=0, aria=False) | {"transform": transform}


def _beyond_the_scale(rule: str, score: str, outcome: str, text: str, **style: Any) -> Spec:
    """Write the side of a finding that has no z, as its samples do not vary. A withheld amount is left out."""
    where = f"isValid(datum.observed) && !isValid(datum.{score}) && datum.{rule} == '{outcome}'"
    return mark("text", {"y": _TRIAD_ROWS}, where=where, text=text, fontSize=11, fontWeight="bold", **style)


def _title(model: str) -> str:
    return f"{model.capitalize()} model"


def _by_model(models: Sequence[str], looks: Sequence[str]) -> Spec:
    """Encode the model as one of these looks, which it keeps when it is drawn alone."""
    scale = {"domain": list(models), "range": [looks[list(MODELS).index(model)] for model in models]}
    return category("model", scale=scale, legend={"labelExpr": renamed({model: _title(model) for model in models})})


def _bars(encoding: Spec, where: str | None = None) -> Spec:
    rows = _TRIAD_ROWS | {"scale": _TRIAD_ROWS["scale"] | {"paddingInner": 0.3, "paddingOuter": 0.15}}
    return {"layer": [mark("bar", {"y": rows, **encoding}, where=where)]}


def _beside_triads(panels: dict[str, Spec], shared: Sequence[str] = ("x",)) -> Spec:
    """Panels with a row per triad, to the right of the triads' numbers, drawings and descriptions."""
    line = mark("rule", {"y": _TRIAD_ROWS}, yOffset=_ROW_HEIGHT / 2, color=theme.GRID)
    lines = with_rows(line, [{"triad": triad.number} for triad in TRIADS])
    size = {"width": _PANELS_WIDTH // len(panels), "height": _HEIGHT}
    drawn = [
        panel | size | {"title": panel_title(title), "layer": [*panel["layer"], lines]}
        for title, panel in panels.items()
    ]
    return {
        "hconcat": [_triad_column(), {"hconcat": drawn, "resolve": {"scale": dict.fromkeys(shared, "shared")}}],
        "spacing": 8,
        "resolve": {"scale": {"shape": "independent", "color": "independent"}},
    }


def _triad_column() -> Spec:
    row = {"y": _TRIAD_ROWS}
    return {
        "data": {"values": _PATTERNS},
        "width": 290,
        "height": _HEIGHT,
        "layer": [
            mark("text", row | {"text": category("triad")}, x=14, align="right", color=theme.MUTED),
            mark("point", row | {"shape": _GLYPH}, x=36, size=29**2, **theme.INKED),
            mark("text", row | {"text": category("description")}, x=60, align="left"),
        ],
    }
