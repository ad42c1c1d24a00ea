"""The triad report's index.html. It is built from totals per layer, so it names no node and lists no link."""

from typing import Any

from triads_cli.data.layers import AGGREGATE
from triads_cli.data.patterns import TRIADS
from triads_cli.report.motifs import charts as triad_charts
from triads_cli.report.motifs.finding import lead_finding
from triads_cli.report.motifs.results import MODELS, RULES, STATISTICS, TriadResults
from triads_cli.report.page import render_page
from triads_cli.report.results import Record, Tables, packed

_TEST = ("layer", "model", "statistic")
_SCORES = ("observed", "share", "mean", "z", "z_low", "z_high", "band")
_CALIBRATED = ("calibrated_z", "p_adjusted", "verdict", "borderline")


def render(tables: Tables, record: Record) -> str:
    results = TriadResults(tables, record)
    finding = lead_finding(results)
    data = {
        "aggregate": AGGREGATE,
        "triads": triad_charts.catalogue(),
        "choices": {
            "model": {model: MODELS[model] for model in results.models},
            "statistic": {statistic: STATISTICS[statistic] for statistic in results.statistics},
            "rule": {rule: RULES[rule] for rule in results.rules},
        },
        "leadModel": finding.model if finding else results.models[-1],
        "layers": results.layers,
        "findings": packed(tables["findings"][[*_TEST, "q", "tested", "note"]]),
        "motifs": _motifs(tables),
        "deviations": results.rows("deviations"),
        "prevalence": results.rows("prevalence"),
        "charts": _charts(results),
    }
    return render_page("triads", results, data, finding=finding, triads=data["triads"], models=MODELS)


def _motifs(tables: Tables) -> dict[str, Any]:
    """The scores in blocks of 13 rows, with each block's layer, model and statistic written once."""
    motifs = tables["motifs"].sort_values([*_TEST, "triad"])
    blocks = {name: motifs[name].tolist()[:: len(TRIADS)] for name in _TEST}
    return {"blocks": blocks, "scores": packed(motifs[[*_SCORES, *_CALIBRATED]])}


def _charts(results: TriadResults) -> dict[str, Any]:
    return {
        "profile": {rule: triad_charts.profile(results.models, rule) for rule in results.rules},
        "shares": triad_charts.shares(results.statistics),
        "deviations": triad_charts.deviations(results.models, results.rules),
        "prevalence": triad_charts.prevalence(results.models),
    }
