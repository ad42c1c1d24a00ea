"""The columns of the triad report's tables, as pandas dtypes. docs/outputs.md explains them."""

_LAYER = {"layer": "text", "label": "text"}
_TEST = {"model": "text", "statistic": "text"}

REPORT_TABLES: dict[str, dict[str, str]] = {
    "layers": {
        **_LAYER,
        **dict.fromkeys(["nodes", "links"], "int64"),
        **dict.fromkeys(["weight", "reciprocity", "weighted_reciprocity"], "float64"),
        "status": "text",
    },
    "motifs": {
        **_LAYER,
        **_TEST,
        "triad": "int64",
        **dict.fromkeys(["observed", "share", "mean", "std", "z", "z_low", "z_high", "p"], "float64"),
        "band": "text",
        **dict.fromkeys(["profile", "shapiro_p"], "float64"),
        **dict.fromkeys(["calibrated_mean", "calibrated_std", "calibrated_z", "p_adjusted"], "float64"),
        "verdict": "text",
        "borderline": "bool",
    },
    "findings": {
        **_LAYER,
        **_TEST,
        **dict.fromkeys(["fingerprint", "band_fingerprint"], "text"),
        **dict.fromkeys(["p", "q"], "float64"),
        "tested": "bool",
        "note": "text",
    },
    "overview": {
        **_TEST,
        **dict.fromkeys(["layers", "with_band", "tested"], "int64"),
        **dict.fromkeys(["with_verdict", "expected_by_chance", "discoveries"], "float64"),
    },
    "quartiles": {"quantity": "text", **dict.fromkeys(["min", "q1", "median", "q3", "max"], "float64")},
    "deviations": {**_TEST, "rule": "text", "deviating": "int64", "layers": "int64", "share_at_least": "float64"},
    "prevalence": {**_TEST, "rule": "text", "triad": "int64", "c_h": "int64", "c_l": "int64"},
    "normality": {**_TEST, "triad": "int64", "tested": "int64", "rejected": "int64"},
    "fits": {
        **_LAYER,
        "model": "text",
        "part": "text",
        "steps": "int64",
        **dict.fromkeys(["residual", "log_likelihood"], "float64"),
    },
    "ledger": {"input": "text", "item": "text", "rows": "int64", "value": "float64"},
}
