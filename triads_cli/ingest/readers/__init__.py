"""Opening a file by its ending: text, Parquet, Stata, a workbook or an archive.

A file is read once, into memory. So it may be a pipe, and nothing that happens to it later can harm the run.
"""

import io
import lzma
import re
import struct
import warnings
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import IO

import pandas as pd
import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetVisibleEnum

from triads_cli.errors import InputError
from triads_cli.ingest.readers.delimited import DelimitedTable, owned_by_arrow
from triads_cli.ingest.readers.tables import FrameTable, ParquetTable, Table, Worksheet
from triads_cli.ingest.spec import Request, folded
from triads_cli.text import listing, quoted

MOST_BYTES = 32 << 30  # unpacked
MOST_INFLATION = 200  # times the packed size, where tables reach 5 to 50
MOST_SHEET_CELLS = 100_000_000
_HARMLESS_BYTES = 128 << 20  # at any inflation

_CODECS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd", ".lz4": "lz4"}
_PARQUET = (".parquet", ".pq", ".parq")
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_TEXT = (".csv", ".tsv", ".txt", ".tab", ".dat")
_DAMAGE = (
    *(OSError, EOFError, NotImplementedError, ValueError, struct.error),
    *(lzma.LZMAError, zlib.error, zipfile.BadZipFile, pa.ArrowException, CalamineError),
)


def stem(path: Path) -> str:
    """Return the name without its endings: `10.10` for 10.10.csv.gz."""
    if path.suffix.lower() in (*_CODECS, ".xz", ".zip"):
        path = Path(path.stem)
    return path.stem if path.suffix[1:2].isalpha() else path.name


def open_table(source: str | Path | pd.DataFrame, request: Request) -> Table:
    """Open the one table that is meant: the only one in the file, or the only one with the wanted columns."""
    if isinstance(source, pd.DataFrame):
        return FrameTable(source, f"the {quoted(request.section)} data frame", request)
    return likeliest(Path(source), open_tables(Path(source), request), request)[0]


def likeliest(path: Path, tables: Mapping[str, Table], request: Request) -> list[Table]:
    """Choose the table with the most wanted columns. Only a publisher's archive, with a file a year, gives several."""
    scores = {name: request.recognised(table.headings) for name, table in tables.items()}
    best = [name for name, score in scores.items() if score == max(scores.values())]
    if len(best) > 1 and not (path.suffix.lower() == ".zip" and request.is_download(tables[best[0]].headings)):
        raise InputError(
            f"{path} holds several tables: {listing(best)}. Choose with {request.option('sheet', 'NAME')}."
        )
    return [tables[name] for name in best]


def open_tables(path: Path, request: Request) -> dict[str, Table]:
    """Open the tables of a file that are not empty, by the name of their sheet."""
    if not path.exists() or path.is_dir():
        raise InputError(f"{path} {'is a folder' if path.is_dir() else 'does not exist'}. Give the path of a file.")
    try:
        tables = _open(path, _content(path), request)
    except PermissionError as error:
        raise InputError(f"{path} may not be read. Check its permissions, and that no program locks it.") from error
    except MemoryError as error:
        raise InputError(f"{path} does not fit in memory. Split it, or save only the rows that you need.") from error
    except _DAMAGE as error:
        reason = " ".join(str(error).split())
        raise InputError(
            f"{path} is damaged, or is not a {path.suffix} file ({reason}). Export or download it again."
        ) from error
    tables = {name: table for name, table in tables.items() if table.headings}
    if not tables:
        raise InputError(f"{path} is empty. Export or download it again.")
    return tables


def _content(path: Path) -> pa.Buffer:
    if not path.is_file():
        return owned_by_arrow(path.read_bytes())
    size = path.stat().st_size
    _refuse_too_large(path, size, size)
    content = pa.allocate_buffer(size)
    with path.open("rb") as file:
        if file.readinto(content) != size or file.read(1):
            raise InputError(f"{path} changed while it was read. Run again when it is complete.")
    return content


def _open(path: Path, content: pa.Buffer, request: Request) -> dict[str, Table]:
    name, suffix, file = str(path), path.suffix.lower(), pa.BufferReader(content)
    if suffix in _PARQUET:
        return {"": ParquetTable(name, content, request)}
    if suffix == ".dta":
        return {"": FrameTable(pd.read_stata(io.BytesIO(content)), name, request)}
    if suffix in _WORKBOOKS:
        return _open_workbook(path, io.BytesIO(content), request)
    if suffix == ".zip":
        return _open_archive(path, file, request)
    if suffix in (".7z", ".rar"):
        raise InputError(f"{path} is a {suffix} archive, which is not read. Unpack it first.")
    if suffix in (*_CODECS, ".xz"):
        with lzma.open(file) if suffix == ".xz" else pa.input_stream(file, _CODECS[suffix]) as stream:
            content = _unpacked(path, stream, file)
    return {"": DelimitedTable(name, content, request)}


def _unpacked(path: Path, stream: io.BufferedIOBase, packed: IO[bytes]) -> pa.Buffer:
    content = pa.BufferOutputStream()
    while block := stream.read(1 << 24):
        content.write(block)
        _refuse_too_large(path, content.tell(), packed.tell())
    return content.getvalue()


def _refuse_too_large(path: Path, unpacked: int, packed: int) -> None:
    if unpacked > MOST_BYTES:
        raise InputError(
            f"{path} holds more than the limit of {MOST_BYTES >> 30} GB. Save only the rows that you need."
        )
    if unpacked > max(_HARMLESS_BYTES, MOST_INFLATION * packed):
        raise InputError(
            f"{path} unpacks to more than the limit of {MOST_INFLATION} times its size. "
            "If it is sound, unpack it first."
        )


def _refuse_large_members(path: Path, members: list[zipfile.ZipInfo]) -> None:
    _refuse_too_large(path, sum(each.file_size for each in members), sum(each.compress_size for each in members))


def _open_archive(path: Path, file: IO[bytes], request: Request) -> dict[str, Table]:
    with zipfile.ZipFile(file) as archive:
        names = [name for name in archive.namelist() if name.lower().endswith(_TEXT) and "__MACOSX" not in name]
        if not names or any(archive.getinfo(name).flag_bits & 1 for name in names):
            raise InputError(f"{path} holds no .csv, .tsv or .txt file that opens without a password. Unpack it first.")
        # FAOSTAT packs its data twice, with flags and without.
        names = _chosen(path, names, request) or [name for name in names if name.replace(".", "_NOFLAG.") not in names]
        _refuse_large_members(path, list(map(archive.getinfo, names)))
        return {
            name: DelimitedTable(f"{path}, file {quoted(name)}", owned_by_arrow(archive.read(name)), request)
            for name in names
        }


def _open_workbook(path: Path, file: IO[bytes], request: Request) -> dict[str, Table]:
    if zipfile.is_zipfile(file):
        _refuse_large_workbook(path, file)
    file.seek(0)
    workbook = CalamineWorkbook.from_filelike(file)
    visible = [sheet.name for sheet in workbook.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
    tables: dict[str, Table] = {}
    for name in _chosen(path, workbook.sheet_names, request) or visible:
        # Only the default of `load_merged_cells` suits every format.
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            sheet = workbook.get_sheet_by_name(name)
        rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
        cells = [[cell.value if isinstance(cell, CellError) else cell for cell in row] for row in rows]
        tables[name] = Worksheet(f"{path}, sheet {quoted(name)}", cells, sheet.merged_cell_ranges or [], request)
    return tables


def _refuse_large_workbook(path: Path, file: IO[bytes]) -> None:
    """Refuse a sheet that reaches too far: every cell up to its last takes memory, even if nearly all are empty."""
    with zipfile.ZipFile(file) as archive:
        _refuse_large_members(path, archive.infolist())
        for name in archive.namelist():
            with archive.open(name) as member:
                last = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', member.read(4096))
            columns = sum((letter - 64) * 26**place for place, letter in enumerate(last[1][::-1])) if last else 0
            if last and columns * int(last[2]) > MOST_SHEET_CELLS:
                raise InputError(
                    f"{path} has a sheet that reaches to cell {(last[1] + last[2]).decode()}, and the limit is "
                    f"{MOST_SHEET_CELLS:,} cells. Delete the rows and columns beyond the table, or save it as CSV."
                )


def _chosen(path: Path, names: list[str], request: Request) -> list[str]:
    """Find the sheet that the user gave by name or position. The list is empty if none was given."""
    sheet = request.spec.sheet
    if sheet is None:
        return []
    by_name = [name for name in names if folded(name) == folded(str(sheet))]
    by_position = [name for position, name in enumerate(names, 1) if str(position) == str(sheet)]
    if not by_name and not by_position:
        raise InputError(
            f"{path} has no sheet {quoted(str(sheet))}, only {listing(names, 30)}. "
            f"Choose with {request.option('sheet', 'NAME')}."
        )
    return by_name or by_position
