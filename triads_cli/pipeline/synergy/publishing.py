"""Writes `report/` and `scan/`, and keeps the scan in step with the data and the settings."""

import logging
from collections.abc import Mapping
from functools import partial

import msgspec
import pandas as pd

from triads_cli import __version__
from triads_cli.data.arrays import Bools
from triads_cli.pipeline.results import Record, ResultFolder, belongs_to, new_record
from triads_cli.pipeline.runner import Task, one_blas_thread
from triads_cli.pipeline.stages import Study
from triads_cli.pipeline.synergy import costs, files
from triads_cli.pipeline.synergy.files import Scan
from triads_cli.pipeline.synergy.inference import Inference
from triads_cli.pipeline.synergy.plan import Plan
from triads_cli.pipeline.synergy.settings import SynergySettings
from triads_cli.pipeline.workspace import SCAN_PARTS
from triads_cli.report.csv import to_csv
from triads_cli.report.synergy import page
from triads_cli.report.synergy.results import SynergyResults
from triads_cli.synergy import findings
from triads_cli.synergy.panels import Year
from triads_cli.synergy.published import Lag, same_years
from triads_cli.synergy.tables import Labels, Tables, least, table_of, with_labels, without_labels

log = logging.getLogger("triads")
_CSV_ROWS = 100_000  # of the tables that can have millions
_SUMMARY_TABLES = ("regions", "overview", "strongest_links", "members", "labels", "countries")


class Publisher:
    """The two folders of results of one study. `names` has the label of every code."""

    def __init__(self, study: Study[SynergySettings], plan: Plan, names: Labels) -> None:
        self.study, self.plan, self.names = study, plan, names
        self.report_folder, self.scan_folder = (ResultFolder(plan.root, name) for name in ("report", "scan"))

    def publish_report(self) -> SynergyResults:
        """Bring the report up to date, with the scan on its page if there is one. Returns what a summary needs."""
        plan, folder, scanned = self.plan, self.report_folder, self.scan_folder.record()
        made_from = [plan.count(pair).key for pair in plan.pairs], self.names, __version__
        settings = self._settings("lags", "permutations", "random_motifs", "regions")
        record = new_record(self.study.manifest, settings, made_from, scan=scanned and scanned["key"])
        if folder.is_current(record):
            log.info("report: up to date")
        else:
            for kind, names in self.names.items():
                self.study.name_unlabelled(kind, list(names))
            tables = self._report_tables()
            shown = tables | (self._scan_tables(scanned) if scanned else {})
            links = tables["links"][tables["links"]["validated"]].nlargest(_CSV_ROWS, "correlation")
            texts = _as_csv(tables | {"links": links, "lambda": least(tables["lambda"], "p", _CSV_ROWS)})
            folder.publish(record, tables, {**texts, "index.html": page.render(shown, record).encode()})
        return SynergyResults(folder.tables({"files": [f"{name}.parquet" for name in _SUMMARY_TABLES]}), record)

    def publish_scan(self, scan: Scan) -> SynergyResults:
        """Bring `scan/` up to date, from the scan's parts or else from its own tables. Returns what a summary needs."""
        plan, folder, lags = self.plan, self.scan_folder, sorted({*self.plan.lags, scan.lag})
        permuted = [plan.permutations(lag, 0).key for lag in lags]
        settings = {**self._settings("permutations"), "lag": scan.lag, "top": scan.top}
        made_from = scan.part(range(0)).key, permuted, self.names
        record = new_record(self.study.manifest, settings, made_from, drawn_by=plan.draws_version)
        if not folder.is_current(record):
            advantages = files.read_advantages(plan, scan.pairs)
            if scan.unfinished():
                tables = folder.tables(folder.record() or {})
                tables["top"] = without_labels(tables["top"])
            else:
                tables = _lag(plan, scan.lag, advantages).scan_tables(scan.read())
            inference = Inference(plan, self.study.runner, lags)
            test = inference.links()
            with one_blas_thread():
                p = test.p_adjusted(scan.lag) if scan.lag in test.residuals else None
            top = findings.with_evidence(tables["top"], p, scan.pairs, advantages, inference.values, plan.codes)
            tables["top"] = with_labels(top, self.names)
            folder.publish(record, tables, _as_csv(tables))
        return SynergyResults(self._scan_tables(folder.record() or {}) | self._input_tables(), record)

    def refresh_scan(self) -> None:
        """Bring a scan that still holds up to date with the names and the tests. Discard any other."""
        record, manifest = self.scan_folder.stored_record(), self.study.manifest
        if record is None:
            return
        scan = Scan(self.plan, record["settings"]["lag"], record["settings"]["top"])
        is_same = belongs_to(record, manifest) and record.get("drawn_by", manifest.version) == manifest.draws_version
        finished = scan.finished() if scan.lag in self.plan.possible_lags else []
        if (is_same and self.scan_folder.record()) or (finished and not scan.unfinished()):
            self.publish_scan(scan)
            return
        self.scan_folder.discard()
        self.study.workspace.sweep([SCAN_PARTS], map(scan.part, finished))
        kept = self.study.previous.folder.shown
        reason = "it is damaged" if is_same else f"it no longer matches the data or the settings; it is kept in {kept}"
        log.warning("scan: discarded, as %s", reason)

    def _settings(self, *more: str) -> Record:
        return {name: self.study.manifest.settings[name] for name in ("samples", "seed", "alpha", *more)}

    def _scan_tables(self, record: Record) -> Tables:
        return {f"scan_{name}": table for name, table in self.scan_folder.tables(record).items()}

    def _report_tables(self) -> Tables:
        inference = Inference(self.plan, self.study.runner, self.plan.lags)
        test, tables = inference.links(), self._published_tables()
        tables |= {"lags": same_years(tables["years"])} | inference.tables(test, tables["links"])
        return {name: with_labels(table, self.names) for name, table in tables.items()} | self._input_tables()

    def _published_tables(self) -> Tables:
        plan = self.plan
        advantages = files.read_advantages(plan, plan.pairs)
        tasks = [Task(partial(_lag_tables, plan, lag, advantages), *costs.reporting(plan, lag)) for lag in plan.lags]
        lags = self.study.runner.run("report", tasks)
        return {name: pd.concat([tables.pop(name) for tables in lags], ignore_index=True) for name in list(lags[0])}

    def _input_tables(self) -> Tables:
        sides = self.plan.contents.sides.items()
        rows: dict[str, list[tuple[object, ...]]] = {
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
