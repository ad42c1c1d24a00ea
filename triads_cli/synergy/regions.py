"""The regions that a user names, and their test: do countries strong in the technologies lead in the products too?"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from triads_cli.data.arrays import Floats, Ints
from triads_cli.errors import InputError
from triads_cli.synergy.shuffling import (
    Comparison,
    Residuals,
    Scores,
    Shuffles,
    deflated,
    inflation,
    shuffled_correlations,
    standardised,
    unit_residuals,
    upper_p,
)
from triads_cli.text import listing

_FEWEST_OTHERS = 5  # activities, from which to tell how alike the panels are outside a region
_COMPONENTS = 64
_BLOCK_EXCESS = 2  # a sum loses its activities' own noise, and so shows more inflation than a link; set by simulation
_MOST_REFITS = 200  # countries: among more, only a region's main contributors are left out in turn
_WEAKEST = 5  # countries without which the permutations are repeated


class Region(NamedTuple):
    """A named block of technologies and products, as their columns."""

    name: str
    technologies: Ints
    products: Ints


class RegionTest(NamedTuple):
    """One region at one lag.

    `technology_score` and `product_score` are the region's two sums beyond size and wealth, in standard deviations,
    for each of the `countries`. Their mean product is the `correlation`. The two `explained` are the shares of the
    scores' variance that size and wealth account for. `shuffled_p` is the p that each permutation would have had.
    """

    correlation: float
    inflation: float
    p: float
    p_without_one: float
    weakest_without: int
    raw_correlation: float
    technologies_explained: float
    products_explained: float
    countries: Ints
    technology_score: Floats
    product_score: Floats
    shuffled_p: Floats

    @property
    def carriers(self) -> Ints:
        """The places of the fewest countries that make up half of all that adds to the correlation, largest first."""
        adds = np.maximum(self.technology_score * self.product_score, 0)
        order = np.argsort(-adds, kind="stable")
        return order[: np.searchsorted(np.cumsum(adds[order]), adds.sum() / 2) + 1]


class _Sums(NamedTuple):
    """A region's technologies and its products, each summed to one unit residual."""

    countries: Ints
    technologies: Floats
    products: Floats
    basis: Floats

    @property
    def correlation(self) -> float:
        return float(self.technologies @ self.products)

    def shuffled(self, shuffles: Shuffles) -> Floats:
        blocks = shuffles.all(self.countries)
        return np.concatenate([shuffled_correlations(self.technologies, self.products, self.basis, b) for b in blocks])


def cut_pattern(pattern: str, digits: int | None) -> str:
    """Cut a pattern as the codes were cut, so that it names the coarser code that now holds its activities."""
    return pattern[:digits] if digits and len(pattern.removesuffix("*")) > digits else pattern


def columns_named(patterns: Sequence[str], codes: Sequence[str], digits: int | None, region: str, kind: str) -> Ints:
    """Find the columns that a region names. A pattern that ends in `*` stands for every code that starts so."""
    chosen: set[int] = set()
    for pattern in patterns:
        cut = cut_pattern(pattern, digits)
        found = [k for k, code in enumerate(codes) if (code.startswith(cut[:-1]) if cut.endswith("*") else code == cut)]
        if not found:
            raise InputError(
                f"The region {region!r} names {pattern!r}, which matches no {kind}. The codes are {listing(codes)}. "
                "Correct it, or end it with * for every code that starts so."
            )
        chosen.update(found)
    return np.array(sorted(chosen))


def region_tests(
    comparison: Comparison, regions: Sequence[Region], shuffles: Shuffles, leave_out: bool = True
) -> list[RegionTest | None]:
    """Test each region at one lag, one-sided. None stands for one whose countries do not differ beyond the controls.

    With `leave_out`, the scores and the controls are made anew without each country in turn, and the permutations are
    repeated for the five whose absence weakens the correlation most.
    """
    scores = Scores.of(comparison)
    residuals = scores.residuals()
    whole = [_sums(residuals, region) for region in regions]
    reduced: list[list[tuple[int, _Sums]]] = [[] for _ in regions]
    for country in _left_out_in_turn(residuals.countries, whole) if leave_out else ():
        without = Scores.of(comparison, without=country).residuals()
        for own, region in zip(reduced, regions, strict=True):
            own.append((country, _sums(without, region)))
    return [
        _tested(scores, region, sums, own, shuffles, _inflation(residuals, region, shuffles))
        if sums.technologies.any() and sums.products.any()
        else None
        for region, sums, own in zip(regions, whole, reduced, strict=True)
    ]


def adjusted(p: Floats, tests: Sequence[RegionTest]) -> Floats:
    """Adjust p-values for a run's regions and lags: the share of permutations in which any of them did as well."""
    least = np.sort(np.min([test.shuffled_p for test in tests], axis=0))
    return np.maximum((np.searchsorted(least, p, side="right") + 1) / (len(least) + 1), p)


def _tested(
    scores: Scores, region: Region, sums: _Sums, reduced: list[tuple[int, _Sums]], shuffles: Shuffles, factor: float
) -> RegionTest:
    def p_of(own: _Sums, shuffled: Floats) -> float:
        return float(upper_p(deflated(np.asarray(own.correlation), factor), shuffled))

    weakest = sorted(reduced, key=lambda entry: entry[1].correlation)[:_WEAKEST]
    repeated = [(p_of(own, own.shuffled(shuffles)), country) for country, own in weakest]
    p_without_one, country = max(repeated, default=(np.nan, -1))
    sides = scores.technologies[:, region.technologies], scores.products[:, region.products]
    raw = standardised(np.column_stack([standardised(side).sum(1) for side in sides]))
    explained = np.square(sums.basis.T @ raw).sum(0)
    shuffled, spread = sums.shuffled(shuffles), np.sqrt(len(sums.countries))
    return RegionTest(
        correlation=sums.correlation,
        inflation=factor,
        p=p_of(sums, shuffled),
        p_without_one=p_without_one,
        weakest_without=country,
        raw_correlation=float(raw[:, 0] @ raw[:, 1]),
        technologies_explained=float(explained[0]),
        products_explained=float(explained[1]),
        countries=sums.countries,
        technology_score=sums.technologies * spread,
        product_score=sums.products * spread,
        shuffled_p=upper_p(shuffled, shuffled),
    )


def _sums(residuals: Residuals, region: Region) -> _Sums:
    sides = residuals.technologies[:, region.technologies], residuals.products[:, region.products]
    sums = np.round(np.column_stack([side.sum(1) for side in sides]), 12)  # activities can cancel each other exactly
    technologies, products = unit_residuals(sums, residuals.basis).T
    return _Sums(residuals.countries, technologies, products, residuals.basis)


def _left_out_in_turn(countries: Ints, regions: Sequence[_Sums]) -> list[int]:
    """List the countries to leave out: all of them, or among many only each region's main contributors."""
    if not regions or len(countries) > _MOST_REFITS:
        places = [place for sums in regions for place in np.argsort(sums.technologies * sums.products)[-_WEAKEST:]]
        return sorted({int(countries[place]) for place in places})
    return [int(country) for country in countries]


def _inflation(residuals: Residuals, region: Region, shuffles: Shuffles) -> float:
    """Measure `inflation` by the mean squared correlation between the activities outside the region."""
    sides = (residuals.technologies, region.technologies), (residuals.products, region.products)
    others = [np.delete(side, own, axis=1) for side, own in sides]
    is_enough = [np.count_nonzero(side.any(0)) >= _FEWEST_OTHERS for side in others]
    if not any(is_enough):
        return 1
    # With the region's own activities gone from one side, none of its links is left. The principal components,
    # weighted by their variances, give the mean over all links at a fraction of the cost.
    (technologies, technology_sizes, _), (products, product_sizes, _) = (
        np.linalg.svd(rest if enough else side, full_matrices=False)
        for rest, enough, (side, _) in zip(others, is_enough, sides, strict=True)
    )
    weights = np.square(np.outer(technology_sizes[:_COMPONENTS], product_sizes[:_COMPONENTS]))
    of_links = inflation(
        technologies[:, :_COMPONENTS],
        products[:, :_COMPONENTS],
        residuals.basis,
        shuffles.block(0, residuals.countries),
        lambda squares: np.tensordot(squares, weights / weights.sum()),
    )
    return 1 + _BLOCK_EXCESS * (of_links - 1)
