"""The settings that describe an input. Light to import: the command line reads them before any data."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

LabelKind = Literal["layer", "node", "technology", "product"]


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
