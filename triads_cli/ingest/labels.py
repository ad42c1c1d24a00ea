"""Names for codes, from tables of code and name."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

from triads_cli.errors import InputError
from triads_cli.ingest.codes import unpadded
from triads_cli.ingest.columns import assign_roles, no_such_column
from triads_cli.ingest.readers import open_tables
from triads_cli.ingest.readers.tables import Table
from triads_cli.ingest.spec import LabelKind, LabelSpec, Request, folded
from triads_cli.text import listing, quoted

_KINDS: tuple[str, ...] = get_args(LabelKind)
# Zones and commodities share codes, so a table that says what it lists is kept to that.
_KINDS_BY_WORD = {
    r"\b(nodes?|countr(y|ies)|zones?|states?|regions?|areas?|reporters?|partners?)\b": ("node",),
    r"\b(commodit(y|ies)|products?|items?)\b": ("layer", "product"),
    r"\blayers?\b": ("layer",),
    r"\b(technolog(y|ies)|ipc|cpc)\b": ("technology",),
}
_CODE_HEADING = re.compile(r"\b(code|id)\b")
_NAME_HEADING = re.compile(r"name|description|title")


@dataclass(frozen=True)
class _CodeList:
    kinds: tuple[str, ...]  # empty if nothing says what it lists
    names: dict[str, str]

    def match(self, codes: set[str]) -> dict[str, str]:
        """Name these codes. `1` finds `01` only if neither side has another code that differs by zeros."""
        listed, asked = Counter(map(unpadded, self.names)), Counter(map(unpadded, codes))
        loose = {key: name for code, name in self.names.items() if listed[key := unpadded(code)] == asked[key] == 1}
        return {code: name for code in codes if (name := self.names.get(code) or loose.get(unpadded(code)))}


@dataclass(frozen=True)
class Labels:
    """The code lists of each file. Where files disagree, the first wins."""

    files: Sequence[Sequence[_CodeList]] = ()

    def name(self, kind: str, codes: Sequence[str]) -> list[str]:
        """Return each code's name, or else the code. Pass all codes of a kind at once: they decide among sheets."""
        names = self._names(kind, codes)
        return [names.get(code, code) for code in codes]

    def unnamed(self, kind: str, codes: Sequence[str]) -> list[str]:
        """List the codes that found no name; none if no table applies to this kind."""
        if not any(_applying(lists, kind) for lists in self.files):
            return []
        names = self._names(kind, codes)
        return [code for code in codes if code not in names]

    def _names(self, kind: str, codes: Sequence[str]) -> dict[str, str]:
        names: dict[str, str] = {}
        for lists in reversed(self.files):
            matches = [code_list.match(set(codes)) for code_list in _applying(lists, kind)]
            for match in matches:
                if not any(len(other) >= len(match) and _disagree(match, other) for other in matches):
                    names |= match
        return names


def _applying(lists: Sequence[_CodeList], kind: str) -> list[_CodeList]:
    return [entry for entry in lists if kind in entry.kinds] or [entry for entry in lists if not entry.kinds]


def _disagree(one: dict[str, str], other: dict[str, str]) -> bool:
    return any(other.get(code, name) != name for code, name in one.items())


def read_labels(specs: Sequence[LabelSpec]) -> Labels:
    """Read the code lists of every sheet of these files."""
    return Labels([list(_read_file(spec)) for spec in specs])


def _read_file(spec: LabelSpec) -> Iterator[_CodeList]:
    request = Request(spec, "labels", ("code", "name", "kind"))
    tables = open_tables(Path(spec.file), request)
    failures = []
    for sheet, table in tables.items():
        try:
            yield from _read_table(table, sheet, spec, request)
        except InputError as failure:  # a workbook of code lists also has sheets of notes
            failures.append(failure)
    if len(failures) == len(tables):
        raise failures[0]


def _read_table(table: Table, sheet: str, spec: LabelSpec, request: Request) -> list[_CodeList]:
    positions = _positions(table, request)
    columns = dict(zip(positions, (codes.tolist() for codes in table.read(list(positions.values()))[0]), strict=True))
    code_heading, name_heading = table.headings[positions["code"]], table.headings[positions["name"]]
    usual = (spec.kind,) if spec.kind else _kinds_named_in(sheet) or _kinds_named_in(code_heading)
    lists: dict[str, dict[str, str]] = {}
    for row, (code, name) in enumerate(zip(columns["code"], columns["name"], strict=True)):
        kind = folded(columns["kind"][row]) if "kind" in columns else ""
        if kind and kind not in _KINDS:
            raise InputError(f"{table.place(row)}: {quoted(kind)} is not a kind. Use one of {listing(_KINDS)}.")
        if code and name and (known := lists.setdefault(kind, {}).setdefault(code, name)) != name:
            raise InputError(
                f"{table.place(row)}: the code {quoted(code)} is named both {quoted(known)} and {quoted(name)}. "
                f"Keep one, or tell them apart in a column `kind` ({listing(_KINDS)})."
            )
    if not lists and request.recognised(table.headings):
        raise InputError(f"{table.name} names no code. Give each row a code and its name.")
    if "kind" not in columns and code_heading and not request.recognised(table.headings):
        lists.setdefault("", {}).setdefault(code_heading, name_heading)  # harmless, and right if there is no header
    return [_CodeList((kind,) if kind else usual, names) for kind, names in lists.items()]


def _positions(table: Table, request: Request) -> dict[str, int]:
    """Find the columns that the user gave or that bear their role's name; else the likeliest by heading and order."""
    guessable = ("code", "name") if len(list(filter(None, table.headings)) or table.headings) > 1 else ()
    positions = assign_roles(table, request, optional=(*guessable, "kind"))
    for role, pattern in (("code", _CODE_HEADING), ("name", _NAME_HEADING)):
        if role in positions:
            continue
        free = [position for position in range(len(table.headings)) if position not in positions.values()]
        if not free:
            raise no_such_column(table, role, f"Add one, or say {request.column_option(role)}.")
        positions[role] = min(
            free, key=lambda p: (not pattern.search(folded(table.headings[p])), not table.headings[p])
        )
    return positions


def _kinds_named_in(title: str) -> tuple[str, ...]:
    return next((kinds for words, kinds in _KINDS_BY_WORD.items() if re.search(words, folded(title))), ())
