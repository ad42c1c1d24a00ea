"""Every file that the data and the settings call for, with the recipe that says when it is stale."""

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
from triads_cli.pipeline.workspace import SCAN_PARTS, Manifest
from triads_cli.synergy.panels import INPUTS, Codes, Pair, Year, pairs_at, spans, years_of
from triads_cli.synergy.triples import Listed, Region, list_triples, listed_sizes, matching

SCRATCH = ".triads-draws"  # ensembles that `run` and `scan` need for several tasks, and then delete
FOLDERS = ("layers", "fit", "sample", "count", SCRATCH)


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
    def lags(self) -> list[int]:
        return self.settings.lag_list

    @cached_property
    def pairs(self) -> list[Pair]:
        return [pair for lag in self.lags for pair in self.pairs_at(lag)]

    @cached_property
    def regions(self) -> list[Region]:
        regions = [
            Region(
                region.name,
                matching(region.technologies, self.codes.technologies, region.name, "technology"),
                matching(region.products, self.codes.products, region.name, "product"),
            )
            for region in self.settings.regions
        ]
        for region in regions:
            if len(region.technologies) < 2:
                raise InputError(f"The region {region.name!r} has one technology, and a motif needs two. Add another.")
        return regions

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
        earlier, later = (self.contents.sides[name].years for name in INPUTS)
        if pairs := pairs_at(lag, earlier, later):
            return pairs
        lags = (second - first for first in earlier for second in later)
        raise InputError(
            f"No pair of years has lag {lag}: the technologies have {spans(earlier)}, and the products "
            f"{spans(later)}. The possible lags are {spans(lags)}."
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
        return self._artifact("count", name, ensembles=self._ensembles([pair]), motifs=self._chosen)

    def scan_part(self, lag: int, top: int, products: range) -> Artifact:
        name, ensembles = f"{products.start} to {products.stop}", self._ensembles(self.pairs_at(lag))
        return self._artifact(SCAN_PARTS, name, ensembles=ensembles, alpha=self.settings.alpha, top=top)

    def artifacts(self) -> list[Artifact]:
        """List all that may stay in `FOLDERS`."""
        yearly = [(self.layer(y), self.fit(y), self.sample(y), self.sample(y, SCRATCH)) for y in self.years]
        return [*(artifact for files in yearly for artifact in files), *map(self.count, self.pairs)]

    @cached_property
    def _code_keys(self) -> dict[str, str]:
        return {
            name: fingerprint(self.contents.countries, side.activities) for name, side in self.contents.sides.items()
        }

    @cached_property
    def _chosen(self) -> str:
        return fingerprint(list(self.listed.sizes.items()), *self.listed.motifs)

    @cached_property
    def _sample_keys(self) -> dict[Year, str]:
        return {year: self.sample(year).key for year in self.years}

    def _ensembles(self, pairs: list[Pair]) -> str:
        return fingerprint([self._sample_keys[year] for year in years_of(pairs)])

    def _artifact(self, folder: str, name: str, **recipe: Any) -> Artifact:
        version = self.fits_version
        if folder not in ("layers", "fit"):
            version = self.draws_version
            recipe["settings"] = {"samples": self.settings.samples, "seed": self.settings.seed}
        return Artifact(self.root / folder / file_name(name), {"name": name, **recipe}, version)
