"""Finding the codes whose values are the sum of the others' values."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from triads_cli.data.arrays import Bools, Floats, Ints
from triads_cli.ingest.rows import Rows, combined

_TOLERANCE = 1e-3
_NEAR_HALF = 0.05  # leaves room for rounding and suppressed cells
_ENOUGH = 4  # different sums that a code must match before that is no accident


class _Holdings(NamedTuple):
    """The codes of some consecutive rows, and the value that each holds."""

    rows: slice
    codes: Ints
    values: Floats  # two rows: with self-loops, and without


def find_sums(rows: Rows, role: str) -> set[str]:
    """The codes that equal the sum of the rest. The rows must be sorted and unique.

    One pass finds the codes with about half of a layer's value; only those are compared partner by partner.
    """
    loops = rows.self_loops()
    layers = _holdings_by_layer(rows, role, loops)
    found: set[str] = set()
    # The margin of a matrix includes what a country supplies to itself, while a world total leaves it out.
    for without_loops in range(1 + loops.any()):
        suspect = np.full(len(rows), -1, rows.keys[role].index.dtype)
        for layer in layers:
            values = layer.values[without_loops]
            if abs(values.max() - values.sum() / 2) < _NEAR_HALF * values.sum():
                suspect[layer.rows] = layer.codes[values.argmax()]
        examined = (suspect >= 0) & ~loops if without_loops else suspect >= 0
        if examined.any():
            found |= _confirmed(rows.select(examined), role, suspect[examined])
    return found


def _holdings_by_layer(rows: Rows, role: str, loops: Bools) -> list[_Holdings]:
    """One entry for each layer or year; or a single one, if the layers themselves are the codes in question."""
    layers, codes = next(iter(rows.keys.values())), rows.keys[role]
    starts = layers.index.searchsorted(np.arange(len(layers.names), dtype=layers.index.dtype)).tolist()
    spans = [slice(start, stop) for start, stop in pairwise([*starts, len(rows)]) if stop > start]
    each = [_Holdings(span, *_summed(codes.index[span], rows.value[span], loops[span])) for span in spans]
    if codes is not layers:
        return each
    return [_Holdings(slice(None), np.hstack([one.codes for one in each]), np.hstack([one.values for one in each]))]


def _summed(codes: Ints, value: Floats, loops: Bools) -> tuple[Ints, Floats]:
    low, high = int(codes.min()), int(codes.max())
    if high - low < len(codes):  # dense enough to spare the sort
        distinct, position = np.arange(low, high + 1), codes - low
    else:
        distinct, position = np.unique(codes, return_inverse=True)
    sums = np.bincount(position, value) if high > low else value.sum(keepdims=True)
    return distinct, np.stack([sums, sums - np.bincount(position[loops], value[loops], len(sums))])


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
