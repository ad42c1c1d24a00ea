"""What every synergy test is made of: the countries' scores beyond size and wealth, and their permutations.

The null hypothesis is that countries of like size and wealth could as well swap their products.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import reduce
from typing import NamedTuple, Self

import numpy as np
import scipy  # which loads the slow scipy.stats only when it is used

from triads_cli.data.arrays import Floats, Ints
from triads_cli.nulls.keys import stream
from triads_cli.synergy.panels import Pair, Year, has_advantage, revealed_advantage

PERMUTATIONS = 9999
LEVEL = 0.05  # of the tests of regions and of one triple. Links are judged at the user's alpha.
FEWEST_COUNTRIES = 15  # the controls take up seven
_STRATUM = 5  # countries
BLOCK = 500  # permutations that share one random stream
_INFLATION_PERMUTATIONS = 100
_NEGLIGIBLE = 1e-6  # of a column's length: what is left below it is rounding
_ROUNDING = 1e-5  # of a float32 correlation: a permutation that comes this close ties


class Specialisation(NamedTuple):
    """One panel in one year, or its mean over some, with a row for each country. One that is absent is all zero."""

    strength: Floats  # RCA / (1 + RCA) in each activity: 0 without any value, and 1/2 where an advantage begins
    total: Floats
    diversification: Floats  # the number of advantages

    @classmethod
    def of_year(cls, value: Floats) -> Self:
        """Describe a country x activity matrix of values."""
        (country, activity), rca = np.nonzero(value), np.zeros(value.shape)
        rca[country, activity] = revealed_advantage(country, activity, value[country, activity])
        return cls(rca / (1 + rca), value.sum(1), has_advantage(rca).sum(1, float))

    @classmethod
    def mean(cls, years: Sequence[Self]) -> Self:
        """Average each country over the years in which it is present."""
        present = np.maximum(np.sum([year.total > 0 for year in years], axis=0), 1)
        strength, total, diversification = (reduce(np.add, column) for column in zip(*years, strict=True))
        # Rounded, so that values which are equal on paper tie.
        return cls(np.round(strength / present[:, None], 12), total / present, diversification / present)

    def among(self, countries: Ints) -> Self:
        """Keep these countries."""
        return type(self)(*(column[countries] for column in self))


class Comparison(NamedTuple):
    """The two panels over the years that one lag sets against each other, with the same rows."""

    technologies: Specialisation
    products: Specialisation

    @classmethod
    def over(cls, pairs: Sequence[Pair], yearly: Mapping[Year, Specialisation]) -> Self:
        """Average each panel over its years in these pairs."""
        return cls._make(map(Specialisation.mean, zip(*(pair.of(yearly) for pair in pairs), strict=True)))

    @property
    def countries(self) -> Ints:
        """The rows that have values in both panels."""
        return np.flatnonzero((self.technologies.total > 0) & (self.products.total > 0))


class Scores(NamedTuple):
    """Both panels as normal scores, with a row for each of the `countries`.

    `controls` stand for size and wealth. For each panel they are the logarithm of a country's total value, its
    diversification and the first principal component of its scores, each centred and of unit length.
    """

    countries: Ints
    technologies: Floats
    products: Floats
    controls: Floats

    @classmethod
    def of(cls, comparison: Comparison, without: int = -1) -> Self:
        """Score the countries that both panels have, perhaps but for one."""
        countries = comparison.countries[comparison.countries != without]
        scores, controls = [], []
        for panel in (side.among(countries) for side in comparison):
            scores.append(normal_scores(panel.strength))
            controls += [np.log(panel.total), panel.diversification, first_component(standardised(scores[-1]))]
        return cls(countries, scores[0], scores[1], standardised(np.column_stack(controls)))

    def residuals(self) -> "Residuals":
        """Take out what an intercept and the controls explain."""
        basis = orthonormal(np.column_stack([np.ones(len(self.countries)), self.controls]))
        rest = unit_residuals(self.technologies, basis), unit_residuals(self.products, basis)
        return Residuals(self.countries, *rest, basis)


class Residuals(NamedTuple):
    """The scores beyond size and wealth. Each activity has unit length, so `technologies.T @ products` is correlations.

    `basis` has orthonormal columns that span what was taken out.
    """

    countries: Ints
    technologies: Floats
    products: Floats
    basis: Floats


def normal_scores(values: Floats) -> Floats:
    """Replace each column by the normal quantiles of its ranks, so that no single value can dominate it."""
    return np.asarray(scipy.special.ndtri(scipy.stats.rankdata(values, axis=0) / (len(values) + 1)))


def orthonormal(columns: Floats) -> Floats:
    """Return an orthonormal basis of the columns, which may repeat each other."""
    vectors, sizes, _ = np.linalg.svd(columns, full_matrices=False)
    return np.asarray(vectors[:, sizes > _NEGLIGIBLE * sizes.max(initial=0)])


def unit_residuals(columns: Floats, basis: Floats) -> Floats:
    """Take from each column what the basis explains, and scale the rest to unit length, or to zero if there is none."""
    rest = columns - basis @ (basis.T @ columns)
    length = np.linalg.norm(rest, axis=0)
    return np.asarray(rest / np.where(length > _NEGLIGIBLE * np.linalg.norm(columns, axis=0), length, np.inf))


def standardised(columns: Floats) -> Floats:
    """Centre each column and scale it to unit length."""
    return unit_residuals(columns, np.full((len(columns), 1), max(len(columns), 1) ** -0.5))


def first_component(columns: Floats) -> Floats:
    """Return the rows' scores on the first principal component, from the smaller of the two Gram matrices."""
    if len(columns) > columns.shape[1]:
        return np.asarray(columns @ np.linalg.eigh(columns.T @ columns)[1][:, -1])
    sizes, vectors = np.linalg.eigh(columns @ columns.T)
    return np.asarray(vectors[:, -1] * sizes[-1])


class Shuffles(NamedTuple):
    """The permutations of the countries at one lag, each within its `strata`.

    Every lag orders the countries by the same random numbers, so that a p can be adjusted for all lags at once.
    """

    strata: Ints
    seed: int
    permutations: int = PERMUTATIONS

    @classmethod
    def of(cls, comparison: Comparison, seed: int, permutations: int = PERMUTATIONS) -> Self:
        """Cut the countries into strata of about five, along the first principal component of their controls."""
        scores = Scores.of(comparison)
        axis = first_component(scores.controls)
        order = np.argsort(np.round(axis * np.copysign(1, axis @ scores.controls[:, 0]), 9), kind="stable")
        strata = np.full(len(comparison.products.total), -1)
        strata[scores.countries[order]] = np.arange(len(order)) * max(round(len(order) / _STRATUM), 1) // len(order)
        return cls(strata, seed, permutations)

    @property
    def blocks(self) -> range:
        """The numbers of the blocks in which the permutations are drawn."""
        return range(-(-self.permutations // BLOCK))

    def block(self, number: int, countries: Ints) -> Ints:
        """Draw `order[permutation, place]`, which rearranges an array that has a row for each of these countries."""
        generator = np.random.Generator(np.random.PCG64(int(stream(self.seed, "permutations", number))))
        keys = generator.random((min(BLOCK, self.permutations - number * BLOCK), len(self.strata)))[:, countries]
        strata = self.strata[countries]
        order = np.empty(keys.shape, np.intp)
        order[:, np.argsort(strata, kind="stable")] = np.argsort(strata + keys, axis=1)
        return order

    def all(self, countries: Ints) -> Iterator[Ints]:
        """Draw every block in turn."""
        return (self.block(number, countries) for number in self.blocks)


def shuffled_correlations(fixed: Floats, moved: Floats, basis: Floats, orders: Ints) -> Floats:
    """Correlate two unit residuals after each rearrangement of the second, which is residualised and scaled anew."""
    projections = moved[orders] @ np.column_stack([fixed, basis])
    return np.asarray(projections[:, 0] / remaining_length(projections[:, 1:]))


def remaining_length(projections: Floats) -> Floats:
    """Return what is left of unit vectors without their projections on a basis, which run along axis 1."""
    return np.asarray(np.sqrt(np.maximum(1 - np.square(projections).sum(1), _ROUNDING)))


def inflation(
    technologies: Floats, products: Floats, basis: Floats, orders: Ints, typical: Callable[[Floats], Floats]
) -> float:
    """Return how many times larger the typical squared correlation is than when shuffled, and at least 1.

    Countries are not independent draws. Neighbours resemble each other in both panels, and small countries are erratic
    in both, which widens every correlation by about the root of this factor (compare Devlin and Roeder 1999).
    `typical` turns squares `[permutation, technology, product]` into one number for each permutation.
    """
    moved = products[np.vstack([np.arange(len(products)), orders[:_INFLATION_PERMUTATIONS]])]
    squares = typical(np.square(technologies.T @ moved / remaining_length(basis.T @ moved)[:, None]))
    return max(float(squares[0] / max(squares[1:].mean(), _ROUNDING)), 1.0)


def deflated(correlation: Floats, factor: float) -> Floats:
    """Shrink correlations by the root of an `inflation`, on Fisher's scale."""
    return np.asarray(np.tanh(np.arctanh(np.clip(correlation, -1 + 1e-12, 1 - 1e-12)) / np.sqrt(factor)))


def upper_p(observed: Floats, shuffled: Floats) -> Floats:
    """Return the share of permutations that reach each observed value. The data themselves count as one of them."""
    below = np.searchsorted(np.sort(shuffled).astype(float), observed - _ROUNDING)
    return np.asarray((len(shuffled) - below + 1) / (len(shuffled) + 1))
