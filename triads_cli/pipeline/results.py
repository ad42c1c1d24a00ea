"""The folders of finished results, `report/`, `private/` and `scan/`. Each is replaced as a whole."""

import shutil
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from triads_cli import __version__
from triads_cli.errors import InputError
from triads_cli.pipeline.files import (
    bytes_of,
    move_in,
    remove,
    remove_if_empty,
    restrict,
    with_checksum,
    write_if_changed,
)
from triads_cli.pipeline.provenance import FORMAT, decode_checked, file_digest, fingerprint, versions
from triads_cli.pipeline.store import Artifact, is_artifact
from triads_cli.pipeline.workspace import Manifest, Workspace

RECORD = "record.json"
Record = dict[str, Any]
# The settings that a record and a manifest both give just as the user did.
_DECISIVE = {"samples", "seed", "alpha", "models", "statistics", "calibration", "lags", "regions"}


def new_record(manifest: Manifest, settings: Mapping[str, Any], *made_from: Any, **extra: Any) -> Record:
    """Say how a result was made. This is mailed with the report, so `settings` must not name a node."""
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


def belongs_to(record: Record | None, manifest: Manifest) -> bool:
    """Tell whether a result was made from this manifest's data, with its settings."""
    if record is None or record["input_fingerprint"] != manifest.input_fingerprint:
        return False
    return all(
        record["settings"][name] == manifest.settings.get(name) for name in record["settings"].keys() & _DECISIVE
    )


class ResultFolder:
    """A folder of tables and other files, with a record of how they were made and of their checksums."""

    def __init__(self, out: Path, name: str) -> None:
        self.path = out / name
        self._incoming = self.path / ".triads-incoming" / "files"  # its parent keeps others out until they are in place
        self.spare_record = out / f".triads-{name}.json"

    def stored_record(self) -> Record | None:
        """Return the record, whatever has become of the files. A spare copy stands in for a damaged one."""
        if record := decode_checked(bytes_of(self.path / RECORD), self.path):
            is_users_copy = self.path.name == "private" and record["format"] == 1  # which had no such folder
            return None if is_users_copy or not {"key", "settings", "files"} <= record.keys() else record
        spare = decode_checked(bytes_of(self.spare_record), self.path)
        return spare if spare and any(self._is_intact(*entry) for entry in spare["files"].items()) else None

    def record(self) -> Record | None:
        """Return the record, or None unless every file is as it was written."""
        record = self.stored_record()
        return record if record and all(self._is_intact(*entry) for entry in record["files"].items()) else None

    def record_of_tables(self) -> Record | None:
        """Return the record, or None unless the Parquet tables are as they were written. People edit the CSV files."""
        record = self.stored_record()
        tables = [entry for entry in record["files"].items() if entry[0].endswith(".parquet")] if record else []
        return record if all(self._is_intact(*entry) for entry in tables) else None

    def is_current(self, record: Record) -> bool:
        """Tell whether the folder is whole, and was made as `record` says."""
        return (self.stored_record() or {}).get("key") == record["key"] and self.record() is not None

    def own_files(self) -> list[Path]:
        """List the files that triads wrote, with the record last."""
        record = self.stored_record()
        return [self.path / Path(name).name for name in [*record["files"], RECORD]] if record else []

    def tables(self, record: Record) -> dict[str, pd.DataFrame]:
        """Read the tables that `record` lists."""
        paths = [self.path / name for name in record["files"] if name.endswith(".parquet")]
        return {path.stem: Artifact(path, {}).read().to_pandas() for path in paths}

    def publish(
        self, record: Record, tables: Mapping[str, pd.DataFrame | pa.Table], files: Mapping[str, bytes]
    ) -> None:
        """Replace the folder's results. The old ones stay whole until all the new ones are written."""

        def write(folder: Path) -> Record:
            for name, table in tables.items():
                is_frame = isinstance(table, pd.DataFrame)
                content = pa.Table.from_pandas(table, preserve_index=False, nthreads=1) if is_frame else table
                Artifact(folder / f"{name}.parquet", record).write(content)
            for name, data in files.items():
                (folder / name).write_bytes(data)
            return {**record, "files": {path.name: file_digest(path) for path in sorted(folder.iterdir())}}

        self._replace(write)

    def copy_from(self, other: "ResultFolder") -> None:
        """Replace the folder's results by those of another, if they are whole and not the same."""
        record = other.record()

        def write(folder: Path) -> Record:
            for path in other.own_files()[:-1]:
                shutil.copy2(path, folder)
            return record or {}

        if record and not self.is_current(record):
            self.path.mkdir(exist_ok=True)
            restrict(self.path, like=other.path)
            self._replace(write)

    def discard(self) -> None:
        """Delete our own files, and the folder if nothing else is in it."""
        remove(self.own_files())
        self.spare_record.unlink(missing_ok=True)
        remove_if_empty(self.path)

    def repair(self) -> None:
        """Finish a replacement that a kill interrupted, and mend the record or its spare copy from the other."""
        if self._incoming.parent.exists():
            move_in(self._incoming, self.path, RECORD, self.own_files)
            self._incoming.parent.rmdir()
            remove_if_empty(self.path)
        if (record := self.stored_record()) and record["format"] == FORMAT:
            for path in (self.path / RECORD, self.spare_record):
                write_if_changed(path, with_checksum(record))
            restrict(self.spare_record, like=self.path / RECORD)
            restrict(self.spare_record, like=self.path)

    def _replace(self, write: Callable[[Path], Record]) -> None:
        self._incoming.parent.mkdir(mode=0o700, parents=True)
        self._incoming.mkdir()
        try:
            record = write(self._incoming)
            self._refuse_overwriting([*record["files"], RECORD])
            write_if_changed(self._incoming / RECORD, with_checksum(record))
        finally:
            self.repair()

    def _refuse_overwriting(self, names: list[str]) -> None:
        own = self.own_files()
        if not own and self.path.name != "private" and any(map(is_artifact, self.path.glob("*.parquet"))):
            return  # ours, of format 1, and its record is lost
        for path in (self.path / name for name in sorted(names)):
            if path.exists() and path not in own:
                raise InputError(f"{path} was not written by triads and is in the way. Move it.")

    def _is_intact(self, name: str, digest: str) -> bool:
        with suppress(OSError):
            return file_digest(self.path / name) == digest
        return False


def is_finished_run(folder: Workspace) -> bool:
    """Tell whether the folder has a report of its present data and settings."""
    manifest = folder.stored_manifest()
    record, private = (ResultFolder(folder.root, name).stored_record() for name in ("report", "private"))
    if record and private and private.get("shared_key") == record["key"]:
        record = private  # a report that withholds amounts also withholds its input's fingerprint
    return manifest is not None and belongs_to(record, manifest)


def read_report(out: Path) -> tuple[dict[str, pd.DataFrame], Record]:
    """Return the report's tables and record. The synergy scan that it shows adds `scan_top` and `scan_signal`."""
    report, scan = ResultFolder(out, "report"), ResultFolder(out, "scan")
    record = report.record_of_tables()
    if record is None:
        raise Workspace.found_at(out).too_early("report", "no whole report")
    tables = report.tables(record)
    if (scanned := scan.record()) and scanned["key"] == record.get("scan"):
        tables |= {f"scan_{name}": table for name, table in scan.tables(scanned).items()}
    return tables, record
