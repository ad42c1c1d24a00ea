"""The triad figures for print: each picks its rows from the report and gives them to a chart."""

from triads_cli.errors import InputError
from triads_cli.ingest.wording import listing, quoted
from triads_cli.report import theme, triad_charts
from triads_cli.report.choice import Choice, Figure, find_layer, one_of
from triads_cli.report.tables import Row, matching
from triads_cli.report.theme import with_rows
from triads_cli.report.triad_study import TriadStudy
from triads_cli.report.wording import RULES, STATISTICS, layer_title
from triads_cli.runtime.console import counted


def profile(study: TriadStudy, choice: Choice) -> Figure:
    layer, *others = _layers(study, choice)
    if others:
        raise InputError("A profile shows one layer. Give --layer once, or compare layers with --figure shares.")
    statistic, rule = _statistic(study, choice), _rule(study, choice)
    rows = matching(_scores(study, layer, choice), statistic=statistic)
    models = [model for model in study.models if matching(rows, model=model)]
    findings = matching(study.rows("findings"), layer=layer, statistic=statistic)
    subtitle = [
        f"{STATISTICS[statistic]} of each triad against {counted(study.record['settings']['samples'], 'sample')}.",
        f"Markers: {RULES[rule].lower()}.",
        *(["Ringed: near the threshold."] if rule == "verdict" and matching(rows, borderline=True) else []),
        *(
            f"Not testable under the {row['model']} model."
            for row in findings
            if rule == "verdict" and not row["tested"]
        ),
    ]
    return Figure(
        with_rows(triad_charts.profile(models, rule), rows), layer_title(study.names[layer]), " ".join(subtitle)
    )


def shares(study: TriadStudy, choice: Choice) -> Figure:
    layers = _layers(study, choice)
    if len(layers) > len(theme.SERIES):
        raise InputError(f"At most {len(theme.SERIES)} layers can be told apart in one figure.")
    statistics = [_statistic(study, choice)] if choice.statistic else study.statistics
    rows = [row for layer in layers for row in _scores(study, layer, choice)]
    title = "What the layers are made of" if layers[1:] else layer_title(study.names[layers[0]])
    return Figure(with_rows(triad_charts.shares(statistics), rows), title, "Each triad's share of the total.")


def prevalence(study: TriadStudy, choice: Choice) -> Figure:
    rule = _rule(study, choice)
    rows, subtitle = _across_layers(study, choice, "prevalence")
    spec = with_rows(triad_charts.prevalence(_models(study, choice)), matching(rows, rule=rule))
    return Figure(spec, "Which triads deviate", f"{subtitle} {RULES[rule]}.")


def deviations(study: TriadStudy, choice: Choice) -> Figure:
    rules = [_rule(study, choice)] if choice.rule else study.rules
    rows, subtitle = _across_layers(study, choice, "deviations")
    spec = with_rows(triad_charts.deviations(_models(study, choice), rules), rows)
    return Figure(spec, "How many triads deviate in a layer", subtitle)


def patterns(_study: TriadStudy, _choice: Choice) -> Figure:
    return Figure(triad_charts.patterns(), "The 13 connected triads", "Arrows run from supplier to user.")


# Each figure with the fields of `Choice` that it reads; the first is the default.
FIGURES = {
    "profile": (profile, {"layers", "statistic", "model", "rule"}),
    "shares": (shares, {"layers", "statistic"}),
    "prevalence": (prevalence, {"statistic", "model", "rule"}),
    "deviations": (deviations, {"statistic", "model", "rule"}),
    "patterns": (patterns, set()),
}


def _layers(study: TriadStudy, choice: Choice) -> list[str]:
    if not choice.layers and len(study.names) > 1:
        raise InputError(f"Name a layer with --layer, or another --figure. Layers: {listing(study.names.values())}")
    return list(dict.fromkeys(find_layer(name, study.names) for name in choice.layers or study.names))


def _statistic(study: TriadStudy, choice: Choice) -> str:
    return one_of("statistic", choice.statistic, study.statistics)


def _rule(study: TriadStudy, choice: Choice) -> str:
    return one_of("rule", choice.rule, study.rules)


def _models(study: TriadStudy, choice: Choice) -> list[str]:
    return [one_of("model", choice.model, study.models)] if choice.model else study.models


def _scores(study: TriadStudy, layer: str, choice: Choice) -> list[Row]:
    models, name = _models(study, choice), study.names[layer]
    rows = [row | {"name": name} for row in matching(study.rows("motifs"), layer=layer) if row["model"] in models]
    if not rows:
        raise InputError(
            f"The layer {quoted(name)} has nothing to draw: {matching(study.layers, layer=layer)[0]['status']}"
        )
    return rows


def _across_layers(study: TriadStudy, choice: Choice, table: str) -> tuple[list[Row], str]:
    statistic, models = _statistic(study, choice), _models(study, choice)
    rows = [row for row in matching(study.rows(table), statistic=statistic) if row["model"] in models]
    return rows, f"{STATISTICS[statistic]} of each triad in {counted(len(study.own_layers), 'layer')}."
