"""The tables of the triad report: their columns, and the statistics across layers. docs/outputs.md explains them.

In memory, `period` is always there, and is empty for an input without periods. Statistics across layers stay within
a period, and leave out its aggregate.
"""

from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from triads_cli.data.arrays import Array
from triads_cli.data.layers import AGGREGATE
from triads_cli.nulls.monte_carlo import q_values

Tables = dict[str, pd.DataFrame]

_STRONG_EVIDENCE = 0.001
_FEWEST_FOR_A_STORY = 3  # layers
_QUANTITIES = ["nodes", "links", "weight", "reciprocity", "weighted_reciprocity"]
QUARTILES = {"min": 0, "q1": 0.25, "median": 0.5, "q3": 0.75, "max": 1}
# For each type of column: how NumPy holds it while rows are made, its value where none is given, and its pandas type.
_TYPES: dict[str, tuple[Any, Any, str]] = {
    "text": (object, None, "object"),
    "whole": (np.int64, 0, "int64"),
    "whole or null": (float, np.nan, "Int64"),
    "real": (float, np.nan, "float64"),
    "flag": (bool, False, "bool"),
}


def _of(kind: str, names: str) -> dict[str, str]:
    return dict.fromkeys(names.split(), kind)


_LAYER = _of("text", "layer label period")
_TEST = _of("text", "model statistic")
_FAMILY = _of("text", "period model statistic")
COLUMNS: dict[str, dict[str, str]] = {
    "layers": _LAYER
    | _of("whole", "nodes links")
    | _of("real", "weight reciprocity weighted_reciprocity")
    | _of("text", "status"),
    "effects": _LAYER
    | _of("text", "baseline model measure")
    | _of("whole or null", "triad")
    | _of("real", "observed expected ratio ratio_low ratio_high p_adjusted")
    | _of("text", "verdict")
    | _of("real", "explained q size")
    | _of("flag", "borderline tested")
    | _of("text", "note"),
    "typical": _of("text", "period baseline measure")
    | _of("whole or null", "triad")
    | _of("whole", "tested above below")
    | _of("real", "ratio_q1 ratio_median ratio_q3 explained_median")
    | _of("flag", "exceeds_chance is_common"),
    "sensitivity": _LAYER
    | _of("text", "measure")
    | _of("whole or null", "triad")
    | _of("text", "verdict")
    | _of("real", "ratio ratio_min ratio_max")
    | _of("flag", "holds")
    | _of("text", "fails_without"),
    "motifs": _LAYER
    | _TEST
    | _of("whole", "triad")
    | _of("real", "observed share mean std z z_low z_high p")
    | _of("text", "band")
    | _of("real", "profile shapiro_p calibrated_mean calibrated_std calibrated_z p_adjusted")
    | _of("text", "verdict")
    | _of("flag", "borderline"),
    "findings": _LAYER
    | _TEST
    | _of("text", "fingerprint band_fingerprint")
    | _of("real", "p q")
    | _of("flag", "tested")
    | _of("text", "note"),
    "overview": _FAMILY
    | _of("whole", "layers with_band tested")
    | _of("real", "with_verdict expected_by_chance discoveries")
    | _of("flag", "exceeds_chance"),
    "quartiles": _of("text", "period quantity") | _of("real", " ".join(QUARTILES)),
    "deviations": _FAMILY | _of("text", "rule") | _of("whole", "deviating layers") | _of("real", "share_at_least"),
    "prevalence": _FAMILY | _of("text", "rule") | _of("whole", "triad c_h c_l"),
    "normality": _FAMILY | _of("whole", "triad tested rejected"),
    "fits": _LAYER
    | _of("text", "model part")
    | _of("whole", "steps")
    | _of("real", "residual log_likelihood")
    | _of("whole", "parameters")
    | _of("real", "aic"),
    "ledger": _of("text", "input item") | _of("whole", "rows") | _of("real", "value"),
}


def new_rows(table: str, count: int, /, **values: Any) -> Array:
    """Make rows of a table as a record array, which costs far less than a DataFrame. Other columns are null."""
    rows = np.repeat(_blank_row(table), count)
    for name, value in values.items():
        rows[name] = value
    return rows


def frame_of(table: str, parts: Iterable[Array]) -> pd.DataFrame:
    """Join record arrays from `new_rows` into a DataFrame."""
    blank = _blank_row(table)
    return conformed(table, pd.DataFrame(np.concatenate([blank[:0], *parts], dtype=blank.dtype)))


def conformed(table: str, frame: pd.DataFrame) -> pd.DataFrame:
    """Return exactly the table's columns, in their order and with their types. Those that it lacks are null."""
    columns = COLUMNS[table]
    lacking = {name: _TYPES[kind][1] for name, kind in columns.items() if name not in frame}
    typed = frame.assign(**lacking)[list(columns)].astype({name: _TYPES[kind][2] for name, kind in columns.items()})
    return typed.reset_index(drop=True)


def with_statistics_across_layers(tables: Mapping[str, pd.DataFrame], alpha: float) -> Tables:
    """Add the q-values to `findings` and `effects`, and make the tables that sum up each period's layers."""
    findings, effects = tables["findings"], tables["effects"]
    findings = findings.assign(q=_layer_q(findings, "p", list(_FAMILY)))
    effects = effects.assign(q=_layer_q(effects, "p_adjusted", ["period", "baseline", "measure"]))
    motifs = _own(tables["motifs"])
    verdicts = _verdicts_by_rule(motifs)
    summed = {
        "typical": _typical(_own(effects), alpha),
        "overview": _overview(_own(findings), alpha),
        "quartiles": _quartiles(_own(tables["layers"])),
        "deviations": _deviations(verdicts),
        "prevalence": _grouped(verdicts, [*_FAMILY, "rule", "triad"])[["c_h", "c_l"]].sum().reset_index(),
        "normality": _normality(motifs),
    }
    return {
        **tables,
        "findings": findings,
        "effects": effects,
        **{name: conformed(name, frame) for name, frame in summed.items()},
    }


@cache
def _blank_row(table: str) -> Array:
    types = {name: _TYPES[kind] for name, kind in COLUMNS[table].items()}
    return np.array([tuple(blank for _, blank, _ in types.values())], [(name, held[0]) for name, held in types.items()])


def _own(table: pd.DataFrame) -> pd.DataFrame:
    """Return the rows of the user's own layers, without their sum."""
    return table[table["layer"] != AGGREGATE]


def _grouped(table: pd.DataFrame, keys: list[str]) -> Any:
    """Group in the order of the rows, which keeps the periods' natural order, and keep a null triad."""
    return table.groupby(keys, sort=False, dropna=False)


def _layer_q(table: pd.DataFrame, p: str, family: list[str]) -> Any:
    """Return for each row the q-value of its layer's least p, among the tested layers of its family."""
    tested = _own(table[table["tested"] & table[p].notna()])
    least = _grouped(tested, [*family, "layer"])[p].min().reset_index()
    least["q"] = _grouped(least, family)[p].transform(lambda values: q_values(values.to_numpy()))
    return table[[*family, "layer"]].merge(least.astype(dict.fromkeys([*family, "layer"], object)), how="left")["q"]


def _typical(effects: pd.DataFrame, alpha: float) -> pd.DataFrame:
    tested = effects[effects["tested"]]
    tested = tested.assign(above=tested["verdict"] == "motif", below=tested["verdict"] == "anti-motif")
    groups = _grouped(tested, ["period", "baseline", "measure", "triad"])
    typical = groups.agg(
        tested=("above", "size"),
        above=("above", "sum"),
        below=("below", "sum"),
        explained_median=("explained", "median"),
    )
    for name in ("q1", "median", "q3"):
        typical[f"ratio_{name}"] = groups["ratio"].quantile(QUARTILES[name]).to_numpy()
    alike = typical[["above", "below"]].max(axis=1)
    typical["exceeds_chance"] = _exceeds_chance(typical["above"] + typical["below"], typical["tested"], alpha)
    typical["is_common"] = (2 * alike > typical["tested"]) & _exceeds_chance(alike, typical["tested"], alpha)
    return pd.DataFrame(typical.reset_index())


def _exceeds_chance(found: Any, tested: Any, alpha: float) -> Array:
    """Whether so many layers would very rarely have a finding, if each had one with probability alpha."""
    found, tested = np.asarray(found, int), np.asarray(tested, int)
    return np.asarray(
        (found >= _FEWEST_FOR_A_STORY) & (bdtrc(np.maximum(found - 1, 0), tested, alpha) <= _STRONG_EVIDENCE)
    )


def _overview(findings: pd.DataFrame, alpha: float) -> pd.DataFrame:
    marked = findings.assign(
        layers=1,
        with_band=findings["band_fingerprint"].fillna("") != "",
        with_verdict=findings["tested"] & (findings["fingerprint"].fillna("") != ""),
        discoveries=findings["q"] <= alpha,
        judged=findings["fingerprint"].notna(),
    )
    counts = ["layers", "with_band", "tested", "with_verdict", "discoveries", "judged"]
    overview: pd.DataFrame = _grouped(marked, list(_FAMILY))[counts].sum().reset_index()
    overview["exceeds_chance"] = _exceeds_chance(overview["with_verdict"], overview["tested"], alpha)
    overview["expected_by_chance"] = alpha * overview["tested"]
    for name in ("with_verdict", "expected_by_chance", "discoveries"):
        overview[name] = overview[name].where(overview["judged"] > 0)
    return overview


def _quartiles(layers: pd.DataFrame) -> pd.DataFrame:
    """Return the paper's Table 1."""
    values = layers[layers["links"] > 0].melt("period", _QUANTITIES, "quantity").dropna()
    values = values.iloc[np.argsort(pd.factorize(values["period"])[0], kind="stable")]
    groups = _grouped(values, ["period", "quantity"])["value"]
    return pd.DataFrame({name: groups.quantile(share) for name, share in QUARTILES.items()}).reset_index()


def _verdicts_by_rule(motifs: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each motif row and rule that judges its statistic: is it high (`c_h`), or low (`c_l`)?"""
    family, layer = _grouped(motifs, list(_FAMILY)).ngroup(), pd.factorize(motifs["layer"])[0]
    parts = []
    for rule in ("verdict", "band"):
        marks = {"c_h": motifs[rule] == "motif", "c_l": motifs[rule] == "anti-motif"}
        part = motifs[[*_FAMILY, "triad"]].assign(family=family, layer=layer, rule=rule, **marks)
        parts.append(part[family.isin(family[motifs[rule].notna()].unique())])
    return pd.DataFrame(pd.concat(parts).sort_values("family", kind="stable"))


def _deviations(verdicts: pd.DataFrame) -> pd.DataFrame:
    """Return the data of the paper's Figs. 4a and 6a."""
    marked, keys = verdicts.assign(deviates=verdicts["c_h"] | verdicts["c_l"]), [*_FAMILY, "rule"]
    by_layer = _grouped(marked, [*keys, "layer"])["deviates"].sum().reset_index()
    parts = []
    for family, deviating in _grouped(by_layer, keys)["deviates"]:
        layers = np.bincount(deviating, minlength=14)
        figures = {"layers": layers, "share_at_least": layers[::-1].cumsum()[::-1] / layers.sum()}
        parts.append(new_rows("deviations", 14, **dict(zip(keys, family, strict=True)), deviating=range(14), **figures))
    return frame_of("deviations", parts)


def _normality(motifs: pd.DataFrame) -> pd.DataFrame:
    marked = motifs.assign(tested=motifs["shapiro_p"].notna(), rejected=motifs["shapiro_p"] < 0.05)
    return pd.DataFrame(_grouped(marked, [*_FAMILY, "triad"])[["tested", "rejected"]].sum().reset_index())
