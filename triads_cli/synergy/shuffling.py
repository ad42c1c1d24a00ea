"""The null hypothesis of every synergy test: countries of like size and wealth could as well swap their products."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, Self

import numpy as np

from triads_cli.data.arrays import Floats, Ints
from triads_cli.nulls.keys import stream
from triads_cli.synergy.scores import Comparison, Scores, first_component

PERMUTATIONS = 9999
LEVEL = 0.05  # of the tests of regions and of one triple. Links are judged at the user's alpha.
FEWEST_COUNTRIES = 15  # the controls take up seven
_STRATUM = 5  # countries
BLOCK = 500  # permutations that share one random stream
_INFLATION_PERMUTATIONS = 100
_ROUNDING = 1e-5  # of a float32 correlation: a permutation that comes this close ties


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
