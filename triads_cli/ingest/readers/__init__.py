"""Opening a file by its ending: text, Parquet, a workbook or an archive."""

import lzma
import warnings
import zipfile
import zlib
from pathlib import Path

import pyarrow as pa

from triads_cli.errors import InputError
from triads_cli.ingest.readers.delimited import DelimitedTable
from triads_cli.ingest.readers.tables import ParquetTable, Table, Worksheet
from triads_cli.ingest.readers.text import Content
from triads_cli.ingest.spec import Request, folded
from triads_cli.text import listing, quoted

_CODECS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd", ".lz4": "lz4"}
_PARQUET = (".parquet", ".pq", ".parq")
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_TEXT = (".csv", ".tsv", ".txt", ".tab", ".dat")
_MAP_ABOVE = 1 << 24  # bytes; copying a large file into memory takes half as long as parsing it
_DAMAGE = (OSError, EOFError, NotImplementedError, lzma.LZMAError, zlib.error, zipfile.BadZipFile, pa.ArrowException)


def stem(path: Path) -> str:
    """The name without its endings: `10.10` for 10.10.csv.gz."""
    if path.suffix.lower() in (*_CODECS, ".xz", ".zip"):
        path = Path(path.stem)
    return path.stem if path.suffix[1:2].isalpha() else path.name


def open_table(path: Path, request: Request) -> Table:
    """The one table that is meant: the only one in the file, or the only one with the wanted columns."""
    tables = open_tables(path, request)
    scores = {name: request.recognised(table.headings) for name, table in tables.items()}
    best = [name for name, score in scores.items() if score == max(scores.values())]
    if len(best) > 1:
        raise InputError(
            f"{path} holds several tables: {listing(best)}. Choose with {request.option('sheet', 'NAME')}."
        )
    return tables[best[0]]


def open_tables(path: Path, request: Request) -> dict[str, Table]:
    """The tables of a file that are not empty, by the name of their sheet."""
    if not path.exists() or path.is_dir():
        raise InputError(f"{path} {'is a folder' if path.is_dir() else 'does not exist'}. Give the path of a file.")
    try:
        tables = _open(path, request)
    except PermissionError as error:
        raise InputError(f"{path} may not be read. Check its permissions, and that no program locks it.") from error
    except _DAMAGE as error:
        raise _damaged(path, error) from error
    tables = {name: table for name, table in tables.items() if table.headings}
    if not tables:
        raise InputError(f"{path} is empty. Export or download it again.")
    return tables


def _damaged(path: Path, error: Exception) -> InputError:
    reason = " ".join(str(error).split())
    return InputError(f"{path} is damaged, or is not a {path.suffix} file ({reason}). Export or download it again.")


def _open(path: Path, request: Request) -> dict[str, Table]:
    suffix = path.suffix.lower()
    if suffix in _PARQUET:
        return {"": ParquetTable(path, request)}
    if suffix in _WORKBOOKS:
        return _open_workbook(path, request)
    if suffix == ".zip":
        return _open_archive(path, request)
    return {"": DelimitedTable(str(path), _decompressed(path), request)}


def _decompressed(path: Path) -> Content:
    suffix = path.suffix.lower()
    content = pa.memory_map(str(path)).read_buffer() if path.stat().st_size > _MAP_ABOVE else path.read_bytes()
    if suffix in _CODECS:
        return bytes(pa.input_stream(pa.py_buffer(content), _CODECS[suffix]).read())
    return lzma.decompress(content) if suffix == ".xz" else content


def _open_archive(path: Path, request: Request) -> dict[str, Table]:
    with zipfile.ZipFile(path) as archive:
        members = {
            member.filename: member
            for member in archive.infolist()
            if member.filename.lower().endswith(_TEXT) and not member.filename.startswith("__MACOSX")
        }
        if not members or any(member.flag_bits & 1 for member in members.values()):
            raise InputError(f"{path} holds no .csv, .tsv or .txt file that opens without a password. Unpack it first.")
        return {
            name: DelimitedTable(f"{path}, file {quoted(name)}", archive.read(name), request)
            for name in _chosen(path, list(members), request)
        }


def _open_workbook(path: Path, request: Request) -> dict[str, Table]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with path.open("rb") as file:
            workbook = CalamineWorkbook.from_filelike(file)
        names = _chosen(path, workbook.sheet_names, request)
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # about merged ranges, unused here
            sheets = {name: workbook.get_sheet_by_name(name).to_python(skip_empty_area=False) for name in names}
    except CalamineError as error:
        raise _damaged(path, error) from error
    return {name: Worksheet(f"{path}, sheet {quoted(name)}", cells, request) for name, cells in sheets.items()}


def _chosen(path: Path, names: list[str], request: Request) -> list[str]:
    """The sheet that the user gave by name or position, or else all of them."""
    sheet = request.spec.sheet
    if sheet is None:
        return names
    by_name = [name for name in names if folded(name) == folded(str(sheet))]
    by_position = [name for position, name in enumerate(names, 1) if str(position) == str(sheet)]
    if not by_name and not by_position:
        raise InputError(
            f"{path} has no sheet {quoted(str(sheet))}, only {listing(names, 30)}. "
            f"Choose with {request.option('sheet', 'NAME')}."
        )
    return by_name or by_position
