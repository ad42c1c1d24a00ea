"""The paper's figures: the assist matrix, Lambda and the signal phi.

Each year pair is set against its samples on its own, and only then are means taken. These figures describe the panels
and decide nothing, since the BiCM draws every activity on its own while real activities come in blocks.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from triads_cli.data.arrays import Bools, Floats, Ints
from triads_cli.kernels.assist.assist import Motifs, countries_holding, holder_bits, observed_assist
from triads_cli.nulls.monte_carlo import most_extreme
from triads_cli.synergy.ensembles import Extremes, Scanned
from triads_cli.synergy.panels import PRODUCTS, TECHNOLOGIES, Codes, Pair, Year, spans
from triads_cli.synergy.tables import Tables, coded, table_of
from triads_cli.synergy.triples import ALL, Listed, triple_count


@dataclass(frozen=True)
class Lag:
    """The year pairs of one lag, with each year's advantages."""

    lag: int
    pairs: Sequence[Pair]
    advantages: Mapping[Year, Bools]
    codes: Codes
    samples: int
    alpha: float

    def report_tables(self, listed: Listed, counts: Iterable[Extremes]) -> Tables:
        """Make `links`, `lambda`, `signal` and `years` from the counts of each pair in turn."""
        motifs, region, limit = listed.motifs, listed.region, most_extreme(self.samples, self.alpha)
        assist = np.zeros((len(self.codes.products), len(self.codes.technologies)))
        observed, significant = np.zeros(len(region)), []
        link_extreme, motif_extreme = np.zeros(assist.shape, np.int64), np.zeros(observed.shape, np.int64)
        link_pairs, motif_pairs = np.zeros(assist.shape, np.int32), np.zeros(observed.shape, np.int32)
        for pair, extremes in zip(self.pairs, counts, strict=True):
            own = observed_assist(*pair.of(self.advantages))
            assist += own
            observed += own[motifs.product, motifs.first] * own[motifs.product, motifs.second]
            link_extreme += extremes.links
            link_pairs += extremes.links <= limit
            motif_extreme += extremes.motifs
            motif_pairs += extremes.motifs <= limit
            significant.append(np.bincount(region[extremes.motifs <= limit], minlength=len(listed.sizes)))
        sides = (link_extreme[motifs.product, side] for side in (motifs.first, motifs.second))
        lambdas = {
            "region": coded(region, list(listed.sizes)),
            **self._motifs(motifs, observed, motif_extreme, *sides),
            "significant_pairs": motif_pairs,
        }
        return {
            "links": self._links(assist, link_extreme, link_pairs),
            "lambda": pd.DataFrame(lambdas, copy=False),
            **self._signal(listed.sizes, np.transpose(significant)),
        }

    def scan_tables(self, scanned: Scanned) -> Tables:
        """Make `top`, `signal` and `years` of a scan."""
        best = scanned.best
        motifs = Motifs(best.first, best.second, best.product)
        top = self._motifs(motifs, best.observed, best.extreme, best.extreme_first, best.extreme_second)
        top["largest_null"] = best.largest_null / len(self.pairs)
        total = triple_count(len(self.codes.technologies), len(self.codes.products))
        return {"top": pd.DataFrame(top), **self._signal({ALL: total}, scanned.significant[None])}

    def _mean_p(self, extreme: Ints) -> Floats:
        """Return the mean of (extreme + 1) / (samples + 1), from the sum of the extreme samples over the pairs."""
        return (extreme + len(self.pairs)) / (len(self.pairs) * (self.samples + 1))

    def _links(self, assist: Floats, extreme: Ints, significant_pairs: Ints) -> pd.DataFrame:
        technology, product = np.indices(assist.T.shape, np.int32).reshape(2, -1)
        columns = {
            "lag": np.full(assist.size, self.lag),
            "technology": coded(technology, self.codes.technologies),
            "product": coded(product, self.codes.products),
            "assist": assist.T.ravel() / len(self.pairs),
            "p": self._mean_p(extreme.T.ravel()),
            "significant_pairs": significant_pairs.T.ravel(),
        }
        return pd.DataFrame(columns, copy=False)

    def _motifs(self, motifs: Motifs, observed: Floats, extreme: Ints, *links: Ints) -> dict[str, Any]:
        """Make the columns of triples, from their sums over the pairs and those of their two links."""
        held, exported = map(holder_bits, zip(*(pair.of(self.advantages) for pair in self.pairs), strict=True))
        return {
            "lag": np.full(len(observed), self.lag),
            "technology_a": coded(motifs.first, self.codes.technologies),
            "technology_b": coded(motifs.second, self.codes.technologies),
            "product": coded(motifs.product, self.codes.products),
            "observed": observed / len(self.pairs),
            **dict(zip(("p", "p_a", "p_b"), map(self._mean_p, (extreme, *links)), strict=True)),
            "countries": countries_holding(held, exported, motifs) / len(self.pairs),
        }

    def _signal(self, sizes: Mapping[str, int], significant: Ints) -> Tables:
        """Make `signal` and `years` from `significant[region, pair]`. A region without triples has no rows."""
        motifs, pairs = np.array(list(sizes.values())), len(self.pairs)
        regions = [region for region, size in sizes.items() if size]
        motifs, significant = motifs[motifs > 0], significant[motifs > 0]
        phi = significant / motifs[:, None]
        level = (most_extreme(self.samples, self.alpha) + 1) / (self.samples + 1)  # alpha, rounded down to a possible p
        signal = {
            "region": regions,
            "lag": self.lag,
            "phi": phi.mean(1),
            "phi_std": phi.std(1, ddof=1) if pairs > 1 else np.nan,
            "year_pairs": pairs,
            "motifs": motifs,
            "expected_by_chance": motifs * level,
        }
        years = {
            "region": [region for region in regions for _ in range(pairs)],
            "lag": self.lag,
            **dict(zip(Pair._fields, np.tile(np.transpose(self.pairs), len(regions)), strict=True)),
            "significant": significant.ravel(),
            "phi": phi.ravel(),
        }
        return {"signal": pd.DataFrame(signal), "years": pd.DataFrame(years)}


def same_years(years: pd.DataFrame) -> pd.DataFrame:
    """Make `lags` from the table `years`: phi at each lag, over only the years that all lags have.

    A longer lag has other year pairs, so phi can rise or fall with it through the calendar alone. The products' years
    are held, or else the technologies'. The table is empty if the lags share no year of either.
    """
    for held, column in ((PRODUCTS, "product_year"), (TECHNOLOGIES, "technology_year")):
        own = years[years.groupby(column)["lag"].transform("nunique") == years["lag"].nunique()]
        if len(own):
            phi = own.groupby(["region", "lag"], sort=False)["phi"].agg(["mean", "std", "size"]).reset_index()
            return table_of("lags", [(*row, held, spans(own[column])) for row in phi.itertuples(index=False)])
    return table_of("lags", [])
