"""The settings that describe an input. Light to import: the command line reads them before any data."""

import json
import re
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Annotated, Any, Literal, NamedTuple, Self

from msgspec import Meta, Struct, structs

from triads_cli.errors import InputError
from triads_cli.text import quoted

LabelKind = Literal["layer", "node", "technology", "product"]

_FLAGS = {
    "duplicates": "--sum-duplicates",
    "header": "--no-header",
    "matrix": "--matrix",
    "directed": "--directed",
    "input_output": "--input-output",
    "publisher": "--no-publisher",
}
JOIN = "+"  # between the headings of several columns that make one code


class TableSpec(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """How to read any table. What is left unset is worked out from the file."""

    columns: dict[str, str | int | bool] = {}
    header: bool = True
    sheet: str | int | None = None  # of a workbook, or a file inside a zip archive
    encoding: str | None = None
    separator: str | None = None
    decimal: Literal[".", ","] | None = None


class ConcordanceSpec(TableSpec, frozen=True, kw_only=True):
    """A map from fine codes to coarser ones, with the columns `from`, `to` and perhaps `share`."""

    file: str
    kind: Literal["layer", "node", "country", "activity"]


class InputSpec(TableSpec, frozen=True, kw_only=True):
    """How to read one input: `[flows]`, `[technologies]` or `[products]`.

    A policy that is None refuses, unless the entry of a recognised publisher knows better.
    """

    publisher: bool = True  # whether to recognise a publisher's download
    matrix: bool = False
    input_output: bool = False
    directed: bool = False  # the user's word, against signs that the links have no direction
    code_length: Annotated[int, Meta(ge=1)] | None = None
    where: tuple[str, ...] = ()
    duplicates: Literal["refuse", "sum"] | None = None
    negative: Literal["refuse", "drop"] | None = None
    missing: Literal["refuse", "drop"] | None = None
    totals: Literal["refuse", "drop", "keep"] | None = None
    non_countries: Literal["drop", "keep"] | None = None
    min_weight: Annotated[float, Meta(ge=0)] = 0.0
    concordances: tuple[ConcordanceSpec, ...] = ()
    year: int | None = None
    digits: Annotated[int, Meta(ge=1)] | None = None


class LabelSpec(TableSpec, frozen=True, kw_only=True):
    """One table of codes and their names: an entry of `[[labels]]`, or `--labels FILE`."""

    file: str
    kind: LabelKind | None = None


@lru_cache(maxsize=1 << 16)
def folded(heading: str) -> str:
    """Return a column name without the differences that nobody means: letter case, padding, `_` for a space."""
    return re.sub(r"[\s_]+", " ", heading).strip().casefold()


class Condition(NamedTuple):
    """One entry of `where`."""

    column: str
    operator: str  # = or !=
    value: str

    def __str__(self) -> str:
        return "".join(self)

    @classmethod
    def parse(cls, text: str) -> "Condition":
        parts = re.fullmatch(r"(.+?)(?<![<>])(!=|==?)(.*)", text, re.DOTALL)
        if not parts:
            raise InputError(f"The condition {quoted(text)} is not COLUMN=VALUE or COLUMN!=VALUE, as in year=2010.")
        return cls(parts[1].strip(), parts[2].replace("==", "="), parts[3].strip())


def combined_conditions(old: Sequence[str], new: Sequence[str]) -> list[str]:
    """Add conditions to those of a config. A new `=` replaces the old `=` on its column, and all others stay."""

    def subject(text: str) -> tuple[str, str, str]:
        column, operator, value = Condition.parse(text)
        return folded(column), operator, value.casefold() if operator == "!=" else ""

    replaced = set(map(subject, new))
    return [*(text for text in old if subject(text) not in replaced), *new]


@dataclass(frozen=True)
class Request:
    """The user's settings for one table and the roles that its columns play. It collects the notes and warnings."""

    spec: TableSpec
    section: str  # of the config, for messages
    roles: tuple[str, ...]
    is_download: Callable[[Sequence[str]], object] = field(default=lambda _headings: False, kw_only=True)
    notes: list[str] = field(default_factory=list, kw_only=True)  # what was recognised and chosen
    warnings: list[str] = field(default_factory=list, kw_only=True)  # whatever casts doubt on the result

    @property
    def matrix(self) -> bool:
        return isinstance(self.spec, InputSpec) and self.spec.matrix

    def with_settings(self, **changes: Any) -> Self:
        """Return a request with other settings, which adds to the same notes and warnings."""
        return replace(self, spec=structs.replace(self.spec, **changes))

    def recognised(self, headings: Sequence[str]) -> int:
        """Count the wanted columns that these headings name. A publisher's download has them all."""
        if self.matrix or not self.spec.header:
            return 0
        wanted = [name for role in self.roles if isinstance(name := self.spec.columns.get(role, role), str)]
        parts = {folded(part) for name in wanted for part in (name, *name.split(JOIN))}
        return len(parts & set(map(folded, headings))) + len(self.roles) * bool(self.is_download(headings))

    def option(self, key: str, value: str | float) -> str:
        """Write a setting as the user would type it: a flag for the flows, a config key for every other table."""
        if self.section != "flows":
            setting = json.dumps([value] if key == "where" else value, ensure_ascii=False)
            is_list = isinstance(self.spec, LabelSpec | ConcordanceSpec)
            table = f"[[{self.section}]]" if is_list else f"[{self.section}]"
            return f"`{key} = {setting}` under {table} in the config"
        if re.search(r"""[$`\\"]""", str(value)):  # which a shell would run, even between double quotes
            value = shlex.quote(str(value))
        elif re.search(r"[\s()'&;|<>*?]", str(value)):
            value = f'"{value}"'
        if key.startswith("columns."):
            return f"--{key.removeprefix('columns.')}-column {value or 'none'}"
        return _FLAGS.get(key, f"--{key.replace('_', '-')} {value}")

    def column_option(self, role: str, column: str | bool = "NAME") -> str:
        return self.option(f"columns.{role}", column)


@dataclass(frozen=True)
class InputRequest(Request):
    """The request for the flows or a panel. Its roles are the keys of a row, in sorting order, and last its value."""

    spec: InputSpec
    optional: tuple[str, ...]  # the roles that need no column
    kinds: dict[str, tuple[str, ...]]  # the roles that share one list of codes

    @property
    def value_role(self) -> str:
        return self.roles[-1]

    @property
    def is_network(self) -> bool:
        return "node" in self.kinds

    @property
    def commodity_role(self) -> str:
        return "layer" if self.is_network else "activity"

    @property
    def summable(self) -> dict[str, tuple[str, ...]]:
        """The kinds whose codes may be parts of a whole."""
        return {kind: roles for kind, roles in self.kinds.items() if kind not in ("year", "period")}
