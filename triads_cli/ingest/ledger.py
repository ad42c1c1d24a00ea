"""The account of an input: what was read equals what was kept plus each named loss."""

import math
from collections.abc import Sequence

from msgspec import Struct


class Entry(Struct, frozen=True):
    """One line of the ledger. It appears in reports that are passed on, so `item` never quotes the data."""

    item: str
    rows: int
    value: float


def balance(rows_read: int, losses: Sequence[Entry], kept: Entry) -> list[Entry]:
    """The whole ledger, with one line for each kind of loss that occurred."""
    lines = []
    for item in dict.fromkeys(loss.item for loss in losses if loss.rows):
        parts = [loss for loss in losses if loss.item == item]
        lines.append(Entry(item, sum(part.rows for part in parts), sum(part.value for part in parts)))
    # Adding up the file from top to bottom would make the last bits depend on the order of its rows.
    value_read = math.fsum(line.value for line in [*lines, kept])
    return [Entry("read", rows_read, value_read), *lines, kept]
