"""The few lines that `report` prints."""

from pathlib import Path
from types import SimpleNamespace
from typing import Any

from triads_cli.data.layers import AGGREGATE
from triads_cli.data.patterns import TRIADS
from triads_cli.nulls.monte_carlo import samples_for_a_lone_layer
from triads_cli.report.results import Record, Tables, records
from triads_cli.text import aligned, counted, listing

_SHOWN = 10


def summary(tables: Tables, record: Record, out: Path) -> str:
    settings, folder = SimpleNamespace(**record["settings"]), out / "report"
    layers, findings = records(tables["layers"]), records(tables["findings"])
    commodities = [layer for layer in layers if layer["layer"] != AGGREGATE]
    lost = [layer["label"] for layer in layers if layer["status"] != "ok"]
    heading = (
        f"{counted(len(commodities), 'layer')}{' and their aggregate' if len(layers) > len(commodities) else ''}, "
        f"{counted(sum(layer['links'] for layer in commodities), 'link')}, {settings.samples:,} samples for each model."
    )
    paragraphs = [
        heading,
        _overview(records(tables["overview"]), settings) if len(commodities) > 1 and findings else "",
        _fingerprints(
            [row for row in findings if row["model"] == settings.models[-1] and row["statistic"] != "intensity"],
            settings,
        )
        if findings
        else "",
        f"No results for {counted(len(lost), 'layer')}: {listing(lost, 3)}. layers.csv says why." if lost else "",
        _cautions(findings, int(tables["motifs"]["borderline"].sum())),
        f"Open {folder / 'index.html'}. The tables are beside it.",
    ]
    return "\n\n".join(filter(None, paragraphs))


def _overview(rows: list[dict[str, Any]], settings: SimpleNamespace) -> str:
    shown = {"model": "model", "statistic": "statistic", "tested": "layers tested"}
    if settings.calibration:
        shown |= {
            "with_verdict": "with a finding",
            "expected_by_chance": "by chance",
            "discoveries": f"q <= {settings.alpha}",
        }
    shown["with_band"] = "outside the published band"
    table = aligned(list(shown.values()), [[row[name] for name in shown] for row in rows])
    needed = samples_for_a_lone_layer(max(row["tested"] for row in rows), settings.alpha)
    if needed > settings.samples and any(row["with_verdict"] and not row["discoveries"] for row in rows):
        table += f"\nAmong this many layers, a lone one needs about {needed:,} samples to reach q <= {settings.alpha}."
    return table


def _fingerprints(findings: list[dict[str, Any]], settings: SimpleNamespace) -> str:
    """For the strictest model, the layers with the strongest findings first."""
    lead = "fingerprint" if settings.calibration else "band_fingerprint"
    layers: dict[str, list[dict[str, Any]]] = {}
    for finding in findings:
        layers.setdefault(finding["layer"], []).append(finding)
    notable = [rows for rows in layers.values() if len(layers) == 1 or any(row[lead] for row in rows)]
    if not notable:
        return f"No layer has a motif or an anti-motif under the {settings.models[-1]} model."
    notable.sort(key=lambda rows: (min(row["p"] or 1 for row in rows), -sum(len(row[lead].split()) for row in rows)))
    rules = {"fingerprint": "verdict"} if settings.calibration else {}
    rules["band_fingerprint"] = "published band"
    shown = [row for rows in notable[:_SHOWN] for row in rows if row[lead] or len(layers) == 1]
    body = [
        [row["label"], row["statistic"], *(row[rule] or ("none" if row["tested"] else "not tested") for rule in rules)]
        for row in shown
    ]
    numbers = {abs(int(word)) for row in shown for word in row[lead].split()}
    lines = [
        f"Triads above (+) or below (-) chance under the {settings.models[-1]} model:",
        aligned(["layer", "statistic", *rules.values()], body),
        f"... and {counted(len(notable) - _SHOWN, 'more layer')}" if len(notable) > _SHOWN else "",
    ]
    key = [f"{triad.number:>4}  {triad.links:<12} {triad.description}" for triad in TRIADS if triad.number in numbers]
    return "\n\n".join(filter(None, ["\n".join(filter(None, lines)), "\n".join(key)]))


def _cautions(findings: list[dict[str, Any]], borderline: int) -> str:
    lines = []
    for note in dict.fromkeys(finding["note"] for finding in findings if finding["note"]):
        names = list(dict.fromkeys(finding["label"] for finding in findings if finding["note"] == note))
        lines.append(f"Take care with {listing(names, 3)}. {note}")
    if borderline:
        lines.append(
            f"Within Monte Carlo error of the threshold: {counted(borderline, 'verdict')}. More --samples help."
        )
    return "\n".join(lines)
