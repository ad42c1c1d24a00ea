"""From the files of one input to its rows, as yet unchecked."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from triads_cli.data.arrays import Bools, Floats
from triads_cli.errors import InputError
from triads_cli.ingest.codes import constant, holds, on_common_names, used
from triads_cli.ingest.columns import (
    assign_roles,
    check_values_occur,
    locate_conditions,
    nothing_matches,
    refuse_data_as_header,
    refuse_left_over,
    rejected,
)
from triads_cli.ingest.ledger import File, Rows
from triads_cli.ingest.readers import open_table, stem
from triads_cli.ingest.readers.cells import as_text
from triads_cli.ingest.readers.numbers import parse_numbers
from triads_cli.ingest.readers.reshaping import Matrix
from triads_cli.ingest.readers.tables import FrameTable, Table
from triads_cli.ingest.spec import Condition, InputRequest, Request
from triads_cli.text import quoted

Sources: TypeAlias = Sequence[Path] | pd.DataFrame


@dataclass(frozen=True)
class _File:
    table: Table
    positions: dict[str, int]  # of each role's column
    keys: dict[str, pd.Categorical]
    value: Floats
    blank: Bools
    rejected: Bools  # by `where`
    held: dict[Condition, list[str]]  # the values in each condition's column


def load(sources: Sources, request: InputRequest) -> Rows:
    """The rows of all files that pass the filters. Without a value column, each row counts 1."""
    files = [_read(table, name, request) for name, table in _open(sources, request)]
    _check_together(files, request)
    *starts, count = accumulate((len(file.value) for file in files), initial=0)
    blank = np.concatenate([file.blank for file in files])
    rows = Rows(
        frame=pd.DataFrame(
            _joined_keys(files, request) | {"value": np.concatenate([file.value for file in files])}, copy=False
        ),
        keys=request.roles[:-1],
        files=[File(file.table, file.positions, start) for file, start in zip(files, starts, strict=True)],
        weighted=request.value_role in files[0].positions,
        count_read=count - int(np.count_nonzero(blank)),
    )
    unwanted = np.concatenate([file.rejected for file in files])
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
    columns, count = dict(zip(wanted, codes, strict=True)), len(codes[0])
    keys = {role: columns[positions[role]] for role in key_roles if role in positions}
    refuse_data_as_header(table, request, positions, list(keys.values()))

    value = parse_numbers(cells[0], table, request) if cells else np.ones(count)
    blank = np.isnan(value) if cells else np.ones(count, bool)
    for column in keys.values():
        blank &= holds(column, lambda code: not code)
    if blank.all():
        raise InputError(f"{table.name} has no rows of data below its header. Export or download it again.")
    keys.setdefault(key_roles[-3], constant(name if year is None else str(year), count))
    held = {condition: used(columns[position]) for condition, position in conditions.items()}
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
            layer = file.keys["layer"].categories[0]
            if named.setdefault(layer, file.table) is not file.table:
                raise InputError(
                    f"{named[layer].name} and {file.table.name} would both become the layer {quoted(layer)}. "
                    "Rename one, or give them a layer column."
                )


def _joined_keys(files: Sequence[_File], request: InputRequest) -> dict[str, pd.Categorical]:
    joined = {}
    for roles in request.kinds.values():
        pieces = iter(on_common_names([file.keys[role] for role in roles for file in files]))
        joined |= {role: pd.api.types.union_categoricals([next(pieces) for _ in files]) for role in roles}
    return joined
