"""Signs that codes or links do not mean what they seem to: no direction, letter case, and zeros that were lost."""

import re
from collections.abc import Iterable

import numpy as np

from triads_cli.data.arrays import Ints
from triads_cli.errors import InputError
from triads_cli.ingest.codes import case_twins, holds, parents, used
from triads_cli.ingest.ledger import Rows
from triads_cli.ingest.readers.tables import Table
from triads_cli.ingest.spec import InputRequest
from triads_cli.text import listing, quoted

# How KONECT, SNAP and Matrix Market say so.
_UNDIRECTED = re.compile(r"%+\s*(sym\b|MatrixMarket.*symmetric)|[#%]\s*undirected\b", re.IGNORECASE)
_TELLING_LINKS = 20  # fewer may well run one way by chance


def refuse_declared_undirected(table: Table, request: InputRequest) -> None:
    """Refuse a list that says above its rows that it has no direction."""
    if not request.spec.directed and (title := next(filter(_UNDIRECTED.match, table.titles), None)):
        raise InputError(f"{table.name} is an undirected list, as its line {quoted(title)} says. {_remedy(request)}")


def _remedy(request: InputRequest) -> str:
    return f"Triads need the direction of each link. If these do have one, say {request.option('directed', True)}."


def refuse_undirected(rows: Rows, request: InputRequest) -> None:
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
            f"codes, and none is returned. {_remedy(request)}"
        )
    if source.sum(dtype=np.int64) == target.sum(dtype=np.int64) and _is_symmetric(rows.select(is_link)):
        request.warnings.append(
            f"In {rows.name} every link is returned with the same weight, as in an undirected network. "
            "Only triads 8 and 13 can occur, and the directed model says nothing about it."
        )


def _follow_the_codes(source: Ints, target: Ints, names: Iterable[str]) -> bool:
    lengths = np.fromiter(map(len, names), int)
    as_text, as_numbers = np.arange(len(lengths)), lengths.argsort(kind="stable").argsort()  # 9 before 10
    is_ordered = any(
        all(np.ptp(np.sign(rank[source[:end]] - rank[target[:end]])) == 0 for end in (5000, None))  # a first look
        for rank in (as_text, as_numbers)
    )
    # A tree, or sellers on one side and buyers on the other, may run one way by nature.
    return is_ordered and len(np.intersect1d(source, target)) >= 5 and len(source) > len(np.union1d(source, target))


def _is_symmetric(links: Rows) -> bool:
    mirrored = links.assign(source=links["target"], target=links["source"]).sorted()[0]
    return links.frame.reset_index(drop=True).equals(mirrored.frame.reset_index(drop=True))


def warn_of_letter_case(rows: Rows, request: InputRequest) -> None:
    """Name the codes that differ only by letter case. They stay apart."""
    for kind, roles in request.kinds.items():
        if roles[0] in rows.keys and (twins := case_twins(used(*(rows[role] for role in roles)))):
            more = f" and {len(twins) - 5:,} more" if len(twins) > 5 else ""
            request.warnings.append(
                f"These codes of the {kind} differ only by letter case, and are kept apart: "
                f"{'; '.join(map(listing, twins[:5]))}{more}. If they mean the same, spell them alike."
            )


def refuse_cutting(rows: Rows, digits: int, request: InputRequest) -> None:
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
