"""Noticing a total, such as the world, among the codes: it would count everything twice."""

import re
from itertools import pairwise

import numpy as np

from triads_cli.arrays import Bools, Floats, Ints
from triads_cli.ingest.rows import Rows, combined

_TOTAL_NAME = re.compile(
    r"[\W_]*((grand|sub|world)[\W_]*)?totals?[\W_]*"
    r"|[\W_]*(world|wld|w00|all|sum|(total|all)[\W_]+(of all )?"
    r"(world|trade|exports|imports|products|commodities|items|goods|countries|partners|sectors|industries))[\W_]*",
    re.IGNORECASE,
)
_TOLERANCE = 1e-3
_ENOUGH = 4  # different sums that a code must match before that is no accident


def is_total_name(code: str) -> bool:
    return _TOTAL_NAME.fullmatch(code) is not None


def find_sums(rows: Rows, role: str) -> set[str]:
    """The codes that equal the sum of the rest. The rows must be sorted and unique.

    One pass finds the codes with about half of a layer's value; only those are compared partner by partner.
    """
    slices, codes = next(iter(rows.keys.values())), rows.keys[role]
    starts = np.searchsorted(slices.index, np.arange(len(slices.names), dtype=slices.index.dtype)).tolist()
    spans = [slice(start, stop) for start, stop in pairwise([*starts, len(rows)]) if stop > start]
    # The margin of a matrix includes what a country supplies to itself, while a world total leaves it out.
    loops = rows.self_loops()
    holdings = [_holdings(codes.index[span], rows.value[span], loops[span]) for span in spans]
    if codes is slices:
        spans, holdings = (
            [slice(len(rows))],
            [(np.concatenate([h[0] for h in holdings]), np.hstack([h[1] for h in holdings]))],
        )
    found: set[str] = set()
    for variant in range(1 + loops.any()):
        suspect = np.full(len(rows), -1, codes.index.dtype)
        for span, (holders, held) in zip(spans, holdings, strict=True):
            if abs(held[variant].max() - held[variant].sum() / 2) < 0.05 * held[variant].sum():
                suspect[span] = holders[held[variant].argmax()]
        examined = (suspect >= 0) & ~loops if variant else suspect >= 0
        if examined.any():
            found |= _confirmed(rows.select(examined), role, suspect[examined])
    return found


def _holdings(codes: Ints, value: Floats, loops: Bools) -> tuple[Ints, Floats]:
    """The codes of one layer, and their values with and without self-loops."""
    low, high = int(codes.min()), int(codes.max())
    holders = np.arange(low, high + 1) if high - low < len(codes) else np.unique(codes)
    position = codes - low if high - low < len(codes) else holders.searchsorted(codes)
    held = np.bincount(position, value) if high > low else value.sum(keepdims=True)
    return holders, np.stack([held, held - np.bincount(position[loops], value[loops], len(held))])


def _confirmed(rows: Rows, role: str, suspect: Ints) -> set[str]:
    """The suspects that equal the sum of the rest for most partners, and for enough of them."""
    codes = rows.keys[role]
    _, group = np.unique(combined([keys for other, keys in rows.keys.items() if other != role]), return_inverse=True)
    is_suspect = codes.index == suspect
    others = np.where(is_suspect, 0.0, rows.value)
    rest = np.bincount(group, others)
    largest = np.zeros(len(rest))
    np.maximum.at(largest, group, others)
    # Being equal to one other value shows a copy, not a sum.
    telling = is_suspect & (largest < (1 - 2 * _TOLERANCE) * rest)[group]
    code, value = codes.index[telling], rows.value[telling]
    matches = abs(value - rest[group[telling]]) <= _TOLERANCE * value
    return {
        codes.names[position]
        for position in np.unique(code[matches]).tolist()
        if matches[code == position].mean() >= 0.5 and len(np.unique(value[matches & (code == position)])) >= _ENOUGH
    }
