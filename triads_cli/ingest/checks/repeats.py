"""Rows that repeat the same codes: what tells them apart, and whether they may be added up."""

import re
from dataclasses import replace

import numpy as np

from triads_cli.data.arrays import Bools
from triads_cli.errors import InputError
from triads_cli.ingest.checks.totals import sums_among
from triads_cli.ingest.codes import Codes, is_total_name, used
from triads_cli.ingest.ledger import Rows
from triads_cli.ingest.spec import InputRequest, folded
from triads_cli.text import listing, quoted

_MEASURE = re.compile(
    r"(trade ?|stk ?)?(flows?|direction|units?( of)?( measure)?|uom|currency|measure|element|indicators?|variable)"
    r"( ?(code|desc|description|name|type|id))?"
)
_REPORTER = re.compile(r"(?!.*(partner|orig|export|source|from)).*(report|declar|country|geo)")
_PERIOD = re.compile(r"(ref ?|time ?)?(year|yr|period|month|quarter|date|time|jaar|perioden|jahr)( ?(code|id))?")
_IMPORT = re.compile(r"(re-?)?imports?( (value|quantity))?|imp|invoer", re.IGNORECASE)
_EXPORT = re.compile(r"(re-?)?exports?( (value|quantity))?|exp|uitvoer", re.IGNORECASE)
_TOTAL_PART = re.compile(r"(total|all|totaal)\b(?! other).*|_T", re.IGNORECASE)
_MOST_KINDS = 50  # values of a column that classifies rows, as opposed to one that numbers them


def without_repeats(rows: Rows, request: InputRequest) -> Rows:
    """Sort the rows. Add up those with the same keys if the user says so, and if they measure the same thing."""
    rows, repeats = rows.sorted()
    if request.spec.duplicates != "sum" and repeats.any():
        raise _refusal(rows, repeats, request)
    if not request.is_download(rows.files[0].table.headings):  # whose entry has seen to this
        if repeats.any():
            rows, repeats = _summable(rows, repeats, request)
        _check_measures(rows, request)
    return rows.merged(repeats, "added to another row")


def _differing(column: Codes, repeats: Bools) -> Bools:
    """The repeats whose code in this column is not that of the row before."""
    return np.asarray(repeats & (column.codes != np.roll(column.codes, 1)))


def _values(column: Codes, differing: Bools) -> list[str]:
    return sorted(used(column[differing | np.roll(differing, -1)]), key=lambda value: not value)


def _has_both_directions(values: list[str]) -> bool:
    return any(map(_IMPORT.fullmatch, values)) and any(map(_EXPORT.fullmatch, values))


def _is_measure(heading: str, values: list[str]) -> bool:
    """Whether a column tells flows, units or measures apart."""
    return (bool(_MEASURE.fullmatch(folded(heading))) and len(values) <= _MOST_KINDS) or _has_both_directions(values)


def _select_one(rows: Rows, heading: str, values: list[str], request: InputRequest) -> str:
    """Advice to keep one value of a column, with what that assumes."""
    value = min(
        values, key=lambda value: (not (_EXPORT.fullmatch(value) or value == "X"), "value" not in folded(value))
    )
    advice = f"Select one, as with {request.option('where', f'{heading}={value}')}"
    if not request.is_network:
        return f"{advice}."
    file = rows.files[0]
    source, target = (quoted(file.table.heading(file.positions[end])) for end in ("source", "target"))
    return (
        f"{advice}. That assumes that in those rows {source} supplies {target}; "
        "if they are a reporter's imports, swap the source and target columns."
    )


def _check_measures(rows: Rows, request: InputRequest) -> None:
    """Even rows that repeat no link may be imports, or in several units."""
    file = rows.files[0]
    source = file.table.heading(file.positions["source"]) if request.is_network else ""
    for heading, column in rows.spare_columns(lambda heading: _MEASURE.fullmatch(folded(heading))):
        values = list(filter(None, used(column)))
        imports = [
            value for value in values if _IMPORT.fullmatch(value) or (value == "M" and "flow" in folded(heading))
        ]
        if imports and _REPORTER.match(folded(source)):
            remedy = "Swap the source and target columns. If it is the supplier after all, call it exporter."
            raise InputError(
                f"{rows.name}: with {quoted(source)} as the source, the rows whose {quoted(heading)} is "
                f"{listing(imports)} would be reversed. "
                f"{remedy if imports == values else _select_one(rows, heading, values, request)}"
            )
        if 1 < len(values) <= _MOST_KINDS:
            request.warnings.append(
                f"The rows differ in {quoted(heading)} ({listing(values, 4)}), and are analysed together as if they "
                f"measured the same. {_select_one(rows, heading, values, request)}"
            )


def _summable(rows: Rows, repeats: Bools, request: InputRequest) -> tuple[Rows, Bools]:
    """Refuse to add up different measures, and treat a total beside its parts as the user's policy says."""
    totals = np.zeros(len(rows), bool)
    link = np.cumsum(~repeats)
    for heading, column in rows.spare_columns():
        if not (differing := _differing(column, repeats)).any():
            continue
        values = _values(column, differing)
        if _is_measure(heading, values):
            raise InputError(
                f"{rows.place(rows.first(differing))}: rows that differ in {quoted(heading)} ({listing(values, 4)}) "
                f"measure different things, and are never added up. {_select_one(rows, heading, values, request)}"
            )
        if request.spec.totals == "keep":
            continue
        found = {
            value
            for value in values
            if is_total_name(value) or (len(values) <= _MOST_KINDS and _TOTAL_PART.fullmatch(value))
        }
        if not found and rows.weighted and len(values) > 2:
            parts, again = replace(rows.assign(part=column), keys=("part", *rows.keys)).sorted()
            found = sums_among(parts.merged(again, ""), "part")
        if found:
            is_total = np.asarray(column.isin(list(found)))
            is_total = is_total & np.isin(link, link[~is_total])
            if request.spec.totals != "drop" and is_total.any():
                raise InputError(
                    f"{rows.place(rows.first(is_total))}: {listing(sorted(found))} in {quoted(heading)} looks like the "
                    f"total of the other rows, and would count them twice. Take it alone with "
                    f"{request.option('where', f'{heading}={min(found)}')}, or the others with "
                    f"{request.option('totals', 'drop')}. If it is no total, say {request.option('totals', 'keep')}."
                )
            totals |= is_total
    return rows.drop({"totals": totals}).sorted() if totals.any() else (rows, repeats)


def _refusal(rows: Rows, repeats: Bools, request: InputRequest) -> InputError:
    row = rows.first(repeats)
    differences = {
        heading: _values(column, differing)
        for heading, column in rows.spare_columns()
        if (differing := _differing(column, repeats)).any()
    }
    codes = ", ".join(f"{role} {quoted(rows.code(role, row))}" for role in rows.keys)
    earlier = rows.place(row - 1).removeprefix(f"{rows.locate(row)[0].table.name}, ")
    remedy = _remedy(rows, dict(sorted(differences.items(), key=lambda item: len(item[1]))), request)
    return InputError(
        f"{rows.place(row)} repeats the {codes} of {earlier} (repeated rows in all: {int(repeats.sum()):,}). {remedy}"
    )


def _remedy(rows: Rows, differences: dict[str, list[str]], request: InputRequest) -> str:
    """`differences` has the other columns in which repeated rows differ, with their values."""
    add_up = f"add them up with {request.option('duplicates', 'sum')}"
    if not differences:
        return (
            f"No other column of codes tells them apart. Remove the repeats, or {add_up}, "
            "which assumes that they are separate amounts and no copies."
        )
    told = ", ".join(f"{quoted(heading)} ({listing(values, 2)})" for heading, values in list(differences.items())[:6])
    for heading, values in differences.items():
        if _is_measure(heading, values):
            return f"Such rows differ in {told}. {_select_one(rows, heading, values, request)}"
    periods = [
        heading
        for heading, values in differences.items()
        if _PERIOD.fullmatch(folded(heading)) or all(re.fullmatch(r"(19|20)\d\d", value) for value in values)
    ]
    heading = (periods or list(differences))[0]
    select = f"some, as in {request.option('where', f'{heading}={differences[heading][0]}')}"
    first = f"Select {select}"
    if periods and request.is_network and "period" not in rows.keys:
        first = f"Analyse each period apart with {request.column_option('period', heading)}, or select {select}"
    return (
        f"Such rows differ in {told}. {first}. "
        f"Or {add_up}, which assumes that they are parts of one amount, in one unit and one direction."
    )
