"""A synergy report's tables, cut down to what a reader can take in."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from triads_cli.data.arrays import Ints
from triads_cli.report.results import Results, Row, matching, records
from triads_cli.synergy.published import ALL, RANDOM, same_years
from triads_cli.synergy.tables import KIND_OF, least, positions, without_labels

_REGION_NAMES = {RANDOM: "random triples", ALL: "all triples"}
_MOST_CELLS = {"technology": 40, "product": 56}  # down and across a heat map


def titled(code: str, label: str) -> str:
    """Write a code, followed by its label where it has one."""
    return code if label == code else f"{code}: {label}"


@dataclass(frozen=True)
class SynergyResults(Results):
    """A report, with its scan's tables as `scan_*`. `beside` is a second report, for a figure that shows two."""

    beside: "SynergyResults | None" = None

    @cached_property
    def names(self) -> dict[str, dict[str, str]]:
        """For technologies and for products, each code in order with what to call it."""
        rows = self.rows("labels")
        return {
            kind: {row["code"]: titled(row["code"], row["label"]) for row in matching(rows, kind=kind)}
            for kind in _MOST_CELLS
        }

    @cached_property
    def regions(self) -> list[str]:
        """The names of the user's own regions."""
        return [region["name"] for region in self.settings["regions"]]

    @cached_property
    def lags(self) -> list[int]:
        """The lags that have links. A scan may have another."""
        return sorted({row["lag"] for row in self.rows("signal")})

    @cached_property
    def signal(self) -> list[Row]:
        """phi of each region at each lag: the scan first, then the user's regions, then the random triples."""
        return self._ordered(self.rows("scan_signal") + self.rows("signal"))

    @cached_property
    def years(self) -> list[Row]:
        """phi of each region in each year pair."""
        return self._ordered(self.rows("scan_years") + self.rows("years"))

    @cached_property
    def same_years(self) -> list[Row]:
        """phi of each region at each lag, over the years that all the report's lags have. Empty if there are none."""
        years = pd.DataFrame(self.years)
        return self._ordered(records(same_years(years[years["lag"].isin(self.lags)])))

    def members(self, region: str, kind: str) -> list[str]:
        """List the codes of a region's technologies or products."""
        if "members" in self.tables:
            return [row["code"] for row in matching(self.rows("members"), region=region, kind=kind)]
        triples = self.tables["lambda"][self.tables["lambda"]["region"] == region]  # a report of format 1
        return sorted(
            {code for column in triples if KIND_OF.get(str(column)) == kind for code in triples[column].unique()}
        )

    def best_triples(self, region: str, lag: int, most: int) -> pd.DataFrame:
        """Rank a region's triples by mean p, or take the scan's."""
        if region == ALL:
            return self.named(self.tables["scan_top"][:most])
        # The table `lambda` has the triples of each row of `signal` together, and in the same order.
        signal = self.tables["signal"]
        (place,) = np.flatnonzero((signal["region"] == region) & (signal["lag"] == lag))
        start, size = signal["motifs"].iloc[:place].sum(), signal["motifs"].iloc[place]
        return self.named(least(self.tables["lambda"][start : start + size], "p", most))

    def named(self, table: pd.DataFrame) -> pd.DataFrame:
        """Number the rows, and put names in place of codes."""
        kinds = {column: kind for column, kind in KIND_OF.items() if column in table}
        names = {column: table[column].astype(object).map(self.names[kind]) for column, kind in kinds.items()}
        return without_labels(table).assign(**names, rank=np.arange(1, len(table) + 1))

    def link_cells(self, lag: int, region: str | None = None) -> pd.DataFrame:
        """Make a heat map of all links, or of a region's. Neighbouring codes share a cell, as they are related.

        A cell has the share of its links' year pairs with p <= alpha, which unlike a least p does not drift with its
        size, and the number of its links that are validated.
        """
        shape = tuple(len(self.names[kind]) for kind in _MOST_CELLS)
        start, size = self.lags.index(lag) * shape[0] * shape[1], shape[0] * shape[1]
        links = self.tables["links"][start : start + size]
        (rows, row_starts, row_names), (columns, column_starts, column_names) = (
            self._runs(kind, region) for kind in _MOST_CELLS
        )

        def summed(values: Ints) -> Ints:
            block = values.reshape(shape)[np.ix_(rows, columns)].astype(np.int64)
            return np.add.reduceat(np.add.reduceat(block, row_starts), column_starts, axis=1).ravel()

        tests = summed(np.ones(size, np.int8)) * matching(self.signal, region=RANDOM, lag=lag)[0]["year_pairs"]
        cells = pd.MultiIndex.from_product([row_names, column_names], names=list(_MOST_CELLS)).to_frame(index=False)
        validated = summed(links["validated"].to_numpy()) if "p_adjusted" in links else 0  # format 1 had no such test
        return cells.assign(share=summed(links["significant_pairs"].to_numpy()) / tests, validated=validated)

    def _runs(self, kind: str, region: str | None) -> tuple[Ints, Ints, list[str]]:
        """Cut the codes into even runs. Returns the codes' places, and the runs' starts and names."""
        names = self.names[kind]
        codes = list(names) if region is None else self.members(region, kind)
        runs = np.array_split(np.arange(len(codes)), min(_MOST_CELLS[kind], len(codes)))
        titles = [f"{codes[run[0]]} to {codes[run[-1]]}" if len(run) > 1 else names[codes[run[0]]] for run in runs]
        return positions(pd.Series(codes), list(names)), np.array([run[0] for run in runs]), titles

    @staticmethod
    def _ordered(rows: list[Row]) -> list[Row]:
        rows = sorted(rows, key=lambda row: row["region"] == RANDOM)
        return [row | {"name": _REGION_NAMES.get(row["region"], row["region"])} for row in rows]
