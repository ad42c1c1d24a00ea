"""The settings that describe an input. Light to import: the command line reads them before any data."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Annotated, Literal, NamedTuple

from msgspec import Meta, Struct

from triads_cli.errors import InputError
from triads_cli.text import quoted

LabelKind = Literal["layer", "node", "technology", "product"]

_FLAGS = {"duplicates": "--sum-duplicates", "header": "--no-header", "matrix": "--matrix"}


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
    """How to read one input: `[flows]`, `[technologies]` or `[products]`."""

    matrix: bool = False
    where: tuple[str, ...] = ()
    duplicates: Literal["refuse", "sum"] = "refuse"
    negative: Literal["refuse", "drop"] = "refuse"
    missing: Literal["refuse", "drop"] = "refuse"
    totals: Literal["refuse", "drop", "keep"] = "refuse"
    min_weight: Annotated[float, Meta(ge=0)] = 0.0
    concordances: tuple[ConcordanceSpec, ...] = ()
    year: int | None = None
    digits: Annotated[int, Meta(ge=1)] | None = None


class LabelSpec(TableSpec, frozen=True, kw_only=True):
    """One table of codes and their names: an entry of `[[labels]]`, or `--labels FILE`."""

    file: str
    kind: LabelKind | None = None


def folded(heading: str) -> str:
    """A column name without the differences that nobody means: letter case, padding, `_` for a space."""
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
    """Any table: the user's settings for it, and the roles that its columns play."""

    spec: TableSpec
    section: str  # of the config, for messages
    roles: tuple[str, ...]

    @property
    def matrix(self) -> bool:
        return isinstance(self.spec, InputSpec) and self.spec.matrix

    def recognised(self, headings: Iterable[str]) -> int:
        """How many of the wanted columns these headings name."""
        if self.matrix or not self.spec.header:
            return 0
        wanted = (self.spec.columns.get(role, role) for role in self.roles)
        return len({folded(name) for name in wanted if isinstance(name, str)} & set(map(folded, headings)))

    def option(self, key: str, value: str | float) -> str:
        """A setting as the user would type it: a flag for the flows, a config key for every other table."""
        if self.section != "flows":
            setting = json.dumps([value] if key == "where" else value, ensure_ascii=False)
            table = f"[{self.section}]" if isinstance(self.spec, InputSpec) else f"[[{self.section}]]"
            return f"`{key} = {setting}` under {table} in the config"
        if key.startswith("columns."):
            return f"--{key.removeprefix('columns.')}-column {value or 'none'}"
        if key == "where" and re.search(r"[\s()'&;|<>]", str(value)):  # which a shell would take apart
            value = json.dumps(value, ensure_ascii=False)
        return _FLAGS.get(key, f"--{key.replace('_', '-')} {value}")

    def column_option(self, role: str, column: str | bool = "NAME") -> str:
        return self.option(f"columns.{role}", column)


@dataclass(frozen=True)
class InputRequest(Request):
    """The flows or a panel. Its roles are a slice (layer or year), two codes within it, and a value."""

    spec: InputSpec
    optional: tuple[str, ...]  # the roles that need no column
    kinds: dict[str, tuple[str, ...]]  # the roles that share one list of codes

    @property
    def value_role(self) -> str:
        return self.roles[-1]

    @property
    def summable(self) -> dict[str, tuple[str, ...]]:
        """The kinds whose codes may be parts of a whole."""
        return {kind: roles for kind, roles in self.kinds.items() if kind not in ("year", "period")}
