"""Bytes to text, and text to rows of cells by Python's parser, which is slow but takes comments and knows lines."""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeAlias

import chardet
import pyarrow as pa

from triads_cli.errors import InputError
from triads_cli.ingest.readers.cells import QuotedCode, find_header, may_be_comment, reach
from triads_cli.ingest.spec import Request
from triads_cli.text import quoted

Record: TypeAlias = tuple[int, list[str]]  # the line on which a row starts, and its cells


_UTF8 = ("ascii", "utf-8", "utf-8-sig")
_RECOGNISED = (*_UTF8, "utf-16", "utf-16-le", "utf-16-be", "cp1252")
_EXAMINED = 1 << 24  # bytes; all of a huge file would take half as long as parsing it
_SEPARATORS = "\t;,| "
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}
_LONGEST_LINE = 100_000  # characters tried with each separator; a wrong one makes the line a single cell


def as_utf8(name: str, content: pa.Buffer, request: Request) -> pa.Buffer:
    """Recode text as UTF-8. UTF-8 itself is passed on as it is, and checked as it is parsed."""
    start = bytes(content[: _EXAMINED + 1])  # one more tells chardet that the last character may be cut
    encoding = (
        request.spec.encoding or chardet.detect(start, include_encodings=_RECOGNISED, max_bytes=_EXAMINED)["encoding"]
    )
    if encoding is None:
        raise InputError(
            f"{name} is not a text file. Give a .csv, .tsv, .parquet, .xlsx or .dta file, with that ending."
        )
    try:
        return content if encoding.lower() in _UTF8 else owned_by_arrow(str(content, encoding).encode())
    except (UnicodeError, LookupError) as error:
        raise wrong_encoding(name, error, request) from error


def owned_by_arrow(content: bytes) -> pa.Buffer:
    """Copy bytes. Arrow's threads let go of their input late, and were it Python's, would abort an exiting process."""
    copy = pa.BufferOutputStream()
    copy.write(content)
    return copy.getvalue()


def wrong_encoding(name: str, error: Exception, request: Request) -> InputError:
    return InputError(
        f"{name} is not in the expected encoding ({error}). "
        f"Save it as UTF-8, or name its encoding, as in {request.option('encoding', 'cp1252')}."
    )


def find_separator(top: Sequence[str], request: Request) -> str:
    """The one that the user gave, or else the likeliest for these first lines."""
    given = request.spec.separator
    if not given:
        return max(_SEPARATORS, key=lambda separator: _merit(separator, top, request))
    separator = _SEPARATOR_NAMES.get(given, given)
    if len(separator.encode()) != 1 or separator in '"\r\n':
        remedy = request.option("separator", "tab")
        raise InputError(f"{quoted(separator)} cannot separate columns. Give one character, or say {remedy}.")
    return separator


def _merit(separator: str, top: Sequence[str], request: Request) -> tuple[int, bool, int, int]:
    """A separator is likelier if it reveals the wanted headings, and if it cuts many rows into equal numbers."""
    lines = (_untabbed(line, separator).strip("\n")[:_LONGEST_LINE] for line in top)
    rows = list(filter(reach, (next(_split([line], separator), []) for line in lines)))
    plain = [row for row in rows if not may_be_comment(row)]
    widths = Counter(len(row) for row in plain if len(row) > 1)
    count, width = max(((count, width) for width, count in widths.items()), default=(0, 0))
    recognised = request.recognised(find_header(rows, request)[0]) if count else 0
    # Spaces occur in names and titles too, so they are the last resort.
    convincing = separator != " " and 2 * count >= len(plain)
    return recognised if recognised > 1 else 0, convincing, count, width


def records(name: str, lines: Iterable[str], separator: str) -> Iterator[Record]:
    """Every row of a file, the blank ones too."""
    taken: list[str] = []  # the lines of the row that is being read

    def remembered() -> Iterator[str]:
        for line in lines:
            if not taken and line.startswith("# ") and not _quotes_whole_cells(line, separator):
                line = line.replace('"', "")  # a comment need not close its quotes
            taken.append(_untabbed(line, separator))
            yield taken[-1]

    number = 1
    try:
        for cells in _split(remembered(), separator):
            if len(taken) > 1:  # either a line break in a cell or a stray quote, which would swallow rows
                list(_split(taken, separator, strict=True))
            if reach(cells) > 1 and taken[0].lstrip().startswith('"#'):
                cells[0] = QuotedCode(cells[0])
            yield number, cells
            number += len(taken)
            taken.clear()
    except csv.Error as error:
        raise InputError(
            f"{name}, row {number}: a quotation mark opens a cell and never closes it. Close or remove it."
        ) from error


def _split(lines: Iterable[str], separator: str, strict: bool = False) -> Iterator[list[str]]:
    for cells in csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict):
        # The space after a comment's # separates nothing.
        yield [" ".join(cells[:2]), *cells[2:]] if separator == " " and cells[:1] == ["#"] else cells


def _quotes_whole_cells(line: str, separator: str) -> bool:
    """Whether the line's quotes are those of a row of data: closed, and not within its first cell."""
    try:
        return separator != " " and '"' not in next(_split([line], separator, strict=True))[0]
    except csv.Error:
        return False


def _untabbed(line: str, separator: str) -> str:
    """Columns that are aligned with spaces may be aligned with tabs too."""
    return line.replace("\t", " ").strip() + "\n" if separator == " " else line
