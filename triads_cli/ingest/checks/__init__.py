"""The steps from loaded rows to sorted, unique rows with positive values, and the shorter checks among them."""

import re
from collections.abc import Iterable

import numpy as np

from triads_cli.data.arrays import Bools, Ints
from triads_cli.errors import InputError
from triads_cli.ingest.checks.repeats import without_repeats
from triads_cli.ingest.checks.totals import refuse_mixed_levels, without_named_totals, without_summed_totals
from triads_cli.ingest.codes import case_twins, holds, parents, renamed, used
from triads_cli.ingest.concordances import apply_concordance
from triads_cli.ingest.ledger import Rows
from triads_cli.ingest.readers.cells import NO_CODE, SPREADSHEET_ERRORS, as_text
from triads_cli.ingest.readers.tables import Table
from triads_cli.ingest.spec import InputRequest
from triads_cli.text import listing, quoted

# How KONECT, SNAP and Matrix Market say so.
_UNDIRECTED = re.compile(r"%+\s*(sym\b|MatrixMarket.*symmetric)|[#%]\s*undirected\b", re.IGNORECASE)
_TELLING_LINKS = 20  # fewer may well run one way by chance
_SMALLEST, _LARGEST = 1e-30, 1e30  # sampled weights are float32, and need room around the observed ones


def checked(rows: Rows, request: InputRequest) -> Rows:
    """Check the rows and sort them. Each step refuses the input, or follows the policy that the user chose."""
    for step in (without_named_totals, _without_missing, _without_negative, without_repeats, without_summed_totals):
        rows = step(rows, request)
    refuse_mixed_levels(rows, request)
    if request.is_network:
        _refuse_undirected(rows, request)
    return rows


def coarsened(rows: Rows, request: InputRequest) -> Rows:
    """Apply the concordances in their order, then cut the activities' codes, and add up what falls together."""
    concordances, digits = request.spec.concordances, request.spec.digits
    if not len(rows) or not (concordances or digits):
        return rows
    for entry in concordances:
        rows = apply_concordance(rows, entry, request)
    if digits:
        _refuse_cutting(rows, digits, request)
        rows = rows.assign(activity=renamed(rows["activity"], lambda code: code[:digits]))
    rows, repeats = rows.sorted()
    return rows.merged(repeats, "merged under a coarser code")


def finished(rows: Rows, request: InputRequest) -> Rows:
    """Drop self-loops, zeros and light rows, and check what is left."""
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
    _warn_of_letter_case(rows, request)
    return rows


def _without_missing(rows: Rows, request: InputRequest) -> Rows:
    no_code = rows.holding(rows.keys, NO_CODE.__contains__)
    unknown = np.isnan(rows.value)
    # A matrix often leaves its diagonal blank, and no self-loop is used anyway.
    blank_diagonal = unknown & rows.self_loops() if request.matrix else np.zeros(len(rows), bool)
    missing = no_code | (unknown & ~blank_diagonal)
    if request.spec.missing != "drop" and missing.any():
        problem = _what_is_missing(rows, rows.first(missing), request.value_role)
        raise _refusal(rows, missing, problem, request.option("missing", "drop"))
    return rows.drop({"self-loops": blank_diagonal, "missing codes": no_code, "missing values": unknown})


def _what_is_missing(rows: Rows, row: int, value_role: str) -> str:
    role = next((role for role in rows.keys if rows[role][row] in NO_CODE), value_role)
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


def refuse_declared_undirected(table: Table, request: InputRequest) -> None:
    """Refuse a list that says above its rows that it has no direction."""
    if not request.spec.directed and (title := next(filter(_UNDIRECTED.match, table.titles), None)):
        raise InputError(
            f"{table.name} is an undirected list, as its line {quoted(title)} says. {_direction_remedy(request)}"
        )


def _direction_remedy(request: InputRequest) -> str:
    return f"Triads need the direction of each link. If these do have one, say {request.option('directed', True)}."


def _refuse_undirected(rows: Rows, request: InputRequest) -> None:
    """Refuse links that all follow the order of their codes, and warn if all are returned."""
    if request.spec.directed:
        return
    is_link = ~rows.self_loops() & (rows.value > 0)
    source, target = rows["source"].codes[is_link], rows["target"].codes[is_link]
    if len(source) < _TELLING_LINKS:
        return
    if _follow_the_codes(source, target, rows["source"].categories):
        raise InputError(
            f"{rows.name} looks like an undirected list: all its {len(source):,} links follow the order of their "
            f"codes, and none is returned. {_direction_remedy(request)}"
        )
    if source.sum(dtype=np.int64) == target.sum(dtype=np.int64) and _is_symmetric(rows.select(is_link)):
        request.warnings.append(
            f"In {rows.name} every link is returned with the same weight, as in an undirected network. "
            "Only triads 8 and 13 can occur, and the directed model says nothing about it."
        )


def _follow_the_codes(source: Ints, target: Ints, names: Iterable[str]) -> bool:
    """Whether all links run from the lower code to the higher, or all the other way, and need not by nature."""
    lengths = np.fromiter(map(len, names), int)
    by_text, by_number = np.arange(len(lengths)), lengths.argsort(kind="stable").argsort()  # 9 before 10
    is_ordered = any(
        all(np.ptp(np.sign(rank[source[:end]] - rank[target[:end]])) == 0 for end in (5000, None))  # a first look
        for rank in (by_text, by_number)
    )
    # A tree, or sellers on one side and buyers on the other, may run one way by nature.
    return is_ordered and len(np.intersect1d(source, target)) >= 5 and len(source) > len(np.union1d(source, target))


def _is_symmetric(links: Rows) -> bool:
    mirrored = links.assign(source=links["target"], target=links["source"]).sorted()[0]
    return links.frame.reset_index(drop=True).equals(mirrored.frame.reset_index(drop=True))


def _warn_of_letter_case(rows: Rows, request: InputRequest) -> None:
    """Name the codes that differ only by letter case. They stay apart."""
    for kind, roles in request.kinds.items():
        if roles[0] in rows.keys and (twins := case_twins(used(*(rows[role] for role in roles)))):
            more = f" and {len(twins) - 5:,} more" if len(twins) > 5 else ""
            request.warnings.append(
                f"These codes of the {kind} differ only by letter case, and are kept apart: "
                f"{'; '.join(map(listing, twins[:5]))}{more}. If they mean the same, spell them alike."
            )


def _refuse_cutting(rows: Rows, digits: int, request: InputRequest) -> None:
    """Refuse to cut numeric codes of mixed length if some may have lost a zero, or may include others."""
    codes = [code for code in used(rows["activity"]) if code.isdecimal()]
    longest = max(map(len, codes), default=0)
    padded = {len(code) for code in codes if code.startswith("0")}

    def place(code: str) -> str:
        return rows.place(rows.first(holds(rows["activity"], code.__eq__)))

    for code in codes:
        if (longest - len(code)) % 2 and len(code) not in padded and longest > digits:
            raise InputError(
                f"{place(code)}: the activity {quoted(code)} is shorter than others, and may be {quoted('0' + code)} "
                f"without its leading zero, so it cannot be cut to {digits} digits. Save the codes as text with their "
                "zeros, or map them with a concordance."
            )
    for code, parent in zip(codes, parents(codes), strict=True):
        if parent >= 0 and request.spec.totals != "keep":
            raise InputError(
                f"{place(codes[parent])}: the activity {quoted(codes[parent])} may include {quoted(code)}, which would "
                f"be counted twice. Choose one level, as with {request.option('code_length', len(code))}, or say "
                f"{request.option('totals', 'keep')} if neither includes the other."
            )
