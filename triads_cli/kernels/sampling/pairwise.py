"""Draws the links of a dense model with one random number for each pair that has a supplier."""

from typing import NamedTuple

import numpy as np

from triads_cli.data.arrays import Floats, Ints
from triads_cli.data.patterns import IN, MUTUAL, OUT
from triads_cli.kernels.fitting.pairs import odds_of, scores_of
from triads_cli.kernels.intrinsics import lowest_bit
from triads_cli.kernels.jit import inlined, kernel
from triads_cli.kernels.lanes import matching
from triads_cli.kernels.sampling.drawn import Drawn, add_sample, check_room
from triads_cli.kernels.streams import random_bits, uniform
from triads_cli.nulls.binary import Multipliers
from triads_cli.nulls.keys import Key

_RUN = 64  # pairs whose states make one word of bits


class Pairwise(NamedTuple):
    suppliers: int
    node: Ints  # the suppliers first
    table: Floats  # their `Terms.table`, padded to whole runs
    clutch: int = 1

    def draw(self, key: Key, first: int, drawn: Drawn) -> None:
        _draw(key, first, self.suppliers, self.node, self.table, drawn)


def pairs_to_try(fit: Multipliers) -> int:
    suppliers = int(np.count_nonzero(fit.out_degrees))
    return suppliers * (2 * len(fit.out_degrees) - suppliers + _RUN) // 2


def pairwise(fit: Multipliers) -> Pairwise:
    is_supplier = fit.out_degrees > 0
    node = np.argsort(~is_supplier, kind="stable")
    table = fit.terms.of(np.resize(node, len(node) + _RUN)).table()
    return Pairwise(int(is_supplier.sum()), node.astype(np.uint32), table)


@inlined
def _collect(states: Ints, first: int, state: int, i: int, drawn: Drawn) -> None:
    """Files the pairs of node i in a run that are in this state."""
    bits = 0
    for quarter in range(0, _RUN, 16):
        bits |= matching(states, first + quarter, MUTUAL, state) << quarter
    found, filled, half = drawn.found[int(state == MUTUAL)], drawn.filled[int(state == MUTUAL)], np.uint64(32)
    while bits:
        j = np.uint64(i + 1 + first + lowest_bit(bits))
        found[filled] = j << half | np.uint64(i) if state == IN else np.uint64(i) << half | j
        filled, bits = np.uint32(filled + 1), bits & bits - 1
    drawn.filled[int(state == MUTUAL)] = filled


@kernel
def _draw(key: Key, first: int, suppliers: int, node: Ints, table: Floats, drawn: Drawn) -> None:
    states = np.empty(len(node) + _RUN, np.uint32)
    for index in range(len(drawn.offsets) // 2):
        drawn.filled[:] = 0
        sample_key = random_bits(random_bits(key, 0), first + index)
        for i in range(suppliers):
            own, later, row_key = scores_of(table, i), len(node) - i - 1, random_bits(sample_key, i)
            for k in range((later + _RUN - 1) // _RUN * _RUN):
                _, out, into, mutual, total = odds_of(own, scores_of(table, np.uint64(i + 1 + k)))
                mark = uniform(row_key, k) * total
                state = MUTUAL - (mark < out) - (mark < out + into)
                states[k] = state * ((mark < out + into + mutual) & (k < later))
            for run in range(0, later, _RUN):
                check_room(drawn, _RUN)
                _collect(states, run, OUT, i, drawn)
                _collect(states, run, IN, i, drawn)
                _collect(states, run, MUTUAL, i, drawn)
        add_sample(drawn, index, 0, node)
