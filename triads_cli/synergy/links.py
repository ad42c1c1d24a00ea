"""The permutation test of single links: each against the strongest link that shuffled countries give at any lag."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from triads_cli.data.arrays import Floats
from triads_cli.nulls.monte_carlo import most_extreme
from triads_cli.synergy.shuffling import Residuals, Shuffles, deflated, inflation, remaining_length, upper_p

_CELLS = 1 << 19  # correlations made at once, so that they stay in the processor's cache
_FEWEST_TYPICAL = 8  # activities of each panel: among fewer, a true link could itself be the typical one
_MOST_TYPICAL = 64

Part = tuple[int, int]  # a lag, and a block of permutations


class LinkTest(NamedTuple):
    """The test of all links at some lags. `strongest` has each permutation's largest correlation at any of them."""

    residuals: Mapping[int, Residuals]
    inflations: Mapping[int, float]
    strongest: Floats

    def correlation(self, lag: int) -> Floats:
        """Return `[technology, product]`, given size and wealth."""
        return self.residuals[lag].technologies.T @ self.residuals[lag].products

    def p_adjusted(self, lag: int) -> Floats:
        """Return `[technology, product]`, adjusted for all links and lags."""
        return upper_p(deflated(self.correlation(lag), self.inflations[lag]), self.strongest)


def link_test(
    residuals: Mapping[int, Residuals],
    shuffles: Mapping[int, Shuffles],
    alpha: float,
    compute: Callable[[Sequence[Part]], Sequence[Floats]] | None = None,
) -> LinkTest:
    """Test the links of each lag's residuals, one-sided, by Westfall and Young's (1993) largest statistic.

    The permutations come in growing rounds, and stop once no link could reach `alpha` however the rest fell.
    `compute` may spread or store the work: it returns `strongest_links` for each part.
    """

    def in_turn(parts: Sequence[Part]) -> list[Floats]:
        return [strongest_links(residuals[lag], shuffles[lag], block) for lag, block in parts]

    test = LinkTest(residuals, {lag: _inflation(own, shuffles[lag]) for lag, own in residuals.items()}, np.empty(0))
    if not residuals:
        return test
    best = max(float(deflated(test.correlation(lag).max(), test.inflations[lag])) for lag in residuals)
    plan, done = next(iter(shuffles.values())), 0
    while blocks := plan.blocks[done : 2 * done + 1]:
        found = (compute or in_turn)([(lag, block) for lag in residuals for block in blocks])
        strongest = np.concatenate(found).reshape(len(residuals), -1).max(0)
        test, done = test._replace(strongest=np.concatenate([test.strongest, strongest])), blocks.stop
        if np.count_nonzero(test.strongest >= best) > most_extreme(plan.permutations, alpha):
            break
    return test


def strongest_links(residuals: Residuals, shuffles: Shuffles, block: int) -> Floats:
    """Return the largest correlation of any technology with any product, in each permutation of one block.

    Each costs one matrix product: countries x technologies x products.
    """
    # Moving the technologies and the basis together is the same as moving the products the other way.
    moved = np.column_stack([residuals.basis, residuals.technologies]).astype(np.float32)
    orders, controls = shuffles.block(block, residuals.countries), residuals.basis.shape[1]
    cells = moved.shape[1] * residuals.products.shape[1]
    tiles = np.array_split(residuals.products, min(-(-cells // _CELLS), residuals.products.shape[1]), axis=1)
    strongest, step = np.full(len(orders), -1, np.float32), max(_CELLS // max(cells, moved.size), 1)
    for products in (np.ascontiguousarray(tile, np.float32) for tile in tiles):
        for start in range(0, len(orders), step):
            chosen = slice(start, start + step)
            projections = moved[orders[chosen]].swapaxes(1, 2) @ products
            largest = projections[:, controls:].max(1) / remaining_length(projections[:, :controls])
            strongest[chosen] = np.maximum(strongest[chosen], largest.max(1))
    return strongest


def _inflation(residuals: Residuals, shuffles: Shuffles) -> float:
    """Measure `inflation` on evenly spaced activities, by their median, which true links hardly move."""
    sides = [side[:, side.any(0)] for side in (residuals.technologies, residuals.products)]
    if min(side.shape[1] for side in sides) < _FEWEST_TYPICAL:
        return 1
    technologies, products = (side[:, :: -(-side.shape[1] // _MOST_TYPICAL)] for side in sides)
    orders = shuffles.block(0, residuals.countries)
    return inflation(technologies, products, residuals.basis, orders, lambda squares: np.median(squares, axis=(1, 2)))
