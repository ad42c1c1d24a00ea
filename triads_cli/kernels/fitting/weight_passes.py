"""The passes that the weight fit makes over every possible link. Rates, strengths and slopes are as in `weights`."""

from typing import NamedTuple

import numpy as np

from triads_cli.data.arrays import Floats, Ints, classes_of
from triads_cli.kernels.elementary import log_of_positive
from triads_cli.kernels.fitting.pairs import link_probabilities
from triads_cli.kernels.jit import inlined, kernel, summing_kernel
from triads_cli.nulls.binary import Multipliers
from triads_cli.nulls.models import WeightPart

_NEGLIGIBLE = 1e-12  # a link less likely than this gets no money: no sample would ever show it
_RESCALINGS = 12  # together they cost about one Newton step, and spare three

Sides = tuple[Floats, Floats]  # for the rows and for the columns


class PossibleLinks(NamedTuple):
    """Rows with equal degrees share a row of `chance`. No row links to its own column, which is -1 if it has none."""

    chance: Floats
    row_class: Ints
    own_column: Ints


def possible_links(
    binary: Multipliers, part: WeightPart, is_reversed: bool, rows: Ints, columns: Ints
) -> tuple[PossibleLinks, tuple[Ints, Ints]]:
    """Also returns the nodes of the rows, in an order that keeps a class's chances in the cache, and of the columns."""
    terms = binary.terms.reversed() if is_reversed else binary.terms
    first, row_class, _ = classes_of(binary.degrees[:, rows])
    chance = link_probabilities(terms.of(rows[first]), terms.of(columns), part.states)
    chance[chance < _NEGLIGIBLE] = 0
    order = np.argsort(row_class, kind="stable")
    column_of = np.full(binary.degrees.shape[1], -1)
    column_of[columns] = np.arange(len(columns))
    return PossibleLinks(chance, row_class[order], column_of[rows[order]]), (rows[order], columns)


@inlined
def _chance(chances: Floats, own_column: int, column: int) -> float:
    return float(chances[column] * (column != own_column))


@kernel
def column_components(links: PossibleLinks) -> Ints:
    """For each column, the one that stands for all those connected with it through possible links."""
    columns = links.chance.shape[1]
    root, components = np.empty(columns, np.int64), columns
    for j in range(columns):
        root[j] = j
    for i in range(len(links.row_class)):
        joined = -1
        for j in range(columns if components > 1 else 0):
            if _chance(links.chance[links.row_class[i]], links.own_column[i], j) > 0:
                top = j
                while root[top] != top:
                    top = root[top]
                components -= joined >= 0 and top != joined
                root[j] = root[top] = joined = top if joined < 0 else joined
    for j in range(columns):
        while root[root[j]] != root[j]:
            root[j] = root[root[j]]
    return root


@summing_kernel
def rescale(links: PossibleLinks, strengths: Sides, rates: Sides) -> None:
    """A start for Newton's method: raises each multiplier whose node expects too much, which keeps all positive."""
    row_rate, column_rate = rates
    for _ in range(_RESCALINGS):
        column_expected = np.zeros(len(column_rate))
        for i in range(len(row_rate)):
            chances, own_column = links.chance[links.row_class[i]], links.own_column[i]
            rate, expected = row_rate[i], 0.0
            for j in range(len(chances)):
                money = _chance(chances, own_column, j) / (rate + column_rate[j])
                expected += money
                column_expected[j] += money
            row_rate[i] *= _overshot(expected / strengths[0][i])
        for j in range(len(column_rate)):
            column_rate[j] *= _overshot(column_expected[j] / strengths[1][j])


@inlined
def _overshot(ratio: float) -> float:
    return float(ratio * np.sqrt(ratio))


@summing_kernel
def through_rows(slope: Floats, row_curvature: Floats, vector: Floats) -> Floats:
    """S' (S v / curvature), reading S once."""
    result = np.zeros(len(vector))
    for i in range(len(slope)):
        along = 0.0
        for j in range(len(vector)):
            along += slope[i, j] * vector[j]
        along /= row_curvature[i]
        for j in range(len(vector)):
            result[j] += slope[i, j] * along
    return result


@summing_kernel
def complete_step(
    links: PossibleLinks, slope: Floats, rates: Sides, row_strength: Floats, row_sums: Floats, change: Sides
) -> Floats:
    """Fills in the rows' change. Returns, by column, the largest share that it takes of a rate and of a weight."""
    column_rate, column_change = rates[1], change[1]
    falls = np.zeros((2, slope.shape[1]))
    rate_fall, weight_fall = falls[0], falls[1]
    for i in range(len(slope)):
        chances, own_column, along = links.chance[links.row_class[i]], links.own_column[i], 0.0
        for j in range(len(chances)):
            along += slope[i, j] * column_change[j]
        row_rate = rates[0][i]
        row_change = change[0][i] = (row_sums[0, i] - row_strength[i] - along) / row_sums[1, i]
        for j in range(len(chances)):
            chance = _chance(chances, own_column, j)
            mean = 1 / (row_rate + column_rate[j])
            growth, balance = (row_change + column_change[j]) * mean, chance * mean * mean / slope[i, j]
            rate_fall[j] = max(rate_fall[j], -growth if chance > 0 else 0.0)
            weight_fall[j] = max(weight_fall[j], 1 + growth - balance if chance > 0 else 0.0)
    return falls


@summing_kernel
def update(
    links: PossibleLinks,
    slope: Floats,
    old: Sides,
    change: Sides,
    new: Sides,
    step: float,
    row_strength: Floats,
    sums: Sides,
) -> None:
    """Moves the expected weights by `step`, and sums f / z and m / z along the rows and columns at the new rates.

    The columns also get what eliminating the rows takes from their curvature and from their excess.
    """
    expected, curvature, taken_back, passed_on = sums[1][0], sums[1][1], sums[1][2], sums[1][3]
    column_old, column_change, column_new = old[1], change[1], new[1]
    expected[:] = curvature[:] = taken_back[:] = passed_on[:] = 0
    for i in range(len(slope)):
        chances, own_column, slopes = links.chance[links.row_class[i]], links.own_column[i], slope[i]
        row_old, row_change, row_new = old[0][i], change[0][i], new[0][i]
        row_expected = row_curvature = 0.0
        for j in range(len(chances)):
            chance, rate, moved_rate = _chance(chances, own_column, j), row_old + column_old[j], row_new + column_new[j]
            rate, mean = rate if chance > 0 else 1.0, 1 / (moved_rate if chance > 0 else 1.0)
            goal = chance / rate - slopes[j] * (row_change + column_change[j])
            slopes[j] = ((1 - step) * slopes[j] * rate + step * goal) * mean
            row_expected += chance * mean
            expected[j] += chance * mean
            row_curvature += slopes[j]
        sums[0][0, i], sums[0][1, i] = row_expected, row_curvature
        share, excess = 1 / row_curvature, (row_expected - row_strength[i]) / row_curvature
        for j in range(len(chances)):
            curvature[j] += slopes[j]
            taken_back[j] += slopes[j] * (slopes[j] * share)
            passed_on[j] += slopes[j] * excess


@summing_kernel
def summarise(links: PossibleLinks, row_rate: Floats, column_rate: Floats) -> tuple[float, float]:
    """The sum of f log z, and the variance of the total weight."""
    log_rates = variance = 0.0
    for i in range(len(row_rate)):
        chances, own_column = links.chance[links.row_class[i]], links.own_column[i]
        for j in range(len(chances)):
            chance, rate = _chance(chances, own_column, j), row_rate[i] + column_rate[j]
            rate = rate if chance > 0 else 1.0
            log_rates += chance * log_of_positive(rate)
            variance += chance * (2 - chance) / (rate * rate)
    return log_rates, variance
