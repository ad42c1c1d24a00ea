"""Draws the links of a sparse model at a cost that follows the links drawn, not the pairs of nodes.

Nodes with similar multipliers form groups, and two groups a block of pairs. Within a block, geometric skips
propose pairs at the block's highest link probability, and rejection brings each down to its exact one.
A few samples, a clutch, are drawn in one sweep: that makes small blocks worth a visit, and so rejection rare.
"""

from typing import NamedTuple

import numpy as np

from triads_cli.data.arrays import Array, Floats, Ints, classes_of
from triads_cli.kernels.fitting.pairs import Terms, state_probabilities
from triads_cli.kernels.jit import inlined, kernel
from triads_cli.kernels.sampling.drawn import BUFFER, Drawn, add_sample, check_room
from triads_cli.kernels.streams import fill_exponential, fill_uniform, random_bits
from triads_cli.nulls.binary import Multipliers
from triads_cli.nulls.keys import Key

_CERTAIN = 50.0  # a hazard above every exponential that 52 random bits can give
_BLOCK = np.dtype(
    [(name, np.uint32) for name in ("first_row", "first_column", "columns")]
    + [("pairs", np.int64)]
    + [(name, float) for name in ("row_share", "hazard", "spacing", "bound", "none", "out", "into", "mutual")],
    align=True,
)


class Skipping(NamedTuple):
    clutch: int
    node: Ints  # in the order of their groups
    odds: Floats  # each node's out, in and mutual odds, relative to the largest in its group
    blocks: Array

    def draw(self, key: Key, first: int, drawn: Drawn) -> None:
        _draw(key, first, self.node, self.odds, self.blocks, drawn)


def skipping(fit: Multipliers, links: float, clutch: int) -> Skipping:
    terms = fit.terms
    group = _groups(fit, links * clutch)
    node = np.argsort(group, kind="stable")
    sizes = np.bincount(group)
    starts = np.cumsum(sizes) - sizes
    log_odds = terms.log_odds[:, node]
    tops = Terms(np.maximum.reduceat(log_odds, starts, axis=1), terms.level[:, node[starts]])
    odds = np.exp(log_odds - np.repeat(tops.log_odds, sizes, axis=1))
    blocks = _blocks(state_probabilities(tops, tops), starts, sizes)
    return Skipping(clutch, node.astype(np.uint32), np.ascontiguousarray(odds.T), blocks)


def _groups(fit: Multipliers, links: float) -> Ints:
    """The finest grid over the multipliers whose blocks still hold several of these links each."""
    first, node_class, _ = classes_of(fit.degrees)
    for width in 0.125 * 1.4 ** np.arange(11):
        _, group, sizes = classes_of(np.vstack([np.floor(fit.log_x[:, first] / width), fit.levels[:, first]]))
        if len(sizes) ** 2 <= links / 8:
            break
    return np.asarray(group[node_class])


def _blocks(probability: Floats, starts: Ints, sizes: Ints) -> Array:
    bound = np.minimum(probability[1:].sum(0), 1)
    bound[probability[0] == 0] = 1
    pairs = np.outer(sizes, sizes)
    row, column = np.nonzero(np.triu((bound > 0) & (pairs > np.eye(len(sizes)))))
    blocks = np.empty(len(row), _BLOCK)
    blocks["first_row"], blocks["first_column"], blocks["columns"] = starts[row], starts[column], sizes[column]
    blocks["pairs"], blocks["bound"] = pairs[row, column], bound[row, column]
    with np.errstate(divide="ignore"):
        blocks["hazard"] = np.minimum(-np.log1p(-blocks["bound"]), _CERTAIN)
    blocks["spacing"], blocks["row_share"] = 1 / blocks["hazard"], 1 / sizes[column]
    for state, name in enumerate(("none", "out", "into", "mutual")):
        blocks[name] = probability[state, row, column]
    return blocks


@inlined
def _sweep(key: Key, odds: Floats, blocks: Array, reals: Floats, proposals: Ints, drawn: Drawn) -> None:
    """Proposes the pairs of a clutch, a buffer at a time. A block's cells are its pairs in each of the samples."""
    clutch = len(drawn.filled) // 2
    fill_exponential(reals[0], 1, random_bits(key, 0), 0)
    wait, used, index, cell = reals[0, 0], 1, np.uint64(0), 0
    while index < len(blocks):
        fill_exponential(reals[0], BUFFER, random_bits(key, 0), used)
        fill_uniform(reals[1], BUFFER, random_bits(key, 1), used)
        used, count = used + BUFFER, np.uint64(0)
        while index < len(blocks) and count < BUFFER:
            cells, spacing = blocks[index].pairs * clutch, blocks[index].spacing
            while wait * spacing < cells - cell and count < BUFFER:
                cell += int(wait * spacing) + 1
                proposals[0, count], proposals[1, count] = index, cell - 1
                wait, count = reals[0, count], count + np.uint64(1)
            if count < BUFFER:
                wait = max(wait - (cells - cell) * blocks[index].hazard, 0.0)  # the rest of an exponential is one too
                index, cell = index + np.uint64(1), 0
        _settle(odds, blocks, reals, proposals, np.int64(count), clutch)
        _file(proposals, np.int64(count), drawn)


@inlined
def _settle(odds: Floats, blocks: Array, reals: Floats, proposals: Ints, count: np.int64, clutch: int) -> None:
    """Turns each (block, cell) into (2 x its row of `found` + whether it is kept, its two nodes).

    The look-ups have loops of their own, so that the arithmetic can use vector instructions.
    """
    clutch_bits, half = np.uint64(np.log2(clutch)), np.uint64(32)
    chance, out, into, mutual, none = reals[1], reals[2], reals[3], reals[4], reals[5]
    tag, cell, first, second = proposals[0], proposals[1], proposals[2], proposals[3]
    for k in range(count):
        block, pair = blocks[tag[k]], np.int64(cell[k] >> clutch_bits)
        row = int((pair + 0.5) * block.row_share)
        first[k], second[k] = block.first_row + row, block.first_column + pair - row * block.columns
    for k in range(count):
        block, i, j = blocks[tag[k]], first[k], second[k]
        out[k] = block.out * odds[i, 0] * odds[j, 1]
        into[k] = block.into * odds[i, 1] * odds[j, 0]
        mutual[k] = block.mutual * odds[i, 2] * odds[j, 2]
        none[k], chance[k] = block.none, chance[k] * block.bound
    for k in range((count + 31) // 32 * 32):
        one_way = out[k] + into[k]
        mark = chance[k] * (none[k] + (one_way + mutual[k]))
        is_kept = (mark < one_way + mutual[k]) & (first[k] < second[k])  # a diagonal block holds each pair twice
        tag[k] = (cell[k] & np.uint64(clutch - 1)) << np.uint64(2) | np.uint64(2 * (mark >= one_way) + is_kept)
        turn = np.uint64(mark >= out[k]) * half
        cell[k] = first[k] << (half - turn) | second[k] << turn


@inlined
def _file(proposals: Ints, count: np.int64, drawn: Drawn) -> None:
    found, filled = drawn.found, drawn.filled
    check_room(drawn, count)
    for k in range(count):
        # Always write, and advance only to keep: a branch here could not be predicted.
        kind = proposals[0, k] >> np.uint64(1)
        found[kind, filled[kind]] = proposals[1, k]
        filled[kind] += proposals[0, k] & np.uint64(1)


@kernel
def _draw(key: Key, first: int, node: Ints, odds: Floats, blocks: Array, drawn: Drawn) -> None:
    reals, proposals = np.zeros((6, BUFFER)), np.zeros((4, BUFFER), np.uint64)
    for index in range(len(drawn.offsets) // 2):
        clutch, sample = divmod(first + index, len(drawn.found) // 2)
        if index == 0 or sample == 0:
            drawn.filled[:] = 0
            _sweep(random_bits(random_bits(key, 0), clutch), odds, blocks, reals, proposals, drawn)
        add_sample(drawn, index, sample, node)
