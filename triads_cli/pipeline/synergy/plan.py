"""Every file that the data and the settings call for, with the recipe that says when it is stale."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import msgspec

from triads_cli.errors import InputError
from triads_cli.ingest.ledger import Entry
from triads_cli.pipeline.provenance import fingerprint
from triads_cli.pipeline.store import Artifact, file_name
from triads_cli.pipeline.synergy.settings import SynergySettings
from triads_cli.pipeline.workspace import PERMUTATIONS, SCAN_PARTS, Manifest
from triads_cli.synergy.panels import INPUTS, PRODUCTS, TECHNOLOGIES, Codes, Pair, Year, pairs_at, spans, years_of
from triads_cli.synergy.published import Listed, list_triples, listed_sizes
from triads_cli.synergy.regions import Region, columns_named
from triads_cli.synergy.shuffling import BLOCK

SCRATCH = ".triads-draws"  # ensembles that `run` and `scan` need for several tasks, and then delete
FOLDERS = ("layers", "fit", "sample", "count", SCRATCH, PERMUTATIONS)


class Side(msgspec.Struct, frozen=True):
    """What the manifest remembers of one input."""

    activities: list[str]
    years: dict[int, str]  # the fingerprint of each year's data
    left_out: dict[str, float]  # the countries that the other input lacks, and their shares of the value, largest first
    ledger: list[Entry]


class Contents(msgspec.Struct, frozen=True):
    """What the manifest remembers of both inputs."""

    countries: list[str]
    sides: dict[str, Side]

    @classmethod
    def of(cls, manifest: Manifest) -> Self:
        return msgspec.convert(manifest.contents, cls, str_keys=True)

    @property
    def digests(self) -> dict[Year, str]:
        """Every yearly layer, with the fingerprint of its data."""
        return {Year(name, year): side.years[year] for name, side in self.sides.items() for year in sorted(side.years)}


@dataclass(frozen=True)
class Plan:
    """What a run consists of. The versions are those of the triads that made its fits and its samples."""

    root: Path
    fits_version: str
    draws_version: str
    settings: SynergySettings
    contents: Contents

    @cached_property
    def codes(self) -> Codes:
        return Codes(self.contents.countries, *(self.contents.sides[name].activities for name in INPUTS))

    @cached_property
    def years(self) -> list[Year]:
        return list(self.contents.digests)

    @cached_property
    def possible_lags(self) -> set[int]:
        earlier, later = (self.contents.sides[name].years for name in INPUTS)
        return {second - first for first in earlier for second in later}

    @cached_property
    def lags(self) -> list[int]:
        """The lags of the settings that the years allow. There must be one."""
        if lags := sorted(self.possible_lags.intersection(self.settings.lag_list)):
            return lags
        raise InputError(self.why_impossible(self.settings.lag_list))

    @cached_property
    def pairs(self) -> list[Pair]:
        return [pair for lag in self.lags for pair in self.pairs_at(lag)]

    @cached_property
    def regions(self) -> list[Region]:
        codes, digits = self.codes, {name: getattr(self.settings, name).digits for name in INPUTS}
        return [
            Region(
                region.name,
                columns_named(region.technologies, codes.technologies, digits[TECHNOLOGIES], region.name, "technology"),
                columns_named(region.products, codes.products, digits[PRODUCTS], region.name, "product"),
            )
            for region in self.settings.regions
        ]

    @cached_property
    def listed(self) -> Listed:
        """The triples that the report lists."""
        sizes = len(self.codes.technologies), len(self.codes.products)
        return list_triples(self.regions, *sizes, self.settings.random_motifs, self.settings.seed)

    @property
    def rows(self) -> tuple[int, int]:
        """The numbers of links and of listed triples at one lag."""
        technologies, products = len(self.codes.technologies), len(self.codes.products)
        sizes = listed_sizes(self.regions, technologies, products, self.settings.random_motifs)
        return technologies * products, sum(sizes.values())

    def pairs_at(self, lag: int) -> list[Pair]:
        """List the year pairs of a lag, or stop if it has none."""
        if lag not in self.possible_lags:
            raise InputError(self.why_impossible([lag]))
        return pairs_at(lag, self.contents.sides[TECHNOLOGIES].years, self.contents.sides[PRODUCTS].years)

    def why_impossible(self, lags: Iterable[int]) -> str:
        """Say that the years do not allow these lags, and which they do."""
        earlier, later = (spans(self.contents.sides[name].years) for name in INPUTS)
        return (
            f"No pair of years has lag {spans(lags)}: the technologies have {earlier}, and the products {later}. "
            f"The possible lags are {spans(self.possible_lags)}."
        )

    def shape(self, year: Year) -> tuple[int, int]:
        """Return the numbers of countries and activities in this year's matrix."""
        countries, activities = self.codes.axes(year.input)
        return len(countries), len(activities)

    def layer(self, year: Year) -> Artifact:
        return self._artifact("layers", str(year), data=self.contents.sides[year.input].years[year.year])

    def fit(self, year: Year) -> Artifact:
        return self._artifact("fit", str(year), layer=self.layer(year).key)

    def sample(self, year: Year, folder: str = "sample") -> Artifact:
        return self._artifact(folder, str(year), fit=self.fit(year).key, codes=self._code_keys[year.input])

    def count(self, pair: Pair) -> Artifact:
        name = f"{pair.technology_year} {pair.product_year}"
        return self._artifact("count", name, ensembles=self._ensembles_key([pair]), motifs=self._listed_key)

    def scan_part(self, lag: int, top: int, products: range) -> Artifact:
        name, ensembles = f"{products.start} to {products.stop}", self._ensembles_key(self.pairs_at(lag))
        return self._artifact(SCAN_PARTS, name, ensembles=ensembles, alpha=self.settings.alpha, top=top)

    def permutations(self, lag: int, block: int) -> Artifact:
        """Name the file of one block of the links' permutations, which any alpha and any other lags can use."""
        name = f"lag {lag} block {block}"
        settings = {"seed": self.settings.seed, "permutations": self.settings.permutations}
        recipe = {"name": name, "data": self._lag_keys[lag], "settings": settings}
        return Artifact(self.root / PERMUTATIONS / file_name(name), recipe)

    def artifacts(self) -> list[Artifact]:
        """List all that may stay in `FOLDERS`."""
        yearly = [(self.layer(y), self.fit(y), self.sample(y), self.sample(y, SCRATCH)) for y in self.years]
        blocks = range(-(-self.settings.permutations // BLOCK))
        permuted = (self.permutations(lag, block) for lag in self.possible_lags for block in blocks)
        return [*(artifact for files in yearly for artifact in files), *map(self.count, self.pairs), *permuted]

    @cached_property
    def _code_keys(self) -> dict[str, str]:
        return {
            name: fingerprint(self.contents.countries, side.activities) for name, side in self.contents.sides.items()
        }

    @cached_property
    def _lag_keys(self) -> dict[int, str]:
        digests = self.contents.digests
        data = {lag: [digests[year] for year in years_of(self.pairs_at(lag))] for lag in self.possible_lags}
        return {lag: fingerprint(own, self._code_keys) for lag, own in data.items()}

    @cached_property
    def _listed_key(self) -> str:
        return fingerprint(list(self.listed.sizes.items()), *self.listed.motifs)

    @cached_property
    def _sample_keys(self) -> dict[Year, str]:
        return {year: self.sample(year).key for year in self.years}

    def _ensembles_key(self, pairs: list[Pair]) -> str:
        return fingerprint([self._sample_keys[year] for year in years_of(pairs)])

    def _artifact(self, folder: str, name: str, **recipe: Any) -> Artifact:
        version = self.fits_version
        if folder not in ("layers", "fit"):
            version = self.draws_version
            recipe["settings"] = {"samples": self.settings.samples, "seed": self.settings.seed}
        return Artifact(self.root / folder / file_name(name), {"name": name, **recipe}, version)
