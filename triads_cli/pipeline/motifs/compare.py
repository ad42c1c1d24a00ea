"""Compares two runs: how sizes and ratios moved, and which verdicts changed by more than sampling noise."""

from typing import Any

import pandas as pd

from triads_cli.data.layers import LayerKey
from triads_cli.motifs.changes import Run, changed_verdicts, moved_ratios, unmatched_findings
from triads_cli.pipeline.differences import Finished, changed_settings, section
from triads_cli.text import Show, counted

_MOST_ROWS = 15  # of the sections that only describe


def compare(old: Finished, new: Finished, show: Show) -> bool:
    """Show what differs, and return whether a verdict changed by more than sampling noise."""
    layers = [
        {LayerKey(layer["name"], layer.get("period", "")): layer for layer in run.manifest.contents["layers"]}
        for run in (old, new)
    ]
    runs = [
        Run(run.tables, run.manifest.settings, {key: _digests(layer) for key, layer in own.items()})
        for run, own in zip((old, new), layers, strict=True)
    ]
    changes = changed_verdicts(*runs)
    real, noise = changes[~changes["is_noise"]], changes[changes["is_noise"]]
    subject = "Verdicts" if all(run.settings["calibration"] for run in runs) else "Published-band verdicts"
    header = ["layer", "model", "statistic", "triad", "old", "new", "old p", "new p", "old ratio", "new ratio"]
    columns = ["model", "statistic", "triad", "old", "new", "old_p", "new_p", "old_ratio", "new_ratio"]
    changed = section(f"{subject} that changed", header, _rows(real, columns))
    if len(noise) and not len(real):
        changed = f"{subject} that changed: {counted(len(noise), 'flip')}, all within sampling noise"
    moves = _rows(moved_ratios(*runs), ["model", "statistic", "triad", "old_ratio", "new_ratio"])
    sections = [
        _changed_layers(*layers),
        changed_settings(old.manifest, new.manifest),
        section("Ratios that left their old interval", [*header[:4], *header[-2:]], moves, _MOST_ROWS),
        changed,
        section(f"{subject} that differ within sampling noise", header, _rows(noise, columns)),
    ]
    if unmatched := unmatched_findings(*runs):
        sections.append(
            section("Tests that only one run made", [*header[1:3], "old findings", "new findings"], unmatched)
        )
    show("\n\n".join(sections))
    return bool(len(real))


def _digests(layer: dict[str, Any]) -> dict[str, Any]:
    """Return for each baseline what its tests of the layer depend on."""
    return {"degrees": layer["digest"], "given": (layer["digest"], layer.get("known"), layer.get("others"))}


def _changed_layers(old: dict[LayerKey, Any], new: dict[LayerKey, Any]) -> str:
    rows = []
    for key in old | new:
        before, after = old.get(key, {}), new.get(key, {})
        is_same_links = before.get("digest") == after.get("digest")
        if not is_same_links or any(before.get(part) != after.get(part) for part in ("known", "others")):
            change = "added" if not before else "removed" if not after else "given data" if is_same_links else "changed"
            sizes = (layer.get(size) for size in ("nodes", "links", "weight") for layer in (before, after))
            rows.append([str(key), change, *sizes])
    header = [f"{age} {size}" for size in ("nodes", "links", "weight") for age in ("old", "new")]
    return section("Layers whose data changed", ["layer", "change", *header], rows)


def _rows(table: pd.DataFrame, columns: list[str]) -> list[list[Any]]:
    names = map(LayerKey, table["label"], table["period"])
    cells = table[columns].astype(object).where(table[columns].notna(), None).to_numpy().tolist()
    return [[str(name), *row] for name, row in zip(names, cells, strict=True)]
