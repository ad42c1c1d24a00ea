"""Parquet files that know how they were made, and that appear whole or not at all."""

import re
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq

from triads_cli import __version__
from triads_cli.errors import TriadsError
from triads_cli.pipeline.files import remove, replacing, restrict
from triads_cli.pipeline.provenance import FORMAT, fingerprint, versions

_METADATA_KEY = b"triads"
_KEY_SCHEME = 1  # part of every stored key, in all formats
STAGE_FILE = re.compile(r"[a-z0-9-]*-[0-9a-f]{16}(\.\d{4,})?\.parquet")


@lru_cache(64)  # a layer's files are named one after the other
def file_name(name: str, part: int | None = None) -> str:
    """Return a readable file name, distinct for distinct names even on a disk that ignores letter case."""
    slug = re.sub(r"[^a-z0-9]+", "-", name.lower())[:40].strip("-") or "layer"
    return f"{slug}-{fingerprint(name)[:16]}{'' if part is None else f'.{part:04d}'}.parquet"


class _Footer(msgspec.Struct):
    """The part of a file's own record that is read back. Parquet's checksums do not cover it."""

    key: str
    notes: msgspec.Raw
    notes_checksum: int | None = None  # format 1 has none


@dataclass(frozen=True)
class Artifact:
    """One output file. `recipe` holds all that decides its content: settings, and the keys of what it is made from."""

    path: Path
    recipe: Mapping[str, Any]
    version: str = __version__  # of the code that decides its content

    @cached_property
    def key(self) -> str:
        """The fingerprint of the recipe and the version."""
        return fingerprint(_KEY_SCHEME, self.version, self.recipe)

    def notes(self) -> dict[str, Any] | None:
        """Return what its writer noted, or None unless the file is there, whole and made by this recipe."""
        footer = _read_footer(self.path)
        if footer is None or footer.key != self.key or footer.notes_checksum not in (None, zlib.crc32(footer.notes)):
            return None
        return dict(msgspec.json.decode(footer.notes))

    def is_current(self) -> bool:
        """Tell whether the file is there, whole and made by this recipe."""
        return self.notes() is not None

    def write(self, table: pa.Table, notes: Mapping[str, Any] | None = None, **options: Any) -> None:
        """Write the whole file. `options` are those of `pyarrow.parquet.ParquetWriter`."""
        with self.writing(table.schema, notes, **options) as writer:
            writer.write_table(table)

    @contextmanager
    def writing(
        self, schema: pa.Schema, notes: Mapping[str, Any] | None = None, **options: Any
    ) -> Iterator[pq.ParquetWriter]:
        """Write the file row group by row group. `notes` is read at the end, so the block may fill it."""
        defaults = {
            "use_dictionary": [
                name
                for name, kind in zip(schema.names, schema.types, strict=True)
                if pa.types.is_dictionary(kind) or pa.types.is_string(kind) or pa.types.is_large_string(kind)
            ],
            "write_statistics": False,  # they make dictionary columns several times slower
            "write_page_checksum": True,
            "write_batch_size": 1 << 16,
            "store_schema": False,  # so that dictionary columns come back as plain text
        }
        with replacing(self.path) as temporary:
            with (
                pa.output_stream(temporary, compression=None, buffer_size=1 << 16) as file,
                pq.ParquetWriter(file, schema, **defaults | options) as writer,
            ):
                yield writer
                noted = msgspec.json.encode(notes or {})
                record = {"format": FORMAT, "key": self.key, "content_version": self.version, **self.recipe}
                record |= {"versions": versions(), "notes": msgspec.Raw(noted), "notes_checksum": zlib.crc32(noted)}
                writer.add_key_value_metadata({_METADATA_KEY: msgspec.json.encode(record)})
            restrict(temporary, like=temporary.parent)

    def read(self, columns: Sequence[str] | None = None, coded: Sequence[str] = ()) -> pa.Table:
        """Read the whole file. The columns in `coded` come back as dictionaries."""
        with self.damage_noticed(), _opened(self.path, coded) as file:
            return file.read(columns, use_threads=False)

    def row_groups(self, columns: Sequence[str] | None = None, coded: Sequence[str] = ()) -> Iterator[pa.Table]:
        """Read the file row group by row group."""
        with self.damage_noticed(), _opened(self.path, coded) as file:
            for group in range(file.num_row_groups):
                yield file.read_row_group(group, columns, use_threads=False)

    @contextmanager
    def damage_noticed(self) -> Iterator[None]:
        """Delete the file if the block cannot make sense of it, so that the next run makes it anew."""
        try:
            yield
        except (OSError, ValueError, KeyError) as error:
            if not getattr(error, "errno", None):  # the content is at fault, not the disk or a permission
                remove([self.path])
            raise TriadsError(f"{self.path} is damaged or gone ({error}). Run again to make it anew.") from error


def is_artifact(path: Path) -> bool:
    """Tell whether triads wrote this file, by any recipe."""
    return _read_footer(path) is not None


def _read_footer(path: Path) -> _Footer | None:
    if not path.exists():  # the usual case on a first run, and ten times as quick as failing to open it
        return None
    try:
        with _opened(path) as file:
            return msgspec.json.decode(file.metadata.metadata[_METADATA_KEY], type=_Footer)
    except (OSError, ValueError, KeyError, TypeError, msgspec.MsgspecError):
        return None


@contextmanager
def _opened(path: Path, coded: Sequence[str] = ()) -> Iterator[pq.ParquetFile]:
    """Not mapped into memory: Windows cannot delete a mapped file, and one that is cut short kills its reader."""
    with pa.OSFile(str(path)) as source:
        yield pq.ParquetFile(source, read_dictionary=list(coded), page_checksum_verification=True, pre_buffer=False)
