"""What the tests compare: each country's score in each activity, and the part of it that size and wealth explain."""

from collections.abc import Mapping, Sequence
from functools import reduce
from typing import NamedTuple, Self

import numpy as np
import scipy  # which loads the slow scipy.stats only when it is used

from triads_cli.data.arrays import Floats, Ints
from triads_cli.synergy.panels import Pair, Year, has_advantage, revealed_advantage

_NEGLIGIBLE = 1e-6  # of a column's length: what is left below it is rounding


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

    def of(self, countries: Ints) -> Self:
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
        for panel in (side.of(countries) for side in comparison):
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
