"""CSV, TSV and their kin.

Arrow reads the files that have one row on each line, which nearly all do. The rest (comments among the rows, line
breaks in cells, columns aligned with spaces) go through Python's parser, which also knows each row's line.
"""

import csv
import io
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from triads_cli.errors import InputError
from triads_cli.ingest.arrow import Column, text_column
from triads_cli.ingest.codes import Codes, as_text
from triads_cli.ingest.header import TOP_ROWS, QuotedCode, Request, find_header, is_comment, reach
from triads_cli.ingest.numbers import is_number
from triads_cli.ingest.tables import Table
from triads_cli.ingest.text import Content, as_utf8, unreadable
from triads_cli.ingest.threads import in_blocks
from triads_cli.ingest.wording import quoted

_SEPARATORS = "\t;,| "
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}
_LONGEST_LINE = 100_000  # characters tried with each separator; a wrong one makes the line a single cell
_BLOCK_BYTES = 4 << 20


class DelimitedTable(Table):
    def __init__(self, name: str, content: Content, request: Request) -> None:
        self.name = name
        self._request = request
        self._text = as_utf8(name, content, request)
        self._separator = self._given_separator() or max(_SEPARATORS, key=self._merit)
        self.point_is_decimal = self._separator not in ";\t|"  # the usual ones where 1.234 is a thousand
        top = list(islice(self._records(self._separator), TOP_ROWS))
        self.headings, start = find_header([cells for _, cells in top], request)
        self._first_line = top[start][0] if start < len(top) else None
        if self._first_line:
            self.headings = _fitted(self.headings, top[start][1], request.matrix)
        self._skipped = [] if request.spec.header else top[:start]  # no header shows that these are not data
        self._lines: list[int] | None = None

    def read(self, codes: Sequence[int], numbers: Sequence[int] = ()) -> tuple[list[Codes], list[Column]]:
        for number, cells in self._skipped:
            if _is_note(cells):
                self._refuse_data_as_note(number, cells, numbers)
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
        lines = (_untabbed(line) if separator == " " else line.strip("\n") for line in islice(self._open(), TOP_ROWS))
        cut = (next(_cells([line[:_LONGEST_LINE]], separator), []) for line in lines)
        rows = list(filter(reach, cut))
        widths = Counter(len(row) for row in rows if len(row) > 1 and not is_comment(row))
        count, width = max(((count, width) for width, count in widths.items()), default=(0, 0))
        recognised = self._request.recognised(find_header(rows, self._request)[0]) if count else 0
        # Spaces occur in names and titles too, so they are the last resort.
        convincing = separator != " " and 2 * count >= sum(not is_comment(row) for row in rows)
        return recognised if recognised > 1 else 0, convincing, count, width

    def _open(self) -> Iterator[str]:
        try:
            yield from io.TextIOWrapper(pa.BufferReader(self._text), "utf-8-sig")
        except UnicodeError as error:
            raise unreadable(self.name, error, self._request) from error

    def _records(self, separator: str) -> Iterator[tuple[int, list[str]]]:
        """Each row that is not blank, with the line on which it starts."""
        taken: list[str] = []

        def lines() -> Iterator[str]:
            for line in self._open():
                if not taken and line.startswith("# ") and not _quotes_whole_cells(line, separator):
                    line = line.replace('"', "")  # a comment need not close its quotes
                taken.append(_untabbed(line) if separator == " " else line)
                yield taken[-1]

        number = 1
        try:
            for cells in _cells(lines(), separator):
                if len(taken) > 1:  # either a line break in a cell or a stray quote, which would swallow rows
                    list(_cells(taken, separator, strict=True))
                if reach(cells) > 1 and taken[0].lstrip().startswith('"#'):
                    cells[0] = QuotedCode(cells[0])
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
        if not self._first_line or set(codes) & set(numbers):
            return None
        types = {str(position): pa.dictionary(pa.int32(), pa.string()) for position in codes}
        types |= {str(position): pa.string() for position in {0, *numbers} - {*codes}}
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
        columns = [Codes.from_arrow(table[str(position)]) for position in codes]
        # Arrow knows neither comments nor a quote that follows a space.
        misread = any(name.startswith(('"', "#")) for column in columns for name in column.names)
        misread |= 0 not in codes and bool(pc.any(pc.starts_with(table["0"], "#")).as_py())
        if misread or (self._text.find(b'"') >= 0 and self._first_line + len(table) <= self._count_lines()):
            return None
        self._lines = None
        return columns, [table[str(position)] for position in numbers]

    def _count_lines(self) -> int:
        text = np.frombuffer(self._text, np.uint8)[:-1]
        return 1 + sum(in_blocks(lambda block: int(np.count_nonzero(text[block] == ord("\n"))), len(text), 1 << 20))

    def _read_irregular(self, codes: Sequence[int], numbers: Sequence[int]) -> tuple[list[Codes], list[Column]]:
        columns: dict[int, list[str]] = {position: [] for position in [*codes, *numbers]}
        self._lines = []
        for number, cells in self._data_records(numbers):
            self._lines.append(number)
            for position, column in columns.items():
                column.append(cells[position])
        if 0 in codes:
            self._refuse_commented_out(columns[0])
        return [Codes.of(columns[p]).renamed(as_text) for p in codes], [text_column(columns[p]) for p in numbers]

    @cached_property
    def _needed(self) -> int:
        return reach(self.headings) or len(self.headings)

    def _is_full(self, cells: list[str]) -> bool:
        width = len(self.headings)
        return len(cells) >= self._needed and (len(cells) <= width or reach(cells) <= width)

    def _data_records(self, numbers: Sequence[int]) -> Iterator[tuple[int, list[str]]]:
        for number, cells in self._records(self._separator):
            if not self._first_line or number < self._first_line:
                continue
            if _is_note(cells):
                self._refuse_data_as_note(number, cells, numbers)
            elif self._is_full(cells):
                yield number, cells + [""] * (len(self.headings) - len(cells))
            elif not is_comment(cells):
                raise InputError(
                    f"{self.name}, row {number}: {quoted(self._separator.join(cells))} has {len(cells)} cell(s) where "
                    f"the table has {self._needed}. Complete the row, put quotes around any cell that holds "
                    f"{quoted(self._separator)}, or start the line with # if it is a note."
                )

    def _refuse_data_as_note(self, number: int, cells: list[str], numbers: Sequence[int]) -> None:
        if self._is_full(cells) and any(is_number(cells[p].strip()) for p in numbers if p < len(cells)):
            raise InputError(
                f"{self.name}, row {number}: {quoted(self._separator.join(cells))} may be a row of data or a comment. "
                f"Put quotes around the code, as in {quoted(cells[0])}, if it is data, or else delete the line."
            )

    def _refuse_commented_out(self, first_cells: list[str]) -> None:
        """A hashtag is a fine code, but #0111 beside 0111 is likelier a row that someone meant to switch off."""
        codes = set(first_cells)
        if doubtful := {code for code in codes if code.startswith("#") and code[1:] in codes}:
            row = next(row for row, code in enumerate(first_cells) if code in doubtful)
            raise InputError(
                f"{self.place(row)}: {quoted(first_cells[row])} may be a code or the start of a comment. "
                "Delete the line, or rename the code."
            )


def _cells(lines: Iterable[str], separator: str, strict: bool = False) -> Iterator[list[str]]:
    for cells in csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict):
        yield [" ".join(cells[:2]), *cells[2:]] if separator == " " and cells[:1] == ["#"] else cells


def _is_note(cells: list[str]) -> bool:
    return cells[0].startswith("# ") and not isinstance(cells[0], QuotedCode)


def _quotes_whole_cells(line: str, separator: str) -> bool:
    """Whether the line's quotes are those of a row of data: closed, and not within its first cell."""
    try:
        return '"' not in next(_cells([line], separator, strict=True))[0] and separator != " "
    except csv.Error:
        return False


def _untabbed(line: str) -> str:
    return line.replace("\t", " ").strip() + "\n"


def _fitted(headings: list[str], first_row: list[str], matrix: bool) -> list[str]:
    """Headings for rows of this width, where only one of the two has a trailing separator or a corner cell."""
    if matrix and headings[0] and reach(first_row) == len(headings) + 1:
        return ["", *headings]
    if reach(first_row) <= len(headings) and reach(headings) <= len(first_row):
        return (headings + [""] * len(first_row))[: len(first_row)]
    return headings
