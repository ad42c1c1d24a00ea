"""The passes over all pairs of nodes that the fits make: first for the links, then for their weights.

Every binary model shares the probabilities of a pair's four states (Eq. 18). Rates, strengths and slopes are as in
`nulls.weights`.
"""

from typing import NamedTuple

import numpy as np

from triads_cli.kernels.arrays import Floats, Index, Ints
from triads_cli.kernels.intrinsics import log_of_positive
from triads_cli.kernels.jit import inlined, kernel, summing_kernel
from triads_cli.kernels.patterns import IN, MUTUAL, NONE, OUT, REVERSED

_LARGEST_LOG_ODDS = 300  # so that the product of two odds is finite and not zero
_BLOCK = 256
_FROM_OTHER_END = (1, 0, 2, 4, 3, 5, 6, 8, 7, 9)  # each of the `_moments`, as the pair's other node has it
_RESCALINGS = 12  # together they cost about one Newton step, and spare three

Sides = tuple[Floats, Floats]  # for the rows and for the columns
Triple = tuple[float, float, float]
Scores = tuple[float, float, float, float, float, float]


class Terms(NamedTuple):
    """Each node's share of the score of the three linked states: rows for out, in and mutual.

    For the pair (i, j) the scores are 0 for no link, out_i + in_j, in_i + out_j and mutual_i + mutual_j.
    Scored by `level`, only the top states are possible: that is how forced links are exact.
    Scored by `log_odds`, those states share the probability.
    """

    log_odds: Floats
    level: Floats

    def of(self, nodes: Ints) -> "Terms":
        """Select some nodes."""
        return Terms(self.log_odds[:, nodes], self.level[:, nodes])

    def reversed(self) -> "Terms":
        """Return the terms of the network with every link turned round."""
        return Terms(self.log_odds[[1, 0, 2]], self.level[[1, 0, 2]])

    def table(self) -> Floats:
        """Return the terms as kernels take them: three rows of odds, and three of levels."""
        odds = np.exp(np.maximum(np.minimum(self.log_odds, _LARGEST_LOG_ODDS), -_LARGEST_LOG_ODDS))
        return np.ascontiguousarray(np.concatenate([odds, self.level]))


def state_probabilities(rows: Terms, columns: Terms) -> Floats:
    """Return the probability of each state of a pair, as `result[state, row, column]`."""
    probability = np.empty((4, rows.level.shape[1], columns.level.shape[1]))
    _fill_states(rows.table(), columns.table(), probability)
    return probability


def link_probabilities(rows: Terms, columns: Terms, states: tuple[int, ...]) -> Floats:
    """Return the chance that each row is in one of `states` towards each column, were they two distinct nodes."""
    chance = np.empty((rows.level.shape[1], columns.level.shape[1]))
    _fill_links(rows.table(), columns.table(), np.array([state in states for state in range(4)], float), chance)
    return chance


@inlined
def scores_of(table: Floats, node: Index) -> Scores:
    """Return a node's column of a `Terms.table`."""
    return table[0, node], table[1, node], table[2, node], table[3, node], table[4, node], table[5, node]


@inlined
def odds_of(first: Scores, second: Scores) -> tuple[float, float, float, float, float]:
    """Return the odds of a pair's four states, and then their sum."""
    levels = first[3] + second[4], first[4] + second[3], first[5] + second[5]
    bar = max(max(0.0, levels[0]), max(levels[1], levels[2])) - 0.5
    none = 1.0 if bar < 0 else 0.0
    out = first[0] * second[1] if levels[0] > bar else 0.0
    into = first[1] * second[0] if levels[1] > bar else 0.0
    mutual = first[2] * second[2] if levels[2] > bar else 0.0
    return none, out, into, mutual, none + out + into + mutual


@inlined
def linked_chances(first: Scores, second: Scores) -> tuple[float, float, float]:
    """Return the chances of out, in and mutual, for sums: a certain state can fall a last bit short of 1."""
    _, out, into, mutual, total = odds_of(first, second)
    share = 1 / total
    return out * share, into * share, mutual * share


@kernel
def _fill_states(rows: Floats, columns: Floats, probability: Floats) -> None:
    for i in range(rows.shape[1]):
        row = scores_of(rows, i)
        for j in range(columns.shape[1]):
            none, out, into, mutual, total = odds_of(row, scores_of(columns, j))
            probability[NONE, i, j], probability[OUT, i, j] = none / total, out / total
            probability[IN, i, j], probability[MUTUAL, i, j] = into / total, mutual / total


@kernel
def _fill_links(rows: Floats, columns: Floats, is_counted: Floats, result: Floats) -> None:
    outs, ins, mutuals = is_counted[OUT], is_counted[IN], is_counted[MUTUAL]
    for i in range(rows.shape[1]):
        row = scores_of(rows, i)
        for j in range(columns.shape[1]):
            _, out, into, mutual, total = odds_of(row, scores_of(columns, j))
            result[i, j] = (outs * out + ins * into + mutuals * mutual) / total


@inlined
def _moments(first: Scores, second: Scores) -> tuple[float, ...]:
    out, into, mutual = linked_chances(first, second)
    variances = out * (1 - out), into * (1 - into), mutual * (1 - mutual)
    covariances = -out * into, -out * mutual, -into * mutual
    return (out, into, mutual) + variances + covariances + (log_of_positive(odds_of(first, second)[4]),)  # noqa: RUF005


@summing_kernel
def sum_moments(table: Floats, sizes: Floats, sums: Floats) -> None:
    """Sum over the partners of a node of each class. A pair of classes is visited once, and serves both.

    The rows of `sums` are the means of the three degrees, their variances, their covariances, and the log-partition.
    """
    block = np.empty((10, _BLOCK))
    for a in range(len(sizes)):
        own, size = scores_of(table, a), sizes[a]
        within = _moments(own, own)
        for row in range(10):
            sums[row, a] = (size - 1) * within[row]
        for start in range(0, a, _BLOCK):
            count = min(a - start, _BLOCK)
            for k in range(count):
                moments = _moments(own, scores_of(table, np.uint64(start + k)))
                for row in range(10):
                    block[row, k] = moments[row]
            for row in range(10):
                total, mirrored = 0.0, _FROM_OTHER_END[row]
                for k in range(count):
                    total += sizes[np.uint64(start + k)] * block[row, k]
                    sums[mirrored, np.uint64(start + k)] += size * block[row, k]
                sums[row, a] += total


@inlined
def _responses(table: Floats, change: Floats, own: Scores, moved: Triple, b: int) -> Triple:
    out, into, mutual = linked_chances(own, scores_of(table, b))
    scores = moved[0] + change[1, b], moved[1] + change[0, b], moved[2] + change[2, b]
    mean = out * scores[0] + into * scores[1] + mutual * scores[2]
    return out * (scores[0] - mean), into * (scores[1] - mean), mutual * (scores[2] - mean)


@summing_kernel
def sum_responses(table: Floats, sizes: Floats, change: Floats) -> Floats:
    """Return how each class's three expected degrees respond to a small `change` of the terms."""
    result = np.empty((3, len(sizes)))
    for a in range(len(sizes)):
        own, moved, size = scores_of(table, a), (change[0, a], change[1, a], change[2, a]), sizes[a]
        out, into, mutual = _responses(table, change, own, moved, a)
        outs, ins, mutuals = (size - 1) * out, (size - 1) * into, (size - 1) * mutual
        for b in range(a):
            out, into, mutual = _responses(table, change, own, moved, b)
            outs, ins, mutuals = outs + sizes[b] * out, ins + sizes[b] * into, mutuals + sizes[b] * mutual
            result[0, b] += size * into
            result[1, b] += size * out
            result[2, b] += size * mutual
        result[0, a], result[1, a], result[2, a] = outs, ins, mutuals
    return result


@kernel
def hessian(probability: Floats, pairs: Floats, design: Floats, place: Ints, size: int) -> Floats:
    """Return the covariance matrix of the degrees, in which degree k of class a has the row `place[k, a]`, or -1.

    `probability[state, a, b]` is for a pair of the two classes, and `pairs[a, b]` is the number of such pairs.
    """
    count, classes = place.shape
    result, own, other = np.zeros((size, size)), np.empty((count, 4)), np.empty((count, 4))
    for a in range(classes):
        for b in range(classes):
            for k in range(count):  # what each state adds to the degrees of the two ends, less its mean
                mean = mean_other = 0.0
                for state in range(1, 4):
                    mean += probability[state, a, b] * design[state - 1, k]
                    mean_other += probability[state, a, b] * design[REVERSED[state] - 1, k]
                own[k, NONE], other[k, NONE] = -mean, -mean_other
                for state in range(1, 4):
                    own[k, state] = design[state - 1, k] - mean
                    other[k, state] = design[REVERSED[state] - 1, k] - mean_other
            for k in range(count):
                for m in range(count if place[k, a] >= 0 else 0):
                    within = across = 0.0
                    for state in range(4):
                        amount = pairs[a, b] * probability[state, a, b] * own[k, state]
                        within, across = within + amount * own[m, state], across + amount * other[m, state]
                    if place[m, a] >= 0:
                        result[place[k, a], place[m, a]] += within
                    if place[m, b] >= 0:
                        result[place[k, a], place[m, b]] += across
    return result


@kernel
def add_tight_cuts(out: Ints, into: Ints, size: Ints, order: Ints, most_held: Floats, levels: Floats) -> None:
    """Add levels for the rows and columns of a 0/1 matrix with an empty diagonal, from Fulkerson's (1960) bounds.

    The k largest rows hold at most sum_j min(in_j, k - [j is among them]) links. Where they hold exactly that,
    each column is either full within those rows or empty outside them. `order` sorts the classes by falling degrees.
    `most_held[k]` is sum_j min(in_j, k), up to the largest degree, and rules out nearly all cuts at once.
    """
    rows = held = 0
    for cut in range(len(order) + 1):
        if cut:
            if not out[order[cut - 1]]:  # cuts among the empty rows add nothing
                break
            rows, held = rows + size[order[cut - 1]], held + size[order[cut - 1]] * out[order[cut - 1]]
            if most_held[min(rows, len(most_held)) - 1] > held:
                continue
        room = 0
        for rank in range(len(order)):
            room += size[order[rank]] * min(into[order[rank]], rows - (rank < cut))
            if room > held:
                break
        for rank in range(len(order) if room == held else 0):
            offered, wanted = rows - (rank < cut), into[order[rank]]
            levels[0, order[rank]] += 2 * (rank < cut)
            levels[1, order[rank]] -= (offered >= wanted) + (offered > wanted)


class PossibleLinks(NamedTuple):
    """The probabilities of the links that can carry money, from rows to columns.

    Rows with equal degrees share a row of `chance`. No row links to its own column, which is -1 if it has none.
    """

    chance: Floats
    row_class: Ints
    own_column: Ints


@inlined
def _chance(chances: Floats, own_column: int, column: int) -> float:
    return float(chances[column] * (column != own_column))


@kernel
def column_components(links: PossibleLinks) -> Ints:
    """Label each column with one of those to which possible links connect it."""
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
    """Find a start for Newton's method: raise each multiplier whose node expects too much, which keeps all positive."""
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
    """Return S' (S v / curvature) for the slopes S, reading them once."""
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
    """Fill in the rows' change. Returns, by column, the largest share that it takes of a rate and of a weight."""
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
    """Move the expected weights by `step`, and sum f / z and m / z along the rows and columns at the new rates.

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
    """Return the sum of f log z, and the variance of the total weight."""
    log_rates = variance = 0.0
    for i in range(len(row_rate)):
        chances, own_column = links.chance[links.row_class[i]], links.own_column[i]
        for j in range(len(chances)):
            chance, rate = _chance(chances, own_column, j), row_rate[i] + column_rate[j]
            rate = rate if chance > 0 else 1.0
            log_rates += chance * log_of_positive(rate)
            variance += chance * (2 - chance) / (rate * rate)
    return log_rates, variance
