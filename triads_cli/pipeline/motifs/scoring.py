"""Turns the stage files into the report's tables."""

from collections.abc import Mapping, Sequence
from typing import Any

import msgspec
import numpy as np
import pandas as pd

from triads_cli.data.arrays import Array
from triads_cli.data.layers import LayerKey
from triads_cli.motifs.effects import NOISY, Ensemble, Level, effect_rows, motif_rows
from triads_cli.motifs.published import NOISY_WEIGHT
from triads_cli.motifs.tables import COLUMNS, Tables, conformed, frame_of, new_rows, with_statistics_across_layers
from triads_cli.nulls.fitted import MOST_WEIGHTED_PAIRS
from triads_cli.pipeline.motifs.ensembles import fit_summaries, read_counts
from triads_cli.pipeline.motifs.layers import read_links
from triads_cli.pipeline.motifs.plan import Contents, LayerPlan, ModelPlan
from triads_cli.pipeline.motifs.verdicts import read_baselines, read_sensitivity
from triads_cli.report.motifs.disclosure import assess

Notes = Mapping[str, Any]
Rows = dict[str, Array]

_SCORED = ("motifs", "findings", "effects", "fits")
_OUT_OF_REACH = (
    f"The paper's flux ensemble is out of reach: the layer has more than {MOST_WEIGHTED_PAIRS:,} supplier-user pairs."
)


def score_layer(plan: LayerPlan, fit_notes: Sequence[Notes], has_sensitivity: bool) -> Rows:
    """Return one layer's rows of the report's tables. `fit_notes` are those of its models' fits."""
    level = Level(plan.settings.alpha, plan.settings.samples)
    ensembles = {model.name: _ensemble(model, notes) for model, notes in zip(plan.models, fit_notes, strict=True)}
    parts: dict[str, list[Array]] = {name: [new_rows(name, 0)] for name in _SCORED}
    degrees = None
    if plan.settings.calibration:
        counts = next(iter(ensembles.values())).observed["count"]
        degrees, given = read_baselines(plan, read_links(plan).network, counts)
        parts["effects"].append(effect_rows(level, degrees, given))
    for model, notes in zip(plan.models, fit_notes, strict=True):
        for motifs, finding in motif_rows(model.name, ensembles[model.name], level, degrees):
            parts["motifs"].append(motifs)
            parts["findings"].append(finding)
        parts["fits"] += [new_rows("fits", 1, model=model.name, **part) for part in fit_summaries(model, notes)]
    if has_sensitivity:
        parts["sensitivity"] = [read_sensitivity(plan)]
    rows = {name: np.concatenate(arrays, dtype=arrays[0].dtype) for name, arrays in parts.items()}
    for table in rows.values():
        table["layer"], table["period"] = plan.layer.key
    return rows


def assess_layer(plan: LayerPlan) -> Rows:
    """Return who is behind each of a layer's amounts of money, and whether it may be shared."""
    network = read_links(plan, with_weights=plan.layer.weight is not None).network
    columns = assess(network, plan.settings.disclosure, "intensity" in plan.statistics)
    rows = len(columns["amount"])
    return {
        "layer": np.full(rows, plan.layer.name, object),
        "period": np.full(rows, plan.layer.period, object),
        **columns,
    }


def stacked(parts: Sequence[Rows]) -> pd.DataFrame:
    """Join the columns that `assess_layer` gives for each layer."""
    return pd.DataFrame({name: np.concatenate([part[name] for part in parts]) for name in (parts[0] if parts else ())})


def report_tables(
    contents: Contents,
    scored: Sequence[Rows],
    failures: Mapping[LayerKey, str],
    labels: Mapping[str, str],
    alpha: float,
) -> Tables:
    """Return all of the report's tables, complete and unrounded."""
    layers = pd.DataFrame(
        msgspec.structs.asdict(layer)
        | {
            "layer": layer.name,
            "status": failures.get(layer.key, "ok") if layer.links else "no links left after cleaning",
        }
        for layer in contents.layers
    )
    ledger = pd.DataFrame(map(msgspec.structs.asdict, contents.ledger)).assign(input="flows")
    tables = {"layers": conformed("layers", layers), "ledger": conformed("ledger", ledger)}
    tables |= {name: frame_of(name, (rows[name] for rows in scored)) for name in _SCORED}
    if repeated := [rows["sensitivity"] for rows in scored if "sensitivity" in rows]:
        tables["sensitivity"] = frame_of("sensitivity", repeated)
    for table in tables.values():
        if "label" in table:
            table["label"] = table["layer"].map(labels).astype(object)
    tables = with_statistics_across_layers(tables, alpha)
    return {name: tables[name] for name in COLUMNS if name in tables}


def _ensemble(plan: ModelPlan, notes: Notes) -> Ensemble:
    failure = notes.get("weights_failure")
    if failure:
        note = f"The paper's flux ensemble is missing: {failure}."
    elif not plan.fits_weights:
        note = _OUT_OF_REACH
    else:
        note = NOISY if notes["weight_noise"] > NOISY_WEIGHT else ""
    measured = read_counts(plan, has_weights=plan.fits_weights and not failure)
    return Ensemble(measured.observed, measured.samples, notes["is_rigid"], note)
