"""Assembles the report's tables from the scored layers. Statistics across layers leave out the aggregate."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa

from triads_cli.ingest.spec import AGGREGATE
from triads_cli.motifs.significance import q_values
from triads_cli.pipeline import columns
from triads_cli.pipeline.motifs.plan import Contents
from triads_cli.pipeline.motifs.scoring import Scored
from triads_cli.pipeline.motifs.settings import TriadSettings
from triads_cli.report.motifs.schemas import REPORT_TABLES

Row = dict[str, Any]
_QUANTITIES = ("nodes", "links", "weight", "reciprocity", "weighted_reciprocity")


def report_tables(
    contents: Contents,
    settings: TriadSettings,
    scored: Sequence[Scored],
    fits: Sequence[Row],
    failures: Mapping[str, str],
    labels: Mapping[str, str],
) -> dict[str, pa.Table]:
    rows: dict[str, list[Row]] = {name: [] for name in REPORT_TABLES}
    rows["layers"] = [
        {
            **msgspec.structs.asdict(layer),
            "layer": layer.name,
            "status": failures.get(layer.name, "ok") if layer.links else "no links left after cleaning",
        }
        for layer in contents.layers
    ]
    rows["quartiles"] = list(_quartiles([row for row in rows["layers"] if row["links"] and row["layer"] != AGGREGATE]))
    rows["findings"] = [{**entry.finding, "q": np.nan} for entry in scored]
    rows["fits"] = [dict(row) for row in fits]
    rows["ledger"] = [{"input": "flows", **msgspec.structs.asdict(entry)} for entry in contents.ledger]
    for row in (*rows["layers"], *rows["findings"], *rows["fits"]):
        row["label"] = labels[row["layer"]]

    families: dict[tuple[str, str], list[Scored]] = defaultdict(list)
    for entry, finding in zip(scored, rows["findings"], strict=True):
        if finding["layer"] != AGGREGATE:
            families[finding["model"], finding["statistic"]].append(Scored(entry.motifs, finding))
    for (model, statistic), family in families.items():
        for name, row in _across_layers(family, settings):
            rows[name].append({"model": model, "statistic": statistic, **row})

    content = {name: {key: [row[key] for row in rows[name]] for key in types} for name, types in REPORT_TABLES.items()}
    for name in content["motifs"] if scored else ():
        if name in scored[0].motifs:
            content["motifs"][name] = np.concatenate([entry.motifs[name] for entry in scored]).tolist()
        else:
            content["motifs"][name] = [finding[name] for finding in rows["findings"] for _ in range(13)]
    return {name: columns.table(content[name], types) for name, types in REPORT_TABLES.items()}


def _quartiles(layers: list[Row]) -> Iterator[Row]:
    """Table 1."""
    for quantity in _QUANTITIES:
        values = [layer[quantity] for layer in layers if layer[quantity] is not None]
        if values:
            cuts = np.percentile(values, [0, 25, 50, 75, 100])
            yield dict(zip(REPORT_TABLES["quartiles"], [quantity, *cuts], strict=True))


def _across_layers(family: list[Scored], settings: TriadSettings) -> Iterator[tuple[str, Row]]:
    """The rows that one model and statistic add to each table. Also fills in the findings' q-values."""
    tested = [entry.finding for entry in family if entry.finding["tested"]]
    calibrated = dict.fromkeys(["with_verdict", "expected_by_chance", "discoveries"], np.nan)
    if settings.calibration:
        for finding, q in zip(tested, q_values(np.array([finding["p"] for finding in tested])), strict=True):
            finding["q"] = q
        calibrated = {
            "with_verdict": sum(bool(finding["fingerprint"]) for finding in tested),
            "expected_by_chance": settings.alpha * len(tested),
            "discoveries": sum(finding["q"] <= settings.alpha for finding in tested),
        }
    with_band = sum(bool(entry.finding["band_fingerprint"]) for entry in family)
    yield "overview", {"layers": len(family), "tested": len(tested), "with_band": with_band, **calibrated}

    for rule in ("verdict", "band") if settings.calibration else ("band",):
        verdicts = np.array([entry.motifs[rule] for entry in family])
        high, low = verdicts == "motif", verdicts == "anti-motif"
        layers = np.bincount((high | low).sum(1), minlength=14)
        for deviating in range(14):  # Figs. 4a and 6a
            row = {"layers": layers[deviating], "share_at_least": layers[deviating:].sum() / len(family)}
            yield "deviations", {"rule": rule, "deviating": deviating, **row}
        for triad, (c_h, c_l) in enumerate(zip(high.sum(0), low.sum(0), strict=True), 1):  # Figs. 4b, 4c, 6b and 6c
            yield "prevalence", {"rule": rule, "triad": triad, "c_h": c_h, "c_l": c_l}

    for triad, p in enumerate(np.transpose([entry.motifs["shapiro_p"] for entry in family]), 1):
        yield "normality", {"triad": triad, "tested": np.isfinite(p).sum(), "rejected": (p < 0.05).sum()}
