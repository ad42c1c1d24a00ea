"""What differs between two runs' results, and whether sampling noise can explain it."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from triads_cli.data.layers import LayerKey

_STANDARD_ERRORS = 3
_Z_NOISE = {"count": 1.0, "flux": 3.0, "intensity": 3.0}  # seeds alone move the paper's z by up to about this much
_CALIBRATED_Z_NOISE = 1.0
_FAMILY = ["baseline", "model", "statistic"]
_KEYS = ["layer", "period", *_FAMILY, "triad"]
_ABSENT = "no result"


class Run(NamedTuple):
    """A finished run. `digests[layer][baseline]` is equal between runs where that test saw the same data."""

    tables: Mapping[str, pd.DataFrame]
    settings: Mapping[str, Any]
    digests: Mapping[LayerKey, Mapping[str, Any]]


def changed_verdicts(old: Run, new: Run) -> pd.DataFrame:
    """Return a row for each verdict that differs, with `is_noise`. Unless both runs are calibrated, it is the band's.

    Only tests that both runs made are compared. A finding in a layer that only one run has is a change.
    """
    is_calibrated = old.settings["calibration"] and new.settings["calibration"]
    both = _side_by_side(*(_verdicts(run) if is_calibrated else _bands(run) for run in (old, new)))
    both["old"], both["new"] = (both[f"{age}_verdict"].fillna(_ABSENT) for age in ("old", "new"))
    has_finding = both[["old", "new"]].isin(["motif", "anti-motif"]).any(axis=1)
    changes = both[has_finding & (both["old"] != both["new"])]

    tests = zip(map(LayerKey, changes["layer"], changes["period"]), changes["baseline"], strict=True)
    is_same_data = np.array(
        [old.digests.get(key, {}).get(test) == new.digests.get(key, {}).get(test) for key, test in tests], bool
    )
    p = (changes["old_p"] + changes["new_p"]) / 2
    error = np.sqrt(p * (1 - p) * sum(1 / run.settings["samples"] for run in (old, new)))
    leeway = _CALIBRATED_Z_NOISE if is_calibrated else changes["statistic"].map(_Z_NOISE).astype(float)
    is_close = ((changes["old_p"] - changes["new_p"]).abs() < _STANDARD_ERRORS * error) | (
        (changes["old_z"] - changes["new_z"]).abs() < leeway
    )
    # With the same data, the same question was asked of other random numbers.
    is_noise = is_same_data | (is_close & (changes[["old", "new"]] == "none").any(axis=1))
    if is_calibrated and old.settings["alpha"] != new.settings["alpha"]:
        is_noise = (changes[["old_borderline", "new_borderline"]] == True).any(axis=1)  # noqa: E712 (they may be null)
    return changes.assign(is_noise=is_noise & (changes[["old", "new"]] != _ABSENT).all(axis=1))


def unmatched_findings(old: Run, new: Run) -> list[list[Any]]:
    """Return the model and statistic of each test that only one run made, and its findings in each run, or None."""
    sides = [_verdicts(run).dropna(subset="verdict") for run in (old, new)]
    found: list[dict[Any, Any]] = [
        (side["verdict"] != "none").groupby([side["statistic"], side["model"]]).sum().to_dict() for side in sides
    ]
    return [
        [model, statistic, *(side.get((statistic, model)) for side in found)]
        for statistic, model in sorted(found[0].keys() ^ found[1].keys())
    ]


def moved_ratios(old: Run, new: Run) -> pd.DataFrame:
    """Return the effects whose new ratio lies outside the old interval, the largest move first."""
    both = _side_by_side(*(_effects(run.tables["effects"]) for run in (old, new)))
    low, high, ratio = both["old_ratio_low"], both["old_ratio_high"], both["new_ratio"]
    moved = both[(ratio < low) | (ratio > high)]
    # A ratio of a rare triad jumps easily, so a move counts by how far apart the two intervals lie.
    with np.errstate(all="ignore"):
        gap = np.fmax(
            moved["new_ratio_low"] / moved["old_ratio_high"], moved["old_ratio_low"] / moved["new_ratio_high"]
        )
    return moved.iloc[np.argsort(-np.nan_to_num(np.asarray(gap, float)), kind="stable")]


def _effects(effects: pd.DataFrame) -> pd.DataFrame:
    """Name each test as a statistic. z follows from the interval, whose ends lie about two errors away."""
    with np.errstate(all="ignore"):
        z = 4 * np.log(effects["ratio"]) / np.log(effects["ratio_high"] / effects["ratio_low"])
    statistic = effects["measure"].where(effects["baseline"] != "given", effects["measure"].astype(str) + " (given)")
    return effects.assign(statistic=statistic, model=effects["model"].fillna("-"), p=effects["p_adjusted"], z=z)


def _verdicts(run: Run) -> pd.DataFrame:
    """Return the effects, and the count verdicts of the looser models, which have none."""
    effects, motifs = _effects(run.tables["effects"]), run.tables["motifs"]
    counts = motifs[motifs["statistic"] == "count"]
    counts = counts.assign(
        baseline="degrees",
        p=counts["p_adjusted"],
        z=counts["calibrated_z"],
        ratio=counts["observed"] / counts["calibrated_mean"].where(counts["calibrated_mean"] > 0),
    )
    columns = [*_KEYS, "label", "verdict", "p", "z", "ratio", "borderline"]
    return pd.concat([counts[columns], effects.loc[effects["statistic"] != "count", columns]])


def _bands(run: Run) -> pd.DataFrame:
    motifs = run.tables["motifs"]
    ratio = motifs["observed"] / motifs["mean"].where(motifs["mean"] > 0)
    return motifs.assign(baseline="degrees", verdict=motifs["band"], ratio=ratio)


def _side_by_side(old: pd.DataFrame, new: pd.DataFrame) -> pd.DataFrame:
    """Join the rows of the tests that both runs made, with `old_` and `new_` before their columns."""
    types: dict[str, Any] = dict.fromkeys(_KEYS, object) | {"triad": "Int64"}
    sides = [side.astype(types).set_index(_KEYS) for side in (old, new)]
    both = pd.merge(
        sides[0].add_prefix("old_").reset_index(), sides[1].add_prefix("new_").reset_index(), "outer", on=_KEYS
    )
    is_shared = both.groupby(_FAMILY)[["old_label", "new_label"]].transform("count").min(axis=1) > 0
    both["label"] = both["new_label"].fillna(both["old_label"])
    return both[is_shared] if is_shared.any() else both
