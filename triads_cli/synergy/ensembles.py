"""The paper's null model: a BiCM for each year, its samples as bits, and how many of them reach an observed value."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from triads_cli.data.arrays import Bools, Ints
from triads_cli.kernels.assist.assist import Motifs, count_extremes, observed_assist
from triads_cli.kernels.assist.draws import empty_draws, product_draws, set_links, technology_draws
from triads_cli.kernels.assist.scan import Ranking, YearPair, best_of, scan_block
from triads_cli.nulls.binary import BinaryFit, Multipliers, fit_bipartite
from triads_cli.nulls.keys import Key
from triads_cli.nulls.sampling import ensemble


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
