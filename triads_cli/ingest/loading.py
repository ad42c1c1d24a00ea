"""From the files of one input to its rows, as yet unchecked."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from triads_cli.data.arrays import Array, Bools, Floats
from triads_cli.errors import InputError
from triads_cli.ingest.cells import as_text
from triads_cli.ingest.codes import Codes, index_type, on_common_names
from triads_cli.ingest.columns import assign_roles, refuse_data_as_header, refuse_left_over
from triads_cli.ingest.files import open_table, stem
from triads_cli.ingest.filters import Condition, check_values_occur, locate_conditions, nothing_matches, rejected
from triads_cli.ingest.matrix import Matrix
from triads_cli.ingest.numbers import parse_numbers
from triads_cli.ingest.request import InputRequest, Request
from triads_cli.ingest.rows import Part, Rows
from triads_cli.ingest.tables import FrameTable, Table
from triads_cli.text import quoted

if TYPE_CHECKING:
    import pandas as pd

Sources: TypeAlias = "Sequence[Path] | pd.DataFrame"


@dataclass(frozen=True)
class _File:
    table: Table
    positions: dict[str, int]  # of each role's column
    keys: dict[str, Codes]
    value: Floats
    blank: Bools
    rejected: Bools  # by `where`
    held: dict[Condition, list[str]]  # the values in each condition's column


def load(sources: Sources, request: InputRequest) -> Rows:
    """The rows of all files that pass the filters. Without a value column, each row counts 1."""
    files = [_read(table, name, request) for name, table in _open(sources, request)]
    _check_together(files, request)
    *starts, count = accumulate((len(file.value) for file in files), initial=0)
    blank = _chained([file.blank for file in files])
    rows = Rows(
        keys=_joined_keys(files, request),
        value=_chained([file.value for file in files]),
        origin=np.arange(count, dtype=index_type(count)),
        parts=[Part(file.table, file.positions, start) for file, start in zip(files, starts, strict=True)],
        weighted=request.value_role in files[0].positions,
        count_read=count - int(np.count_nonzero(blank)),
    )
    unwanted = _chained([file.rejected for file in files])
    if blank.any():
        rows, unwanted = rows.select(~blank), unwanted[~blank]
    if unwanted.all():
        raise nothing_matches(files[0].table.name, files[0].held)
    held = {condition: {code for file in files for code in file.held[condition]} for condition in files[0].held}
    check_values_occur(held, request)
    return rows.drop({"not selected": unwanted})


def _open(sources: Sources, request: Request) -> list[tuple[str, Table]]:
    """Each table, with the name that stands for its layer if it has no such column."""
    if not isinstance(sources, Sequence):
        return [(request.section, FrameTable(sources, request.section, request))]
    paths = list(map(Path, sources))
    if not paths:
        raise InputError(f"No file of {request.section} was given. Name at least one.")
    seen: set[Path] = set()
    for path in paths:
        if path.resolve() in seen:
            raise InputError(f"{path} is given twice. Name each file once.")
        seen.add(path.resolve())
    return [(as_text(stem(path)), open_table(path, request)) for path in paths]


def _read(table: Table, name: str, request: InputRequest) -> _File:
    year = request.spec.year
    if request.matrix:
        table = Matrix(table, request, square="node" in request.kinds)
    positions = assign_roles(table, request, request.optional)
    conditions = locate_conditions(table, request, positions)
    if year is None:
        fixed = [position for condition, position in conditions.items() if condition.operator == "="]
        absent = [role for role in request.optional if role not in positions]
        refuse_left_over(table, request, absent, used=[*positions.values(), *fixed])

    *key_roles, value_role = request.roles
    wanted = sorted({*(positions[role] for role in key_roles if role in positions), *conditions.values()})
    codes, cells = table.read(wanted, [positions[value_role]] if value_role in positions else [])
    columns, count = dict(zip(wanted, codes, strict=True)), len(codes[0].index)
    keys = {role: columns[positions[role]] for role in key_roles if role in positions}
    refuse_data_as_header(table, request, positions, list(keys.values()))

    value = parse_numbers(cells[0], table, request) if cells else np.ones(count)
    blank = np.isnan(value) if cells else np.ones(count, bool)
    for column in keys.values():
        blank &= column.where(lambda code: not code)
    if blank.all():
        raise InputError(f"{table.name} has no rows of data below its header. Export or download it again.")
    keys.setdefault(key_roles[-3], Codes.constant(name if year is None else str(year), count))
    held = {condition: columns[position].used() for condition, position in conditions.items()}
    return _File(table, positions, keys, value, blank, rejected(conditions, columns, count), held)


def _check_together(files: Sequence[_File], request: InputRequest) -> None:
    role = request.value_role
    weighted = {role in file.positions: file.table.name for file in files}
    if len(weighted) > 1:
        raise InputError(
            f"{weighted[True]} has a {role} column and {weighted[False]} has none. "
            f"Add one there, or leave all out with {request.column_option(role, False)}."
        )
    named: dict[str, Table] = {}
    for file in files:
        if "layer" in file.keys and "layer" not in file.positions:
            layer = file.keys["layer"].names[0]
            if named.setdefault(layer, file.table) is not file.table:
                raise InputError(
                    f"{named[layer].name} and {file.table.name} would both become the layer {quoted(layer)}. "
                    "Rename one, or give them a layer column."
                )


def _joined_keys(files: Sequence[_File], request: InputRequest) -> dict[str, Codes]:
    def join(roles: tuple[str, ...]) -> dict[str, Codes]:
        columns = on_common_names([file.keys[role] for role in roles for file in files])
        pieces = iter(columns)
        return {role: Codes(columns[0].names, _chained([next(pieces).index for _ in files])) for role in roles}

    return {role: codes for keys in map(join, request.kinds.values()) for role, codes in keys.items()}


def _chained(arrays: Sequence[Array]) -> Array:
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)
