"""What the synergy tables share: their columns of codes, and the types of those that can be empty.

docs/synergies.md explains every column.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from triads_cli.data.arrays import Ints

Tables = dict[str, pd.DataFrame]
Labels = Mapping[str, Mapping[str, str]]  # for technologies and for products, the label of every code

# What the codes in a column are.
KIND_OF = {"technology": "technology", "technology_a": "technology", "technology_b": "technology", "product": "product"}
_KEY = {"region": "string", "lag": "int64"}
_TYPES = {
    "regions": {
        **_KEY,
        "countries": "int64",
        **dict.fromkeys(["correlation", "p", "p_adjusted"], "float64"),
        "verdict": "string",
        **dict.fromkeys(["p_without_one", "p_adjusted_without_one"], "float64"),
        **dict.fromkeys(["weakest_without", "carried_by"], "string"),
        **dict.fromkeys(["raw_correlation", "technologies_explained", "products_explained", "inflation"], "float64"),
        "tested": "bool",
        "note": "string",
    },
    "scores": {
        **_KEY,
        "country": "string",
        "technology_score": "float64",
        "product_score": "float64",
        "carries": "bool",
    },
    "members": dict.fromkeys(["region", "kind", "code"], "string"),
    "overview": {
        **dict.fromkeys(["lag", "countries"], "int64"),
        "tested": "bool",
        **dict.fromkeys(["permutations", "links", "validated"], "int64"),
        "least_p_adjusted": "float64",
    },
    "lags": {
        **_KEY,
        "phi": "float64",
        "phi_std": "float64",
        "year_pairs": "int64",
        "held": "string",
        "years": "string",
    },
    "labels": dict.fromkeys(["kind", "code", "label"], "string"),
    "countries": {"input": "string", "country": "string", "share": "float64"},
    "ledger": {"input": "string", "item": "string", "rows": "int64", "value": "float64"},
}


def table_of(name: str, rows: Iterable[Sequence[Any]] | Iterable[Mapping[str, Any]]) -> pd.DataFrame:
    """Make one of the tables of `_TYPES` from its rows."""
    return pd.DataFrame(list(rows), columns=list(_TYPES[name])).astype(_TYPES[name])


def coded(index: Ints, codes: Sequence[str]) -> "pd.Categorical[str]":
    """Return the column `codes[index]`, without a copy of each text. An index of -1 is null."""
    return pd.Categorical.from_codes(index, pd.Index(codes), validate=False)


def positions(column: "pd.Series[Any]", codes: Sequence[str]) -> Ints:
    """Find each text of a column among the codes."""
    texts = pd.Categorical(column)
    return np.asarray(pd.Index(codes).get_indexer(texts.categories)[texts.codes])


def least(table: pd.DataFrame, column: str, most: int) -> pd.DataFrame:
    """Keep the rows with the least values in a column, in rising order. Ties keep the table's order."""
    values = table[column].to_numpy()
    rows = np.flatnonzero(values <= (np.partition(values, most)[most] if len(values) > most else np.inf))
    return table.iloc[rows[np.argsort(values[rows], kind="stable")[:most]]]


def with_labels(table: pd.DataFrame, labels: Labels) -> pd.DataFrame:
    """Add a column of names for each column of codes, if any code of its kind has a name."""
    table = table.copy(deep=False)
    for column, kind in KIND_OF.items():
        if column in table and any(code != name for code, name in labels[kind].items()):
            names = pd.Categorical(list(labels[kind].values()))
            table[f"{column}_label"] = names.take(positions(table[column], list(labels[kind])))
    return table


def without_labels(table: pd.DataFrame) -> pd.DataFrame:
    """Undo `with_labels`."""
    return table.filter(regex="(?<!_label)$")
