"""What is known of the nodes beside their links: groups, places, and a value for pairs."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from triads_cli.data.arrays import Floats, Ints
from triads_cli.errors import InputError
from triads_cli.ingest.columns import assign_roles
from triads_cli.ingest.readers import open_table
from triads_cli.ingest.readers.numbers import parse_numbers
from triads_cli.ingest.readers.tables import FrameTable, Table
from triads_cli.ingest.spec import Request, TableSpec
from triads_cli.text import listing, quoted

Source = str | Path | pd.DataFrame


class Pairs(NamedTuple):
    """The pairs that a file lists, sorted, as positions in the list of nodes. Each is directed, and no self-pair."""

    source: Ints
    target: Ints
    value: Floats  # finite, of any sign


def read_groups(source: Source, nodes: Sequence[str]) -> Ints:
    """Return each node's group from a table of node and group. Groups are numbered from 0, in the order of names."""
    _, rows = _read(source, "groups", nodes, ["node"], texts=["group"])
    return np.unique(rows["group"].to_numpy(str), return_inverse=True)[1]


def read_places(source: Source, nodes: Sequence[str]) -> Floats:
    """Return each node's latitude and longitude in degrees, as an array of shape (nodes, 2)."""
    table, rows = _read(source, "places", nodes, ["node"], numbers=["latitude", "longitude"])
    for role, (low, high) in {"latitude": (-90, 90), "longitude": (-180, 360)}.items():
        if len(wrong := rows.index[~rows[role].between(low, high)]):
            raise InputError(
                f"{table.place(wrong.min())}: the {role} {rows[role][wrong.min()]:g} is not between {low} and {high}. "
                "Give degrees, and check that latitude and longitude are not swapped."
            )
    return rows[["latitude", "longitude"]].to_numpy(float)


def read_pairs(source: Source, nodes: Sequence[str]) -> Pairs:
    """Return the pairs of these nodes in a table of source, target and value."""
    _, rows = _read(source, "pairs", nodes, ["source", "target"], numbers=["value"])
    return Pairs(rows["source"].to_numpy(np.int32), rows["target"].to_numpy(np.int32), rows["value"].to_numpy(float))


def _read(
    source: Source,
    name: str,
    nodes: Sequence[str],
    ends: list[str],
    texts: Sequence[str] = (),
    numbers: Sequence[str] = (),
) -> tuple[Table, pd.DataFrame]:
    request = Request(TableSpec(), name, (*ends, *texts, *numbers))
    is_frame = isinstance(source, pd.DataFrame)
    table = FrameTable(source, name, request) if is_frame else open_table(Path(source), request)
    at = assign_roles(table, request)
    codes, cells = table.read([at[role] for role in (*ends, *texts)], [at[role] for role in numbers])
    rows = pd.DataFrame(
        {role: column.tolist() for role, column in zip((*ends, *texts), codes, strict=True)}
        | {role: parse_numbers(column, table, request) for role, column in zip(numbers, cells, strict=True)}
    )
    if absent := sorted(set(nodes).difference(*(rows[end] for end in ends))):
        raise InputError(f"{table.name} lacks the nodes {listing(absent)}. Add them.")
    rows = rows[rows[ends].isin(nodes).all(axis=1)]
    if len(ends) > 1:
        rows = rows[rows["source"] != rows["target"]]
    if len(repeated := rows.index[rows.duplicated(ends)]):
        raise InputError(f"{table.place(repeated[0])} repeats {listing(rows.loc[repeated[0], ends])}. Keep one row.")
    for role in (*texts, *numbers):
        if len(empty := rows.index[rows[role].isna() | (rows[role] == "")]):
            raise InputError(f"{table.place(empty[0])}: {quoted(role)} is missing. Fill it in.")
    return table, rows.assign(**{end: pd.Index(nodes).get_indexer(rows[end]) for end in ends}).sort_values(ends)
