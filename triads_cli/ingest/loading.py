"""From the files of one input to its rows, as yet unchecked."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from triads_cli.arrays import Array, Bools, Floats
from triads_cli.errors import InputError
from triads_cli.ingest.codes import Codes, as_text, index_type, on_common_names
from triads_cli.ingest.columns import assign_roles, refuse_data_as_header, refuse_left_over
from triads_cli.ingest.files import open_table, stem
from triads_cli.ingest.filters import check_values_occur, column_of, nothing_matches, parse_filters, rejected
from triads_cli.ingest.header import Request
from triads_cli.ingest.matrix import Matrix
from triads_cli.ingest.numbers import parse_numbers
from triads_cli.ingest.rows import Part, Rows
from triads_cli.ingest.spec import InputSpec
from triads_cli.ingest.tables import FrameTable, Table
from triads_cli.ingest.wording import quoted

if TYPE_CHECKING:
    import pandas as pd

Sources: TypeAlias = "Sequence[Path] | pd.DataFrame"


@dataclass(frozen=True)
class Schema:
    """What an input holds: a slice (layer or year), two codes within it, and a value."""

    section: str
    roles: tuple[str, str, str, str]
    optional: tuple[str, ...]
    kinds: dict[str, tuple[str, ...]]  # the roles that share one list of codes

    def request(self, spec: InputSpec) -> Request:
        return Request(spec, self.section, self.roles, spec.matrix)


@dataclass(frozen=True)
class _Loaded:
    table: Table
    positions: dict[str, int]
    keys: dict[str, Codes]
    value: Floats
    blank: Bools
    filtered: Bools
    held: dict[str, list[str]]  # for each condition of `where`, the values in its column


def load(sources: Sources, spec: InputSpec, schema: Schema) -> Rows:
    """The rows of all files that pass the filters. Without a value column, each row counts 1."""
    tables = _open(sources, schema.request(spec))
    files = [_load(table, name, spec, schema) for name, table in tables]
    _check_together(files, schema)
    starts = np.cumsum([0, *(len(file.value) for file in files)]).tolist()
    rows = Rows(
        keys=_joined_keys(files, schema),
        value=_chained([file.value for file in files]),
        origin=np.arange(starts[-1], dtype=index_type(starts[-1])),
        parts=[Part(file.table, file.positions, start) for file, start in zip(files, starts, strict=False)],
    )
    blank, filtered = _chained([file.blank for file in files]), _chained([file.filtered for file in files])
    if blank.any():
        rows, filtered = rows.select(~blank), filtered[~blank]
    if filtered.all():
        raise nothing_matches(spec.where, files[0].table, schema.request(spec), files[0].positions)
    held = {condition: {code for file in files for code in file.held[condition]} for condition in spec.where}
    check_values_occur(held, schema.request(spec))
    return rows.drop({"not selected": filtered})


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


def _load(table: Table, name: str, spec: InputSpec, schema: Schema) -> _Loaded:
    request = schema.request(spec)
    if spec.matrix:
        table = Matrix(table, request, square="node" in schema.kinds)
    positions = assign_roles(table, request, schema.optional)
    filters = parse_filters(spec.where, table, request, positions)
    if spec.year is None:
        fixed = [position for position, conditions in filters.items() if conditions.wanted]
        absent = [role for role in schema.optional if role not in positions]
        refuse_left_over(table, request, absent, used=[*positions.values(), *fixed])

    *key_roles, value_role = schema.roles
    wanted = sorted({*(positions[role] for role in key_roles if role in positions), *filters})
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
    keys.setdefault(key_roles[0], Codes.constant(name if spec.year is None else str(spec.year), count))
    used = {position: columns[position].used() for position in filters}
    held = {condition: used[column_of(condition, table, request, positions)] for condition in spec.where}
    return _Loaded(table, positions, keys, value, blank, rejected(filters, columns, count), held)


def _check_together(files: Sequence[_Loaded], schema: Schema) -> None:
    slice_role, value_role = schema.roles[0], schema.roles[-1]
    weighted = {value_role in file.positions: file.table.name for file in files}
    if len(weighted) > 1:
        raise InputError(
            f"{weighted[True]} has a {value_role} column and {weighted[False]} has none. "
            f"Add one there, or leave all out with --{value_role}-column none."
        )
    named: dict[str, Table] = {}
    for file in files:
        if slice_role == "layer" and slice_role not in file.positions:
            layer = file.keys[slice_role].names[0]
            if named.setdefault(layer, file.table) is not file.table:
                raise InputError(
                    f"{named[layer].name} and {file.table.name} would both become the layer {quoted(layer)}. "
                    "Rename one, or give them a layer column."
                )


def _joined_keys(files: Sequence[_Loaded], schema: Schema) -> dict[str, Codes]:
    def join(roles: tuple[str, ...]) -> dict[str, Codes]:
        columns = on_common_names([file.keys[role] for role in roles for file in files])
        pieces = iter(columns)
        return {role: Codes(columns[0].names, _chained([next(pieces).index for _ in files])) for role in roles}

    return {role: codes for keys in map(join, schema.kinds.values()) for role, codes in keys.items()}


def _chained(arrays: Sequence[Array]) -> Array:
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)
