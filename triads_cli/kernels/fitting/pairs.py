"""The probabilities of the four states of a pair of nodes, which every binary model shares (Eq. 18)."""

from typing import NamedTuple

import numpy as np

from triads_cli.data.arrays import Floats, Index, Ints
from triads_cli.data.patterns import IN, MUTUAL, NONE, OUT
from triads_cli.kernels.jit import inlined, kernel

_LARGEST_LOG_ODDS = 300  # so that the product of two odds is finite and not zero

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
        return Terms(self.log_odds[:, nodes], self.level[:, nodes])

    def reversed(self) -> "Terms":
        """For the network with every link turned round."""
        return Terms(self.log_odds[[1, 0, 2]], self.level[[1, 0, 2]])

    def table(self) -> Floats:
        """As kernels take them: three rows of odds, and three of levels."""
        odds = np.exp(np.maximum(np.minimum(self.log_odds, _LARGEST_LOG_ODDS), -_LARGEST_LOG_ODDS))
        return np.ascontiguousarray(np.concatenate([odds, self.level]))


def state_probabilities(rows: Terms, columns: Terms) -> Floats:
    """`result[state, row, column]`"""
    probability = np.empty((4, rows.level.shape[1], columns.level.shape[1]))
    _fill_states(rows.table(), columns.table(), probability)
    return probability


def link_probabilities(rows: Terms, columns: Terms, states: tuple[int, ...]) -> Floats:
    """The chance that each row is in one of `states` towards each column, were they two distinct nodes."""
    chance = np.empty((rows.level.shape[1], columns.level.shape[1]))
    _fill_links(rows.table(), columns.table(), np.array([state in states for state in range(4)], float), chance)
    return chance


@inlined
def scores_of(table: Floats, node: Index) -> Scores:
    return table[0, node], table[1, node], table[2, node], table[3, node], table[4, node], table[5, node]


@inlined
def odds_of(first: Scores, second: Scores) -> tuple[float, float, float, float, float]:
    """Of the four states of a pair, and then their sum."""
    levels = first[3] + second[4], first[4] + second[3], first[5] + second[5]
    bar = max(max(0.0, levels[0]), max(levels[1], levels[2])) - 0.5
    none = 1.0 if bar < 0 else 0.0
    out = first[0] * second[1] if levels[0] > bar else 0.0
    into = first[1] * second[0] if levels[1] > bar else 0.0
    mutual = first[2] * second[2] if levels[2] > bar else 0.0
    return none, out, into, mutual, none + out + into + mutual


@inlined
def linked_chances(first: Scores, second: Scores) -> tuple[float, float, float]:
    """Of out, in and mutual, for sums: with one division for three, a certain state can fall a last bit short of 1."""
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
