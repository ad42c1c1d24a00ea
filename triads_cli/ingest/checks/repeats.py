"""Rows that repeat the same codes: what tells them apart, and whether they may be added up."""

import re
from dataclasses import replace

import numpy as np

from triads_cli.data.arrays import Bools
from triads_cli.errors import InputError
from triads_cli.ingest.checks.totals import sums_among
from triads_cli.ingest.codes import Codes, is_total_name, used
from triads_cli.ingest.ledger import Rows
from triads_cli.ingest.spec import Condition, InputRequest, folded
from triads_cli.text import listing, quoted

_MEASURE = re.compile(
    r"(trade ?|stk ?)?(flows?|direction|units?( of)?( measure)?|uom|currency|measure|element|indicators?|variable)"
    r"( ?(code|desc|description|name|type|id))?"
)
_REPORTER = re.compile(r"(?!.*(partner|orig|export|source|from|suppl|sell|send|vendor)).*(report|declar|country|geo)")
_PERIOD = re.compile(r"(ref ?|time ?)?(year|yr|period|month|quarter|date|time|jaar|perioden|jahr)( ?(code|id))?")
_IMPORT = re.compile(
    r"(re-?|gross )?imp(orts?|\.)?( (value|quantity))?|invoer|einfuhr(en)?|importa[tcz]ion\w*", re.IGNORECASE
)
_EXPORT = re.compile(
    r"(re-?|gross )?exp(orts?|\.)?( (value|quantity))?|uitvoer|ausfuhr(en)?|e[xs]porta[tcz]ion\w*", re.IGNORECASE
)
_CURRENCY = re.compile(r"\b(m?eur(os?)?|m?usd|dollars?|gbp|chf|jpy|cny)\b|[€$£]")
_MONEY = re.compile(rf"\b(value|waarde|wert|valeur|valor)\b|{_CURRENCY.pattern}")
_QUANTITY = re.compile(r"\b(quantity|qty|volume|hoeveelheid|menge)\b")
_MASS = re.compile(r"\b(weight|gewicht|kg|t|tonnes|tons)\b")
_TOTAL_PART = re.compile(r"(total|all|totaal)\b(?! other).*|_T", re.IGNORECASE)
_MOST_KINDS = 50  # values of a column that classifies rows, as opposed to one that numbers them


def without_repeats(rows: Rows, request: InputRequest) -> Rows:
    """Sort the rows. Add up those with the same keys if the user says so, and if they measure the same thing."""
    rows, repeats = rows.sorted()
    if request.spec.duplicates != "sum" and repeats.any():
        raise _refusal(rows, repeats, request)
    if not request.is_download(rows.files[0].table.headings):  # a publisher's entry has made these checks
        if repeats.any():
            rows, repeats = _summable(rows, repeats, request)
        _check_measures(rows, request)
    return rows.merged(repeats, "added to another row")


def _differing(column: Codes, repeats: Bools) -> Bools:
    """Mark the repeats whose code in this column is not that of the row before."""
    return np.asarray(repeats & (column.codes != np.roll(column.codes, 1)))


def _values(column: Codes, differing: Bools) -> list[str]:
    """List the codes of the marked rows and of the rows before them, with the empty code last."""
    return sorted(used(column[differing | np.roll(differing, -1)]), key=lambda value: not value)


def _has_both_directions(values: list[str]) -> bool:
    in_words = any(map(_IMPORT.fullmatch, values)) and any(map(_EXPORT.fullmatch, values))
    return in_words or {"X", "M"} <= set(values) <= {"X", "M", "RX", "RM"}


def _has_money_and_quantities(values: list[str]) -> bool:
    others = [value for value in map(folded, values) if not _MONEY.search(value)]
    return 0 < len(others) < len(values) and all(_QUANTITY.search(other) or _MASS.search(other) for other in others)


def _describes_another_column(rows: Rows, heading: str, values: list[str], request: InputRequest) -> bool:
    """Whether this is the unit of a quantity beside the value, or an invoice's currency beside a value in euros."""
    name, own = folded(heading), folded(rows.heading(request.value_role))
    if name.startswith("currency"):
        return bool(_CURRENCY.search(own))
    has_quantity = any(map(_QUANTITY.search, map(folded, rows.files[0].table.headings))) and not _QUANTITY.search(own)
    return name.startswith(("unit", "uom")) and has_quantity and not any(_MONEY.search(folded(v)) for v in values)


def _is_measure(rows: Rows, heading: str, values: list[str], request: InputRequest) -> bool:
    """Whether a column tells the flows, units or measures of the values apart."""
    if _has_both_directions(values):
        return True
    if len(values) > _MOST_KINDS or _describes_another_column(rows, heading, values, request):
        return False
    return bool(_MEASURE.fullmatch(folded(heading))) or _has_money_and_quantities(values)


def _select_one(rows: Rows, heading: str, values: list[str], request: InputRequest) -> str:
    """Advise keeping one value of a column, and say what that assumes."""
    value = min(
        values, key=lambda value: (not (_EXPORT.fullmatch(value) or value == "X"), "value" not in folded(value))
    )
    advice = f"Select one, as with {request.option('where', f'{heading}={value}')}"
    if not request.is_network:
        return f"{advice}."
    source, target = quoted(rows.heading("source")), quoted(rows.heading("target"))
    return (
        f"{advice}. That assumes that in those rows {source} supplies {target}; "
        "if they are a reporter's imports, swap the source and target columns."
    )


def _check_measures(rows: Rows, request: InputRequest) -> None:
    """Refuse rows whose flow runs from the target to the source, and warn of rows in several units or measures."""
    source, target = rows.heading("source"), rows.heading("target")
    from_partner = "partner" in folded(source) and _REPORTER.match(folded(target))
    wrong_way, letter = (_EXPORT, "X") if from_partner else (_IMPORT, "M")
    chosen = {folded(Condition.parse(text).column) for text in request.spec.where}
    for heading, column in rows.spare_columns(lambda name: folded(name) in chosen or _MEASURE.fullmatch(folded(name))):
        values = list(filter(None, used(column)))
        backwards = [
            value for value in values if wrong_way.fullmatch(value) or (value == letter and "flow" in folded(heading))
        ]
        if backwards and (from_partner or _REPORTER.match(folded(source))):
            remedy = "Swap the source and target columns. If it is the supplier after all, call it exporter."
            if backwards != values:
                remedy = _select_one(rows, heading, [value for value in values if value not in backwards], request)
            raise InputError(
                f"{rows.name}: with {quoted(source)} as the source, the rows whose {quoted(heading)} is "
                f"{listing(backwards)} would be reversed. {remedy}"
            )
        if len(values) > 1 and _is_measure(rows, heading, values, request):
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
        if _is_measure(rows, heading, values, request):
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
    """Advise on repeated rows. `differences` has the other columns in which they differ, with their values."""
    add_up = f"add them up with {request.option('duplicates', 'sum')}"
    if not differences:
        return (
            f"No other column of codes tells them apart. Remove the repeats, or {add_up}, "
            "which assumes that they are separate amounts and no copies."
        )
    told = ", ".join(f"{quoted(heading)} ({listing(values, 2)})" for heading, values in list(differences.items())[:6])
    for heading, values in differences.items():
        if _is_measure(rows, heading, values, request):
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
