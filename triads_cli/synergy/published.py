"""The paper's procedure: a BiCM for each year, its samples as bits, and the assist matrix, Lambda and the signal phi.

Each year pair is set against its samples on its own, and only then are means taken. These figures describe the panels
and decide nothing, since the BiCM draws every activity on its own while real activities come in blocks.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from triads_cli.data.arrays import Bools, Floats, Ints
from triads_cli.kernels.assist.assist import Motifs, count_extremes, countries_holding, holder_bits, observed_assist
from triads_cli.kernels.assist.draws import empty_draws, product_draws, set_links, technology_draws
from triads_cli.kernels.assist.scan import Ranking, YearPair, best_of, scan_block
from triads_cli.nulls.binary import BinaryFit, Multipliers, fit_bipartite
from triads_cli.nulls.keys import Key, stream
from triads_cli.nulls.monte_carlo import most_extreme
from triads_cli.nulls.sampling import ensemble
from triads_cli.synergy.panels import PRODUCTS, TECHNOLOGIES, Codes, Pair, Year, spans
from triads_cli.synergy.regions import Region
from triads_cli.synergy.tables import Tables, coded, table_of

RANDOM, ALL = "random", "all"  # the regions that are always there


class Listed(NamedTuple):
    """Triples, region after region, with the number of each region's."""

    sizes: dict[str, int]
    motifs: Motifs

    @property
    def region(self) -> Ints:
        """Each triple's place in `sizes`."""
        return np.repeat(np.arange(len(self.sizes), dtype=np.int32), list(self.sizes.values()))


class YearFit(NamedTuple):
    """A BiCM, whose nodes are these rows and then these columns of the matrix."""

    countries: Ints
    activities: Ints
    fit: BinaryFit


class Sampled(NamedTuple):
    """One year's country x activity advantages, and its samples as `bits[sample, country, word]`."""

    advantages: Bools
    bits: Ints


class Extremes(NamedTuple):
    """How many samples of one year pair reach the observed value, for `links[product, technology]` and for triples."""

    links: Ints
    motifs: Ints


class Scanned(NamedTuple):
    """The number of significant triples in each year pair, and the best triples over all pairs."""

    significant: Ints
    best: Ranking


def triple_count(technologies: int, products: int) -> int:
    """Count the ways to choose two technologies and a product."""
    return technologies * (technologies - 1) // 2 * products


def listed_sizes(regions: Sequence[Region], technologies: int, products: int, at_random: int) -> dict[str, int]:
    """Count the triples that `list_triples` would give for each region."""
    sizes = {region.name: triple_count(len(region.technologies), len(region.products)) for region in regions}
    return {RANDOM: min(at_random, triple_count(technologies, products)), **sizes}


def list_triples(regions: Sequence[Region], technologies: int, products: int, at_random: int, seed: int) -> Listed:
    """Draw `at_random` of all triples, and add all those of each region, in the order of their codes."""
    sizes = listed_sizes(regions, technologies, products, at_random)
    everything = Region(RANDOM, np.arange(technologies), np.arange(products))
    triples = [_triples(region, sizes[region.name], seed) for region in (everything, *regions)]
    return Listed(sizes, Motifs(*np.concatenate(triples, axis=1)))


def fit_year(advantages: Bools) -> YearFit:
    """Fit the BiCM. Codes that are absent in this year stay out, so that it does not depend on other years."""
    countries, activities = np.flatnonzero(advantages.any(1)), np.flatnonzero(advantages.any(0))
    return YearFit(countries, activities, fit_bipartite(advantages[np.ix_(countries, activities)]))


def draw_year(fit: Multipliers, places: Ints, shape: tuple[int, int], samples: int, key: Key) -> Ints:
    """Draw matrices of this shape as bits. `places` has the row or the column of each of the fit's nodes."""
    bits, done = empty_draws(samples, *shape), 0
    for batch in ensemble(fit, None, key).batches(range(samples)):
        set_links(bits[done:], batch.offsets, batch.source, batch.target, places.astype(np.uint64))
        done += batch.size
    return bits


def count_pair(technologies: Sampled, products: Sampled, samples: int, motifs: Motifs) -> Extremes:
    """Set all links of one year pair, and these triples, against its samples."""
    order = np.argsort(motifs.product, kind="stable")
    observed = observed_assist(technologies.advantages, products.advantages)
    by_product = Motifs._make(part[order] for part in motifs)
    links, counted = count_extremes(observed, technologies.bits, products.bits, samples, by_product)
    extreme = np.empty_like(counted)
    extreme[order] = counted
    return Extremes(links, extreme)


def scan_products(pairs: Iterable[Sequence[Sampled]], block: range, samples: int, limit: int, top: int) -> Scanned:
    """Scan every triple with one of these products. One is significant if at most `limit` samples reach it.

    Only the block is kept of each year's product samples, so `pairs` should load them as they are asked for.
    """
    years = [
        YearPair(held.advantages, exported.advantages, technology_draws(held.bits), product_draws(exported.bits, block))
        for held, exported in pairs
    ]
    return Scanned(*scan_block(years, block, samples, limit, top))


def joined(parts: Iterable[Scanned], top: int) -> Scanned:
    """Join the scans of blocks of products. The result does not depend on where they were cut."""
    rest = iter(parts)
    significant, best = next(rest)
    for part in rest:
        significant, best = significant + part.significant, best_of([best, part.best], top)
    return Scanned(significant, best)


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


def _triples(region: Region, wanted: int, seed: int) -> Ints:
    """Return the rows first technology, second technology and product of all the triples, or of a random draw."""
    count, total = len(region.technologies), triple_count(len(region.technologies), len(region.products))
    numbers = np.arange(wanted)
    if wanted < total:
        generator = np.random.Generator(np.random.PCG64(int(stream(seed, "motifs"))))
        numbers = np.sort(generator.choice(total, wanted, replace=False))
    pair, product = np.divmod(numbers, len(region.products))
    ends = np.cumsum(np.arange(count - 1, 0, -1))  # of the pairs that start with each technology
    first = np.searchsorted(ends, pair, side="right")
    second = count - (ends[first] - pair)
    return np.array([region.technologies[first], region.technologies[second], region.products[product]], np.int32)
