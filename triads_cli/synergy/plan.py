"""Every file that the data and the settings call for, with the recipe that says when it is stale."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from triads_cli.arrays import Bools
from triads_cli.errors import InputError
from triads_cli.measures.assist import Motifs
from triads_cli.runtime.provenance import fingerprint
from triads_cli.runtime.store import Artifact, file_name
from triads_cli.runtime.workspace import Manifest
from triads_cli.synergy.layers import Contents, read_matrix
from triads_cli.synergy.regions import Block, choose_blocks, list_motifs
from triads_cli.synergy.schemas import PRODUCTS, TECHNOLOGIES
from triads_cli.synergy.settings import SynergySettings

SCRATCH = ".triads-draws"  # ensembles that `run` and `scan` need for several tasks, and then delete
SCAN_PARTS = ".triads-scan-parts"
FOLDERS = ("layers", "fit", "sample", "count", SCRATCH)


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


@dataclass(frozen=True)
class Plan:
    root: Path
    settings: SynergySettings
    manifest: Manifest

    @cached_property
    def contents(self) -> Contents:
        return msgspec.convert(self.manifest.contents, Contents, str_keys=True)

    @property
    def technologies(self) -> list[str]:
        return self.contents.sides[TECHNOLOGIES].activities

    @property
    def products(self) -> list[str]:
        return self.contents.sides[PRODUCTS].activities

    @cached_property
    def years(self) -> list[Year]:
        return [Year(name, year) for name, side in self.contents.sides.items() for year in sorted(side.years)]

    @cached_property
    def pairs(self) -> list[Pair]:
        return [pair for lag in self.settings.lag_list for pair in self.pairs_at(lag)]

    def pairs_at(self, lag: int) -> list[Pair]:
        earlier, later = (sorted(self.contents.sides[name].years) for name in (TECHNOLOGIES, PRODUCTS))
        pairs = [Pair(year, year + lag) for year in earlier if year + lag in later]
        if not pairs:
            lags = sorted({second - first for first in earlier for second in later})
            raise InputError(
                f"No pair of years has lag {lag}: the technologies have {spans(earlier)}, and the products "
                f"{spans(later)}. The possible lags are {spans(lags)}."
            )
        return pairs

    @cached_property
    def blocks(self) -> list[Block]:
        return choose_blocks(self.settings, self.technologies, self.products)

    @cached_property
    def motifs(self) -> Motifs:
        return list_motifs(self.blocks, self.settings.seed)

    def axes(self, year: Year) -> tuple[list[str], list[str]]:
        return self.contents.countries, self.contents.sides[year.input].activities

    def matrices(self, pairs: Iterable[Pair]) -> dict[Year, Bools]:
        return {year: read_matrix(self.layer(year), *self.axes(year)) for year in years_of(pairs)}

    def layer(self, year: Year) -> Artifact:
        return self._artifact("layers", str(year), data=self.contents.sides[year.input].years[year.year])

    def fit(self, year: Year) -> Artifact:
        return self._artifact("fit", str(year), layer=self.layer(year).key)

    def sample(self, year: Year, folder: str = "sample") -> Artifact:
        return self._artifact(folder, str(year), fit=self.fit(year).key, codes=self._codes[year.input])

    def count(self, pair: Pair) -> Artifact:
        name = f"{pair.technology_year} {pair.product_year}"
        return self._artifact("count", name, ensembles=self._ensembles([pair]), motifs=self._chosen)

    def scan_parts(self, lag: int, top: int) -> dict[range, Artifact]:
        """Blocks of products. Each loads every ensemble, so they are few, and a multiple of 8 to share out evenly."""
        count = len(self.products)
        parts = min(8 * -(-count // 1280), -(-count // 9))
        recipe = {"ensembles": self._ensembles(self.pairs_at(lag)), "alpha": self.settings.alpha, "top": top}
        blocks = [range(*ends) for ends in pairwise(count * part // parts for part in range(parts + 1))]
        return {block: self._artifact(SCAN_PARTS, f"from {block.start}", **recipe) for block in blocks}

    def artifacts(self) -> list[Artifact]:
        """All that may stay in `FOLDERS`."""
        yearly = [(self.layer(y), self.fit(y), self.sample(y), self.sample(y, SCRATCH)) for y in self.years]
        return [*(artifact for files in yearly for artifact in files), *map(self.count, self.pairs)]

    @cached_property
    def _codes(self) -> dict[str, str]:
        return {
            name: fingerprint(self.contents.countries, side.activities) for name, side in self.contents.sides.items()
        }

    @cached_property
    def _chosen(self) -> str:
        return fingerprint([(block.name, block.motifs) for block in self.blocks], *self.motifs)

    def _ensembles(self, pairs: list[Pair]) -> str:
        return fingerprint([self.sample(year).key for year in years_of(pairs)])

    def _artifact(self, folder: str, name: str, **recipe: Any) -> Artifact:
        if folder not in ("layers", "fit"):
            recipe["settings"] = {"samples": self.settings.samples, "seed": self.settings.seed}
        return Artifact(self.root / folder / file_name(name), {"name": name, **recipe})


def spans(numbers: list[int]) -> str:
    """Sorted numbers as `1995 to 2003, 2007`."""
    present = set(numbers)
    starts, ends = ([number for number in numbers if number + step not in present] for step in (-1, 1))
    return ", ".join(str(a) if a == b else f"{a} to {b}" for a, b in zip(starts, ends, strict=True))
