"""The test for one triple that was chosen before looking: does holding both technologies give more than each alone?"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from triads_cli.data.arrays import Floats, Ints
from triads_cli.synergy.panels import Pair, Year, has_advantage
from triads_cli.synergy.shuffling import (
    LEVEL,
    Comparison,
    Shuffles,
    orthonormal,
    shuffled_correlations,
    unit_residuals,
    upper_p,
)

FEWEST_IN_CELL = 3  # countries
NEITHER, FIRST_ONLY, SECOND_ONLY, BOTH = CELLS = range(4)


class TripleTest(NamedTuple):
    """For each of the `countries`: its cell, and its RCA in the two technologies and the product.

    `correlation` and `p` are NaN unless every cell has `FEWEST_IN_CELL` countries, and there are enough to shuffle.
    """

    countries: Ints
    cell: Ints
    first_rca: Floats
    second_rca: Floats
    product_rca: Floats
    correlation: float
    p: float

    @property
    def needs_both(self) -> bool:
        return self.p <= LEVEL


def triple_test(comparison: Comparison, first: int, second: int, product: int, shuffles: Shuffles | None) -> TripleTest:
    """Test whether countries that hold both technologies do better in the product than two added effects would give.

    The statistic is the partial correlation of the product with holding both, given holding each, and the additive
    model's residuals are permuted (Freedman and Lane 1983). Effects that add on one scale need not add on another,
    so it must hold for the logarithm of the product's RCA and for RCA / (1 + RCA): p is the larger of the two.
    It is 1 if those with both technologies do no better than those with one of them, or if either correlation is not
    positive: shuffles within strata need not centre on zero, so even a loss could stand out from them.
    """
    countries = comparison.countries
    held = comparison.technologies.strength[countries]
    strengths = np.array([held[:, first], held[:, second], comparison.products.strength[countries, product]])
    first_rca, second_rca, product_rca = strengths / np.maximum(1 - strengths, 1e-12)
    has_first, has_second = has_advantage(first_rca), has_advantage(second_rca)
    cell = has_first * FIRST_ONLY + has_second * SECOND_ONLY
    test = TripleTest(countries, cell, first_rca, second_rca, product_rca, np.nan, np.nan)
    sizes = np.bincount(cell, minlength=len(CELLS))
    if shuffles is None or sizes.min() < FEWEST_IN_CELL:
        return test
    floor = product_rca[product_rca > 0].min(initial=1)
    scales = np.column_stack([np.log(np.maximum(product_rca, floor)), strengths[2]])
    additive = orthonormal(np.column_stack([np.ones(len(cell)), has_first, has_second]))
    both, *outcomes = unit_residuals(np.column_stack([cell == BOTH, scales]), additive).T
    orders = np.concatenate(list(shuffles.all(countries)))
    p = max(float(upper_p(both @ own, shuffled_correlations(both, own, additive, orders))) for own in outcomes)
    means = np.bincount(cell, scales[:, 0]) / sizes
    is_ahead = means[BOTH] > max(means[FIRST_ONLY], means[SECOND_ONLY])
    is_gain = all(both @ own > 0 for own in outcomes)
    return test._replace(correlation=float(both @ outcomes[0]), p=p if is_ahead and is_gain else 1.0)


def triple_table(
    test: TripleTest,
    triple: tuple[int, int, int],
    pairs: Sequence[Pair],
    values: Mapping[Year, Floats],
    countries: Sequence[str],
) -> pd.DataFrame:
    """List each country with its cell, and with its RCA and its mean yearly value in the triple's three activities."""
    yearly = (pair.of(values) for pair in pairs)
    means = np.mean([[held[:, triple[0]], held[:, triple[1]], sold[:, triple[2]]] for held, sold in yearly], axis=0)
    columns = {"country": [countries[row] for row in test.countries], "cell": test.cell}
    for name, rca, value in zip(
        ("a", "b", "product"), (test.first_rca, test.second_rca, test.product_rca), means, strict=True
    ):
        columns |= {f"rca_{name}": rca, f"value_{name}": value[test.countries]}
    return pd.DataFrame(columns)
