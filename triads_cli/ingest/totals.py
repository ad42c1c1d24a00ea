"""Noticing a total, such as the world, among the codes: it would count everything twice."""

import re
from collections.abc import Mapping
from functools import partial

import numpy as np

from triads_cli.data.arrays import Bools
from triads_cli.errors import InputError
from triads_cli.ingest.request import InputRequest
from triads_cli.ingest.rows import Rows
from triads_cli.ingest.sums import find_sums
from triads_cli.ingest.threads import in_threads
from triads_cli.text import listing, quoted

_TOTAL = r"((grand|sub|world)[\W_]*)?totals?"
_WHOLES = r"(world|trade|exports|imports|products|commodities|items|goods|countries|partners|sectors|industries)"
# Any other word after "Total" may well make the name of a firm.
_TOTAL_FORMS = (
    rf"{_TOTAL}|world|wld|w00|all|sum",
    rf"(total|all)[\W_]+{_WHOLES}",
    rf"(all[\W_]+)?{_WHOLES}[\W_]+total",
    rf"{_TOTAL}[\W_]+((of|for)[\W_]+)?all([\s_].*)?",
    rf"{_TOTAL}\s*[(\[][^()\[\]]*[)\]]",
)
_TOTAL_NAME = re.compile(rf"[\W_]*({'|'.join(_TOTAL_FORMS)})[\W_]*", re.IGNORECASE)


def is_total_name(code: str) -> bool:
    return _TOTAL_NAME.fullmatch(code) is not None


def without_named_totals(rows: Rows, request: InputRequest) -> Rows:
    if request.spec.totals == "keep":
        return rows
    names = {role: rows.keys[role].names for roles in request.summable.values() for role in roles}
    return _without(rows, {role: set(filter(is_total_name, names[role])) for role in names}, request, "by its name")


def without_summed_totals(rows: Rows, request: InputRequest) -> Rows:
    """The rows must be sorted and unique. A node that is a total as a source goes as a target too, and vice versa."""
    if request.spec.totals == "keep" or not rows.weighted or not len(rows):
        return rows
    kin = {role: roles for roles in request.summable.values() for role in roles}
    sums = dict(zip(kin, in_threads(partial(find_sums, rows), kin), strict=True))
    totals = {role: {code for other in roles for code in sums[other]} for role, roles in kin.items()}
    return _without(rows, totals, request, "since it equals the sum of the rest")


def _without(rows: Rows, totals: Mapping[str, set[str]], request: InputRequest, evidence: str) -> Rows:
    """`totals` has the suspected codes of each role."""
    marks = {role: rows.keys[role].where(codes.__contains__) for role, codes in totals.items() if codes}
    if not marks:
        return rows
    marked = np.logical_or.reduce(list(marks.values()))
    if request.spec.totals == "refuse" and marked.any():
        raise _refusal(rows, rows.first(marked), marks, request, evidence)
    return rows.drop({"totals": marked})


def _refusal(rows: Rows, row: int, marks: Mapping[str, Bools], request: InputRequest, evidence: str) -> InputError:
    role = next(role for role in marks if marks[role][row])
    code, keep = rows.keys[role][row], request.option("totals", "keep")
    found = sorted({code for role in marks for code in rows.keys[role].take(np.flatnonzero(marks[role])).used()})
    message = (
        f"{rows.place(row)}: the {role} {quoted(code)} looks like a total, {evidence}, and would count everything "
        f"twice. Leave out {listing(found)} with {request.option('totals', 'drop')}, or say {keep}."
    )
    if len(found) > 1:
        kin = next(roles for roles in request.kinds.values() if role in roles)
        only_this = [request.option("where", f"{each}!={code}") for each in kin if code in rows.keys[each].used()]
        message += f" To leave out one and keep the rest, use {keep} with, say, {' '.join(only_this)}."
    return InputError(message)
