"""Columns of codes, as pandas categoricals with sorted categories. Text is handled once for each distinct code."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pandas as pd

from triads_cli.data.arrays import Array, Bools, Ints

if TYPE_CHECKING:
    Codes: TypeAlias = pd.Categorical[str]
else:  # only its type stubs are generic
    Codes = pd.Categorical

_BLOCK = 1 << 17
_PLAIN_PUNCTUATION = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014\u00a0\u202f", "''\"\"--  ")
_TOTAL = r"((grand|sub|world)[\W_]*)?totals?"
_WHOLES = r"(world|trade|exports|imports|products|commodities|items|goods|countries|partners|sectors|industries"
_WHOLES += r"|outputs?|inputs?|uses?|supply|demand|intermediate[\w ]*)"
# Any other word after "Total" may well make the name of a firm.
_TOTAL_FORMS = (
    rf"{_TOTAL}|world|wld|w00|all|sum",
    rf"(total|all)[\W_]+{_WHOLES}",
    rf"(all[\W_]+)?{_WHOLES}[\W_]+total",
    rf"{_TOTAL}[\W_]+((of|for)[\W_]+)?all([\s_].*)?",
    r"E[UA]\d*(_\d{4})?_(INTRA|EXTRA)",
    rf"{_TOTAL}\s*[(\[][^()\[\]]*[)\]]",
)
_TOTAL_NAME = re.compile(rf"[\W_]*({'|'.join(_TOTAL_FORMS)})[\W_]*", re.IGNORECASE)


def is_total_name(code: str) -> bool:
    """Whether a code is a word for a total, such as World or All commodities."""
    return _TOTAL_NAME.fullmatch(code) is not None


def _index(texts: Sequence[str]) -> "pd.Index[Any]":
    index: pd.Index[Any] = pd.Index(np.array(texts, object), dtype=object)
    return index


def blocks(rows: int) -> list[slice]:
    """Cut rows into blocks whose temporary arrays stay in the processor's cache, which is several times faster."""
    return [slice(start, start + _BLOCK) for start in range(0, rows, _BLOCK)]


def coded(texts: Sequence[str], positions: Array | None = None, names: Sequence[str] | None = None) -> Codes:
    """Make the column whose row i holds `texts[positions[i]]`. Its categories are `names`, or the texts in order."""
    categories = _index(sorted(set(texts)) if names is None else names)
    distinct = pd.Categorical.from_codes(categories.get_indexer(_index(texts)), categories)
    if positions is None:
        return distinct
    return pd.Categorical.from_codes(distinct.codes[positions], categories, validate=False)


def constant(text: str, rows: int) -> Codes:
    """Make a column that holds one code throughout."""
    return coded([text], np.zeros(rows, np.int8))


def renamed(column: Codes, rename: Callable[[str], str]) -> Codes:
    """Give the codes other names. Several may become one."""
    return coded(list(map(rename, column.categories)), column.codes)


def holds(column: Codes, test: Callable[[str], object]) -> Bools:
    """Mark the rows whose code passes a test."""
    passes = np.array([bool(test(name)) for name in column.categories], bool)
    return passes[column.codes] if passes.any() else np.zeros(len(column), bool)


def used(*columns: Codes) -> list[str]:
    """List the codes that some row holds, in columns with the same categories."""
    held = np.zeros(len(columns[0].categories), bool)
    for column in columns:
        for block in blocks(len(column)):
            if not held.all():
                held[column.codes[block]] = True
    return list(columns[0].categories[held])


def positions_in(column: Codes, names: Sequence[str]) -> Ints:
    """Return the position of each row's code among `names`, or -1."""
    positions: Ints = np.asarray(_index(names).get_indexer(column.categories), np.int32)[column.codes]
    return positions


def on_common_names(columns: Sequence[Codes]) -> list[Codes]:
    """Give the columns the same categories.

    A code that occurs both plain and with a word processor's apostrophes, dashes or spaces is one code.
    """
    names = {name for column in columns for name in column.categories}
    retyped = {name: name.translate(_PLAIN_PUNCTUATION) for name in names if not name.isascii()}
    twins = {name: plain for name, plain in retyped.items() if plain != name and plain in names}
    common = sorted(names - twins.keys())
    texts = [[twins.get(name, name) for name in column.categories] for column in columns]
    return [
        column if own == common and not twins else coded(own, column.codes, common)
        for column, own in zip(columns, texts, strict=True)
    ]


def combined(columns: Iterable[Codes]) -> Ints:
    """Return one integer for each row, which sorts as the tuple of its codes does."""
    columns = list(columns)
    if math.prod(len(column.categories) for column in columns) >= 2**63:
        ranks = np.unique(np.stack([column.codes for column in columns]), axis=1, return_inverse=True)[1]
        return ranks.ravel()  # NumPy 2.0.0 gives it a second axis
    key = np.zeros(len(columns[0]), np.int64)
    for block in blocks(len(key)):
        for column in columns:
            key[block] *= len(column.categories)
            key[block] += column.codes[block]
    return key


def parents(codes: Sequence[str]) -> Ints:
    """For each code, return the position of the longest other code with which it starts, or -1."""
    found = np.full(len(codes), -1)
    above: list[int] = []
    for position in sorted(range(len(codes)), key=codes.__getitem__):
        while above and not codes[position].startswith(codes[above[-1]]):
            above.pop()
        found[position] = above[-1] if above else -1
        above.append(position)
    return found


def unpadded(code: str) -> str:
    """Return a number without its leading zeros, and any other code as it is."""
    return code.lstrip("0") if code.isdecimal() else code


def loosely(code: str) -> str:
    """Return a code without leading zeros or letter case, in which a slip may differ from the code that was meant."""
    return re.sub(r"^0+(?=\d)", "", code).casefold()


def joined(columns: Sequence[Codes]) -> Codes:
    """Make one code of several, as AT_C10 of AT and C10. It is empty if all are."""
    positions, keys = pd.factorize(combined(columns))
    examples = np.empty(len(keys), np.int64)
    examples[positions] = np.arange(len(positions))
    parts = zip(*(column[examples].tolist() for column in columns), strict=True)
    return coded(["_".join(filter(None, code)) for code in parts], positions)


def case_twins(codes: Iterable[str]) -> list[list[str]]:
    """List the sets of codes that differ only by letter case."""
    spellings: dict[str, list[str]] = {}
    for code in codes:
        spellings.setdefault(code.casefold(), []).append(code)
    return [twins for twins in spellings.values() if len(twins) > 1]
