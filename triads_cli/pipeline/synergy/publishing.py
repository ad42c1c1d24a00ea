"""Writes `report/` and `scan/`, and keeps the scan in step with the data and the settings."""

import logging
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise

import msgspec
import pandas as pd
import pyarrow as pa

from triads_cli.data.arrays import Bools
from triads_cli.errors import InputError
from triads_cli.pipeline.results import Record, ResultFolder, new_record
from triads_cli.pipeline.runner import Task
from triads_cli.pipeline.stages import Study
from triads_cli.pipeline.store import Artifact
from triads_cli.pipeline.synergy import costs, files
from triads_cli.pipeline.synergy.plan import Plan
from triads_cli.pipeline.synergy.settings import SynergySettings
from triads_cli.pipeline.workspace import SCAN_PARTS
from triads_cli.report.csv import to_csv
from triads_cli.report.synergy import page
from triads_cli.synergy.ensembles import joined
from triads_cli.synergy.panels import Pair, Year
from triads_cli.synergy.published import Lag
from triads_cli.synergy.tables import Labels, Tables, table_of, with_labels

log = logging.getLogger("triads")
_CSV_ROWS = 100_000  # of the tables that can have millions
_PARTS = 8  # enough to share out evenly, and no more: each part loads every ensemble whole
_FEWEST_PRODUCTS = 9  # that are worth that loading


@dataclass(frozen=True)
class Scan:
    """The scan of one lag, in blocks of products."""

    plan: Plan
    lag: int
    top: int

    @property
    def pairs(self) -> list[Pair]:
        return self.plan.pairs_at(self.lag)

    @cached_property
    def parts(self) -> dict[range, Artifact]:
        """The file of each block of products. Blocks are halved for as long as one would not fit in memory."""
        products = len(self.plan.codes.products)
        most = -(-products // _FEWEST_PRODUCTS)
        count = min(_PARTS, most)
        while count < most and costs.scanning(self.plan, self.pairs, -(-products // count)).memory > costs.MOST_MEMORY:
            count = min(2 * count, most)
        blocks = (range(*ends) for ends in pairwise(products * part // count for part in range(count + 1)))
        return {block: self.plan.scan_part(self.lag, self.top, block) for block in blocks}


class Publisher:
    """The two folders of results of one study. `names` has the label of every code."""

    def __init__(self, study: Study[SynergySettings], plan: Plan, names: Labels) -> None:
        self.study, self.plan, self.names = study, plan, names
        self.report_folder, self.scan_folder = (ResultFolder(plan.root, name) for name in ("report", "scan"))

    def publish_report(self) -> pd.DataFrame:
        """Bring the report up to date, with the scan on its page if there is one. Returns the table `signal`."""
        plan, folder, scanned = self.plan, self.report_folder, self.scan_folder.record()
        made_from = [plan.count(pair).key for pair in plan.pairs], self.names
        settings = self._settings("lags", "random_motifs", "regions")
        record = new_record(self.study.manifest, settings, made_from, scan=scanned and scanned["key"])
        if folder.is_current(record):
            log.info("report: up to date")
            return folder.tables({"files": ["signal.parquet"]})["signal"]
        for kind, names in self.names.items():
            self.study.name_unlabelled(kind, list(names))
        tables = self._published_tables() | self._input_tables()
        scan = {f"scan_{name}": table for name, table in (self.scan_folder.tables(scanned) if scanned else {}).items()}
        links, triples = tables["links"], tables["lambda"]
        best = {"links": links[links["validated"]], "lambda": triples}
        texts = _as_csv(
            tables | {name: table.sort_values("p", kind="stable")[:_CSV_ROWS] for name, table in best.items()}
        )
        shown = {name: pa.Table.from_pandas(table) for name, table in (tables | scan).items()}
        folder.publish(record, tables, {**texts, "index.html": page.render(shown, record).encode()})
        return tables["signal"]

    def publish_scan(self, scan: Scan) -> Tables:
        """Bring `scan/` up to date from the scan's finished parts, and return its tables."""
        folder, record = self.scan_folder, self._scan_record(scan)
        if not folder.is_current(record):
            lag = _lag(self.plan, scan.lag, files.read_advantages(self.plan, scan.pairs))
            scanned = lag.scan_tables(joined(map(files.read_scan_part, scan.parts.values()), scan.top))
            tables = {name: with_labels(table, self.names) for name, table in scanned.items()}
            folder.publish(record, tables, _as_csv(tables))
        return folder.tables(folder.record() or {})

    def refresh_scan(self) -> None:
        """Write a scan that still holds again if its names have changed or a file is damaged. Discard any other."""
        record = self.scan_folder.stored_record()
        if record is None:
            return
        scan, parts = Scan(self.plan, record["settings"]["lag"], record["settings"]["top"]), []
        with suppress(InputError):  # its lag has no year pair any more
            parts = list(scan.parts.values())
        if parts and (self.scan_folder.is_current(self._scan_record(scan)) or all(map(Artifact.is_current, parts))):
            self.publish_scan(scan)
            return
        self.scan_folder.discard()
        self.study.workspace.sweep([SCAN_PARTS], parts)
        log.warning("scan: discarded, as it no longer matches the data or the settings")

    def _settings(self, *more: str) -> Record:
        return {name: self.study.manifest.settings[name] for name in ("samples", "seed", "alpha", *more)}

    def _scan_record(self, scan: Scan) -> Record:
        made_from = [part.key for part in scan.parts.values()], self.names
        return new_record(self.study.manifest, {**self._settings(), "lag": scan.lag, "top": scan.top}, made_from)

    def _published_tables(self) -> Tables:
        plan = self.plan
        advantages = files.read_advantages(plan, plan.pairs)
        tasks = [Task(partial(_lag_tables, plan, lag, advantages), *costs.reporting(plan, lag)) for lag in plan.lags]
        lags = self.study.runner.run("report", tasks)
        joined = {name: pd.concat([tables.pop(name) for tables in lags], ignore_index=True) for name in list(lags[0])}
        return {name: with_labels(table, self.names) for name, table in joined.items()}

    def _input_tables(self) -> Tables:
        sides = self.plan.contents.sides.items()
        rows = {
            "labels": [(kind, *entry) for kind, names in self.names.items() for entry in names.items()],
            "countries": [(name, *entry) for name, side in sides for entry in side.left_out.items()],
            "ledger": [(name, *msgspec.structs.astuple(entry)) for name, side in sides for entry in side.ledger],
        }
        return {name: table_of(name, own) for name, own in rows.items()}


def _lag(plan: Plan, lag: int, advantages: Mapping[Year, Bools]) -> Lag:
    return Lag(lag, plan.pairs_at(lag), advantages, plan.codes, plan.settings.samples, plan.settings.alpha)


def _lag_tables(plan: Plan, lag: int, advantages: Mapping[Year, Bools]) -> Tables:
    counts = (files.read_counts(plan, pair) for pair in plan.pairs_at(lag))
    return _lag(plan, lag, advantages).report_tables(plan.listed, counts)


def _as_csv(tables: Tables) -> dict[str, bytes]:
    return {f"{name}.csv": to_csv(table) for name, table in tables.items() if name != "labels"}
