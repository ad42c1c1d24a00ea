"""Parquet files that know how they were made, and that appear whole or not at all."""

import re
import secrets
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq

from triads_cli import __version__
from triads_cli.errors import TriadsError
from triads_cli.pipeline.provenance import FORMAT, fingerprint, versions

_RECORD = b"triads"
_KEY_SCHEME = 1  # part of every stored key, in all formats
STAGE_FILE = re.compile(r"[a-z0-9-]*-[0-9a-f]{16}(\.\d{4,})?\.parquet")


def file_name(name: str, part: int | None = None) -> str:
    """Readable, and distinct for distinct names even on a disk that ignores letter case."""
    slug = re.sub(r"[^a-z0-9]+", "-", name.lower())[:40].strip("-") or "layer"
    return f"{slug}-{fingerprint(name)[:16]}{'' if part is None else f'.{part:04d}'}.parquet"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A hidden file beside `path`, which takes its place if the block ends well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_name(f".triads-{secrets.token_hex(8)}.tmp")
    try:
        yield unfinished
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)


@dataclass(frozen=True)
class Artifact:
    """One output file. `recipe` holds all that decides its content: settings, and the keys of what it is made from."""

    path: Path
    recipe: Mapping[str, Any]
    version: str = __version__  # of the code that decides its content

    @cached_property
    def key(self) -> str:
        return fingerprint(_KEY_SCHEME, self.version, self.recipe)

    def notes(self) -> dict[str, Any] | None:
        """What its writer noted, or None unless the file is there, whole and made by this recipe."""
        try:
            with self._open() as file:
                record = msgspec.json.decode(file.metadata.metadata[_RECORD])
            return dict(record["notes"]) if record["key"] == self.key else None
        except (OSError, ValueError, KeyError, TypeError):
            return None

    def is_current(self) -> bool:
        return self.notes() is not None

    def write(self, table: pa.Table, notes: Mapping[str, Any] | None = None, **options: Any) -> None:
        with self.writing(table.schema, notes, **options) as writer:
            writer.write_table(table)

    @contextmanager
    def writing(
        self, schema: pa.Schema, notes: Mapping[str, Any] | None = None, **options: Any
    ) -> Iterator[pq.ParquetWriter]:
        """Write row group by row group. `notes` is read at the end, so the block may fill it."""
        defaults = {
            "use_dictionary": [
                field.name for field in schema if pa.types.is_dictionary(field.type) or pa.types.is_string(field.type)
            ],
            "write_statistics": False,  # they make dictionary columns several times slower
            "write_page_checksum": True,
            "store_schema": False,  # so that dictionary columns come back as plain text
        }
        with replacing(self.path) as unfinished, pq.ParquetWriter(unfinished, schema, **defaults | options) as writer:
            yield writer
            record = {"format": FORMAT, "key": self.key, "content_version": self.version, **self.recipe}
            record |= {"versions": versions(), "notes": notes or {}}
            writer.add_key_value_metadata({_RECORD: msgspec.json.encode(record)})

    def read(self, columns: Sequence[str] | None = None, coded: Sequence[str] = ()) -> pa.Table:
        """The columns in `coded` come back as dictionaries."""
        with self.damage_noticed(), self._open(coded) as file:
            return file.read(columns, use_threads=False)

    def row_groups(self, columns: Sequence[str] | None = None, coded: Sequence[str] = ()) -> Iterator[pa.Table]:
        with self.damage_noticed(), self._open(coded) as file:
            for group in range(file.num_row_groups):
                yield file.read_row_group(group, columns, use_threads=False)

    def _open(self, coded: Sequence[str] = ()) -> pq.ParquetFile:
        source = pa.memory_map(str(self.path))
        return pq.ParquetFile(source, read_dictionary=list(coded), page_checksum_verification=True, pre_buffer=False)

    @contextmanager
    def damage_noticed(self) -> Iterator[None]:
        """Deletes the file if the block cannot make sense of it, so that the next run makes it anew."""
        try:
            yield
        except (OSError, ValueError, KeyError) as error:
            if not getattr(error, "errno", None):  # the content is at fault, not the disk or a permission
                self.path.unlink(missing_ok=True)
            raise TriadsError(f"{self.path} is damaged or gone ({error}). Run again to make it anew.") from error
