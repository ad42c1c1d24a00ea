"""CSV, TSV and their kin.

Arrow reads the files that have one row on each line, which nearly all do. The rest (comments among the rows, line
breaks in cells, columns aligned with spaces) go through Python's parser, which also knows each row's line.
"""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice

import chardet
import pyarrow as pa
import pyarrow.csv

from triads_cli.errors import InputError
from triads_cli.ingest.arrow import Column, in_threads, text_column
from triads_cli.ingest.codes import Codes, as_text
from triads_cli.ingest.header import TOP_ROWS, Request, find_header, is_comment, reach
from triads_cli.ingest.tables import Table
from triads_cli.ingest.wording import quoted

_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
_SEPARATORS = "\t;,| "
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}
_BLOCK_BYTES = 4 << 20


class DelimitedTable(Table):
    def __init__(self, name: str, content: bytes, request: Request) -> None:
        self.name = name
        self._request = request
        self._text = _as_utf8(name, content, request)
        self._separator = self._given_separator() or max(_SEPARATORS, key=self._merit)
        self.point_is_decimal = self._separator not in ";\t"  # what spreadsheets write where 1.234 is a thousand
        top = list(islice(self._records(self._separator), TOP_ROWS))
        self.headings, start = find_header([cells for _, cells in top], request)
        self._first_line = top[start][0] if start < len(top) else None
        if self._first_line:
            self.headings = _fitted(self.headings, top[start][1], request.matrix)
        self._lines: list[int] | None = None

    def read(self, codes: Sequence[int], numbers: Sequence[int] = ()) -> tuple[list[Codes], list[Column]]:
        return self._read_regular(codes, numbers) or self._read_irregular(codes, numbers)

    def row_number(self, row: int) -> int:
        return self._lines[row] if self._lines is not None else (self._first_line or 1) + row

    def _given_separator(self) -> str | None:
        given = self._request.spec.separator
        separator = given and _SEPARATOR_NAMES.get(given, given)
        if separator and (len(separator.encode()) != 1 or separator in '"\r\n'):
            remedy = self._request.option("separator", "tab")
            raise InputError(f"{quoted(separator)} cannot separate columns. Give one character, or say {remedy}.")
        return separator

    def _merit(self, separator: str) -> tuple[int, bool, int, int]:
        """A separator is likelier if it reveals the wanted headings, and if it cuts many rows into equal numbers."""
        lines = (line for line in islice(self._open(), TOP_ROWS) if line.strip())
        rows = [
            next(csv.reader([line.strip()[:100_000]], delimiter=separator, skipinitialspace=True)) for line in lines
        ]
        widths = Counter(len(row) for row in rows if len(row) > 1 and not is_comment(row))
        count, width = max(((count, width) for width, count in widths.items()), default=(0, 0))
        recognised = self._request.recognised(find_header(rows, self._request)[0]) if count else 0
        # Spaces occur in names and titles too, so they are the last resort.
        convincing = separator != " " and 2 * count >= sum(not is_comment(row) for row in rows)
        return recognised if recognised > 1 else 0, convincing, count, width

    def _open(self) -> io.TextIOWrapper:
        return io.TextIOWrapper(io.BytesIO(self._text), "utf-8-sig", errors="replace")

    def _records(self, separator: str) -> Iterator[tuple[int, list[str]]]:
        """Each row that is not blank, with the line on which it starts."""
        taken: list[str] = []

        def lines() -> Iterator[str]:
            for line in self._open():
                taken.append(line.replace("\t", " ").strip() + "\n" if separator == " " else line)
                yield "#\n" if len(taken) == 1 and _is_prose(line, separator) else taken[-1]

        number = 1
        try:
            for cells in csv.reader(lines(), delimiter=separator, skipinitialspace=True):
                if len(taken) > 1:  # either a line break in a cell or a stray quote, which would swallow rows
                    list(csv.reader(taken, delimiter=separator, skipinitialspace=True, strict=True))
                if reach(cells):
                    yield number, cells
                number += len(taken)
                taken.clear()
        except csv.Error as error:
            message = (
                f"{self.name}, row {number}: a quotation mark opens a cell and never closes it. Close or remove it."
            )
            raise InputError(message) from error

    def _read_regular(self, codes: Sequence[int], numbers: Sequence[int]) -> tuple[list[Codes], list[Column]] | None:
        """The columns, if every line below the header is one row."""
        has_quotes = b'"' in self._text
        if not self._first_line or set(codes) & set(numbers) or self._is_padded(has_quotes):
            return None
        types = {str(position): pa.dictionary(pa.int32(), pa.string()) for position in codes}
        types |= {str(position): pa.string() for position in numbers}
        try:
            table = pyarrow.csv.read_csv(
                pa.py_buffer(self._text),
                pyarrow.csv.ReadOptions(
                    column_names=list(map(str, range(len(self.headings)))),
                    skip_rows=self._first_line - 1,
                    block_size=_BLOCK_BYTES,
                ),
                pyarrow.csv.ParseOptions(delimiter=self._separator, ignore_empty_lines=False),
                pyarrow.csv.ConvertOptions(column_types=types, include_columns=list(types)),
            )
        except pa.ArrowInvalid:
            return None
        if has_quotes and self._first_line + len(table) <= self._text.count(b"\n") + (self._text[-1:] != b"\n"):
            return None
        self._lines = None
        return in_threads(Codes.from_arrow, [table[str(p)] for p in codes]), [table[str(p)] for p in numbers]

    def _is_padded(self, has_quotes: bool) -> bool:
        """Arrow would take each aligning space for a column, and a quote after a space for text."""
        if self._separator == " ":
            return any(gap in self._text for gap in (b"  ", b"\n ", b" \n", b" \r", b"\t"))
        padded_quote = rb"[\n%b] +\"" % re.escape(self._separator.encode())
        return has_quotes and b' "' in self._text and re.search(padded_quote, self._text) is not None

    def _read_irregular(self, codes: Sequence[int], numbers: Sequence[int]) -> tuple[list[Codes], list[Column]]:
        columns: dict[int, list[str]] = {position: [] for position in [*codes, *numbers]}
        self._lines = []
        for number, cells in self._data_records():
            self._lines.append(number)
            for position, column in columns.items():
                column.append(cells[position])
        return [Codes.of(columns[p]).renamed(as_text) for p in codes], [text_column(columns[p]) for p in numbers]

    def _data_records(self) -> Iterator[tuple[int, list[str]]]:
        width, needed = len(self.headings), reach(self.headings) or len(self.headings)
        for number, cells in self._records(self._separator):
            if not self._first_line or number < self._first_line:
                continue
            if len(cells) == width or (len(cells) >= needed and reach(cells) <= width and not is_comment(cells)):
                yield number, cells + [""] * (width - len(cells))
            elif not is_comment(cells):
                raise InputError(
                    f"{self.name}, row {number}: {quoted(self._separator.join(cells))} has {len(cells)} cell(s) where "
                    f"the table has {needed}. Complete the row, put quotes around any cell that holds "
                    f"{quoted(self._separator)}, or start the line with # if it is a note."
                )


def _is_prose(line: str, separator: str) -> bool:
    """A comment is free text: its quotes need not be closed, nor its words be counted as cells."""
    return line.startswith("#") and (line.count('"') % 2 == 1 or (separator == " " and line.startswith("# ")))


def _as_utf8(name: str, content: bytes, request: Request) -> bytes:
    encoding = (
        request.spec.encoding
        or (chardet.detect(content, max_bytes=len(content) + 1, include_encodings=_ENCODINGS)["encoding"])
    )
    if encoding is None:
        raise InputError(f"{name} is not a text file. Give a .csv, .tsv, .parquet or .xlsx file, with that ending.")
    try:
        text = content.decode(encoding)
        return content if codecs.lookup(encoding).name == "utf-8" else text.encode()
    except (UnicodeError, LookupError) as error:
        raise InputError(
            f"{name} cannot be read as {encoding} text ({error}). "
            f"Save it as UTF-8, or name its encoding, as in {request.option('encoding', 'cp1250')}."
        ) from error


def _fitted(headings: list[str], first_row: list[str], matrix: bool) -> list[str]:
    """Headings for rows of this width, where only one of the two has a trailing separator or a corner cell."""
    if matrix and headings[0] and reach(first_row) == len(headings) + 1:
        return ["", *headings]
    if reach(first_row) <= len(headings) and reach(headings) <= len(first_row):
        return (headings + [""] * len(first_row))[: len(first_row)]
    return headings
