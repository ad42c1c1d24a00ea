"""Finished results, `report/` and `scan/`: folders that are replaced whole."""

import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec
import pandas as pd
import pyarrow as pa

from triads_cli import __version__
from triads_cli.errors import InputError
from triads_cli.pipeline.provenance import FORMAT, file_digest, fingerprint, versions
from triads_cli.pipeline.store import Artifact
from triads_cli.pipeline.workspace import Manifest, Workspace, refuse_newer

RECORD = "record.json"
Record = dict[str, Any]


def new_record(manifest: Manifest, settings: Mapping[str, Any], *made_from: Any, **extra: Any) -> Record:
    """How a result was made. It is mailed with the report, so `settings` must not hold anything that names a node."""
    record = {
        "format": FORMAT,
        "analysis": manifest.analysis,
        "settings": dict(settings),
        "inputs": manifest.inputs,
        "input_fingerprint": manifest.input_fingerprint,
        **extra,
    }
    earlier = {"fitted by triads-cli": manifest.version} if manifest.version != __version__ else {}
    return {**record, "key": fingerprint(record, *made_from), "versions": versions() | earlier}


class ResultFolder:
    def __init__(self, out: Path, name: str) -> None:
        self.path = out / name
        self._next = out / f".triads-{name}-next"
        self._previous = out / f".triads-{name}-previous"

    def stored_record(self) -> Record | None:
        """Whatever has become of the files."""
        self._finish_exchange()
        return _stored_record(self.path)

    def record(self) -> Record | None:
        """None unless every file is as it was written."""
        record = _stored_record(self.path)
        if record is None:
            return None
        refuse_newer(record["format"], self.path)
        try:
            is_whole = all(file_digest(self.path / name) == digest for name, digest in record["files"].items())
        except OSError:
            return None
        return record if is_whole else None

    def is_current(self, record: Record) -> bool:
        self._finish_exchange()
        stored = self.record()
        return stored is not None and stored["key"] == record["key"]

    def tables(self, record: Record) -> dict[str, pd.DataFrame]:
        paths = [self.path / name for name in record["files"] if name.endswith(".parquet")]
        return {path.stem: Artifact(path, {}).read().to_pandas() for path in paths}

    def publish(
        self, record: Record, tables: Mapping[str, pd.DataFrame | pa.Table], files: Mapping[str, bytes]
    ) -> None:
        """Write the new folder beside the old one, which stays whole until they change places."""
        self._finish_exchange()
        self._next.mkdir()
        try:
            for name, table in tables.items():
                content = (
                    pa.Table.from_pandas(table, preserve_index=False) if isinstance(table, pd.DataFrame) else table
                )
                Artifact(self._next / f"{name}.parquet", record).write(content)
            for name, data in files.items():
                (self._next / name).write_bytes(data)
            digests = {path.name: file_digest(path) for path in sorted(self._next.iterdir())}
            (self._next / RECORD).write_bytes(msgspec.json.format(msgspec.json.encode({**record, "files": digests})))
            self._refuse_overwriting(set(digests))
        except BaseException:
            shutil.rmtree(self._next)
            raise
        if self.path.exists():
            self.path.rename(self._previous)
        self._next.rename(self.path)
        self._finish_exchange()

    def discard(self) -> None:
        """Delete our own files, and the folder if nothing else is in it."""
        self._finish_exchange()
        if (record := _stored_record(self.path)) is not None:
            for name in [*record["files"], RECORD]:
                (self.path / Path(name).name).unlink(missing_ok=True)
            if not any(self.path.iterdir()):
                self.path.rmdir()

    def _refuse_overwriting(self, names: set[str]) -> None:
        if (record := _stored_record(self.path)) is not None:
            for name in sorted(names - set(record["files"])):
                if (self.path / name).exists():
                    raise InputError(f"{self.path / name} was not written by triads and is in the way. Move it.")

    def _finish_exchange(self) -> None:
        """Complete or undo whatever step a kill interrupted, and carry the user's own files over."""
        if self._previous.exists():
            if not self.path.exists():
                (self._next if self._next.exists() else self._previous).rename(self.path)
            ours = (_stored_record(self._previous) or {}).get("files", ())
            for path in sorted(self._previous.glob("*")):
                if path.name not in ours and not (self.path / path.name).exists():
                    path.rename(self.path / path.name)
        for leftover in (self._previous, self._next):
            if leftover.exists():
                shutil.rmtree(leftover)


def read_report(out: Path) -> tuple[dict[str, pd.DataFrame], Record]:
    """The report's tables and record. The synergy scan that it shows adds `scan_top` and `scan_signal`."""
    report, scan = ResultFolder(out, "report"), ResultFolder(out, "scan")
    record = report.record()
    if record is None:
        raise Workspace.found_at(out).too_early("report", "no whole report")
    tables = report.tables(record)
    if (scanned := scan.record()) and scanned["key"] == record.get("scan"):
        tables |= {f"scan_{name}": table for name, table in scan.tables(scanned).items()}
    return tables, record


def _stored_record(folder: Path) -> Record | None:
    try:
        return msgspec.json.decode((folder / RECORD).read_bytes(), type=Record)
    except (OSError, msgspec.MsgspecError):
        return None
