"""Noticing a total, such as the world, among the codes: it would count everything twice."""

from collections.abc import Mapping
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from triads_cli.data.arrays import Bools, Floats, Ints
from triads_cli.errors import InputError
from triads_cli.ingest.codes import combined, holds, is_total_name, used
from triads_cli.ingest.ledger import Rows
from triads_cli.ingest.spec import InputRequest
from triads_cli.text import listing, quoted

_TOLERANCE = 1e-3
_NEAR_HALF = 0.05  # leaves room for rounding and suppressed cells
_ENOUGH = 4  # different sums that a code must match before that is no accident


def without_named_totals(rows: Rows, request: InputRequest) -> Rows:
    if request.spec.totals == "keep":
        return rows
    names = {role: rows[role].categories for roles in request.summable.values() for role in roles}
    return _without(rows, {role: set(filter(is_total_name, names[role])) for role in names}, request, "by its name")


def without_summed_totals(rows: Rows, request: InputRequest) -> Rows:
    """The rows must be sorted and unique. A node that is a total as a source goes as a target too, and vice versa."""
    if request.spec.totals == "keep" or not rows.weighted or not len(rows):
        return rows
    kin = {role: roles for roles in request.summable.values() for role in roles}
    sums = dict(zip(kin, (find_sums(rows, role) for role in kin), strict=True))
    totals = {role: {code for other in roles for code in sums[other]} for role, roles in kin.items()}
    return _without(rows, totals, request, "since it equals the sum of the rest")


def _without(rows: Rows, totals: Mapping[str, set[str]], request: InputRequest, evidence: str) -> Rows:
    """`totals` has the suspected codes of each role."""
    marks = {role: holds(rows[role], codes.__contains__) for role, codes in totals.items() if codes}
    if not marks:
        return rows
    marked = np.logical_or.reduce(list(marks.values()))
    if request.spec.totals == "refuse" and marked.any():
        raise _refusal(rows, rows.first(marked), marks, request, evidence)
    return rows.drop({"totals": marked})


def _refusal(rows: Rows, row: int, marks: Mapping[str, Bools], request: InputRequest, evidence: str) -> InputError:
    role = next(role for role in marks if marks[role][row])
    code, keep = rows[role][row], request.option("totals", "keep")
    found = sorted({code for role in marks for code in used(rows[role][marks[role]])})
    message = (
        f"{rows.place(row)}: the {role} {quoted(code)} looks like a total, {evidence}, and would count everything "
        f"twice. Leave out {listing(found)} with {request.option('totals', 'drop')}, or say {keep}."
    )
    if len(found) > 1:
        kin = next(roles for roles in request.kinds.values() if role in roles)
        only_this = [request.option("where", f"{each}!={code}") for each in kin if code in used(rows[each])]
        message += f" To leave out one and keep the rest, use {keep} with, say, {' '.join(only_this)}."
    return InputError(message)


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
        suspect = np.full(len(rows), -1, rows[role].codes.dtype)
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
    layers, codes = rows[rows.keys[0]], rows[role]
    starts = layers.codes.searchsorted(np.arange(len(layers.categories), dtype=layers.codes.dtype)).tolist()
    spans = [slice(start, stop) for start, stop in pairwise([*starts, len(rows)]) if stop > start]
    each = [_Holdings(span, *_summed(codes.codes[span], rows.value[span], loops[span])) for span in spans]
    if role != rows.keys[0]:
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
    codes = rows[role]
    _, group = np.unique(combined(rows[other] for other in rows.keys if other != role), return_inverse=True)
    is_suspect = codes.codes == suspect
    others = np.where(is_suspect, 0.0, rows.value)
    rest = np.bincount(group, others)
    largest = np.zeros(len(rest))
    np.maximum.at(largest, group, others)
    # Being equal to one other value shows a copy, not a sum.
    telling = is_suspect & (largest < (1 - 2 * _TOLERANCE) * rest)[group]
    code, value = codes.codes[telling], rows.value[telling]
    matches = abs(value - rest[group[telling]]) <= _TOLERANCE * value
    return {
        codes.categories[position]
        for position in np.unique(code[matches]).tolist()
        if matches[code == position].mean() >= 0.5 and len(np.unique(value[matches & (code == position)])) >= _ENOUGH
    }
