"""The triad report's index.html. It is built from totals per layer, so it names no node and lists no link."""

from typing import Any

from triads_cli.patterns import TRIADS
from triads_cli.report import triad_charts
from triads_cli.report.page import render_page
from triads_cli.report.tables import Record, Tables, packed
from triads_cli.report.triad_finding import lead_finding
from triads_cli.report.triad_study import TriadStudy
from triads_cli.report.wording import MODELS, RULES, STATISTICS
from triads_cli.triads.schemas import AGGREGATE

_TEST = ("layer", "model", "statistic")
_SCORES = ("observed", "share", "mean", "z", "z_low", "z_high", "band")
_CALIBRATED = ("calibrated_z", "p_adjusted", "verdict", "borderline")


def render(tables: Tables, record: Record) -> str:
    study = TriadStudy(tables, record)
    finding = lead_finding(study)
    data = {
        "aggregate": AGGREGATE,
        "triads": triad_charts.catalogue(),
        "choices": {
            "model": {model: MODELS[model] for model in study.models},
            "statistic": {statistic: STATISTICS[statistic] for statistic in study.statistics},
            "rule": {rule: RULES[rule] for rule in study.rules},
        },
        "leadModel": finding.model if finding else study.models[-1],
        "layers": study.layers,
        "findings": packed(tables["findings"], (*_TEST, "q", "tested", "note")),
        "motifs": _motifs(tables),
        "deviations": study.rows("deviations"),
        "prevalence": study.rows("prevalence"),
        "charts": _charts(study),
    }
    return render_page("triads", study, data, finding=finding, triads=data["triads"])


def _motifs(tables: Tables) -> dict[str, Any]:
    """The scores in blocks of 13 rows, with each block's layer, model and statistic written once."""
    motifs = tables["motifs"].sort_by([(name, "ascending") for name in (*_TEST, "triad")])
    blocks = {name: motifs[name].to_pylist()[:: len(TRIADS)] for name in _TEST}
    return {"blocks": blocks, "scores": packed(motifs, (*_SCORES, *_CALIBRATED))}


def _charts(study: TriadStudy) -> dict[str, Any]:
    return {
        "profile": {rule: triad_charts.profile(study.models, rule) for rule in study.rules},
        "shares": triad_charts.shares(study.statistics),
        "deviations": triad_charts.deviations(study.models, study.rules),
        "prevalence": triad_charts.prevalence(study.models),
    }
