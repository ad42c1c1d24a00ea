"""The steps from loaded rows to sorted, unique rows with positive values, in their order."""

import numpy as np

from triads_cli.data.arrays import Bools
from triads_cli.errors import InputError
from triads_cli.ingest.checks.doubts import refuse_cutting, refuse_undirected, warn_of_letter_case
from triads_cli.ingest.checks.repeats import without_repeats
from triads_cli.ingest.checks.totals import refuse_mixed_levels, without_named_totals, without_summed_totals
from triads_cli.ingest.codes import holds, renamed
from triads_cli.ingest.concordances import apply_concordance, read_concordance
from triads_cli.ingest.ledger import Rows
from triads_cli.ingest.readers.cells import SPREADSHEET_ERRORS, as_text
from triads_cli.ingest.spec import InputRequest
from triads_cli.text import listing, quoted

_NO_CODE = {"", *SPREADSHEET_ERRORS}
_SMALLEST, _LARGEST = 1e-30, 1e30  # sampled weights are float32, and need room around the observed ones


def checked(rows: Rows, request: InputRequest) -> Rows:
    """Check the rows and sort them. Each step refuses the input, or follows the policy that the user chose."""
    for step in (without_named_totals, _without_missing, _without_negative, without_repeats, without_summed_totals):
        rows = step(rows, request)
    refuse_mixed_levels(rows, request)
    if request.is_network:
        refuse_undirected(rows, request)
    return rows


def coarsened(rows: Rows, request: InputRequest) -> Rows:
    """Apply the concordances in their order, then cut the activities' codes, and add up what falls together."""
    concordances, digits = request.spec.concordances, request.spec.digits
    if not len(rows) or not (concordances or digits):
        return rows
    for entry in concordances:
        if entry.kind not in request.kinds:
            raise InputError(
                f"{entry.file}: {request.section} have no codes of the kind {quoted(entry.kind)}. "
                f"Set its `kind` to one of {listing(request.summable)}."
            )
        rows = apply_concordance(rows, read_concordance(entry, request.section), request.kinds[entry.kind])
    if digits:
        refuse_cutting(rows, digits, request)
        rows = rows.assign(activity=renamed(rows["activity"], lambda code: code[:digits]))
    rows, repeats = rows.sorted()
    return rows.merged(repeats, "merged under a coarser code")


def finished(rows: Rows, request: InputRequest) -> Rows:
    """Drop what carries nothing from one code to another."""
    minimum = request.spec.min_weight
    if minimum and not rows.weighted:
        raise InputError(
            f"{rows.name} has no weights to compare with {request.option('min_weight', f'{minimum:g}')}. "
            f"Leave that out, or say {request.column_option('weight')}."
        )
    rows = rows.drop(
        {"self-loops": rows.self_loops(), "zeros": rows.value == 0, "below the minimum": rows.value < minimum}
    )
    if not len(rows):
        lost = ", ".join(f"{loss.item}: {loss.rows:,}" for loss in rows.ledger()[1:-1])
        raise InputError(
            f"{rows.name}: none of the {rows.count_read:,} rows is left ({lost}). "
            "Check the choice of columns, the filters and the minimum."
        )
    _refuse_extremes(rows, request)
    warn_of_letter_case(rows, request)
    return rows


def _without_missing(rows: Rows, request: InputRequest) -> Rows:
    no_code = np.zeros(len(rows), bool)
    for role in rows.keys:
        no_code |= holds(rows[role], _NO_CODE.__contains__)
    unknown = np.isnan(rows.value)
    # A matrix often leaves its diagonal blank, and no self-loop is used anyway.
    blank_diagonal = unknown & rows.self_loops() if request.matrix else np.zeros(len(rows), bool)
    missing = no_code | (unknown & ~blank_diagonal)
    if request.spec.missing != "drop" and missing.any():
        problem = _what_is_missing(rows, rows.first(missing), request.value_role)
        raise _refusal(rows, missing, problem, request.option("missing", "drop"))
    return rows.drop({"self-loops": blank_diagonal, "missing codes": no_code, "missing values": unknown})


def _what_is_missing(rows: Rows, row: int, value_role: str) -> str:
    role = next((role for role in rows.keys if rows[role][row] in _NO_CODE), value_role)
    if role in rows.keys:
        cell, wanted = rows.code(role, row), "code"
    else:  # the text of numbers is not kept, so read it again
        file, position = rows.locate(row)
        _, (cells,) = file.table.read([], [file.positions[role]])
        cell, wanted = as_text(cells[position].as_py()), "finite number"
    if cell in SPREADSHEET_ERRORS:
        return f"the {role} is {quoted(cell)}, which is the error of a spreadsheet's formula"
    return f"the {role} is {quoted(cell)}, which is not a {wanted}" if cell else f"the {role} is empty"


def _without_negative(rows: Rows, request: InputRequest) -> Rows:
    negative = rows.value < 0
    if request.spec.negative != "drop" and negative.any():
        problem = f"the {request.value_role} {rows.value[rows.first(negative)]:.15g} is negative"
        raise _refusal(rows, negative, problem, request.option("negative", "drop"))
    return rows.drop({"negative values": negative})


def _refusal(rows: Rows, marked: Bools, problem: str, option: str) -> InputError:
    count = int(marked.sum())
    such = f"all {count:,} such rows" if count > 1 else "the row"
    return InputError(f"{rows.place(rows.first(marked))}: {problem}. Correct it, or leave out {such} with {option}.")


def _refuse_extremes(rows: Rows, request: InputRequest) -> None:
    if rows.value.min() < _SMALLEST or rows.value.max() > _LARGEST:
        row = rows.first((rows.value < _SMALLEST) | (rows.value > _LARGEST))
        raise InputError(
            f"{rows.place(row)}: the {request.value_role} {rows.value[row]:g} lies outside {_SMALLEST:g} to "
            f"{_LARGEST:g}. Use another unit, or drop tiny values with {request.option('min_weight', _SMALLEST)}."
        )
