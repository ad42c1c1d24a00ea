"""What the two panels hold, as the manifest remembers it: their codes, their years and the pairs that these make."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple, Self

import msgspec

from triads_cli.data.arrays import Bools
from triads_cli.errors import InputError
from triads_cli.ingest.ledger import Entry
from triads_cli.pipeline.workspace import Manifest
from triads_cli.report.synergy.schemas import INPUTS, PRODUCTS, TECHNOLOGIES


class Year(NamedTuple):
    """Names one yearly layer."""

    input: str
    year: int

    def __str__(self) -> str:
        return f"{self.input} {self.year}"


class Pair(NamedTuple):
    technology_year: int
    product_year: int

    @property
    def years(self) -> tuple[Year, Year]:
        return Year(TECHNOLOGIES, self.technology_year), Year(PRODUCTS, self.product_year)

    def of(self, matrices: Mapping[Year, Bools]) -> tuple[Bools, Bools]:
        earlier, later = self.years
        return matrices[earlier], matrices[later]


def years_of(pairs: Iterable[Pair]) -> list[Year]:
    return sorted({year for pair in pairs for year in pair.years})


class Side(msgspec.Struct, frozen=True):
    """One input."""

    activities: list[str]
    years: dict[int, str]  # the fingerprint of each year's data
    left_out: dict[str, float]  # the countries that the other input lacks, and their shares of the value, largest first
    ledger: list[Entry]


class Contents(msgspec.Struct, frozen=True):
    countries: list[str]
    sides: dict[str, Side]

    @classmethod
    def of(cls, manifest: Manifest) -> Self:
        return msgspec.convert(manifest.contents, cls, str_keys=True)

    @property
    def years(self) -> list[Year]:
        return [Year(name, year) for name, side in self.sides.items() for year in sorted(side.years)]

    def digest(self, year: Year) -> str:
        return self.sides[year.input].years[year.year]

    def pairs_at(self, lag: int) -> list[Pair]:
        earlier, later = (self.sides[name].years for name in INPUTS)
        pairs = [Pair(year, year + lag) for year in sorted(earlier) if year + lag in later]
        if not pairs:
            lags = (second - first for first in earlier for second in later)
            raise InputError(
                f"No pair of years has lag {lag}: the technologies have {spans(earlier)}, and the products "
                f"{spans(later)}. The possible lags are {spans(lags)}."
            )
        return pairs


def spans(numbers: Iterable[int]) -> str:
    """As in `1995 to 2003, 2007`."""
    present = set(numbers)
    starts, ends = (sorted(number for number in present if number + step not in present) for step in (-1, 1))
    return ", ".join(str(a) if a == b else f"{a} to {b}" for a, b in zip(starts, ends, strict=True))
