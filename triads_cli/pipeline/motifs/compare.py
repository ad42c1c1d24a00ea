"""Compares two runs, and tells changed verdicts from sampling noise."""

from typing import Any, NamedTuple

from triads_cli.pipeline.differences import Finished, changed_data, changed_settings, section
from triads_cli.text import Show

Row = dict[str, Any]
_STANDARD_ERRORS = 3
# Seeds alone move z by up to about this much: chains are correlated, and a flux's bias comes from a few refits.
_Z_NOISE = {"count": 1.0, "flux": 3.0, "intensity": 3.0}


class _Rule(NamedTuple):
    verdict: str
    p: str
    z: str


def compare(old: Finished, new: Finished, show: Show) -> bool:
    """Returns whether a verdict changed by more than sampling noise."""
    runs = old, new
    digests = [{layer["name"]: layer["digest"] for layer in run.manifest.contents["layers"]} for run in runs]
    settings = [run.manifest.settings for run in runs]
    is_calibrated = all(chosen["calibration"] for chosen in settings)
    rule = _Rule("verdict", "p_adjusted", "calibrated_z") if is_calibrated else _Rule("band", "p", "z")
    before, after = (
        {(row["layer"], row["model"], row["statistic"], row["triad"]): row for row in run.tables["motifs"].to_pylist()}
        for run in runs
    )
    shared_tests = {key[1:3] for key in before} & {key[1:3] for key in after} or {key[1:3] for key in before | after}

    real: list[list[Any]] = []
    noise: list[list[Any]] = []
    for key, named in (before | after).items():
        rows = before.get(key), after.get(key)
        verdicts = [row[rule.verdict] if row else "no result" for row in rows]
        if key[1:3] in shared_tests and verdicts[0] != verdicts[1] and set(verdicts) != {"none", "no result"}:
            is_same_data = digests[0].get(key[0]) == digests[1].get(key[0])
            is_noise = rows[0] and rows[1] and _is_noise(rows[0], rows[1], rule, settings, is_same_data)
            p_values = [row[rule.p] if row else None for row in rows]
            (noise if is_noise else real).append([named["label"], *key[1:], *verdicts, *p_values])

    header = ["layer", "model", "statistic", "triad", "old", "new", "old p", "new p"]
    subject = "Verdicts" if is_calibrated else "Published-band verdicts"
    sections = [
        changed_data(*digests),
        changed_settings(old.manifest, new.manifest),
        section(f"{subject} that changed", header, real),
        section(f"{subject} that differ within sampling noise", header, noise),
    ]
    show("\n\n".join(sections))
    return bool(real)


def _is_noise(old: Row, new: Row, rule: _Rule, settings: list[Row], is_same_data: bool) -> bool:
    if rule.verdict == "verdict" and settings[0]["alpha"] != settings[1]["alpha"]:
        return bool(old["borderline"] or new["borderline"])
    if is_same_data:  # the same question, asked of other random numbers
        return True
    if "none" not in (old[rule.verdict], new[rule.verdict]):
        return False
    p = (old[rule.p] + new[rule.p]) / 2
    error = (p * (1 - p) * sum(1 / chosen["samples"] for chosen in settings)) ** 0.5
    is_z_close = None not in (old[rule.z], new[rule.z]) and abs(old[rule.z] - new[rule.z]) < _Z_NOISE[old["statistic"]]
    return bool(abs(old[rule.p] - new[rule.p]) < _STANDARD_ERRORS * error or is_z_close)
