"""CSV, TSV and their kin: the encoding, the separator and two parsers.

Arrow reads the files that have one row on each line, which nearly all do. The rest (comments among the rows, line
breaks in cells, columns aligned with spaces) go through Python's slower parser. Some columns of one file may take one
way and some the other, so both must give the same rows, blank ones included.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import TypeAlias

import chardet
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from triads_cli.errors import InputError
from triads_cli.ingest.codes import coded, renamed
from triads_cli.ingest.readers.cells import (
    TOP_ROWS,
    QuotedCode,
    as_text,
    count_footer,
    find_header,
    is_comment,
    is_number,
    may_be_comment,
    reach,
)
from triads_cli.ingest.readers.tables import Columns, Table, as_codes, refuse_too_wide, text_cells
from triads_cli.ingest.spec import Request
from triads_cli.text import quoted

Record: TypeAlias = tuple[int, list[str]]  # the line on which a row starts, and its cells

_UTF8 = ("ascii", "utf-8", "utf-8-sig")
_RECOGNISED = (*_UTF8, "utf-16", "utf-16-le", "utf-16-be", "cp1252")
_EXAMINED = 1 << 24  # bytes; all of a huge file would take half as long as parsing it
_SEPARATORS = "\t;,| "
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}
_LONGEST_LINE = 100_000  # characters tried with each separator; a wrong one makes the line a single cell
_BLOCK_BYTES = 4 << 20
_TOP_CHARACTERS = 1 << 19  # among which the header is sought, beyond the first few lines
_FOOTER_BYTES = 1 << 16
_EUROSTAT_TSV = re.compile(rb'\w,\w+\\(TIME_PERIOD|time) ?"?\t')
_GRAPH_FORMATS = {
    "Pajek": r"(%.*\n|\s)*\*(vertices|network)\s",
    "GML": r"((#|creator|version).*\n|\s)*graph\s*\[",
    "GraphML": r"\s*(?=<)[\s\S]*<graphml\b",
    "GEXF": r"\s*(?=<)[\s\S]*<gexf\b",
}


class DelimitedTable(Table):
    """A text file. Opening it finds its encoding, separator, header and footer."""

    def __init__(self, name: str, content: pa.Buffer, request: Request) -> None:
        self.name = name
        self._request = request
        self._text = _as_utf8(name, content, request)
        if _EUROSTAT_TSV.search(bytes(self._text[:4096])):  # whose first column holds several, between commas
            self._text = owned_by_arrow(bytes(self._text).translate(bytes.maketrans(b",", b"\t"), b'"'))
            self.has_flags = True
        lines = self._top_lines()
        _refuse_graph_format(name, "".join(lines)[:4096])
        self._separator = _find_separator(lines, request)
        refuse_too_wide(name, max((line.count(self._separator) + 1 for line in lines), default=0))
        self.point_is_decimal = self._separator not in ";\t|" or self.has_flags  # elsewhere 1.234 may be 1234
        filled = (record for record in _records(name, self._lines(), self._separator) if reach(record[1]))
        top = list(islice(filled, len(lines)))
        self.headings, start = find_header([cells for _, cells in top], request)
        self._first_line = 0  # of the data, if there is any
        if start < len(top):
            self._first_line, first_row = top[start]
            self.headings = _fitted(self.headings, first_row, request.matrix)
        self._fewest_cells = reach(self.headings) or len(self.headings)
        self._above_data = [] if request.spec.header else top[:start]  # no header shows that these are not data
        self._line_of_row: list[int] = []  # empty until Python's parser has been needed
        self.titles = [" ".join(cells).strip() for _, cells in top[:start]]
        self._cut_footer()

    def read(self, codes: Sequence[int], numbers: Sequence[int] = ()) -> Columns:
        for line, cells in self._above_data:
            if is_comment(cells):
                self._refuse_data_as_comment(line, cells, numbers)
        return self._read_by_arrow(codes, numbers) or self._read_by_python(codes, numbers)

    def row_number(self, row: int) -> int:
        return self._line_of_row[row] if self._line_of_row else self._first_line + row

    def _lines(self) -> Iterator[str]:
        try:
            yield from io.TextIOWrapper(pa.BufferReader(self._text), "utf-8-sig")
        except UnicodeError as error:
            raise _wrong_encoding(self.name, error, self._request) from error

    def _top_lines(self) -> list[str]:
        lines: list[str] = []
        length = 0
        for line in islice(self._lines(), TOP_ROWS):
            lines.append(line)
            length += len(line)
            if length > _TOP_CHARACTERS and len(lines) > 12:
                break
        return lines

    def _cut_footer(self) -> None:
        """End the text above the notes below the table, if there are any."""
        is_whole = len(self._text) <= _FOOTER_BYTES
        lines = bytes(self._text[max(0, len(self._text) - _FOOTER_BYTES) :]).splitlines(keepends=True)
        lines = lines[self._first_line - 1 if is_whole else 1 :]
        with suppress(InputError):  # a line break in a cell, which is for the parser to judge
            texts = (line.decode(errors="replace").rstrip("\r\n") + "\n" for line in lines)
            rows = list(_records(self.name, texts, self._separator))
            if not lines or not self._first_line or lines[-1].count(b'"') % 2:
                return
            if notes := count_footer([cells for _, cells in rows], min(3, self._fewest_cells)):
                line, cells = rows[-notes]
                footer = b"".join(lines[line - 1 :])
                if re.search(rb"[:.\r\n]", footer):  # bare words without a line's end may be a row that was cut
                    self.footer = next(filter(str.strip, cells))
                    self._text = self._text[: len(self._text) - len(footer)]

    def _read_by_arrow(self, codes: Sequence[int], numbers: Sequence[int]) -> Columns | None:
        """Read the columns, or return None unless every line below the header is one row."""
        if not self._first_line or set(codes) & set(numbers):
            return None
        types = {str(position): pa.dictionary(pa.int32(), pa.string()) for position in codes}
        types |= {str(position): pa.string() for position in {0, *numbers} - {*codes}}  # 0 would show a comment
        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(self._text),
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
        columns = [as_codes(table[str(position)]) for position in codes]
        # Arrow knows neither comments nor a quote that follows a space.
        misread = any(name.startswith(('"', "#")) for column in columns for name in column.categories)
        misread |= 0 not in codes and bool(pc.any(pc.starts_with(table["0"], "#")).as_py())
        if misread or self._has_line_breaks_in_cells(len(table)):
            return None
        return columns, [table[str(position)] for position in numbers]

    def _has_line_breaks_in_cells(self, rows: int) -> bool:
        text = np.frombuffer(self._text, np.uint8)[:-1]
        breaks = sum(int(np.count_nonzero(block == ord("\n"))) for block in np.array_split(text, 1 + (len(text) >> 20)))
        return breaks + 1 >= self._first_line + rows

    def _read_by_python(self, codes: Sequence[int], numbers: Sequence[int]) -> Columns:
        columns: dict[int, list[str]] = {position: [] for position in [*codes, *numbers]}
        self._line_of_row = []
        for line, cells in self._data_records(numbers):
            self._line_of_row.append(line)
            for position, column in columns.items():
                column.append(cells[position])
        if 0 in codes:
            self._refuse_commented_out(columns[0])
        return [renamed(coded(columns[p]), as_text) for p in codes], [text_cells(columns[p]) for p in numbers]

    def _data_records(self, numbers: Sequence[int]) -> Iterator[Record]:
        """Yield the rows below the header without the comments, none narrower than the table."""
        for line, cells in _records(self.name, self._lines(), self._separator):
            if not self._first_line or line < self._first_line:
                continue
            if not reach(cells):
                yield line, [""] * len(self.headings)
            elif is_comment(cells):
                self._refuse_data_as_comment(line, cells, numbers)
            elif self._is_full(cells):
                yield line, cells + [""] * (len(self.headings) - len(cells))
            elif not may_be_comment(cells):
                raise InputError(
                    f"{self._cited(line, cells)} has {len(cells)} cell(s) where the table has {self._fewest_cells}. "
                    f"Complete the row, put quotes around any cell that holds {quoted(self._separator)}, "
                    "or start the line with # if it is a note."
                )

    def _is_full(self, cells: list[str]) -> bool:
        return len(cells) >= self._fewest_cells and reach(cells) <= len(self.headings)

    def _cited(self, line: int, cells: list[str]) -> str:
        return f"{self.name}, row {line}: {quoted(self._separator.join(cells))}"

    def _refuse_data_as_comment(self, line: int, cells: list[str], numbers: Sequence[int]) -> None:
        if self._is_full(cells) and any(is_number(cells[p].strip()) for p in numbers if p < len(cells)):
            raise InputError(
                f"{self._cited(line, cells)} may be a row of data or a comment. "
                f"Put quotes around the code, as in {quoted(cells[0])}, if it is data, or else delete the line."
            )

    def _refuse_commented_out(self, first_cells: list[str]) -> None:
        """Refuse #0111 beside 0111, which is likely a row that someone meant to switch off. Other hashtags pass."""
        codes = set(first_cells) - {""}
        if doubtful := {code for code in codes if code.startswith("#") and code[1:] in codes}:
            row = next(row for row, code in enumerate(first_cells) if code in doubtful)
            raise InputError(
                f"{self.place(row)}: {quoted(first_cells[row])} may be a code or the start of a comment. "
                "Delete the line, or rename the code."
            )


def _refuse_graph_format(name: str, start: str) -> None:
    for kind, pattern in _GRAPH_FORMATS.items():
        if re.match(pattern, start, re.IGNORECASE):
            raise InputError(
                f"{name} is a {kind} file, which is not read. "
                "Export its edge list as CSV, with the columns source, target and, if it has them, layer and weight."
            )


def _fitted(headings: list[str], first_row: list[str], matrix: bool) -> list[str]:
    """Fit the headings to the first row, if only one of the two has a trailing separator or a corner cell."""
    if matrix and headings[0] and reach(first_row) == len(headings) + 1:
        return ["", *headings]
    if reach(first_row) <= len(headings) and reach(headings) <= len(first_row):
        return (headings + [""] * len(first_row))[: len(first_row)]
    return headings


def _as_utf8(name: str, content: pa.Buffer, request: Request) -> pa.Buffer:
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
        raise _wrong_encoding(name, error, request) from error


def owned_by_arrow(content: bytes) -> pa.Buffer:
    """Copy bytes. Arrow's threads let go of their input late, and were it Python's, would abort an exiting process."""
    copy = pa.BufferOutputStream()
    copy.write(content)
    return copy.getvalue()


def _wrong_encoding(name: str, error: Exception, request: Request) -> InputError:
    return InputError(
        f"{name} is not in the expected encoding ({error}). "
        f"Save it as UTF-8, or name its encoding, as in {request.option('encoding', 'cp1252')}."
    )


def _find_separator(top: Sequence[str], request: Request) -> str:
    """Return the separator that the user gave, or else the likeliest for these first lines."""
    given = request.spec.separator
    if not given:
        return max(_SEPARATORS, key=lambda separator: _merit(separator, top, request))
    separator = _SEPARATOR_NAMES.get(given, given)
    if len(separator.encode()) != 1 or separator in '"\r\n':
        remedy = request.option("separator", "tab")
        raise InputError(f"{quoted(separator)} cannot separate columns. Give one character, or say {remedy}.")
    return separator


def _merit(separator: str, top: Sequence[str], request: Request) -> tuple[int, bool, int, int]:
    """Score a separator: first by the wanted headings that it reveals, then by the rows that it cuts alike."""
    lines = (_untabbed(line, separator).strip("\n")[:_LONGEST_LINE] for line in top)
    rows = list(filter(reach, (next(_split([line], separator), []) for line in lines)))
    plain = [row for row in rows if not may_be_comment(row)]
    widths = Counter(len(row) for row in plain if len(row) > 1)
    count, width = max(((count, width) for width, count in widths.items()), default=(0, 0))
    recognised = request.recognised(find_header(rows, request)[0]) if count else 0
    # Spaces occur in names and titles too, so they are the last resort.
    convincing = separator != " " and 2 * count >= len(plain)
    return recognised if recognised > 1 else 0, convincing, count, width


def _records(name: str, lines: Iterable[str], separator: str) -> Iterator[Record]:
    """Parse every row of a file, the blank ones too."""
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
    """Turn tabs into spaces where spaces separate, since aligned columns may use both."""
    return line.replace("\t", " ").strip() + "\n" if separator == " " else line
