"""The columns of the synergy tables, as pandas dtypes. docs/synergies.md explains them."""

TECHNOLOGIES, PRODUCTS = INPUTS = ("technologies", "products")
RANDOM, ALL = "random", "all"  # the regions that are always there
KIND_OF = {  # what the codes in a column are
    "technology": "technology",
    "technology_a": "technology",
    "technology_b": "technology",
    "product": "product",
}

_REGION = {"region": "text", "lag": "int64"}
_MOTIF = {
    "lag": "int64",
    **dict.fromkeys(["technology_a", "technology_b", "product"], "text"),
    **dict.fromkeys(["observed", "p", "p_a", "p_b", "countries"], "float64"),
}
_SIGNAL = {
    "signal": {
        **_REGION,
        **dict.fromkeys(["phi", "phi_std"], "float64"),
        **dict.fromkeys(["year_pairs", "motifs"], "int64"),
        "expected_by_chance": "float64",
    },
    "years": {
        **_REGION,
        **dict.fromkeys(["technology_year", "product_year", "significant"], "int64"),
        "phi": "float64",
    },
}

REPORT_TABLES: dict[str, dict[str, str]] = {
    "links": {
        "lag": "int64",
        **dict.fromkeys(["technology", "product"], "text"),
        **dict.fromkeys(["assist", "p"], "float64"),
        "significant_pairs": "int32",
        "validated": "bool",
    },
    "lambda": {"region": "text", **_MOTIF, "significant_pairs": "int32"},
    **_SIGNAL,
    "labels": dict.fromkeys(["kind", "code", "label"], "text"),
    "countries": {"input": "text", "country": "text", "share": "float64"},
    "ledger": {"input": "text", "item": "text", "rows": "int64", "value": "float64"},
}
SCAN_TABLES: dict[str, dict[str, str]] = {"top": {**_MOTIF, "largest_null": "float64"}, **_SIGNAL}
