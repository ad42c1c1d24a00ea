"""The probabilities of the four states of a pair of nodes, which every binary model shares (Eq. 18)."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from triads_cli.arrays import Floats, Ints
from triads_cli.jit import summing_kernel
from triads_cli.nulls.elementary import exp_of_negative, log_of_positive
from triads_cli.patterns import IN, MUTUAL, NONE, OUT

_BLOCK_PAIRS = 1 << 20


class Terms(NamedTuple):
    """Each node's share of the score of the three linked states: rows for out, in and mutual.

    For the pair (i, j) the scores are 0 for no link, out_i + in_j, in_i + out_j and mutual_i + mutual_j.
    Scored by `level`, only the top states are possible: that is how forced links are exact.
    Scored by `log_odds`, those states share the probability.
    """

    log_odds: Floats
    level: Floats

    def of(self, nodes: Ints | slice) -> "Terms":
        return Terms(np.ascontiguousarray(self.log_odds[:, nodes]), np.ascontiguousarray(self.level[:, nodes]))

    def reversed(self) -> "Terms":
        """For the network with every link turned round."""
        return Terms(self.log_odds[[1, 0, 2]], self.level[[1, 0, 2]])


class Block(NamedTuple):
    """`probability[state, row, column]`, and the logarithm of the sum that normalised it."""

    rows: slice
    probability: Floats
    log_partition: Floats


def blocks(rows: Terms, columns: Terms) -> Iterator[Block]:
    """Every row against every column, in pieces of bounded size."""
    height = max(_BLOCK_PAIRS // max(columns.level.shape[1], 1), 1)
    for first in range(0, rows.level.shape[1], height):
        chosen = slice(first, first + height)
        yield Block(chosen, *state_probabilities(rows.of(chosen), columns))


def state_probabilities(rows: Terms, columns: Terms) -> tuple[Floats, Floats]:
    shape = rows.level.shape[1], columns.level.shape[1]
    probability, log_partition = np.empty((4, *shape)), np.empty(shape)
    _fill(*rows, *columns, probability, log_partition)
    return probability, log_partition


def link_probabilities(terms: Terms, states: tuple[int, ...], sources: Ints, targets: Ints) -> Floats:
    """The chance that each source is in one of `states` towards each target."""
    chance = np.zeros((len(sources), len(targets)))
    for block in blocks(terms.of(sources), terms.of(targets)):
        for state in states:
            chance[block.rows] += block.probability[state]
    _, rows, columns = np.intersect1d(sources, targets, assume_unique=True, return_indices=True)
    chance[rows, columns] = 0
    return chance


@summing_kernel
def _fill(
    row_odds: Floats, row_level: Floats, odds: Floats, level: Floats, probability: Floats, log_partition: Floats
) -> None:
    never = -1e300
    for i in range(row_odds.shape[1]):
        out_odds, in_odds, mutual_odds = row_odds[0, i], row_odds[1, i], row_odds[2, i]
        out_level, in_level, mutual_level = row_level[0, i], row_level[1, i], row_level[2, i]
        for j in range(odds.shape[1]):
            levels = out_level + level[1, j], in_level + level[0, j], mutual_level + level[2, j]
            bar = max(max(0.0, levels[0]), max(levels[1], levels[2])) - 0.5
            none = 0.0 if bar < 0 else never
            out = out_odds + odds[1, j] if levels[0] > bar else never
            into = in_odds + odds[0, j] if levels[1] > bar else never
            mutual = mutual_odds + odds[2, j] if levels[2] > bar else never
            top = max(max(none, out), max(into, mutual))
            none, out = exp_of_negative(none - top), exp_of_negative(out - top)
            into, mutual = exp_of_negative(into - top), exp_of_negative(mutual - top)
            total = none + out + into + mutual
            share = 1 / total
            probability[NONE, i, j], probability[OUT, i, j] = none * share, out * share
            probability[IN, i, j], probability[MUTUAL, i, j] = into * share, mutual * share
            log_partition[i, j] = top + log_of_positive(total)
