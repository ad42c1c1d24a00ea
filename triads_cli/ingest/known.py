"""What is known of the nodes beside their links: groups, places, and a value for pairs."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from triads_cli.data.arrays import Floats, Ints
from triads_cli.errors import InputError
from triads_cli.ingest.codes import case_twins, coded, holds, loosely, on_common_names, positions_in, used
from triads_cli.ingest.columns import assign_roles, refuse_data_as_header
from triads_cli.ingest.readers import open_table
from triads_cli.ingest.readers.cells import NO_CODE, reach
from triads_cli.ingest.readers.numbers import parse_numbers
from triads_cli.ingest.readers.tables import Table
from triads_cli.ingest.spec import Request, TableSpec, folded
from triads_cli.text import listing, quoted

Source = str | Path | pd.DataFrame

_PLAIN = TableSpec()
_OTHER_HEADINGS = {"latitude": ("lat",), "longitude": ("lon", "long", "lng")}


class Pairs(NamedTuple):
    """The pairs that a file lists, sorted, as positions in the list of nodes. Each is directed, and no self-pair."""

    source: Ints
    target: Ints
    value: Floats  # finite, of any sign


def read_groups(source: Source, nodes: Sequence[str], spec: TableSpec = _PLAIN) -> Ints:
    """Return each node's group from a table of node and group. Groups are numbered from 0, in the order of names."""
    table, rows = _read(source, spec, "given_groups", nodes, ["node"], texts=["group"])
    names, groups = np.unique(rows["group"].to_numpy(str), return_inverse=True)
    if twins := case_twins(names.tolist()):
        raise InputError(
            f"{table.name}: the groups {listing(twins[0])} differ only by letter case. Spell them alike, or rename one."
        )
    return groups


def read_places(source: Source, nodes: Sequence[str], spec: TableSpec = _PLAIN) -> Floats:
    """Return each node's latitude and longitude in degrees, as an array of shape (nodes, 2)."""
    table, rows = _read(source, spec, "given_places", nodes, ["node"], numbers=["latitude", "longitude"])
    for role, (low, high) in {"latitude": (-90, 90), "longitude": (-180, 360)}.items():
        if len(wrong := rows.index[~rows[role].between(low, high)]):
            raise InputError(
                f"{table.place(wrong.min())}: the {role} {rows[role][wrong.min()]:g} is not between {low} and {high}. "
                "Give degrees, and check that latitude and longitude are not swapped."
            )
    return rows[["latitude", "longitude"]].to_numpy(float)


def read_pairs(source: Source, nodes: Sequence[str], spec: TableSpec = _PLAIN) -> Pairs:
    """Return the pairs of these nodes in a table of source, target and value."""
    _, rows = _read(source, spec, "given_pairs", nodes, ["source", "target"], numbers=["value"])
    return Pairs(rows["source"].to_numpy(np.int32), rows["target"].to_numpy(np.int32), rows["value"].to_numpy(float))


def _read(
    source: Source,
    spec: TableSpec,
    section: str,
    nodes: Sequence[str],
    ends: list[str],
    texts: Sequence[str] = (),
    numbers: Sequence[str] = (),
) -> tuple[Table, pd.DataFrame]:
    """Read the rows of these nodes, complete, unique and sorted. The columns `ends` get positions among `nodes`."""
    request = Request(spec, section, (*ends, *texts, *numbers))
    table = open_table(source, request)
    request = request.with_settings(columns=_evident_columns(table, request))
    at = assign_roles(table, request)
    codes, cells = table.read([at[role] for role in (*ends, *texts)], [at[role] for role in numbers])
    wanted, *written = on_common_names([coded(nodes), *codes[: len(ends)]])
    refuse_data_as_header(table, request, at, [wanted])
    rows = pd.DataFrame(
        {end: positions_in(column, wanted.tolist()) for end, column in zip(ends, written, strict=True)}
        | {role: parse_numbers(column, table, request) for role, column in zip(numbers, cells, strict=True)}
    )
    for role, column in zip(texts, codes[len(ends) :], strict=True):
        rows[role] = pd.Series(column).mask(holds(column, NO_CODE.__contains__))
    absent = [nodes[position] for position in np.setdiff1d(np.arange(len(nodes)), rows[ends].to_numpy())]
    further = sorted(set(used(*written)) - set(wanted))
    if absent:
        remedy = _respelling(absent, further) or "Add them."
        raise InputError(f"{table.name} lacks these nodes of the flows: {listing(absent)}. {remedy}")
    if len(ends) > 1 and (remedy := _respelling(nodes, further)):  # whose pairs would go unnoticed
        raise InputError(f"{table.name} spells a node in two ways. {remedy}")
    rows = rows[(rows[ends] >= 0).all(axis=1)]
    if len(ends) > 1:
        rows = rows[rows["source"] != rows["target"]]
    if len(repeats := rows.index[rows.duplicated(ends)]):
        row = repeats[0]
        repeated = " to ".join(quoted(column[row]) for column in written)
        raise InputError(
            f"{table.place(row)} repeats the {'pair' if len(ends) > 1 else 'node'} {repeated}. Keep one row."
        )
    for role in (*texts, *numbers):
        if len(missing := rows.index[rows[role].isna()]):
            row = missing[0]
            problem = "is missing" if role in texts else "is missing, or is not a number"
            raise InputError(f"{table.place(row)}: the {role} of {quoted(written[0][row])} {problem}. Fill it in.")
    return table, rows.sort_values(ends)


def _evident_columns(table: Table, request: Request) -> dict[str, str | int | bool]:
    """Add to the user's columns those that leave no doubt: lat and lon, or just as many as there are roles."""
    headings = list(map(folded, table.headings))
    columns = {role: name for role, names in _OTHER_HEADINGS.items() for name in names if name in headings}
    usual = {role: name for role, name in columns.items() if role in request.roles and role not in headings}
    given = {**usual, **request.spec.columns}
    unnamed = [role for role in request.roles if role not in headings and role not in given]
    taken = {*request.roles, *(folded(str(name)) for name in given.values())}
    free = [at for at, heading in enumerate(headings[: reach(headings) or None], 1) if not {heading, str(at)} & taken]
    if len(free) == len(unnamed) and not _OTHER_HEADINGS.keys() & set(unnamed):
        return dict(zip(unnamed, free, strict=True)) | given
    return given


def _respelling(nodes: Sequence[str], codes: Sequence[str]) -> str:
    """Advise on the first of these codes that differs from a node only by letter case or leading zeros, if any."""
    spellings = {loosely(code): code for code in codes}
    for node in nodes:
        if code := spellings.get(loosely(node)):
            return f"Codes are compared as text: write {quoted(node)} for {quoted(code)}."
    return ""
