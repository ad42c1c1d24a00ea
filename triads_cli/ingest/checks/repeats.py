"""Explaining why the same codes occur in several rows."""

import numpy as np
import pandas as pd

from triads_cli.data.arrays import Bools
from triads_cli.errors import InputError
from triads_cli.ingest.codes import on_common_names
from triads_cli.ingest.ledger import Rows
from triads_cli.ingest.spec import Request
from triads_cli.text import listing, quoted


def repeated_rows(rows: Rows, repeats: Bools, request: Request) -> InputError:
    """The refusal of sorted rows of which some repeat the keys of the row before."""
    row = rows.first(repeats)
    codes = ", ".join(f"{role} {quoted(rows[role][row])}" for role in rows.keys)
    differences = _differences(rows, repeats, row)
    add_up = f"add them up with {request.option('duplicates', 'sum')}"
    if differences:
        heading, values = next(iter(differences.items()))
        condition = f"{heading}={values[0]}"
        told = ", ".join(f"{quoted(heading)} ({listing(values, 2)})" for heading, values in differences.items())
        remedy = f"Such rows differ in {told}. Select some, as in {request.option('where', condition)}, or {add_up}."
    else:
        select = f"select rows with {request.option('where', 'COLUMN=VALUE')}"
        remedy = f"No other column tells them apart. Remove the repeats, {select}, or {add_up}."
    earlier = rows.place(row - 1).removeprefix(f"{rows.locate(row)[0].table.name}, ")
    return InputError(
        f"{rows.place(row)} repeats the {codes} of {earlier} (repeated rows in all: {int(repeats.sum()):,}). {remedy}"
    )


def _differences(rows: Rows, repeats: Bools, row: int) -> dict[str, list[str]]:
    """The other columns in which repeated rows differ, with their values; those with the fewest values come first."""
    later = np.flatnonzero(repeats)
    parts = {part.start: part for part, _ in (rows.locate(row - 1), rows.locate(row))}.values()
    cells: dict[str, list[tuple[int, pd.Categorical]]] = {}
    for part in parts:
        spare = [position for position in range(len(part.table.headings)) if position not in part.positions.values()]
        for position, codes in zip(spare, part.table.read(spare)[0] if spare else [], strict=True):
            cells.setdefault(part.table.headings[position] or str(position + 1), []).append((part.start, codes))
    found, origin = {}, rows.frame.index.to_numpy()
    for heading, pieces in cells.items():
        columns = on_common_names([codes for _, codes in pieces])
        held = np.full(len(rows), -1, np.int32)  # stays -1 in the files that were not read again
        for (start, _), codes in zip(pieces, columns, strict=True):
            inside = (origin >= start) & (origin < np.int64(start + len(codes)))
            held[inside] = codes.codes[origin[inside] - start]
        pairs = np.stack([held[later - 1], held[later]])
        differing = np.unique(pairs[:, (pairs[0] != pairs[1]) & (pairs >= 0).all(axis=0)])
        if len(differing):
            found[heading] = sorted((columns[0].categories[p] for p in differing.tolist()), key=lambda name: not name)
    return dict(sorted(found.items(), key=lambda item: len(item[1])))
