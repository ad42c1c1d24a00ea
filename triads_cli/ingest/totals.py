"""Noticing a total, such as the world, among the codes: it would count everything twice."""

import re
from collections.abc import Sequence

import numpy as np

from triads_cli.arrays import Floats, Ints
from triads_cli.ingest.arrow import in_threads
from triads_cli.ingest.codes import Codes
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


def find_sums(rows: Rows, roles: Sequence[str]) -> dict[str, set[str]]:
    """For each role, the codes that equal the sum of the rest. The rows must be unique."""
    found = dict(zip(roles, in_threads(lambda role: _sums_of_the_rest(rows, role), roles), strict=True))
    # A world total leaves out what a country supplies to itself, while the margin of a matrix includes it.
    loops = rows.self_loops()
    if rows.value[loops].sum() > _TOLERANCE * rows.value.sum() and loops.any():
        abroad = find_sums(rows.take(~loops), roles)
        found = {role: found[role] | abroad[role] for role in roles}
    return found


def _sums_of_the_rest(rows: Rows, role: str) -> set[str]:
    """One pass finds the codes with about half of a layer's value; only those are compared partner by partner."""
    slices, codes = next(iter(rows.keys.values())), rows.keys[role]
    if codes is slices:
        slices = Codes.constant("", len(rows))
    suspects = _holders_of_half(slices, codes, rows.value)
    if (suspects < 0).all():
        return set()
    suspect = suspects[slices.index]
    return _confirmed(rows.take(suspect >= 0), role, suspect[suspect >= 0])


def _holders_of_half(slices: Codes, codes: Codes, value: Floats) -> Ints:
    """For each slice, the code that holds about half of its value, or -1."""
    cell, cells = combined([slices, codes]), None
    if len(slices.names) * len(codes.names) > 4 * len(value):  # too sparse for a table of every pair
        cells, cell = np.unique(cell, return_inverse=True)
    held = np.bincount(cell, value)
    slice_of, code_of = np.divmod(np.arange(len(held)) if cells is None else cells, len(codes.names))
    whole = np.bincount(slice_of, held)[slice_of]
    half = np.flatnonzero(abs(held - whole / 2) < 0.05 * whole)
    half = half[held[half].argsort(kind="stable")]  # of two such codes, the larger is written last
    holders = np.full(len(slices.names), -1, np.int32)
    holders[slice_of[half]] = code_of[half]
    return holders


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
