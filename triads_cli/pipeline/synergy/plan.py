"""Every file that the data and the settings call for, with the recipe that says when it is stale."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from triads_cli.data.arrays import Bools
from triads_cli.kernels.assist.assist import Motifs
from triads_cli.pipeline.provenance import fingerprint
from triads_cli.pipeline.store import Artifact, file_name
from triads_cli.pipeline.synergy.contents import Contents, Pair, Year, years_of
from triads_cli.pipeline.synergy.layers import read_matrix
from triads_cli.pipeline.synergy.regions import Block, choose_blocks, list_motifs
from triads_cli.pipeline.synergy.settings import SynergySettings
from triads_cli.report.synergy.schemas import PRODUCTS, TECHNOLOGIES

SCRATCH = ".triads-draws"  # ensembles that `run` and `scan` need for several tasks, and then delete
SCAN_PARTS = ".triads-scan-parts"
FOLDERS = ("layers", "fit", "sample", "count", SCRATCH)


@dataclass(frozen=True)
class Plan:
    root: Path
    fits_version: str
    draws_version: str
    settings: SynergySettings
    contents: Contents

    @property
    def technologies(self) -> list[str]:
        return self.contents.sides[TECHNOLOGIES].activities

    @property
    def products(self) -> list[str]:
        return self.contents.sides[PRODUCTS].activities

    @cached_property
    def pairs(self) -> list[Pair]:
        return [pair for lag in self.settings.lag_list for pair in self.contents.pairs_at(lag)]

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
        return self._artifact("layers", str(year), data=self.contents.digest(year))

    def fit(self, year: Year) -> Artifact:
        return self._artifact("fit", str(year), layer=self.layer(year).key)

    def sample(self, year: Year, folder: str = "sample") -> Artifact:
        return self._artifact(folder, str(year), fit=self.fit(year).key, codes=self._codes[year.input])

    def count(self, pair: Pair) -> Artifact:
        name = f"{pair.technology_year} {pair.product_year}"
        return self._artifact("count", name, ensembles=self._ensembles([pair]), motifs=self._chosen)

    def scan_part(self, lag: int, top: int, products: range) -> Artifact:
        name, ensembles = f"{products.start} to {products.stop}", self._ensembles(self.contents.pairs_at(lag))
        return self._artifact(SCAN_PARTS, name, ensembles=ensembles, alpha=self.settings.alpha, top=top)

    def artifacts(self) -> list[Artifact]:
        """All that may stay in `FOLDERS`."""
        yearly = [(self.layer(y), self.fit(y), self.sample(y), self.sample(y, SCRATCH)) for y in self.contents.years]
        return [*(artifact for files in yearly for artifact in files), *map(self.count, self.pairs)]

    @cached_property
    def _codes(self) -> dict[str, str]:
        return {
            name: fingerprint(self.contents.countries, side.activities) for name, side in self.contents.sides.items()
        }

    @cached_property
    def _chosen(self) -> str:
        return fingerprint([(block.name, block.motifs) for block in self.blocks], *self.motifs)

    @cached_property
    def _sample_keys(self) -> dict[Year, str]:
        return {year: self.sample(year).key for year in self.contents.years}

    def _ensembles(self, pairs: list[Pair]) -> str:
        return fingerprint([self._sample_keys[year] for year in years_of(pairs)])

    def _artifact(self, folder: str, name: str, **recipe: Any) -> Artifact:
        version = self.fits_version
        if folder not in ("layers", "fit"):
            version = self.draws_version
            recipe["settings"] = {"samples": self.settings.samples, "seed": self.settings.seed}
        return Artifact(self.root / folder / file_name(name), {"name": name, **recipe}, version)
