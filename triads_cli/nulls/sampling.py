"""Draws networks from a fitted model at a cost that follows the links drawn, not the pairs of nodes.

Nodes with similar multipliers form groups, and two groups a block of pairs. Within a block, geometric skips
propose pairs at the block's highest link probability, and rejection brings each down to its exact one.
A few samples, a clutch, are drawn in one sweep: that makes small blocks worth a visit, and so rejection rare.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from triads_cli.arrays import Array, Floats, Ints
from triads_cli.jit import inlined, kernel
from triads_cli.network import Batch
from triads_cli.nulls.binary import Multipliers, classes_of
from triads_cli.nulls.pairs import Terms, state_probabilities
from triads_cli.nulls.streams import Key, fill_exponential, fill_uniform, random_bits

_BATCH_LINKS = 1 << 19
_LARGEST_CLUTCH = 16
_BUFFER = 256
_CERTAIN = 50.0  # a hazard above every exponential that 52 random bits can give
_BLOCK = np.dtype(
    [(name, np.uint32) for name in ("first_row", "first_column", "columns")]
    + [("pairs", np.int64)]
    + [(name, float) for name in ("row_share", "hazard", "spacing", "bound", "none", "out", "into", "mutual")],
    align=True,
)


class Ensemble(NamedTuple):
    """Sample k depends on the key and on k alone. `rates[part, end, node]` is None for a model without weights."""

    key: Key
    links: float
    node: Ints  # in the order of their groups
    odds: Floats  # each node's out, in and mutual odds, relative to the largest in its group
    blocks: Array
    rates: Floats | None

    def batches(self, samples: range) -> Iterator[Batch]:
        size = batch_size(self.links)
        for first in range(samples.start - samples.start % size, samples.stop, size):
            yield self.draw(range(max(first, samples.start), min(first + size, samples.stop)))

    def draw(self, samples: range) -> Batch:
        offsets = np.zeros(2 * len(samples) + 1, np.int64)
        source, target = np.empty((2, _room_for(len(samples) * self.links)), np.uint32)
        found = np.empty((2 * _clutch_size(self.links), _room_for(self.links) + _BUFFER), np.uint64)
        _draw_links(self.key, samples.start, self.node, self.odds, self.blocks, found, offsets, source, target)
        batch = Batch(len(self.node), offsets, source[: offsets[-1]], target[: offsets[-1]], np.empty(0, np.float32))
        return self.weighed(batch, samples.start)

    def weighed(self, batch: Batch, first_sample: int) -> Batch:
        """With weights drawn on its links, as float32 so that stored and streamed samples measure the same."""
        if self.rates is None:
            return batch
        weight = np.empty(len(batch.source), np.float32)
        _draw_weights(self.key, first_sample, self.rates, batch.offsets, batch.source, batch.target, weight)
        return batch._replace(weight=weight)


def batch_size(links: float) -> int:
    """A power of two, so that a batch is made of whole clutches."""
    return 1 << int(np.clip(np.log2(_BATCH_LINKS / max(links, 1)), 0, 12))


def ensemble(fit: Multipliers, rates: Floats | None, key: Key) -> Ensemble:
    terms = fit.terms
    links = float(fit.degrees[0].sum() + fit.degrees[2:].sum())
    group = _groups(fit, links * _clutch_size(links))
    node = np.argsort(group, kind="stable")
    sizes = np.bincount(group)
    starts = np.cumsum(sizes) - sizes
    log_odds = terms.log_odds[:, node]
    tops = Terms(np.maximum.reduceat(log_odds, starts, axis=1), terms.level[:, node[starts]])
    odds = np.exp(log_odds - np.repeat(tops.log_odds, sizes, axis=1))
    blocks = _blocks(state_probabilities(tops, tops), starts, sizes)
    return Ensemble(key, links, node.astype(np.uint32), np.ascontiguousarray(odds.T), blocks, rates)


def _clutch_size(links: float) -> int:
    return min(batch_size(links), _LARGEST_CLUTCH)


def _room_for(mean: float) -> int:
    """Bernstein's inequality puts the chance of more links than this below 1e-40."""
    return int(mean + 20 * mean**0.5 + 200)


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
def _sweep(key: Key, odds: Floats, blocks: Array, reals: Floats, proposals: Ints, found: Ints, filled: Ints) -> None:
    """Proposes the pairs of a clutch, a buffer at a time. A block's cells are its pairs in each of the samples."""
    clutch = len(filled) // 2
    fill_exponential(reals[0], 1, random_bits(key, 0), 0)
    wait, drawn, index, cell = reals[0, 0], 1, np.uint64(0), 0
    while index < len(blocks):
        fill_exponential(reals[0], _BUFFER, random_bits(key, 0), drawn)
        fill_uniform(reals[1], _BUFFER, random_bits(key, 1), drawn)
        drawn, count = drawn + _BUFFER, np.uint64(0)
        while index < len(blocks) and count < _BUFFER:
            cells, spacing = blocks[index].pairs * clutch, blocks[index].spacing
            while wait * spacing < cells - cell and count < _BUFFER:
                cell += int(wait * spacing) + 1
                proposals[0, count], proposals[1, count] = index, cell - 1
                wait, count = reals[0, count], count + np.uint64(1)
            if count < _BUFFER:
                wait = max(wait - (cells - cell) * blocks[index].hazard, 0.0)  # the rest of an exponential is one too
                index, cell = index + np.uint64(1), 0
        _settle(odds, blocks, reals, proposals, np.int64(count), clutch)
        _file(proposals, np.int64(count), found, filled)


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
def _file(proposals: Ints, count: np.int64, found: Ints, filled: Ints) -> None:
    """Rows 2s and 2s + 1 of `found` get the one-way links and the mutual pairs of the clutch's sample s."""
    for row in range(len(filled)):
        if filled[row] + count >= found.shape[1]:
            raise OverflowError("a sample has far more links than its model allows")
    for k in range(count):
        # Always write, and advance only to keep: a branch here could not be predicted.
        kind = proposals[0, k] >> np.uint64(1)
        found[kind, filled[kind]] = proposals[1, k]
        filled[kind] += proposals[0, k] & np.uint64(1)


@kernel
def _draw_links(
    key: Key,
    first: int,
    node: Ints,
    odds: Floats,
    blocks: Array,
    found: Ints,
    offsets: Ints,
    source: Ints,
    target: Ints,
) -> None:
    reals, proposals = np.zeros((6, _BUFFER)), np.zeros((4, _BUFFER), np.uint64)
    filled = np.empty(len(found), np.uint32)
    one, half = np.uint64(1), np.uint64(32)
    for index in range(len(offsets) // 2):
        clutch, sample = divmod(first + index, len(found) // 2)
        if index == 0 or sample == 0:
            filled[:] = 0
            _sweep(random_bits(random_bits(key, 0), clutch), odds, blocks, reals, proposals, found, filled)
        one_way, mutual = found[2 * sample, : filled[2 * sample]], found[2 * sample + 1, : filled[2 * sample + 1]]
        start = offsets[2 * index]
        middle = offsets[2 * index + 1] = start + len(one_way)
        offsets[2 * index + 2] = middle + 2 * len(mutual)
        if offsets[2 * index + 2] > len(source):
            raise OverflowError("the samples have far more links than their model allows")
        for k in range(len(one_way)):
            at = np.uint64(start + k)
            source[at], target[at] = node[one_way[k] >> half], node[np.uint32(one_way[k])]
        for k in range(len(mutual)):
            at = np.uint64(middle + 2 * k)
            source[at] = target[at + one] = node[mutual[k] >> half]
            target[at] = source[at + one] = node[np.uint32(mutual[k])]


@kernel
def _draw_weights(
    key: Key, first: int, rates: Floats, offsets: Ints, source: Ints, target: Ints, weight: Floats
) -> None:
    """Every link gets an exponential of its own, so the two weights of a mutual pair are independent (Eq. 36)."""
    amounts, link_rates = np.empty(_BUFFER), np.empty(_BUFFER)
    for run in range(len(offsets) - 1):
        run_key = random_bits(random_bits(key, 1), 2 * first + run)
        out_rate, in_rate = rates[run % len(rates), 0], rates[run % len(rates), 1]
        for start in range(offsets[run], offsets[run + 1], _BUFFER):
            count = min(_BUFFER, offsets[run + 1] - start)
            fill_exponential(
                amounts, (count + 31) // 32 * 32, run_key, start - offsets[run]
            )  # whole vectors are faster
            for k in range(count):
                link_rates[k] = out_rate[source[np.uint64(start + k)]] + in_rate[target[np.uint64(start + k)]]
            for k in range(count):
                weight[np.uint64(start + k)] = amounts[k] / abs(link_rates[k])  # a negligible link's rate is left free
