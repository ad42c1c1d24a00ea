"""What a page or a figure is made from."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from triads_cli.report.tables import Row

Tables = Mapping[str, pa.Table]
Record = Mapping[str, Any]


@dataclass(frozen=True)
class Results:
    """The tables of a finished analysis, and the record of how they were made."""

    tables: Tables
    record: Record

    @property
    def settings(self) -> Record:
        settings: Record = self.record["settings"]
        return settings

    def rows(self, table: str) -> list[Row]:
        """Empty for a table that this report lacks."""
        rows: list[Row] = self.tables[table].to_pylist() if table in self.tables else []
        return rows
