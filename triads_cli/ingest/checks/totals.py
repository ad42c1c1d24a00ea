"""Noticing totals among the codes, such as the world, the EU or a chapter: they would count their parts twice.

A total is known by its name or by its values. Values are compared context by context, where a context is all the keys
of a row but one: for a target, the same layer and source.
"""

from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np
import pandas as pd
import scipy  # which loads the slow scipy.optimize only when it is used

from triads_cli.data.arrays import Bools, Floats, Ints
from triads_cli.errors import InputError
from triads_cli.ingest.codes import Codes, blocks, holds, is_total_name, parents, used
from triads_cli.ingest.ledger import Rows
from triads_cli.ingest.spec import InputRequest
from triads_cli.text import listing, quoted

_TOLERANCE = 1e-3
_NEAR = 0.05  # for a first look at a code's whole value; leaves room for rounding and suppressed cells
_ENOUGH_SUMS = 4  # different sums that equal the whole rest, however round they are
_ENOUGH_BITS = 20  # a match that chance gives once in a million times
_GROUP_CELLS = 300_000  # the sample of contexts x codes in which groups are sought
_GROUP_CANDIDATES = 64  # the largest codes
_MOST_GROUP_CODES = 10_000
_FEW_MEMBERS = 10  # whose subsets can all be tried
_LEAST_SHARE = 0.25  # of a chapter's value; much smaller codes may always lie below it by chance
_ENOUGH_VALUES = 15  # different sums of headings, none of which exceeds its chapter


def without_named_totals(rows: Rows, request: InputRequest) -> Rows:
    """Apply the policy to codes such as World. A period's only commodity is a commodity, whatever its name."""
    if request.spec.totals == "keep":
        return rows
    marks = {role: holds(rows[role], is_total_name) for roles in request.summable.values() for role in roles}
    if marks[role := request.commodity_role].any():
        commodities = pd.Series(rows[role].codes).groupby(rows.period_numbers())
        marks[role] &= (commodities.transform("min") < commodities.transform("max")).to_numpy()
    return _without(rows, marks, request, "by its name")


def without_summed_totals(rows: Rows, request: InputRequest) -> Rows:
    """Apply the policy to codes whose values are sums. The rows must be sorted and unique."""
    if request.spec.totals == "keep" or not rows.weighted:
        return rows

    def without_sums_of_the_rest(rows: Rows) -> Rows:
        return _without(rows, _marks(rows, request, _sums_of_the_rest), request, "since it equals the sum of the rest")

    rows = without_sums_of_the_rest(rows)
    count = len(rows)
    rows = _without(rows, _marks(rows, request, _subtotals), request, "since it equals the sum of some others")
    return without_sums_of_the_rest(rows) if len(rows) < count else rows  # a subtotal hides the total above it


def refuse_mixed_levels(rows: Rows, request: InputRequest) -> None:
    """Refuse a commodity beside some of its parts: codes that start with it, and that never exceed it together."""
    role = request.commodity_role
    codes = rows[role].categories
    parent = parents(list(codes))
    if request.spec.totals == "keep" or not rows.weighted or parent.max(initial=-1) < 0:
        return
    sums = _sums_by(rows[role].codes, rows.value, len(codes))
    below = np.bincount(parent[parent >= 0], sums[parent >= 0], len(sums))
    is_chapter = np.array([code[-2:].isdecimal() and len(code) > 1 for code in codes])  # unlike sector 1 beside 10
    suspects = np.flatnonzero(is_chapter & (below > _LEAST_SHARE * sums) & (below <= (1 + _TOLERANCE) * sums))
    for suspect in suspects[np.argsort(-sums[suspects], kind="stable")[:3]]:
        family = np.append(suspect, np.flatnonzero((parent == suspect) & (sums > 0)))
        table = _sampled_contexts(rows.select(np.isin(rows[role].codes, family)), role, family)
        whole, total = table[:, 0], table[:, 1:].sum(axis=1)
        if (total <= (1 + _TOLERANCE) * whole).all() and len(np.unique(total)) >= _ENOUGH_VALUES:
            chapter, *headings = codes[family]
            raise InputError(
                f"{rows.name}: the {role} {quoted(chapter)} seems to include {listing(headings, 3)}, which would be "
                f"counted twice. Leave out one side, as with {request.option('where', f'{role}!={chapter}')} or "
                f"{request.option('code_length', len(chapter))}, or say {request.option('totals', 'keep')} if they "
                "do not overlap."
            )


def _spans(column: Codes) -> list[slice]:
    """Find the runs of a sorted column."""
    starts = column.codes.searchsorted(np.arange(len(column.categories), dtype=column.codes.dtype)).tolist()
    return [slice(start, stop) for start, stop in pairwise([*starts, len(column)]) if stop > start]


def _marks(rows: Rows, request: InputRequest, find: Callable[[Rows, str], set[str]]) -> dict[str, Bools]:
    """Mark, for each role, the rows of the codes that `find` gives in their period. A node counts at both ends."""
    kin = {role: roles for roles in request.summable.values() for role in roles}
    marks = {role: np.zeros(len(rows), bool) for role in kin}
    keys = tuple(key for key in rows.keys if key != "period")
    spans = _spans(rows["period"]) if "period" in rows.keys else [slice(None)]
    with ThreadPoolExecutor() as pool:
        for span in spans if len(rows) else ():
            period = replace(rows.select(span), keys=keys)
            found = dict(zip(kin, pool.map(partial(find, period), kin), strict=True))
            for role, roles in kin.items():
                if codes := {code for other in roles for code in found[other]}:
                    marks[role][span] = holds(period[role], codes.__contains__)
    return marks


def _without(rows: Rows, marks: Mapping[str, Bools], request: InputRequest, evidence: str) -> Rows:
    """Drop the marked totals if the user says so, or else refuse them, with `evidence` as the reason."""
    marked = np.logical_or.reduce(list(marks.values()))
    if not marked.any():
        return rows
    found = sorted({code for role in marks for code in used(rows[role][marks[role]])})
    if request.spec.totals == "drop":
        request.notes.append(f"Left out as totals: {listing(found)}.")
        return rows.drop({"totals": marked})
    row = rows.first(marked)
    role = next(role for role in marks if marks[role][row])
    code, keep = rows.code(role, row), request.option("totals", "keep")
    message = (
        f"{rows.place(row)}: the {role} {quoted(code)} looks like a total, {evidence}, and would count its parts "
        f"twice. Leave out {listing(found)} with {request.option('totals', 'drop')}, or say {keep} if it is none."
    )
    if len(found) > 1:
        kin = next(roles for roles in request.kinds.values() if role in roles)
        only_this = [request.option("where", f"{each}!={code}") for each in kin if code in used(rows[each])]
        message += f" To leave out one and keep the rest, use {keep} with, say, {' '.join(only_this)}."
    raise InputError(message)


def sums_among(rows: Rows, role: str) -> set[str]:
    """Find the totals and subtotals among one role's codes. The rows must be sorted and unique."""
    return _sums_of_the_rest(rows, role) | _subtotals(rows, role)


def _sums_of_the_rest(rows: Rows, role: str) -> set[str]:
    """Find the codes that equal the sum of all others.

    One pass finds the codes with about half of a layer's or year's value, and only those are compared.
    """
    codes, value, loops = rows[role].codes, rows.value, rows.self_loops()
    spans = [slice(0, len(rows))] if role == rows.keys[0] else _spans(rows[rows.keys[0]])
    halves = [_holder_of_half(codes[span], value[span], loops[span]) for span in spans]
    found = set()
    # The margin of a matrix includes what a country supplies to itself, while a world total leaves it out.
    for without_loops, suspects in enumerate(zip(*halves, strict=True)):
        if max(suspects) < 0 or (without_loops and not loops.any()):
            continue
        suspect = np.repeat(np.array(suspects, codes.dtype), [span.stop - span.start for span in spans])
        suspect[loops & bool(without_loops)] = -1
        is_whole = codes == suspect
        for code, whole, total, largest in _compared(rows, role, is_whole, np.where(is_whole, -1, suspect)):
            # Being equal to one other value shows a copy, not a sum.
            telling = largest < (1 - 2 * _TOLERANCE) * total
            whole, total, largest = whole[telling], total[telling], largest[telling]
            matches = abs(whole - total) <= _TOLERANCE * whole
            is_plain = 2 * matches.sum() >= len(matches) and len(np.unique(whole[matches])) >= _ENOUGH_SUMS
            if is_plain or _evidence(whole, total, largest, matches) >= _ENOUGH_BITS:
                found.add(code)
    return found


def _holder_of_half(codes: Ints, value: Floats, loops: Bools) -> list[int]:
    """Find the code with about half of the value, or -1: first with the self-loops, and then without."""
    distinct, position = np.arange(min(int(codes.max()) + 1, 8 * len(codes))), codes
    if len(distinct) <= codes.max():  # too sparse to count in place
        distinct, position = np.unique(codes, return_inverse=True)
    sums = _sums_by(position, value, len(distinct))
    variants = sums, sums - np.bincount(position[loops], value[loops], len(distinct))
    return [
        distinct[each.argmax()] if abs(each.max() - each.sum() / 2) < _NEAR * each.sum() else -1 for each in variants
    ]


def _compared(rows: Rows, role: str, is_whole: Bools, part_of: Ints) -> Iterator[tuple[str, Floats, Floats, Floats]]:
    """Yield each suspected whole with its values, and the sum and the largest of its parts in the same contexts.

    `part_of` gives for each row the code of which it would be a part, or -1.
    """
    if not is_whole.any():
        return

    def cells(marked: Bools, code: Ints) -> pd.DataFrame:
        return pd.DataFrame({"code": code[marked], "context": context[marked], "value": rows.value[marked]})

    context = rows.numbers(key for key in rows.keys if key != role)
    wholes = cells(is_whole & (rows.value > 0), rows[role].codes)
    parts = cells(part_of >= 0, part_of).groupby(["code", "context"])["value"].agg(["sum", "max"])
    both = wholes.join(parts, on=["code", "context"]).fillna(0.0)
    hits = ((both["value"] - both["sum"]).abs() <= _TOLERANCE * both["value"]).groupby(both["code"]).transform("any")
    for _, own in both[hits].groupby("code"):
        code = rows[role].categories[own["code"].iloc[0]]
        yield code, own["value"].to_numpy(), own["sum"].to_numpy(), own["max"].to_numpy()


def _last_digit(values: Floats) -> Floats:
    """Return the place value of each positive number's last digit that is not 0, within seven digits."""
    places = 10.0 ** (np.floor(np.log10(values))[:, None] - np.arange(7))
    is_round = abs(values[:, None] / places - np.round(values[:, None] / places)) < 1e-8
    is_round[:, -1] = True
    return np.asarray(places[np.arange(len(values)), is_round.argmax(axis=1)])


def _evidence(whole: Floats, total: Floats, largest: Floats, matches: Bools) -> float:
    """Measure in bits how unlikely the matches are by chance: 4428 + 6645 = 11073 says much, and 1 + 1 = 2 nothing.

    Contexts in which the parts have the same proportions count once, since one accident would explain them all.
    """
    if 2 * matches.sum() < len(matches) or not matches.any():
        return 0.0
    whole, total, largest = whole[matches], total[matches], largest[matches]
    precision = np.maximum(abs(whole - total), _last_digit(whole))
    bits = pd.Series(np.log2(np.maximum((total - largest) / precision, 1.0)))
    distinct = bits.groupby(np.round(largest / total, 2)).max()
    return float(distinct.sum()) if (distinct > 0).sum() > 1 else 0.0


def _sums_by(codes: Ints, value: Floats, count: int) -> Floats:
    """Add up the values of each of `count` codes."""
    sums = np.zeros(count)
    for block in blocks(len(codes)):
        sums += np.bincount(codes[block], value[block], count)
    return sums


def _subtotals(rows: Rows, role: str) -> set[str]:
    sums = _sums_by(rows[role].codes, rows.value, len(rows[role].categories))
    return _sums_of_longer_codes(rows, role, sums) | _groups(rows, role, sums)


def _sums_of_longer_codes(rows: Rows, role: str, sums: Floats) -> set[str]:
    """Find the codes that equal the sum of those that start with them, as chapter 09 does that of 0901 and 0902."""
    present = np.flatnonzero(sums)
    above = parents(list(rows[role].categories[present]))
    children, parent = present[above >= 0], present[above[above >= 0]]
    below = np.bincount(parent, sums[children], len(sums))
    is_suspect = (below > 0) & (abs(sums - below) <= _NEAR * sums)
    if not is_suspect.any():
        return set()
    part_of = np.full(len(sums), -1, rows[role].codes.dtype)
    part_of[children] = np.where(is_suspect[parent], parent, -1)
    evidence = {}
    for code, whole, total, largest in _compared(rows, role, is_suspect[rows[role].codes], part_of[rows[role].codes]):
        matches = abs(whole - total) <= _TOLERANCE * whole
        if 2 * matches.sum() >= len(matches):
            evidence[code] = _evidence(whole, total, largest, matches)
    # One certain chapter shows that the codes have levels. Then a chapter with a single heading is a total too.
    return set(evidence) if max(evidence.values(), default=0) >= _ENOUGH_BITS else set()


def _groups(rows: Rows, role: str, sums: Floats) -> set[str]:
    """Find the large codes that equal the sum of some others, as the EU does that of its members."""
    present = np.flatnonzero(sums)
    if not 3 <= len(present) <= _MOST_GROUP_CODES:
        return set()
    table = _sampled_contexts(rows, role, present)
    found = set()
    for candidate in np.argsort(-sums[present], kind="stable")[:_GROUP_CANDIDATES]:
        contexts = table[np.flatnonzero(table[:, candidate])[:200]]
        whole = contexts[:, candidate]
        if len(whole) < 2:
            continue
        # A member never exceeds its group.
        is_possible = np.asarray((contexts <= (1 + _TOLERANCE) * whole[:, None]).all(axis=0) & contexts.any(axis=0))
        is_possible[candidate] = False
        possible = contexts[:, is_possible]
        if possible.shape[1] < 2 or (possible.sum(axis=1) >= (1 - _TOLERANCE) * whole).mean() < 0.5:
            continue
        # Each possible member is one more yes or no that could be chosen to fit.
        if _best_evidence(whole, possible) >= _ENOUGH_BITS + min(possible.shape[1], 2 * _FEW_MEMBERS):
            found.add(rows[role].categories[present[candidate]])
    return found


def _sampled_contexts(rows: Rows, role: str, present: Ints) -> Floats:
    """Tabulate contexts x present codes, without self-loops. The contexts are drawn by a hash of their codes."""
    others = [rows[key] for key in rows.keys if key != role]
    hashes = [
        pd.util.hash_array(column.categories.to_numpy(object), hash_key=f"{salt:016}")
        for salt, column in enumerate(others)
    ]
    short, highest = [hashed.astype(np.uint16) for hashed in hashes], min(2**16 - 1, 2**16 * _GROUP_CELLS // len(rows))
    samples = [
        block.start + np.flatnonzero(sum(map(np.take, short, (other.codes[block] for other in others))) <= highest)
        for block in blocks(len(rows))
    ]
    drawn = rows.select(np.concatenate(samples))
    drawn = drawn.select(~drawn.self_loops() & (drawn.value > 0))
    names = [drawn[key].codes for key in rows.keys if key != role]
    distinct, context = np.unique(sum(map(np.take, hashes, names)), return_inverse=True)
    table = np.zeros((min(len(distinct), _GROUP_CELLS // len(present)), len(present)))
    kept = context < len(table)
    table[context[kept], present.searchsorted(drawn[role].codes[kept])] = drawn.value[kept]
    return table


def _best_evidence(whole: Floats, possible: Floats) -> float:
    """Return the evidence for the likeliest subset of the columns as the parts of `whole`."""
    count = possible.shape[1]
    if count <= _FEW_MEMBERS:
        subsets = (np.arange(1, 2**count) >> np.arange(count)[:, None]) & 1
    else:
        try:
            shares = scipy.optimize.nnls(possible / whole[:, None], np.ones(len(whole)))[0]
        except RuntimeError:  # it did not converge, which an exact sum would have
            shares = np.zeros(count)
        subsets = np.stack([shares > 0.5, np.ones(count, bool)], axis=1)
    totals = possible @ subsets
    rounding = np.clip(2 * _last_digit(whole), 1e-6 * whole, _TOLERANCE * whole)
    matches = abs(totals - whole[:, None]) <= rounding[:, None]
    best = matches.sum(axis=0).argmax()
    return _evidence(whole, totals[:, best], (possible * subsets[:, best]).max(axis=1), matches[:, best])
