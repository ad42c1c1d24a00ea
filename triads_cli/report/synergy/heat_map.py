"""Up to a million links as a grid small enough to draw."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pyarrow as pa

from triads_cli.data.arrays import Ints
from triads_cli.pipeline import columns
from triads_cli.report.results import shortened
from triads_cli.report.synergy.tables import Columns, categories

_MOST_ROWS = 40
_MOST_COLUMNS = 56


class HeatMap:
    """Technologies by products. Classifications number related activities alike, so neighbouring codes share a cell."""

    def __init__(self, links: pa.Table, name: Callable[[str, str], str]) -> None:
        self.lags = columns.values(links["lag"])
        self._significant_pairs = columns.values(links["significant_pairs"])
        self._rows, row_of = _blocks(links["technology"], _MOST_ROWS, partial(name, "technology"))
        self._columns, column_of = _blocks(links["product"], _MOST_COLUMNS, partial(name, "product"))
        self._cell_of = row_of * len(self._columns) + column_of

    @property
    def shape(self) -> tuple[int, int]:
        return len(self._rows), len(self._columns)

    def cells(self, lag: int, year_pairs: int) -> Columns:
        """The share of each cell's tests that are significant. Unlike a least p, it does not drift with cell size."""
        chosen = self.lags == lag
        cell_of = self._cell_of[chosen]
        share = np.bincount(cell_of, self._significant_pairs[chosen]) / (np.bincount(cell_of) * year_pairs)
        return {
            "technology": [row for row in self._rows for _ in self._columns],
            "product": self._columns * len(self._rows),
            "share": shortened(share, digits=2),
        }


def _blocks(column: pa.ChunkedArray, most: int, name: Callable[[str], str]) -> tuple[list[str], Ints]:
    """Names for runs, of nearly equal length, of the sorted codes, and the run that each row falls in."""
    codes, code_of = categories(column)
    blocks = min(most, len(codes))
    runs = np.array_split(np.array(codes, object), blocks)
    block_of = np.repeat(np.arange(blocks, dtype=np.int32), [len(run) for run in runs])
    return [f"{run[0]} to {run[-1]}" if len(run) > 1 else name(run[0]) for run in runs], block_of[code_of]
