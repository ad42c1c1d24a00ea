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

KIND_OF = {  # what the codes in a column are
    "technology": "technology",
    "technology_a": "technology",
    "technology_b": "technology",
    "product": "product",
}
_TYPES = {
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
    return np.asarray(pd.Index(codes).get_indexer(texts.categories))[texts.codes]


def with_labels(table: pd.DataFrame, labels: Labels) -> pd.DataFrame:
    """Add a column of names for each column of codes, if any code of its kind has a name."""
    table = table.copy(deep=False)
    for column, kind in KIND_OF.items():
        if column in table and any(code != name for code, name in labels[kind].items()):
            names = pd.Categorical(list(labels[kind].values()))
            table[f"{column}_label"] = names.take(positions(table[column], list(labels[kind])))
    return table
