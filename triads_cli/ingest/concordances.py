"""Mapping fine codes to coarser ones, as from firms to industries, without losing value."""

from collections.abc import Sequence
from math import fsum, isnan
from pathlib import Path

import numpy as np

from triads_cli.errors import InputError
from triads_cli.ingest.codes import coded, used
from triads_cli.ingest.columns import assign_roles, find_column
from triads_cli.ingest.ledger import Entry, Rows
from triads_cli.ingest.readers import open_table
from triads_cli.ingest.readers.cells import reach
from triads_cli.ingest.readers.numbers import parse_numbers
from triads_cli.ingest.readers.tables import Table
from triads_cli.ingest.spec import ConcordanceSpec, InputRequest, Request, folded
from triads_cli.text import listing, quoted

_ROUNDING = 0.0101  # three shares of 0.33 make a whole

Shares = dict[str, dict[str, float]]  # of each fine code in its coarse codes; they add up to 1


def _read(spec: ConcordanceSpec, section: str) -> tuple[str, Shares]:
    """Read a concordance, and return its name for messages and its shares."""
    request = Request(spec, f"{section}.concordances", ("from", "to", "share"))
    table = open_table(Path(spec.file), request)
    if _has_only_the_usual_columns(table, request):
        request = request.with_settings(columns={"from": 1, "to": 2, **spec.columns})
    positions = assign_roles(table, request, optional=["share"])
    (fine, coarse), cells = table.read(
        [positions["from"], positions["to"]], [positions["share"]] if "share" in positions else []
    )
    shares = parse_numbers(cells[0], table, request).tolist() if cells else [np.nan] * len(fine)
    entries: dict[str, list[tuple[str, float, int]]] = {}
    for row, (code, target, share) in enumerate(zip(fine.tolist(), coarse.tolist(), shares, strict=True)):
        if code and target:
            entries.setdefault(code, []).append((target, share, row))
    return table.name, {code: _scaled_shares(code, lines, table, request) for code, lines in entries.items()}


def _has_only_the_usual_columns(table: Table, request: Request) -> bool:
    """Whether the first two columns can be taken for `from` and `to`, under whatever names."""
    share = find_column(table, request.spec.columns.get("share") or "share")
    named = {"from", "to"} & {*request.spec.columns, *map(folded, table.headings)}
    return not named and (reach(table.headings) or len(table.headings)) == (3 if share == 2 else 2)


def _scaled_shares(code: str, lines: list[tuple[str, float, int]], table: Table, request: Request) -> dict[str, float]:
    """Scale one code's shares, which are fractions or percentages, to add up to exactly 1."""
    targets, shares, rows = zip(*lines, strict=True)
    if len(set(targets)) == 1 and all(isnan(share) or share in (1, 100) for share in shares):
        return {targets[0]: 1.0}
    place = f"{table.place(rows[-1])}: {quoted(code)} goes to {listing(targets)}"
    if not all(share >= 0 for share in shares):
        raise InputError(
            f"{place}, but not with a share of 0 or more for each. "
            f"Fill in a column `share`, or name it with {request.column_option('share')}."
        )
    total = fsum(shares)
    if min(abs(total - 1), abs(total / 100 - 1)) > _ROUNDING:
        raise InputError(f"{place} with shares that add up to {total:g}. Make them add up to 1, or to 100.")
    sums = {target: fsum(share for other, share, _ in lines if other == target) for target in targets}
    return {target: share / total for target, share in sums.items() if share}


def apply_concordance(rows: Rows, spec: ConcordanceSpec, request: InputRequest) -> Rows:
    """Give the rows their coarse codes, without adding up. A row with a split code becomes one row for each share."""
    if spec.kind not in request.kinds:
        raise InputError(
            f"{spec.file}: {request.section} have no codes of the kind {quoted(spec.kind)}. "
            f"Set its `kind` to one of {listing(request.summable)}."
        )
    roles = request.kinds[spec.kind]
    name, concordance = _read(spec, request.section)
    _refuse_unmapped(rows, roles, name, concordance)
    coarse = sorted({target for shares in concordance.values() for target in shares})
    before = len(rows)
    for role in roles:
        splits = [concordance.get(code, {}) for code in rows[role].categories]
        targets = coded([target for split in splits for target in split], names=coarse)
        shares = np.array([share for split in splits for share in split.values()])
        sizes = np.array([len(split) for split in splits])
        fine = rows[role].codes
        # `entry` is each row's place in `targets` and `shares`. The copies of a row take consecutive places.
        entry, copies = (np.cumsum(sizes) - sizes)[fine], sizes[fine]
        if (copies > 1).any():
            source = np.repeat(np.arange(len(rows)), copies)
            entry = (entry - (np.cumsum(copies) - copies))[source] + np.arange(len(source))
            rows = rows.select(source)
        rows = rows.assign(**{role: targets[entry]}, value=rows.value * shares[entry])
    return rows.noting(Entry("added by splitting codes", before - len(rows), 0.0))


def _refuse_unmapped(rows: Rows, roles: Sequence[str], name: str, concordance: Shares) -> None:
    unmapped = {code for role in roles for code in used(rows[role])} - concordance.keys()
    if unmapped:
        row = rows.first(rows.holding(roles, unmapped.__contains__))
        role = next(role for role in roles if rows[role][row] in unmapped)
        raise InputError(
            f"{rows.place(row)}: the {role} {quoted(rows.code(role, row))} is not in the concordance "
            f"{name} (its codes: {listing(concordance, 3)}). "
            f"Add the missing codes to it: {listing(sorted(unmapped))}."
        )
