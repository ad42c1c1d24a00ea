"""Writes `report/` and `scan/`, and keeps the scan in step with the data and the settings."""

from __future__ import annotations

import logging
from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING

import pyarrow as pa

from triads_cli.errors import InputError
from triads_cli.pipeline import columns
from triads_cli.pipeline.results import Record, ResultFolder, new_record
from triads_cli.pipeline.runner import Task
from triads_cli.pipeline.synergy import costs
from triads_cli.pipeline.synergy.plan import SCAN_PARTS
from triads_cli.pipeline.synergy.scanning import Scan
from triads_cli.pipeline.synergy.tables import Lag, Tables, input_tables, with_labels
from triads_cli.report.csv import to_csv
from triads_cli.report.synergy import page as synergy_page
from triads_cli.report.synergy.tables import least_p

if TYPE_CHECKING:
    from triads_cli.pipeline.synergy.study import SynergyStudy as Study

log = logging.getLogger("triads")
_CSV_ROWS = 100_000  # of the tables that can have millions


def has_report(study: Study) -> bool:
    return _folder(study, "report").path.exists()


def publish_report(study: Study) -> pa.Table:
    """With the scan on its page, if there is one. Returns the table `signal`."""
    plan, folder, scan = study.plan, _folder(study, "report"), _folder(study, "scan")
    scanned = scan.record()
    made_from = [plan.count(pair).key for pair in plan.pairs], study.names
    settings = _settings(study, "lags", "random_motifs", "regions")
    record = new_record(study.manifest, settings, made_from, scan=scanned and scanned["key"])
    if folder.is_current(record):
        log.info("report: up to date")
        return pa.Table.from_pandas(folder.tables({"files": ["signal.parquet"]})["signal"])
    for kind, names in study.names.items():
        study.name_unlabelled(kind, list(names))
    tables = _report_tables(study)
    shown = tables | {
        f"scan_{name}": pa.Table.from_pandas(table) for name, table in (scan.tables(scanned) if scanned else {}).items()
    }
    files = _as_csv({**tables, "links": _best(tables["links"], plan.settings.alpha), "lambda": _best(tables["lambda"])})
    folder.publish(record, tables, {**files, "index.html": synergy_page.render(shown, record).encode()})
    return tables["signal"]


def publish_scan(study: Study, scan: Scan) -> Tables:
    folder, record = _folder(study, "scan"), _scan_record(study, scan)
    if not folder.is_current(record):
        scanned = Lag(study.plan, scan.lag, study.plan.matrices(scan.pairs)).scan_tables(*scan.read())
        tables = {name: with_labels(table, study.names) for name, table in scanned.items()}
        folder.publish(record, tables, _as_csv(tables))
    return {name: pa.Table.from_pandas(frame) for name, frame in folder.tables(folder.record() or {}).items()}


def refresh_scan(study: Study) -> None:
    """A scan that still holds is written again if its names or its record have changed, or a file is damaged."""
    if scan := discard_stale_scan(study):
        publish_scan(study, scan)


def discard_stale_scan(study: Study) -> Scan | None:
    """Returns the folder's scan if it still holds."""
    folder = _folder(study, "scan")
    record = folder.stored_record()
    if record is None:
        return None
    scan, parts = Scan(study.plan, record["settings"]["lag"], record["settings"]["top"]), []
    with suppress(InputError):  # its lag has no year pair any more
        parts = list(scan.parts.values())
    if parts and (folder.is_current(_scan_record(study, scan)) or all(part.is_current() for part in parts)):
        return scan
    folder.discard()
    study.workspace.sweep([SCAN_PARTS], parts)
    # Not a warning, which --quiet would hide: a long computation is gone.
    log.error("scan: discarded, as it no longer matches the data or the settings")
    return None


def _folder(study: Study, name: str) -> ResultFolder:
    return ResultFolder(study.workspace.root, name)


def _settings(study: Study, *more: str) -> Record:
    return {name: study.manifest.settings[name] for name in ("samples", "seed", "alpha", *more)}


def _scan_record(study: Study, scan: Scan) -> Record:
    made_from = [part.key for part in scan.parts.values()], study.names
    return new_record(study.manifest, {**_settings(study), "lag": scan.lag, "top": scan.top}, made_from)


def _report_tables(study: Study) -> Tables:
    plan = study.plan
    matrices = plan.matrices(plan.pairs)
    tasks = [
        Task(Lag(plan, lag, matrices).report_tables, *costs.reporting(plan, lag)) for lag in plan.settings.lag_list
    ]
    lags = study.runner.run("report", tasks)
    joined = {name: with_labels(pa.concat_tables(tables[name] for tables in lags), study.names) for name in lags[0]}
    return joined | input_tables(plan, study.names)


def _best(table: pa.Table, highest_p: float = 1) -> pa.Table:
    """As many rows as a spreadsheet is comfortable with, by rising p."""
    return least_p(table, columns.values(table["p"]) <= highest_p, _CSV_ROWS)


def _as_csv(tables: Mapping[str, pa.Table]) -> dict[str, bytes]:
    return {f"{name}.csv": to_csv(table.to_pandas()) for name, table in tables.items() if name != "labels"}
