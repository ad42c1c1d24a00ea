"""The triad figures for print: each picks its rows from the report and gives them to a chart."""

import textwrap

import pandas as pd

from triads_cli.data.layers import AGGREGATE, LayerKey
from triads_cli.errors import InputError
from triads_cli.report import theme
from triads_cli.report.choice import Choice, find_layer, one_of
from triads_cli.report.motifs import charts, paper_charts
from triads_cli.report.motifs.results import TriadResults
from triads_cli.report.motifs.sentences import NO_TRIADS, layer_notes, layer_sentences
from triads_cli.report.motifs.story import MIXED, NO_TEST_OF_CHANGE
from triads_cli.report.motifs.topics import TOPICS
from triads_cli.report.printing import Figure
from triads_cli.report.results import Row, matching, records
from triads_cli.report.theme import with_rows
from triads_cli.text import counted, listed, listing, quoted

_TOP = 25
_LINE = 150  # letters of a subtitle


def effects(results: TriadResults, choice: Choice) -> Figure:
    """Draw layers by triads as ratios, or for one layer each ratio with its interval."""
    baseline, period = _baseline(results, choice), _period(results, choice)
    statistic = choice.statistic and one_of("statistic", choice.statistic, ["count", "flux"])
    topics = [
        topic
        for topic in results.topics
        if (topic.is_money == (statistic == "flux") if statistic else not topic.is_open)
    ]
    if not choice.layers and results.has_one_layer and choice.period is None and results.periods[1:]:
        keys = [key for layers in results.own_layers.values() for key in layers]
        names, title, extent = [key.period for key in keys], results.title(keys[0].name), ""
    else:
        everyone = _layers(results, choice) if choice.layers else results.ranked[period]
        if len(everyone) == 1:
            return _layer_effects(results, everyone[0], baseline)
        keys = everyone[: choice.top or (None if choice.layers else _TOP)]
        names, title = [results.title(key.name) for key in keys], f"Layers by triads{_in(period)}"
        extent = f" The {len(keys)} of {len(everyone):,} layers with the largest effects." if keys != everyone else ""
    row_of = {key: row for row, key in enumerate(keys)}
    cells = [
        cell | {"row": row_of[LayerKey(cell["layer"], cell["period"])]}
        for cell in _rows_of(results.effects, keys, baseline=baseline)
    ]
    if not topics or all(cell["outcome"] == "untested" for cell in cells):
        return Figure(charts.message("Nothing here could be tested."), title, "")
    subtitle = f"Observed over expected {results.baselines[baseline]}. An empty cell has no ratio.{extent}"
    return Figure(charts.matrix(names, topics, cells), title, subtitle)


def trend(results: TriadResults, choice: Choice) -> Figure:
    """Draw one layer's ratios over time, or the median layer's."""
    baseline = _baseline(results, choice)
    if len(results.periods) < 2:
        raise InputError("A trend needs at least two periods. Run with --period-column.")
    is_typical = not choice.layers and not results.has_one_layer
    if is_typical:
        rows, title = results.typical_trend[baseline], "The median layer over time"
        bars = "Bars hold the middle half of the layers, and a triangle marks a finding that most of them have."
    else:
        name = _only(_codes(results, choice), "A trend")
        keys = [key for key in results.layers if key.name == name]
        rows = [
            {column: row[column] for column in ("period", "topic", "ratio", "outcome")}
            | {"low": row["ratio_low"], "high": row["ratio_high"] if row["ratio_high"] != float("inf") else None}
            | {"links": results.layers[LayerKey(name, row["period"])]["links"]}
            for row in _rows_of(results.effects, keys, baseline=baseline)
            if not TOPICS[row["topic"]].is_open
        ]
        title, bars = f"{results.title(name)} over time", "Bars are 95% intervals; very long ones are cut."
    if all(row["ratio"] is None for row in rows):
        return Figure(charts.message("Nothing here could be tested, in any period."), title, "")
    subtitle = [f"Observed over expected {results.baselines[baseline]}. {bars}", NO_TEST_OF_CHANGE]
    spec = charts.trend(results.periods, is_typical=is_typical, has_weak=any("weak" in row["outcome"] for row in rows))
    return Figure(with_rows(spec, rows), title, subtitle)


def profile(results: TriadResults, choice: Choice) -> Figure:
    """Draw one layer's z-scores, by the calibrated test or by the published band."""
    key = _key(results, choice, _only(_codes(results, choice), "A profile"))
    statistic = _statistic(results, choice)
    rule, title = _rule(results, choice), _title(results, key)
    rows = matching(_scores(results, key, choice), statistic=statistic)
    if key not in results.with_triads and all(row[rule] in (None, "none") for row in rows):
        return Figure(charts.message(NO_TRIADS), title, "")
    models = [model for model in results.models if matching(rows, model=model)]
    samples = counted(results.settings["samples"], "sample")
    if rule == "band":
        subtitle = [f"{statistic.capitalize()} of each triad against {samples} of the published ensemble."]
        subtitle += [] if statistic == "count" else [MIXED]
    elif statistic == "count":
        subtitle = [f"Count of each triad against {samples} with the same degrees: the calibrated test."]
    else:
        subtitle, models = ["The money test of each closed triad, as its t."], models[-1:]
    if rule == "verdict":
        subtitle += ["Ringed: near the threshold."] if matching(rows, borderline=True) else []
        untested = _rows_of(results.tables["findings"], [key], statistic=statistic, tested=False)
        subtitle += [f"Not testable under the {row['model']} model." for row in untested if row["model"] in models]
    elif any(row.get("withheld") for row in rows):
        subtitle.append("Some amounts are withheld.")
    spec = paper_charts.profile(models, rule, "Money" if rule == "verdict" and statistic != "count" else "")
    return Figure(with_rows(spec, rows), title, textwrap.wrap(" ".join(subtitle), _LINE))


def shares(results: TriadResults, choice: Choice) -> Figure:
    """Draw each triad's share of the total, in a few layers."""
    keys = _layers(results, choice)
    if len(keys) > len(theme.SERIES):
        raise InputError(f"At most {len(theme.SERIES)} layers can be told apart in one figure.")
    statistics = [_statistic(results, choice)] if choice.statistic else results.statistics
    rows = [row for key in keys for row in _scores(results, key, choice) if row["statistic"] in statistics]
    title = f"What the layers are made of{_in(keys[0].period)}" if keys[1:] else _title(results, keys[0])
    subtitle = ["Each triad's share of the total."]
    if empty := [results.names[key.name] for key in keys if key not in results.with_triads]:
        subtitle.append(f"There are no triads in {listed(empty)}.")
    if any(row.get("withheld") for row in rows):
        subtitle.append("Shares of withheld amounts are left out.")
    rows = [row for row in rows if row["share"] is not None]
    if not rows:
        return Figure(charts.message(NO_TRIADS if len(empty) == len(keys) else "The amounts are withheld."), title, "")
    spec = paper_charts.shares([name for name in statistics if matching(rows, statistic=name)])
    return Figure(with_rows(spec, rows), title, " ".join(subtitle))


def prevalence(results: TriadResults, choice: Choice) -> Figure:
    """Draw in how many layers each triad deviates."""
    rule, layers = _rule(results, choice), len(results.own_layers[_period(results, choice)])
    rows, subtitle = _across_layers(results, choice, "prevalence")
    spec = with_rows(paper_charts.prevalence(_models(results, choice), layers), matching(rows, rule=rule))
    return Figure(spec, "Which triads deviate", f"{subtitle} {paper_charts.RULES[rule]}.")


def deviations(results: TriadResults, choice: Choice) -> Figure:
    """Draw how many triads deviate in a layer."""
    rules = [_rule(results, choice)] if choice.rule else _rules(results, choice)
    rows, subtitle = _across_layers(results, choice, "deviations")
    spec = with_rows(paper_charts.deviations(_models(results, choice), rules), rows)
    return Figure(spec, "How many triads deviate in a layer", subtitle)


def patterns(_results: TriadResults, _choice: Choice) -> Figure:
    return Figure(paper_charts.patterns(), "The 13 connected triads", "Arrows run from supplier to user.")


# Each figure with the fields of `Choice` that it reads.
FIGURES = {
    "effects": (effects, {"layers", "period", "baseline", "statistic", "top"}),
    "trend": (trend, {"layers", "baseline"}),
    "profile": (profile, {"layers", "period", "statistic", "model", "rule"}),
    "shares": (shares, {"layers", "period", "statistic"}),
    "prevalence": (prevalence, {"period", "statistic", "model", "rule"}),
    "deviations": (deviations, {"period", "statistic", "model", "rule"}),
    "patterns": (patterns, set()),
}


def default_figure(results: TriadResults, choice: Choice) -> str:
    """Return `effects`, unless the report has none or the options are those of a profile."""
    return "profile" if choice.statistic or choice.model or choice.rule or not results.topics else "effects"


def _layer_effects(results: TriadResults, key: LayerKey, baseline: str) -> Figure:
    rows = sorted(_rows_of(results.effects, [key], baseline=baseline), key=lambda row: row["topic"])
    if results.layers[key]["status"] != "ok" and not rows:
        raise _nothing_to_draw(results, key)
    if all(row["outcome"] == "untested" for row in rows):
        text = layer_notes(results, key) if baseline == "degrees" else [f"Not testable {results.baselines[baseline]}."]
        return Figure(charts.message(" ".join(text)), _title(results, key), "")
    subtitle = [f"Observed over expected {results.baselines[baseline]}."]
    if baseline == "degrees":
        subtitle = layer_sentences(results, key) + layer_notes(results, key)
    return Figure(charts.ratios(rows), _title(results, key), subtitle)


def _in(period: str) -> str:
    return f" in {period}" if period else ""


def _title(results: TriadResults, key: LayerKey) -> str:
    return results.title(key.name) + _in(key.period)


def _period(results: TriadResults, choice: Choice) -> str:
    if choice.period is not None and results.periods == [""]:
        raise InputError("This report has no periods. Leave out --period, or run with --period-column.")
    return results.periods[-1] if choice.period is None else one_of("period", choice.period, results.periods)


def _baseline(results: TriadResults, choice: Choice) -> str:
    if not results.is_calibrated:
        raise InputError("This run was not calibrated, so it has no effects. Use --figure profile.")
    return one_of("baseline", choice.baseline, list(results.baselines))


def _codes(results: TriadResults, choice: Choice) -> list[str]:
    """Return the codes of the chosen layers, or of the only one."""
    if not choice.layers and not results.has_one_layer:
        raise InputError(f"Name a layer with --layer, or another --figure. Layers: {listing(results.names.values())}")
    given = choice.layers or [name for name in results.names if name != AGGREGATE]
    return list(dict.fromkeys(find_layer(name, results.names) for name in given))


def _only(names: list[str], figure: str) -> str:
    if names[1:]:
        raise InputError(f"{figure} shows one layer. Give --layer once, or compare layers with --figure effects.")
    return names[0]


def _key(results: TriadResults, choice: Choice, name: str) -> LayerKey:
    if (key := LayerKey(name, _period(results, choice))) not in results.layers:
        periods = listing(key.period for key in results.layers if key.name == name)
        raise InputError(
            f"There is no {quoted(results.names[name])}{_in(key.period)}. Give --period: it has {periods}."
        )
    return key


def _layers(results: TriadResults, choice: Choice) -> list[LayerKey]:
    return [_key(results, choice, name) for name in _codes(results, choice)]


def _statistic(results: TriadResults, choice: Choice) -> str:
    return one_of("statistic", choice.statistic, results.statistics)


def _rules(results: TriadResults, choice: Choice) -> list[str]:
    """Return the columns of `motifs` that judge the chosen statistic, the leading one first."""
    motifs = results.tables["motifs"]
    has_verdicts = motifs.loc[motifs["statistic"] == _statistic(results, choice), "verdict"].notna().any()
    return ["verdict", "band"] if has_verdicts else ["band"]


def _rule(results: TriadResults, choice: Choice) -> str:
    return one_of("rule", choice.rule, _rules(results, choice))


def _models(results: TriadResults, choice: Choice) -> list[str]:
    return [one_of("model", choice.model, results.models)] if choice.model else results.models


def _rows_of(table: pd.DataFrame, keys: list[LayerKey], **wanted: object) -> list[Row]:
    """Return these layers' rows that have all the wanted values."""
    return matching(records(table[pd.MultiIndex.from_frame(table[["layer", "period"]]).isin(keys)]), **wanted)


def _nothing_to_draw(results: TriadResults, key: LayerKey) -> InputError:
    return InputError(
        f"The layer {quoted(results.names[key.name])} has nothing to draw: {results.layers[key]['status']}"
    )


def _scores(results: TriadResults, key: LayerKey, choice: Choice) -> list[Row]:
    models, name = _models(results, choice), results.names[key.name]
    rows = [row | {"name": name} for row in _rows_of(results.tables["motifs"], [key]) if row["model"] in models]
    if not rows:
        raise _nothing_to_draw(results, key)
    return rows


def _across_layers(results: TriadResults, choice: Choice, table: str) -> tuple[list[Row], str]:
    statistic, models, period = _statistic(results, choice), _models(results, choice), _period(results, choice)
    rows = [row for row in matching(results.rows(table), statistic=statistic, period=period) if row["model"] in models]
    layers = counted(len(results.own_layers[period]), "layer")
    return rows, f"{statistic.capitalize()} of each triad in {layers}{_in(period)}."
