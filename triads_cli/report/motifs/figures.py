"""The triad figures for print: each picks its rows from the report and gives them to a chart."""

from triads_cli.errors import InputError
from triads_cli.report import theme
from triads_cli.report.choice import Choice, find_layer, one_of
from triads_cli.report.motifs import charts as triad_charts
from triads_cli.report.motifs.results import RULES, STATISTICS, TriadResults, layer_title
from triads_cli.report.printing import Figure
from triads_cli.report.results import Row, matching
from triads_cli.report.theme import with_rows
from triads_cli.text import counted, listing, quoted


def profile(results: TriadResults, choice: Choice) -> Figure:
    layer, *others = _layers(results, choice)
    if others:
        raise InputError("A profile shows one layer. Give --layer once, or compare layers with --figure shares.")
    statistic, rule = _statistic(results, choice), _rule(results, choice)
    rows = matching(_scores(results, layer, choice), statistic=statistic)
    models = [model for model in results.models if matching(rows, model=model)]
    subtitle = [
        f"{STATISTICS[statistic]} of each triad against {counted(results.settings['samples'], 'sample')}.",
        f"Markers: {RULES[rule].lower()}.",
    ]
    if rule == "verdict":
        if matching(rows, borderline=True):
            subtitle.append("Ringed: near the threshold.")
        untested = matching(results.rows("findings"), layer=layer, statistic=statistic, tested=False)
        subtitle += [f"Not testable under the {row['model']} model." for row in untested if row["model"] in models]
    spec = with_rows(triad_charts.profile(models, rule), rows)
    return Figure(spec, layer_title(results.names[layer]), " ".join(subtitle))


def shares(results: TriadResults, choice: Choice) -> Figure:
    layers = _layers(results, choice)
    if len(layers) > len(theme.SERIES):
        raise InputError(f"At most {len(theme.SERIES)} layers can be told apart in one figure.")
    statistics = [_statistic(results, choice)] if choice.statistic else results.statistics
    rows = [row for layer in layers for row in _scores(results, layer, choice)]
    title = "What the layers are made of" if layers[1:] else layer_title(results.names[layers[0]])
    return Figure(with_rows(triad_charts.shares(statistics), rows), title, "Each triad's share of the total.")


def prevalence(results: TriadResults, choice: Choice) -> Figure:
    rule = _rule(results, choice)
    rows, subtitle = _across_layers(results, choice, "prevalence")
    spec = with_rows(triad_charts.prevalence(_models(results, choice)), matching(rows, rule=rule))
    return Figure(spec, "Which triads deviate", f"{subtitle} {RULES[rule]}.")


def deviations(results: TriadResults, choice: Choice) -> Figure:
    rules = [_rule(results, choice)] if choice.rule else results.rules
    rows, subtitle = _across_layers(results, choice, "deviations")
    spec = with_rows(triad_charts.deviations(_models(results, choice), rules), rows)
    return Figure(spec, "How many triads deviate in a layer", subtitle)


def patterns(_results: TriadResults, _choice: Choice) -> Figure:
    return Figure(triad_charts.patterns(), "The 13 connected triads", "Arrows run from supplier to user.")


# Each figure with the fields of `Choice` that it reads; the first is the default.
FIGURES = {
    "profile": (profile, {"layers", "statistic", "model", "rule"}),
    "shares": (shares, {"layers", "statistic"}),
    "prevalence": (prevalence, {"statistic", "model", "rule"}),
    "deviations": (deviations, {"statistic", "model", "rule"}),
    "patterns": (patterns, set()),
}


def _layers(results: TriadResults, choice: Choice) -> list[str]:
    if not choice.layers and len(results.names) > 1:
        raise InputError(f"Name a layer with --layer, or another --figure. Layers: {listing(results.names.values())}")
    return list(dict.fromkeys(find_layer(name, results.names) for name in choice.layers or results.names))


def _statistic(results: TriadResults, choice: Choice) -> str:
    return one_of("statistic", choice.statistic, results.statistics)


def _rule(results: TriadResults, choice: Choice) -> str:
    return one_of("rule", choice.rule, results.rules)


def _models(results: TriadResults, choice: Choice) -> list[str]:
    return [one_of("model", choice.model, results.models)] if choice.model else results.models


def _scores(results: TriadResults, layer: str, choice: Choice) -> list[Row]:
    models, name = _models(results, choice), results.names[layer]
    rows = [row | {"name": name} for row in matching(results.rows("motifs"), layer=layer) if row["model"] in models]
    if not rows:
        raise InputError(
            f"The layer {quoted(name)} has nothing to draw: {matching(results.layers, layer=layer)[0]['status']}"
        )
    return rows


def _across_layers(results: TriadResults, choice: Choice, table: str) -> tuple[list[Row], str]:
    statistic, models = _statistic(results, choice), _models(results, choice)
    rows = [row for row in matching(results.rows(table), statistic=statistic) if row["model"] in models]
    return rows, f"{STATISTICS[statistic]} of each triad in {counted(len(results.own_layers), 'layer')}."
