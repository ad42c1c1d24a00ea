"""The settings that describe an input. Light to import: the command line reads them before any data."""

from typing import Literal

from msgspec import Struct


class InputSpec(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """How to read one input: `[flows]`, `[technologies]` or `[products]`."""

    columns: dict[str, str | int | bool] = {}
    header: bool = True
    where: tuple[str, ...] = ()
    duplicates: Literal["refuse", "sum"] = "refuse"
    negative: Literal["refuse", "drop"] = "refuse"
    missing: Literal["refuse", "drop"] = "refuse"
    totals: Literal["refuse", "drop", "keep"] = "refuse"
    year: int | None = None


class LabelSpec(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """One table of codes and their names: an entry of `[[labels]]`, or `--labels FILE`."""

    file: str
    kind: Literal["layer", "node", "technology", "product"] | None = None
