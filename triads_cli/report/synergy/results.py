"""A synergy report's tables, cut down to what a reader can take in."""

from functools import cached_property

import numpy as np
import pyarrow as pa

from triads_cli.report.results import Results, Row, matching
from triads_cli.report.synergy.heat_map import HeatMap
from triads_cli.report.synergy.tables import Columns, least_p
from triads_cli.synergy.tables import KIND_OF
from triads_cli.synergy.triples import ALL, RANDOM

REGIONS = {RANDOM: "random triples", ALL: "all triples"}
_SHOWN_NUMBERS = {"p", "p_a", "p_b", "countries", "assist"}


class SynergyResults(Results):
    def rows(self, table: str) -> list[Row]:
        return self.tables[table].to_pylist() if table in self.tables else []

    @cached_property
    def alpha(self) -> float:
        return float(self.settings["alpha"])

    @cached_property
    def signal(self) -> list[Row]:
        """Each region at each lag: the scan first, then the user's regions, then the random baseline."""
        rows = self.rows("scan_signal") + sorted(self.rows("signal"), key=lambda row: row["region"] in REGIONS)
        return [row | {"name": REGIONS.get(row["region"], row["region"])} for row in rows]

    @cached_property
    def regions(self) -> list[str]:
        return list(dict.fromkeys(row["region"] for row in self.signal))

    @cached_property
    def lags(self) -> list[int]:
        """Those with links. A scan may have another."""
        return sorted({row["lag"] for row in self.rows("signal")})

    def region_lags(self, region: str) -> list[int]:
        return sorted(row["lag"] for row in matching(self.signal, region=region))

    @cached_property
    def heat_map(self) -> HeatMap:
        return HeatMap(self.tables["links"], self.name)

    def link_cells(self, lag: int) -> Columns:
        return self.heat_map.cells(lag, matching(self.signal, region=RANDOM, lag=lag)[0]["year_pairs"])

    def best_triples(self, region: str, lag: int, most: int) -> list[Row]:
        if region == ALL and "scan_top" in self.tables:
            return self._named(self.tables["scan_top"].slice(0, most))
        table = self._triples[region, lag]
        return self._named(least_p(table, np.ones(len(table), bool), most))

    def best_links(self, lag: int, most: int) -> list[Row]:
        return self._named(least_p(self.tables["links"], self.heat_map.lags == lag, most))

    def name(self, kind: str, code: str) -> str:
        """The code, followed by its label where it has one."""
        label = self._labels.get((kind, code))
        return f"{code}: {label}" if label and label != code else code

    def _named(self, table: pa.Table) -> list[Row]:
        """Ranked rows, with names for codes and without the columns that nothing shows."""
        shown = table.select([name for name in table.column_names if name in KIND_OF or name in _SHOWN_NUMBERS])
        return [
            {name: self.name(KIND_OF[name], value) if name in KIND_OF else value for name, value in row.items()}
            | {"rank": rank}
            for rank, row in enumerate(shown.to_pylist(), start=1)
        ]

    @cached_property
    def _triples(self) -> dict[tuple[str, int], pa.Table]:
        """The table `lambda` has the motifs of each row of `signal` together, and in the same order."""
        rows = self.rows("signal")
        starts = np.cumsum([0, *(row["motifs"] for row in rows)])
        return {
            (row["region"], row["lag"]): self.tables["lambda"].slice(start, row["motifs"])
            for row, start in zip(rows, starts, strict=False)
        }

    @cached_property
    def _labels(self) -> dict[tuple[str, str], str]:
        return {(row["kind"], row["code"]): row["label"] for row in self.rows("labels")}
