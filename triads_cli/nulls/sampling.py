"""Draws weighted networks from a fitted model. Its density chooses how the links are drawn."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from triads_cli.data.arrays import Array, Floats, Ints, classes_of
from triads_cli.data.network import Batch
from triads_cli.kernels.fitting import Terms, state_probabilities
from triads_cli.kernels.sampling import BLOCK, RUN, Drawn, draw_pairwise, draw_skipping, draw_weights, room_for
from triads_cli.nulls.binary import Multipliers
from triads_cli.nulls.keys import Key

_CERTAIN = 50.0  # a hazard above every exponential that 52 random bits can give
_BATCH_LINKS = 1 << 19
_LARGEST_ROUND = 32
_PAIRS_FOR_A_LINK = 5  # up to here it is cheaper to try every pair than to skip


class Pairwise(NamedTuple):
    suppliers: int
    node: Ints  # the suppliers first
    table: Floats  # their `Terms.table`, padded to whole runs
    round_size: int = 1

    def draw(self, key: Key, first: int, drawn: Drawn) -> None:
        draw_pairwise(key, first, self.suppliers, self.node, self.table, drawn)


class Skipping(NamedTuple):
    round_size: int
    node: Ints  # in the order of their groups
    odds: Floats  # each node's out, in and mutual odds, relative to the largest in its group
    blocks: Array

    def draw(self, key: Key, first: int, drawn: Drawn) -> None:
        draw_skipping(key, first, self.node, self.odds, self.blocks, drawn)


class Ensemble(NamedTuple):
    """Sample k depends on the key and on k alone. `rates[part, end, node]` is None for a model without weights."""

    key: Key
    links: float
    sampler: Pairwise | Skipping
    rates: Floats | None

    def batches(self, samples: range) -> Iterator[Batch]:
        size = batch_size(self.links)
        for first in range(samples.start - samples.start % size, samples.stop, size):
            yield self.draw(range(max(first, samples.start), min(first + size, samples.stop)))

    def draw(self, samples: range) -> Batch:
        drawn = room_for(len(samples), self.sampler.round_size, self.links)
        self.sampler.draw(self.key, samples.start, drawn)
        ends = drawn.source[: drawn.offsets[-1]], drawn.target[: drawn.offsets[-1]]
        return self.weighed(Batch(len(self.sampler.node), drawn.offsets, *ends, np.empty(0, np.float32)), samples.start)

    def weighed(self, batch: Batch, first_sample: int) -> Batch:
        """With weights drawn on its links, as float32 so that stored and streamed samples measure the same."""
        if self.rates is None:
            return batch
        weight = np.empty(len(batch.source), np.float32)
        draw_weights(self.key, first_sample, self.rates, batch.offsets, batch.source, batch.target, weight)
        return batch._replace(weight=weight)


def batch_size(links: float) -> int:
    """A power of two, so that a batch is made of whole rounds."""
    return 1 << int(np.clip(np.log2(_BATCH_LINKS / max(links, 1)), 0, 12))


def ensemble(fit: Multipliers, rates: Floats | None, key: Key) -> Ensemble:
    links = float(fit.out_degrees.sum())
    if _pairs_to_try(fit) <= _PAIRS_FOR_A_LINK * links:
        return Ensemble(key, links, _pairwise(fit), rates)
    return Ensemble(key, links, _skipping(fit, links, min(batch_size(links), _LARGEST_ROUND)), rates)


def _pairs_to_try(fit: Multipliers) -> int:
    suppliers = int(np.count_nonzero(fit.out_degrees))
    return suppliers * (2 * len(fit.out_degrees) - suppliers + RUN) // 2


def _pairwise(fit: Multipliers) -> Pairwise:
    is_supplier = fit.out_degrees > 0
    node = np.argsort(~is_supplier, kind="stable")
    table = fit.terms.of(np.resize(node, len(node) + RUN)).table()
    return Pairwise(int(is_supplier.sum()), node.astype(np.uint32), table)


def _skipping(fit: Multipliers, links: float, round_size: int) -> Skipping:
    terms = fit.terms
    group = _groups(fit, links * round_size)
    node = np.argsort(group, kind="stable")
    sizes = np.bincount(group)
    starts = np.cumsum(sizes) - sizes
    log_odds = terms.log_odds[:, node]
    tops = Terms(np.maximum.reduceat(log_odds, starts, axis=1), terms.level[:, node[starts]])
    odds = np.exp(log_odds - np.repeat(tops.log_odds, sizes, axis=1))
    blocks = _blocks(state_probabilities(tops, tops), starts, sizes)
    return Skipping(round_size, node.astype(np.uint32), np.ascontiguousarray(odds.T), blocks)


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
    blocks = np.empty(len(row), BLOCK)
    blocks["first_row"], blocks["first_column"], blocks["columns"] = starts[row], starts[column], sizes[column]
    blocks["pairs"], blocks["bound"] = pairs[row, column], bound[row, column]
    with np.errstate(divide="ignore"):
        blocks["hazard"] = np.minimum(-np.log1p(-blocks["bound"]), _CERTAIN)
    blocks["spacing"], blocks["row_share"] = 1 / blocks["hazard"], 1 / sizes[column]
    for state, name in enumerate(("none", "out", "into", "mutual")):
        blocks[name] = probability[state, row, column]
    return blocks
