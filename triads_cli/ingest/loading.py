"""From the files of one input to its selected rows, as yet unchecked."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from triads_cli.data.arrays import Bools, Floats
from triads_cli.errors import InputError
from triads_cli.ingest import columns
from triads_cli.ingest.checks import refuse_declared_undirected
from triads_cli.ingest.codes import Codes, constant, holds, is_total_name, on_common_names, used
from triads_cli.ingest.ledger import File, Rows
from triads_cli.ingest.publishers import Download, recognise
from triads_cli.ingest.publishers.catalogue import EUROSTAT_PERIODS
from triads_cli.ingest.readers import likeliest, open_table, open_tables, stem
from triads_cli.ingest.readers.cells import as_text
from triads_cli.ingest.readers.numbers import parse_numbers
from triads_cli.ingest.readers.reshaping import Matrix, PeriodsAcross, periods_among
from triads_cli.ingest.readers.tables import Table
from triads_cli.ingest.spec import Condition, InputRequest
from triads_cli.text import listing, quoted

Sources: TypeAlias = Sequence[Path] | pd.DataFrame

# Some input-output tables have these both as a row and as a column.
_MARGIN = re.compile(
    r"(im|ex)ports?( of goods.*)?|(gross )?value added|final (use|demand)s?|taxes less sub.*", re.IGNORECASE
)


class Loaded(NamedTuple):
    rows: Rows
    request: InputRequest  # completed with a publisher's policies
    is_public: bool
    labels: dict[str, dict[str, str]]


@dataclass(frozen=True)
class _Read:
    """What one table holds."""

    table: Table
    positions: dict[str, int]  # of each role's column
    codes: dict[str, Codes]  # the keys, and what else a publisher's entry needs
    value: Floats
    blank: Bools
    rejected: Bools  # by `where`
    held: dict[Condition, list[str]]  # the values in each condition's column

    def column(self, name: str) -> Codes:
        """Return a column of codes, which is empty if only other files have it."""
        return self.codes[name] if name in self.codes else constant("", len(self.value))


def load(sources: Sources, request: InputRequest) -> Loaded:
    """Read all files, and keep the rows that the user and the publisher select. Without values, each row counts 1."""
    request = replace(request, is_download=lambda headings: recognise(_in_long_form(headings), request))
    tables, others = _open(sources, request)
    _, first = tables[0]
    publisher = recognise(first.headings, request)
    for _, table in tables[1:]:
        if recognise(table.headings, request) is not publisher:
            raise InputError(f"{first.name} and {table.name} are not the same kind of download. Analyse them apart.")
    download = Download(publisher, request) if publisher else None
    files = [_read(table, name, request, download) for name, table in tables]
    _check_together(files, request, download)
    rows = _selected(files, download.request_for() if download else request)
    if download is None:
        return Loaded(rows, request, False, {})
    is_public = download.is_public(rows)
    rows, request = download.selected(rows, is_public=is_public)
    labels = download.labels(rows, others)
    return Loaded(replace(rows, frame=rows.frame[[*rows.keys, "value"]]), request, is_public, labels)


def _open(sources: Sources, request: InputRequest) -> tuple[list[tuple[str, Table]], list[Table]]:
    """Open the tables of data, each with the name of its layer if it has no such column, and all other tables."""
    if isinstance(sources, pd.DataFrame):
        return [(request.section, open_table(sources, request))], []
    paths = list(map(Path, sources))
    if not paths:
        raise InputError(f"No file of {request.section} was given. Name at least one.")
    seen: set[Path] = set()
    for path in paths:
        if path.resolve() in seen:
            raise InputError(f"{path} is given twice. Name each file once.")
        seen.add(path.resolve())
    chosen, others = [], []
    for path in paths:
        tables = open_tables(path, request)
        is_nameless = len(paths) == 1 and not path.is_file() and not path.suffix  # a pipe, such as /dev/fd/63
        best = likeliest(path, tables, request)
        chosen += [(request.section if is_nameless else as_text(stem(path)), _with_rows_of_periods(t)) for t in best]
        others += [table for table in tables.values() if table not in best]
    return chosen, others


def _has_eurostat_periods(headings: Sequence[str]) -> bool:
    return any(heading.endswith(("\\TIME_PERIOD", "\\time")) for heading in headings)


def _in_long_form(headings: Sequence[str]) -> Sequence[str]:
    if not _has_eurostat_periods(headings):
        return headings
    return [*(heading.partition("\\")[0] for heading in headings), EUROSTAT_PERIODS.value]


def _with_rows_of_periods(table: Table) -> Table:
    """Give a TSV file of Eurostat's, on any subject, the rows and headings of its CSV file."""
    if _has_eurostat_periods(table.headings) and (periods := periods_among(table.headings, EUROSTAT_PERIODS.pattern)):
        return PeriodsAcross(table, periods, EUROSTAT_PERIODS.period, EUROSTAT_PERIODS.value)
    return table


def _read(table: Table, name: str, request: InputRequest, download: Download | None) -> _Read:
    """Read the columns of one table that the roles, the conditions and the publisher's entry need."""
    if table.footer:
        request.notes.append(f"{table.name}: the lines from {quoted(table.footer)} on were taken for a footer.")
    if download:
        table = download.reshaped(table)
        request = download.request_for(table)
    elif request.is_network:
        refuse_declared_undirected(table, request)
        # Only the user can tell whether periods are to be kept apart.
        request = request.with_settings(columns={"period": False} | request.spec.columns)
    if request.matrix:
        table = Matrix(table, request)
    table = columns.with_joined_codes(table, request)
    positions = columns.assign_roles(table, request, request.optional)
    conditions = columns.locate_conditions(table, request, positions)
    on_columns = {condition: at for condition, at in conditions.items() if isinstance(at, int)}
    if request.spec.year is None:
        fixed = [position for condition, position in on_columns.items() if condition.operator == "="]
        absent = [role for role in request.optional if role not in positions]
        columns.refuse_left_over(table, request, absent, taken=[*positions.values(), *fixed])

    keys = {role: positions[role] for role in request.roles[:-1] if role in positions}
    named = keys | (download.extra_columns(table) if download else {})
    if request.value_role in conditions.values():
        named[request.value_role] = positions[request.value_role]
    wanted = sorted({*named.values(), *on_columns.values()})
    found, cells = table.read(wanted, [positions[request.value_role]] if request.value_role in positions else [])
    read, count = dict(zip(wanted, found, strict=True)), len(found[0])
    codes = {name: read[position] for name, position in named.items()}
    columns.refuse_data_as_header(table, request, positions, [codes[role] for role in keys])

    value = parse_numbers(cells[0], table, request) if cells else np.ones(count)
    blank = np.isnan(value) if cells else np.ones(count, bool)
    for role in keys:
        blank &= holds(codes[role], lambda code: not code)
    if blank.all():
        raise InputError(f"{table.name} has no rows of data below its header. Export or download it again.")
    if download:
        codes = download.completed(codes, table)
    elif request.spec.missing != "drop":
        for condition, position in on_columns.items():
            columns.refuse_implied_values(table, condition, read[position], blank, request)
    tested = {at: read[at] if isinstance(at, int) else codes[at] for at in conditions.values()}
    held = {condition: used(tested[at]) for condition, at in conditions.items()}
    codes.pop(request.value_role, None)
    role, stand_in = ("layer", name) if request.is_network else ("year", str(request.spec.year))
    if role not in codes:
        codes[role] = constant(stand_in, count)
    return _Read(table, positions, codes, value, blank, columns.rejected(conditions, tested, count), held)


def _check_together(files: Sequence[_Read], request: InputRequest, download: Download | None) -> None:
    """Refuse files of which only some have values, or whose names would make the same layer."""
    role = request.value_role
    weighted = {role in file.positions: file.table.name for file in files}
    if len(weighted) > 1:
        raise InputError(
            f"{weighted[True]} has a {role} column and {weighted[False]} has none. "
            f"Add one there, or leave all out with {request.column_option(role, False)}."
        )
    named: dict[str, Table] = {}
    for file in files:
        if request.is_network and not {"layer", "period"} & file.positions.keys() and not download:
            layer = file.codes["layer"].categories[0]
            if named.setdefault(layer, file.table) is not file.table:
                raise InputError(
                    f"{named[layer].name} and {file.table.name} would both become the layer {quoted(layer)}. "
                    "Rename one, or give them a layer column."
                )


def _selected(files: Sequence[_Read], request: InputRequest) -> Rows:
    """Join the files, and drop the rows outside `where`, `code_length` and an input-output table's block."""
    *starts, count = accumulate((len(file.value) for file in files), initial=0)
    blank = np.concatenate([file.blank for file in files])
    codes = _joined_codes(files, request)
    rows = Rows(
        frame=pd.DataFrame(
            codes | {"value": np.concatenate([file.value for file in files]) if files[1:] else files[0].value},
            copy=False,
        ),
        keys=tuple(role for role in request.roles[:-1] if role in codes),
        files=[File(file.table, file.positions, start) for file, start in zip(files, starts, strict=True)],
        weighted=request.value_role in files[0].positions,
        count_read=count - int(np.count_nonzero(blank)),
    )
    unwanted = np.concatenate([file.rejected for file in files])
    if blank.any():
        rows, unwanted = rows.select(~blank), unwanted[~blank]
    if unwanted.all():
        raise columns.nothing_matches(files[0].table.name, files[0].held)
    held = {condition: {code for file in files for code in file.held[condition]} for condition in files[0].held}
    columns.check_values_occur(held, request)
    if length := request.spec.code_length:
        commodities = rows["commodity" if "commodity" in rows else request.commodity_role]
        unwanted |= holds(commodities, lambda code: len(code) != length)
        if unwanted.all():
            raise InputError(
                f"{rows.name} has no {request.commodity_role} of {length} characters, only "
                f"{listing(used(commodities))}. Correct {request.option('code_length', length)}."
            )
    has_block = request.is_network and (request.matrix or request.spec.input_output)
    return rows.drop({"not selected": unwanted} | (_outside_the_block(rows, request) if has_block else {}))


def _joined_codes(files: Sequence[_Read], request: InputRequest) -> dict[str, Codes]:
    """Put the columns of all files under one another. Sources and targets share their categories."""
    names = dict.fromkeys(name for file in files for name in file.codes)
    ends = request.kinds.get("node", ())
    joined: dict[str, Codes] = {}
    for group in [ends, *((name,) for name in names if name not in ends)]:
        pieces = iter(on_common_names([file.column(name) for name in group for file in files]))
        joined |= {name: pd.api.types.union_categoricals([next(pieces) for _ in files]) for name in group}
    return joined


def _outside_the_block(rows: Rows, request: InputRequest) -> dict[str, Bools]:
    """Mark the cells of an input-output table whose codes are not both a row and a column of their layer."""
    source, target = (rows.numbers(["period", "layer", end]) for end in ("source", "target"))
    only_rows = ~np.isin(source, target) & holds(rows["source"], bool)
    only_columns = ~np.isin(target, source) & holds(rows["target"], bool)
    if (only_rows | ~holds(rows["source"], bool)).all():
        raise InputError(
            f"{rows.name} has no code that is both a row ({listing(filter(None, used(rows['source'])), 3)}) and a "
            f"column ({listing(filter(None, used(rows['target'])), 3)}). Use a table of industries by industries or "
            "of products by products, with the same labels on both sides."
        )
    if only_rows.any() or only_columns.any():
        only_rows |= holds(rows["source"], _MARGIN.fullmatch)
        only_columns |= holds(rows["target"], _MARGIN.fullmatch)
    totals = rows.holding(["source", "target"], is_total_name)
    if request.spec.totals in ("keep", "refuse"):
        totals &= only_rows | only_columns
    if (only_rows | only_columns | totals).any():
        left_out = [
            listing(used(rows[end][marks | (totals & holds(rows[end], is_total_name))]), 12)
            for end, marks in (("source", only_rows), ("target", only_columns))
        ]
        request.notes.append(
            f"Kept the codes that are both rows and columns. Rows left out: {left_out[0]}; columns: {left_out[1]}."
        )
    return {"totals": totals, "value added and imports": only_rows, "final use": only_columns}
