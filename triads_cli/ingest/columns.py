"""Which column of a table plays which role, and which rows match `where`."""

from collections.abc import Collection, Iterable, Mapping, Sequence

import numpy as np

from triads_cli.data.arrays import Bools
from triads_cli.errors import InputError
from triads_cli.ingest.codes import Codes, holds, loosely, used
from triads_cli.ingest.readers.cells import as_text, is_number
from triads_cli.ingest.readers.reshaping import JoinedCodes
from triads_cli.ingest.readers.tables import Table
from triads_cli.ingest.spec import JOIN, Condition, InputRequest, Request, folded
from triads_cli.text import listing, quoted


def find_column(table: Table, wanted: str | int) -> int | None:
    """Find the position from 0 of a column given by name or by position from 1. A heading such as 2017 is a name."""
    if isinstance(wanted, int) and 1 <= wanted <= len(table.headings):
        return wanted - 1
    name = as_text(wanted)
    exact = [position for position, heading in enumerate(table.headings) if heading == name]
    found = exact or [position for position, heading in enumerate(table.headings) if folded(heading) == folded(name)]
    if len(found) > 1:
        raise InputError(
            f"{table.name}: columns {found[0] + 1} and {found[1] + 1} are both named {quoted(name)}. "
            "Rename one, or give the position of the one that you mean."
        )
    if found:
        return found[0]
    return int(name) - 1 if name.isdecimal() and 1 <= int(name) <= len(table.headings) else None


def with_joined_codes(table: Table, request: Request) -> Table:
    """Add a column for each role that is given as several, such as `country+industry`."""
    parts = {}
    for name in request.spec.columns.values():
        if isinstance(name, str) and JOIN in name and find_column(table, name) is None:
            positions = [find_column(table, part) for part in name.split(JOIN)]
            if None not in positions:
                parts[name] = [position for position in positions if position is not None]
    return JoinedCodes(table, parts) if parts else table


def no_such_column(table: Table, wanted: str | int, remedy: str) -> InputError:
    present = f"Its columns are {listing(table.headings, 40)}"
    if not any(table.headings):
        present = f"It has {len(table.headings)} columns, without names"
    return InputError(f"{table.name} has no column {quoted(str(wanted))}. {present}. {remedy}")


def assign_roles(table: Table, request: Request, optional: Collection[str] = ()) -> dict[str, int]:
    """Find the position of each role's column. An optional role is left out if it has none and the user named none."""
    _check_roles(request, optional)
    given = request.spec.columns
    positions = {
        role: find_column(table, given.get(role, role)) for role in request.roles if given.get(role) is not False
    }
    claimed = {positions[role] for role in given if role in positions}
    found = {role: at for role, at in positions.items() if at is not None and (role in given or at not in claimed)}
    for role in positions:
        if role not in found and (role in given or role not in optional):
            raise no_such_column(table, given.get(role, role), _how_to_name(table, request, role))
    _refuse_shared_columns(table, request, found)
    refuse_data_as_header(table, request, found)
    return found


def _check_roles(request: Request, optional: Collection[str]) -> None:
    for role, column in request.spec.columns.items():
        if role not in request.roles:
            raise InputError(
                f"`columns` of {request.section} takes the keys {listing(request.roles)}, not {quoted(role)}."
            )
        if column is True or (column is False and role not in optional):
            raise InputError(f"Give the {role} column a name or a position: {request.column_option(role)}.")


def refuse_left_over(table: Table, request: Request, absent: Collection[str], taken: Collection[int]) -> None:
    """Refuse to leave a role without a column, unasked, while a column is left that could play it."""
    doubtful = [role for role in absent if role not in request.spec.columns]
    unused = [position for position in range(len(table.headings)) if position not in {*taken, *table.joined}]
    if not doubtful or not unused:
        return
    if any(table.headings[p] for p in unused) or any(any(codes.categories) for codes in table.read(unused)[0]):
        role = doubtful[0]
        raise no_such_column(
            table,
            role,
            f"If one of them is the {role}, say {request.column_option(role)}; "
            f"if none is, say {request.column_option(role, False)}.",
        )


def _how_to_name(table: Table, request: Request, role: str) -> str:
    remedy = f"Give the {role} column's name, or its position from 1, with {request.column_option(role)}."
    if role == "year":
        return f"{remedy} If the file holds a single year, state it, as in {request.option('year', 2017)}."
    if len(table.headings) == 1:
        return f"{remedy} If the columns were not told apart, say {request.option('separator', 'CHARACTER')}."
    if request.section == "flows" and len(table.headings) > 2 and not table.headings[0] and any(table.headings):
        return f"{remedy} If this is a matrix whose rows supply its columns, say {request.option('matrix', True)}."
    if any(map(is_number, table.headings)):
        return f"{remedy} If that row is data, add {request.option('header', False)}."
    return remedy


def _refuse_shared_columns(table: Table, request: Request, found: dict[str, int]) -> None:
    roles: dict[int, str] = {}
    for role, position in found.items():
        if roles.setdefault(position, role) != role:
            raise InputError(
                f"{table.name}: {quoted(table.heading(position))} cannot be both the {roles[position]} and the {role}. "
                f"Choose another with {request.column_option(role)}."
            )


def refuse_data_as_header(table: Table, request: Request, found: dict[str, int], codes: Sequence[Codes] = ()) -> None:
    """Refuse a header that looks like data. With columns given by position, nothing else would show it."""
    for role, position in found.items():
        heading = table.headings[position]
        by_position = table.has_header_row and str(request.spec.columns.get(role)) == str(position + 1)
        if by_position and heading and (is_number(heading) or any(heading in column.categories for column in codes)):
            raise InputError(
                f"{table.name}: the first row, {listing(table.headings)}, looks like data. If it is, "
                f"say {request.option('header', False)}; if not, say {request.column_option(role, heading)}."
            )


def locate_conditions(table: Table, request: InputRequest, roles: Collection[str]) -> dict[Condition, int | str]:
    """Parse the conditions of `where`, each with the position of its column, or the role by which it is called."""
    located: dict[Condition, int | str] = {}
    for text in request.spec.where:
        condition = Condition(*map(as_text, Condition.parse(text)))
        position = find_column(table, condition.column)
        if position is None and condition.column not in roles:
            raise no_such_column(table, condition.column, f"Correct {request.option('where', text)}.")
        located[condition] = condition.column if position is None else position
    return located


def rejected(conditions: Mapping[Condition, int | str], columns: Mapping[int | str, Codes], rows: int) -> Bools:
    """Mark the rows that fail. Several = on one column mean any of them, and all else must hold together."""
    marked = np.zeros(rows, bool)
    for place in set(conditions.values()):
        here = [condition for condition, at in conditions.items() if at == place]
        wanted = {condition.value for condition in here if condition.operator == "="} or set(used(columns[place]))
        wanted -= {condition.value for condition in here if condition.operator == "!="}
        marked |= ~holds(columns[place], wanted.__contains__)
    return marked


def refuse_implied_values(table: Table, condition: Condition, column: Codes, blank: Bools, request: Request) -> None:
    """Refuse to select on a column that gives a value once and leaves it blank below, as merged cells do in CSV."""
    rows, column = np.flatnonzero(~blank), column[~blank]
    is_filled = holds(column, bool)
    if not condition.value or not is_filled[0] or is_filled.mean() > 0.5:
        return
    if not (is_filled[1:] & (column.codes[1:] == column.codes[:-1])).any():
        raise InputError(
            f"{table.place(int(rows[is_filled.argmin()]))}: {quoted(condition.column)} is empty, as in most rows, so "
            f"{quoted(str(condition))} would miss rows that mean the value above them. Fill the column down, or "
            f"say {request.option('missing', 'drop')} if the empty cells really have no value."
        )


def nothing_matches(name: str, held: Mapping[Condition, list[str]]) -> InputError:
    """Make the error for conditions that no row meets. `held` has their columns' values in the table `name`."""
    by_column = {condition.column: codes for condition, codes in held.items()}
    contents = "; ".join(f"{quoted(column)} holds {_shown(codes)}" for column, codes in by_column.items())
    return InputError(
        f"No row matches {' and '.join(quoted(str(condition)) for condition in held)}. In {name}, {contents}. "
        "Correct the condition; values are compared as text."
    )


def check_values_occur(held: Mapping[Condition, set[str]], request: Request) -> None:
    """Warn of a condition whose value never occurs, or refuse it as a slip. `held` has its column's values."""
    for condition, codes in held.items():
        if condition.value in codes:
            continue
        absent = f"The condition {quoted(str(condition))} names a value that {quoted(condition.column)} never holds"
        near = [condition._replace(value=code) for code in sorted(codes) if loosely(code) == loosely(condition.value)]
        if meant := [other for other in near if other not in held]:  # someone who names both has made no slip
            raise InputError(
                f"{absent}, though it holds {listing(other.value for other in meant)}. Values are compared as text: "
                f"say {request.option('where', str(meant[0]))}, or leave the condition out."
            )
        request.warnings.append(f"{absent}. Its values are {_shown(codes)}.")


def _shown(codes: Iterable[str]) -> str:
    return listing(sorted(filter(None, codes)), 12)
